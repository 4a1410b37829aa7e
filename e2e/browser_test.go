package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	cdpbrowser "github.com/chromedp/cdproto/browser"
	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/page"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/govd/govd/internal/testenv"
)

// browser is one tab of a headless Chromium that can reach only loopback.
type browser struct {
	t         *testing.T
	tab       context.Context
	downloads string
}

// newBrowser fails the test for any script that throws, or that the page's policy blocks.
func newBrowser(t *testing.T) *browser {
	b := &browser{t: t, downloads: t.TempDir()}
	tab, stop := chromedp.NewContext(context.Background(),
		chromedp.WithAllocatorOptions(chromedp.ExecPath(testenv.Program(t, "chromium")), chromedp.DisableGPU,
			chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true),
			chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost")),
		chromedp.WithListener(func(event any) {
			if thrown, ok := event.(*runtime.EventExceptionThrown); ok {
				t.Errorf("in the page: %.600s", must(json.Marshal(thrown)))
			} else if added, ok := event.(*log.EventEntryAdded); ok && added.Entry.Source == log.EntrySourceSecurity {
				t.Errorf("in the page: %.600s", added.Entry.Text)
			}
		}))
	b.tab = tab
	t.Cleanup(stop)
	must(0, chromedp.Do(tab, chromedp.EmulateViewport(1440, 900)))
	must(chromedp.Call(tab, emulation.SetFocusEmulationEnabled, emulation.SetFocusEmulationEnabledParams{Enabled: true}))
	must(chromedp.CallBrowser(tab, cdpbrowser.SetDownloadBehavior,
		cdpbrowser.SetDownloadBehaviorParams{Behavior: "allow", DownloadPath: b.downloads}))
	return b
}

// eval gives the value of some JavaScript, in which $ finds an element of the page, or of the dialog that covers it. A failure gives nil.
func (b *browser) eval(script string, args ...any) any {
	b.t.Helper()
	const finder = `const $ = (css, text = "") => [...(document.querySelector("dialog[open]") ?? document).querySelectorAll(css)]
		.find((e) => e.checkVisibility() && e.textContent.trim().startsWith(text));`
	value, _ := chromedp.Run(b.tab, chromedp.Evaluate[any](fmt.Sprintf("(async (...args) => { %s return %s })(...%s ?? [])",
		finder, script, must(json.Marshal(args))), chromedp.EvalAwaitPromise))
	return value
}

// until waits for some JavaScript to give something, once nothing on the page is loading.
func (b *browser) until(script string, args ...any) {
	b.t.Helper()
	if !eventually(func() bool {
		return b.eval(`!document.querySelector("[aria-busy]") && !!(`+script+`)`, args...) == true
	}) {
		b.t.Fatalf("waited in vain for %.100s %q on:\n%v", script, args, b.eval("document.body.innerText"))
	}
}

func (b *browser) open(url string) {
	must(chromedp.Call(b.tab, page.Navigate, page.NavigateParams{URL: url}))
}

func (b *browser) see(texts ...string) {
	b.t.Helper()
	b.until(`(args[0] ?? []).every((text) => document.body.innerText.replace(/\s+/g, " ").includes(text))`, texts)
}

// press focuses the link or button with a label and presses Enter, so every test also shows that the keyboard is enough.
func (b *browser) press(label string) {
	b.t.Helper()
	b.until(`($("a, button, summary", args[0]).focus(), document.activeElement === $("a, button, summary", args[0]))`, label)
	b.enter()
}

func (b *browser) enter(modifiers ...chromedp.Modifier) {
	must(0, chromedp.Do(b.tab, chromedp.KeyEvent(kb.Enter, chromedp.KeyModifiers(modifiers...))))
}

// fill replaces the text of a field.
func (b *browser) fill(css, text string) {
	b.t.Helper()
	b.until(`($(args[0]).focus(), $(args[0]).select(), true)`, css)
	must(chromedp.Call(b.tab, input.InsertText, input.InsertTextParams{Text: text}))
}

// downloaded waits for a file, and gives its path.
func (b *browser) downloaded(pattern string) string {
	b.t.Helper()
	var found []string
	await(b.t, "a download of "+pattern, func() bool {
		found = must(filepath.Glob(filepath.Join(b.downloads, pattern)))
		return len(found) > 0 && must(os.Stat(found[0])).Size() > 0
	})
	return found[0]
}

// shoot waits for a page to show some texts, and saves a picture of it if GOVD_TEST_SCREENSHOTS names a folder.
func (b *browser) shoot(name string, texts ...string) {
	b.t.Helper()
	b.see(texts...)
	if folder := os.Getenv("GOVD_TEST_SCREENSHOTS"); folder != "" {
		b.eval(`(document.querySelector(".toasts")?.replaceChildren(), document.activeElement.blur())`)
		must(0, os.WriteFile(filepath.Join(folder, name+".png"), must(chromedp.Run(b.tab, chromedp.CaptureScreenshot())), 0o644))
	}
}

// signIn leaves any earlier session, and enters a token.
func (b *browser) signIn(s *site, token string) {
	b.t.Helper()
	must(chromedp.Call(b.tab, network.ClearBrowserCookies, cdp.Empty{}))
	b.open(s.url)
	b.fill("[name=token]", token)
	b.enter()
	b.see("Sign out")
}

// run types a statement into the SQL editor, and presses Ctrl+Enter.
func (b *browser) run(sql string) {
	b.t.Helper()
	b.fill("textarea", sql)
	b.enter(kb.ModifierCtrl)
	b.until(`$(".history code").textContent === args[0]`, sql)
}

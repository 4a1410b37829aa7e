package e2e

import (
	"cmp"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/govd/govd/internal/testenv"
)

func manualPage(name string) string {
	return string(must(os.ReadFile(filepath.Join(testenv.Root(), name))))
}

// shell runs a script in a folder, with govd on the path, and returns its output without trailing spaces.
func shell(t *testing.T, dir, script string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.Command("bash", "-euo", "pipefail", "-c", script)
	cmd.Dir, cmd.Stderr, cmd.Env = dir, &stderr, []string{"PATH=" + filepath.Dir(binary) + ":" + os.Getenv("PATH")}
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s\n%v\n%s%s", script, err, out, &stderr)
	}
	return regexp.MustCompile(`(?m) +$`).ReplaceAllString(string(out), "")
}

var (
	shellExample = regexp.MustCompile("(?s)```sh\n(.*?)```\n(?:```text\n(.*?)```)?")
	exported     = regexp.MustCompile(`(?m)^export .*\n`)
)

func TestTheTutorial(t *testing.T) {
	t.Parallel()
	followExamples(t, "docs/tutorial.md")
}

// followExamples runs a page's commands in order, and compares their output with any that it shows.
func followExamples(t *testing.T, page string) {
	dir, exports, compared := t.TempDir(), "", 0
	for _, example := range shellExample.FindAllStringSubmatch(manualPage(page), -1) {
		got, want := shell(t, dir, exports+example[1]), example[2]
		if exports += strings.Join(exported.FindAllString(example[1], -1), ""); want != "" {
			if compared++; got != want {
				t.Errorf("%s\n%s\nbut the page shows\n%s", example[1], got, want)
			}
		}
	}
	if compared == 0 {
		t.Error("the page shows no output")
	}
}

func TestTheReadmesFirstSteps(t *testing.T) {
	t.Parallel()
	steps := regexp.MustCompile(`(?ms)^govd init.*^govd erase[^\n]*`).FindString(manualPage("README.md"))
	if got := shell(t, t.TempDir(), "printf 'id,email\\n1,ana@example.com\\n2,bo@example.com\\n' > customers.csv\n"+steps); !strings.Contains(got, ": erased") {
		t.Errorf("%s\n%s", steps, got)
	}
}

func manualPages() []string {
	root := os.DirFS(testenv.Root())
	pages := []string{"examples/README.md"}
	for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md", "docs/*/*/*.md"} {
		pages = append(pages, must(fs.Glob(root, pattern))...)
	}
	return pages
}

// Commands that need a server or a provider are not run, but must exist with the flags shown.
func TestTheManualsCommandsExist(t *testing.T) {
	t.Parallel()
	s, helps := &site{t: t}, map[string]string{}
	for _, page := range manualPages() {
		for _, example := range shellExample.FindAllStringSubmatch(manualPage(page), -1) {
			for _, line := range regexp.MustCompile(`(?m)^govd((?: [a-z][a-z-]*\b)+)([^#"\n]*)`).FindAllStringSubmatch(example[1], -1) {
				if helps[line[1]] == "" {
					helps[line[1]] = s.govd(append(strings.Fields(line[1]), "--help")...)
				}
				if strings.Contains(helps[line[1]], "Available Commands:") {
					t.Errorf("%s: govd%s is no command", page, line[1])
				}
				for _, flag := range regexp.MustCompile(`--[a-z0-9-]+`).FindAllString(line[2], -1) {
					if !regexp.MustCompile(`(?m)^ +(-\w, )?` + flag + `\b`).MatchString(helps[line[1]]) {
						t.Errorf("%s: govd%s has no %s", page, line[1], flag)
					}
				}
			}
		}
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	for _, page := range manualPages() {
		for _, link := range regexp.MustCompile(`\]\(([\w./-]*)(?:#([\w-]+))?\)`).FindAllStringSubmatch(manualPage(page), -1) {
			target := filepath.Join(filepath.Dir(page), cmp.Or(link[1], filepath.Base(page)))
			_, err := os.Stat(filepath.Join(testenv.Root(), target))
			if err != nil || link[2] != "" && !slices.Contains(anchors(manualPage(target)), link[2]) {
				t.Errorf("%s: %s leads nowhere", page, link[0])
			}
		}
	}
}

func anchors(page string) (all []string) {
	for _, heading := range regexp.MustCompile(`(?m)^#+ (.*)`).FindAllStringSubmatch(strings.ToLower(page), -1) {
		all = append(all, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(heading[1], ""), " ", "-"))
	}
	return all
}

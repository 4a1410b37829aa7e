package textsearch_test

import (
	"crypto/md5"
	"encoding/base64"
	"fmt"
	"net/url"
	"strings"
	"testing"

	"github.com/govd/govd/internal/privacy/textsearch"
)

func TestEncodedMentionsAreFoundAndReplacedOrElseLeftWhole(t *testing.T) {
	const ana = "ana.lindqvist@example.com"
	digest := md5.Sum([]byte(ana))
	set := textsearch.New()
	set.AddIdentity("email", ana, 0)
	set.Add(fmt.Sprintf("%x", digest), 0)
	query, _ := set.Query()
	std := func(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }
	jwt := func(who string) string {
		return "e30." + base64.RawURLEncoding.EncodeToString([]byte(`{"sub": "`+who+`", "q": "???>>>"}`)) + ".c2ln"
	}
	escaped := "/open?u=" + url.QueryEscape(std("by "+ana+" ~~~ and "+ana))
	wrapped := std(strings.Repeat(" ", 40) + ana)
	line := func(who string) string { return std(strings.Repeat(" ", 46-len(who)) + who + " ok")[:66] }
	for text, want := range map[string]string{
		string(digest[:]):                   "[erased]",
		std(string(digest[:])):              "[erased]",
		"/u?h=" + std(string(digest[:])):    "/u?h=%5Berased%5D",
		fmt.Sprintf(`\x%x`, "to "+ana):      fmt.Sprintf(`\x%x`, "to [erased]"),
		"Bearer " + jwt(ana):                "Bearer " + jwt("[erased]"),
		std(std(std("to " + ana))):          std(std(std("to [erased]"))),
		wrapped[:64] + "\n" + wrapped[64:]:  std(strings.Repeat(" ", 40) + "[erased]"),
		line("bo@x.org") + "\n" + line(ana): line("bo@x.org") + "\n" + strings.TrimRight(std(strings.Repeat(" ", 21)+"[erased] ok"), "="),
		escaped:                             escaped,
	} {
		f := set.Finder()
		if !f.Any([]byte(text)) || !leadsTo(query, termsIn(text)) {
			t.Errorf("a search or the index misses %q", text)
		}
		if got := f.Redact([]byte(text), func(int) bool { return true }); string(got) != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
	if other := std("to j" + ana); set.Finder().Any([]byte(other)) {
		t.Errorf("%q is someone else's", other)
	}
}

func TestSearchingAnOrdinaryValueAllocatesNothing(t *testing.T) {
	set := textsearch.New()
	set.Add("everywhere@example.org", 0)
	finder, value := set.Finder(), []byte("user1234567@example.org")
	if n := testing.AllocsPerRun(10, func() { finder.Any(value) }); n > 0 {
		t.Errorf("%v allocations", n)
	}
}

package textsearch_test

import (
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"html"
	"maps"
	"math/rand/v2"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/govd/govd/internal/privacy/textsearch"
	"github.com/govd/govd/pii/identifier"
)

var termIdentities = [][2]string{
	{"email", "ana@example.com"}, {"email", "John.Smith+news@mail.example.co.uk"}, {"email", "o'neil@x.org"},
	{"email", "zoë.quillfeather.vandersloot@straße.de"}, {"email", "李明@例子.cn"}, {"email", "root@localhost"},
	{"email", "averyveryverylonglocalpartindeed@anotherveryverylongdomain.com"},
	{"phone", "+44 20 7946 0958"}, {"phone", "020 7946 0958"}, {"phone", "+1 (415) 555-0132 x12"}, {"phone", "+54 9 11 2345-6789"},
	{"credit_card", "4111 1111 1111 1111"}, {"iban", "GB29 NWBK 6016 1331 9268 19"}, {"national_id", "012-34-5678"},
	{"national_id", "12345678Z"}, {"national_id", "X1234567L"}, {"national_id", "RSSMRA85T10A562S"},
	{"ip", "192.168.10.24"}, {"ip", "2001:db8::ff00:42:8329"}, {"username", "sunshine"}, {"username", "_Mr.Bo_77"},
	{"name", "Ana María de la Cruz"}, {"name", "山田太郎さくら"}, {"customer", "10001234"},
	{"device", "3f2504e0-4f89-41d3-9a0c-0305e82c3301"},
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func eachRune(text string, change func(rune) string) string {
	var out strings.Builder
	for _, c := range text {
		out.WriteString(change(c))
	}
	return out.String()
}

// disguise writes an identifier in one of its spellings, among other text, under some layers of encoding.
func disguise(r *rand.Rand, kind, value string) string {
	text := pick(r, append(identifier.Spellings(kind, value), value)...)
	for range r.IntN(3) {
		text = pick(r, strings.ToUpper(text), strings.ReplaceAll(text, " ", pick(r, "", "-", ".", "\n> ", "\u00a0", ") ")),
			strings.Replace(text, "@", pick(r, "=40", "=", "＠"), 1), strings.ReplaceAll(text, "ë", "e\u0308"),
			eachRune(text, func(c rune) string { return string(c) + pick(r, "", "", "", "", "\u200b") }))
	}
	around := strings.Split(` ||||, |.|-|_|=|@|/|(|)|+|'|"|0|00|7 |12-|.0|x|Thanks|é|文|user=|bounce+|@list.org|.json|%|\n|2024-01-31 `, "|")
	for range r.IntN(3) {
		text = pick(r, around...) + text + pick(r, around...)
	}
	for range r.IntN(3) {
		text = pick(r, url.QueryEscape(text), url.PathEscape(text), strconv.QuoteToASCII(text), html.EscapeString(text),
			base64.StdEncoding.EncodeToString([]byte(text)), base64.RawURLEncoding.EncodeToString([]byte(text)), fmt.Sprintf("%x", text),
			eachRune(text, func(c rune) string { return pick(r, string(c), fmt.Sprintf("&#%d;", c)) }),
			eachRune(text, func(c rune) string { return string([]byte{byte(c), byte(c >> 8)}) }))
	}
	return text
}

func termsIn(texts ...string) map[string]bool {
	terms := map[string]bool{}
	visit := textsearch.Terms(func(term []byte) { terms[string(term)] = true })
	for _, text := range texts {
		visit([]byte(text))
	}
	return terms
}

func leadsTo(q textsearch.Query, terms map[string]bool) bool {
	return slices.ContainsFunc(q, func(all []string) bool {
		return !slices.ContainsFunc(all, func(term string) bool { return !terms[term] })
	})
}

func TestWhateverASearchFindsItsTermsLeadTo(t *testing.T) {
	r, unanswered := rand.New(rand.NewPCG(21, 0)), []string{}
	tries := 1500
	if os.Getenv("GOVD_TEST_EXHAUSTIVE") != "" {
		tries = 100_000
	}
	for _, id := range termIdentities {
		set := textsearch.New()
		set.AddIdentity(id[0], id[1], 0)
		query, ok := set.Query()
		if !ok {
			unanswered = append(unanswered, id[1])
			continue
		}
		finder, found := set.Finder(), 0
		finder.Lenient = true
		for range tries {
			text := disguise(r, id[0], id[1])
			if finder.Loose = r.IntN(4) == 0; !finder.Any([]byte(text)) {
				continue
			}
			if found++; !leadsTo(query, termsIn(text)) {
				t.Fatalf("%q mentions %q, but has none of %q", text, id[1], query)
			}
		}
		if found < tries/10 {
			t.Errorf("only %d texts mentioned %q", found, id[1])
		}
	}
	if want := []string{"X1234567L", "RSSMRA85T10A562S"}; !slices.Equal(unanswered, want) {
		t.Errorf("there are no terms for %q, want %q", unanswered, want)
	}
}

func TestCommonWordsDoNotLeadToAnAddress(t *testing.T) {
	set := textsearch.New()
	set.AddIdentity("email", "john.smith@example.com", 0)
	set.AddIdentity("phone", "+44 20 7946 0958", 0)
	query, _ := set.Query()
	if leadsTo(query, termsIn("jane.smith@example.com", "john.jones@example.com", "John Smith", "ab02079460958cd")) {
		t.Errorf("other people lead to %q", query)
	}
}

// Stored entries of the index rely on terms and keys staying as they are.
func TestTermsAndKeysChangeOnlyWithTheirVersions(t *testing.T) {
	digest := sha256.New()
	for _, id := range termIdentities {
		text := "To: " + id[1] + ", " + url.QueryEscape(strconv.QuoteToASCII(strings.ToUpper(id[1]))) +
			" " + base64.StdEncoding.EncodeToString([]byte("by "+id[1]))
		fmt.Fprintln(digest, slices.Sorted(maps.Keys(termsIn(text))), identifier.Key(id[0], id[1]))
	}
	const want = "2 1 a03895411dc9ec9b"
	if got := fmt.Sprintf("%d %d %.8x", textsearch.TermsVersion, identifier.KeyVersion, digest.Sum(nil)); got != want {
		t.Errorf("got %s, want %s: raise TermsVersion or identifier.KeyVersion, and then change this test", got, want)
	}
}

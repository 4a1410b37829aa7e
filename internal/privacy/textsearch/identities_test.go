package textsearch

import (
	"encoding/json"
	"html"
	"math/rand/v2"
	"net/url"
	"strings"
	"testing"
)

// In these texts, «…» marks a mention. A text without the marks has none.
var texts = []struct {
	kind, value string
	texts       []string
}{
	{"phone", "+44 20 7946 0958", []string{
		"call «020 7946 0958» now", "«+44\u00a020\u202f7946\u00a00958».", "(«020.7946.0958»)", "«(020) 7946\u20110958», or", "«+44 (0)20/7946/0958»",
		"«(+44) 20 7946 0958»", "«0044 20 7946 0958»", "«011 44 20 7946 0958»", "رقم «٠٢٠ ٧٩٤٦ ٠٩٥٨»", "电话«０２０７９４６０９５８»谢谢", "tel.«020-7946-0958»",
		"?p=«%2B44+20+7946+0958»&x=1", "?p=«%2B44%2020%207946%200958»", "?q=call+«020+7946+0958»+now", "17,«2079460958»,5", "«2079460958.0»", "«020 7946 0958 x12»",
		"order 17 «020 7946 0958»", "«020 7946 0958» 2 times", "«020 7946 0958» 020 7946 0959", "+44 20 7946 0959 «+44 20 7946 0958»", "2024-01-05 «020 7946 0958» 10:30",
		"Ann (42) «020 7946 0958»", "phone2:«02079460958»", "001234 «020 7946 0958»",
		"«020&nbsp;7946&nbsp;0958»", `a\n«020 7946 0958»`, "«020 7946 0958» / «020 7946 0958»", "/users/17/«442079460958»/calls", "020 7946 0959 / «020 7946 0958»",

		"+1 207 946 0958", "+1 (207) 946-0958", "1-207-946-0958", "1 (207) 946-0958", "+49 (0)20 7946 0958", "0033 20 7946 0958", "%2B1%20207-946-0958", "+1&nbsp;207-946-0958",
		"920 7946 0958", "020 7946 09581", "7946 0958", "3.2079460958", "2079460958.25", "207946.0958", "4111 2079 4609 58", "020 7946 0958 1234", "a2079460958f",
		"d2c639aa-8816-431a-aaf6-442079460958", `{"delta":-2079460958}`, "https://x.org/?q=a%2079460958",
	}},
	{"phone", "(415) 555-0132", []string{"«+1 415 555 0132»", "«1-415-555-0132»", "«415.555.0132»", "17 «415-555-0132»", "555-0132", "212 555 0132"}},
	{"phone", "+1 617 555 0199 x12", []string{"«617-555-0199 ext. 12»", "617-555-0199 x13", "6175550199x13"}},
	{"phone", "+54 9 2966 42-1234", []string{"«02966 15 42-1234»"}},
	{"phone", "+45 20 24 01 05", []string{"«20 24 01 05»", "2024-01-05", "2024-01-05 12:30", "on 2024/01/05"}},
	{"phone", "+47 22 44 22 22", []string{"«2244-2222»", "(11) 2244-2222", "+55 11 2244-2222"}},
	{"credit_card", "4111111111111111", []string{"«4111 1111 1111 1111»", "«4111-1111-1111-1111» 12/27", "4111 1111 1111 1111 111"}},
	{"iban", "DE89370400440532013000", []string{"to «de89 3704 0044 0532 0130 00».", "xDE89370400440532013000", "FR89 3704 0044 0532 0130 00"}},
	{"national_id", "78051120", []string{"ssn «078-05-1120»", "«078051120»", "178-05-1120"}},
	{"national_id", "QQ123456C", []string{"«QQ 12 34 56 C»", "QQ 12 34 56 D"}},
	{"user_id", "{D2C639AA-8816-431A-AAF6-D3FE2512FF61}", []string{"urn:«d2c639aa8816431aaaf6d3fe2512ff61»", "/u/«d2c639aa-8816-431a-aaf6-d3fe2512ff61»"}},
	{"name", "Émile Zola", []string{"?n=«%C3%89mile+Zola»", "«&Eacute;mile\u00a0Zola»"}},
	{"email", "Jo <strauß@bücher.de>", []string{"Jo <«STRAUSS@xn--bcher-kva.de»>", "«strauß@BU\u0308CHER.de»", `«strau\u00df@b\u00fccher.de»`, "strauss@bucher.de"}},
	{"email", "jo@straße.de", []string{"«JO@straße.de»", "jo@strasse.de"}},
	{"email", "neil@x.org", []string{
		"email = '«neil@x.org»'", "N'«neil@x.org»'", "email=«neil@x.org»", "/«neil@x.org»", "?u=«neil%40x.org»&v=1", "?q=write+«neil%40x.org»", "«neil&#64;x&period;org»",
		"«ne\u200bil@x.o\u00adrg»", "«ｎｅｉｌ＠x.org»™", `CORP\«neil@x.org»`, "LIKE '%«neil@x.org»%'", "('a','«neil@x.org»')",

		"o'neil@x.org", "O’Neil@x.org", "'o''neil@x.org'", `'o\'neil@x.org'`, "o&#39;neil@x.org", "o%27neil%40x.org", "neil@x.org.br", "neil@x.org%2Ebr", "a+neil@x.org",
		"?u=a%2Bneil%40x.org", `"hi\neil@x.org"`,
	}},
}

func TestWhatMayBeALongerAddressIsUnsure(t *testing.T) {
	s := New()
	s.AddIdentity("email", "ana@corp.example", 0)
	lenient := s.Finder()
	lenient.Lenient = true
	for text, want := range map[string]certainty{
		"ana@corp.example.json": sure, "ana@corp.example.md": unsure, "x_ana@corp.example": unsure, "2024.ana@corp.example": unsure,
		"ana@corp.example.au": none, "old.ana@corp.example": none, "o'ana@corp.example": none,
	} {
		if s.Finder().Any([]byte(text)) != (want == sure) || lenient.Any([]byte(text)) != (want != none) {
			t.Errorf("%s: want the certainty %d", text, want)
		}
	}
}

func everyone(int) bool { return true }

func TestMentionsAreFoundAndReplacedExactly(t *testing.T) {
	unmarked := strings.NewReplacer("«", "", "»", "")
	markers := strings.NewReplacer("%5Berased%5D", "[erased]")
	for _, c := range texts {
		s := New()
		if !s.AddIdentity(c.kind, c.value, 0) {
			t.Errorf("%s is not distinctive", c.value)
		}
		for _, marked := range c.texts {
			text, want := unmarked.Replace(marked), ""
			for i, part := range strings.Split(strings.ReplaceAll(marked, "»", "«"), "«") {
				want += []string{part, "[erased]"}[i%2]
			}
			if got := markers.Replace(string(s.Finder().Redact([]byte(text), everyone))); got != want || s.Finder().Any([]byte(text)) != (text != marked) {
				t.Errorf("%s in %q: got %q", c.value, marked, got)
			}
		}
	}
}

func TestNumbersAreFoundInTheLogAndInNames(t *testing.T) {
	s := New()
	s.AddIdentityCut("phone", "+44 20 7946 0958", 0)
	s.AddIdentityCut("iban", "MT84MALT011000012345MTLCAST001S", 0)
	s.AddIdentityCut("address", strings.Repeat("東京都", 9), 0)
	f := s.Finder()
	f.Loose = true
	for _, text := range []string{`{"path":"phone=%252B44%252020%25207946%25200958/part-0.parquet"}`, "calls-02079460958-0001.csv", "2024_020_7946_0958.wav",
		`{\"minValues\":{\"iban\":\"MT84 MALT 0110 0001 2345 MTLC AS\"}}`, strings.Repeat("東京都", 6) + "東京郾"} {
		if !f.Any([]byte(text)) {
			t.Errorf("nothing in %s", text)
		}
	}
}

func TestRedactKeepsDocumentsValid(t *testing.T) {
	s := New()
	s.AddIdentity("phone", "+442079460958", 0)
	s.AddIdentity("email", "al@example.com", 0)
	s.AddIdentity("email", "bo@example.com", 1)
	for text, want := range map[string]string{
		`{"p": 442079460958, "q":[1,2079460958.0]}`:               `{"p": null, "q":[1,null]}`,
		`{"in":"{\"p\":\n442079460958}"}`:                         `{"in":"{\"p\":\nnull}"}`,
		`{"note":"tel: 442079460958, thanks"}`:                    `{"note":"tel: [erased], thanks"}`,
		"https://x.org/?a=al@example.com&b=bo%40x":                "https://x.org/?a=%5Berased%5D&b=bo%40x",
		"https://al@example.com/":                                 "https://erased/",
		"al@example.com, bo@example.com":                          "[erased], bo@example.com",
		"\n\x0eal@example.com\x10\x01":                            "\n\x0eal@example.com\x10\x01",
		strings.Join(strings.Split("al@example.com", ""), "\x00"): strings.Join(strings.Split("al@example.com", ""), "\x00"),
	} {
		if got := s.Finder().Redact([]byte(text), func(owner int) bool { return owner == 0 }); string(got) != want {
			t.Errorf("%q: got %q", text, got)
		}
	}
}

// A text goes through random layers of escaping. Redacted and taken out of them
// again, it must be the same text with markers for the person's mentions.
func TestRedactUnderRandomEscapes(t *testing.T) {
	s := New()
	s.AddIdentity("phone", "+442079460958", 0)
	s.AddIdentity("email", "zoë@bücher.de", 0)
	s.Add("em/Dq0Bi+w7xjaGVyLmRl==", 0)
	s.AddIdentity("email", "o'zoë@bücher.de", 1)
	theirs := []string{"+44 20 7946 0958", "(020) 7946-0958", "02079460958", "ZOË@bücher.de", "zoe\u0308@xn--bcher-kva.de", "em/Dq0Bi+w7xjaGVyLmRl=="}
	others := []string{"o'zoë@bücher.de", "+1 207 946 0958", "zoë@bücher.de.br", "naïve", `"quoted"`, "<b>", "12.50", "😀", "a&b"}
	layers := []struct {
		wrap   func(string) string
		unwrap func(string) (string, error)
	}{
		{func(s string) string { b, _ := json.Marshal([]string{s}); return string(b) }, func(s string) (string, error) {
			var inner [1]string
			err := json.Unmarshal([]byte(s), &inner)
			return inner[0], err
		}},
		{func(s string) string { return "https://x.org/?q=" + strings.ReplaceAll(url.QueryEscape(s), "+", "%20") },
			func(s string) (string, error) { return url.QueryUnescape(strings.TrimPrefix(s, "https://x.org/?q=")) }},
		{html.EscapeString, func(s string) (string, error) { return html.UnescapeString(s), nil }},
	}
	random, f := rand.New(rand.NewPCG(16, 2)), s.Finder()
	for range 1500 {
		var text, want string
		for range 1 + random.IntN(5) {
			word, gap := others[random.IntN(len(others))], []string{" and ", ", ", "\n", "; "}[random.IntN(4)]
			if kept := word; random.IntN(2) == 0 {
				word, want = theirs[random.IntN(len(theirs))], want+"[erased]"+gap
			} else {
				want += kept + gap
			}
			text += word + gap
		}
		applied := make([]int, random.IntN(maxLayers+1))
		for i := range applied {
			applied[i] = random.IntN(len(layers))
			text = layers[applied[i]].wrap(text)
		}
		got := string(f.Redact([]byte(text), func(owner int) bool { return owner == 0 }))
		f.Each([]byte(got), func(owner int) {
			if owner == 0 {
				t.Fatalf("%s is still mentioned in %s", text, got)
			}
		})
		var err error
		for i := len(applied) - 1; i >= 0 && err == nil; i-- {
			got, err = layers[applied[i]].unwrap(got)
		}
		if got = strings.ReplaceAll(got, "%5Berased%5D", "[erased]"); got != want || err != nil {
			t.Fatalf("%s\ngot  %q, %v\nwant %q", text, got, err, want)
		}
	}
}

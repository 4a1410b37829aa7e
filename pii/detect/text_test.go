package detect

import (
	"bytes"
	"encoding/json"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/govd/govd/internal/testenv"
)

func TestRedact(t *testing.T) {
	for text, want := range map[string]string{
		"write to 'o'brien+x@mail.example.co.uk'.":               "write to '[EMAIL]'.",
		"stanisław.wójcik@wp.pl, 邮箱是li@example.cn谢谢":             "[EMAIL], 邮箱是[EMAIL]谢谢",
		"paid with 4111 1111 1111 1111 12/27":                    "paid with [CREDIT_CARD] 12/27",
		"in 2024 4111-1111-1111-1111 and 3782 822463 10005":      "in 2024 [CREDIT_CARD] and [CREDIT_CARD]",
		"to DE89 3704 0044 0532 0130 00 from nl91abna0417164300": "to [IBAN] from [IBAN]",
		"BE68 5390 0754 7034 then":                               "[IBAN] then",
		"from 192.168.10.7:8080, 2001:db8::8a2e:370:7334.":       "from [IP]:8080, [IP].",
		"::ffff:10.1.2.3 and 10.0.0.1-10.0.0.9 in 10.20.0.0/16":  "[IP] and [IP]-[IP] in [IP]/16",
		"ip:fe80:0:0:0:202:b3ff:fe1e:8329":                       "ip:[IP]",
		"078-05-1120, or ssn 078051120":                          "[NATIONAL_ID], or ssn [NATIONAL_ID]",
		"529.982.247-25 12345678Z X1234567L AB 12 34 56 C":       "[NATIONAL_ID] [NATIONAL_ID] [NATIONAL_ID] [NATIONAL_ID]",
		"RSSMRA85T10A562S, 11010519491231002X, 811218-9876":      "[NATIONAL_ID], [NATIONAL_ID], [NATIONAL_ID]",
		"2 55 08 14 168 025 38":                                  "[NATIONAL_ID]",
		"BSN 111222333, PESEL 44051401359, SIN 046 454 286":      "BSN [NATIONAL_ID], PESEL [NATIONAL_ID], SIN [NATIONAL_ID]",
		"+44 20 7946 0958, (415) 555-2671 x12 or 020 7946 0958":  "[PHONE], [PHONE] or [PHONE]",
		"ring me on 5550123 tonight":                             "ring me on [PHONE] tonight",
		"my new number is 5550 1234":                             "my new number is [PHONE]",
		"born 3 March 1984, zip 94107":                           "born [BIRTH_DATE], zip [POSTAL_CODE]",
		"Dear Ms Okafor, we met Maria van der Berg":              "Dear Ms [NAME], we met [NAME]",
		"at 221B Baker Street, Apt 2 or Hauptstraße 5":           "at [ADDRESS] or [ADDRESS]",
		"12 rue de la Paix; Calle Mayor, 14":                     "[ADDRESS]; [ADDRESS]",

		"4111 1111 1111 1112 or DE89370400440532013001":        "",
		"cpf 529.982.247-26 12345678A RSSMRA85T10A562T":        "",
		"on 2024-03-15 12:30:45 at 1700000000000":              "",
		"order 123 456 7890, total 1 234 567, pi 3.14159265":   "",
		"version 1.22.333.4, 1.2.3.4.5 or 999.1.1.1":           "",
		"550e8400-e29b-41d4-a716-446655440000 logo@2x.png":     "",
		"std::vector, 00:1a:2b:3c:4d:5e, from 1999-2004, Rock": "",
	} {
		if want == "" {
			want = text
		}
		if got := Redact(text, nil, nil); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestRedactSeesThroughGroupingAndEscapes(t *testing.T) {
	spaced := func(space, text string) string { return strings.ReplaceAll(text, " ", space) }
	for text, want := range map[string]string{
		"card " + spaced("\u00a0", "4532 0151 1283 0366"):            "card [CREDIT_CARD]",
		"card " + spaced(".", "4532 0151 1283 0366") + ".":           "card [CREDIT_CARD].",
		"card " + spaced("\u2013", "4532 0151 1283 0366"):            "card [CREDIT_CARD]",
		"to " + spaced("\u202f", "DE41 5001 0517 0123 4567 89"):      "to [IBAN]",
		"to " + spaced(".", "DE41 5001 0517 0123 4567 89"):           "to [IBAN]",
		"call " + spaced("&nbsp;", "+33 6 12 34 56 78"):              "call [PHONE]",
		"call 415\u2011555\u20110132, ssn 078\u201005\u20101120":     "call [PHONE], ssn [NATIONAL_ID]",
		"call ４１５－５５５－０１３２ or ka\u200bi@example.org":                 "call [PHONE] or [EMAIL]",
		"call 415-555-0132/415-555-0133":                             "call [PHONE]/[PHONE]",
		"/u?email=%C5%82ucja%40example.org&phone=%2B14155550132":     "/u?email=[EMAIL]&phone=[PHONE]",
		"?next=%2Fu%3Fto%3Dkai%2540example.org%26a":                  "?next=%2Fu%3Fto%3D[EMAIL]%26a",
		"?card=4532+0151+1283+0366&to=a1+2+3@example.org":            "?card=[CREDIT_CARD]&to=[EMAIL]",
		`{"m":"line\nkai@example.org\tzo\u00eb\u0040example.org\""}`: `{"m":"line\n[EMAIL]\t[EMAIL]\""}`,
		`{"m":"{\"a\":\"x\\nkai@example.org\"}"}`:                    `{"m":"{\"a\":\"x\\n[EMAIL]\"}"}`,
		`{"a\"":1,"card":4532015112830366,"b":"4532015112830366"}`:   `{"a\"":1,"card":"[CREDIT_CARD]","b":"[CREDIT_CARD]"}`,
		`CORP\nina@example.org LIKE '%ada@example.org'`:              `CORP\[EMAIL] LIKE '%[EMAIL]'`,
		"1999\u20132004, 100%25 of 2024-01-01/2024-02-01":            "1999\u20132004, 100%25 of 2024-01-01/2024-02-01",
	} {
		if got := Redact(text, nil, nil); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestVersionsAreNotAddresses(t *testing.T) {
	for values, want := range map[string]bool{
		"c1 1.2.3.4 1.2.3.15 2.10.11.128 14.0.1.2": false, "app_version 10.1.2.3 98.0.1.2 120.0.11.109": false,
		"ip 1.2.3.4 1.2.3.15": true, "c1 1.2.3.4 84.12.3.4 8.8.8.8": true, "c1 10.0.0.1 10.0.0.2 10.0.0.3": true,
	} {
		fields := strings.Fields(values)
		var tally Tally
		for _, value := range fields[1:] {
			tally.Add(value, nil)
		}
		if found := tally.Findings(fields[0], Hint("t", fields[0], nil)); (len(found) > 0 && found[0].Type == IP) != want {
			t.Errorf("%s: %v", values, found)
		}
	}
}

func FuzzSpansAreOrderedAndInside(f *testing.F) {
	for _, seed := range []string{"", "\xff@\xff.com +1 (", "Dr. É 1 ::", strings.Repeat("a.", 5000) + "@x.png", strings.Repeat("1 ", 5000), "name: Ǆa",
		`"\ud83d%c5%40&#64;\\n` + "\u200b\xff%2540"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		done := 0
		for _, s := range Text(text, nil) {
			if s.Start < done || s.End <= s.Start || s.End > len(text) {
				t.Fatalf("%+v", s)
			}
			done = s.End
		}
	})
}

// firstHeldOut is the first of the odd lines, counting from 0, that were never in view while rules were written.
const firstHeldOut = 523

// TestPublicSentences scores exact spans, apart for the lines that were held out.
func TestPublicSentences(t *testing.T) {
	content, err := os.ReadFile(testenv.Shared(t, "data/pii-text/texts.jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	kinds := []struct {
		label, kind string
		target      float64
	}{
		{"EMAIL_ADDRESS", Email, .95}, {"CREDIT_CARD", Card, .95}, {"IBAN_CODE", IBAN, .95}, {"IP_ADDRESS", IP, .95}, {"US_SSN", NationalID, .95},
		{"PHONE_NUMBER", Phone, .8}, {"PERSON", Name, .8}, {"STREET_ADDRESS", Address, .6}, {"ZIP_CODE", PostalCode, 0},
	}
	lines := bytes.Split(bytes.TrimSpace(content), []byte("\n"))
	for half, name := range []string{"tuning", "held-out"} {
		t.Run(name, func(t *testing.T) {
			marked, found, right := map[string]int{}, map[string]int{}, map[string]int{}
			for i := range lines {
				if heldOut := i%2 == 1 && i >= firstHeldOut; heldOut != (half == 1) {
					continue
				}
				var sentence struct {
					Text  string
					Spans []Span
				}
				if err := json.Unmarshal(lines[i], &sentence); err != nil {
					t.Fatal(err)
				}
				labels := map[[2]int]string{}
				for _, s := range sentence.Spans {
					marked[s.Type]++
					labels[[2]int{s.Start, s.End}] = s.Type
				}
				for _, s := range Text(sentence.Text, nil) {
					found[s.Type]++
					right[s.Type+labels[[2]int{utf8.RuneCountInString(sentence.Text[:s.Start]), utf8.RuneCountInString(sentence.Text[:s.End])}]]++
				}
			}
			for _, k := range kinds {
				if marked[k.label]+found[k.kind] == 0 {
					continue
				}
				hits := right[k.kind+k.label]
				f1 := 2 * float64(hits) / float64(marked[k.label]+found[k.kind])
				if t.Logf("%-12s marked %3d, found %3d, right %3d, F1 %.3f", k.kind, marked[k.label], found[k.kind], hits, f1); !(f1 >= k.target) {
					t.Errorf("%s is under %.2f", k.kind, k.target)
				}
			}
		})
	}
}

func TestAPatternThatOverlapsSomethingElseUncoversNoneOfIt(t *testing.T) {
	p, err := Compile("ticket", `T-\d+ \w+`, "")
	if got := Redact("see T-12 zoe@example.org now", []Pattern{p}, nil); err != nil || got != "see [TICKET] now" {
		t.Errorf("got %q, %v", got, err)
	}
}

func TestHints(t *testing.T) {
	for column, want := range map[string]string{
		"EMailAddress": Email, "clientIPAddress": IP, "address_line_2": Address, "homephone": Phone, "PHONE_NO": Phone, "date_of_birth": BirthDate,
		"name": Name, "BillingPostalCode": PostalCode, "credit_card_number": Card,
		"address_id": "", "email_verified": "", "has_phone": "", "microphone": "", "mac_address": "", "product_name": "", "ship": "",
	} {
		if got := Hint("customers", column, nil); got != want {
			t.Errorf("%s: got %q, want %q", column, got, want)
		}
	}
}

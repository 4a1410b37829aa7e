package identifier

import (
	"slices"
	"strings"
	"testing"

	"github.com/nyaruka/phonenumbers"
)

// identifiers has a line for each identifier: its type, then its spellings. No two lines are the same identifier.
var identifiers = [][]string{
	{"phone", "+44 20 7946 0958", "020 7946 0958", "0044 (0)20 7946 0958", "442079460958", "2079460958", "011 44 20 7946 0958", "tel:+44-20-7946-0958",
		"+44 (0) 20\u00a07946\u20110958.", "٠٢٠ ٧٩٤٦ ٠٩٥٨", "＋４４２０７９４６０９５８", "\u202a+44 20 7946 0958\u202c", "2079460958.0", "4.42079460958E11",
		"Tel: 020 7946 0958 (home)", "tel:7946-0958;phone-context=+44-20", "0011 44 20 7946 0958"},
	{"phone", "7946 0958"}, {"phone", "+44 121 946 0958", "0121 946 0958"},
	{"phone", "+1 415 555 0132", "1-415-555-0132", "(415) 555-0132", "415.555.0132", "001-415-555-0132"},
	{"phone", "555-0132"}, {"phone", "+1 212 555 0132"},
	{"phone", "+1 617 555 0199 x12", "617-555-0199 ext. 12", "tel:+1-617-555-0199;ext=12", "6175550199#12"}, {"phone", "+1 617 555 0199 x13"},
	{"phone", "+39 02 1234 5678", "02 1234 5678", "212345678", "390212345678"},
	{"phone", "+55 11 91234-5678", "(11) 91234-5678", "0 21 11 91234 5678", "011 91234 5678"},
	{"phone", "+54 9 11 2345-6789", "011 15-2345-6789", "+54 11 2345 6789", "11 2345-6789"},
	{"phone", "+54 9 2966 42-1234", "02966 15 42-1234"},
	{"phone", "+52 1 55 8765 4321", "+52 55 8765 4321", "044 55 8765 4321", "55 8765 4321"},
	{"phone", "+7 912 345-67-80", "8 (912) 345-67-80", "79123456780", "9123456780"},
	{"phone", "+49 0711 2842222", "0049 711 2842222", "0711/2842222"},
	{"phone", "+44 7700 900123", "07700 900123", "447700900123", "7700900123"},
	{"phone", "+1 555 0100", "+15550100", "15550100"}, {"phone", "28303384290", "283-0338-4290"}, {"phone", "+999 123 456 78", "99912345678"},
	{"phone", "9e107d9d372bb6826bd81d3542a419d6", "9E107D9D372BB6826BD81D3542A419D6"}, {"phone", "8e107d9d372bb6826bd81d3542a419d6"},
	{"email", "ann@example.com", " ANN@Example.com.", "Ann Lee <ann@example.com>", `"Lee, Ann" <ann@example.com>;`, "mailto:ann%40example.com?subject=Hi",
		"\u200bann@exam\u00adple.com\ufeff", "“ann@example.com”", "ａｎｎ＠example.com", "ann@example.com (Ann)", "ann@example.com<mailto:ann@example.com>"},
	{"email", "a.nn@example.com"}, {"email", "ann+x@example.com"}, {"email", "änn@example.com", "A\u0308NN@example.com"},
	{"email", "strauß@example.com", "STRAUSS@example.com"}, {"email", "İpek@example.com", "ipek@example.com", "i\u0307pek@example.com"},
	{"email", "νίκος@example.gr", "ΝΊΚΟΣ@example.gr"}, {"email", "jo@bücher.de", "jo@xn--bcher-kva.de", "JO@BÜCHER.DE"},
	{"email", "jo@straße.de", "jo@xn--strae-oqa.de"}, {"email", "jo@strasse.de"}, {"email", "o'neil@x.org", "O’Neil@x.org"}, {"email", "neil@x.org"},
	{"name", "Ayşe Yıldız", " AYŞE \u00a0YILDIZ"},
	{"id", "1001", "1001.0", "001001", "1.001E3", "1.001e+03", "١٠٠١", `"1001"`}, {"id", "1001.5"}, {"id", "-1001"}, {"id", "12E3"}, {"id", "12000"},
	{"id", "aB1"}, {"id", "ab1"}, {"id", "0", "000", "0.0"},
	{"id", "d2c639aa-8816-431a-aaf6-d3fe2512ff61", "{D2C639AA-8816-431A-AAF6-D3FE2512FF61}", "urn:uuid:d2c639aa-8816-431a-aaf6-d3fe2512ff61",
		"D2C639AA8816431AAAF6D3FE2512FF61", "\xd2\xc6\x39\xaa\x88\x16\x43\x1a\xaa\xf6\xd3\xfe\x25\x12\xff\x61"},
	{"national_id", "078-05-1120", "78051120", "78051120.0"}, {"postal_code", "02134", "2134"},
	{"iban", "DE89 3704 0044 0532 0130 00", "de89370400440532013000"},
	{"ip", "10.1.2.3", "010.001.002.003", "::ffff:10.1.2.3", "10.1.2.3:443", "10.1.2.3/32"}, {"ip", "2001:db8::1", "[2001:DB8:0:0:0:0:0:1]:80"},
}

func TestSpellingsOfOneIdentifierAreTheSameAndNoOthers(t *testing.T) {
	for i, these := range identifiers {
		for j, those := range identifiers {
			for _, a := range these[1:] {
				for _, b := range those[1:] {
					if kind := these[0]; kind == those[0] && Same(kind, a, b) != (i == j) {
						t.Errorf("Same(%s, %q, %q) is not %v", kind, a, b, i == j)
					}
				}
			}
		}
	}
	for _, pair := range [][2]string{{"+44 20 7946 0958", "+1 207 946 0958"}, {"0044 20 7946 0958", "001 207 946 0958"}, {"020 7946 0958", "+1 207 946 0958"}} {
		if Same("phone", pair[0], pair[1]) {
			t.Errorf("%q are the same", pair)
		}
	}
}

func TestEveryRegionsNumbersMatchInEveryFormat(t *testing.T) {
	for region := range phonenumbers.GetSupportedRegions() {
		for _, of := range []phonenumbers.PhoneNumberType{phonenumbers.FIXED_LINE, phonenumbers.MOBILE} {
			n := phonenumbers.GetExampleNumberForType(region, of)
			if n == nil || n.GetNationalNumber() < 100_000 {
				continue
			}
			e164, national := phonenumbers.Format(n, phonenumbers.E164), phonenumbers.Format(n, phonenumbers.NATIONAL)
			if region == "AR" && of == phonenumbers.MOBILE {
				national = "011 15-2345-6789" // The library's own format loses the area code.
			}
			for _, s := range append(Spellings("phone", e164), national,
				phonenumbers.Format(n, phonenumbers.RFC3966), phonenumbers.FormatOutOfCountryCallingNumber(n, "US")) {
				if !Same("phone", e164, s) {
					t.Errorf("%s: %s is not %s", region, s, e164)
				}
			}
		}
	}
}

func TestSpellingsAreFewAndTheSame(t *testing.T) {
	for _, line := range identifiers {
		for _, value := range line[1:] {
			all := Spellings(line[0], value)
			if len(all) > 40 || !slices.Contains(all, value) || len(Specific(line[0], all)) != 1 {
				t.Errorf("%q: %q, of which %q are distinct", value, all, Specific(line[0], all))
			}
			for _, s := range all {
				if !Same(line[0], value, s) {
					t.Errorf("%q is no spelling of %q", s, value)
				}
			}
		}
	}
	for _, c := range [][3]string{{"phone", "+442079460958", "020 7946 0958"}, {"phone", "+49 711 2842222", "4907112842222"}, {"", "Ab", "ab"},
		{"email", "jo@bücher.de", "jo@xn--bcher-kva.de"}, {"email", "JO@xn--bcher-kva.de", "jo@bücher.de"}, {"id", "1001.0", "1001"}} {
		if !slices.Contains(Spellings(c[0], c[1]), c[2]) {
			t.Errorf("%q lacks %q", c[1], c[2])
		}
	}
}

func TestSpecificKeepsEachCountrysNumber(t *testing.T) {
	got := Specific("phone", []string{"2079460958", "+1 207 946 0958", "020 7946 0958", "+442079460958"})
	if !slices.Equal(got, []string{"+442079460958", "+1 207 946 0958"}) {
		t.Error(got)
	}
}

func TestPlaceholdersIdentifyNobody(t *testing.T) {
	for kind, values := range map[string]string{
		"email": "noreply@shop.com|no-reply@shop.com|none@none.com|test@test.com|ann|a@x.org, b@x.org", "phone": "000-000-0000|9999999999|+1 111 111 1111|1234567890|123",
		"id": "00000000-0000-0000-0000-000000000000|0.0|1.35217E+17|NaN", "ip": "0.0.0.0|::|127.0.0.1", "national_id": "000-00-0000|999-99-9999|***-**-1234",
	} {
		for value := range strings.SplitSeq(values+"|n/a|None|unknown|NULL|-|0|-1|| ", "|") {
			if Identifies(kind, value) {
				t.Errorf("the %s %q identifies", kind, value)
			}
		}
		if !Identifies(kind, "9E107D9D372BB6826BD81D3542A419D6") {
			t.Errorf("the hash of a %s does not identify", kind)
		}
	}
	for _, line := range identifiers {
		for _, value := range line[1:] {
			if Identifies(line[0], value) != (line[1] != "0") {
				t.Errorf("Identifies(%s, %q) is wrong", line[0], value)
			}
		}
	}
}

func TestCleanRefusesWhatCannotBeItsType(t *testing.T) {
	for _, c := range [][2]string{{"email", "ann.example.com"}, {"email", "ann@"}, {"email", "a@x.org; b@x.org"}, {"email", "a@x.org, B <b@x.org>"},
		{"email", "ann lee@x.org"}, {"phone", "call me"}, {"phone", "ann@x.org"}, {"phone", "4.42079E+11"}, {"phone", "020 7946 0958 / 020 7946 0959"},
		{"id", "1.35217E+17"}, {"id", "1,35217E+17"}, {"id", "#N/A"}, {"id", "\u200b"}, {"ip", "10.1.2"}, {"credit_card", "**** 4242"}, {"iban", "12345"}} {
		if _, err := Clean(c[0], c[1]); err == nil || strings.Contains(err.Error(), c[1]) {
			t.Errorf("%q: %v", c, err)
		}
	}
	for _, c := range [][3]string{{"email", "Ann <Ann@x.org>.", "Ann@x.org"}, {"id", "0", "0"}, {"phone", "\u202a+15550100", "+15550100"}} {
		if got, err := Clean(c[0], c[1]); got != c[2] || err != nil {
			t.Errorf("%q: %q, %v", c, got, err)
		}
	}
}

func TestKeysOfOrdinaryValuesTakeNoAllocation(t *testing.T) {
	buffer := make([]byte, 0, 128)
	for kind, text := range map[string]string{"email": "Ann Lee <Ann@Example.com>", "phone": "+44 (0)20 7946 0958 x12", "name": "Ann  Lee", "ip": "10.1.2.3",
		"iban": "DE89 3704 0044", "id": "001001.0", "uuid": "D2C639AA-8816-431A-AAF6-D3FE2512FF61"} {
		value := []byte(text)
		if n := testing.AllocsPerRun(10, func() { AppendKey(buffer, kind, value) }); n > 0 {
			t.Errorf("%s: %v allocations", kind, n)
		}
	}
}

func TestGuessesGiveANationalNumberItsCountryCode(t *testing.T) {
	for value, want := range map[string]string{"020 7946 0958": "+442079460958", "(415) 555-0132": "+14155550132", "442079460958": "020 7946 0958"} {
		if got := Guesses("phone", value); !slices.Contains(got, want) || len(got) > 100 {
			t.Errorf("%s: %q", value, got)
		}
	}
	if got := Guesses("phone", "+442079460958"); got != nil {
		t.Error(got)
	}
}

func BenchmarkPhones(b *testing.B) {
	for name, run := range map[string]func(){
		"Same":      func() { Same("phone", "+44 20 7946 0958", "020 7946 0958") },
		"Spellings": func() { Spellings("phone", "+44 20 7946 0958") },
		"Guesses":   func() { Guesses("phone", "(415) 555-0132") },
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				run()
			}
		})
	}
}

// The erasure ledger stores fingerprints of these keys, so a change would let erased people back in.
func TestKeysOfOrdinaryValuesNeverChange(t *testing.T) {
	for _, c := range [][3]string{
		{"email", "Ana@Example.com", "ana@example.com"}, {"phone", "+44 20 7946 0958", "460958"}, {"customer_id", "001001", "1001"},
		{"username", "Ana_S", "ana_s"}, {"national_id", "078-05-1120", "78051120"},
	} {
		if got := Key(c[0], c[1]); got != c[2] {
			t.Errorf("%s %s has the key %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

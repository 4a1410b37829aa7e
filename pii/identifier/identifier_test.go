package identifier

import (
	"strings"
	"testing"
)

func TestNormalize(t *testing.T) {
	for _, c := range [][3]string{
		{"email", " LUISG@Embraer.com.br\t", "luisg@embraer.com.br"},
		{"email", "ZOE\u0308@x.org", "zo\u00eb@x.org"},
		{"name", " Ann   LEE ", "ann lee"},
		{"phone", "+44 (0)20 7946-0958", "442079460958"},
		{"phone", "0044 20 7946 0958", "442079460958"},
		{"phone", "tok_12AB", "tok_12ab"},
		{"iban", "DE89 3704-0044", "de8937040044"},
		{"ip", "::FFFF:10.0.0.1", "10.0.0.1"},
		{"ip", "2001:DB8:0:0:0:0:0:1", "2001:db8::1"},
		{"user_id", " aB1 ", "aB1"},
		{"user_id", "D2C639AA-8816-431A-AAF6-D3FE2512FF61", "d2c639aa-8816-431a-aaf6-d3fe2512ff61"},
	} {
		if got := Normalize(c[0], c[1]); got != c[2] {
			t.Errorf("Normalize(%s, %q) = %q, want %q", c[0], c[1], got, c[2])
		}
	}
}

func TestWhatIsSurelyNormalIs(t *testing.T) {
	for length := range 26 {
		for at := range length + 1 {
			for c := range rune(256) {
				text := strings.Repeat("z", at) + string(c) + strings.Repeat("@", length-at)
				if want := len(text) >= 8 && c < 128 && text == strings.ToLower(text); SurelyFolded([]byte(text)) != want {
					t.Fatalf("SurelyFolded(%q) is not %v", text, want)
				}
				for _, kind := range []string{"email", "username", "name", "phone", "iban"} {
					if SurelyNormal(kind, []byte(text)) && (Normalize(kind, text) != text || Key(kind, text) != text) {
						t.Fatalf("the %s %q is not normal", kind, text)
					}
				}
			}
		}
	}
}

package suppression

import (
	"crypto/hmac"
	"crypto/sha256"
	"testing"
)

func newMatcher() *Matcher {
	return &Matcher{Hasher: &Hasher{mac: hmac.New(sha256.New, []byte("key"))}, requests: map[Fingerprint][]string{}}
}

// erase takes pairs of a type and a value, of which the request gave the first.
func (m *Matcher) erase(request string, identities ...string) *Matcher {
	for i := 0; i < len(identities); i += 2 {
		for _, print := range append(m.OfIdentity(identities[i], identities[i+1], i == 0), m.OfType(request, identities[i])) {
			m.requests[print] = append(m.requests[print], request)
		}
	}
	return m
}

func TestEverySpellingIsKeptOutAndNoOtherNumber(t *testing.T) {
	for _, c := range []struct {
		kind, erased string
		out, in      []string
	}{
		{"phone", "+44 20 7946 0958", []string{"020 7946 0958", "0044 (0)20 7946 0958", "442079460958", "2079460958", "011 44 20 7946 0958", "+442079460958 x1"},
			[]string{"+1 207 946 0958", "+49 20 7946 0958", "1-207-946-0958", "7946 0958", "", "n/a"}},
		{"phone", "020 7946 0958", []string{"+44 20 7946 0958", "2079460958", "442079460958"}, []string{"+1 207 946 0958"}},
		{"phone", "+1 207 946 0958 x12", []string{"(207) 946-0958 ext. 12"}, []string{"020 7946 0958 x12", "+1 207 946 0958 x13", "+1 207 946 0958"}},
		{"phone", "+54 9 11 2345-6789", []string{"011 15-2345-6789"}, nil},
		{"phone", "8 912 345-67-80", []string{"+7 912 345 67 80", "9123456780"}, nil},
		{"phone", "9E107D9D372BB6826BD81D3542A419D6", []string{"9e107d9d372bb6826bd81d3542a419d6"}, nil},
		{"email", "jo@bücher.de", []string{"Jo <JO@xn--bcher-kva.de>"}, []string{"j.o@bücher.de"}},
		{"member", "001001", []string{"1001", "1001.0"}, []string{"10010"}},
	} {
		m := newMatcher().erase("r", c.kind, c.erased)
		for i, value := range append(c.out, c.in...) {
			if got := m.Match(c.kind, value).Erased(); got != (i < len(c.out)) {
				t.Errorf("after %s, %q is kept out: %v", c.erased, value, got)
			}
		}
	}
}

func TestFingerprintsOfNormalizedSpellingsStillMatch(t *testing.T) {
	for _, c := range [][3]string{{"phone", "+44 20 7946 0958", "0044 (0)20 7946-0958"}, {"email", "strauß@x.org", " Strauß@X.org"}, {"member", "007", "007"},
		{"member", "D2C639AA-8816-431A-AAF6-D3FE2512FF61", "d2c639aa-8816-431a-aaf6-d3fe2512ff61"}} {
		m := newMatcher()
		m.requests[m.Of(c[0], []byte(c[1]))] = []string{"r"}
		if !m.Match(c[0], c[2]).Asked {
			t.Errorf("%q no longer matches", c)
		}
	}
}

func TestAFollowedIdentityDoesNotTakeANewcomersRow(t *testing.T) {
	m := newMatcher().erase("r", "email", "ann@x.org", "phone", "+442079460958")
	columns := []Column{{Kind: "email"}, {Kind: "phone"}, {Kind: "device"}, {Kind: "email", Witness: true}}
	for row, theirs := range map[[4]string]bool{
		{"", "020 7946 0958"}: true, {"n/a", "020 7946 0958"}: true, {"", "020 7946 0958", "d1"}: true, {"ann@x.org", "0161 496 0753"}: true,
		{"", "020 7946 0958", "", "ann@x.org"}: true,

		{"bo@x.org", "020 7946 0958"}: false, {"", "020 7946 0958", "", "bo@x.org"}: false, {"", "", "", "ann@x.org"}: false,
	} {
		var values []Value
		for i, text := range row {
			values = append(values, Value{Column: i, Text: text})
		}
		if v := m.Judge(columns, values); v.Theirs != nil != theirs || theirs && v.Shared {
			t.Errorf("%q: %+v", row, v)
		}
	}
}

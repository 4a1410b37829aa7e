package suppression

import (
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/pii/identifier"
)

// An identity is remembered by fingerprints of its canonical key, so that every spelling of it matches. The input
// of a fingerprint is a stored format: identifier.Key may learn new spellings, but must go on giving an ordinary
// value the same key.
//
// A phone number has no single key, since the same national number exists in several countries. It leaves
// fingerprints of these kinds:
const (
	// phoneTail is the number's last digits. Looking it up first avoids parsing nearly every other number.
	phoneTail = "phone tail"
	// phoneNumber is a country code and a national number.
	phoneNumber = "phone number"
	// phoneDialled is each way to write the digits of such a number without its plus.
	phoneDialled = "phone dialled"
	// phoneDigits is the digits of a number of no known country, and phoneValue those without leading zeros.
	phoneDigits, phoneValue = "phone digits", "phone value"
)

// followed returns the variant of a fingerprint that is stored for an identity which the request did not give, but
// which was found in the person's rows.
func (p Fingerprint) followed() Fingerprint {
	p[len(p)-1] ^= 1
	return p
}

// OfIdentity returns the fingerprints to store for an identity, or for a hash of an identity. asked says whether
// the request gave the identity itself.
func (p *Hasher) OfIdentity(kind, value string, asked bool) (fingerprints []Fingerprint) {
	phone, isPhone := identifier.Phone{}, false
	if kind == "phone" {
		phone, isPhone = identifier.ParsePhone(value)
	}
	if !isPhone {
		fingerprints = append(fingerprints, p.ofKey(kind, []byte(value)))
	} else {
		for _, r := range phone.Readings() {
			fingerprints = append(fingerprints, p.ofPhone(phoneNumber, number(r), phone.Extension))
			for _, digits := range r.Dialled() {
				fingerprints = append(fingerprints, p.ofPhone(phoneDialled, digits, phone.Extension))
			}
		}
		if phone.Country == 0 {
			fingerprints = append(fingerprints, p.ofPhone(phoneDigits, phone.Digits, phone.Extension),
				p.ofPhone(phoneValue, strings.TrimLeft(phone.Digits, "0"), phone.Extension))
		}
	}
	for i := range fingerprints {
		if !asked {
			fingerprints[i] = fingerprints[i].followed()
		}
	}
	if isPhone {
		fingerprints = append(fingerprints, p.Of(phoneTail, []byte(identifier.Key(kind, value))))
	}
	return fingerprints
}

// OfType returns a fingerprint which records that a request's person had an identity of the given type.
func (p *Hasher) OfType(request, kind string) Fingerprint {
	return p.Of("type", fmt.Appendf(nil, "%q%q", request, kind))
}

// ofKey is like Of, but uses the value's identifier.Key. For most values that equals the normalized form.
func (p *Hasher) ofKey(kind string, value []byte) Fingerprint {
	p.buffer = identifier.AppendKey(append(append(p.buffer[:0], kind...), 0), kind, value)
	return p.sum()
}

func (p *Hasher) ofPhone(kind, digits, extension string) Fingerprint {
	return p.Of(kind, []byte(digits+"x"+extension))
}

func number(p identifier.Phone) string { return fmt.Sprint(p.Country, " ", p.National) }

// Match says whose a value is.
type Match struct {
	// Requests are the ids of the requests that erased the value. It is nil if the value was never erased.
	Requests []string
	// Asked is set if one of the requests gave this very identity. Otherwise the identity was only found in the
	// person's rows, and may since have passed to someone else.
	Asked bool
}

// Erased reports whether any request erased the value.
func (m Match) Erased() bool { return m.Requests != nil }

// Matcher looks values up among the fingerprints. It is for one goroutine.
type Matcher struct {
	*Hasher
	requests map[Fingerprint][]string
	revision int64

	key, normal []byte
}

// Empty reports whether there are no fingerprints, so that nobody is suppressed.
func (m *Matcher) Empty() bool { return len(m.requests) == 0 }

// Has reports whether a fingerprint is in force.
func (m *Matcher) Has(print Fingerprint) bool { return m.requests[print] != nil }

// Left reports whether the given request stored the fingerprint.
func (m *Matcher) Left(request string, print Fingerprint) bool {
	return slices.Contains(m.requests[print], request)
}

// LeftBy lists the requests that stored a fingerprint.
func (m *Matcher) LeftBy(print Fingerprint) []string { return m.requests[print] }

// Spelled lists the requests that left the fingerprint of a normalized spelling.
func (m *Matcher) Spelled(kind, value string) []string { return m.requests[m.Of(kind, []byte(value))] }

// Match looks up a value of some type.
func (m *Matcher) Match(kind, value string) (match Match) {
	look := func(print Fingerprint, sure bool) {
		asked := m.requests[print]
		match.Asked = match.Asked || sure && asked != nil
		match.Requests = append(append(match.Requests, asked...), m.requests[print.followed()]...)
	}
	text := []byte(value)
	if m.key = identifier.AppendKey(m.key[:0], kind, text); len(m.key) == 0 {
		return match
	}
	// A ledger may hold fingerprints of normalized spellings.
	look(m.Of(kind, text), true)
	if kind != "phone" || len(m.key) > identifier.PhoneKeyDigits {
		if m.normal = identifier.Append(m.normal[:0], kind, text); string(m.key) != string(m.normal) {
			look(m.ofKey(kind, text), true)
		}
		return match
	}
	if !m.Has(m.Of(phoneTail, m.key)) {
		return match
	}
	phone, _ := identifier.ParsePhone(value)
	for _, extension := range slices.Compact([]string{phone.Extension, ""}) {
		// An extension of an erased number may be a colleague's.
		exact := extension == phone.Extension
		for _, r := range phone.Readings() {
			look(m.ofPhone(phoneNumber, number(r), extension), exact)
			for _, digits := range r.Dialled() {
				// A number of no known country may have been another country's.
				look(m.ofPhone(phoneDigits, digits, extension), exact && phone.Country == 0)
			}
		}
		if phone.Country == 0 {
			look(m.ofPhone(phoneDialled, phone.Digits, extension), exact)
			look(m.ofPhone(phoneValue, strings.TrimLeft(phone.Digits, "0"), extension), exact)
		}
	}
	return match
}

package textsearch

import (
	"net/netip"
	"strings"

	"github.com/govd/govd/pii/identifier"
)

// AddIdentity adds every spelling of an identifier of some type, if it is distinctive enough to be told from other
// text, and reports whether it is.
//
// A phone without a country code matches that number in any country. So of a person's spellings, add only those
// that identifier.Specific keeps.
func (s *Set) AddIdentity(kind, value string, owner int) (added bool) {
	if s.numbers.add(kind, value, owner) {
		return true
	}
	for _, spelling := range textSpellings(kind, value) {
		s.Add(spelling, owner)
		if added = true; kind == "email" {
			s.addMailForms(spelling, owner)
		}
	}
	return added
}

// AddIdentityCut is AddIdentity, and also adds the truncated form that a Delta statistic would keep.
func (s *Set) AddIdentityCut(kind, value string, owner int) (added bool) {
	if added = s.AddIdentity(kind, value, owner); added {
		for _, spelling := range textSpellings(kind, value) {
			s.addStart(spelling, owner)
		}
	}
	return added
}

// textSpellings lists the distinctive ways in which text may have an identifier.
func textSpellings(kind, value string) (all []string) {
	key := identifier.Key(kind, value)
	if phone, ok := identifier.ParsePhone(value); ok && kind == "phone" && len(phone.Digits) < minDigits {
		return nil
	}
	spellings := identifier.Spellings(kind, value)
	if address, err := netip.ParseAddr(key); kind == "ip" && err == nil {
		spellings = append(spellings, address.StringExpanded())
	} else if identifier.Rule(kind) == "other" && len(key) >= minDigits && strings.Trim(key, digits) == "" {
		spellings = append(spellings, key+".0")
	}
	for _, spelling := range spellings {
		// A mention is the identifier, and not the quotes or the display name that it came with.
		if spelling, _ = identifier.Clean(kind, spelling); !Distinctive(spelling) {
			continue
		}
		if all = append(all, spelling); strings.Contains(spelling, " ") {
			all = append(all, strings.ReplaceAll(spelling, " ", "+")) // as in a URL's query
		}
	}
	return all
}

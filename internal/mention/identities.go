package mention

import "github.com/govd/govd/internal/identity"

// AddIdentity puts in every spelling of an identifier of some type, if it is
// distinctive enough to be told from other text, and reports whether it is.
func (s *Set) AddIdentity(kind, value string, owner int) (added bool) {
	for _, spelling := range identity.Spellings(kind, value) {
		if Distinctive(spelling) {
			s.Add(spelling, owner)
			added = true
		}
	}
	return added
}

// Redact replaces each mention in text by "[erased]", in a way that leaves JSON and URLs
// valid, and keeps every other byte. It takes only the mentions of owners that pass a test.
func (f *Finder) Redact(text []byte, passes func(owner int) bool) []byte {
	found := false
	f.Each(text, func(owner int) { found = found || passes(owner) })
	if found {
		return []byte("[erased]")
	}
	return text
}

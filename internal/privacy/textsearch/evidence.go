package textsearch

import (
	"bytes"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/govd/govd/pii/identifier"
)

// certainty is how surely a match is a mention.
type certainty uint8

const (
	none certainty = iota
	unsure
	sure
)

// accepts reports whether the finder takes a match for a mention.
func (f *Finder) accepts(c certainty) bool {
	f.doubted = f.doubted || c == unsure
	return c == sure || c == unsure && f.Lenient
}

// A word or number longer than these is unlikely to occur by chance, so it needs no further evidence.
const (
	longestPlainWord   = 14
	longestPlainNumber = 11
)

// RequireEvidence marks an identifier in the set that is a plain word or a bare number, such as the user name
// "sunshine". A match is then only an unsure mention, unless its context shows that it names a person, as in
// user=sunshine. Other identifiers are not affected.
func (s *Set) RequireEvidence(kind, value string) {
	if rule := identifier.Rule(kind); rule != "username" && rule != "other" {
		return
	}
	for _, spelling := range textSpellings(kind, value) {
		needle := fold(spelling)
		number := strings.TrimSuffix(needle, ".0")
		if isSolid([]byte(number)) && len(strings.TrimLeft(number, "0")) <= longestPlainNumber ||
			strings.TrimFunc(needle, unicode.IsLetter) == "" && utf8.RuneCountInString(needle) <= longestPlainWord {
			s.plain[needle] = append(s.plain[needle], labelWords([]byte(kind))...)
		}
	}
}

// HasPlain reports whether any identifier requires evidence.
func (s *Set) HasPlain() bool { return len(s.plain) > 0 }

// PlainOwners returns the owners of an identifier that requires evidence, if value is exactly that identifier.
// named is set if the column's name is such evidence, as customer_id is.
func (s *Set) PlainOwners(column string, value []byte) (owners []int, named bool) {
	if !s.HasPlain() {
		return nil, false
	}
	needle := fold(string(value))
	typeWords, plain := s.plain[needle]
	if !plain {
		return nil, false
	}
	return s.owners[needle], labelsPerson([]byte(fold(column)), typeWords)
}

var (
	// label is what ties a value to the words before it: user=, /users/, "user": ", customer #.
	label    = regexp.MustCompile(`[\pL_. -]*\pL[.]?["'\x60]?\s*(?:[:=/#>_-]|==)?\s*[#\[(]?["']?$`)
	jsonKey  = regexp.MustCompile(`"\s*:\s*\[?"?$`)
	personal = strings.Fields(`account assignee author buyer client cust customer employee handle login member nick nickname
		owner patient people person player profile recipient seller sender student subscriber u uid user`)
	// fillers may end a label, as in customer_id or "user name".
	fillers = strings.Fields(`id key name no nr num number ref`)
)

func labelWords(text []byte) []string {
	words := strings.FieldsFunc(string(text), func(r rune) bool { return !unicode.IsLetter(r) })
	for len(words) > 0 && slices.Contains(fillers, words[len(words)-1]) {
		words = words[:len(words)-1]
	}
	return words
}

// labelsPerson reports whether a label ends in a word for a person, or in one of the name of the identifier's type.
func labelsPerson(text []byte, typeWords []string) bool {
	words := labelWords(text)
	if len(words) == 0 {
		return false
	}
	return slices.ContainsFunc(append([]string{"", "s"}, fillers...), func(ending string) bool {
		word := strings.TrimSuffix(words[len(words)-1], ending)
		return slices.Contains(personal, word) || slices.Contains(typeWords, word)
	})
}

// evidence judges a plain word or a bare number by what stands around it.
func (f *Finder) evidence(before, match, after []byte, typeWords []string) certainty {
	tie, number := label.Find(before), isDigit(match[0])
	// More of a name may follow: @sunshine_hotel is not @sunshine.
	continues := len(after) > 1 && strings.IndexByte("_-.", after[0]) >= 0 && startsWord(after[1:]) && !number
	// "The customer Sunshine Hotel" is prose, in which only a number is labelled by the word before it.
	prose := !number && endsWord(bytes.TrimRight(before, " ")) || !number && len(after) > 1 && after[0] == ' ' &&
		startsWord(after[1:]) && !bytes.HasSuffix(before, []byte("=")) && !bytes.HasSuffix(before, []byte("/"))
	switch {
	case (f.Loose || f.delimited) && !bytes.HasSuffix(before, []byte(" ")) && !bytes.HasPrefix(after, []byte(" ")):
		return sure
	case continues, f.inLog && jsonKey.Match(before): // a statistic says no more than the cell that it repeats
		return unsure
	case bytes.HasSuffix(before, []byte("@")) && !endsWord(before[:len(before)-1]), !prose && labelsPerson(tie, typeWords):
		return sure
	}
	return unsure
}

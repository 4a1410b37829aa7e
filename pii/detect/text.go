// Package detect recognizes personal data: in running text by its form, its
// check digits and the words around it, and in a column by its name and by a
// sample of its values. It keeps no value.
package detect

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/pii/detect/internal/lexicon"
)

// The built-in types, as the tag `pii` spells them.
const (
	Email      = "email"
	Phone      = "phone"
	Name       = "name"
	Address    = "address"
	PostalCode = "postal_code"
	BirthDate  = "birth_date"
	IP         = "ip"
	Card       = "credit_card"
	IBAN       = "iban"
	NationalID = "national_id"
)

// Pattern is a user's own type of personal data. Either expression may be nil.
type Pattern struct {
	Type string
	// Values finds the type in text. Columns finds it in a column's name.
	Values, Columns *regexp.Regexp
}

const maxPatternLength = 1000

var typeForm = regexp.MustCompile(`^[a-z][a-z0-9_]{0,63}$`)

// Compile checks a pattern. Its expressions are RE2's, which take linear time.
func Compile(kind, values, columns string) (p Pattern, err error) {
	compile := func(flags, source string) *regexp.Regexp {
		if source == "" {
			return nil
		}
		if len(source) <= maxPatternLength {
			if re, failed := regexp.Compile(flags + source); failed == nil && !re.MatchString("") {
				return re
			}
		}
		err = fault.New(fault.Invalid,
			"a pattern is an RE2 expression of at most %d bytes that does not match empty text", maxPatternLength)
		return nil
	}
	if !typeForm.MatchString(kind) || values == "" && columns == "" {
		return p, fault.New(fault.Invalid, "a pattern takes one word as its type, and an expression for values, for columns or for both")
	}
	p = Pattern{kind, compile("", values), compile("(?i)", columns)}
	return p, err
}

// Span is personal data in a text, from byte Start up to byte End.
type Span struct {
	Type       string
	Start, End int
	// sure is set unless other things often look the same.
	sure bool
}

// verdict is what a rule makes of a candidate.
type verdict uint8

const (
	no verdict = iota
	maybe
	sure
)

// candidate is a match, with the text on either side.
type candidate struct{ before, text, after string }

// rule finds one form of one type.
type rule struct {
	kind string
	// digits is the fewest digits that a text must have for the form to be worth trying.
	digits int
	// needs, if set, are characters of which the text must have one.
	needs string
	// form matches candidates: with its first group if it has one.
	form *regexp.Regexp
	// shrinks lets a candidate that fails try again without its last word.
	shrinks bool
	judge   func(candidate) verdict
}

// rules are tried in this order, and the first to claim some text keeps it.
var rules = slices.Concat(networkRules, numberRules, phoneRules)

// Text finds personal data in a text, also where it is escaped or is grouped by
// other spaces and hyphens than ASCII's. The spans are in order, and do not overlap.
func Text(original string, patterns []Pattern) (spans []Span) {
	plain := plainTextOf(original)
	text := plain.text
	taken := make([]bool, len(text))
	claim := func(s Span) {
		for i := s.Start; i < s.End; i++ {
			taken[i] = true
		}
		spans = append(spans, s)
	}
	digits := countDigits(text)
	for i := range rules {
		if r := &rules[i]; digits >= r.digits && (r.needs == "" || strings.ContainsAny(text, r.needs)) {
			r.find(text, taken, claim)
		}
	}
	// Names and streets have no check digits, so they get what the other rules have left.
	if strings.ContainsFunc(text, unicode.IsLetter) {
		p := newProse(text, taken, claim)
		if digits > 0 {
			p.findAddresses()
		}
		p.findNames()
	}
	spans = append(spans, matches(text, patterns)...)
	for i, s := range spans {
		spans[i].Start, spans[i].End = plain.original(s.Start), plain.original(s.End)
	}
	// A user's pattern may spell out an escape or a special character.
	if text != original {
		spans = append(spans, matches(original, patterns)...)
	}
	return merge(slices.DeleteFunc(spans, func(s Span) bool { return s.Start >= s.End }))
}

func matches(text string, patterns []Pattern) (spans []Span) {
	for _, p := range patterns {
		if p.Values != nil {
			for _, at := range p.Values.FindAllStringIndex(text, -1) {
				spans = append(spans, Span{p.Type, at[0], at[1], true})
			}
		}
	}
	return spans
}

// IsValue reports whether a short text is by itself someone's data, such as a phone number or a full name.
func IsValue(text string) bool {
	return len(text) <= maxRetried && slices.ContainsFunc(Text(text, nil), func(s Span) bool {
		if s.Type == Name { // a heading such as Mark Up or Max Temp starts like a name
			parts := words(lexicon.Key(text))
			return len(parts) > 1 && givenNames[parts[0]] && familyNames[parts[len(parts)-1]] && !alsoWords[parts[len(parts)-1]]
		}
		return s.End-s.Start == len(text) && s.Type != PostalCode
	})
}

// merge joins spans that overlap, so that a user's pattern never leaves part of another match unredacted. The
// joined span has the type of the first and longest span; on a tie, the user's pattern wins.
func merge(spans []Span) (merged []Span) {
	slices.Reverse(spans)
	slices.SortStableFunc(spans, func(a, b Span) int {
		if a.Start != b.Start {
			return a.Start - b.Start
		}
		return b.End - a.End
	})
	for _, s := range spans {
		if last := len(merged) - 1; last >= 0 && s.Start < merged[last].End {
			merged[last].End = max(merged[last].End, s.End)
		} else {
			merged = append(merged, s)
		}
	}
	return merged
}

// maxRetried is the longest candidate that is searched again from its second word, which keeps the time linear.
const maxRetried = 200

func (r *rule) find(text string, taken []bool, claim func(Span)) {
	for from := 0; from < len(text); {
		at := r.form.FindStringSubmatchIndex(text[from:])
		if at == nil {
			return
		}
		start, end := from+at[len(at)-2], from+at[len(at)-1]
		if from = nextWord(text, start); end-start > maxRetried {
			from = end
		}
		for ; end > start; end = start + len(withoutLastWord(text[start:end])) {
			if c := (candidate{text[:start], text[start:end], text[end:]}); c.standsAlone() && !slices.Contains(taken[start:end], true) {
				if v := r.judge(c); v != no {
					claim(Span{r.kind, start, end, v == sure})
					from = end
					break
				}
			}
			if !r.shrinks {
				break
			}
		}
	}
}

// inWord reports whether r continues a word. It is false for scripts that put no space around a number or an
// address, such as Thai and Chinese.
func inWord(r rune) bool { return r < 0x0E00 && (unicode.IsLetter(r) || unicode.IsDigit(r)) }

func nextWord(text string, at int) int {
	_, size := utf8.DecodeRuneInString(text[at:])
	return len(text) - len(strings.TrimLeftFunc(text[at+size:], inWord))
}

func withoutLastWord(text string) string {
	return strings.TrimRight(text[:max(strings.LastIndexByte(text, ' '), 0)], " ")
}

func (c candidate) standsAlone() bool {
	previous, _ := utf8.DecodeLastRuneInString(c.before)
	first, _ := utf8.DecodeRuneInString(c.text)
	next, _ := utf8.DecodeRuneInString(c.after)
	return (!inWord(previous) || first == '+' || first == '(') && !inWord(next)
}

// inNumber reports whether digits go on past a dot, a dash or a slash, as in a decimal or a UUID.
func (c candidate) inNumber() bool {
	joins := func(mark, digit byte) bool { return strings.IndexByte(".-/", mark) >= 0 && digit-'0' < 10 }
	n := len(c.before)
	return n > 1 && joins(c.before[n-1], c.before[n-2]) || len(c.after) > 1 && joins(c.after[0], c.after[1])
}

func countDigits(text string) (n int) {
	for i := range len(text) {
		if text[i]-'0' < 10 {
			n++
		}
	}
	return n
}

// Known reports whether a type is built in, or is a pattern's.
func Known(kind string, patterns []Pattern) bool {
	return kind == Name || kind == Address || slices.ContainsFunc(rules, func(r rule) bool { return r.kind == kind }) ||
		slices.ContainsFunc(patterns, func(p Pattern) bool { return p.Type == kind })
}

package detect

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/govd/govd/pii/detect/internal/lexicon"
)

// IsCommonWord reports whether a word is in an English dictionary in lower case, as "young" is and "Jones" is not.
func IsCommonWord(word string) bool { return lexicon.Lookup(lexicon.Key(word)).Is(lexicon.Word) }

// shape is how a token is written.
type shape uint8

const (
	// absent stands for what lies beyond the text's ends, and for a token that another rule has claimed.
	absent shape = iota
	lower
	capitalized
	allCapitals
	initial
	// numeric has a digit, as 12, 221B and SW1A do.
	numeric
)

// token is a word or a number.
type token struct {
	start, end int
	// gap is the text between the token before and this one.
	gap   string
	key   string
	shape shape
	class lexicon.Class
}

func (t *token) hasCapital() bool {
	return t.shape == capitalized || t.shape == allCapitals || t.shape == initial
}

// prose is a text in tokens, for the rules on names and streets. Each rule looks at a bounded number of tokens around
// a position, so that the time is linear.
type prose struct {
	text   string
	tokens []token
	// edge is the token beyond either end. Its gap is the text after the last token.
	edge  token
	claim func(Span)
}

func newProse(text string, taken []bool, claim func(Span)) *prose {
	p := &prose{text: text, claim: claim, tokens: make([]token, 0, len(text)/6+1)}
	done := 0
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRuneInString(text[at:])
		if !inToken(r) {
			at += size
			continue
		}
		t := token{start: at, end: at + tokenLength(text[at:]), gap: text[done:at]}
		if word := text[at:t.end]; !slices.Contains(taken[at:t.end], true) {
			t.key, t.shape = lexicon.Key(word), shapeOf(word)
		}
		if t.shape != absent && t.shape != numeric {
			t.class = classOf(t.key)
		}
		if t.shape == capitalized && len(t.key) != t.end-t.start { // Bašić is not "basic"
			t.class &^= lexicon.Word | lexicon.Common
		}
		p.tokens, at, done = append(p.tokens, t), t.end, t.end
	}
	p.edge.gap = text[done:]
	return p
}

func inToken(r rune) bool {
	return inWord(r) || r >= 0x1E00 && r < 0x2000 && unicode.IsLetter(r) || r >= 0x300 && r < 0x370
}

// tokenLength keeps together O'Neil, Anne-Marie and 12/3, and leaves out the s of a possessive.
func tokenLength(text string) int {
	for end := 0; ; {
		end = len(text) - len(strings.TrimLeftFunc(text[end:], inToken))
		mark, size := utf8.DecodeRuneInString(text[end:])
		rest := text[end+size:]
		next, _ := utf8.DecodeRuneInString(rest)
		switch {
		case !inToken(next):
			return end
		case mark == '-' && (unicode.IsDigit(next) || text[end-1]-'0' >= 10):
		case mark == '/' && unicode.IsDigit(next) && text[0]-'0' < 10:
		case (mark == '\'' || mark == '’') && (unicode.IsUpper(next) || len(rest)-len(strings.TrimLeftFunc(rest, inToken)) > 2):
		default:
			return end
		}
		end += size
	}
}

func shapeOf(word string) shape {
	first, size := utf8.DecodeRuneInString(word)
	switch {
	case countDigits(word) > 0:
		return numeric
	case !unicode.IsUpper(first):
		if elided := strings.IndexAny(word, "'’-"); elided > 0 && elided < 3 && strings.ContainsFunc(word, unicode.IsUpper) {
			return capitalized // as d'Angelo and al-Farsi are
		}
		return lower
	case size == len(word):
		return initial
	case strings.ContainsFunc(word, unicode.IsLower):
		return capitalized
	}
	return allCapitals
}

// classOf classes a word that the lexicon lacks by its parts: Anne-Marie is a given name, and Follow-up a word.
func classOf(key string) lexicon.Class {
	class := lexicon.Lookup(key)
	if class != 0 {
		return class
	}
	if before, after, ok := strings.Cut(key, "-"); ok {
		a, b := lexicon.Lookup(before), lexicon.Lookup(after)
		if b.Is(lexicon.Word) && !b.Is(lexicon.Popular) {
			return lexicon.Word
		}
		return a & b & (lexicon.Given | lexicon.Family | lexicon.Word)
	}
	if strings.ContainsAny(key, "'’") {
		return lexicon.Lookup(strings.NewReplacer("'", "", "’", "").Replace(key))
	}
	return 0
}

func (p *prose) at(i int) *token {
	if i < 0 || i >= len(p.tokens) {
		return &p.edge
	}
	return &p.tokens[i]
}

func (p *prose) word(i int) string { return p.text[p.at(i).start:p.at(i).end] }

// follows reports whether token i comes after the one before with a space between, or with the dot of an abbreviation.
func (p *prose) follows(i int) bool {
	t, before := p.at(i), p.at(i-1)
	return i > 0 && t.shape != absent &&
		(t.gap == " " || (t.gap == ". " || t.gap == ".") && before.isAbbreviation())
}

func (t *token) isAbbreviation() bool {
	return t.shape == initial || abbreviations[t.key] || strings.HasSuffix(t.key, "str")
}

var abbreviations = set(`mr mrs ms mx dr prof rev sr sra srta mme mlle fr st ste sgt capt lt col gen gov sen rep hon
	ave av avda rd blvd bd ln ct pl sq hwy pkwy str ul al os u apt no nr p o gral cra`)

func (p *prose) opensLine(i int) bool {
	return i <= 0 || strings.Contains(p.at(i).gap, "\n")
}

func (p *prose) opensSentence(i int) bool {
	return p.opensLine(i) || !p.follows(i) && strings.ContainsAny(p.at(i).gap, ".?!:\"“")
}

// phrase gives the class of the tokens from i up to end, taken together.
func (p *prose) phrase(i, end int) lexicon.Class {
	if end == i+1 || end > len(p.tokens) {
		return p.at(end - 1).class
	}
	return lexicon.Lookup(lexicon.Key(p.text[p.at(i).start:p.at(end-1).end]))
}

// take claims the tokens from i up to end.
func (p *prose) take(kind string, i, end int) {
	span := Span{Type: kind, Start: p.at(i).start, End: p.at(end - 1).end}
	// Hungarian puts a dot after a house number.
	if kind == Address && p.at(end-1).shape == numeric && hungarianKinds[p.at(end-2).key] && strings.HasPrefix(p.at(end).gap, ".") {
		span.End++
	}
	p.claim(span)
	for ; i < end; i++ {
		p.tokens[i].shape, p.tokens[i].key, p.tokens[i].class = absent, "", 0
	}
}

func hasSuffix(key string, suffixes []string, minStem int) bool {
	return slices.ContainsFunc(suffixes, func(s string) bool { return len(key) >= len(s)+minStem && strings.HasSuffix(key, s) })
}

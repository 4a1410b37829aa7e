package textsearch

import (
	"bytes"
	"sync/atomic"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"

	"github.com/govd/govd/pii/identifier"
)

// span is the bytes from one offset up to another.
type span struct{ from, to int }

// view is a text after some decoding. If it is traced, it knows which bytes of
// the original text each of its own came from.
type view struct {
	text   []byte
	traced bool
	origin []span
}

func traced(text []byte) *view {
	v := &view{text: text, traced: true, origin: make([]span, len(text))}
	for i := range text {
		v.origin[i] = span{i, i + 1}
	}
	return v
}

// original gives the place in the original text of some of a traced view's bytes.
func (v *view) original(s span) span { return span{v.origin[s.from].from, v.origin[s.to-1].to} }

// start empties a view that is about to be made from another.
func (v *view) start(source *view) {
	v.text, v.traced, v.origin = v.text[:0], source.traced, v.origin[:0]
}

// keep appends some of the source's bytes as they are.
func (v *view) keep(source *view, from, to int) {
	if v.text = append(v.text, source.text[from:to]...); v.traced {
		v.origin = append(v.origin, source.origin[from:to]...)
	}
}

// trace records that the bytes appended since the last call stand for some of the source's.
func (v *view) trace(source *view, from, to int) {
	for v.traced && len(v.origin) < len(v.text) {
		v.origin = append(v.origin, source.original(span{from, to}))
	}
}

// fold makes the view the source in the form in which texts are compared: case
// folded, composed, with ASCII digits and punctuation, and without invisible marks.
func (v *view) fold(source *view) {
	v.start(source)
	text := source.text
	for i := 0; i < len(text); {
		end := i + leadingASCII(text[i:])
		if end > i && end < len(text) && combines(text[end:]) {
			end-- // The last letter goes with its accent.
		}
		if end > i {
			v.keep(source, i, end)
			lowerASCII(v.text[len(v.text)-(end-i):])
			i = end
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		for end = i + size; end < len(text) && combines(text[end:]); end += size {
			_, size = utf8.DecodeRune(text[end:])
		}
		switch single := factsOf(r) & runeMask; {
		case r == utf8.RuneError:
			v.text = append(v.text, text[i:end]...)
		case (r == 'ß' || r == 'ẞ') && endsInDomain(v.text): // straße.de is not strasse.de
			v.text = append(v.text, "ß"...)
		case single != 0 && end == i+utf8.RuneLen(r):
			v.text = utf8.AppendRune(v.text, single)
		default:
			v.text = appendFolded(v.text, text[i:end])
		}
		v.trace(source, i, end)
		i = end
	}
}

// appendFolded folds one character and its accents. Symbols such as ™ and ¹ stay,
// since as letters and digits they would run into the word before them.
func appendFolded(out, character []byte) []byte {
	if r, _ := utf8.DecodeRune(character); unicode.IsLetter(r) || r >= '！' && r <= '～' {
		character = norm.NFKC.Bytes(character)
	}
	return identifier.FoldCase(out, bytes.Map(identifier.PlainRune, character))
}

func endsInDomain(text []byte) bool {
	const longestDomain = 253
	text = text[max(0, len(text)-longestDomain):]
	return bytes.HasSuffix(bytes.TrimRightFunc(text, func(r rune) bool { return joins(r) || r == '.' || r == '-' }), []byte("@"))
}

// facts caches, for each character, the single character that it folds to (in the bits of runeMask; 0 if it folds
// to none or several) and the flags below.
var facts [1 << 16]atomic.Int32

const (
	runeMask  = 1<<21 - 1
	combining = 1 << 21
	known     = 1 << 22
)

func factsOf(r rune) int32 {
	if int(r) >= len(facts) {
		return 0
	}
	f := facts[r].Load()
	if f == 0 {
		f = known
		character := utf8.AppendRune(nil, r)
		if folded := []rune(string(appendFolded(nil, character))); len(folded) == 1 {
			f |= folded[0]
		}
		if !norm.NFKC.Properties(character).BoundaryBefore() {
			f |= combining
		}
		facts[r].Store(f)
	}
	return f
}

// combines reports whether text starts with a character that belongs to the one before, as an accent does.
func combines(text []byte) bool {
	if text[0] < utf8.RuneSelf {
		return false
	}
	r, _ := utf8.DecodeRune(text)
	return factsOf(r)&combining != 0
}

func fold(value string) string {
	var folded view
	folded.fold(&view{text: []byte(value)})
	return string(bytes.TrimSpace(folded.text))
}

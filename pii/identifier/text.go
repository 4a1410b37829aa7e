package identifier

import (
	"bytes"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"
)

func isDigit(c byte) bool  { return c-'0' < 10 }
func isLetter(c byte) bool { return c|0x20-'a' < 26 }

// hasBareEnds reports whether a value starts and ends with an ASCII letter or digit, so that nothing wraps it.
func hasBareEnds(value []byte) bool {
	if len(value) == 0 {
		return false
	}
	first, last := value[0], value[len(value)-1]
	return (isLetter(first) || isDigit(first)) && (isLetter(last) || isDigit(last))
}

func isASCII(text []byte) bool {
	var all byte
	for _, c := range text {
		all |= c
	}
	return all < utf8.RuneSelf
}

func allDigits(text []byte) bool {
	for _, c := range text {
		if !isDigit(c) {
			return false
		}
	}
	return len(text) > 0
}

// cutPrefixFold is bytes.CutPrefix in any case.
func cutPrefixFold(text []byte, prefix string) ([]byte, bool) {
	if len(text) >= len(prefix) && bytes.EqualFold(text[:len(prefix)], []byte(prefix)) {
		return text[len(prefix):], true
	}
	return text, false
}

// PlainRune gives the ASCII form of any script's digit and of typographic spaces,
// hyphens and quotes. It gives -1 for a character that cannot be seen, such as a
// zero-width space or a mark of writing direction.
func PlainRune(r rune) rune {
	switch {
	case r < utf8.RuneSelf || unicode.IsLetter(r) && r != 'ʼ':
		return r
	case unicode.IsDigit(r):
		// Unicode keeps each script's digits together and in order, and some sets side by side.
		zero := r
		for unicode.IsDigit(zero - 1) {
			zero--
		}
		return '0' + (r-zero)%10
	case unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point):
		return -1
	case unicode.IsSpace(r):
		return ' '
	case unicode.Is(unicode.Pd, r), r == '−':
		return '-'
	case r == '‘', r == '’', r == 'ʼ':
		return '\''
	case r == '“', r == '”', r == '„', r == '«', r == '»':
		return '"'
	}
	return r
}

// plain undoes what only changes the look of text, such as full width. It keeps
// case and accents, and leaves bytes that are not text as they are.
func plain(value []byte) []byte {
	if isASCII(value) || !utf8.Valid(value) {
		return value
	}
	return norm.NFC.Bytes(bytes.Map(PlainRune, norm.NFKC.Bytes(value)))
}

// FoldCase appends text under Unicode case folding, by which ß is ss and ς is σ.
// The Turkish İ becomes a plain i.
func FoldCase(out, text []byte) []byte {
	start := len(out)
	out = append(out, text...)
	for i, c := range text {
		if c >= utf8.RuneSelf && utf8.Valid(text) {
			folded := bytes.ReplaceAll(cases.Fold().Bytes(text), []byte("i\u0307"), []byte("i"))
			return norm.NFC.Append(out[:start], folded...)
		} else if c >= utf8.RuneSelf {
			break
		}
		if c-'A' < 26 {
			out[start+i] = c + ('a' - 'A')
		}
	}
	return out
}

// unwrap removes what pasting puts around a value: spaces, quotes, angle
// brackets, the punctuation that ended its sentence, and an email's display name.
func unwrap(kind string, value []byte) []byte {
	for {
		before := len(value)
		if !hasBareEnds(value) {
			value = bytes.TrimSpace(value)
			if kind != "username" { // which may well end in a dot
				value = bytes.TrimRight(value, ".,;")
			}
			if n := len(value); n > 2 {
				switch string([]byte{value[0], value[n-1]}) {
				case `""`, "''", "``", "<>":
					value = value[1 : n-1]
				}
			}
		}
		if kind == "email" {
			value = unwrapEmail(value)
		}
		if len(value) == before {
			return value
		}
	}
}

// appendWords is the key of a name or an address: folded, with single spaces.
func appendWords(out, value []byte) []byte {
	start := len(out)
	if !isASCII(value) { // In capitals, the Turkish ı cannot be told from i.
		value = bytes.ReplaceAll(value, []byte("ı"), []byte("i"))
	}
	out = FoldCase(out, value)
	end := start
	for _, c := range out[start:] {
		if c <= ' ' {
			c = ' '
		}
		if c != ' ' || end > start && out[end-1] != ' ' {
			out[end] = c
			end++
		}
	}
	return out[:end]
}

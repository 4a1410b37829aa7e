package textsearch

import (
	"bytes"
	"encoding/hex"
	"html"
	"strings"
	"unicode/utf16"
	"unicode/utf8"
)

// maxLayers is how many layers of escapes are undone. A statistic is JSON inside
// JSON, and may hold a URL that has another as a parameter.
const maxLayers = 4

func mayHaveEscapes(text []byte) bool {
	return bytes.IndexByte(text, '\\') >= 0 || bytes.IndexByte(text, '%') >= 0 || bytes.IndexByte(text, '&') >= 0 &&
		bytes.IndexByte(text, ';') >= 0
}

// unescape makes the view the source with one layer of JSON, URL and HTML escapes
// undone, wherever they stand. It reports whether there were any.
func (v *view) unescape(source *view) bool {
	v.start(source)
	text, kept := source.text, 0
	var scratch [utf8.UTFMax]byte
	for i := 0; i < len(text); i++ {
		if c := text[i]; c != '%' && c != '\\' && c != '&' {
			continue
		}
		if decoded, size := appendEscaped(scratch[:0], text[i:]); size > 0 {
			v.keep(source, kept, i)
			v.text = append(v.text, decoded...)
			v.trace(source, i, i+size)
			kept, i = i+size, i+size-1
		}
	}
	v.keep(source, kept, len(text))
	return kept > 0
}

// appendEscaped decodes the escape that text starts with, and gives its size, or 0 if it is none.
func appendEscaped(out, text []byte) (_ []byte, size int) {
	switch {
	case len(text) < 2:
	case text[0] == '%':
		if b, ok := hexAt(text, 1, 2); ok {
			return append(out, byte(b)), len("%40")
		}
	case text[0] == '&':
		const longestEntity = 12
		if end := bytes.IndexByte(text[:min(len(text), longestEntity)], ';'); end > 0 {
			// Only a whole entity counts: "&copy=1;" starts a URL's parameter.
			if decoded := html.UnescapeString(string(text[:end+1])); utf8.RuneCountInString(decoded) == 1 {
				return append(out, decoded...), end + 1
			}
		}
	case text[1] == 'u':
		if r, ok := hexAt(text, 2, 4); ok {
			if low, ok := hexAt(text, 8, 4); ok && utf16.IsSurrogate(r) && text[6] == '\\' {
				return utf8.AppendRune(out, utf16.DecodeRune(r, low)), 12
			}
			return utf8.AppendRune(out, r), 6
		}
	default:
		if i := strings.IndexByte(`nrtbf\"/'`, text[1]); i >= 0 {
			return append(out, "\n\r\t\b\f\\\"/'"[i]), 2
		}
	}
	return out, 0
}

func hexAt(text []byte, at, digits int) (r rune, ok bool) {
	var decoded [2]byte
	if at+digits > len(text) {
		return 0, false
	}
	n, err := hex.Decode(decoded[:], text[at:at+digits])
	for _, b := range decoded[:n] {
		r = r<<8 | rune(b)
	}
	return r, err == nil
}

// surroundings gives what stands just before and after a match in folded text, with
// its escapes undone: in `o&#39;neil@x.org`, it is an apostrophe that precedes "neil".
func surroundings(text []byte, match span) (before, after []byte) {
	const reach = 96
	return decoded(text[max(0, match.from-reach):match.from]), decoded(text[match.to:min(len(text), match.to+reach)])
}

func decoded(text []byte) []byte {
	if !mayHaveEscapes(text) {
		return text
	}
	v := &view{text: text}
	for range maxLayers {
		next := new(view)
		if !next.unescape(v) {
			break
		}
		v = next
	}
	var folded view
	folded.fold(v)
	return folded.text
}

// fromUTF16 reads little-endian UTF-16 from an offset. From the other offset,
// big-endian text in the first 256 code points reads the same.
func fromUTF16(text []byte, offset int) []byte {
	out := make([]byte, 0, len(text))
	for i := offset; i < len(text); i += 2 {
		r := rune(text[i])
		if i+1 < len(text) {
			r |= rune(text[i+1]) << 8
		}
		out = utf8.AppendRune(out, r)
	}
	return out
}

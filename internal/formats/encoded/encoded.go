// Package encoded finds and decodes the base64 and hex in a text. A scan for personal data and a search for a person
// both use it, so that an erasure sees what a scan has reported.
package encoded

import (
	"bytes"
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"unicode"
	"unicode/utf8"
)

const (
	// MinLength is the length of the shortest word that is decoded, with its padding. It holds 7 bytes in base64.
	// Shorter words often decode to something readable by chance.
	MinLength = 12
	// minLine is the length of the shortest line at which base64 is wrapped.
	minLine = 60
)

// Word is a part of a text that is valid hex or base64, and stands for text or has the size of a digest.
type Word struct {
	// From and To are its offsets in the text.
	From, To int
	Decoded  []byte
	// Hex is set if it is not base64.
	Hex bool
}

var inBase64 = func() (table [256]bool) {
	for _, c := range "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/-_" {
		table[c] = true
	}
	return table
}()

// Decoder has a buffer. The zero value is ready, and is for one goroutine.
type Decoder struct{ buffer []byte }

// Each visits the encoded words of a text. Word.Decoded is good only during the call.
func (d *Decoder) Each(text []byte, visit func(Word)) {
	for from := 0; from+MinLength <= len(text); {
		// Looking backwards from a word's least end skips most of the bytes of prose.
		start := from + MinLength
		for start > from && (inBase64[text[start-1]] || text[start-1] == '=') {
			start--
		}
		if start > from {
			from = start
			continue
		}
		to := wrappedEnd(text, from)
		if !d.word(text, from, to, visit) && to > lineEnd(text, from) {
			// The lines are not one word, so each may be its own.
			for line := from; line < to; line = afterBreak(text, lineEnd(text, line)) {
				if d.word(text, line, lineEnd(text, line), visit); lineEnd(text, line) == to {
					break
				}
			}
		}
		from = to
	}
}

// lineEnd gives the end of the run of base64 that starts at an offset, after any padding.
func lineEnd(text []byte, from int) (to int) {
	for to = from; to < len(text) && inBase64[text[to]]; {
		to++
	}
	for padded := to + len("=="); to < min(padded, len(text)) && text[to] == '='; {
		to++
	}
	return to
}

// wrappedEnd is lineEnd, but goes on after each line that is long enough to have been wrapped.
func wrappedEnd(text []byte, from int) int {
	for {
		to := lineEnd(text, from)
		next := afterBreak(text, to)
		if to-from < minLine || text[to-1] == '=' || next == to || next == len(text) || !inBase64[text[next]] {
			return to
		}
		from = next
	}
}

func afterBreak(text []byte, at int) int {
	return len(text) - len(bytes.TrimPrefix(bytes.TrimPrefix(text[at:], []byte("\r")), []byte("\n")))
}

// word visits a part of a text if it is a Word, and reports whether it is.
func (d *Decoder) word(text []byte, from, to int, visit func(Word)) bool {
	word := text[from:to]
	if len(word) < MinLength {
		return false
	}
	var err error
	d.buffer, err = hex.AppendDecode(d.buffer[:0], word[HexPrefix(word):])
	isHex := err == nil
	if !isHex {
		alphabet := base64.RawStdEncoding
		if bytes.IndexByte(word, '-') >= 0 || bytes.IndexByte(word, '_') >= 0 {
			alphabet = base64.RawURLEncoding
		}
		d.buffer, err = alphabet.AppendDecode(d.buffer[:0], bytes.TrimRight(word, "="))
	}
	ok := err == nil && (HasDigestSize(d.buffer) || IsText(d.buffer))
	if ok {
		visit(Word{From: from, To: to, Decoded: d.buffer, Hex: isHex})
	}
	return ok
}

// HexPrefix gives the length of the 0x that a word starts with, or of the x of PostgreSQL's \x.
func HexPrefix(word []byte) int {
	for _, prefix := range []string{"0x", "x"} {
		if bytes.HasPrefix(word, []byte(prefix)) {
			return len(prefix)
		}
	}
	return 0
}

// HasDigestSize reports whether bytes are as many as those of an MD5, a SHA-1 or a SHA-256.
func HasDigestSize(b []byte) bool {
	return len(b) == md5.Size || len(b) == sha1.Size || len(b) == sha256.Size
}

// IsText reports whether bytes are UTF-8 without control characters, as random bytes seldom are.
func IsText(b []byte) bool {
	return len(b) > 0 && utf8.Valid(b) && !bytes.ContainsFunc(b, func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) })
}

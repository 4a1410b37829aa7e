package scan

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/base64"
	"encoding/binary"
	"encoding/hex"
	"net/url"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	// maxLayers is how many encodings are undone in turn, as for base64 in JSON in a binary column.
	maxLayers = 3
	// maxDecoded bounds the work on one value, in bytes.
	maxDecoded = 1 << 20
	// maxDigestText is the length of a SHA-256 in hex, after 0x.
	maxDigestText = 2 + 2*sha256.Size
	// Shorter runs of characters than these often decode to something readable by chance.
	minEncodedValue, minEncodedWord = 8, 16
)

// decode reads text as hex, or else as base64 in either alphabet, with or without padding and line breaks.
func decode(text string) (decoded []byte, isHex bool) {
	if len(text) < minEncodedValue || strings.Contains(text, " ") {
		return nil, false
	}
	if len(text) < minEncodedWord && strings.Trim(text, "0123456789") == "" {
		return nil, false // a number
	}
	if b, err := hex.DecodeString(strings.TrimPrefix(strings.TrimPrefix(text, "0x"), `\x`)); err == nil {
		return b, true
	}
	alphabet := base64.RawStdEncoding
	if strings.ContainsAny(text, "-_") {
		alphabet = base64.RawURLEncoding
	}
	if b, err := alphabet.DecodeString(strings.TrimRight(text, "=")); err == nil {
		return b, false
	}
	return nil, false
}

// isText reports whether bytes are UTF-8 without control characters, as random bytes seldom are.
func isText(b []byte) bool {
	return len(b) > 0 && utf8.Valid(b) &&
		!strings.ContainsFunc(string(b), func(r rune) bool { return unicode.IsControl(r) && !unicode.IsSpace(r) })
}

// encodedTexts gives the texts that a value encodes: as a whole, or else in its long words, as a URL or a JWT does.
func encodedTexts(value string) (texts []string) {
	value = value[:min(len(value), maxDecoded)]
	if b, _ := decode(value); isText(b) {
		return []string{string(b)}
	}
	if strings.Contains(value, "%") && !strings.Contains(value, " ") {
		if text, err := url.QueryUnescape(value); err == nil && isText([]byte(text)) {
			return []string{text}
		}
	}
	outsideBase64 := func(r rune) bool {
		return r >= utf8.RuneSelf || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("+/-_", r)
	}
	for word := range strings.FieldsFuncSeq(value, outsideBase64) {
		if len(word) < minEncodedWord {
			continue
		}
		if b, _ := decode(word); isText(b) {
			texts = append(texts, string(b))
		}
	}
	return texts
}

// digest is the first 8 bytes of an MD5, SHA-1 or SHA-256. That is enough to tell them apart.
type digest uint64

// asDigest takes bytes for a digest if they have the size of one.
func asDigest(b []byte) (_ digest, ok bool) {
	if len(b) != md5.Size && len(b) != sha1.Size && len(b) != sha256.Size {
		return 0, false
	}
	return digest(binary.BigEndian.Uint64(b)), true
}

// digestsOf serves to recognize digests that others made. Nothing relies on their strength.
func digestsOf(text string) [3]digest {
	b := []byte(text)
	short, medium, long := md5.Sum(b), sha1.Sum(b), sha256.Sum256(b)
	first := func(sum []byte) digest { return digest(binary.BigEndian.Uint64(sum)) }
	return [...]digest{first(short[:]), first(medium[:]), first(long[:])}
}

// Package identifier decides whether two spellings of a personal identifier, such as an email address or a phone
// number, mean the same.
//
// Normalized values are hashed and fingerprinted, so the rules of Normalize are a stored format: they must never
// change for an existing type. Searches compare by Key and Same, which know more spellings. Keys are not stored as
// they are, but erasure's fingerprints are made from them, so an ordinary value must keep its key.
package identifier

import (
	"bytes"
	"encoding/binary"
	"net/netip"
	"regexp"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Normalize gives the one spelling of a value of some type:
//
//   - email, username: trimmed, in lower case and Unicode NFC
//   - name, address: the same, with single spaces
//   - phone: the digits, without "(0)" or a leading 00
//   - credit_card, iban, national_id, postal_code: letters and digits, in lower case
//   - ip: the canonical address
//   - any other: trimmed, and in lower case if it is a UUID
func Normalize(kind, value string) string { return string(Append(nil, kind, []byte(value))) }

// Rule names the rule by which a type is normalized: the type itself, or "other".
func Rule(kind string) string {
	switch kind {
	case "email", "username", "name", "address", "phone", "credit_card", "iban", "national_id", "postal_code", "ip":
		return kind
	}
	return "other"
}

// Append is Normalize into a buffer.
func Append(out []byte, kind string, value []byte) []byte {
	value = bytes.TrimSpace(value)
	switch kind {
	case "email", "username":
		return Fold(out, value)
	case "name", "address":
		return Fold(out, bytes.Join(bytes.Fields(value), []byte(" ")))
	case "phone":
		return appendPhone(out, value)
	case "credit_card", "iban", "national_id", "postal_code":
		return Fold(out, bytes.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsDigit(r) {
				return r
			}
			return -1
		}, value))
	case "ip":
		if address, err := netip.ParseAddr(string(value)); err == nil {
			return address.Unmap().AppendTo(out)
		}
	}
	if len(value) == 36 && uuidForm.Match(value) {
		return Fold(out, value)
	}
	return append(out, value...)
}

var uuidForm = regexp.MustCompile(`^[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}$`)

// Fold appends text in lower case and Unicode NFC.
func Fold(out, text []byte) []byte {
	start := len(out)
	out = append(out, text...)
	for i, c := range text {
		if c >= utf8.RuneSelf {
			return norm.NFC.Append(out[:start], []byte(strings.ToLower(string(text)))...)
		}
		if c-'A' < 26 {
			out[start+i] = c + ('a' - 'A')
		}
	}
	return out
}

// SurelyFolded is true of eight bytes or more of ASCII without capitals, which Fold leaves as they are.
func SurelyFolded(text []byte) bool {
	const ones = 0x0101010101010101
	if len(text) < 8 {
		return false
	}
	var flags uint64
	for i := 0; i < len(text); i += 8 {
		w := binary.LittleEndian.Uint64(text[min(i, len(text)-8):])
		// A sum sets a byte's top bit if the byte is at least 'A', or above 'Z'.
		flags |= w | (w+(0x80-'A')*ones)&^(w+(0x7f-'Z')*ones)
	}
	return flags&(0x80*ones) == 0
}

// appendPhone keeps text with letters whole: it may be a hash or a token.
func appendPhone(out, value []byte) []byte {
	if bytes.ContainsFunc(value, unicode.IsLetter) {
		return Fold(out, value)
	}
	start := len(out)
	for i := 0; i < len(value); i++ {
		if c := value[i]; c-'0' < 10 {
			out = append(out, c)
		} else if c == '(' && len(out) > start && bytes.HasPrefix(value[i:], []byte("(0)")) {
			i += len("0)")
		}
	}
	if bytes.HasPrefix(out[start:], []byte("00")) {
		out = append(out[:start], out[start+2:]...)
	}
	return out
}

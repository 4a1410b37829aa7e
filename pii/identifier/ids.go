package identifier

import (
	"bytes"
	"encoding/hex"
	"net/netip"
	"unicode"
	"unicode/utf8"
)

// appendID is the key of a custom type. Case counts, except in a UUID or a
// hash, and a whole number has one key however it is written.
func appendID(out, value []byte) []byte {
	if key, ok := appendHex(out, value); ok {
		return key
	}
	if key, _, ok := appendWholeNumber(out, value); ok {
		return key
	}
	return append(out, value...)
}

// uuidDigits is how many hex digits a UUID has, as does the shortest hash in common use.
const uuidDigits = 32

// appendHex appends the digits of a hash, or of a UUID in any of its forms, in lower case.
func appendHex(out, value []byte) ([]byte, bool) {
	if len(value) < uuidDigits {
		return out, false
	}
	value, _ = cutPrefixFold(value, "urn:uuid:")
	value, _ = cutPrefixFold(value, "0x")
	if n := len(value); value[0] == '{' && value[n-1] == '}' {
		value = value[1 : n-1]
	}
	key := out
	for i, c := range value {
		switch {
		case isDigit(c) || c|0x20-'a' < 6:
			key = append(key, c|0x20)
		case c != '-' || len(value) != uuidDigits+4 || i != 8 && i != 13 && i != 18 && i != 23:
			return out, false
		}
	}
	return key, len(key)-len(out) >= uuidDigits
}

// isRawUUID reports whether a value is 16 bytes that are not text, as a BINARY column holds a UUID.
func isRawUUID(value []byte) bool {
	return len(value) == uuidDigits/2 &&
		(!utf8.Valid(value) || bytes.ContainsFunc(value, func(r rune) bool { return r < ' ' && !unicode.IsSpace(r) }))
}

func appendRawUUID(out, value []byte) []byte { return hex.AppendEncode(out, value) }

func leadingDigits(text []byte) (digits, rest []byte) {
	n := 0
	for n < len(text) && isDigit(text[n]) {
		n++
	}
	return text[:n], text[n:]
}

// appendWholeNumber appends 1001 for 001001, 1001.0 and 1.001E3. It reports
// rounded if the exponent stands for digits that are not written, as in 1.35E+17.
// An exponent needs a point or a sign with it, since 12E3 may be a code.
func appendWholeNumber(out, value []byte) (key []byte, rounded, ok bool) {
	whole, rest := leadingDigits(value)
	if len(whole) == 0 {
		return out, false, false
	}
	var fraction []byte
	if len(rest) > 0 && rest[0] == '.' {
		fraction, rest = leadingDigits(rest[1:])
	}
	exponent := 0
	if len(rest) > 0 {
		power, signed := bytes.CutPrefix(rest[1:], []byte("+"))
		if rest[0]|0x20 != 'e' || !signed && len(fraction) == 0 || !allDigits(power) || len(power) > 2 {
			return out, false, false
		}
		for _, c := range power {
			exponent = exponent*10 + int(c-'0')
		}
	}
	shifted := min(exponent, len(fraction))
	if len(bytes.TrimLeft(fraction[shifted:], "0")) > 0 {
		return out, false, false
	}
	key = append(append(out, whole...), fraction[:shifted]...)
	for range exponent - shifted {
		key = append(key, '0')
	}
	return trimZeros(key, len(out)), exponent > shifted, true
}

// trimZeros removes the leading zeros of the number that starts at some offset, and leaves one digit at least.
func trimZeros(out []byte, start int) []byte {
	first := start
	for first < len(out)-1 && out[first] == '0' {
		first++
	}
	if first == start {
		return out
	}
	return append(out[:start], out[first:]...)
}

// wasFloat reports whether digits look as if they passed through a floating-point
// column, as 2079460958.0 and 2.079460958E9 do, and are not just grouped by a dot.
func wasFloat(value []byte) bool {
	_, rest := leadingDigits(value)
	return len(rest) > 1 && rest[0] == '.' && (len(rest) <= len(".00") || bytes.ContainsAny(rest, "eE"))
}

// appendCode is the key of a card, an IBAN, a national id or a postal code: its
// letters and digits. Digits alone lose their leading zeros, as in a number column.
func appendCode(out, value []byte) []byte {
	if wasFloat(value) {
		if key, _, ok := appendWholeNumber(out, value); ok {
			return key
		}
	}
	start := len(out)
	if isASCII(value) {
		for _, c := range value {
			if isDigit(c) || isLetter(c) {
				out = append(out, c|0x20)
			}
		}
	} else {
		out = FoldCase(out, bytes.Map(func(r rune) rune {
			if unicode.IsLetter(r) || unicode.IsDigit(r) {
				return r
			}
			return -1
		}, value))
	}
	if allDigits(out[start:]) {
		return trimZeros(out, start)
	}
	return out
}

// appendIP appends the canonical form of an address, which may have a port, a
// zone, brackets, padding zeros or the length of a single host.
func appendIP(out, value []byte) ([]byte, bool) {
	if bytes.Count(value, []byte(":")) < 2 {
		value, _, _ = bytes.Cut(bytes.TrimSuffix(value, []byte("/32")), []byte(":"))
		return appendIPv4(out, value)
	}
	if inner, bracketed := bytes.CutPrefix(value, []byte("[")); bracketed {
		value, _, _ = bytes.Cut(inner, []byte("]"))
	}
	address, err := netip.ParseAddr(string(bytes.TrimSuffix(value, []byte("/128"))))
	if err != nil {
		return out, false
	}
	return address.Unmap().WithZone("").AppendTo(out), true
}

func appendIPv4(out, value []byte) ([]byte, bool) {
	var octets [4]byte
	for i := range octets {
		digits, rest := leadingDigits(value)
		n := 0
		for _, c := range digits {
			n = n*10 + int(c-'0')
		}
		var dotted bool
		if value, dotted = bytes.CutPrefix(rest, []byte(".")); len(digits) == 0 || len(digits) > 3 || n > 255 || dotted != (i < 3) {
			return out, false
		}
		octets[i] = byte(n)
	}
	if len(value) > 0 {
		return out, false
	}
	return netip.AddrFrom4(octets).AppendTo(out), true
}

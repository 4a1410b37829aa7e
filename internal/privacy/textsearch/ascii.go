package textsearch

import (
	"encoding/binary"
	"unicode/utf8"
)

// The functions in this file run on every byte of text in the lake, so they process eight bytes at a time.

const (
	ones    = 0x0101010101010101
	topBits = 0x80 * ones
)

// between sets the top bit of each of eight bytes that is ASCII and in a range.
func between(word, low, high uint64) uint64 {
	ascii := word &^ topBits
	return (ascii + (0x80-low)*ones) &^ (ascii + (0x7f-high)*ones) &^ word & topBits
}

func leadingASCII(text []byte) (n int) {
	for n+8 <= len(text) && binary.LittleEndian.Uint64(text[n:])&topBits == 0 {
		n += 8
	}
	for n < len(text) && text[n] < utf8.RuneSelf {
		n++
	}
	return n
}

func leadingNonDigits(text []byte) (n int) {
	for n+8 <= len(text) && between(binary.LittleEndian.Uint64(text[n:]), '0', '9') == 0 {
		n += 8
	}
	for n < len(text) && !isDigit(text[n]) {
		n++
	}
	return n
}

// lowerASCII changes text in place.
func lowerASCII(text []byte) {
	for ; len(text) >= 8; text = text[8:] {
		word := binary.LittleEndian.Uint64(text)
		binary.LittleEndian.PutUint64(text, word|between(word, 'A', 'Z')>>2)
	}
	for i, c := range text {
		if c-'A' < 26 {
			text[i] = c + ('a' - 'A')
		}
	}
}

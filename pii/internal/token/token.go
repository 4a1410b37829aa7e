// Package token draws random tokens in the formats that a vault can have.
package token

import (
	crand "crypto/rand"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
	"unicode"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/pii/internal/checkdigit"
)

// The formats.
const (
	Opaque  = "opaque"
	Integer = "integer"
	Email   = "email"
	Card    = "card"
	Shape   = "shape"
)

// Formats lists every token format.
var Formats = []string{Opaque, Integer, Email, Card, Shape}

// minShapes is the fewest tokens that a value's shape must allow. With fewer, a
// vault would run out, or soon give an erased person's token to someone else.
const minShapes = 1e9

// Source draws tokens. It is for one goroutine.
type Source struct{ random *rand.Rand }

// NewSource seeds a cryptographically strong generator from the system's.
func NewSource() Source {
	var seed [32]byte
	_, _ = crand.Read(seed[:]) // never fails
	return Source{rand.New(rand.NewChaCha8(seed))}
}

// Unique reports whether a format's tokens are so long that no two are ever equal.
func Unique(format string) bool { return format == Opaque || format == Email }

// Draw makes a token for a value, or says why the format cannot stand for it.
func (s Source) Draw(format, value string) (string, error) {
	switch format {
	case Opaque:
		return s.long("tok_", ""), nil
	case Integer: // sixteen digits that a double holds exactly
		return strconv.FormatInt(1e15+s.random.Int64N(1<<53-1e15), 10), nil
	case Email: // the domain can identify too, and this one delivers nothing
		return s.long("", "@token.invalid"), nil
	case Card:
		return s.card(value)
	case Shape:
		return s.shape(value)
	}
	return "", fault.New(fault.Unsupported, "the vault's format is unknown to this govd: upgrade it")
}

// long puts 130 random bits between two affixes.
func (s Source) long(prefix, suffix string) string {
	var text [26]byte
	for i := range text {
		text[i] = "abcdefghijklmnopqrstuvwxyz234567"[s.random.Uint32()&31]
	}
	return prefix + string(text[:]) + suffix
}

// card keeps the separators and the last four digits. The token fails the Luhn
// check, so it is nobody's card.
func (s Source) card(value string) (string, error) {
	var digits []int
	for i := range len(value) {
		if value[i]-'0' < 10 {
			digits = append(digits, i)
		}
	}
	if len(digits) < 12 || len(digits) > 19 || strings.Trim(value, "0123456789 -") != "" {
		return "", fault.New(fault.Data, "a vault of cards takes 12 to 19 digits, with only spaces and dashes between them")
	}
	for text := []byte(value); ; {
		for _, at := range digits[:len(digits)-4] {
			text[at] = '0' + byte(s.random.IntN(10))
		}
		if text[digits[0]] != '0' && !checkdigit.Luhn(string(text)) {
			return string(text), nil
		}
	}
}

// shape gives a digit for each digit, and a Latin letter of the same case for each letter.
func (s Source) shape(value string) (string, error) {
	shapes, leads := 1.0, true
	text := strings.Map(func(r rune) rune {
		first, n := 'a', 26
		switch {
		case unicode.IsNumber(r):
			first, n = '0', 10
		case unicode.IsUpper(r):
			first = 'A'
		case unicode.IsMark(r):
			return -1
		case !unicode.IsLetter(r):
			leads = leads || r == '('
			return r
		}
		shapes = math.Min(shapes*float64(n), minShapes)
		if first == '0' && leads { // a leading zero would be dropped from a number or a phone
			first, n = '1', 9
		}
		leads = false
		return first + rune(s.random.IntN(n))
	}, value)
	if shapes < minShapes {
		return "", fault.New(fault.Data, "a value is too short to keep its shape, which takes 9 digits or 7 letters; use an opaque vault")
	}
	return text, nil
}

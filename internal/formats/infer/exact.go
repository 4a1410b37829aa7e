package infer

import (
	"bytes"
	"math/big"
	"strconv"

	"github.com/govd/govd/internal/sql/types"
)

const (
	// maxExponent is larger than the exponent of any number that an integer or a DECIMAL can hold.
	maxExponent = 2 * types.MaxPrecision
	// shownDigits is the longest integer that a spreadsheet shows in full. It saves a
	// longer one to CSV as it shows it, so 1.35217E+17 is likely an id that has lost its end.
	shownDigits = 11
)

// isExact reports whether a type is an integer or a DECIMAL.
func isExact(t types.Type) bool { return t.IsNumeric() && !t.IsFloating() }

// withoutExponent gives 1500 for 1.5E3. It gives nil for a number that is out of range, or may have lost digits.
func withoutExponent(text []byte) []byte {
	at := bytes.IndexAny(text, "eE")
	if at < 0 {
		return text
	}
	exponent, err := strconv.Atoi(string(text[at+1:]))
	if err != nil || exponent < -maxExponent || exponent > maxExponent || at > maxExponent {
		return nil
	}
	number, ok := new(big.Rat).SetString(string(text))
	if !ok {
		return nil
	}
	scale, _ := number.FloatPrec()
	plain := []byte(number.FloatString(scale))
	_, writtenFraction, _ := bytes.Cut(text[:at], []byte("."))
	if exponent > len(writtenFraction) && len(bytes.TrimPrefix(plain, []byte("-"))) > shownDigits {
		return nil
	}
	return plain
}

// seeExponent records the digits that a number with an exponent would need as an integer or a DECIMAL. It
// computes them only if some column has such a type.
func (n *notation) seeExponent(text []byte, m mode) {
	var plain []byte
	if m.exact {
		plain = withoutExponent(text)
	}
	whole, fraction, _ := bytes.Cut(plain, []byte("."))
	n.whole, n.needed = max(n.whole, len(bytes.TrimLeft(whole, "-0"))), max(n.needed, len(fraction))
	n.inexact = n.inexact || plain == nil
}

// hasExponentFor reports whether some value has an exponent and t is an integer or a DECIMAL, so that the
// value must be written out in full.
func (g *guess) hasExponentFor(t types.Type) bool { return g.seen&asExponent != 0 && isExact(t) }

// needsExactSpelling reports whether values must go through spellExactly for t: some have an exponent, or t
// is an integer type and some have a fraction, as in 1.0.
func (g *guess) needsExactSpelling(t types.Type) bool {
	return g.hasExponentFor(t) || t.IsIntegral() && g.point.scale > 0
}

// spellExactly rewrites a number in the form that the engine parses as t, an integer or a DECIMAL. For an
// integer, 1.5E3 and 1500.0 both become 1500.
func spellExactly(text []byte, t types.Type) []byte {
	text = withoutExponent(text)
	switch whole, _, hasFraction := bytes.Cut(text, []byte(".")); {
	case !hasFraction || !t.IsIntegral():
		return text
	case len(bytes.TrimLeft(whole, "-0")) == 0:
		return []byte("0") // for .0 and -0.0
	default:
		return whole
	}
}

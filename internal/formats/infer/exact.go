package infer

import (
	"bytes"
	"math/big"
	"strconv"

	"github.com/govd/govd/internal/sql/types"
)

const (
	// maxExponent is beyond any number that an integer or a DECIMAL holds.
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

// seeExponent notes what a number with an exponent needs of an integer or a DECIMAL, if any column is one.
func (n *notation) seeExponent(text []byte, m mode) {
	var plain []byte
	if m.exact {
		plain = withoutExponent(text)
	}
	whole, fraction, _ := bytes.Cut(plain, []byte("."))
	n.whole, n.needed = max(n.whole, len(bytes.TrimLeft(whole, "-0"))), max(n.needed, len(fraction))
	n.inexact = n.inexact || plain == nil
}

// hasExponentFor reports whether some number must lose its exponent to become a type.
func (g *guess) hasExponentFor(t types.Type) bool { return g.seen&asExponent != 0 && isExact(t) }

// needsExactSpelling also counts a fraction of zeros before an integer type, as in 1.0.
func (g *guess) needsExactSpelling(t types.Type) bool {
	return g.hasExponentFor(t) || t.IsIntegral() && g.point.scale > 0
}

// spellExactly writes a number that fits an integer or a DECIMAL as that type is parsed: 1500 for 1.5E3 or 1500.0.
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

package infer

import (
	"bytes"
	"cmp"
	"math"
	"regexp"
	"strconv"
)

// notation summarizes a column's numbers as read with one decimal mark, a point or a comma.
type notation struct {
	dead         bool // some value is no number under it
	whole, scale int  // the most digits before and after the mark
	needed       int  // the scale without trailing zeros
	spaced       bool // thousands are set apart by a space or an apostrophe
	integers     bool // some number has no fraction
	// least is the smallest scale above 0. padded is the greatest scale, of 2 or more, among the numbers that
	// end in a zero.
	least, padded int
	// beyondDouble and beyondFloat are set by a number that would lose digits as a DOUBLE or a FLOAT.
	beyondDouble, beyondFloat bool
	// inexact is set by a number with an exponent that no integer or DECIMAL may take.
	inexact bool
}

func (n *notation) merge(other notation) {
	n.dead, n.spaced, n.integers = n.dead || other.dead, n.spaced || other.spaced, n.integers || other.integers
	n.whole, n.scale, n.needed = max(n.whole, other.whole), max(n.scale, other.scale), max(n.needed, other.needed)
	n.least, n.padded = min(cmp.Or(n.least, other.least), cmp.Or(other.least, n.least)), max(n.padded, other.padded)
	n.beyondDouble, n.beyondFloat = n.beyondDouble || other.beyondDouble, n.beyondFloat || other.beyondFloat
	n.inexact = n.inexact || other.inexact
}

func (n *notation) seeFraction(fraction []byte) {
	scale := len(fraction)
	if scale < n.least || n.least == 0 {
		n.least = scale
	}
	if scale > n.padded && scale > 1 && fraction[scale-1] == '0' {
		n.padded = scale
	}
	if n.scale = max(n.scale, scale); scale > n.needed {
		n.needed = max(n.needed, len(bytes.TrimRight(fraction, "0")))
	}
}

// numbered reports whether trailing zeros seem to matter. Amounts are either always padded or never, so 1.9
// and 1.10 in one column are probably version or section numbers, which a DECIMAL would change.
func (n *notation) numbered() bool { return n.least < n.padded }

// A FLOAT and a DOUBLE preserve every number with up to this many significant digits.
const (
	floatDigits  = 6
	doubleDigits = 15
)

// seeFloat tries a number, as the engine spells it, in the floating-point types.
func (n *notation) seeFloat(text []byte, m mode) {
	n.beyondDouble = n.beyondDouble || !comesBack(text, 64)
	n.beyondFloat = n.beyondFloat || m.single && !comesBack(text, 32)
}

// comesBack reports whether a number keeps its digits in a round trip through a float of that many bits. It
// also accepts a fraction that was printed from such a float with more digits than needed, such as
// 0.10000000000000001.
func comesBack(text []byte, bits int) bool {
	f, err := strconv.ParseFloat(string(text), bits)
	if err != nil {
		return false
	}
	var space [3][32]byte
	written := significant(space[0][:0], text)
	printsAs := func(precision int) bool {
		return bytes.Equal(written, significant(space[1][:0], strconv.AppendFloat(space[2][:0], f, 'e', precision, bits)))
	}
	return printsAs(-1) || len(written) <= 20 && bytes.IndexByte(text, '.') >= 0 && printsAs(len(written)-1)
}

// significant appends a number's digits, without its exponent or the zeros at either end.
func significant(out, text []byte) []byte {
	for _, c := range text {
		if c|0x20 == 'e' {
			break
		} else if c-'0' <= 9 && (c != '0' || len(out) > 0) {
			out = append(out, c)
		}
	}
	return bytes.TrimRight(out, "0")
}

func digits(text []byte) (n int) {
	for n < len(text) && text[n]-'0' <= 9 {
		n++
	}
	return n
}

// seePlainNumber is the fast path for unambiguous numbers, such as -12 or 3.25. It returns false for other
// text.
func (g *guess) seePlainNumber(text []byte) bool {
	rest := text
	if rest[0] == '-' {
		rest = rest[1:]
	}
	whole, scale := digits(rest), 0
	if whole == 0 || rest[0] == '0' && (whole > 1 || len(rest) == 1 && len(text) == 2) {
		return false
	}
	if whole < len(rest) {
		if rest[whole] != '.' {
			return false
		}
		if scale = digits(rest[whole+1:]); scale == 0 || whole+1+scale < len(rest) || scale == 3 && !g.comma.dead {
			return false
		}
		g.comma.dead, g.points = true, true
		g.point.seeFraction(rest[whole+1:])
	} else if g.point.integers, g.comma.integers = true, true; whole > 9 {
		g.seeRange(text)
	}
	if n := whole + scale; n > doubleDigits && !g.point.beyondDouble || g.single && n > floatDigits && !g.point.beyondFloat {
		g.point.seeFloat(text, g.mode)
		g.comma.beyondDouble, g.comma.beyondFloat = g.comma.beyondDouble || g.point.beyondDouble, g.comma.beyondFloat || g.point.beyondFloat
	}
	g.seen |= asNumber
	g.point.whole, g.comma.whole = max(g.point.whole, whole), max(g.comma.whole, whole)
	return true
}

func (g *guess) seeRange(integer []byte) {
	n, err := strconv.ParseInt(string(integer), 10, 64)
	g.huge, g.beyond32 = g.huge || err != nil, g.beyond32 || n != int64(int32(n))
}

const spaces = " '\u00a0\u202f\u2019"

// numberForms has, by decimal mark: the sign, the whole part, the fraction and the exponent.
var numberForms = map[byte]*regexp.Regexp{
	'.': regexp.MustCompile(`^([-+\x{2212}]?)(\d*|[1-9]\d{0,2}(?:[,` + spaces +
		`]\d{3})+|[1-9]\d?(?:,\d\d)+,\d{3})(?:\.(\d+))?([eE][-+]?\d+)?$`),
	',': regexp.MustCompile(`^([-+\x{2212}]?)(\d*|[1-9]\d{0,2}(?:[.` + spaces + `]\d{3})+)(?:,(\d+))?([eE][-+]?\d+)?$`),
}

// number is a value as the engine spells it.
type number struct {
	notation
	kind spelling
	text []byte
}

func readNumber(text []byte, decimal byte) number {
	m := numberForms[decimal].FindSubmatch(text)
	// Without a fraction or a sign, "12E34" is likelier a code than a number.
	// And nobody groups thousands before an exponent.
	if m == nil || len(m[2])+len(m[3]) == 0 ||
		len(m[4]) > 0 && (len(m[3]) == 0 && !bytes.ContainsAny(m[4], "+-") || digits(m[2]) < len(m[2])) {
		return number{notation: notation{dead: true}}
	}
	n := number{kind: asNumber, notation: notation{spaced: bytes.ContainsAny(m[2], spaces), integers: len(m[3]) == 0}}
	if len(m[3]) > 0 {
		n.seeFraction(m[3])
	}
	if string(m[1]) == "+" || len(m[2]) > 1 && m[2][0] == '0' {
		n.kind = asCode
	}
	if len(m[1]) > 0 && m[1][0] != '+' {
		n.text = append(n.text, '-')
	}
	for _, c := range m[2] {
		if c-'0' <= 9 {
			if n.text = append(n.text, c); c != '0' || n.whole > 0 {
				n.whole++
			}
		}
	}
	if n.scale > 0 {
		n.text = append(append(n.text, '.'), m[3]...)
	}
	if len(m[4]) > 0 {
		n.text, n.kind = append(n.text, m[4]...), n.kind|asExponent
		f, err := strconv.ParseFloat(string(n.text), 64)
		n.dead, n.padded = err != nil || math.IsInf(f, 0), 0
	}
	// Scientific notation has one digit before the mark, or at least a fraction. An integer has no negative zero.
	if n.scale == 0 && (len(m[4]) > 0 && n.whole > 1 || string(n.text) == "-0") {
		n.kind |= asDoubtful
	}
	return n
}

func (g *guess) seeNumber(text []byte) bool {
	// Codes with a leading zero are common, so spare them the regular expressions.
	if len(text) > 1 && text[0] == '0' && len(text) <= 9 && digits(text) == len(text) && !g.single {
		g.seen |= asCode
		return true
	}
	point, comma := readNumber(text, '.'), readNumber(text, ',')
	if point.dead && comma.dead {
		return false
	}
	for _, n := range []*number{&point, &comma} {
		if !n.dead && (n.kind&asExponent != 0 || n.whole+n.scale > doubleDigits || g.single) {
			n.seeFloat(n.text, g.mode)
		}
		if !n.dead && n.kind&asExponent != 0 {
			n.whole, n.needed = 0, 0 // so far they count the digits before the exponent
			n.seeExponent(n.text, g.mode)
		}
	}
	g.point.merge(point.notation)
	g.comma.merge(comma.notation)
	g.points, g.commas = g.points || bytes.IndexByte(text, '.') >= 0, g.commas || bytes.IndexByte(text, ',') >= 0
	g.respelled = g.respelled || !bytes.Equal(point.text, text)
	for _, n := range []number{point, comma} {
		if g.seen |= n.kind; !n.dead && n.scale == 0 && n.kind&asExponent == 0 {
			g.seeRange(n.text)
		}
	}
	return true
}

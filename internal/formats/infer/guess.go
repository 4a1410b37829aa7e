package infer

import (
	"bytes"
	"cmp"

	"github.com/govd/govd/internal/sql/types"
)

// spelling is a set of the ways in which a column's values are written.
type spelling uint16

const (
	asText spelling = 1 << iota
	asBoolean
	asNumber
	asExponent
	// asCode is digits with a leading zero or plus: a postal code, a phone number.
	asCode
	asDate
	asTimestamp
	// asShortYear is a date whose century is left out.
	asShortYear
	// asQuoted is a JSON string. It is read as a number only if the column is declared numeric.
	asQuoted
	// asDoubtful is a number or a date that may as well be a code, such as 12E-3 or 2024.1.2.
	// It stays text, unless its column has a type already.
	asDoubtful
)

// mode says which extra checks a survey makes on each value.
type mode struct {
	// single is set if some column is a FLOAT, so that numbers must be tried as one.
	single bool
	// exact is set if some column is an integer or a DECIMAL, so that exponents must be worked out.
	exact bool
	// thorough keeps checking values after one that makes the column text, since that value may go to the
	// rescued column.
	thorough bool
	// untyped is set for XML, which is converted to JSON but whose strings may still be numbers.
	untyped bool
}

// guess narrows down a column's type as it sees values. It picks a type only if every value converts to that
// type without changing in meaning, and otherwise keeps the column as text.
type guess struct {
	mode
	seen spelling
	// The numbers as they read with a decimal point, and with a decimal comma.
	point, comma   notation
	beyond32, huge bool
	// points and commas are set once a number has contained that character.
	points, commas bool
	// unordered is set by a date that could start with its day or its month, and
	// ruledOut has the orders in which some date is impossible.
	unordered bool
	ruledOut  dateOrder
	// respelled is set if the engine could not read some value as it stands.
	respelled bool
	// capitals is set by a boolean with capital letters, such as TRUE, and offset by a time that is not in
	// UTC.
	capitals, offset bool
	// timeOfDay is set by a time that is not midnight in UTC, which a DATE would cut.
	timeOfDay bool
	// example is the first value that could be read in two ways.
	example string
	line    int
}

// see takes a value, and the line that it is on if that is known.
func (g *guess) see(text []byte, line int) {
	if len(text) == 0 || g.seen&asText != 0 && !g.thorough || g.seePlainNumber(text) {
		return
	}
	if kind := isoMoment(text); kind != 0 {
		g.seeISOMoment(text, kind)
		return
	}
	trimmed := bytes.TrimSpace(text)
	switch g.respelled = g.respelled || len(trimmed) != len(text); {
	case len(trimmed) == 0:
	case bytes.EqualFold(trimmed, []byte("true")), bytes.EqualFold(trimmed, []byte("false")):
		g.seen, g.capitals = g.seen|asBoolean, g.capitals || trimmed[0] < 'a'
	case g.seeNumber(trimmed), g.seeMoment(trimmed):
		if g.example == "" && (g.unordered || g.points || g.commas) {
			g.example, g.line = string(trimmed), line
		}
	default:
		g.seen |= asText
	}
}

func (g *guess) merge(other guess) {
	g.seen, g.ruledOut = g.seen|other.seen, g.ruledOut|other.ruledOut
	g.point.merge(other.point)
	g.comma.merge(other.comma)
	g.beyond32, g.huge = g.beyond32 || other.beyond32, g.huge || other.huge
	g.points, g.commas = g.points || other.points, g.commas || other.commas
	g.capitals, g.offset = g.capitals || other.capitals, g.offset || other.offset
	g.timeOfDay = g.timeOfDay || other.timeOfDay
	g.unordered, g.respelled = g.unordered || other.unordered, g.respelled || other.respelled
	if g.example == "" {
		g.example, g.line = other.example, other.line
	}
}

// reading is how one file spells one column's numbers and dates.
type reading struct {
	decimal byte
	order   dateOrder
}

// settle chooses the column's decimal mark and date order, and leaves the numbers' notation under that choice
// in g.point. If the values are ambiguous, doubt is the end of an error message that starts with g.example.
func (g *guess) settle(o *options, separator byte) (r reading, doubt string) {
	r = reading{cmp.Or(o.decimal, '.'), cmp.Or(o.order, (dayFirst|monthFirst)&^g.ruledOut)}
	switch {
	case o.decimal == 0 && g.thorough && g.point.dead && g.comma.dead:
		doubt = markDoubt
	case o.decimal != 0, !g.points && !g.commas, g.comma.dead:
	case g.point.dead:
		// If no value has a comma, a value such as 192.168.100.200 is text, not a number with thousands
		// separators.
		r.decimal, g.comma.dead = ',', !g.commas
		if g.thorough && !g.commas {
			r.decimal = '.'
		}
	case g.commas && !g.points && separator == ';':
		r.decimal = ','
	case g.commas || separator == ';':
		doubt = markDoubt
	}
	if g.unordered && (r.order == dayFirst|monthFirst || r.order == 0 && g.thorough) {
		doubt = "could start with the day or with the month; give the option dateFormat, as 'dd/MM/yyyy' or 'MM/dd/yyyy'"
	}
	g.apply(r, o)
	return r, doubt
}

const markDoubt = "could hold a decimal mark or a thousands separator; give the option decimal, as '.' or ','"

// apply updates the guess for a chosen decimal mark and date order.
func (g *guess) apply(r reading, o *options) {
	if r.decimal == ',' {
		g.point, g.respelled = g.comma, true
	}
	// Without a fraction anywhere, 123 456 789 may be a phone number.
	if g.point.dead || g.point.spaced && g.point.scale == 0 && o.decimal == 0 || g.unordered && r.order&^g.ruledOut == 0 {
		g.seen |= asText
	}
	// This is judged for each file alone, since two files may pad their numbers differently.
	if g.point.numbered() {
		g.seen |= asDoubtful
	}
	if g.point.padded = 0; o.order != 0 {
		g.seen &^= asShortYear
	}
}

// printsAsWritten reports whether every value prints from a type as the file has it.
func (g *guess) printsAsWritten(t types.Type) bool {
	switch {
	case t.Kind == types.KindString, t.IsNested(), g.seen&^asQuoted == 0:
		return true
	case t.Kind == types.KindDecimal:
		return !g.respelled && g.point.least == t.Scale && !g.point.integers
	}
	return !g.respelled && !g.capitals && g.point.scale == 0 && (t.IsIntegral() || t.Kind == types.KindDate || t.Kind == types.KindBoolean)
}

func (g *guess) result() types.Type {
	switch n := g.point; g.seen {
	case asBoolean:
		return types.Boolean
	case asDate, asDate | asQuoted:
		return types.Date
	case asTimestamp, asTimestamp | asDate, asTimestamp | asQuoted, asTimestamp | asDate | asQuoted:
		return types.Timestamp
	case asNumber | asExponent:
		if !n.beyondDouble {
			return types.Double
		}
	case asNumber:
		switch {
		case n.numbered():
		case n.scale == 0 && !g.beyond32 && !g.huge:
			return types.Int
		case n.scale == 0 && !g.huge:
			return types.BigInt
		case n.scale > 0 && n.whole+n.scale <= 14:
			// The spare digits are for the larger amounts of later files.
			return types.DecimalOf(18, n.scale)
		case n.scale > 0 && n.whole+n.scale <= types.MaxPrecision:
			return types.DecimalOf(types.MaxPrecision, n.scale)
		case n.scale > 0 && !n.beyondDouble:
			return types.Double
		}
	}
	return types.String
}

// fits reports whether a type takes every value without cutting any.
func (g *guess) fits(t types.Type, mayDropZeros bool) bool {
	only := func(allowed spelling) bool {
		if allowed&asNumber != 0 && mayDropZeros {
			allowed |= asCode
		}
		return g.seen&^(allowed|asQuoted|asDoubtful) == 0
	}
	switch {
	case t.IsIntegral():
		return only(asNumber|asExponent) && !g.point.inexact && g.point.needed == 0 &&
			!g.huge && (!g.beyond32 || t.Kind == types.KindBigInt)
	case t.Kind == types.KindDecimal:
		return only(asNumber|asExponent) && !g.point.inexact && g.point.needed <= t.Scale &&
			g.point.whole <= max(t.Precision-t.Scale, 1)
	case t.IsFloating():
		return only(asNumber|asExponent) && !g.point.beyondDouble && (t.Kind == types.KindDouble || !g.point.beyondFloat)
	case t.Kind == types.KindBoolean:
		return only(asBoolean)
	case t.Kind == types.KindDate:
		return only(asDate|asTimestamp) && !g.timeOfDay
	case t.IsDatetime():
		return only(asDate|asTimestamp) && (t.Kind == types.KindTimestamp || !g.offset)
	}
	return g.seen&^asDoubtful == 0
}

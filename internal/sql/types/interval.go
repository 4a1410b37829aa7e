package types

import (
	"fmt"
	"regexp"
	"strings"
)

// Unit is a field of an interval.
type Unit uint8

// The units, widest first.
const (
	Year Unit = iota + 1
	Month
	Day
	Hour
	Minute
	Second
)

var units = [...]struct {
	name      string
	size      int64 // in months or microseconds
	separator string
	limit     int64 // when a wider unit comes first
}{
	Year: {"YEAR", 12, "", 0}, Month: {"MONTH", 1, "-", 12},
	Day: {"DAY", 86400e6, "", 0}, Hour: {"HOUR", 3600e6, " ", 24}, Minute: {"MINUTE", 60e6, ":", 60}, Second: {"SECOND", 1e6, ":", 60},
}

func (u Unit) String() string { return units[u].name }

// Size is the unit's length in months or in microseconds.
func (u Unit) Size() int64 { return units[u].size }

// ParseUnit reads a unit's name, singular or plural, and returns a Unit and a multiplier. For example, WEEK
// gives Day and 7.
func ParseUnit(word string) (Unit, Decimal, bool) {
	word = strings.TrimSuffix(strings.ToUpper(word), "S")
	switch word {
	case "WEEK":
		return Day, NewDecimal(7, 0), true
	case "MILLISECOND":
		return Second, NewDecimal(1, 3), true
	case "MICROSECOND":
		return Second, NewDecimal(1, 6), true
	}
	for u := Year; u <= Second; u++ {
		if word == u.String() {
			return u, NewDecimal(1, 0), true
		}
	}
	return 0, Decimal{}, false
}

// IntervalOf is INTERVAL from TO to.
func IntervalOf(from, to Unit) Type {
	if from <= Month {
		return Type{Kind: KindYearMonth, From: from, To: to}
	}
	return Type{Kind: KindDayTime, From: from, To: to}
}

func (t Type) units() string {
	if t.From == t.To {
		return t.From.String()
	}
	return t.From.String() + " TO " + t.To.String()
}

var intervalLiteral = regexp.MustCompile(`(?i)^interval\s+'([^']*)'\s+([a-z ]+)$`)

// ParseInterval reads the fields of an interval of type t, such as "1 02:30".
func ParseInterval(s string, t Type) (int64, bool) {
	if m := intervalLiteral.FindStringSubmatch(s); m != nil && strings.EqualFold(m[2], t.units()) {
		s = m[1]
	}
	s, negative := strings.CutPrefix(strings.TrimPrefix(strings.TrimSpace(s), "+"), "-")
	total := NewDecimal(0, 0)
	for u := t.From; u <= t.To; u++ {
		field := s
		if u < t.To {
			field, s, _ = strings.Cut(s, units[u+1].separator)
		}
		n, ok := ParseDecimal(field)
		if !ok || strings.ContainsAny(field, "+-eE") || n.Scale > 0 && u != Second ||
			u > t.From && n.Cmp(NewDecimal(units[u].limit, 0)) >= 0 {
			return 0, false
		}
		total = total.Add(n.Mul(NewDecimal(u.Size(), 0)))
	}
	if negative {
		total = total.Neg()
	}
	n := total.Round(0, Truncate).Unscaled
	return n.Int64(), n.IsInt64() && (t.Kind == KindDayTime || InRange(n.Int64(), Int))
}

func formatInterval(v int64, t Type) string {
	text, rest := "", uint64(v)
	if v < 0 {
		text, rest = "-", -rest
	}
	for u := t.From; u <= t.To; u++ {
		format := "%s%02d"
		if u <= Day {
			format = "%s%d"
		}
		if u > t.From {
			text += units[u].separator
		}
		text = fmt.Sprintf(format, text, rest/uint64(u.Size()))
		rest %= uint64(u.Size())
	}
	if t.To == Second && rest > 0 {
		text += strings.TrimRight(fmt.Sprintf(".%06d", rest), "0")
	}
	return "INTERVAL '" + text + "' " + t.units()
}

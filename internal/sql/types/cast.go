package types

import (
	"errors"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
)

// Cast converts a value as CAST does in ANSI mode.
func Cast(v any, from, to Type) (any, error) {
	if result, ok := convert(v, from, to, false); ok {
		return result, nil
	}
	class := "CAST_OVERFLOW"
	if from.Kind == KindString || from.Kind == KindVariant || from.IsNested() {
		class = "CAST_INVALID_INPUT"
	}
	return nil, fault.New(fault.Data, "[%s] the value %.200q cannot be cast from %s to %s; try_cast gives NULL instead",
		class, personal.Of(strings.Clone(Text(v, from))), from.Kind, to.Kind)
}

// TryCast is Cast with NULL for whatever does not convert.
func TryCast(v any, from, to Type) any {
	if result, ok := convert(v, from, to, true); ok {
		return result
	}
	return nil
}

func convert(v any, from, to Type, lenient bool) (any, bool) {
	switch {
	case v == nil:
		return nil, true
	case from.Kind == KindVariant && to.Kind != KindVariant:
		parsed, ok := ParseVariant(v.(string))
		if !ok {
			return nil, false
		}
		return parsed.As(to, lenient)
	case to.Kind == KindVariant && from.Kind != KindVariant:
		return toVariant(v, from).Variant(), true
	case to.Kind == KindString:
		return Text(v, from), true
	case from.IsNested() || to.IsNested():
		if from.Kind != to.Kind || len(from.Fields) != len(to.Fields) {
			return nil, false
		}
		return convertNested(v, from, to, lenient)
	case from.Equal(to):
		return v, true
	}
	switch v := v.(type) {
	case string:
		return parse(v, to)
	case bool:
		return fromDecimal(NewDecimal(int64(rank(v)), 0), to)
	case int64:
		switch {
		case from.IsInterval() && to.IsInterval():
			return v - v%to.To.Size(), from.Kind == to.Kind
		case from.IsInterval():
			return fromDecimal(NewDecimal(v, 0).Div(NewDecimal(from.To.Size(), 0), 6*rank(from.To == Second), Truncate), to)
		case to.IsIntegral():
			return v, InRange(v, to)
		}
		return fromDecimal(NewDecimal(v, 0), to)
	case Decimal:
		return fromDecimal(v, to)
	case float64:
		return fromFloat(v, to)
	case time.Time:
		switch {
		case to.Kind == KindDate:
			return Midnight(v), true
		case to.IsDatetime():
			return v, true
		case to.IsIntegral():
			return v.Unix(), InRange(v.Unix(), to)
		}
		return fromDecimal(NewDecimal(v.UnixMicro(), 6), to)
	}
	return nil, false
}

func toVariant(v any, t Type) JSON {
	items, nested := v.([]any)
	if !nested {
		return VariantScalar(v, t)
	}
	j := JSON{Kind: KindArray}
	for i, item := range items {
		j.Items = append(j.Items, toVariant(item, t.Child(i)))
	}
	return j
}

func convertNested(v any, from, to Type, lenient bool) (any, bool) {
	valid := true
	part := func(v any, from, to Type) any {
		converted, ok := convert(v, from, to, lenient)
		if !ok {
			valid = valid && lenient
			return nil
		}
		return converted
	}
	if entries, ok := v.([]Entry); ok {
		entries = slices.Clone(entries)
		for i, e := range entries {
			entries[i] = Entry{part(e.Key, *from.Key, *to.Key), part(e.Value, *from.Elem, *to.Elem)}
			valid = valid && entries[i].Key != nil
		}
		return entries, valid
	}
	items := slices.Clone(v.([]any))
	for i, item := range items {
		items[i] = part(item, from.Child(i), to.Child(i))
	}
	return items, valid
}

func fromDecimal(d Decimal, to Type) (any, bool) {
	switch {
	case to.Kind == KindBoolean:
		return d.Unscaled.Sign() != 0, true
	case to.IsIntegral():
		n := d.Round(0, Truncate).Unscaled
		return n.Int64(), n.IsInt64() && InRange(n.Int64(), to)
	case to.Kind == KindDecimal:
		d = d.Round(to.Scale, HalfUp)
		return d, d.Fits(to.Precision)
	case to.IsFloating():
		return fromFloat(d.Float(), to)
	case to.Kind == KindTimestamp:
		n := d.Round(6, Truncate).Unscaled
		t := time.UnixMicro(n.Int64()).UTC()
		return t, n.IsInt64() && t.Year() < MaxYear && t.Year() > -MaxYear
	case to.IsInterval():
		n := d.Mul(NewDecimal(to.To.Size(), 0)).Round(0, HalfUp).Unscaled
		return n.Int64(), n.IsInt64() && (to.Kind == KindDayTime || InRange(n.Int64(), Int))
	}
	return nil, false
}

func fromFloat(f float64, to Type) (any, bool) {
	switch {
	case to.Kind == KindDouble:
		return f, true
	case to.Kind == KindFloat:
		return float64(float32(f)), true
	case to.Kind == KindBoolean:
		return f != 0, true
	case to.IsIntegral():
		return int64(f), f >= math.MinInt64 && f < math.MaxInt64 && InRange(int64(f), to)
	}
	d, finite := DecimalFromFloat(f)
	if !finite {
		return nil, to.Kind == KindDecimal
	}
	return fromDecimal(d, to)
}

var floatPattern = regexp.MustCompile(`^(?:([+-]?(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)[dDfF]?|(?i:([+-]?inf(?:inity)?|nan)))$`)

func parse(s string, to Type) (any, bool) {
	if to.Kind == KindBinary {
		return []byte(s), true
	}
	switch s = trim(s); {
	case to.Kind == KindBoolean:
		i := slices.Index([]string{"f", "t", "false", "true", "n", "y", "no", "yes", "0", "1"}, strings.ToLower(s))
		return i%2 == 1, i >= 0
	case to.IsIntegral():
		n, err := strconv.ParseInt(s, 10, 64)
		return n, err == nil && InRange(n, to)
	case to.IsFloating():
		if strings.Trim(s, "0123456789.-") != "" {
			m := floatPattern.FindStringSubmatch(s)
			if m == nil {
				return nil, false
			}
			s = m[1] + m[2]
		}
		f, err := strconv.ParseFloat(s, 64>>rank(to.Kind == KindFloat))
		return f, err == nil || errors.Is(err, strconv.ErrRange)
	case to.Kind == KindDecimal:
		if d, ok := ParseDecimal(s); ok {
			return fromDecimal(d, to)
		}
	case to.Kind == KindDate:
		return ParseDate(s)
	case to.IsDatetime():
		return ParseTimestamp(s, to.Kind == KindTimestamp)
	case to.IsInterval():
		return ParseInterval(s, to)
	}
	return nil, false
}

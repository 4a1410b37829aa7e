package stats

import (
	"encoding/json"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/govd/govd/lakehouse/internal/schema"
)

// The ways to test a column. In holds for a value equal to any of the Values.
const (
	In      = "in"
	Less    = "<"
	AtMost  = "<="
	Greater = ">"
	AtLeast = ">="
	IsNull  = "is null"
	NotNull = "is not null"
)

// Condition is something that every wanted row satisfies.
type Condition struct {
	Column string // a top-level column's physical name
	Op     string
	// Values are spelled as partition values are: 12.50, 2024-01-31,
	// 2024-01-31 08:00:00.5 (in UTC), true.
	Values []string
}

// Test is a Condition on a column of known type.
type Test struct {
	Condition
	typ    schema.Type
	values []any
}

// Compile prepares a Condition.
func Compile(c Condition, t schema.Type) Test {
	test := Test{Condition: c, typ: t}
	for _, text := range c.Values {
		test.values = append(test.values, Value(t, text))
	}
	return test
}

// compare orders two values. It is not ok if either is unknown.
func compare(a, b any) (order int, ok bool) {
	switch x := a.(type) {
	case string:
		y, ok := b.(string)
		return strings.Compare(x, y), ok
	case *big.Rat:
		if y, ok := b.(*big.Rat); ok {
			return x.Cmp(y), true
		}
	case time.Time:
		y, ok := b.(time.Time)
		return x.Compare(y), ok
	case bool:
		y, ok := b.(bool)
		if x == y {
			return 0, ok
		}
		if x {
			return 1, ok
		}
		return -1, ok
	}
	return 0, false
}

// within reports whether some value between low and high could satisfy the condition.
func (t Test) within(low, high any) bool {
	// Writers differ on whether bounds count NaN, and on how floats round to text.
	if t.typ.Name == "float" || t.typ.Name == "double" {
		return true
	}
	return slices.ContainsFunc(t.values, func(v any) bool {
		fromLow, knowLow := compare(v, low)
		fromHigh, knowHigh := compare(v, high)
		switch t.Op {
		case In:
			return (!knowLow || fromLow >= 0) && (!knowHigh || fromHigh <= 0)
		case Less:
			return !knowLow || fromLow > 0
		case AtMost:
			return !knowLow || fromLow >= 0
		case Greater:
			return !knowHigh || fromHigh < 0
		case AtLeast:
			return !knowHigh || fromHigh <= 0
		}
		return true
	})
}

// Partition reports whether a file with this partition value could hold a matching row.
func (t Test) Partition(text string) bool {
	switch {
	case text == "" || t.Op == IsNull:
		return text == "" && t.Op == IsNull
	case t.Op == NotNull:
		return true
	}
	value := Value(t.typ, text)
	return t.within(value, value)
}

// File reports whether a file with these statistics could hold a matching row.
func (t Test) File(s Stats) bool {
	nulls := int64(-1)
	if n, ok := s.NullCount[t.Column].(json.Number); ok {
		if count, err := n.Int64(); err == nil {
			nulls = count
		}
	}
	// For nested types writers count nulls in different ways.
	flat := t.typ.Element == nil && t.typ.Name != "struct"
	switch {
	case !flat:
		return true
	case t.Op == IsNull:
		return nulls != 0
	case s.NumRecords != nil && nulls == *s.NumRecords:
		return false
	case t.Op == NotNull:
		return true
	}
	return t.within(t.bound(s.MinValues[t.Column], -1), t.bound(s.MaxValues[t.Column], +1))
}

// bound widens a recorded minimum (direction -1) or maximum (+1) by as much as a writer may have truncated or
// rounded it.
func (t Test) bound(recorded any, direction int64) any {
	text, ok := Text(recorded)
	if !ok {
		return nil
	}
	switch v := Value(t.typ, text).(type) {
	case string:
		// A bound may be a prefix, ended by a mark that is not part of any value.
		if direction < 0 {
			return strings.TrimRight(v, "\uFFFD?")
		}
		return strings.TrimRight(v, "\uFFFD\x7f?") + "\xff"
	case time.Time:
		if t.typ.Name == "date" {
			return v
		}
		return v.Add(time.Duration(direction) * time.Millisecond)
	case *big.Rat:
		if t.typ.Name != "decimal" || t.typ.Precision <= 15 {
			return v
		}
		// Some writers pass decimals through a double, and clamp whole ones to 64 bits.
		size := new(big.Rat).Abs(v)
		if size.Cmp(big.NewRat(9e18, 1)) > 0 {
			return nil
		}
		return v.Add(v, size.Mul(size, big.NewRat(direction, 1e14)))
	}
	return nil
}

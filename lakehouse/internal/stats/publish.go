package stats

import (
	"encoding/json"
	"fmt"
	"math"
	"strings"

	"github.com/govd/govd/lakehouse/internal/schema"
)

// The protocol lets a writer leave out any bound, or give a wide one. Two readers do not:
//
//   - deltalake takes a column that is missing from minValues to match no filter. It is right
//     only if every column has bounds, or there is no minValues at all.
//   - Spark answers MIN and MAX of integers, floats and dates from the bounds, even with
//     tightBounds false. It does so only if every file has the column's nullCount.
//
// So a column that lacks bounds gets its type's whole range, and where that would
// mislead either reader, the file's bounds go under keys that only govd reads.

// Publish makes a file's statistics safe for every reader, and removes the real bounds of the columns for
// which concealed returns true. fields are the columns that the table keeps statistics for.
func (s *Stats) Publish(fields []schema.Field, concealed func(schema.Field) bool) {
	if s.MinValues == nil && s.MaxValues == nil && s.NullCount == nil {
		return
	}
	s.Private = false
	for _, f := range fields {
		// Readers handle missing bounds correctly for a field inside a struct.
		if ok := s.bound(f, nil, concealed(f)); !ok && f.Type.Name != "struct" {
			s.Private = true
		}
	}
}

// bound gives a column bounds that are safe to publish: its own, or else its type's whole range. It returns
// false if the column needs bounds and neither will do.
func (s *Stats) bound(f schema.Field, parent []string, concealed bool) bool {
	path := append(parent[:len(parent):len(parent)], f.Physical)
	if f.Type.Name == "struct" {
		for _, sub := range f.Type.Fields {
			s.bound(sub, path, concealed)
		}
		return true
	}
	low, high := get(s.MinValues, path), get(s.MaxValues, path)
	lowest, highest := wholeRange(f.Type)
	known := low != nil && high != nil
	if known && (!concealed || low == lowest && high == highest) {
		return true
	}
	remove(s.MinValues, path)
	remove(s.MaxValues, path)
	nulls, counted := s.nulls(path)
	if !hasBounds(f.Type) || counted && s.NumRecords != nil && nulls == *s.NumRecords {
		return true
	}
	if !counted || lowest == nil {
		return false
	}
	if !isWithinRange(f.Type, low, high) {
		return false
	}
	if answersMinAndMax(f.Type) {
		// Without a count of nulls, deltalake takes the column to have none.
		if nulls > 0 {
			return false
		}
		remove(s.NullCount, path)
	}
	s.MinValues, s.MaxValues = Put(s.MinValues, path, lowest), Put(s.MaxValues, path, highest)
	s.TightBounds = new(false)
	return true
}

// Misleads reports whether the statistics have bounds but lack them for one of the fields, which makes other
// readers skip the file wrongly.
func (s Stats) Misleads(fields []schema.Field) bool {
	if s.Private || s.MinValues == nil && s.MaxValues == nil {
		return false
	}
	for _, f := range fields {
		nulls, counted := s.nulls([]string{f.Physical})
		allNull := counted && s.NumRecords != nil && nulls == *s.NumRecords
		if hasBounds(f.Type) && !allNull && (s.MinValues[f.Physical] == nil || s.MaxValues[f.Physical] == nil) {
			return true
		}
	}
	return false
}

// hasBounds reports whether readers expect a minimum and a maximum of a type.
func hasBounds(t schema.Type) bool {
	switch t.Name {
	case "string", "decimal", "timestamp", "timestamp_ntz":
		return true
	}
	return answersMinAndMax(t)
}

// answersMinAndMax reports whether Spark takes a type's bounds to be exact.
func answersMinAndMax(t schema.Type) bool {
	switch t.Name {
	case "byte", "short", "integer", "long", "float", "double", "date":
		return true
	}
	return false
}

// wholeRange gives bounds that say nothing of a column's values. Floats have none, because of NaN.
func wholeRange(t schema.Type) (lowest, greatest any) {
	integers := func(low, high int64) (any, any) { return json.Number(fmt.Sprint(low)), json.Number(fmt.Sprint(high)) }
	switch t.Name {
	case "string":
		return "", highest
	case "byte":
		return integers(math.MinInt8, math.MaxInt8)
	case "short":
		return integers(math.MinInt16, math.MaxInt16)
	case "integer":
		return integers(math.MinInt32, math.MaxInt32)
	case "long":
		// DataFusion counts the values in a range, and fails if there are 2^64.
		return integers(math.MinInt64+1, math.MaxInt64)
	case "decimal":
		nines := strings.Repeat("9", t.Precision-t.Scale)
		if nines == "" {
			nines = "0"
		}
		if t.Scale > 0 {
			nines += "." + strings.Repeat("9", t.Scale)
		}
		return json.Number("-" + nines), json.Number(nines)
	case "date":
		return "0001-01-01", "9999-12-31"
	case "timestamp":
		return "0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z"
	case "timestamp_ntz":
		return "0001-01-01T00:00:00", "9999-12-31T23:59:59"
	}
	return nil, nil
}

// isWithinRange reports whether wholeRange is sure to cover a column, given its own bounds or nil.
func isWithinRange(t schema.Type, low, high any) bool {
	switch t.Name {
	case "string", "byte", "short", "integer", "decimal":
		return true
	}
	value := func(bound any) any {
		text, _ := Text(bound)
		return Value(t, text)
	}
	lowest, greatest := wholeRange(t)
	fromLowest, knowLow := compare(value(low), value(lowest))
	fromGreatest, knowHigh := compare(value(high), value(greatest))
	return knowLow && knowHigh && fromLowest >= 0 && fromGreatest <= 0
}

func (s Stats) nulls(path []string) (count int64, known bool) {
	text, _ := Text(get(s.NullCount, path))
	count, err := json.Number(text).Int64()
	return count, err == nil
}

func get(tree map[string]any, path []string) any {
	if len(path) == 1 {
		return tree[path[0]]
	}
	sub, _ := tree[path[0]].(map[string]any)
	return get(sub, path[1:])
}

func remove(tree map[string]any, path []string) {
	if sub, ok := tree[path[0]].(map[string]any); ok && len(path) > 1 {
		if remove(sub, path[1:]); len(sub) > 0 {
			return
		}
	}
	delete(tree, path[0])
}

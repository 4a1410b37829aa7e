// Package types defines the SQL types, the Go values that stand for them, and
// Spark's rules for converting between them.
package types

import (
	"fmt"
	"slices"
	"strings"
)

// Kind is a type without its parameters.
type Kind uint8

// The kinds, each with the Go type of its values. NULL is nil in every kind.
const (
	KindNull         Kind = iota // only nil
	KindBoolean                  // bool
	KindTinyInt                  // int64
	KindSmallInt                 // int64
	KindInt                      // int64
	KindBigInt                   // int64
	KindDecimal                  // Decimal, at the type's scale
	KindFloat                    // float64, holding a float32 exactly
	KindDouble                   // float64
	KindString                   // string
	KindBinary                   // []byte
	KindDate                     // time.Time, midnight in UTC
	KindTimestampNTZ             // time.Time, the wall clock read as UTC
	KindTimestamp                // time.Time in UTC, to the microsecond
	KindYearMonth                // int64, months
	KindDayTime                  // int64, microseconds
	KindArray                    // []any
	KindMap                      // []Entry
	KindStruct                   // []any, one for each field
	KindVariant                  // string, JSON text; inside a query, with Tags
)

// MaxPrecision is the most digits that a decimal holds.
const MaxPrecision = 38

// Type is a SQL type. The zero value is the type of a bare NULL.
type Type struct {
	Kind             Kind
	Precision, Scale int     // of a decimal
	Key              *Type   // of a map
	Elem             *Type   // an array's elements, a map's values
	Fields           []Field // of a struct
	From, To         Unit    // of an interval
}

// Field is a named type: a struct's field or a result's column.
type Field struct {
	Name string
	Type Type
	// NotNull and Comment keep what a declaration said. Comparisons ignore them.
	NotNull bool
	Comment string
}

// Entry is one pair of a map value.
type Entry struct{ Key, Value any }

// The types that have no parameters, and the widest intervals.
var (
	Null         = Type{}
	Boolean      = Type{Kind: KindBoolean}
	TinyInt      = Type{Kind: KindTinyInt}
	SmallInt     = Type{Kind: KindSmallInt}
	Int          = Type{Kind: KindInt}
	BigInt       = Type{Kind: KindBigInt}
	Float        = Type{Kind: KindFloat}
	Double       = Type{Kind: KindDouble}
	String       = Type{Kind: KindString}
	Binary       = Type{Kind: KindBinary}
	Date         = Type{Kind: KindDate}
	Timestamp    = Type{Kind: KindTimestamp}
	TimestampNTZ = Type{Kind: KindTimestampNTZ}
	Variant      = Type{Kind: KindVariant}
	YearMonth    = IntervalOf(Year, Month)
	DayTime      = IntervalOf(Day, Second)
)

// DecimalOf is DECIMAL(precision, scale).
func DecimalOf(precision, scale int) Type {
	return Type{Kind: KindDecimal, Precision: precision, Scale: scale}
}

// ArrayOf is ARRAY<elem>.
func ArrayOf(elem Type) Type { return Type{Kind: KindArray, Elem: &elem} }

// MapOf is MAP<key, value>.
func MapOf(key, value Type) Type { return Type{Kind: KindMap, Key: &key, Elem: &value} }

// StructOf is STRUCT<fields>.
func StructOf(fields ...Field) Type { return Type{Kind: KindStruct, Fields: fields} }

// IsIntegral reports whether t is TINYINT, SMALLINT, INT or BIGINT.
func (t Type) IsIntegral() bool { return t.Kind >= KindTinyInt && t.Kind <= KindBigInt }

// IsFloating reports whether t is FLOAT or DOUBLE.
func (t Type) IsFloating() bool { return t.Kind == KindFloat || t.Kind == KindDouble }

// IsNumeric reports whether t is integral, decimal or floating.
func (t Type) IsNumeric() bool { return t.Kind >= KindTinyInt && t.Kind <= KindDouble }

// IsDatetime reports whether t is a date or a timestamp.
func (t Type) IsDatetime() bool { return t.Kind >= KindDate && t.Kind <= KindTimestamp }

// IsInterval reports whether t is an interval.
func (t Type) IsInterval() bool { return t.Kind == KindYearMonth || t.Kind == KindDayTime }

// IsNested reports whether t is an array, a map or a struct.
func (t Type) IsNested() bool { return t.Kind >= KindArray && t.Kind <= KindStruct }

// Contains reports whether t is of kind k, or holds it at any depth.
func (t Type) Contains(k Kind) bool {
	return t.Kind == k || t.Key != nil && t.Key.Contains(k) || t.Elem != nil && t.Elem.Contains(k) ||
		slices.ContainsFunc(t.Fields, func(f Field) bool { return f.Type.Contains(k) })
}

// Equal reports whether t and u are the same type, field names included.
func (t Type) Equal(u Type) bool {
	same := func(a, b *Type) bool { return a == nil || a.Equal(*b) }
	return t.Kind == u.Kind && t.Precision == u.Precision && t.Scale == u.Scale && t.From == u.From && t.To == u.To &&
		same(t.Key, u.Key) && same(t.Elem, u.Elem) &&
		slices.EqualFunc(t.Fields, u.Fields, func(a, b Field) bool { return a.Name == b.Name && a.Type.Equal(b.Type) })
}

// FieldIndex is the position of the first field so named in any case, or -1.
func (t Type) FieldIndex(name string) int {
	return slices.IndexFunc(t.Fields, func(f Field) bool { return strings.EqualFold(f.Name, name) })
}

var kindNames = [...]string{
	"void", "boolean", "tinyint", "smallint", "int", "bigint", "decimal", "float", "double", "string", "binary",
	"date", "timestamp_ntz", "timestamp", "interval", "interval", "array", "map", "struct", "variant",
}

func (k Kind) String() string { return kindNames[k] }

// String spells t as Spark's typeof does. Field names are quoted where they
// must be, so the text parses back to t.
func (t Type) String() string {
	switch t.Kind {
	case KindDecimal:
		return fmt.Sprintf("decimal(%d,%d)", t.Precision, t.Scale)
	case KindYearMonth, KindDayTime:
		return "interval " + strings.ToLower(t.units())
	case KindArray:
		return "array<" + t.Elem.String() + ">"
	case KindMap:
		return "map<" + t.Key.String() + "," + t.Elem.String() + ">"
	case KindStruct:
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = QuoteName(f.Name) + ":" + f.Type.String()
		}
		return "struct<" + strings.Join(fields, ",") + ">"
	}
	return t.Kind.String()
}

// QuoteName puts an identifier in backticks unless it is a plain word.
func QuoteName(name string) string {
	odd := func(r rune) bool { return r != '_' && (r < '0' || r > '9') && (r|0x20 < 'a' || r|0x20 > 'z') }
	if name != "" && (name[0] < '0' || name[0] > '9') && !strings.ContainsFunc(name, odd) {
		return name
	}
	return "`" + strings.ReplaceAll(name, "`", "``") + "`"
}

package types

import (
	"slices"
	"strings"
)

// Wider returns the common type to which values of a and b are cast, by Spark's ANSI rules.
func Wider(a, b Type) (Type, bool) {
	if a.Kind > b.Kind {
		a, b = b, a
	}
	switch {
	case a.Kind == KindNull, a.Equal(b), a.IsIntegral() && b.IsIntegral(), a.IsDatetime() && b.IsDatetime():
		return b, true
	case a.IsNumeric() && b.IsFloating():
		return Double, true
	case a.IsNumeric() && b.Kind == KindDecimal:
		a = a.AsDecimal()
		whole := max(a.Precision-a.Scale, b.Precision-b.Scale)
		scale := min(max(a.Scale, b.Scale), MaxPrecision-whole)
		return DecimalOf(whole+scale, scale), true
	case b.Kind == KindString && a.IsIntegral():
		return BigInt, true
	case b.Kind == KindString && a.IsNumeric():
		return Double, true
	case b.Kind == KindString:
		return a, true
	case a.Kind == KindString:
		return b, b.Kind == KindBinary || b.IsDatetime()
	case a.Kind != b.Kind:
		return Null, false
	case a.IsInterval():
		return IntervalOf(min(a.From, b.From), max(a.To, b.To)), true
	case a.Kind == KindStruct:
		if len(a.Fields) != len(b.Fields) {
			return Null, false
		}
		fields := make([]Field, len(a.Fields))
		for i, f := range a.Fields {
			t, ok := Wider(f.Type, b.Fields[i].Type)
			if !ok || !strings.EqualFold(f.Name, b.Fields[i].Name) {
				return Null, false
			}
			fields[i] = Field{Name: f.Name, Type: t}
		}
		return StructOf(fields...), true
	}
	elem, ok := Wider(*a.Elem, *b.Elem)
	if a.Kind == KindArray || !ok {
		return ArrayOf(elem), ok
	}
	key, ok := Wider(*a.Key, *b.Key)
	return MapOf(key, elem), ok
}

// AsDecimal is the decimal type that holds an integral type. Others stay as they are.
func (t Type) AsDecimal() Type {
	if t.IsIntegral() {
		return DecimalOf([]int{3, 5, 10, 20}[t.Kind-KindTinyInt], 0)
	}
	return t
}

// Pairwise walks two types in step, matching struct fields by position. It reports whether leaf is true of
// every pair of types at which they stop being nested alike.
func Pairwise(from, to Type, leaf func(from, to Type) bool) bool {
	if !from.IsNested() || from.Kind != to.Kind {
		return leaf(from, to)
	}
	return (from.Key == nil || Pairwise(*from.Key, *to.Key, leaf)) && (from.Elem == nil || Pairwise(*from.Elem, *to.Elem, leaf)) &&
		slices.EqualFunc(from.Fields, to.Fields, func(a, b Field) bool { return Pairwise(a.Type, b.Type, leaf) })
}

// CanAssign reports whether a value may be stored in a column of another type
// without an explicit cast.
func CanAssign(from, to Type) bool { return Pairwise(from, to, assignable) }

func assignable(from, to Type) bool {
	return from.Kind == KindNull || from.Kind == to.Kind || from.IsNumeric() && to.IsNumeric() ||
		from.IsDatetime() && to.IsDatetime() || to.Kind == KindString && !from.IsNested()
}

// CanCast reports whether CAST accepts the pair of types.
func CanCast(from, to Type) bool {
	return Pairwise(from, to, func(from, to Type) bool {
		exact := func(t Type) bool { return t.IsNumeric() && !t.IsFloating() }
		switch {
		case assignable(from, to), to.Kind == KindString, from.Kind == KindVariant:
			return true
		case to.Kind == KindVariant:
			return !from.Contains(KindMap) && !from.Contains(KindStruct) && !from.IsInterval()
		case from.Kind == KindString:
			return !to.IsNested() && to.Kind != KindNull
		case from.IsNumeric():
			return to.Kind == KindBoolean || to.Kind == KindTimestamp || to.IsInterval() && exact(from)
		}
		return to.IsNumeric() && (from.Kind == KindBoolean || from.Kind == KindTimestamp) || from.IsInterval() && exact(to)
	})
}

package values

import (
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"
	"github.com/parquet-go/parquet-go/variant"
)

// Row is one row of a file that is being rewritten.
type Row struct{ leaves [][]parquet.Value }

// Blank makes a leaf's whole column null, or if it cannot be or notNull is set,
// gives it the zero of its type. Call it for every leaf of the column.
func (r *Row) Blank(l *Leaf, notNull bool) {
	// DuckDB 1.5 crashes on a shredded variant that is NULL, so such a column gets the variant null too.
	if l.IsVariant() && (l.def == 0 || notNull || len(l.Steps) == 1 && l.rep == 0 && l.variant.root.typed != nil) {
		for _, column := range l.variant.all {
			r.leaves[column.index] = nil
		}
		null := &shreds{level: l.variant.root}
		null.set(variant.Null())
		r.appendVariant(l, null, 0)
		return
	}
	for _, l := range l.withMetadata() {
		value := parquet.NullValue().Level(0, 0, l.index)
		if l.def == 0 || notNull {
			value = zero(l.element).Level(0, int(l.def), l.index)
		}
		r.leaves[l.index] = []parquet.Value{value}
	}
}

// Flat reports whether the leaf is a whole column of a simple type.
func (l *Leaf) Flat() bool { return len(l.Steps) == 1 && l.rep == 0 && l.metadata == nil }

// Nullable reports whether Row.Null can remove the leaf's part of the value at a path.
func (l *Leaf) Nullable(path string) bool {
	_, optional := l.stepAt(path)
	return optional || l.Text
}

func (l *Leaf) stepAt(path string) (Step, bool) {
	depth := 0
	if path != "" {
		depth = min(strings.Count(path, ".")+1, len(l.Steps)-1)
	}
	return l.Steps[depth], l.Steps[depth].optional
}

// Null removes a leaf's part of the value at a path. Call it for every leaf for which Select accepts the
// path. If the value cannot be null, text becomes empty and a variant becomes the variant null.
func (r *Row) Null(l *Leaf, path string) {
	step, optional := l.stepAt(path)
	if rest, _ := l.Select(path); l.IsVariant() && (len(rest) > 0 || !optional) {
		r.editVariants(l, Edit{Null: true}, rest)
		return
	} else if len(rest) > 0 {
		r.Edit(l, func(text []byte) []byte { return NullInJSON(text, rest) })
		return
	} else if !optional {
		r.Edit(l, func([]byte) []byte { return []byte{} })
		return
	}
	for _, l := range l.withMetadata() {
		values := slices.DeleteFunc(r.leaves[l.index], func(v parquet.Value) bool { return v.RepetitionLevel() > int(step.rep) })
		for i, v := range values {
			values[i] = parquet.NullValue().Level(v.RepetitionLevel(), min(v.DefinitionLevel(), int(step.def)-1), l.index)
		}
		r.leaves[l.index] = values
	}
}

// Edit replaces each text of a leaf.
func (r *Row) Edit(l *Leaf, edit func([]byte) []byte) {
	for i, v := range r.leaves[l.index] {
		if !v.IsNull() && v.Kind() == parquet.ByteArray {
			r.leaves[l.index][i] = parquet.ByteArrayValue(edit(v.ByteArray())).Level(v.RepetitionLevel(), v.DefinitionLevel(), l.index)
		}
	}
}

// SetInt64 replaces each value of a leaf of that type.
func (r *Row) SetInt64(l *Leaf, n int64) {
	for i, v := range r.leaves[l.index] {
		if !v.IsNull() {
			r.leaves[l.index][i] = parquet.Int64Value(n).Level(v.RepetitionLevel(), v.DefinitionLevel(), l.index)
		}
	}
}

func zero(e *format.SchemaElement) parquet.Value {
	switch e.Type.V {
	case format.Boolean:
		return parquet.BooleanValue(false)
	case format.Int32:
		return parquet.Int32Value(0)
	case format.Int64:
		return parquet.Int64Value(0)
	case format.Int96:
		return parquet.Int96Value(deprecated.Int96{2: unixJulianDay})
	case format.Float:
		return parquet.FloatValue(0)
	case format.Double:
		return parquet.DoubleValue(0)
	case format.FixedLenByteArray:
		return parquet.FixedLenByteArrayValue(make([]byte, e.TypeLength.V))
	}
	if _, decimal := scale(e); decimal {
		return parquet.ByteArrayValue([]byte{0})
	}
	return parquet.ByteArrayValue([]byte{})
}

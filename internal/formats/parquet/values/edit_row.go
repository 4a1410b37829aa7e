package values

import (
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// Editable reports whether Apply can change a leaf's values.
func (l *Leaf) Editable() bool { return !l.Text || l.element.Type.V == format.ByteArray }

// InList reports whether the leaf lies in a list or a map.
func (l *Leaf) InList() bool { return l.rep > 0 }

// Apply makes a Drop or Rewrite edit in one column of a row of the file.
func (f *File) Apply(r *Row, column string, e Edit) {
	for _, l := range f.Leaves {
		rest, ok := l.Select(e.Path)
		if !ok || l.Column != column || !l.Text && e.Drop == nil {
			continue
		}
		before := slices.Clone(r.leaves[l.index])
		dropped := r.editLeaf(l, e, rest)
		if l.InList() && len(dropped) > 0 {
			r.dropElements(f.innermostList(l), dropped)
		} else if l.Text && e.Rewrite != nil && l.Steps[len(l.Steps)-1].Name == "<key>" {
			r.separateKeys(l, before)
		}
	}
}

// editLeaf edits each value of a leaf, and gives the positions of those that were dropped.
func (r *Row) editLeaf(l *Leaf, e Edit, path []string) (dropped []int) {
	if l.IsVariant() {
		return r.editVariants(l, e, path)
	}
	values := r.leaves[l.index]
	for i, v := range values {
		if v.IsNull() {
			continue
		}
		text := valueText(l, v)
		edited, gone := e.text(text, path)
		if unchanged(text, edited) {
			continue
		}
		if gone {
			dropped = append(dropped, i)
		}
		switch {
		case edited != nil:
			values[i] = withBytes(v, edited)
		case l.element.RepetitionType.V == format.Optional || l.Steps[len(l.Steps)-1].optional && l.Flat():
			values[i] = parquet.NullValue().Level(v.RepetitionLevel(), v.DefinitionLevel()-1, l.index)
		default:
			values[i] = zero(l.element).Level(v.RepetitionLevel(), v.DefinitionLevel(), l.index)
		}
	}
	return dropped
}

func withBytes(v parquet.Value, content []byte) parquet.Value {
	return parquet.ByteArrayValue(content).Level(v.RepetitionLevel(), v.DefinitionLevel(), v.Column())
}

// valueText spells one value of a leaf as Read does.
func valueText(l *Leaf, v parquet.Value) []byte {
	var physical parquet.Type
	switch v.Kind() {
	case parquet.Boolean:
		physical = parquet.BooleanType
	case parquet.Int32:
		physical = parquet.Int32Type
	case parquet.Int64:
		physical = parquet.Int64Type
	case parquet.Int96:
		physical = parquet.Int96Type
	case parquet.Float:
		physical = parquet.FloatType
	case parquet.Double:
		physical = parquet.DoubleType
	default:
		content := v.ByteArray()
		return append([]byte{}, texts(l, parquet.ByteArrayType.NewValues(content, []uint32{0, uint32(len(content))}))(0)...)
	}
	return texts(l, physical.NewValues(v.Bytes(), nil))(0)
}

// separateKeys keeps the keys of each map distinct after they were rewritten.
func (r *Row) separateKeys(l *Leaf, before []parquet.Value) {
	keys := r.leaves[l.index]
	for start, end := 0, 0; start < len(keys); start = end {
		var was, is []string
		for ; end < len(keys) && (end == start || keys[end].RepetitionLevel() == int(l.rep)); end++ {
			was, is = append(was, string(before[end].ByteArray())), append(is, string(keys[end].ByteArray()))
		}
		for i, key := range distinctKeys(was, is) {
			if key != was[i] {
				keys[start+i] = withBytes(keys[start+i], []byte(key))
			}
		}
	}
}

// list is a repeated node of a file's schema: the elements of a list, or the entries of a map.
type list struct {
	// def and rep are an element's definition and repetition levels. The list holds the file's columns
	// [first, end).
	def, rep   int
	first, end int
}

// innermostList finds the nearest repeated node at or above a leaf, which must have one.
func (f *File) innermostList(l *Leaf) (found list) {
	rest, column := f.parquet.Metadata().Schema[1:], 0
	var walk func(at list)
	walk = func(at list) {
		e := rest[0]
		rest, at.first = rest[1:], column
		if e.RepetitionType.V != format.Required {
			at.def++
		}
		if e.RepetitionType.V == format.Repeated {
			at.rep++
		}
		if e.NumChildren.V == 0 && e.Type.Valid {
			column++
		}
		for range e.NumChildren.V {
			walk(at)
		}
		at.end = column
		if e.RepetitionType.V == format.Repeated && at.rep == int(l.rep) && at.first <= l.index && l.index < at.end {
			found = at
		}
	}
	for len(rest) > 0 && column <= l.index {
		walk(list{})
	}
	return found
}

// dropElements removes the elements at the given positions from every column of a list. Positions count the
// values of a leaf that is directly in this list, not in a nested list.
func (r *Row) dropElements(from list, positions []int) {
	for column := from.first; column < from.end; column++ {
		var kept []parquet.Value
		// While all of a list's elements so far have been dropped, a placeholder for an empty list takes
		// their place.
		position, empty := -1, false
		for _, v := range r.leaves[column] {
			rep := v.RepetitionLevel()
			if rep <= from.rep {
				position++
			}
			_, dropped := slices.BinarySearch(positions, position)
			switch {
			case dropped && rep < from.rep:
				kept, empty = append(kept, parquet.NullValue().Level(rep, from.def-1, column)), true
			case dropped:
			case empty && rep == from.rep:
				last := &kept[len(kept)-1]
				*last, empty = v.Level(last.RepetitionLevel(), v.DefinitionLevel(), column), false
			default:
				kept, empty = append(kept, v), false
			}
		}
		r.leaves[column] = kept
	}
}

package values

import (
	"bytes"
	"errors"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
	"github.com/parquet-go/parquet-go/variant"

	"github.com/govd/govd/lakehouse"
)

// A variant is one Leaf, however many columns store it. Parquet's VariantShredding.md
// says how: beside the column of metadata, each level has a column `value` of encoded
// variants, a `typed_value`, or both. A typed_value is a simple column, a list of
// further levels, or a group with a further level for each field of an object.

var errVariant = errors.New("a variant is not stored as the format says")

// variantColumns are the columns that store a variant.
type variantColumns struct {
	// all has every one of them, the metadata too.
	all  []*Leaf
	root *level
	// guessed is set if only its shape says that the group is a variant.
	guessed bool
}

// level is a group of value and typed_value, either of which may be absent.
type level struct {
	// name is that of the object's field which the level stores.
	name string
	// def is the definition level at which the group is there, and typedDef that of its typed_value.
	def, typedDef byte
	value         *Leaf
	// typed are the columns under typed_value, which is a list if it has an element, and an object if it has fields.
	typed   []*Leaf
	element *level
	fields  []*level
	// elementDef and elementRep are the levels of a list's repeated group.
	elementDef, elementRep byte
}

// IsVariant reports whether the leaf is a variant.
func (l *Leaf) IsVariant() bool { return l.metadata != nil }

// withMetadata lists the columns that store a leaf: itself, or those of a variant.
func (l *Leaf) withMetadata() []*Leaf {
	if l.IsVariant() {
		return l.variant.all
	}
	return []*Leaf{l}
}

// holdsVariant reports whether the group that has just been entered is a variant. One that neither
// the file nor the table describes, such as a dropped column from Spark, is known by its shape.
func (w *walker) holdsVariant(group *format.SchemaElement, t *lakehouse.Type) (is, guessed bool) {
	_, annotated := group.LogicalType.Value.(*format.VariantType)
	if !annotated && t.Name != "variant" && t.Name != "" {
		return false, false
	}
	var names []string
	for at := 0; len(names) < int(group.NumChildren.V); {
		child := &w.rest[at]
		if child.Name != "typed_value" && (child.Name != "metadata" && child.Name != "value" || !isBinary(child)) {
			return false, false
		}
		names = append(names, child.Name)
		for pending := 1; pending > 0; at++ {
			pending += int(w.rest[at].NumChildren.V) - 1
		}
	}
	return len(names) > 1 && slices.Contains(names, "metadata"), !annotated && t.Name == ""
}

func isBinary(e *format.SchemaElement) bool {
	return isText(e) && e.Type.V == format.ByteArray && e.RepetitionType.V != format.Repeated
}

// variant reads the children of a variant's group, and adds its one leaf to the file.
func (w *walker) variant(at Leaf, group *format.SchemaElement, guessed bool) {
	leaf := at
	leaf.Text, leaf.variant = true, &variantColumns{guessed: guessed}
	leaf.variant.root = w.level(at, group, &leaf)
	leaf.index, leaf.element = leaf.metadata.index, leaf.metadata.element
	w.file.Leaves = append(w.file.Leaves, &leaf)
}

// level reads the children of a group that has just been entered. Like the rest of the walk, it panics on a malformed schema.
func (w *walker) level(at Leaf, group *format.SchemaElement, of *Leaf) *level {
	lv := &level{name: group.Name, def: at.def}
	column := func(at Leaf, e *format.SchemaElement) *Leaf {
		if !e.Type.Valid {
			panic(errVariant)
		}
		at.index, at.element, at.Text = w.indexed, e, isText(e)
		of.variant.all, w.indexed = append(of.variant.all, &at), w.indexed+1
		return &at
	}
	for range group.NumChildren.V {
		inner := at
		switch e := w.enter(&inner, ""); e.Name {
		case "metadata":
			of.metadata = column(inner, e)
		case "value":
			lv.value = column(inner, e)
		case "typed_value":
			before := len(of.variant.all)
			switch lv.typedDef = inner.def; {
			case e.NumChildren.V == 0:
				column(inner, e)
			case w.rest[0].RepetitionType.V == format.Repeated:
				w.enter(&inner, "")
				lv.elementDef, lv.elementRep = inner.def, inner.rep
				element := w.enter(&inner, "")
				lv.element = w.level(inner, element, of)
			default:
				for range e.NumChildren.V {
					field := inner
					named := w.enter(&field, "")
					lv.fields = append(lv.fields, w.level(field, named, of))
				}
			}
			lv.typed = slices.Clone(of.variant.all[before:])
		default:
			panic(errVariant)
		}
	}
	if lv.value == nil && lv.typed == nil {
		panic(errVariant)
	}
	return lv
}

// shreds is what one level stores of one variant. With neither part, an object's field is missing.
type shreds struct {
	*level
	// encoded is what `value` holds, or nil.
	encoded *variant.Value
	// hasTyped is set if typed_value holds the scalar, the elements or the fields, whichever the level has.
	hasTyped bool
	scalar   parquet.Value
	children []*shreds
}

// assembler takes variants from the values that one row has in each column, by the column's index.
type assembler struct {
	leaf    *Leaf
	columns [][]parquet.Value

	// names is the metadata of the last variant taken, decoded from metadata.
	names    variant.Metadata
	metadata []byte
}

func (a *assembler) take(column *Leaf) parquet.Value {
	v := a.columns[column.index][0]
	a.columns[column.index] = a.columns[column.index][1:]
	return v
}

// more reports whether the row has another variant, or a NULL in the place of one.
func (a *assembler) more() bool { return len(a.columns[a.leaf.metadata.index]) > 0 }

// next takes a variant. It gives nil for a NULL, and also the levels at which that or the variant starts.
func (a *assembler) next() (_ *shreds, start parquet.Value, err error) {
	if start = a.take(a.leaf.metadata); start.DefinitionLevel() < int(a.leaf.def) {
		for _, column := range a.leaf.variant.all {
			if column != a.leaf.metadata {
				a.take(column)
			}
		}
		return nil, start, nil
	}
	if !bytes.Equal(a.metadata, start.ByteArray()) {
		// Metadata that does not decode has no names, so a value that needs one fails.
		a.metadata = bytes.Clone(start.ByteArray())
		a.names, _ = variant.DecodeMetadata(a.metadata)
	}
	s, err := a.shreds(a.leaf.variant.root)
	return s, start, err
}

func (a *assembler) shreds(lv *level) (*shreds, error) {
	s := &shreds{level: lv}
	if lv.value != nil {
		if raw := a.take(lv.value).ByteArray(); len(raw) > 0 {
			decoded, err := variant.Decode(a.names, raw)
			if err != nil && !a.leaf.variant.guessed {
				return nil, errVariant
			} else if err != nil || a.leaf.variant.guessed && a.names.Strings == nil {
				decoded = variant.Binary(slices.Concat(a.metadata, []byte(" "), raw)) // no variant after all
			}
			s.encoded = &decoded
		}
	}
	if lv.typed == nil {
		return s, nil
	}
	first := lv.typed[0]
	defined := byte(a.columns[first.index][0].DefinitionLevel())
	s.hasTyped = defined >= lv.typedDef
	child := func(lv *level) error {
		c, err := a.shreds(lv)
		s.children = append(s.children, c)
		return err
	}
	switch {
	case s.hasTyped && lv.fields != nil:
		for _, field := range lv.fields {
			if err := child(field); err != nil {
				return nil, err
			}
		}
	case lv.element != nil && defined >= lv.elementDef:
		for more := true; more; {
			if err := child(lv.element); err != nil {
				return nil, err
			}
			rest := a.columns[first.index]
			more = len(rest) > 0 && rest[0].RepetitionLevel() == int(lv.elementRep)
		}
	default:
		for _, column := range lv.typed {
			s.scalar = a.take(column)
		}
	}
	return s, nil
}

// editVariants is editLeaf for a variant. Its metadata is made afresh, so that it keeps no name of a field that has gone.
func (r *Row) editVariants(l *Leaf, e Edit, path []string) (dropped []int) {
	a := &assembler{leaf: l, columns: slices.Clone(r.leaves)}
	for _, column := range l.variant.all {
		r.leaves[column.index] = nil
	}
	for position := 0; a.more(); position++ {
		s, start, err := a.next()
		if err != nil {
			panic(err) // Rewrite reports it
		}
		if s == nil {
			r.appendNulls(l.variant.all, start.RepetitionLevel(), start.DefinitionLevel())
			continue
		}
		if s.edit(e, path) {
			dropped = append(dropped, position)
		}
		r.appendVariant(l, s, start.RepetitionLevel())
	}
	return dropped
}

func (r *Row) appendVariant(l *Leaf, s *shreds, rep int) {
	var names variant.MetadataBuilder
	r.appendShreds(s, &names, rep)
	_, metadata := names.Build()
	r.appendValue(l.metadata, parquet.ByteArrayValue(metadata), rep)
}

func (r *Row) appendShreds(s *shreds, names *variant.MetadataBuilder, rep int) {
	if s.encoded != nil {
		r.appendValue(s.value, parquet.ByteArrayValue(variant.Encode(names, *s.encoded)), rep)
	} else if s.value != nil {
		r.appendNulls([]*Leaf{s.value}, rep, int(s.def))
	}
	switch {
	case !s.hasTyped:
		r.appendNulls(s.typed, rep, int(s.def))
	case s.fields != nil:
		for _, field := range s.children {
			if !field.missing() {
				names.Add(field.name)
			}
			r.appendShreds(field, names, rep)
		}
	case s.element == nil:
		r.appendValue(s.typed[0], s.scalar, rep)
	case len(s.children) == 0:
		r.appendNulls(s.typed, rep, int(s.typedDef))
	default:
		for _, element := range s.children {
			r.appendShreds(element, names, rep)
			rep = int(s.elementRep)
		}
	}
}

func (r *Row) appendValue(column *Leaf, v parquet.Value, rep int) {
	r.leaves[column.index] = append(r.leaves[column.index], v.Level(rep, int(column.def), column.index))
}

func (r *Row) appendNulls(columns []*Leaf, rep, def int) {
	for _, column := range columns {
		r.leaves[column.index] = append(r.leaves[column.index], parquet.NullValue().Level(rep, def, column.index))
	}
}

func (s *shreds) missing() bool { return s.encoded == nil && !s.hasTyped }

// set replaces everything that a level stores with a scalar. A level that has no `value` column is only
// cleared.
func (s *shreds) set(scalar variant.Value) {
	if *s = (shreds{level: s.level}); s.value != nil {
		s.encoded = &scalar
	}
}

// edit is inVariant for a variant that may be shredded. What it leaves stays in its column.
func (s *shreds) edit(e Edit, path []string) (dropped bool) {
	if s.missing() {
		return false
	}
	if len(path) == 0 && e.Null {
		s.set(variant.Null())
		return false
	}
	if s.encoded != nil {
		*s.encoded, dropped = e.inVariant(*s.encoded, path)
	}
	switch {
	case !s.hasTyped:
	case s.element != nil:
		s.children = slices.DeleteFunc(s.children, func(element *shreds) bool { return element.edit(e, path) })
	case s.fields != nil:
		for _, field := range s.children {
			if rest, inside := enter(path, field.name); inside && field.edit(e, rest) {
				dropped = true
			}
		}
	default:
		text := valueText(s.typed[0], s.scalar)
		edited, gone := e.text(text, path)
		switch dropped = dropped || gone; {
		case edited == nil:
			s.set(variant.Null())
		case bytes.Equal(text, edited):
		case isBinary(s.typed[0].element):
			s.scalar = parquet.ByteArrayValue(edited)
		default:
			s.set(variant.String(string(edited)))
		}
	}
	return dropped
}

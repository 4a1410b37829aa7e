package duckdb

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/parquet-go/parquet-go"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/parquet/fileschema"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

// valueMark stands for the value in a declaration. No name can hold it.
const valueMark = "\x00"

// declaration is how to read one stored value: its name in the file, the type to
// ask DuckDB's reader for, and the expression that turns that into govd's own
// form. With no name, the file lacks it.
type declaration struct{ name, typ, value string }

func identifier(name string) string {
	return `"` + strings.NewReplacer(`"`, `""`, valueMark, "\uFFFD").Replace(name) + `"`
}

func (d *declarer) all(set *plan.FileSet, columns []*plan.Column, path string, useFooter bool) ([]declaration, error) {
	var root *fileschema.Node
	if useFooter {
		var err error
		if root, err = readFooter(path); err != nil {
			return nil, err
		}
	}
	declared := make([]declaration, len(columns))
	for i, c := range set.Columns {
		if c.Stored != nil && set.CSV == nil {
			declared[i] = d.field(root, *c.Stored, columns[i].Type, valueMark)
		}
	}
	if d.problem != "" {
		return nil, fault.New(fault.Corrupt, "the file %s cannot be read: %s", personal.Of(filepath.Base(path)), d.problem)
	}
	return declared, nil
}

func readFooter(path string) (*fileschema.Node, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fault.New(fault.Corrupt, "the file %s cannot be opened", personal.Of(filepath.Base(path)))
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	return fileschema.Read(file, info.Size(), filepath.Base(path))
}

type declarer struct {
	renderer *renderer
	calendar fileschema.Calendar
	byID     bool
	depth    int
	problem  string
}

// field declares a column, or a struct's field. parent is nil if the footer was
// not read.
func (d *declarer) field(parent *fileschema.Node, s plan.Stored, t types.Type, at string) declaration {
	if s.Name == "" {
		return declaration{}
	}
	var node *fileschema.Node
	if parent != nil {
		if d.byID && s.ID != 0 && !slices.ContainsFunc(parent.Fields, func(n *fileschema.Node) bool { return n.ID != 0 }) {
			d.problem = "the table finds columns by field id, and the file has none"
		}
		i := slices.IndexFunc(parent.Fields, func(n *fileschema.Node) bool {
			if d.byID && s.ID != 0 {
				return n.ID == s.ID
			}
			return strings.EqualFold(n.Name, s.Name)
		})
		if i < 0 {
			return declaration{}
		}
		node, s.Name = parent.Fields[i], parent.Fields[i].Name
	}
	if at != valueMark {
		at = "struct_extract(" + at + ", " + quote(s.Name) + ")"
	}
	typ, value := d.value(node, s, t, at)
	return declaration{s.Name, typ, value}
}

func (d *declarer) value(node *fileschema.Node, s plan.Stored, t types.Type, at string) (typ, value string) {
	var key, element *fileschema.Node
	if node != nil {
		key, element = node.Key, node.Element
		if (t.Kind == types.KindMap) != (key != nil) || (t.Elem != nil) != (element != nil) ||
			(t.Kind == types.KindStruct || s.Variant) != (node.Fields != nil) {
			d.problem = "a column's type is not the one in the table's schema"
			return "", ""
		}
	}
	d.depth++
	defer func() { d.depth-- }()
	item := fmt.Sprint("e", d.depth)
	switch {
	case s.Variant:
		return d.variant(node, t, at)
	case t.Kind == types.KindTimestamp:
		// Quicker than a cast, which goes through the calendar.
		return "TIMESTAMPTZ", d.inGregorian(node, t, "make_timestamp(epoch_us("+at+"))")
	case t.Kind == types.KindArray:
		typ, value = d.value(element, s.Parts[0], *t.Elem, item)
		return typ + "[]", eachElement(at, item, value)
	case t.Kind == types.KindMap:
		keyType, keyValue := d.value(key, s.Parts[0], *t.Key, item+".key")
		typ, value = d.value(element, s.Parts[1], *t.Elem, item+".value")
		return "MAP(" + keyType + ", " + typ + ")", eachEntry(at, item, keyValue, value)
	case t.Kind == types.KindStruct:
		return d.fields(node, s, t, at)
	}
	return typeSQL(t), d.inGregorian(node, t, at)
}

// inGregorian converts a value if the file has it in Spark's legacy calendar.
func (d *declarer) inGregorian(node *fileschema.Node, t types.Type, at string) string {
	if node == nil || node.Leaf == nil || !t.IsDatetime() || !d.calendar.Covers(node.Leaf) {
		return at
	}
	return d.renderer.fromLegacy(d.calendar, node.Leaf.Kind() == parquet.Int32, t, at)
}

func (d *declarer) fields(node *fileschema.Node, s plan.Stored, t types.Type, at string) (typ, value string) {
	var declared, values []string
	for i, f := range t.Fields {
		field := d.field(node, s.Parts[i], f.Type, "("+at+")")
		if field.name == "" {
			field.value = cast("NULL", f.Type)
		} else {
			declared = append(declared, identifier(field.name)+" "+field.typ)
		}
		values = append(values, fmt.Sprintf("f%d := %s", i, field.value))
	}
	// Whether the struct itself is NULL can be read only along with a field of it.
	if declared == nil {
		declared = []string{identifier(node.Fields[0].Name) + " " + anyType(node.Fields[0])}
	}
	return "STRUCT(" + strings.Join(declared, ", ") + ")", unlessNull(at, "struct_pack("+strings.Join(values, ", ")+")")
}

// anyType is a type that a field can be read as, whatever it holds.
func anyType(node *fileschema.Node) string {
	switch {
	case node.Key != nil:
		return "MAP(" + anyType(node.Key) + ", " + anyType(node.Element) + ")"
	case node.Element != nil:
		return anyType(node.Element) + "[]"
	case node.Fields != nil && !node.Variant:
		return "STRUCT(" + identifier(node.Fields[0].Name) + " " + anyType(node.Fields[0]) + ")"
	}
	return "VARCHAR"
}

const encodedVariant = `STRUCT(metadata BLOB, "value" BLOB)`

// unshred gives the unshredded binary form of a value of DuckDB's VARIANT.
func unshred(variant string) string {
	return "CAST(variant_to_parquet_variant(" + variant + ") AS " + encodedVariant + ")"
}

// variant reads a file that marks the group as a variant, which DuckDB decodes,
// or an older one that has only the two binaries.
func (d *declarer) variant(node *fileschema.Node, t types.Type, at string) (typ, value string) {
	typ, encoded := "VARIANT", unshred(at)
	if !node.Variant {
		if len(node.Fields) != 2 {
			d.problem = "it has a shredded variant that is not marked as a variant"
		}
		typ, encoded = encodedVariant, at
	}
	if t.Kind == types.KindVariant {
		return typ, unlessNull(at, "coalesce("+d.renderer.decodeVariant(encoded)+", 'null')")
	}
	return typ, unlessNull(at, fmt.Sprintf("struct_pack(f0 := (%s).metadata, f1 := (%[1]s).value)", encoded))
}

func unlessNull(at, value string) string {
	return "CASE WHEN " + at + " IS NOT NULL THEN " + value + " END"
}

func eachElement(list, item, value string) string {
	if value == item {
		return list
	}
	return fmt.Sprintf("list_transform(%s, lambda %s: %s)", list, item, value)
}

func eachEntry(entries, item, key, value string) string {
	if key == item+".key" && value == item+".value" {
		return entries
	}
	return fmt.Sprintf(`map_from_entries(list_transform(map_entries(%s), lambda %s: struct_pack("key" := %s, "value" := %s)))`,
		entries, item, key, value)
}

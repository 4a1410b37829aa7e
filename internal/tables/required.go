package tables

import (
	"errors"
	"io"
	"os"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/encoding"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/lakehouse"
)

// hasRequiredFields reports whether a struct or variant in the schema has a part
// that cannot be NULL.
func hasRequiredFields(schema []lakehouse.Field) (found bool) {
	for _, column := range schema {
		column.Type.Walk(func(t lakehouse.Type) {
			found = found || t.Name == "variant" || slices.ContainsFunc(t.Fields, func(f lakehouse.Field) bool { return !f.Nullable })
		})
	}
	return found
}

// strictNode is a node of a file's schema, with its repetition corrected.
type strictNode struct {
	*parquet.Column
	required bool
	fields   []parquet.Field
}

func (n *strictNode) Optional() bool              { return n.Column.Optional() && !n.required }
func (n *strictNode) Required() bool              { return n.Column.Required() || n.required }
func (n *strictNode) Fields() []parquet.Field     { return n.fields }
func (n *strictNode) Encoding() encoding.Encoding { return nil }
func (n *strictNode) Compression() compress.Codec { return nil }

var variantParts = []lakehouse.Field{{Physical: "metadata"}, {Physical: "value"}}

// strict returns the schema under c with its NOT NULL fields marked as required. For each leaf column, it
// appends to dropped the definition levels that no longer exist as a result.
func strict(c *parquet.Column, t lakehouse.Type, required bool, levels []int, dropped *[][]int) *strictNode {
	n := &strictNode{Column: c, required: required && c.Optional()}
	if n.required {
		levels = append(slices.Clip(levels), c.MaxDefinitionLevel())
	}
	if c.Leaf() {
		*dropped = append(*dropped, levels)
	}
	switch {
	case t.Name == "variant":
		t.Fields = variantParts
	case t.Element != nil && c.Repeated():
		t.Fields = []lakehouse.Field{{Physical: "element", Type: *t.Element, Nullable: true},
			{Physical: "value", Type: *t.Element, Nullable: true}}
		if t.Key != nil {
			t.Fields = append(t.Fields, lakehouse.Field{Physical: "key", Type: *t.Key, Nullable: true})
		}
	}
	for _, child := range c.Columns() {
		f := lakehouse.Field{Nullable: true}
		if i := slices.IndexFunc(t.Fields, func(f lakehouse.Field) bool { return f.Physical == child.Name() }); i >= 0 {
			f = t.Fields[i]
		} else if child.Repeated() {
			f.Type = t
		}
		n.fields = append(n.fields, strict(child, f.Type, !f.Nullable, levels, dropped))
	}
	return n
}

// markRequired rewrites a Parquet file so that its schema declares NOT NULL fields as required. The engine
// declares every field optional, which the deltalake library refuses inside a struct.
func (w *Writer) markRequired(f *newFile) error {
	in, err := os.Open(f.local)
	if err != nil {
		return err
	}
	defer in.Close()
	file, err := parquet.OpenFile(in, f.size)
	if err != nil {
		return err
	}
	out, err := os.Create(f.local + ".strict")
	if err != nil {
		return err
	}
	defer out.Close()
	var dropped [][]int
	schema := parquet.NewSchema("schema", strict(file.Root(), lakehouse.Type{Fields: w.Schema()}, false, nil, &dropped))
	codec := map[string]compress.Codec{"snappy": &parquet.Snappy, "zstd": &parquet.Zstd, "gzip": &parquet.Gzip,
		"uncompressed": &parquet.Uncompressed}[w.codec()]
	writer := parquet.NewWriter(out, schema, parquet.Compression(codec), parquet.DataPageVersion(1),
		parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.Plain))
	for _, group := range file.RowGroups() {
		if err := errors.Join(copyRows(writer, group.Rows(), dropped), writer.Flush()); err != nil {
			return err
		}
	}
	if err := errors.Join(writer.Close(), out.Close()); err != nil {
		return err
	}
	rows := f.rows
	f.local = out.Name()
	if err := w.describe(f); err != nil {
		return err
	}
	return checkRowCount(f.rows, rows)
}

func copyRows(to parquet.RowWriter, from parquet.Rows, dropped [][]int) error {
	defer from.Close()
	batch := make([]parquet.Row, 256)
	for {
		n, readErr := from.ReadRows(batch)
		for _, row := range batch[:n] {
			for i, v := range row {
				// If v's definition level stops just short of a dropped level, v is NULL in a required field.
				reached, isNull := slices.BinarySearch(dropped[v.Column()], v.DefinitionLevel()+1)
				if isNull {
					return fault.New(fault.Data, "a row of the table has NULL in a field that is NOT NULL; nothing was changed")
				}
				row[i] = v.Level(v.RepetitionLevel(), v.DefinitionLevel()-reached, v.Column())
			}
		}
		if _, err := to.WriteRows(batch[:n]); err != nil || errors.Is(readErr, io.EOF) {
			return err
		} else if readErr != nil {
			return readErr
		}
	}
}

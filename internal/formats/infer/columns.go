package infer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

// ErrNoColumns is wrapped by the error for files that are all empty.
var ErrNoColumns = errors.New("the files are empty")

// textFile is a file in any format but Parquet, with the results of its survey: the first pass, which reads
// every value to find the columns and their types.
type textFile struct {
	filePath
	size    int64
	format  fileFormat
	options *options
	layout  layout
	// regular is set if the engine's CSV reader would split the file into the same fields as this package
	// does.
	regular bool
	columns []*column
	// rows visits each row. It is nil for an empty file.
	rows func(ctx context.Context, visit func(row) error) error
}

// row is valid only until the visit function returns.
type row struct {
	// number is the row's line number, or in JSON and XML its record number.
	number int
	// fields has a value for each column, with nil for NULL.
	fields [][]byte
	// isJSON, unless it is nil, marks the fields that are JSON and not plain text.
	isJSON []bool
}

type column struct {
	name string
	shape
	reading
	doubt string
	// unused is set for a column with neither a name nor a value.
	unused bool
}

func (f *textFile) find(name string) int {
	return slices.IndexFunc(f.columns, func(c *column) bool { return strings.EqualFold(c.name, name) })
}

// textFiles returns the rows of the files as one relation, matching their columns by name.
func (r Reader) textFiles(ctx context.Context, files []*textFile, o *options) (Rows, error) {
	paths := make([]filePath, len(files))
	for i, f := range files {
		paths[i] = f.filePath
	}
	folders, err := findPartitions(paths, func(file int, column string) bool { return files[file].find(column) >= 0 }, o)
	if err != nil {
		return Rows{}, err
	}
	source, rows := &textSource{files: files, options: o, reader: r}, Rows{Respelled: folders.respelled}
	if source.fields, err = r.columnsOf(files, folders, o); err != nil {
		return Rows{}, err
	}
	for i, field := range source.fields {
		var respelled bool
		if source.fields[i].Type, respelled, err = r.typeOf(field.Name, files, o); err != nil {
			return Rows{}, err
		} else if respelled {
			rows.Respelled = append(rows.Respelled, field.Name)
		}
	}
	if o.rescued != "" {
		source.fields = append(source.fields, types.Field{Name: o.rescued, Type: types.String})
	}
	if err := checkSize(source.fields); err != nil {
		return Rows{}, err
	}
	rows.Relation, err = parsingNested(ctx, folders.relation(source.fields, source.read), len(source.fields))
	return rows, err
}

// columnsOf lists the columns that are read from the files' content, as opposed to their folder names. It
// also decides each file's number and date format for each column.
func (r Reader) columnsOf(files []*textFile, folders *partitions, o *options) ([]types.Field, error) {
	inside := func(fields []types.Field) []types.Field {
		return slices.DeleteFunc(slices.Clone(fields), func(f types.Field) bool {
			return folders.has(f.Name) || strings.EqualFold(f.Name, o.rescued)
		})
	}
	schema := inside(o.schema)
	all := types.StructOf(schema...)
	if r.Complete && o.schema == nil {
		all.Fields = inside(r.Known)
	}
	closed := r.rescuesNewColumns(o)
	for _, f := range files {
		if err := f.nameBy(schema); err != nil {
			return nil, err
		}
		if o.rescued != "" && (f.find(o.rescued) >= 0 || folders.has(o.rescued)) {
			return nil, rescuedNameTaken(f.path, o)
		}
		for _, c := range f.columns {
			c.reading, c.doubt = c.settle(o, f.layout.separator)
			if !c.unused && o.schema == nil && all.FieldIndex(c.name) < 0 &&
				(!closed || types.StructOf(r.Known...).FieldIndex(c.name) >= 0) {
				all.Fields = append(all.Fields, types.Field{Name: c.name})
			}
		}
		if len(all.Fields) > maxColumns {
			return nil, tooWide(f.path)
		}
	}
	if len(all.Fields) == 0 && (!closed || len(files) == 0) {
		return nil, fault.New(fault.Data, "%w, so their columns are unknown; give the option schema", ErrNoColumns)
	}
	return all.Fields, nil
}

// nameBy names the columns of a CSV file or sheet after the schema's fields, by position, unless the header
// already has all those names.
func (f *textFile) nameBy(schema []types.Field) error {
	lacks := func(field types.Field) bool { return f.find(field.Name) < 0 }
	if f.format == formatJSON || f.format == formatXML || !slices.ContainsFunc(schema, lacks) {
		return nil
	}
	if len(schema) != len(f.columns) {
		return fault.New(fault.Invalid, "the schema has %d columns, and %s has %d", len(schema), nameOf(f.path), len(f.columns))
	}
	if f.layout.header != nil && f.options.header == nil &&
		!slices.ContainsFunc(schema, func(field types.Field) bool { return !lacks(field) }) {
		return fault.New(fault.Data, "the first row of %s has none of the schema's names, and may be data; "+
			"give the option header, as true or false", nameOf(f.path))
	}
	for i, field := range schema {
		if at := f.find(field.Name); at >= 0 && at != i && f.layout.header != nil {
			return fault.New(fault.Invalid, "the schema and the header of %s have %s in different places", nameOf(f.path),
				personal.Of(field.Name))
		}
		f.columns[i].name = field.Name
	}
	return nil
}

// typeFor returns a column's type: from the options if they give one, else from the known columns, else
// inferred from the values. With evolve, a known struct gains the values' new fields.
func (o *options) typeFor(name string, values *shape, evolve bool) (t types.Type, asked bool) {
	if t, asked = o.asked(name); asked {
		return t, true
	}
	known := types.StructOf(o.known...)
	switch i := known.FieldIndex(name); {
	case i >= 0 && evolve:
		return values.extend(known.Fields[i].Type, o.lasting), false
	case i >= 0:
		return known.Fields[i].Type, false
	case o.allText:
		return types.String, false
	}
	return values.inferred(o.lasting), false
}

// typeOf chooses a column's type, and checks that the values of every file fit it.
func (r Reader) typeOf(name string, files []*textFile, o *options) (t types.Type, respelled bool, err error) {
	var together shape
	for _, f := range files {
		if i := f.find(name); i >= 0 {
			together.absorb(&f.columns[i].shape)
		}
	}
	t, asked := o.typeFor(name, &together, r.Evolve)
	for _, f := range files {
		i := f.find(name)
		if i < 0 || t.Kind == types.KindString {
			continue
		}
		switch c := f.columns[i]; {
		case o.rescued != "" || c.takes(t, leeway{zeros: asked, members: asked}):
			if c.doubt != "" {
				return t, false, c.doubtIn(nameOf(f.path))
			}
		case c.takes(t, leeway{members: true}):
			return t, false, fault.New(fault.Invalid, "the column %s of %s has a field that %s lacks; "+
				"to add it, give the option mergeSchema",
				personal.Of(name), nameOf(f.path), personal.Of(t.String()))
		default:
			return t, false, misfit(name, nameOf(f.path), t)
		}
	}
	return t, !asked && !together.printsAsWritten(t), nil
}

func misfit(column string, where personal.Text, t types.Type) error {
	// The type is marked personal, since a struct's field names come from the file.
	return fault.New(fault.Data, "the values of %s in %s do not all fit %s without change; make the column STRING, "+
		"convert it in a query, or give the option schemaHints or rescuedDataColumn", personal.Of(column), where, personal.Of(t.String()))
}

func (c *column) doubtIn(where personal.Text) error {
	line := ""
	if c.line > 0 {
		line = fmt.Sprintf(" on line %d", c.line)
	}
	return fault.New(fault.Data, "in the column %s of %s, %s%s %s", personal.Of(c.name), where, personal.Of(c.example), line, c.doubt)
}

// parsingNested wraps a relation so that its VARIANT columns, and the nested columns among its first few, are
// read as JSON text and then parsed. first is the number of those leading columns.
func parsingNested(ctx context.Context, flat *bind.Relation, first int) (*bind.Relation, error) {
	parsed, nested := &bind.Relation{Columns: slices.Clone(flat.Columns)}, false
	items := make([]string, len(flat.Columns))
	for i, c := range flat.Columns {
		switch items[i] = columnOfT(c.Name); {
		case i < first && c.Type.IsNested():
			items[i] = fmt.Sprintf("from_json(%s, %s)", items[i], syntax.QuoteString(c.Type.String()))
		case c.Type.Kind == types.KindVariant:
			items[i] = "parse_json(" + items[i] + ")"
		default:
			continue
		}
		flat.Columns[i].Type, nested = types.String, true
	}
	if !nested {
		return flat, nil
	}
	var err error
	parsed.Plan, err = query(ctx, flat, items, "")
	return parsed, err
}

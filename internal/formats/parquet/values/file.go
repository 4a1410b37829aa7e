// Package values reads the values in a Parquet file as text, one leaf column at a
// time, and rewrites single rows. It needs no log and no engine, so it also
// reaches dropped columns, old schemas and files that no commit names.
package values

import (
	"context"
	"errors"
	"strings"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/deprecated"
	"github.com/parquet-go/parquet-go/format"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/parquet/fileschema"
	"github.com/govd/govd/internal/formats/parquet/lz4view"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/lakehouse"
)

// File is an open Parquet file. It is safe for concurrent use.
type File struct {
	Leaves []*Leaf
	Stored storage.File

	parquet *parquet.File
	// footer is the footer as stored. The one in the field parquet may be that of an lz4view, with different
	// offsets.
	footer   *format.FileMetaData
	loosened []*Leaf
}

// Leaf is a column of simple values, at any depth.
type Leaf struct {
	// Column is the key of the table's column that it belongs to.
	Column string
	// Steps lead from the column, which is first, down to the leaf.
	Steps []Step
	// Text is set for strings, binaries and variants. A variant reads as JSON.
	Text bool

	index    int
	element  *format.SchemaElement
	calendar fileschema.Calendar
	def, rep byte
	// metadata and variant are set for a variant.
	metadata *Leaf
	variant  *variantColumns
}

// Step is a named field on the way to a leaf.
type Step struct {
	// Name is in lower case. A map's keys and values are "<key>" and "<value>".
	Name     string
	def, rep byte
	optional bool
}

// Select reports whether the leaf holds any part of the value at a path in its column. If the path continues
// inside the leaf's JSON, rest is the remainder of the path.
func (l *Leaf) Select(path string) (rest []string, ok bool) {
	if path == "" {
		return nil, true
	}
	want := strings.Split(path, ".")
	for _, step := range l.Steps[1:] {
		if len(want) == 0 {
			return nil, true
		}
		if step.Name != want[0] {
			return nil, false
		}
		want = want[1:]
	}
	return want, len(want) == 0 || l.Text
}

// Schema turns the names that a file stores into its table's. The zero Schema keeps the stored names.
type Schema struct {
	Fields []lakehouse.Field
	// ByID is set if the table finds its columns by field id, not by name.
	ByID bool
}

// SchemaOf returns the Schema of a table's version, which may be nil.
func SchemaOf(s *lakehouse.Snapshot) Schema {
	if s == nil {
		return Schema{}
	}
	return Schema{s.Schema(), s.ColumnMapping() == "id"}
}

// Open is Schema.Open for a table's version, which may be nil.
func Open(ctx context.Context, store storage.Store, name string, version *lakehouse.Snapshot) (*File, error) {
	return SchemaOf(version).Open(ctx, store, name)
}

// Open reads a file's footer.
func (s Schema) Open(ctx context.Context, store storage.Store, name string) (*File, error) {
	stored, err := store.Open(ctx, name)
	if err != nil {
		return nil, err
	}
	f, err := s.OpenStored(stored)
	if err != nil {
		_ = stored.Close()
	}
	return f, err
}

// OpenStored is Open for a file that is already open. It leaves that open if it fails.
func (s Schema) OpenStored(stored storage.File) (_ *File, err error) {
	f := &File{Stored: stored}
	defer func() { f.guard(recover(), &err) }()
	f.parquet, f.footer, err = lz4view.Open(stored, stored.Info().Size, parquet.ReadBufferSize(256<<10))
	if err != nil {
		return nil, err
	}
	w := walker{file: f, rest: f.parquet.Metadata().Schema[1:], byID: s.ByID}
	calendar := fileschema.CalendarOf(f.footer.KeyValueMetadata)
	for range f.parquet.Metadata().Schema[0].NumChildren.V {
		w.field(Leaf{calendar: calendar}, s.Fields)
	}
	return f, nil
}

// guard makes a decoder's errors and panics, which can quote values, safe to report.
func (f *File) guard(panicked any, err *error) {
	if panicked != nil {
		*err = errors.New("it is malformed")
	}
	if unfetched := storage.FetchError(f.Stored); unfetched != nil {
		*err = unfetched // whatever the decoder made of it
		return
	}
	if fault.Is(*err, fault.Unavailable) {
		*err = fault.From(*err) // a full disk is no damage to the file, and may pass
	}
	if coded := (*fault.Error)(nil); *err != nil && !errors.As(*err, &coded) && !errors.Is(*err, context.Canceled) {
		*err = fault.New(fault.Corrupt, "cannot read %s as Parquet: %s", personal.Of(f.Stored.Info().Name), personal.Of((*err).Error()))
	}
}

// Close closes the file.
func (f *File) Close() error { return f.Stored.Close() }

// Rows counts the file's rows.
func (f *File) Rows() int64 { return f.parquet.NumRows() }

// Writer returns the created_by field of the file's footer.
func (f *File) Writer() string { return f.parquet.Metadata().CreatedBy }

// walker turns the footer's flat list of schema elements into leaves.
type walker struct {
	file    *File
	rest    []format.SchemaElement
	byID    bool
	indexed int
}

// field reads a named element, which is one of fields if the table still has it.
func (w *walker) field(at Leaf, fields []lakehouse.Field) {
	e := &w.rest[0]
	name, physical, t := e.Name, e.Name, &lakehouse.Type{}
	for _, f := range fields {
		if w.byID && f.ID == int(e.FieldID) || !w.byID && strings.EqualFold(f.Physical, e.Name) {
			name, physical, t = f.Name, f.Physical, &f.Type
		}
	}
	if at.Steps == nil {
		at.Column = strings.ToLower(physical)
	}
	w.node(at, strings.ToLower(name), t)
}

// node reads an element and all below it. An empty name adds no step.
func (w *walker) node(at Leaf, name string, t *lakehouse.Type) {
	e := w.enter(&at, name)
	if t == nil {
		t = &lakehouse.Type{}
	}
	children, converted := int(e.NumChildren.V), e.ConvertedType
	_, isList := e.LogicalType.Value.(*format.ListType)
	_, isMap := e.LogicalType.Value.(*format.MapType)
	isVariant, guessed := w.holdsVariant(e, t)
	switch {
	case children == 0 && e.Type.Valid:
		at.index, at.element, at.Text = w.indexed, e, isText(e)
		w.file.Leaves, w.indexed = append(w.file.Leaves, &at), w.indexed+1
	case children == 1 && (isList || converted.Valid && converted.V == deprecated.List):
		if wrapper := w.rest[0]; wrapper.NumChildren.V == 1 && wrapper.Name != "array" && !strings.HasSuffix(wrapper.Name, "_tuple") {
			w.enter(&at, "")
		}
		w.node(at, "", t.Element)
	case children == 1 && w.rest[0].NumChildren.V == 2 && (isMap || converted.Valid && converted.V == deprecated.Map):
		w.enter(&at, "")
		w.node(at, "<key>", t.Key)
		w.node(at, "<value>", t.Element)
	case isVariant:
		w.variant(at, e, guessed)
	default:
		for range children {
			w.field(at, t.Fields)
		}
	}
}

func (w *walker) enter(at *Leaf, name string) *format.SchemaElement {
	e := &w.rest[0]
	w.rest = w.rest[1:]
	if e.RepetitionType.V != format.Required {
		at.def++
	}
	if e.RepetitionType.V == format.Repeated {
		at.rep++
	}
	if name != "" {
		at.Steps = append(at.Steps[:len(at.Steps):len(at.Steps)], Step{name, at.def, at.rep, e.RepetitionType.V == format.Optional})
	}
	return e
}

package rights

import (
	"context"
	"maps"
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/privacy/rows"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// storedColumn is what the person's live rows of a table hold in one column.
type storedColumn struct {
	field    lakehouse.Field
	position int
	path     string
	values   map[rows.Address]any
	// mixed marks the rows in which the column holds other people's values too.
	mixed map[rows.Address]bool
}

// read reads the column of a place, in the rows that are about the person or list them there.
func (j *job) read(ctx context.Context, p *gate.Permit, f *subjects.Folder, place catalog.Place) (*storedColumn, error) {
	col := &storedColumn{path: place.Path, values: map[rows.Address]any{}, mixed: map[rows.Address]bool{}}
	var current bool
	if col.field, current = f.Field(place.Column); !current {
		return col, nil
	}
	col.position = slices.IndexFunc(f.Snapshot.Schema(), func(field lakehouse.Field) bool { return tables.Key(field) == place.Column })
	for file, h := range f.Hits() {
		if h.Live && len(h.Verdicts) > 0 && (h.Verdicts[0].About() || h.Verdicts[0].Relation == subjects.Mentioning) {
			col.mixed[rows.Address{File: int64(file.Live), Row: h.Row}] = !f.Shows(h.Verdicts[0], place.Column)
		}
	}
	return col, rows.ReadStored(ctx, p, f, slices.Collect(maps.Keys(col.mixed)), []int{col.position}, func(at rows.Address, row []any) {
		col.values[at] = row[0]
	})
}

// each calls correct on the person's values in one row of a column, and returns the column's new value. If the
// column also holds other people's values, only the person's identities count as theirs.
func (j *job) each(c *store.Correction, col *storedColumn, at rows.Address,
	correct func(stored *string) (right *string, changed bool)) any {
	isIdentity := func(value *string) bool {
		return value != nil && slices.ContainsFunc(j.kinds(c), func(kind string) bool { return j.Record.Person.HasIdentity(kind, *value) })
	}
	t := tables.SQLType(col.field.Type)
	return values.Edit{Path: col.path, Correct: func(stored *string) (*string, bool) {
		if col.mixed[at] && (!isIdentity(stored) || col.path == "" && !t.IsNested() && t.Kind != types.KindVariant) {
			return nil, false
		}
		return correct(stored)
	}}.Value(col.values[at], t)
}

// edits is a column's new values.
type edits struct {
	*storedColumn
	// rows has the new values. count is how many scalar values inside them changed.
	rows  map[rows.Address]any
	count int64
}

// edits gives the new value for each of the person's rows whose copy is wrong.
func (j *job) edits(ctx context.Context, p *gate.Permit, c *store.Correction, copied copyOf, f *subjects.Folder) (edits, error) {
	col, err := j.read(ctx, p, f, copied.Place)
	made, others := edits{storedColumn: col, rows: map[rows.Address]any{}}, 0
	for at := range col.values {
		before, differs := made.count, false
		value := j.each(c, col, at, func(stored *string) (right *string, known bool) {
			if err == nil {
				right, known, err = j.rightValue(ctx, c, copied, stored)
			}
			if differs = differs || !known && stored != nil; !known || err != nil {
				return nil, false
			}
			if right, err = col.spell(right); err != nil || same(right, stored) {
				return nil, false
			}
			made.count++
			return right, true
		})
		if made.count > before {
			made.rows[at] = value
		} else if differs && c.Old == nil && !copied.original && !copied.presumed {
			others++
		}
	}
	if others > 0 {
		j.addKept(report.Finding{Place: f.ColumnName(copied.Place),
			Cause: report.Counted(others, "rows of the person's hold another value than the one corrected, and will be left alone")})
	}
	return made, err
}

// spell gives a value as it would read once it is stored at the column's path.
func (col *storedColumn) spell(value *string) (*string, error) {
	t, _ := values.TypeAt(tables.SQLType(col.field.Type), col.path)
	if value == nil || t.IsNested() || t.Kind == types.KindVariant {
		return value, nil
	}
	cast, err := types.Cast(*value, types.String, t)
	if err != nil {
		return nil, fault.New(fault.Data, "the right value is no %s", t)
	}
	return new(types.Text(cast, t)), nil
}

func (j *job) update(ctx context.Context, p *gate.Permit, f *subjects.Folder, e edits, sealed bool) error {
	changes := rows.Addressed()
	changes.Columns = append(changes.Columns, bind.Column{Name: "v", Type: tables.StoredType(e.field.Type)})
	for at, value := range e.rows {
		changes.Rows = append(changes.Rows, []any{at.File, at.Row, value})
	}
	q, err := bind.OwnSQL(ctx, bind.Session{}, bind.Inputs{"changes": changes}, "SELECT f, r, 0, v FROM changes")
	if err != nil {
		return err
	}
	err = tables.Commit(ctx, p, f.Snapshot, f.WriteOptions(), tables.Operation{Name: "RECTIFY"},
		func(w *tables.Writer) error {
			return w.Apply(ctx, tables.ChangeSet{Rows: q, Sealed: sealed, Stored: true,
				Clauses: []tables.Clause{{Verb: tables.Update, Columns: []int{e.position}}}})
		})
	if err == nil {
		j.Record.Table(f.ID).Corrected += e.count
	}
	return err
}

package tables

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/lakehouse"
)

// Verb is what a Clause does to a row.
type Verb int

// The verbs.
const (
	Delete Verb = iota
	Update
	Insert
	// Skip marks a row that is deliberately not inserted. The write counts it in Skipped, and still commits.
	Skip
)

// Clause is one kind of change, like a WHEN clause of MERGE.
type Clause struct {
	Verb Verb
	// Columns are the schema indexes of the columns that an update or an insert sets.
	Columns []int
}

// ChangeSet describes row-level deletes, updates and inserts against the write's base snapshot.
type ChangeSet struct {
	// Rows has one row for each change. Its columns are FileColumn and RowColumn from the base's Relation
	// (NULL for an insert), an index into Clauses, and then a value for each column of each clause in turn. A
	// row's values for the other clauses are ignored.
	Rows    *plan.Query
	Clauses []Clause
	// Repeats lets Rows list a table row several times, provided that every one of those changes is a delete.
	Repeats bool
	// Sparse says that few rows of each file change, so it is cheaper to copy the untouched Parquet pages
	// than to rewrite the file.
	Sparse bool
	// Sealed promises that the values for sealed columns are already hashed or tokenized.
	Sealed bool
	// Stored says that the values have their StoredType.
	Stored bool
}

const clauseColumn = "govd$clause"

// applyState holds the state of one call of Apply.
type applyState struct {
	*Writer
	ChangeSet
	changes staged
	// values has the staged columns of each clause.
	values [][]lakehouse.Field
	// raw has, for each clause, the schema indexes of the columns whose values must still be hashed or
	// tokenized.
	raw [][]int
	// hits has the deletes and updates, with one row for each table row that they change.
	hits *bind.Relation
}

// Apply makes a set of changes, rewriting only the files that hold a changed row.
// Columns that an update does not set keep their stored values. It may be called
// once in a write.
func (w *Writer) Apply(ctx context.Context, set ChangeSet) error {
	a := &applyState{Writer: w, ChangeSet: set}
	if err := a.stageChanges(ctx); err != nil || len(a.changes.files) == 0 {
		return err
	}
	perFile, err := a.countHits(ctx)
	if err != nil {
		return err
	}
	if len(perFile) > 0 {
		if err := a.changeRows(ctx, perFile); err != nil {
			return err
		}
	}
	for i, clause := range set.Clauses {
		if clause.Verb == Skip {
			counts, err := a.collect(ctx, inputs{"s": a.changes.relation(asStored)},
				"SELECT count(*) FROM s WHERE %s = %d", quote(clauseColumn), i)
			if err != nil {
				return err
			}
			w.Skipped += counts[0][0].(int64)
		}
		if clause.Verb != Insert {
			continue
		}
		q, err := w.query(ctx, inputs{"s": a.changes.relation(asValues)}, "SELECT %s FROM s WHERE %s = %d",
			columnList("", a.values[i]), quote(clauseColumn), i)
		if err == nil {
			err = w.insert(ctx, q, clause.Columns, a.raw[i])
		}
		if err != nil {
			return err
		}
	}
	return nil
}

var addressFields = []lakehouse.Field{helper(FileColumn, "long"), helper(RowColumn, "long")}

func sameRow(a, b string) string {
	return fmt.Sprintf("%[1]s.%[3]s = %[2]s.%[3]s AND %[1]s.%[4]s = %[2]s.%[4]s", a, b, quote(FileColumn), quote(RowColumn))
}

// stageChanges runs the caller's plan exactly once, since it may not give the
// same rows twice.
func (a *applyState) stageChanges(ctx context.Context) error {
	fields := append(slices.Clone(addressFields), helper(clauseColumn, "integer"))
	declared := SQLFields(fields)
	for i, clause := range a.Clauses {
		var values []lakehouse.Field
		if a.raw = append(a.raw, nil); !a.Sealed {
			var err error
			if a.raw[i], err = a.rawColumns(a.Rows, len(fields), clause.Columns); err != nil {
				return err
			}
		}
		for _, column := range clause.Columns {
			f := a.Schema()[column]
			if clause.Verb == Update && f.Text(IdentityStartKey) != "" {
				return fault.New(fault.Invalid, "the identity column %s cannot be updated", personal.Of(f.Name))
			}
			declared = append(declared, form(a.Stored).fields([]lakehouse.Field{f})...)
			f.Name = fmt.Sprintf("govd$value%d_%d", i, column)
			f.Physical, f.ID, f.Type = f.Name, 0, withoutIDs(f.Type)
			values = append(values, f)
		}
		a.values, fields = append(a.values, values), append(fields, values...)
	}
	q, err := bind.Assign(a.Rows, declared)
	if err == nil {
		a.changes, err = a.stage(ctx, q, fields)
	}
	return err
}

// clausesThat returns a SQL condition that selects the staged changes whose clause has the given verb.
func (a *applyState) clausesThat(verb Verb) string {
	places := []string{"-1"}
	for i, clause := range a.Clauses {
		if clause.Verb == verb {
			places = append(places, fmt.Sprint(i))
		}
	}
	return quote(clauseColumn) + " IN (" + strings.Join(places, ", ") + ")"
}

// countHits returns the number of rows deleted or updated in each file, by the file's index in the base
// snapshot. It also sets a.hits, and refuses an ambiguous change, such as two updates of one row.
func (a *applyState) countHits(ctx context.Context) (map[int]int64, error) {
	in := inputs{"s": a.changes.relation(asStored)}
	hits := "SELECT * FROM s WHERE " + a.clausesThat(Update) + " OR " + a.clausesThat(Delete)
	counts, err := a.collect(ctx, in, "SELECT %s, count(*), count(DISTINCT %s), count(CASE WHEN %s THEN 1 END), "+
		"count(DISTINCT CASE WHEN %s THEN %[2]s END) FROM (%[5]s) h GROUP BY 1",
		quote(FileColumn), quote(RowColumn), a.clausesThat(Update), a.clausesThat(Delete), hits)
	if err != nil {
		return nil, err
	}
	perFile, repeated := map[int]int64{}, false
	for _, row := range counts {
		place, ok := row[0].(int64)
		listed, distinct, updated, deleted := row[1].(int64), row[2].(int64), row[3].(int64), row[4].(int64)
		if !ok || place < 0 || place >= int64(len(a.base.Files())) {
			return nil, fault.New(fault.Internal, "a change addresses no file of the table")
		}
		if repeated = repeated || listed > distinct; repeated && !a.Repeats || updated+deleted > distinct {
			return nil, fault.New(fault.Data, "several source rows match one row of the target, so the result would "+
				"be ambiguous; remove the duplicates from the source")
		}
		perFile[int(place)] = distinct
		a.Updated, a.Deleted = a.Updated+updated, a.Deleted+deleted
	}
	if repeated {
		hits += fmt.Sprintf(" QUALIFY row_number() OVER (PARTITION BY %s ORDER BY %s) = 1", columnList("", addressFields),
			quote(clauseColumn))
	}
	q, err := a.query(ctx, in, "%s", hits)
	a.hits = &bind.Relation{Plan: q}
	return perFile, err
}

func (a *applyState) changeRows(ctx context.Context, perFile map[int]int64) error {
	if a.base.Metadata().Enabled("delta.appendOnly") {
		return lakehouse.ErrAppendOnly
	}
	places := slices.Sorted(maps.Keys(perFile))
	var survivors []oldFile
	for _, place := range places {
		f, err := a.oldFile(ctx, place, a.base.Files()[place])
		if err != nil {
			return missingIsDamage(err)
		}
		if a.removed = append(a.removed, f.Add); f.rows != perFile[place] {
			f.rows -= perFile[place]
			survivors = append(survivors, f)
		}
	}
	a.needsChangeFiles = len(survivors) > 0 || a.Updated > 0
	taken, err := a.spliceOut(ctx, survivors)
	if err != nil {
		return err
	}
	survivors = slices.DeleteFunc(survivors, func(f oldFile) bool { return taken[f.place] != "" })
	var touched []oldFile
	for _, place := range places {
		touched = append(touched, oldFile{Add: a.base.Files()[place], place: place, excerpt: taken[place]})
	}
	old, err := a.oldRows(ctx, touched)
	if err != nil {
		return err
	}
	var updated staged
	if a.Updated > 0 {
		updated, err = a.update(ctx, old)
	} else {
		err = a.noteChanges(ctx, inputs{"t": old, "h": a.hits}, "SELECT %s, 'delete' FROM t SEMI JOIN h ON %s",
			columnList("t.", a.Schema()), sameRow("t", "h"))
	}
	if err != nil {
		return err
	}
	return a.rewriteAround(ctx, survivors, a.hits, updated)
}

func (w *Writer) noteChanges(ctx context.Context, in inputs, format string, args ...any) error {
	q, err := w.query(ctx, in, format, args...)
	w.changes = append(w.changes, q)
	return err
}

// update stages the new values of the updated rows, and records the deleted and updated rows for the change
// data feed.
func (a *applyState) update(ctx context.Context, old *bind.Relation) (after staged, err error) {
	carried := a.rowFields()
	extra := slices.Concat(append(slices.Clone(a.values), []lakehouse.Field{helper(clauseColumn, "integer")})...)
	q, err := a.query(ctx, inputs{"t": old, "h": a.hits}, "SELECT %s, %s FROM t JOIN h ON %s", columnList("t.", carried),
		columnList("h.", extra), sameRow("t", "h"))
	if err != nil {
		return after, err
	}
	before, err := a.stage(ctx, q, slices.Concat(carried, extra))
	if err != nil {
		return after, err
	}
	if err := checkRowCount(rowsIn(before.files), a.Updated+a.Deleted); err != nil {
		return after, err
	}
	if q, err = a.afterImages(ctx, before, carried); err != nil {
		return after, err
	}
	if after, err = a.admit(wholeRows(ctx), q, carried, asStored,
		func(ctx context.Context, q *plan.Query, fields []lakehouse.Field) (staged, error) {
			rows, err := a.stage(ctx, q, fields)
			return rows, withoutValues(err)
		}); err != nil {
		return after, err
	}
	if rowsIn(after.files) != a.Updated {
		return after, fault.New(fault.Data, "the update would make a row that of someone who was erased; nothing was changed")
	}
	return after, a.noteChanges(ctx, inputs{"b": before.relation(asStored), "a": after.relation(asStored)},
		"SELECT %s, CASE WHEN %s THEN 'delete' ELSE 'update_preimage' END FROM b UNION ALL SELECT %[1]s, 'update_postimage' FROM a",
		columnList("", a.Schema()), a.clausesThat(Delete))
}

func (a *applyState) afterImages(ctx context.Context, before staged, fields []lakehouse.Field) (*plan.Query, error) {
	var updates []*plan.Query
	for i, clause := range a.Clauses {
		if clause.Verb != Update {
			continue
		}
		var items, assigned []string
		for column, f := range fields {
			item := quote(f.Name)
			if at := slices.Index(clause.Columns, column); at >= 0 {
				item, assigned = quote(a.values[i][at].Name), append(assigned, f.Name)
			} else if f.Name == commitVersionColumn {
				item = "NULL"
			}
			items = append(items, item)
		}
		q, err := a.query(ctx, inputs{"b": before.relation(asStored)}, "SELECT * FROM b WHERE %s = %d", quote(clauseColumn), i)
		if err == nil {
			q, err = a.project(ctx, &bind.Relation{Plan: q}, items, fields, asStored)
		}
		if err == nil && len(a.raw[i]) > 0 && a.options.Suppress != nil {
			q, err = a.options.Suppress(wholeRows(ctx), q, a.Schema())
		}
		if err == nil {
			q, err = a.seal(ctx, q, Indexes(len(fields)), a.raw[i])
		}
		if err == nil {
			q, err = a.generate(ctx, q, fields, asStored, func(column int) bool {
				return !slices.Contains(clause.Columns, column) && GeneratedFrom(fields[column], assigned...)
			})
		}
		if err != nil {
			return nil, err
		}
		updates = append(updates, q)
	}
	return a.union(ctx, updates, fields)
}

func (w *Writer) union(ctx context.Context, parts []*plan.Query, fields []lakehouse.Field) (*plan.Query, error) {
	in, selects := inputs{}, make([]string, len(parts))
	for i, part := range parts {
		name := fmt.Sprint("part", i)
		in[name], selects[i] = named(part, fields), "SELECT * FROM "+name
	}
	return w.query(ctx, in, "%s", strings.Join(selects, " UNION ALL "))
}

// changeFiles writes the commit's change data files, if the table has a change data feed and this write needs
// them.
func (w *Writer) changeFiles(ctx context.Context) ([]*newFile, error) {
	if !w.needsChangeFiles || !w.table.ChangeDataFeed() {
		return nil, nil
	}
	if len(w.inserted) > 0 {
		if err := w.noteChanges(ctx, inputs{"t": w.insertedFiles().relation(asStored)}, "SELECT *, 'insert' FROM t"); err != nil {
			return nil, err
		}
	}
	fields := append(slices.Clone(w.Schema()), helper(ChangeTypeColumn, "string"))
	q, err := w.union(ctx, w.changes, fields)
	if err != nil {
		return nil, err
	}
	rows, err := w.store(ctx, q, fields)
	if err != nil {
		return nil, err
	}
	return rows.files, checkRowCount(rowsIn(rows.files), w.Inserted+w.Deleted+2*w.Updated)
}

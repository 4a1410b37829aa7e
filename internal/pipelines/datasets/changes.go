package datasets

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/tables"
)

// The columns that APPLY CHANGES adds: the first for SCD type 1, the others for type 2.
const (
	sequenceColumn = statePrefix + "sequence"
	startColumn    = "__START_AT"
	endColumn      = "__END_AT"
	// deletedAtColumn is the sequence in the table of deletes.
	deletedAtColumn = "__DELETED_AT"
)

// asChanges adds to an APPLY CHANGES flow the columns in which its table keeps the sequence.
func (f *flow) asChanges(ctx context.Context) error {
	n := len(f.fields) - 2
	if f.fields[n+1].Type.Kind != types.KindBoolean {
		return fault.New(fault.Invalid, "APPLY AS DELETE WHEN takes a condition")
	}
	sequence, added := f.fields[n].Type, []string{sequenceColumn}
	if f.fields = f.fields[:n]; f.Changes.History {
		added = []string{startColumn, endColumn}
	}
	for _, name := range added {
		if types.StructOf(f.fields...).FieldIndex(name) >= 0 {
			return fault.New(fault.Invalid, "APPLY CHANGES makes the column %s itself; leave it out with COLUMNS * EXCEPT", name)
		}
		f.fields = append(f.fields, types.Field{Name: name, Type: sequence})
	}
	c := compose(ctx)
	c.inputs["t"] = tables.Positional(f.rows)
	f.rows = c.define("t", "SELECT %s%s, coalesce(c%d, false) FROM t", columnList(n), strings.Repeat(fmt.Sprint(", c", n), len(added)), n+1)
	return c.err
}

// applyChanges recomputes the rows of each key in the batch from everything known about that key: the table's rows,
// earlier deletes and the batch. The result depends only on the set of events, so events may arrive out of order or
// more than once.
func (b *batch) applyChanges(ctx context.Context) error {
	n, fields := len(b.places), types.StructOf(b.produced()...)
	sequence, keys := max(fields.FieldIndex(sequenceColumn), fields.FieldIndex(startColumn)), each(b.keyColumns, "c%d", ", ")
	if err := b.requireNoOtherColumns(); err != nil {
		return err
	} else if err := b.declareKey(ctx); err != nil {
		return err
	}
	counts, err := b.queryRow("SELECT count_if(%s OR c%d IS NULL), count_if(c%d) FROM kept",
		each(b.keyColumns, "c%d IS NULL", " OR "), sequence, n)
	if err != nil {
		return err
	}
	if unplaced, _ := counts[0].(int64); unplaced > 0 {
		return fault.New(fault.Data, "%d changes have a NULL key or sequence; leave them out with WHERE or an expectation", unplaced)
	}
	deletes, _ := counts[1].(int64)
	if err := b.recordDeletes(ctx, sequence, deletes > 0); err != nil {
		return err
	}
	b.present()
	b.define("old", "SELECT * FROM present p SEMI JOIN kept k ON %s", b.sameKey("p", "k"))
	b.define("events", "SELECT * FROM kept UNION ALL SELECT %s, false FROM old UNION ALL SELECT * "+
		"FROM deletes d SEMI JOIN kept k ON %s", columnList(n), b.sameKey("d", "k"))
	// Of two events with one sequence, a delete wins.
	values := tables.Indexes(n)
	if !b.changes.History {
		b.define("versions", "SELECT * FROM events QUALIFY row_number() OVER (PARTITION BY %s ORDER BY c%d DESC, c%d DESC, %s) = 1",
			keys, sequence, n, b.tieBreak(values))
	} else {
		end := fields.FieldIndex(endColumn)
		b.define("events", "SELECT * FROM events QUALIFY row_number() OVER (PARTITION BY %s, c%d ORDER BY c%d DESC, %s) = 1",
			keys, sequence, n, b.tieBreak(slices.Delete(values, end, end+1)))
		items := strings.Split(columnList(n+1), ", ")
		items[end] = fmt.Sprintf("lead(c%d) OVER (PARTITION BY %s ORDER BY c%[1]d)", sequence, keys)
		b.define("versions", "SELECT %s FROM events", strings.Join(items, ", "))
	}
	return b.replaceRows(true, "SELECT c%d, c%d, 0, %s FROM old UNION ALL SELECT NULL, NULL, 1, %s "+
		"FROM versions WHERE NOT c%[1]d", n, n+1, columnList(n), columnList(n))
}

// declareKey makes KEYS the primary key of an empty table that has none. Erasure uses that key to find a person's
// rows that carry another identity of theirs, or none.
func (b *batch) declareKey(ctx context.Context) error {
	if len(b.table.Files()) > 0 {
		return nil
	}
	key := catalog.Key{Table: b.table.Object.ID, Name: catalog.AppliedKeys}
	for _, i := range b.keyColumns {
		key.Columns = append(key.Columns, tables.Key(b.schema[b.places[i]]))
	}
	return b.permit.Update(ctx, func(ctx context.Context, tx *metastore.Tx) error {
		keys, err := catalog.Keys(ctx, tx, key.Table)
		if err != nil || slices.ContainsFunc(keys, func(k catalog.Key) bool { return k.Parent == "" }) {
			return err
		}
		return catalog.AddKey(ctx, tx, key)
	})
}

// requireNoOtherColumns refuses a table column that the flows do not fill, since rewriting a row would lose its
// value.
func (b *batch) requireNoOtherColumns() error {
	for place, f := range b.schema {
		if !slices.Contains(b.places, place) && f.Text(tables.GeneratedKey) == "" && b.outcome.Mode != Full {
			return fault.New(fault.Invalid, "APPLY CHANGES gives no value for the column %s; add it to COLUMNS, or drop it", f.Name)
		}
	}
	return nil
}

// recordDeletes defines the relation "deletes", which has the deletes of earlier batches in the columns of "kept",
// and commits this batch's deletes to the companion table. Without them, a late event would bring a deleted row back.
// They hold only keys and sequences, and are never recorded twice.
func (b *batch) recordDeletes(ctx context.Context, sequence int, hasRows bool) error {
	t, err := b.companion(ctx, deletesRole)
	if err != nil {
		return err
	}
	items, from, n := make([]string, len(b.places)), " FROM earlier", len(b.places)
	if b.inputs["earlier"] = tables.Numbered(t.Relation()); len(t.Files()) == 0 || b.outcome.Mode == Full {
		from = " WHERE false"
	}
	for i, place := range b.places {
		name := b.schema[place].Name
		if i == sequence {
			name = deletedAtColumn
		}
		value := "NULL"
		if column, absent := tablewrite.Column(t.Schema(), name); absent == nil && from == " FROM earlier" {
			value = fmt.Sprint("c", column)
		}
		items[i] = fmt.Sprintf("CAST(%s AS %s) AS v%d", value, tables.Loosened(tables.SQLFields(b.schema)[place]).Type, i)
	}
	b.define("deletes", "SELECT %s, true%s", strings.Join(items, ", "), from)
	fresh := b.define("fresh", "SELECT DISTINCT %s, c%d FROM kept k ANTI JOIN deletes d ON %s "+
		"AND k.c%[2]d = d.c%[2]d WHERE c%[4]d", each(b.keyColumns, "c%d", ", "), sequence, b.sameKey("k", "d"), n)
	if b.err != nil || !hasRows && (b.outcome.Mode != Full || len(t.Files()) == 0) {
		return b.err
	}
	var keys []int
	for _, i := range b.keyColumns {
		keys = append(keys, b.places[i])
	}
	at := types.Field{Name: deletedAtColumn, Type: tables.SQLType(b.schema[b.places[sequence]].Type)}
	return b.commitCompanion(ctx, t, keys, []types.Field{at}, 0,
		func(w *tables.Writer, places []int) error { return w.Insert(ctx, fresh, places) })
}

// tieBreak returns an ORDER BY expression on the rows' content, so that no result depends on the order of arrival.
func (b *batch) tieBreak(columns []int) string {
	return "to_json(struct(" + each(columns, "c%d", ", ") + "))"
}

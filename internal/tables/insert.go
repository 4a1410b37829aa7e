package tables

import (
	"context"
	"fmt"
	"math/big"
	"slices"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/lakehouse"
)

// Insert adds a plan's rows. columns gives the schema index of each of the plan's columns. The table's other
// columns get their default, generated or identity value, or NULL.
func (w *Writer) Insert(ctx context.Context, q *plan.Query, columns []int) error {
	raw, err := w.rawColumns(q, 0, columns)
	if err != nil {
		return err
	}
	return w.insert(ctx, q, columns, raw)
}

func (w *Writer) sealInserted(ctx context.Context, q *plan.Query, columns, raw []int) (_ *plan.Query, err error) {
	if len(raw) > 0 && w.options.Suppress != nil {
		if q, err = w.suppressAhead(ctx, q, columns); err != nil {
			return nil, err
		}
	}
	return w.seal(ctx, q, columns, raw)
}

func (w *Writer) insert(ctx context.Context, q *plan.Query, columns, raw []int) error {
	schema := w.Schema()
	given := make([]lakehouse.Field, len(columns))
	for i, column := range columns {
		if given[i] = schema[column]; given[i].Text(IdentityManualKey) == "false" {
			return fault.New(fault.Invalid, "%s is GENERATED ALWAYS AS IDENTITY and takes no value; "+
				"leave it out of the column list", personal.Of(given[i].Name))
		}
	}
	q, err := bind.Assign(q, SQLFields(given))
	if err == nil {
		q, err = w.sealInserted(ctx, q, columns, raw)
	}
	if err != nil {
		return err
	}
	var numbered []int
	items := make([]string, len(schema))
	for i, f := range schema {
		switch {
		case slices.Contains(columns, i):
			items[i] = quote(f.Name)
		case f.Text(IdentityStartKey) != "":
			next, step, err := nextIdentity(f)
			if err != nil {
				return err
			}
			items[i] = fmt.Sprintf("CAST(%d AS BIGINT) + (CAST(row_number() OVER (ORDER BY NULL) AS BIGINT) - 1) * %d", next, step)
			numbered = append(numbered, i)
		case f.Text(DefaultKey) != "":
			if items[i], err = expression(f.Text(DefaultKey)); err != nil {
				return err
			}
		default:
			items[i] = "NULL"
		}
	}
	if q, err = w.project(ctx, named(q, given), items, schema, asValues); err != nil {
		return err
	}
	if q, err = w.generate(ctx, q, schema, asValues, func(i int) bool { return !slices.Contains(columns, i) }); err != nil {
		return err
	}
	rows, err := w.add(ctx, q)
	if err != nil {
		return err
	}
	return w.raiseIdentityMarks(ctx, rows, numbered)
}

// Copy adds rows that have every column's value already, identity columns too.
func (w *Writer) Copy(ctx context.Context, q *plan.Query) error {
	columns := Indexes(len(w.Schema()))
	raw, err := w.rawColumns(q, 0, columns)
	if err == nil {
		q, err = bind.Assign(q, SQLFields(w.Schema()))
	}
	if err == nil {
		q, err = w.sealInserted(ctx, q, columns, raw)
	}
	if err == nil {
		_, err = w.add(ctx, q)
	}
	return err
}

// Indexes lists 0, 1 and so on, up to n-1.
func Indexes(n int) []int {
	all := make([]int, n)
	for i := range all {
		all[i] = i
	}
	return all
}

// InsertedRows is the rows inserted so far, as they will be stored.
func (w *Writer) InsertedRows() *bind.Relation { return w.insertedFiles().relation(asValues) }

func (w *Writer) insertedFiles() staged {
	return staged{writer: w, fields: w.Schema(), files: w.inserted, partitioned: true}
}

func (w *Writer) add(ctx context.Context, q *plan.Query) (rows staged, err error) {
	if rows, err = w.admit(ctx, q, w.Schema(), asValues, w.store); err != nil {
		return rows, err
	}
	w.written, w.inserted = append(w.written, rows.files...), append(w.inserted, rows.files...)
	w.Inserted += rowsIn(rows.files)
	return rows, nil
}

type sink func(context.Context, *plan.Query, []lakehouse.Field) (staged, error)

// admit writes new or changed rows, all of which must pass through it. It drops the rows of erased people
// (see Options.Suppress), writes the rest, and checks what was written against the table's constraints.
func (w *Writer) admit(ctx context.Context, q *plan.Query, fields []lakehouse.Field, f form, write sink) (rows staged, err error) {
	var offered staged
	if w.options.Suppress != nil {
		if offered, err = w.stage(ctx, q, fields); err != nil {
			return rows, err
		}
		if q, err = w.query(ctx, inputs{"t": offered.relation(f)}, "SELECT * FROM t"); err != nil {
			return rows, err
		}
		if q, err = w.options.Suppress(ctx, q, w.Schema()); err != nil {
			return rows, err
		}
	}
	if rows, err = write(ctx, q, fields); err != nil {
		return rows, err
	}
	if w.options.Suppress != nil {
		w.Suppressed += rowsIn(offered.files) - rowsIn(rows.files)
	}
	return rows, w.check(ctx, rows.relation(asValues))
}

// project selects the SQL expressions in items from a relation, and casts each to the type of the matching
// field.
func (w *Writer) project(ctx context.Context, from *bind.Relation, items []string, fields []lakehouse.Field, f form) (*plan.Query, error) {
	for i, field := range fields {
		// The log cannot tell an empty partition value from NULL.
		if field.Type.Name == "string" && w.table.Partitioned(field.Physical) {
			items[i] = fmt.Sprintf("nullif(CAST(%s AS STRING), '')", items[i])
		}
		items[i] += " AS " + quote("govd$"+fmt.Sprint(i))
	}
	q, err := w.query(ctx, inputs{"t": from}, "SELECT %s FROM t", strings.Join(items, ", "))
	if err != nil {
		return nil, err
	}
	return bind.Assign(q, f.fields(fields))
}

// generate computes the generated columns for which stale returns true, and passes the other columns through.
func (w *Writer) generate(ctx context.Context, q *plan.Query, fields []lakehouse.Field, f form,
	stale func(column int) bool) (_ *plan.Query, err error) {
	items, changed := make([]string, len(fields)), false
	for i, field := range fields {
		items[i] = quote(field.Name)
		if formula := field.Text(GeneratedKey); formula != "" && stale(i) {
			if items[i], err = expression(formula); err != nil {
				return nil, err
			}
			changed = true
		}
	}
	if !changed {
		return q, nil
	}
	return w.project(ctx, named(q, fields), items, fields, f)
}

// nextIdentity is the first value of the column's series beyond its high-water mark.
func nextIdentity(f lakehouse.Field) (next, step int64, err error) {
	start, hasStart := new(big.Int).SetString(f.Text(IdentityStartKey), 10)
	stride, hasStride := new(big.Int).SetString(f.Text(IdentityStepKey), 10)
	mark, marked := new(big.Int).SetString(f.Text(IdentityMarkKey), 10)
	if !hasStart || !hasStride || stride.Sign() == 0 || !stride.IsInt64() || !marked && f.Text(IdentityMarkKey) != "" {
		return 0, 0, fault.New(fault.Corrupt, "the identity column %s has no valid start, step or high-water mark", personal.Of(f.Name))
	}
	if marked && mark.Cmp(start) != -stride.Sign() {
		taken := mark.Quo(mark.Sub(mark, start), stride)
		start.Add(start, taken.Mul(taken.Add(taken, big.NewInt(1)), stride))
	}
	if !start.IsInt64() {
		return 0, 0, fault.New(fault.Data, "the identity column %s has run out of values", personal.Of(f.Name))
	}
	return start.Int64(), stride.Int64(), nil
}

// raiseIdentityMarks records the new high-water marks of identity columns. That changes the table's metadata,
// so two writers that generated the same values conflict and cannot both commit.
func (w *Writer) raiseIdentityMarks(ctx context.Context, rows staged, columns []int) (err error) {
	if len(columns) == 0 || len(rows.files) == 0 {
		return nil
	}
	d := w.table.Definition()
	for _, i := range columns {
		furthest := "max"
		if strings.HasPrefix(d.Schema[i].Text(IdentityStepKey), "-") {
			furthest = "min"
		}
		mark, err := w.collect(ctx, inputs{"t": rows.relation(asValues)}, "SELECT %s(%s) FROM t", furthest, quote(d.Schema[i].Name))
		if err != nil {
			return err
		}
		d.Schema[i] = d.Schema[i].With(IdentityMarkKey, mark[0][0])
	}
	w.table, err = lakehouse.Define(w.table, d)
	return err
}

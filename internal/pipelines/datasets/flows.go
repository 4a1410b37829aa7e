package datasets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/infer"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements/load"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/tables"
)

// flow is one query into a dataset, bound to the source rows that this refresh must process.
type flow struct {
	*syntax.CreateFlow
	// rows has a column for each of fields. With APPLY CHANGES, one more says
	// whether the row is a delete.
	rows   *plan.Query
	fields []types.Field
}

// generation names the mark that counts full refreshes, each of which restarts every stream.
const generation = "generation"

// bindAll binds the flows into r.bound, and returns the streams of all flows. A flow that has no files to take its
// columns from is left out of r.bound.
func (r *refresh) bindAll(ctx context.Context) (streams []*stream, err error) {
	r.bound = nil
	for _, declared := range r.flows {
		in := &stream{Resolver: r.request.Resolver(), refresh: r, flow: declared}
		rows, err := r.request.BindWith(ctx, in, declared.Query)
		if streams = append(streams, in); errors.Is(err, load.ErrNoFiles) {
			continue
		}
		if err == nil {
			err = cmp.Or(in.check(rows), r.requireNames(rows))
		}
		if err == nil && in.files != nil {
			rows, err = in.files.Guard(ctx, r.request, r.table, rows,
				func(column string) bool { return r.outcome.Mode != Full || r.declares(column) })
		}
		var f *flow
		if err == nil {
			f, err = r.newFlow(ctx, declared, rows)
		}
		if err != nil && declared.Name != "" {
			return nil, fault.New(fault.From(err).Code, "the flow %s: %w", personal.Of(declared.Name), err)
		} else if err != nil {
			return nil, err
		}
		r.bound = append(r.bound, f)
	}
	if r.declaring {
		return streams, nil
	}
	return streams, r.requireTrusted(ctx)
}

// requireTrusted refuses a source whose name an untrusted creator has reused since the dataset was declared, or since
// its pipeline was last replaced.
func (r *refresh) requireTrusted(ctx context.Context) error {
	dataset := *r.table.Object
	if id := dataset.Dataset.Pipeline; id != "" {
		pipeline, err := catalog.ByID(ctx, r.request.DB(), id)
		if err != nil {
			return err
		}
		dataset.Trusts = slices.Concat(dataset.Trusts, pipeline.Trusts)
	}
	return r.request.RequireTrusted(ctx, &dataset)
}

// requireNames refuses to add a column that is named after a value. One that the table has may stay.
func (r *refresh) requireNames(rows *plan.Query) error {
	return r.request.RequireNames(slices.DeleteFunc(rows.Fields(), func(f types.Field) bool {
		return r.table.Snapshot != nil && types.StructOf(tables.SQLFields(r.table.Schema())...).FieldIndex(f.Name) >= 0
	})...)
}

// bindFlows finds the mistakes that a refresh would meet before it reads a row.
func (r *refresh) bindFlows(ctx context.Context) error {
	if _, err := r.bindAll(ctx); err != nil || len(r.bound) == 0 {
		return err
	}
	for _, f := range r.bound {
		if _, err := r.withExpectationFlags(ctx, f, r.produced()); err != nil {
			return err
		}
	}
	_, err := r.keys(r.produced())
	return err
}

func (r *refresh) newFlow(ctx context.Context, declared *syntax.CreateFlow, rows *plan.Query) (*flow, error) {
	f := &flow{declared, rows, rows.Fields()}
	for i, field := range f.fields {
		if types.StructOf(f.fields...).FieldIndex(field.Name) != i || isState(field.Name) {
			return nil, fault.New(fault.Invalid,
				"the column name %s is used twice, or is one of govd's own; choose another with AS", personal.Of(field.Name))
		}
	}
	if declared.Changes == nil {
		return f, nil
	}
	return f, f.asChanges(ctx)
}

// keys returns the indexes in fields of the key columns: those of DEDUPLICATE, or the KEYS of APPLY CHANGES.
func (r *refresh) keys(fields []types.Field) (places []int, err error) {
	names := r.Deduplicate
	if r.changes != nil {
		names = r.changes.Keys
	}
	for _, name := range names {
		i := types.StructOf(fields...).FieldIndex(name)
		if places = append(places, i); i < 0 {
			return nil, fault.New(fault.NotFound, "the key %s is not among the columns that the flows give", personal.Of(name))
		}
	}
	return places, nil
}

// prepareStreams decides what a streaming table takes in. Its result is nil if
// there is nothing to write.
func (r *refresh) prepareStreams(ctx context.Context) (tablewrite.Action, error) {
	if r.outcome.Mode = Incremental; r.Full {
		r.outcome = Outcome{Mode: Full, Reason: "it was asked for"}
		if err := r.Store.Holds().BeforeReplacing(ctx, r.table.Object); err != nil {
			return nil, err
		}
	}
	streams, err := r.bindAll(ctx)
	if err != nil {
		return nil, err
	}
	gap, err := r.interruptedFullRefresh(ctx)
	if err != nil {
		return nil, err
	}
	for _, s := range streams {
		gap = cmp.Or(gap, s.gap)
	}
	if gap != "" {
		// A full refresh is safe only if the sources still hold every row that was read from them before.
		if slices.ContainsFunc(streams, func(s *stream) bool { return s.files != nil || s.skips() }) {
			return nil, fault.New(fault.Conflict, "the stream cannot go on, since %s; refresh %s with FULL", gap, r.table.Object.FullName())
		}
		r.outcome = Outcome{Mode: Full, Reason: gap}
		if streams, err = r.bindAll(ctx); err != nil {
			return nil, err
		}
	}
	if r.outcome.Mode == Full {
		r.setMark(generation, r.mark(generation)+1)
	}
	var notes []string
	due := false
	for _, s := range streams {
		if err := s.advance(); err != nil {
			return nil, err
		}
		due, notes = due || s.due(), append(notes, s.notes()...)
	}
	r.outcome.Reason = cmp.Or(r.outcome.Reason, strings.Join(slices.Compact(notes), "; "))
	if !due && r.outcome.Mode != Full {
		r.outcome.Mode = Unchanged
		return nil, nil
	}
	if err := r.reshape(ctx, r.produced()); err != nil {
		return nil, err
	}
	write, err := r.prepareRows(ctx)
	return func(ctx context.Context, p *gate.Permit, w *tables.Writer) error {
		if err := write(ctx, p, w); err != nil {
			return err
		}
		for _, s := range streams {
			if s.files != nil && s.due() {
				txn, err := s.files.Record(ctx, p)
				if r.write.Operation.Txns = append(r.write.Operation.Txns, txn); err != nil {
					return err
				}
			}
		}
		return nil
	}, err
}

// prepareRows returns a function that checks the flows' rows against the expectations, and writes them to the table.
func (r *refresh) prepareRows(ctx context.Context) (tablewrite.Action, error) {
	fields := r.produced()
	places, flagged := placesOf(r.schema, fields), make([]*plan.Query, len(r.bound))
	keys, err := r.keys(fields)
	if len(r.bound) == 0 {
		return tablewrite.Nothing, nil
	} else if err != nil {
		return nil, err
	}
	for i, f := range r.bound {
		r.noteLineage(f)
		if flagged[i], err = r.withExpectationFlags(ctx, f, fields); err != nil {
			return nil, err
		} else if err := r.requireNoRounding(f); err != nil {
			return nil, err
		}
	}
	if keys == nil && !r.Materialized && slices.ContainsFunc(r.flows, distinct) {
		keys = tables.Indexes(len(fields))
	}
	return func(ctx context.Context, p *gate.Permit, w *tables.Writer) error {
		if len(flagged) == 1 && keys == nil && len(r.Expectations) == 0 {
			return w.Insert(ctx, flagged[0], places)
		}
		b := &batch{refresh: r, composer: compose(ctx), permit: p, writer: w, places: places, keyColumns: keys}
		if err := b.gather(ctx, flagged); err != nil {
			return err
		}
		if r.changes != nil {
			return b.applyChanges(ctx)
		}
		return b.append(ctx)
	}, nil
}

// batch is the rows of all flows that one refresh writes. Column i of the rows goes to table column places[i].
type batch struct {
	*refresh
	*composer
	permit     *gate.Permit
	writer     *tables.Writer
	places     []int
	keyColumns []int
}

// gather defines the relation "kept": the flows' rows without those of erased people, with their sealed columns
// hashed or tokenized, and filtered by the expectations. So neither the table nor a companion gets a raw or an erased
// value.
func (b *batch) gather(ctx context.Context, flagged []*plan.Query) (err error) {
	selects := make([]string, len(flagged))
	for i, q := range flagged {
		if q, err = b.writer.Protect(ctx, q, b.places); err != nil {
			return err
		}
		name := fmt.Sprint("flow", i)
		b.inputs[name], selects[i] = tables.Positional(q), "SELECT * FROM "+name
	}
	if b.stage("offered", "%s", strings.Join(selects, " UNION ALL ")); b.err != nil {
		return b.err
	}
	return b.enforce(ctx, len(b.inputs["offered"].Columns)-len(b.Expectations))
}

// stage is define for a query that is to run only once, however many others read it.
func (b *batch) stage(name, format string, args ...any) {
	if q := b.define(name, format, args...); b.err == nil {
		b.inputs[name], _, b.err = b.writer.Stage(b.ctx, q)
	}
}

// queryRow runs a query that gives one row.
func (b *batch) queryRow(format string, args ...any) ([]any, error) {
	q := b.define("row", format, args...)
	if b.err != nil {
		return nil, b.err
	}
	rows, err := b.writer.Collect(b.ctx, q)
	if err != nil {
		return nil, err
	}
	return rows[0], nil
}

// replaceRows applies a query's changes to the table: clause 0 deletes a row, and clause 1 inserts one.
func (b *batch) replaceRows(sealed bool, format string, args ...any) error {
	changes := b.define("changes", format, args...)
	if b.err != nil {
		return b.err
	}
	return b.writer.Apply(b.ctx, tables.ChangeSet{Rows: changes, Sealed: sealed,
		Clauses: []tables.Clause{{Verb: tables.Delete}, {Verb: tables.Insert, Columns: b.places}}})
}

// present defines the relation "present": the table's current rows, in the columns of the batch followed by each
// row's file and row number. A column that this refresh adds is NULL.
func (b *batch) present() {
	items := make([]string, len(b.places))
	for i, place := range b.places {
		f := b.schema[place]
		items[i] = "CAST(NULL AS " + tables.Loosened(types.Field{Type: tables.SQLType(f.Type)}).Type.String() + ")"
		if old, absent := tablewrite.Column(b.table.Schema(), f.Name); absent == nil && b.outcome.Mode != Full {
			items[i] = infer.Conform(fmt.Sprint("c", old), tables.SQLType(b.table.Schema()[old].Type),
				tables.Loosened(types.Field{Type: tables.SQLType(f.Type)}).Type)
		}
		items[i] += fmt.Sprint(" AS v", i)
	}
	if b.outcome.Mode == Full {
		b.define("present", "SELECT %s, 0L AS f, 0L AS r WHERE false", strings.Join(items, ", "))
		return
	}
	b.inputs["stored"] = tables.Numbered(b.table.Relation())
	b.define("present", "SELECT %s, f, r FROM stored", strings.Join(items, ", "))
}

func (b *batch) sameKey(left, right string) string {
	return each(b.keyColumns, left+".c%d <=> "+right+".c%d", " AND ")
}

func (b *batch) append(ctx context.Context) error {
	rows := b.define("rows", "SELECT %s FROM kept", columnList(len(b.places)))
	if b.keyColumns != nil {
		b.present()
		rows = b.define("rows", "SELECT * FROM (SELECT * FROM rows n ANTI JOIN present p ON %s) n "+
			"QUALIFY row_number() OVER (PARTITION BY %s ORDER BY NULL) = 1",
			b.sameKey("n", "p"), each(b.keyColumns, "c%d", ", "))
	}
	if b.err != nil {
		return b.err
	}
	return b.writer.Insert(ctx, rows, b.places)
}

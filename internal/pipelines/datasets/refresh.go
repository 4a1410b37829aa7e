package datasets

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/jobs"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// operation names a refresh's commit in the table's history.
const operation = "REFRESH"

// Options say how to refresh.
type Options struct {
	// Full empties the table, and reads every source from its start.
	Full bool
	// tablesOnly leaves new files for a later refresh.
	tablesOnly bool
	// columnsOnly adds the columns that the flows now give, and no row.
	columnsOnly bool
	// recompute, if set, is why a materialized view cannot use the change feed.
	recompute string
}

// refresh is one attempt to bring a dataset up to date.
type refresh struct {
	*Service
	*definition
	Options
	request *statements.Request
	table   *tablewrite.Table
	// trial binds the flows only to learn their columns.
	trial bool
	// declaring is set while a definition is checked. The trust check is skipped, since the author accepts the
	// current sources.
	declaring bool

	bound   []*flow
	outcome Outcome
	write   *tablewrite.Write
	// schema is the table's columns as the refresh will leave them.
	schema    []lakehouse.Field
	redefined *lakehouse.Snapshot
}

// Refresh brings a dataset up to date. The caller must already have authorized whoever asked for it.
func (s *Service) Refresh(ctx context.Context, o *catalog.Object, options Options) (outcome Outcome, err error) {
	err = jobs.WhenFree(ctx, s.Gate.DB, Lease(o.ID), func(ctx context.Context) (err error) {
		if o, err = catalog.ByID(ctx, s.Gate.DB, o.ID); err != nil {
			return err
		} else if o.Dataset == nil {
			return fault.New(fault.Conflict, "%v was dropped meanwhile", o)
		}
		outcome, err = s.attempt(ctx, o, options)
		// Fall back to recomputing: the change feed may have been purged, or may hold a since-deleted row on which
		// the query fails.
		if o.Dataset.Materialized && outcome.Mode == Incremental && (fault.Is(err, fault.Data) || fault.Is(err, fault.Corrupt)) {
			options.recompute = "the changes could not be read or applied"
			outcome, err = s.attempt(ctx, o, options)
		}
		if err == nil && outcome.Mode == Unchanged || ctx.Err() != nil {
			return err
		}
		return cmp.Or(err, s.Ended(ctx, o, outcome, err))
	})
	return outcome, err
}

func (s *Service) attempt(ctx context.Context, o *catalog.Object, options Options) (Outcome, error) {
	d, err := parseDefinition(o.Dataset.Statements)
	if err == nil {
		err = s.ensureCompanions(ctx, o, d)
	}
	if err != nil {
		return Outcome{}, err
	}
	last := &refresh{}
	err = s.asOwner(ctx, o, "refreshDataset", func(ctx context.Context, r *statements.Request) (gate.Step, error) {
		if err := cmp.Or(r.Require(ctx, acl.Modify, o), RequireOwner(ctx, r.Request, o)); err != nil {
			return gate.Step{}, err
		}
		return s.Store.Step(ctx, r, func(ctx context.Context) (_ *tablewrite.Write, err error) {
			last = &refresh{Service: s, definition: d, Options: options, request: r}
			if last.table, err = s.Store.Open(ctx, r, o); err != nil {
				return nil, err
			}
			err = last.prepare(ctx)
			return last.write, err
		})
	})
	return last.outcome, err
}

func (r *refresh) prepare(ctx context.Context) (err error) {
	var write tablewrite.Action
	r.write, r.schema = &tablewrite.Write{Table: r.table, Operation: tables.Operation{Name: operation}, Reloads: true}, r.table.Schema()
	switch {
	case r.columnsOnly:
		write, err = r.prepareColumns(ctx)
	case r.Materialized:
		write, err = r.prepareView(ctx)
	default:
		write, err = r.prepareStreams(ctx)
	}
	if err != nil {
		return err
	}
	r.request.Note("mode", r.outcome.Mode)
	r.write.Operation.Parameters = map[string]string{"mode": r.outcome.Mode}
	r.write.Do = func(ctx context.Context, p *gate.Permit, w *tables.Writer) error {
		if err := r.recordSources(ctx, p); err != nil || write == nil {
			return err
		}
		if r.outcome.Mode == Full {
			w.Clear()
		}
		if r.redefined != nil {
			if err := w.Define(ctx, r.redefined.Definition()); err != nil {
				return err
			}
		}
		return write(ctx, p, w)
	}
	r.write.Done = func(_ context.Context, _ *gate.Permit, w *tables.Writer) error {
		r.outcome.Inserted, r.outcome.Deleted, r.outcome.Suppressed = w.Inserted, w.Deleted, w.Suppressed
		return nil
	}
	return nil
}

// recordSources stores which tables the dataset reads, so that erasure knows which datasets to refresh. Lineage is
// not enough: count(*) has none.
func (r *refresh) recordSources(ctx context.Context, p *gate.Permit) error {
	known, err := metastore.Column[string](ctx, r.request.DB(), "SELECT source FROM dataset_sources WHERE dataset = ?", r.table.Object.ID)
	for _, read := range r.request.Tables() {
		if err == nil && !slices.Contains(known, read.Table.ID) {
			err = p.Update(ctx, func(ctx context.Context, tx *metastore.Tx) error {
				tx.Touch(metastore.Securable, r.table.Object.ID)
				_, err := tx.Exec(ctx, "INSERT INTO dataset_sources VALUES (?, ?) ON CONFLICT DO NOTHING", r.table.Object.ID, read.Table.ID)
				return err
			})
		}
	}
	return err
}

func (r *refresh) application(name string) string { return "govd/" + r.table.Object.ID + "/" + name }

// mark reads a named number that an earlier refresh stored in a txn action, or returns 0.
func (r *refresh) mark(name string) (n int64) {
	if r.table.Snapshot != nil {
		n, _ = r.table.Txn(r.application(name))
	}
	return n
}

// setMark commits a number together with the rows, if it has changed.
func (r *refresh) setMark(name string, n int64) {
	if n != r.mark(name) {
		r.write.Operation.Txns = append(r.write.Operation.Txns, lakehouse.Txn{AppID: r.application(name), Version: n})
	}
}

// composer binds govd's own SQL over relations. It keeps the first error, and
// does nothing after one.
type composer struct {
	ctx    context.Context
	inputs bind.Inputs
	err    error
}

func compose(ctx context.Context) *composer { return &composer{ctx: ctx, inputs: bind.Inputs{}} }

// define binds a query, and names its result for later ones, with columns c0, c1 and so on.
func (c *composer) define(name, format string, args ...any) (q *plan.Query) {
	if c.err != nil {
		return nil
	}
	if q, c.err = bind.OwnSQL(c.ctx, bind.Session{}, c.inputs, fmt.Sprintf(format, args...)); c.err != nil {
		return nil
	}
	c.inputs[name] = tables.Positional(q)
	return q
}

// each formats every number and joins the results: each([]int{0, 2}, "c%d", ", ") is "c0, c2".
func each(numbers []int, format, separator string) string {
	parts := make([]string, len(numbers))
	for i, n := range numbers {
		parts[i] = strings.ReplaceAll(format, "%d", fmt.Sprint(n))
	}
	return strings.Join(parts, separator)
}

func columnList(n int) string { return each(tables.Indexes(n), "c%d", ", ") }

// Columns describe Outcome.Row.
var Columns = statements.Columns("table_name STRING, mode STRING, reason STRING, num_inserted_rows BIGINT, " +
	"num_deleted_rows BIGINT, num_suppressed_rows BIGINT, failed_expectations MAP<STRING, BIGINT>")

// Row is the outcome in a statement's reply.
func (o Outcome) Row(table string) []any {
	failed := []types.Entry{}
	for _, t := range o.Expectations {
		failed = append(failed, types.Entry{Key: t.Name, Value: t.Failed})
	}
	return []any{table, o.Mode, statements.OrNull(o.Reason), o.Inserted, o.Deleted, o.Suppressed, failed}
}

// Reply refreshes a dataset from inside a statement, and sends the outcome.
func (s *Service) Reply(ctx context.Context, r *statements.Request, o *catalog.Object, options Options) error {
	outcome, err := s.Refresh(ctx, o, options)
	if err != nil {
		return RedactError(err, o, r.Request)
	}
	return r.Send(Columns, outcome.Row(o.FullName()))
}

package tablewrite

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// maxTries bounds the runs of a statement that keeps losing to other writers.
const maxTries = 25

// Write is a prepared change to one table.
type Write struct {
	*Table
	Operation tables.Operation
	// Lineage says where the values written come from.
	Lineage []gate.Written
	// Own are the "govd." properties that the statement sets, or with "" unsets.
	Own map[string]string
	// Reloads is set if the rows come from a source that an erasure may not have reached.
	Reloads bool
	// Do makes the change, short of committing it.
	Do Action
	// Done, if set, follows the commit.
	Done Action
}

// Action is a part of a write.
type Action = func(context.Context, *gate.Permit, *tables.Writer) error

// Nothing is the Action of a write that turns out to have nothing to do.
func Nothing(context.Context, *gate.Permit, *tables.Writer) error { return nil }

// Step prepares a write, and returns the step that commits it. A write that
// loses a conflict has changed nothing, so it is prepared and run again.
func (s *Store) Step(ctx context.Context, r *statements.Request, prepare func(context.Context) (*Write, error)) (gate.Step, error) {
	w, err := prepare(ctx)
	if err != nil {
		return gate.Step{}, err
	}
	return gate.Run(func(ctx context.Context, p *gate.Permit) error { return s.Run(ctx, r, p, w, prepare) }), nil
}

// Run commits a prepared write, and prepares it again each time it loses a conflict.
func (s *Store) Run(ctx context.Context, r *statements.Request, p *gate.Permit,
	w *Write, prepare func(context.Context) (*Write, error)) error {
	for try := 1; ; try++ {
		writer, err := s.Commit(ctx, r, p, w)
		if err == nil && w.Done != nil {
			return w.Done(ctx, p, writer)
		}
		if !errors.Is(err, lakehouse.ErrConflict) || try == maxTries {
			return err
		}
		time.Sleep(rand.N(time.Duration(try) * 10 * time.Millisecond))
		if w, err = prepare(ctx); err != nil {
			return err
		}
	}
}

// Commit runs a write once. The audit record and the lineage are durable first.
// The writer that it returns is closed, and good only for its counts.
func (s *Store) Commit(ctx context.Context, r *statements.Request, p *gate.Permit, w *Write) (_ *tables.Writer, err error) {
	edges, err := w.edges(ctx, r)
	if err != nil {
		return nil, err
	}
	options := tables.Options{ID: p.EventID(), Session: r.Session(), Keyed: sealer(r), Lineage: edges}
	options.Session.Parameters = nil
	if options.Personal, err = personalColumns(ctx, r, w.Object, edges); err != nil {
		return nil, err
	}
	suppression := s.guards.Suppression
	if w.Reloads || r.ReadsFiles() {
		suppression = s.guards.Reloading
	}
	if options.Suppress, err = suppression(ctx, w.Object); err != nil {
		return nil, err
	}
	writer, err := tables.Begin(p, w.Snapshot, options)
	if err != nil {
		return nil, err
	}
	defer writer.Close()
	if err := w.Do(ctx, p, writer); err != nil {
		return nil, err
	}
	next, err := writer.Commit(ctx, w.Operation)
	if err != nil {
		return nil, err
	}
	for property, value := range w.Own {
		err := p.Update(ctx, func(ctx context.Context, tx *metastore.Tx) error {
			return s.guards.Configured(ctx, tx, w.Object, property, value, next.Version())
		})
		if err != nil {
			return nil, err
		}
	}
	for name, n := range map[string]int64{"rows_inserted": writer.Inserted, "rows_updated": writer.Updated,
		"rows_deleted": writer.Deleted, "rows_suppressed": writer.Suppressed} {
		if n > 0 {
			p.Count(name, n)
		}
	}
	return writer, nil
}

// Reply is a Done that sends some of a write's counts: "affected", "inserted",
// "updated" or "deleted". Suppressed rows, if there were any, are counted last.
func Reply(r *statements.Request, counts ...string) Action {
	return func(_ context.Context, _ *gate.Permit, w *tables.Writer) error {
		inserted := w.Inserted + w.Skipped // the true count would reveal hidden rows
		values := map[string]int64{"affected": inserted + w.Updated + w.Deleted, "inserted": inserted,
			"updated": w.Updated, "deleted": w.Deleted, "suppressed": w.Suppressed}
		names := counts
		if w.Suppressed > 0 {
			names = append(slices.Clip(names), "suppressed")
		}
		var columns []types.Field
		var row []any
		for _, name := range names {
			columns, row = append(columns, types.Field{Name: "num_" + name + "_rows", Type: types.BigInt}), append(row, values[name])
		}
		return r.Send(columns, row)
	}
}

// Handle registers a statement that is one Write.
func Handle[S syntax.Statement](runner *statements.Runner, store *Store, action string,
	prepare func(context.Context, *Store, *statements.Request, S) (*Write, error)) {
	statements.Handle(runner, action, func(ctx context.Context, r *statements.Request, s S) (gate.Step, error) {
		return store.Step(ctx, r, func(ctx context.Context) (*Write, error) { return prepare(ctx, store, r, s) })
	})
}

// sealer returns the lookup of a sealed column's hash or tokenize function. It requires the writer's privilege on the
// secret or vault, because whoever can write a value and read the stored result can confirm a guess.
func sealer(r *statements.Request) func(context.Context, plan.Step) (*bind.Keyed, error) {
	return func(ctx context.Context, step plan.Step) (*bind.Keyed, error) {
		key, err := catalog.ByID(ctx, r.DB(), step.Object)
		if fault.Is(err, fault.NotFound) ||
			err == nil && (key.State != catalog.Live || step.Function != "salted_hash" && step.Function != "tokenize") {
			return nil, fault.New(fault.Invalid,
				"a column is hashed or tokenized on write with a secret or vault that is gone; replace the column")
		} else if err != nil {
			return nil, err
		}
		return r.Resolver().Keyed(ctx, bind.KeyedCall{Function: step.Function,
			Object: key.Path(), IdentityType: step.IdentityType, Input: types.String})
	}
}

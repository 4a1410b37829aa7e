// Package maintenance handles the statements that maintain and inspect a Delta table:
// its files, its history, and the consumers of its feed.
package maintenance

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

type handlers struct{ store *tablewrite.Store }

// Register adds the package's handlers.
func Register(r *statements.Runner, store *tablewrite.Store) {
	h := handlers{store}
	tablewrite.Handle(r, store, "optimize", optimize)
	tablewrite.Handle(r, store, "restoreTable", restore)
	statements.Handle(r, "vacuum", h.vacuum)
	statements.Handle(r, "describeHistory", h.history)
	statements.Handle(r, "describeDetail", h.detail)
	statements.Handle(r, "showTableProperties", h.properties)
	statements.Handle(r, "showCreateTable", h.showCreate)
	statements.Handle(r, "showPartitions", h.partitions)
	statements.Handle(r, "changeConsumer", h.changeConsumer)
	statements.Handle(r, "showConsumers", h.consumers)
}

// figure is a number about the table's files, or NULL for a caller who could
// learn from it what a filter or a mask hides.
func figure[N int | int64](seesEverything bool, n N) any {
	if !seesEverything {
		return nil
	}
	return int64(n)
}

func replyFiles(r *statements.Request, seesEverything bool) tablewrite.Action {
	return func(_ context.Context, _ *gate.Permit, w *tables.Writer) error {
		added, removed := w.Files()
		return r.Send(statements.Columns("num_added_files BIGINT, num_removed_files BIGINT"),
			[]any{figure(seesEverything, added), figure(seesEverything, removed)})
	}
}

func restore(ctx context.Context, store *tablewrite.Store, r *statements.Request, s *syntax.Restore) (*tablewrite.Write, error) {
	t, err := store.Find(ctx, r, acl.Modify, s.Table)
	if err != nil {
		return nil, err
	}
	if err := t.RequireReplaceAll(ctx); err != nil {
		return nil, err
	}
	asOf, err := r.Binder().AsOf(ctx, s.To)
	if err != nil {
		return nil, err
	}
	old, err := store.Tables.Snapshot(ctx, r.Access(t.Object), asOf)
	if err != nil {
		return nil, err
	}
	// Restoring another definition is in effect an ALTER TABLE, so it needs MANAGE.
	if !tables.SameDefinition(old.Snapshot, t.Snapshot.Snapshot) {
		if err := r.Require(ctx, acl.Manage, t.Object); err != nil {
			return nil, err
		}
	}
	seesEverything, err := t.SeesEverything(ctx)
	return &tablewrite.Write{
		Table: t, Done: replyFiles(r, seesEverything),
		Operation: tables.Operation{Name: "RESTORE", Parameters: map[string]string{"version": strconv.FormatInt(old.Version(), 10)}},
		Do:        func(ctx context.Context, _ *gate.Permit, w *tables.Writer) error { return w.Restore(ctx, old.Snapshot) },
	}, err
}

func optimize(ctx context.Context, store *tablewrite.Store, r *statements.Request, s *syntax.Optimize) (*tablewrite.Write, error) {
	operation := "OPTIMIZE"
	if s.Purge {
		operation = "REORG"
		r.SetAction("reorg")
	}
	t, err := store.Find(ctx, r, acl.Modify, s.Table)
	if err != nil {
		return nil, err
	}
	seesEverything, err := t.SeesEverything(ctx)
	if err != nil {
		return nil, err
	}
	// The order of rows reveals something about the values that they were sorted by.
	if s.ZOrder != nil && !seesEverything {
		if err := r.Require(ctx, acl.Manage, t.Object); err != nil {
			return nil, err
		}
		if err := t.RequireUnfiltered(ctx, func(column string) bool {
			return slices.ContainsFunc(s.ZOrder, func(name string) bool { return strings.EqualFold(name, column) })
		}); err != nil {
			return nil, err
		}
	}
	var columns []int
	for _, name := range s.ZOrder {
		column, err := tablewrite.Column(t.Schema(), name)
		if err != nil {
			return nil, err
		}
		columns = append(columns, column)
	}
	chosen, err := chooseFiles(ctx, r, t, s.Where)
	return &tablewrite.Write{Table: t, Operation: tables.Operation{Name: operation}, Done: replyFiles(r, seesEverything),
		Do: func(ctx context.Context, _ *gate.Permit, w *tables.Writer) error {
			rows, err := w.Collect(ctx, chosen)
			if err != nil {
				return err
			}
			places := make([]int, len(rows))
			for i, row := range rows {
				places[i] = int(row[0].(int64))
			}
			switch {
			case s.Purge:
				return w.Purge(ctx, places)
			case columns != nil:
				return w.Cluster(ctx, places, columns)
			}
			return w.Compact(ctx, places)
		},
	}, err
}

// chooseFiles returns a query for the indexes of the files whose partition values meet a condition.
func chooseFiles(ctx context.Context, r *statements.Request, t *tablewrite.Table, where syntax.Expr) (*plan.Query, error) {
	if where != nil {
		if err := r.Require(ctx, acl.Select, t.Object); err != nil {
			return nil, err
		}
		_, protection, err := t.Visible(ctx)
		if err != nil {
			return nil, err
		}
		if len(protection.Filters) > 0 || slices.ContainsFunc(t.PartitionFields(), func(f lakehouse.Field) bool {
			return protection.Masks[f.Name] != ""
		}) {
			return nil, fault.New(fault.PermissionDenied,
				"WHERE would test partition values that a filter or mask hides; run the statement without it")
		}
	}
	files, err := t.Partitions()
	if err != nil {
		return nil, err
	}
	files.Name = t.Object.Path()
	given := &tablewrite.ExtraRelations{Resolver: r.Resolver()}
	s := &syntax.Select{From: given.Add(syntax.Pos{}, files), Where: where,
		Items: []syntax.Item{{Expr: &syntax.Hidden{Name: syntax.Name{tables.FileColumn}}}}}
	q, err := r.BindWith(ctx, given, &syntax.Query{Body: s})
	if fault.Is(err, fault.NotFound) {
		err = fault.New(fault.Invalid, "this WHERE can use only partition columns: %w", err)
	}
	return q, err
}

const maxRetainHours = 100 * 365 * 24

func (h handlers) vacuum(ctx context.Context, r *statements.Request, s *syntax.Vacuum) (gate.Step, error) {
	t, err := h.store.Find(ctx, r, acl.Modify, s.Table)
	if err != nil {
		return gate.Step{}, err
	}
	retain, err := retention(ctx, r.Binder(), s.Hours, t.FileRetention())
	if err != nil {
		return gate.Step{}, err
	}
	if retain < t.FileRetention() {
		return gate.Step{}, fault.New(fault.Invalid,
			"%v keeps removed files for %g hours, and running queries and writes may need them; to retain less, "+
				"first set its property delta.deletedFileRetentionDuration, for example to 'interval 0 hours'",
			t.Object, t.FileRetention().Hours())
	}
	seesEverything, err := t.SeesEverything(ctx)
	if err == nil && s.DryRun && !seesEverything {
		err = fault.New(fault.PermissionDenied,
			"DRY RUN lists files, whose names can hold values; it takes SELECT on a table with no filter or mask")
	}
	return gate.Run(func(ctx context.Context, p *gate.Permit) error {
		garbage, err := t.Table.Garbage(ctx, retain)
		if err != nil {
			return err
		}
		var candidates []string
		for _, f := range garbage {
			candidates = append(candidates, f.Name)
		}
		held, err := h.store.Holds().BeforeVacuum(ctx, t.Object, candidates)
		if err != nil {
			return err
		}
		garbage = slices.DeleteFunc(garbage, func(f storage.Info) bool { return held[f.Name] != nil })
		var names []string
		var paths [][]any
		var size int64
		for _, f := range garbage {
			names, paths, size = append(names, f.Name), append(paths, []any{f.Name}), size+f.Size
		}
		if s.DryRun {
			return r.Send(statements.Columns("path STRING"), paths...)
		}
		if err := t.Vacuum(ctx, p, names); err != nil {
			return err
		}
		p.Count("files_deleted", int64(len(names)))
		p.Count("files_held", int64(len(held)))
		return r.Send(statements.Columns("num_deleted_files BIGINT, deleted_bytes BIGINT"),
			[]any{figure(seesEverything, len(names)), figure(seesEverything, size)})
	}), err
}

func retention(ctx context.Context, b *bind.Binder, hours syntax.Expr, byDefault time.Duration) (time.Duration, error) {
	if hours == nil {
		return byDefault, nil
	}
	c, err := b.Constant(ctx, &syntax.Cast{Pos: hours.Position(), Value: hours, Type: types.Double})
	if err != nil {
		return 0, err
	}
	if n, ok := c.Value.(float64); ok && n >= 0 && n <= maxRetainHours {
		return time.Duration(n * float64(time.Hour)), nil
	}
	return 0, fault.New(fault.Invalid, "RETAIN takes from 0 to %d hours", maxRetainHours)
}

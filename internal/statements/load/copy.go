package load

import (
	"context"
	"errors"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/formats/infer"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/dml"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/tables"
)

// Loader loads files into the tables of one warehouse.
type Loader struct {
	Gate  *gate.Gate
	Store *tablewrite.Store
}

// Register adds the handler of COPY INTO.
func (l Loader) Register(r *statements.Runner) { tablewrite.Handle(r, l.Store, "copyInto", l.copyInto) }

// batchResolver gives a query the files of a Batch.
type batchResolver struct {
	bind.Resolver
	open   func(context.Context, bind.Arguments) (*bind.Relation, error)
	opened bool
}

func (b *batchResolver) TableFunction(ctx context.Context, name syntax.Name, args bind.Arguments) (*bind.Relation, error) {
	if len(name) != 1 || name[0] != syntax.StreamFiles || b.opened {
		return b.Resolver.TableFunction(ctx, name, args)
	}
	b.opened = true
	return b.open(ctx, args)
}

func (l Loader) copyInto(ctx context.Context, store *tablewrite.Store,
	r *statements.Request, s *syntax.CopyInto) (*tablewrite.Write, error) {
	t, err := store.Find(ctx, r, acl.Modify, s.Table)
	if err != nil {
		return nil, err
	}
	b := &Batch{Name: "copy", Force: s.Force, Reader: infer.Reader{Scratch: l.Gate.DB.Scratch(), Evolve: s.Evolve}}
	if s.Bare {
		b.Reader.Known = tables.SQLFields(t.Schema())
	}
	open := func(ctx context.Context, args bind.Arguments) (*bind.Relation, error) { return b.Open(ctx, r, t, args) }
	rows, err := r.BindWith(t.Pin(ctx), &batchResolver{Resolver: r.Resolver(), open: open}, s.Query)
	if errors.Is(err, ErrNoFiles) || err == nil && b.New == 0 {
		return b.nothing(r, t), nil
	} else if err != nil {
		return nil, err
	}
	return b.append(ctx, r, t, rows)
}

// append is the write that adds the batch's rows to a table.
func (b *Batch) append(ctx context.Context, r *statements.Request, t *tablewrite.Table,
	rows *plan.Query) (*tablewrite.Write, error) {
	rows, err := b.Guard(ctx, r, t, rows, func(string) bool { return true })
	if err != nil {
		return nil, err
	}
	w, err := dml.Append(ctx, r, t, rows, b.Reader.Evolve)
	if err != nil {
		return nil, err
	}
	return b.recordedOnce(r, w), nil
}

// recordedOnce makes a write record the batch, so that its files are loaded only once, and reply with what it loaded.
func (b *Batch) recordedOnce(r *statements.Request, w *tablewrite.Write) *tablewrite.Write {
	write := w.Do
	w.Operation.Name, w.Reloads, w.Done = "COPY INTO", true, b.reply(r)
	w.Do = func(ctx context.Context, p *gate.Permit, writer *tables.Writer) error {
		if err := write(ctx, p, writer); err != nil {
			return err
		}
		txn, err := b.Record(ctx, p)
		w.Operation.Txns = append(w.Operation.Txns, txn)
		return err
	}
	return w
}

func (b *Batch) nothing(r *statements.Request, t *tablewrite.Table) *tablewrite.Write {
	return &tablewrite.Write{Table: t, Done: b.reply(r), Do: tablewrite.Nothing}
}

var replyColumns = statements.Columns("num_inserted_rows BIGINT, num_suppressed_rows BIGINT, " +
	"num_loaded_files BIGINT, num_skipped_files BIGINT, num_changed_files BIGINT")

func (b *Batch) reply(r *statements.Request) tablewrite.Action {
	return func(_ context.Context, _ *gate.Permit, w *tables.Writer) error {
		return r.Send(replyColumns, []any{w.Inserted, w.Suppressed, int64(b.New), int64(b.Found - b.New), int64(b.Changed)})
	}
}

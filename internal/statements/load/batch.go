// Package load puts files into tables, each file once: by COPY INTO, by an
// upload, or for a streaming table.
package load

import (
	"context"
	"errors"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/infer"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/tablefuncs"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/lakehouse"
)

// ErrNoFiles stops the binding of a query that has no file to take columns from.
var ErrNoFiles = errors.New("there is no new file")

// Batch is the files at a path that a table does not hold yet.
type Batch struct {
	// Name identifies the loader, such as "copy" or a stream's name. Each name has its own record of loaded files.
	Name   string
	Reader infer.Reader
	// Force takes the files that were loaded before, too.
	Force bool
	// Streaming reads later files with the columns of earlier ones, and allows a path with no files.
	Streaming bool

	// Found counts the files at the path, New those to load, and Changed those
	// that were loaded before and have another size now.
	Found, New, Changed int

	ledger *ledger
	files  []file
	schema string
	// upload is set if the one file was uploaded. The gate records the path of any other.
	upload *catalog.Source

	listing infer.Listing
	// respelled is as in infer.Rows. protected lists the file columns whose values must not go into the column of
	// rescued data.
	respelled, protected []string
}

// Open authorizes and surveys the files that the arguments of read_files name.
func (b *Batch) Open(ctx context.Context, r *statements.Request, t *tablewrite.Table, args bind.Arguments) (_ *bind.Relation, err error) {
	if len(args.Positional) != 1 || args.Positional[0].Type.Kind != types.KindString || args.Positional[0].Value == nil {
		return nil, fault.New(fault.Invalid, "read_files takes a path in quotes, and then named options, as in format => 'csv'")
	}
	if err := b.loadLedger(ctx, r, t); err != nil {
		return nil, err
	}
	part := infer.Part(args.Named)
	b.listing, err = tablefuncs.List(ctx, r.Request, nil, args.Positional[0].Value.(string), func(origin string, size int64) bool {
		return b.takes(file{keyOf(origin + part), size})
	})
	if err != nil && (!b.Streaming || !fault.Is(err, fault.NotFound) || b.Found > 0) {
		return nil, err
	}
	if b.Streaming && b.ledger.schema != "" {
		known, err := syntax.ParseType(b.ledger.schema)
		if b.Reader.Known, b.schema = known.Fields, b.ledger.schema; err != nil {
			return nil, err
		}
	}
	b.Reader.Complete, b.Reader.Evolve = b.Streaming, b.Reader.Evolve || b.Streaming
	relation, err := b.inspectFiles(ctx, args.Named)
	if errors.Is(err, infer.ErrNoColumns) {
		b.New, b.files = 0, nil
		return nil, ErrNoFiles
	} else if err != nil {
		return nil, err
	}
	columns := types.StructOf()
	for _, c := range relation.Columns {
		if !c.ByNameOnly {
			columns.Fields = append(columns.Fields, types.Field{Name: c.Name, Type: c.Type})
		}
	}
	if b.Streaming {
		b.schema = columns.String()
	}
	return relation, nil
}

// inspectFiles gives the files' rows, and notes what Guard needs to know of them.
func (b *Batch) inspectFiles(ctx context.Context, options map[string]bind.Constant) (*bind.Relation, error) {
	b.Reader.Protected = func(column string) bool { return hasName(b.protected, column) }
	rows, err := b.Reader.Files(ctx, b.listing, options)
	if err != nil {
		return nil, err
	}
	b.respelled = rows.Respelled
	return rows.Relation, nil
}

func (b *Batch) loadLedger(ctx context.Context, r *statements.Request, t *tablewrite.Table) (err error) {
	if b.ledger, err = readLedger(ctx, r.DB(), t, b.Name); err == nil && b.ledger.lost && !b.Force {
		return errLost
	}
	return err
}

// takes counts a file, and reports whether it is one to load.
func (b *Batch) takes(f file) bool {
	b.Found++
	size, loaded := b.ledger.loaded[f.key]
	// An empty file may be one that is about to be written.
	if f.size > 0 && (!loaded || b.Force) {
		b.New, b.files = b.New+1, append(b.files, f)
		return true
	}
	if loaded && size != f.size {
		b.Changed++
	}
	return false
}

// Record stores the batch's files. Call it before the rows are committed, and put the returned txn action in that
// commit: only then do the files count as loaded.
func (b *Batch) Record(ctx context.Context, p *gate.Permit) (lakehouse.Txn, error) {
	p.Count("files_loaded", int64(b.New))
	if b.upload != nil {
		err := p.Update(ctx, func(ctx context.Context, tx *metastore.Tx) error { return catalog.AddSource(ctx, tx, *b.upload) })
		if err != nil {
			return lakehouse.Txn{}, err
		}
	}
	return b.ledger.record(ctx, p, b.files, b.schema)
}

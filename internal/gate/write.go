package gate

import (
	"context"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/engine"
	"github.com/govd/govd/internal/metastore"
)

// WritePermit lets package tables change one table. No other package should ask for one.
type WritePermit struct {
	permit *Permit
	table  *catalog.Object
}

// ForWriting returns the permit to change a table. Unattended work may change any table. A request may change one that
// it has authorized for MODIFY or MANAGE, or is creating. With a privacy privilege it may change any table that it
// has authorized, since a privacy officer sets table properties without MANAGE.
func (p *Permit) ForWriting(a Access) (*WritePermit, error) {
	if p == nil || p.request == nil || a.table == nil {
		return nil, ErrNoPermit
	}
	r := p.request
	if allowed, known := r.authorized[a.table.ID]; !r.unattended && !allowed.writes && (!known || !r.privacy) {
		return nil, ErrNoPermit
	}
	return &WritePermit{p, a.table}, nil
}

// Engine runs the plans that compute the table's new files.
func (w *WritePermit) Engine() engine.Writer { return w.permit.request.gate.engine }

// WillCommit must succeed before a commit is tried. It checks that the request is still allowed, and durably records
// the intent to commit, the write's lineage, and the tags inherited through that lineage.
func (w *WritePermit) WillCommit(ctx context.Context, id string, version int64, files []audit.File,
	lineage []catalog.Edge) error {
	p := w.permit
	commit := audit.TableCommit{TableID: w.table.ID, Name: w.table.FullName(), Location: p.request.Layout().Of(w.table),
		Version: version, CommitID: id, Files: files}
	return p.transact(ctx, true, func(done func(*metastore.Tx)) error {
		p.committing.Store(true)
		return p.pending.WillCommit(ctx, commit, func(tx *metastore.Tx) error {
			defer done(tx)
			for _, path := range p.request.paths {
				if err := catalog.AddSource(ctx, tx, catalog.Source{Table: w.table.ID, Path: path}); err != nil {
					return err
				}
			}
			return catalog.RecordLineage(ctx, tx, lineage)
		})
	})
}

// WillReplace must succeed before files of the table are overwritten or removed.
func (w *WritePermit) WillReplace(ctx context.Context, files []audit.File) error {
	p := w.permit
	if err := p.Check(ctx); err != nil {
		return err
	}
	p.tookEffect.Store(true)
	p.committing.Store(true)
	return p.pending.WillReplace(ctx, w.table.ID, files)
}

package audit

import (
	"context"
	"slices"

	"golang.org/x/mod/sumdb/tlog"

	"github.com/govd/govd/audit/internal/table"
	"github.com/govd/govd/audit/internal/tree"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
)

// Proof shows that an event is in the log that a checkpoint signs.
type Proof struct {
	Event      Record      `json:"event"`
	Path       []tlog.Hash `json:"path"`
	Checkpoint string      `json:"checkpoint"`
}

// Verify checks the proof. It needs only the log's public key.
func (p Proof) Verify(publicKey string) error {
	c, err := openCheckpoint(publicKey, p.Checkpoint)
	if err == nil && tlog.CheckRecord(p.Path, c.Size, c.Root, p.Event.Seq-1, p.Event.Leaf()) != nil {
		return fault.New(fault.Corrupt, "the event is not in the log that the checkpoint signs")
	}
	return err
}

// Prove returns the proof for a finished event.
func (l *Log) Prove(ctx context.Context, eventID string) (Proof, error) {
	signed, err := l.Checkpoint(ctx)
	if err != nil {
		return Proof{}, err
	}
	p := Proof{Checkpoint: signed}
	c, err := l.drainer.Signer.Open(signed)
	if err != nil {
		return p, err
	}
	if p.Event, err = l.find(ctx, eventID, c.Size); err != nil {
		return p, err
	}
	if p.Path, err = tlog.ProveRecord(c.Size, p.Event.Seq-1, l.drainer.Hashes(ctx, c.Size)); err != nil {
		return p, err
	}
	return p, p.Verify(l.PublicKey())
}

func (l *Log) find(ctx context.Context, id string, size int64) (Record, error) {
	type named struct {
		Seq int64  `parquet:"seq"`
		ID  string `parquet:"event_id,optional"`
	}
	s, err := l.table.Latest(ctx)
	if err != nil {
		return Record{}, err
	}
	for _, f := range slices.Backward(table.Files(s)) {
		for rows, err := range table.Read[named](ctx, l.table, f) {
			if err != nil {
				return Record{}, err
			}
			if i := slices.IndexFunc(rows, func(r named) bool { return r.ID == id && r.Seq <= size }); i >= 0 {
				if found, err := l.table.Range(ctx, []table.File{f}, rows[i].Seq, rows[i].Seq); err != nil {
					return Record{}, err
				} else if len(found) > 0 {
					return found[0], nil
				}
			}
		}
	}
	return Record{}, fault.New(fault.NotFound, "the audit log has no event with the id %s", personal.Of(id))
}

// Extension is a consistency proof: it shows that the log at Checkpoint starts with every event of the log at
// Earlier.
type Extension struct {
	Earlier    string      `json:"earlier"`
	Path       []tlog.Hash `json:"path"`
	Checkpoint string      `json:"checkpoint"`
}

// Verify checks the consistency proof. It needs only the log's public key.
func (e Extension) Verify(publicKey string) error {
	old, err := openCheckpoint(publicKey, e.Earlier)
	if err != nil {
		return err
	}
	c, err := openCheckpoint(publicKey, e.Checkpoint)
	if err == nil && old.Size > 0 && tlog.CheckTree(e.Path, c.Size, c.Root, old.Size, old.Root) != nil {
		return fault.New(fault.Corrupt,
			"the log of %d events does not extend the checkpoint of %d: it was rolled back or rewritten", c.Size, old.Size)
	}
	return err
}

// ProveExtension returns the consistency proof from an earlier checkpoint to a
// new one, or fails with CORRUPT if the log does not extend it.
func (l *Log) ProveExtension(ctx context.Context, earlier string) (Extension, error) {
	e := Extension{Earlier: earlier}
	old, err := l.drainer.Signer.Open(earlier)
	if err != nil {
		return e, err
	}
	if e.Checkpoint, err = l.Checkpoint(ctx); err != nil {
		return e, err
	}
	c, err := l.drainer.Signer.Open(e.Checkpoint)
	if err == nil && old.Size > 0 && old.Size <= c.Size {
		e.Path, err = tlog.ProveTree(c.Size, old.Size, l.drainer.Hashes(ctx, c.Size))
	}
	if err != nil {
		return e, err
	}
	return e, e.Verify(l.PublicKey())
}

func openCheckpoint(publicKey, signed string) (tree.Checkpoint, error) {
	key, err := tree.ParseKey(publicKey)
	if err != nil {
		return tree.Checkpoint{}, err
	}
	return key.Open(signed)
}

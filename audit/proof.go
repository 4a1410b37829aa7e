package audit

import (
	"cmp"
	"context"
	"iter"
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

var errNotInLog = fault.New(fault.Corrupt, "the event is not in the log that the checkpoint signs")

// Verify checks the proof. It needs only the log's public key.
func (p Proof) Verify(publicKey string) error {
	c, err := openCheckpoint(publicKey, p.Checkpoint)
	if err == nil && tlog.CheckRecord(p.Path, c.Size, c.Root, p.Event.Seq-1, p.Event.Leaf()) != nil {
		return errNotInLog
	}
	return err
}

// Prove returns the proof for a finished event.
func (l *Log) Prove(ctx context.Context, eventID string) (Proof, error) {
	proofs, err := l.ProveAll(ctx, []string{eventID})
	p, found := proofs[eventID]
	if err == nil && !found {
		err = fault.New(fault.NotFound, "the audit log has no event with the id %s", personal.Of(eventID))
	}
	return p, err
}

// ProveAll returns the proofs for some finished events, by id. It leaves out an id that the log does not have. Events
// that lie close together in the log cost little more reading than one of them does.
func (l *Log) ProveAll(ctx context.Context, eventIDs []string) (map[string]Proof, error) {
	signed, err := l.Checkpoint(ctx)
	if err != nil {
		return nil, err
	}
	c, err := l.drainer.Signer.Open(signed)
	if err != nil {
		return nil, err
	}
	events, err := l.find(ctx, eventIDs, c.Size)
	if err != nil {
		return nil, err
	}
	proofs := make(map[string]Proof, len(events))
	for run := range runs(events, func(e Record) int64 { return e.Seq }) {
		hashes, err := l.drainer.HashesAround(ctx, c.Size, run[0].Seq, run[len(run)-1].Seq)
		if err != nil {
			return nil, err
		}
		for _, e := range run {
			p := Proof{Event: e, Checkpoint: signed}
			if p.Path, err = tlog.ProveRecord(c.Size, e.Seq-1, hashes); err != nil {
				return nil, err
			}
			if tlog.CheckRecord(p.Path, c.Size, c.Root, e.Seq-1, e.Leaf()) != nil {
				return nil, errNotInLog
			}
			proofs[e.ID] = p
		}
	}
	return proofs, nil
}

// find returns, in order, those of the log's first size events that have the given ids. It starts with the newest
// file, and stops once it has them all.
func (l *Log) find(ctx context.Context, ids []string, size int64) (events []Record, err error) {
	type named struct {
		Seq int64  `parquet:"seq"`
		ID  string `parquet:"event_id,optional"`
	}
	s, err := l.table.Latest(ctx)
	if err != nil {
		return nil, err
	}
	missing := make(map[string]bool, len(ids))
	for _, id := range ids {
		missing[id] = true
	}
	for _, f := range slices.Backward(table.Files(s)) {
		var seqs []int64
		for rows, err := range table.Read[named](ctx, l.table, f) {
			if err != nil {
				return nil, err
			}
			for _, r := range rows {
				if missing[r.ID] && r.Seq <= size {
					delete(missing, r.ID)
					seqs = append(seqs, r.Seq)
				}
			}
			if len(missing) == 0 {
				break
			}
		}
		slices.Sort(seqs)
		for run := range runs(seqs, func(seq int64) int64 { return seq }) {
			rows, err := l.table.Range(ctx, []table.File{f}, run[0], run[len(run)-1])
			if err != nil {
				return nil, err
			}
			events = append(events, slices.DeleteFunc(rows, func(r Record) bool {
				_, wanted := slices.BinarySearch(run, r.Seq)
				return !wanted
			})...)
		}
		if len(missing) == 0 {
			break
		}
	}
	slices.SortFunc(events, func(a, b Record) int { return cmp.Compare(a.Seq, b.Seq) })
	return events, nil
}

// maxRun is the longest stretch of the log that proving holds in memory.
const maxRun = 5000

// runs splits items, which are in order of seq, into groups that each span fewer than maxRun events.
func runs[T any](items []T, seq func(T) int64) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		for len(items) > 0 {
			n := 1
			for n < len(items) && seq(items[n])-seq(items[0]) < maxRun {
				n++
			}
			if !yield(items[:n]) {
				return
			}
			items = items[n:]
		}
	}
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

// Package verify checks the audit table against its signatures. It trusts only
// the public key: not the metastore, the order of rows, or the log's statistics.
package verify

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/RoaringBitmap/roaring/v2/roaring64"
	"golang.org/x/mod/sumdb/tlog"

	"github.com/govd/govd/audit/internal/event"
	"github.com/govd/govd/audit/internal/table"
	"github.com/govd/govd/audit/internal/tree"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/lakehouse"
)

const (
	maxProblems = 100
	// maxSeq bounds the spool, whatever a forged row claims.
	maxSeq = 1 << 36
)

// Problem is something that the signatures do not account for.
type Problem struct {
	// First and Last bound the events concerned, by seq; zero if none are.
	First   int64  `json:"first_seq,omitempty"`
	Last    int64  `json:"last_seq,omitempty"`
	Message string `json:"message"`
}

func (p Problem) String() string {
	switch {
	case p.Last == 0:
		return p.Message
	case p.First == p.Last:
		return fmt.Sprintf("seq %d: %s", p.First, p.Message)
	}
	return fmt.Sprintf("seq %d to %d: %s", p.First, p.Last, p.Message)
}

// Result is the outcome of a run. Close it after use.
type Result struct {
	// Head is the newest checkpoint found.
	Head tree.Checkpoint
	// Events counts rows; Retired is the last seq that retention dropped.
	Events, Retired int64
	// Problems holds the first hundred.
	Problems []Problem

	table   table.Table
	key     tree.Key
	leaves  spool
	batches *os.File // of batch records
	// present has the seqs that have a row, signed those that a signature covers, and blamed those that a problem
	// names.
	present, signed, blamed roaring64.Bitmap
}

type batch struct {
	First, Last int64
	Root        tlog.Hash
}

// Run checks some files of a snapshot, which must hold every event up to some
// seq, and that these events extend each of the earlier checkpoints.
func Run(ctx context.Context, t table.Table, s *lakehouse.Snapshot, files []table.File, key tree.Key,
	earlier []tree.Checkpoint) (*Result, error) {
	r := &Result{table: t, key: key}
	var err error
	if r.leaves.file, err = scratch(); err != nil {
		return nil, err
	}
	if r.batches, err = scratch(); err == nil {
		err = r.run(ctx, s, files, earlier)
	}
	if err != nil {
		r.Close()
		return nil, err
	}
	return r, nil
}

// Close frees the temporary files.
func (r *Result) Close() { _, _ = r.leaves.file.Close(), r.batches.Close() }

// Leaves returns a range of leaves end to end, and their root.
func (r *Result) Leaves(first, last int64) (io.Reader, tlog.Hash, error) {
	root, err := r.leaves.root(first, last)
	return r.leaves.section(first, last), root, err
}

func (r *Result) run(ctx context.Context, s *lakehouse.Snapshot, files []table.File, earlier []tree.Checkpoint) error {
	if !sameShape(s) {
		r.report(0, 0, "the table's schema, partitioning or column mapping was changed")
	}
	if err := r.tolerate(r.readRetired(ctx)); err != nil {
		return err
	}
	for _, f := range files {
		if err := r.tolerate(r.readFile(ctx, f)); err != nil {
			return err
		}
	}
	if r.Head.Size == 0 && r.Events > 0 {
		r.Problems = []Problem{{Message: "no event is signed by this key: it is another log's key, or every checkpoint was removed"}}
		return nil
	}
	r.checkPresence()
	if err := r.checkBatches(); err != nil {
		return err
	}
	r.reportAll(roaring64.AndNot(roaring64.AndNot(&r.present, &r.signed), &r.blamed),
		"no checkpoint signs this: it was inserted, or the last event of its batch was changed")
	slices.SortStableFunc(r.Problems, func(a, b Problem) int { return cmp.Compare(a.First, b.First) })
	return r.checkRoots(earlier)
}

// tolerate reports an error about damaged data as a Problem, and returns any other error.
func (r *Result) tolerate(err error) error {
	if fault.Is(err, fault.Corrupt) || fault.Is(err, fault.NotFound) || fault.Is(err, fault.Unsupported) {
		r.report(0, 0, "%s", fault.From(err).ForCaller())
		return nil
	}
	return err
}

func (r *Result) report(first, last int64, format string, args ...any) {
	if first > 0 {
		r.blamed.AddRange(uint64(first), uint64(last)+1)
	}
	if len(r.Problems) < maxProblems {
		r.Problems = append(r.Problems, Problem{first, last, fmt.Sprintf(format, args...)})
	}
}

func (r *Result) reportAll(seqs *roaring64.Bitmap, message string) {
	for it := seqs.Iterator(); it.HasNext(); {
		first := it.Next()
		last := first
		for it.HasNext() && it.PeekNext() == last+1 {
			last = it.Next()
		}
		r.report(int64(first), int64(last), "%s", message)
	}
}

func (r *Result) readRetired(ctx context.Context) error {
	retirements, err := r.table.Retirements(ctx, r.key)
	for _, c := range retirements {
		if c.First > r.Retired+1 {
			r.report(r.Retired+1, c.First-1, "missing, with no signed statement that retention dropped it")
		}
		r.Retired = c.Size
		seq := c.First
		for leaf, err := range r.table.RetiredLeaves(ctx, c, c.First, c.Size) {
			if err == nil {
				err = r.leaves.put(seq, leaf)
			}
			if seq++; err != nil {
				return err
			}
		}
		if err := r.note(c); err != nil {
			return err
		}
	}
	return err
}

func (r *Result) readFile(ctx context.Context, f table.File) error {
	tests, count, truthful := claims(f), int64(0), true
	for rows, err := range table.Read[event.Row](ctx, r.table, f) {
		if err != nil {
			return err
		}
		for i := range rows {
			for _, holds := range tests {
				truthful = truthful && holds(&rows[i])
			}
			if err := r.readRow(&rows[i]); err != nil {
				return err
			}
		}
		count += int64(len(rows))
	}
	if counted := lakehouse.ParseStats(f.Stats).NumRecords != nil; !truthful || counted && f.Rows != count {
		r.report(0, 0, "the date or statistics that the table's log gives for %q are false, so queries may skip its events", f.Path)
	}
	if f.DeletionVector != nil {
		r.report(max(f.First, 0), min(f.Last, maxSeq), "a deletion vector hides events of %q", f.Path)
	}
	r.Events += count
	return nil
}

func (r *Result) readRow(row *event.Row) error {
	seq, leaf := row.Seq, row.Leaf()
	if seq < 1 || seq > maxSeq {
		r.report(0, 0, "an event with the impossible seq %d was inserted", seq)
		return nil
	}
	if !r.present.CheckedAdd(uint64(seq)) {
		r.report(seq, seq, "more than one event has this seq: one was inserted")
	} else if leaf.String() != row.Hash {
		r.report(seq, seq, "the event does not match its hash: it was edited, moved or inserted")
	}
	if seq <= r.Retired {
		// Retention signs before it removes, so it may have stopped between the two.
		kept, err := r.leaves.root(seq, seq)
		if kept != leaf {
			r.report(seq, seq, "the event is not the one that retention dropped")
		}
		return err
	}
	if row.Checkpoint != "" {
		if c, err := r.key.Open(row.Checkpoint); err != nil || c.Size != seq || c.Kind != tree.Batch {
			r.report(seq, seq, "its checkpoint is forged, or belongs to another event")
		} else if err := r.note(c); err != nil {
			return err
		}
	}
	return r.leaves.put(seq, leaf)
}

// note remembers a checkpoint whose signature is good.
func (r *Result) note(c tree.Checkpoint) error {
	if c.Size > r.Head.Size {
		r.Head = c
	}
	r.signed.AddRange(uint64(c.First), uint64(c.Size)+1)
	return binary.Write(r.batches, binary.BigEndian, batch{c.First, c.Size, c.RangeRoot})
}

func (r *Result) checkPresence() {
	expected := roaring64.New()
	expected.AddRange(uint64(r.Retired)+1, uint64(r.Head.Size)+1)
	r.reportAll(roaring64.AndNot(expected, &r.present), "missing: deleted, or given another seq")
}

func (r *Result) checkBatches() error {
	records := bufio.NewReader(io.NewSectionReader(r.batches, 0, 1<<62))
	for {
		var b batch
		if err := binary.Read(records, binary.BigEndian, &b); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		root, err := r.leaves.root(b.First, b.Last)
		if err != nil {
			return err
		}
		if located := r.blamed.Rank(uint64(b.Last)) > r.blamed.Rank(uint64(b.First-1)); root != b.Root && !located {
			r.report(b.First, b.Last, "this batch is not what was signed: an event in it was changed, and its hash with it")
		}
	}
}

func (r *Result) checkRoots(earlier []tree.Checkpoint) error {
	if len(r.Problems) == 0 && r.Head.Size > 0 {
		earlier = append(slices.Clip(earlier), r.Head)
	}
	var f tree.Frontier
	agreed, diverged := int64(0), false
	sorted := slices.SortedFunc(slices.Values(earlier), func(a, b tree.Checkpoint) int { return cmp.Compare(a.Size, b.Size) })
	for _, c := range sorted {
		if c.Size > r.Head.Size {
			last := sorted[len(sorted)-1].Size
			r.report(r.Head.Size+1, last, "missing, though a checkpoint signed %d events: the log was cut off or rolled back", last)
			break
		}
		if err := r.leaves.extend(&f, f.Size+1, c.Size); err != nil {
			return err
		}
		if f.Root() == c.Root {
			agreed = c.Size
		} else if !diverged && r.blamed.Rank(uint64(c.Size)) == 0 {
			diverged = true
			r.report(min(agreed+1, c.Size), c.Size,
				"these are not the events that the checkpoint of size %d signed: the log was rolled back or rewritten",
				c.Size)
		}
	}
	return nil
}

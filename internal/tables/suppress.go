package tables

import (
	"context"
	"slices"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/lakehouse"
)

type wholeRowsKey struct{}

// wholeRows asks Options.Suppress to drop each row that it would otherwise change,
// so that counting the rows tells whether it touched any.
func wholeRows(ctx context.Context) context.Context {
	return context.WithValue(ctx, wholeRowsKey{}, true)
}

// SuppressesWholeRows reports whether Options.Suppress must drop a row that an erased person shares with
// someone else, rather than edit the erased person out of it.
func SuppressesWholeRows(ctx context.Context) bool { return ctx.Value(wholeRowsKey{}) != nil }

// countKept counts the rows of a file that suppression lets through.
func (w *Writer) countKept(ctx context.Context, f oldFile) (int64, error) {
	kept, err := w.keptRows(ctx, f)
	if err != nil {
		return 0, err
	}
	count, err := w.collect(ctx, inputs{"t": Positional(kept)}, "SELECT count(*) FROM t")
	if err != nil {
		return 0, err
	}
	return count[0][0].(int64), nil
}

// checkRestoredEdits refuses to edit an erased person out of restored rows if a partition column may be
// personal. The rewritten file keeps its partition values, which could still identify the person.
func (w *Writer) checkRestoredEdits() error {
	personal := func(f lakehouse.Field) bool { return w.options.Personal == nil || w.options.Personal(Key(f)) }
	if slices.ContainsFunc(w.table.PartitionFields(), personal) {
		return fault.New(fault.Unsupported, "that version has a row of both an erased person and someone else, "+
			"in a table partitioned by a personal column; "+
			"use INSERT OVERWRITE from that version instead")
	}
	return nil
}

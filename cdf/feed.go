// Package cdf works out a Delta table's change data feed, and keeps the offsets
// of the consumers that follow it.
package cdf

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/lakehouse"
)

// Bound is a version or a time. The zero Bound is open.
type Bound struct {
	Version *int64
	Time    *time.Time
}

// Range is a run of commits, both ends included.
type Range struct{ From, Through Bound }

// Feed is the files that hold the changes in a Range.
type Feed struct {
	From, Through int64
	// Snapshot is the table at Through, whose schema the changes are read in.
	Snapshot *lakehouse.Snapshot
	Files    []File
	// Erased says that an erasure has since taken rows out of these changes, or edited some.
	Erased bool
}

// File is a file that holds changes of one commit.
type File struct {
	Path            string // as in the log, or that of a stand-in if an erasure has removed that file
	Size            int64  // in bytes, or 0 if the log does not say
	PartitionValues map[string]string
	Version         int64
	Time            time.Time
	// ChangeType is "insert" or "delete", or empty for a change file, whose rows
	// have their own _change_type.
	ChangeType string
	// Within and Without select the changed rows: the rows in Within (all rows if it is nil) that are not in
	// Without.
	Within, Without *lakehouse.DeletionVector
}

// Read plans the feed for a range. A range that starts right after the latest version is empty. If its commits have
// left the log, the error wraps lakehouse.ErrVersionGone.
//
// A commit made while the feed was off can be read only if it rewrote no file, since rows that it merely copied
// would show as deleted and inserted. The exception is an erasure's commit that kept history, which shows no
// changes.
func Read(ctx context.Context, table *lakehouse.Table, r Range) (*Feed, error) {
	history, err := table.History(ctx)
	if err != nil {
		return nil, err
	}
	feed := &Feed{}
	if feed.From, feed.Through, err = r.versions(ctx, history); err != nil {
		return nil, err
	}
	if feed.Snapshot, err = table.At(ctx, feed.Through); err != nil || feed.From > feed.Through {
		return feed, err
	}
	// The state before the first commit may be gone while the commit is not.
	before, err := table.At(ctx, max(feed.From-1, history.Earliest()))
	if err != nil {
		return nil, err
	}
	record, err := table.HistoryRecord(ctx)
	if err != nil {
		return nil, err
	}
	for e, err := range history.Entries(ctx, feed.From, feed.Through) {
		if err != nil {
			return nil, err
		}
		c := commit{Entry: e, table: table, before: before, after: before}
		if slices.ContainsFunc(e.Actions, func(a lakehouse.Action) bool { return a.Metadata != nil }) {
			if c.after, err = table.At(ctx, e.Version); err != nil {
				return nil, err
			}
		}
		if !c.after.ChangeDataFeed() && c.finishedErasure(record) {
			feed.Erased, before = true, c.after
			continue
		}
		files, err := c.files(ctx, feed.Snapshot)
		if err != nil {
			return nil, err
		}
		feed.Files, before = append(feed.Files, files...), c.after
	}
	return feed, feed.useStandIns(ctx, table, record)
}

func (r Range) versions(ctx context.Context, h *lakehouse.History) (from, through int64, err error) {
	from, through = h.Oldest(), h.Latest()
	switch {
	case r.From.Version != nil:
		from = *r.From.Version
	case r.From.Time != nil:
		// Commits that have left the log may also have been made since that time.
		if from, err = h.FirstSince(ctx, *r.From.Time); err == nil && from == h.Oldest() && from > 0 {
			_, err = h.VersionAt(ctx, *r.From.Time)
		}
	}
	switch {
	case err != nil:
	case r.Through.Version != nil:
		through = min(through, *r.Through.Version)
	case r.Through.Time != nil:
		through, err = h.VersionAt(ctx, *r.Through.Time)
	}
	switch {
	case err != nil:
	case from < 0 || through < 0:
		err = fault.New(fault.Invalid, "a table's version cannot be negative")
	case from < h.Oldest():
		err = fault.New(fault.NotFound,
			"the changes of version %d are %w; read the table afresh, or start from version %d", from,
			lakehouse.ErrVersionGone, h.Oldest())
	case from > h.Latest()+1:
		err = fault.New(fault.NotFound, "the table has no version %d; the latest is %d", from, h.Latest())
	case r.From.Version != nil && r.Through.Version != nil && from > *r.Through.Version:
		err = fault.New(fault.Invalid, "the changes cannot start at version %d and end at %d", from, through)
	}
	return from, through, err
}

// Rows says which of f's rows changed. If only is true, just the rows at positions changed; otherwise all rows
// except those did.
func (f File) Rows(ctx context.Context, table *lakehouse.Table) (positions []int64, only bool, err error) {
	without, err := table.DeletedRows(ctx, f.Without)
	if err != nil || f.Within == nil {
		return without, false, err
	}
	within, err := table.DeletedRows(ctx, f.Within)
	return slices.DeleteFunc(within, func(row int64) bool {
		_, found := slices.BinarySearch(without, row)
		return found
	}), true, err
}

// commit is an entry with the table's definition on either side of it.
type commit struct {
	lakehouse.Entry
	table         *lakehouse.Table
	before, after *lakehouse.Snapshot
}

func (c commit) files(ctx context.Context, readAs *lakehouse.Snapshot) ([]File, error) {
	var files []File
	for _, a := range c.Actions {
		if f := a.ChangeFile; f != nil {
			files = append(files, c.file(f.Path, f.Size, f.PartitionValues, "", nil, nil))
		}
	}
	if len(files) == 0 && !c.emptyMerge() {
		var err error
		if files, err = c.derived(ctx); err != nil {
			return nil, err
		}
	}
	for _, f := range files {
		written := c.after
		if f.ChangeType == "delete" {
			written = c.before
		}
		if !readableAs(written, readAs) {
			return nil, fault.New(fault.Unsupported, "the changes of version %d cannot be read with the columns of "+
				"version %d, whose types or partitions differ; start after that change, or end before it",
				c.Version, readAs.Version())
		}
	}
	return files, nil
}

func (c commit) file(path string, size int64, values map[string]string, changeType string, within, without *lakehouse.DeletionVector) File {
	return File{Path: path, Size: size, PartitionValues: values, Version: c.Version, Time: c.Time, ChangeType: changeType,
		Within: within, Without: without}
}

// emptyMerge reports a MERGE that changed no row. Spark may rewrite files for
// one, and writes no change file.
func (c commit) emptyMerge() bool {
	changed := func(metric string) bool { return fmt.Sprint(c.Info.Metrics[metric]) != "0" }
	return c.Info.Operation == "MERGE" && !changed("numTargetRowsInserted") && !changed("numTargetRowsUpdated") &&
		!changed("numTargetRowsDeleted")
}

package cdf

import (
	"context"

	"github.com/govd/govd/lakehouse"
)

// useStandIns has the feed read the stand-ins of the files that erasures have removed.
func (feed *Feed) useStandIns(ctx context.Context, table *lakehouse.Table, record *lakehouse.HistoryRecord) (err error) {
	var files []File
	for _, original := range feed.Files {
		standIns, replaced := table.StandInsFor(record, original.Path)
		if feed.Erased = feed.Erased || replaced; !replaced {
			files = append(files, original)
		}
		for _, s := range standIns {
			f := original
			f.Path, f.Size, f.PartitionValues = s.Name, s.Size, s.PartitionValues(original.PartitionValues)
			if f.Within, err = table.VectorFor(ctx, s, original.Within); err != nil {
				return err
			}
			if f.Without, err = table.VectorFor(ctx, s, original.Without); err != nil {
				return err
			}
			files = append(files, f)
		}
	}
	feed.Files = files
	return nil
}

// finishedErasure reports whether the commit is an erasure's, and every file that it removed has been replaced by
// stand-ins. The erased rows are then gone from the earlier versions too, so the commit shows no changes.
func (c commit) finishedErasure(record *lakehouse.HistoryRecord) bool {
	removed, replaced := 0, 0
	for _, a := range c.Actions {
		if a.Remove == nil || c.Info.Operation != "ERASE" {
			continue
		}
		removed++
		if _, ok := c.table.StandInsFor(record, a.Remove.Path); ok {
			replaced++
		}
	}
	return removed > 0 && replaced == removed
}

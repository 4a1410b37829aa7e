package cdf

import (
	"context"

	"github.com/govd/govd/lakehouse"
)

// useStandIns has the feed read the stand-ins of the files that erasures have removed.
func (feed *Feed) useStandIns(ctx context.Context, table *lakehouse.Table) error {
	record, err := table.HistoryRecord(ctx)
	if err != nil || len(record.Files) == 0 {
		return err
	}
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

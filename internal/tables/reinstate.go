package tables

import (
	"context"
	"errors"
	"time"

	"github.com/govd/govd/lakehouse"
)

// Reinstate replaces some live files with files that are already in the table's folder and hold the same
// rows. Each entry of added needs only its path and partition values.
func (w *Writer) Reinstate(ctx context.Context, removed, added []*lakehouse.Add) error {
	w.rearranges, w.removed = true, removed
	for _, add := range added {
		file, err := w.base.Table.Store().Open(ctx, add.Path)
		if err != nil {
			return err
		}
		size := file.Info().Size
		stats, err := w.statisticsOf(file, size)
		if err = errors.Join(err, file.Close()); err != nil {
			return err
		}
		w.readded = append(w.readded, &lakehouse.Add{Path: add.Path, PartitionValues: add.PartitionValues, Size: size,
			ModificationTime: time.Now().UnixMilli(), Stats: stats.String()})
	}
	return nil
}

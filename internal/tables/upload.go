package tables

import (
	"context"
	"crypto/sha256"
	"io"
	"log/slog"
	"os"
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/lakehouse"
)

// newFile is a Parquet file in the writer's scratch folder.
type newFile struct {
	local      string
	bucket     int
	size, rows int64
	stats      lakehouse.Stats
	values     map[string]string
	// name is what it is called in the table's folder, once that is settled.
	name string
	// spliced is set for a copy of an old file. It keeps the schema that it had, in which a variant may be shredded.
	spliced bool
	origin  *Origin
}

func rowsIn(files []*newFile) (rows int64) {
	for _, f := range files {
		rows += f.rows
	}
	return rows
}

// describe reads a file's size and statistics.
func (w *Writer) describe(f *newFile) error {
	file, err := os.Open(f.local)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	f.size = info.Size()
	if f.stats, err = w.statisticsOf(file, f.size); err != nil {
		return err
	}
	f.rows = *f.stats.NumRecords
	return nil
}

func (w *Writer) addOf(f *newFile) *lakehouse.Add {
	f.name = lakehouse.NewFileName(false)
	return &lakehouse.Add{Path: f.name, PartitionValues: f.values, Size: f.size, ModificationTime: time.Now().UnixMilli(),
		Stats: f.stats.String()}
}

// upload puts files in the table's folder.
func (w *Writer) upload(ctx context.Context, files []*newFile) ([]Digest, error) {
	digests := make([]Digest, len(files))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	for i, f := range files {
		group.Go(func() error { return w.base.Table.Store().Adopt(ctx, f.name, f.local) })
		group.Go(func() error {
			file, err := os.Open(f.local)
			if err != nil {
				return err
			}
			defer file.Close()
			hash := sha256.New()
			_, err = io.Copy(hash, file)
			digests[i] = Digest{Name: f.name, Size: f.size, SHA256: [32]byte(hash.Sum(nil)), Origin: f.origin}
			return err
		})
	}
	return digests, group.Wait()
}

// removeUploaded deletes the files of a failed write. Any that it cannot delete are left for VACUUM.
func (w *Writer) removeUploaded(ctx context.Context, files []*newFile) {
	names := make([]string, len(files))
	for i, f := range files {
		names[i] = f.name
	}
	if err := w.base.Table.Store().Delete(ctx, names...); err != nil {
		slog.WarnContext(ctx, "could not remove the files of a failed write", "commit_id", w.options.ID, "error", fault.From(err))
	}
}

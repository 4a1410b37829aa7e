package lakehouse

import (
	"bytes"
	"context"
	"path"
	"reflect"
	"runtime"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/google/uuid"
	"golang.org/x/sync/errgroup"

	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/lakehouse/internal/action"
	"github.com/govd/govd/lakehouse/internal/checkpoint"
	"github.com/govd/govd/lakehouse/internal/logfile"
)

// listWithCopies lists the whole log. Log files before the HistoryRecord's Cut are replaced by their cleaned
// copies.
func (t *Table) listWithCopies(ctx context.Context) (logfile.Listing, error) {
	// Read the record after listing the log. An erasure writes the record before it deletes log files, so the
	// record covers any file that the listing missed.
	files, err := t.store.List(ctx, logfile.Folder, "")
	if err != nil {
		return logfile.Listing{}, err
	}
	record, err := t.HistoryRecord(ctx)
	if err != nil {
		return logfile.Listing{}, err
	}
	has := func(version int64) bool {
		name := logfile.CommitName(version)
		return slices.ContainsFunc(files, func(f storage.Info) bool { return f.Name == name })
	}
	// Once another engine has expired the commit at the cut, all that is older has expired too.
	if len(record.Log) > 0 && has(record.Cut) && !has(0) {
		copies, err := t.store.Walk(ctx, logfile.Copies)
		if err != nil {
			return logfile.Listing{}, err
		}
		files = slices.DeleteFunc(files, func(f storage.Info) bool { return logfile.Classify(f).Version < record.Cut })
		for _, f := range copies {
			if millis, recorded := record.Log[f.Name]; recorded {
				f.Modified = time.UnixMilli(millis)
				files = append(files, f)
			}
		}
	}
	listing := logfile.Sort(byBaseName(files))
	for i, f := range listing.Commits {
		if millis, moved := record.Times[f.Version]; moved {
			listing.Commits[i].Modified = time.UnixMilli(millis)
		}
	}
	return listing, nil
}

func byBaseName(files []storage.Info) []storage.Info {
	slices.SortStableFunc(files, func(a, b storage.Info) int { return strings.Compare(path.Base(a.Name), path.Base(b.Name)) })
	return files
}

// CopyLogBefore makes cleaned copies of the commits and checkpoints before a version, and returns them
// as the Log of a HistoryRecord whose Cut is that version. No reader sees them until that record is stored.
// An earlier copy that needs no cleaning is kept as it is.
//
// clean must not change the action that it is given. create stores a new file. Both are called concurrently.
func (t *Table) CopyLogBefore(ctx context.Context, version int64, clean func(Action) Action,
	create func(ctx context.Context, name string, content []byte) error) (map[string]int64, error) {
	listing, err := t.listWithCopies(ctx)
	if err != nil {
		return nil, err
	}
	// One checkpoint of a version is enough, and all its parts and sidecars go into one copy.
	originals := slices.CompactFunc(listing.Checkpoints, func(a, b []logfile.File) bool { return a[0].Version == b[0].Version })
	originals = slices.AppendSeq(originals, slices.Chunk(slices.Concat(listing.Commits, listing.Compacted), 1))

	var mu sync.Mutex
	copies, folder := map[string]int64{}, path.Join(logfile.Copies, uuid.NewString())
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(2 * runtime.GOMAXPROCS(0))
	for _, parts := range originals {
		if parts[0].Through >= version {
			continue
		}
		group.Go(func() error {
			name, content, err := t.cleanedCopy(ctx, parts, folder, clean)
			if err == nil && content != nil {
				err = create(ctx, name, content)
			}
			mu.Lock()
			defer mu.Unlock()
			copies[name] = parts[0].Modified.UnixMilli()
			return err
		})
	}
	return copies, group.Wait()
}

// cleanedCopy returns the name and content of the cleaned copy of a log file. The content is nil if the file
// is already a copy and needs no more cleaning.
func (t *Table) cleanedCopy(ctx context.Context, parts []logfile.File, folder string,
	clean func(Action) Action) (name string, content []byte, err error) {
	contents, err := t.readAll(ctx, parts)
	if err != nil {
		return "", nil, err
	}
	first, actions := parts[0], slices.Concat(contents...)
	cleaned := make([]Action, len(actions))
	for i, a := range actions {
		cleaned[i] = clean(a)
	}
	switch {
	case logfile.IsCopy(first.Name) && reflect.DeepEqual(actions, cleaned):
		return first.Name, nil, nil
	case first.Kind != logfile.Checkpoint:
		content, err = action.Encode(cleaned)
		return path.Join(folder, path.Base(first.Name)), content, err
	}
	cleaned = slices.DeleteFunc(cleaned, func(a Action) bool {
		return a == Action{} || a.Sidecar != nil || a.CommitInfo != nil || a.ChangeFile != nil || a.Domain != nil && a.Domain.Removed
	})
	var out bytes.Buffer
	err = checkpoint.Write(&out, checkpoint.Layout{Version: first.Version, StatsAsJSON: true}, cleaned)
	return path.Join(folder, path.Base(logfile.CheckpointName(first.Version))), out.Bytes(), err
}

// DropCopiedLog is DropLogBefore at the Cut of a record that has been stored, but it spares that record's copies.
func (t *Table) DropCopiedLog(ctx context.Context, record *HistoryRecord) error {
	defer t.Forget()
	return t.dropLogBefore(ctx, record.Cut, time.Now().Add(time.Hour), record.Log)
}

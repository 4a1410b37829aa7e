package audit

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/govd/govd/audit/internal/event"
	"github.com/govd/govd/audit/internal/outbox"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/lakehouse"
)

const (
	// firstSeen is recorded as the commit id of a file that govd did not write.
	firstSeen = "seen"
	// maxSeenFiles bounds the digests of such files that one table adds to the log at a time.
	maxSeenFiles = 20_000
	// maxRegisteredBytes bounds what registering a table reads. The first verification reads the rest.
	maxRegisteredBytes = 1 << 30
)

// RecordExistingFiles records the digests of a newly registered table's existing files, so that VerifyTables notices a change to
// them.
func (p *Pending) RecordExistingFiles(ctx context.Context, tableID string, table *lakehouse.Table) error {
	files, fixed, err := fixedFiles(ctx, table)
	var seen []File
	budget := int64(maxRegisteredBytes)
	for _, f := range files {
		if _, is := fixed[f.Name]; !is || f.Size > budget || len(seen) == maxSeenFiles {
			continue
		}
		sum, err := fileDigest(ctx, table.Store(), f.Name)
		if errors.Is(err, storage.ErrNotFound) {
			continue
		} else if err != nil {
			return err
		}
		seen, budget = append(seen, File{Path: f.Name, SHA256: sum}), budget-f.Size
	}
	if err != nil {
		return err
	}
	return p.amend(ctx, nil, func(row *event.Row) { row.Files = append(row.Files, storedFiles(tableID, firstSeen, seen)...) })
}

// fixedFiles lists every file in a table's folder, and picks the files that no writer may change: the Delta log's
// own files, and the files that the log names. fixed maps each to the size that the log gives it, or -1.
func fixedFiles(ctx context.Context, table *lakehouse.Table) (all []storage.Info, fixed map[string]int64, err error) {
	// The folder is listed first, so that a file which is committed meanwhile is not taken for a stray.
	if all, err = table.Store().Walk(ctx, ""); err != nil {
		return nil, nil, err
	}
	named, err := table.Inventory(ctx)
	if err != nil {
		return nil, nil, err
	}
	fixed = map[string]int64{}
	for _, f := range named {
		if fixed[f.Name] = -1; f.Add != nil && f.Add.Path == f.Path {
			fixed[f.Name] = f.Add.Size
		}
		for _, vector := range f.Vectors {
			fixed[vector] = -1
		}
	}
	logFiles, err := table.LogFiles(ctx)
	for _, f := range logFiles {
		if f.HasActions {
			fixed[f.Name] = -1
		}
	}
	return all, fixed, err
}

// recordSeen stores the digests of the files that a verification was the first to read.
func (l *Log) recordSeen(ctx context.Context, g *tableCheck) error {
	if g.seen == nil {
		return nil
	}
	row := Event{Service: Service, Action: "recordFiles", ActorName: "govd", Objects: []string{g.Name}, Status: http.StatusOK}.row()
	row.Files = storedFiles(g.ID, firstSeen, g.seen)
	return l.write(outbox.Encode(&row).Queue)
}

func (g *tableCheck) see(name, sum string) {
	if len(g.seen) < maxSeenFiles {
		g.seen = append(g.seen, File{Path: name, SHA256: sum})
	}
}

func (g *tableCheck) allowed(name string) []string { return g.contents[digest([]byte(name))] }

// checkSummaries checks each Delta checkpoint and log compaction file against the commits or, once those are gone,
// against its recorded digest. Any engine may write or rewrite such a file, as long as it agrees with the commits.
func (g *tableCheck) checkSummaries(ctx context.Context) error {
	summaries, err := g.table.CheckSummaries(ctx)
	for _, s := range summaries {
		for _, name := range s.Names {
			g.summaries[name] = true
			sum, err := fileDigest(ctx, g.table.Store(), name)
			switch known := slices.Contains(g.allowed(name), sum); {
			case errors.Is(err, storage.ErrNotFound):
			case err != nil:
				return err
			case s.Differs != "":
				g.report("the log file %q disagrees with the commits about %s", path.Base(name), s.Differs)
			case known:
			case !s.Replayed && (g.allowed(name) != nil || g.allowed(lakehouse.CheckpointName(s.Version)) != nil):
				g.report("the log file %q is not as govd knew it, and the commits to check it against are gone", path.Base(name))
			default:
				g.see(name, sum)
			}
		}
	}
	return err
}

func (g *tableCheck) checkLiveFiles(ctx context.Context) error {
	s, err := g.table.At(ctx, g.history.Latest())
	if err != nil {
		return err
	}
	for _, add := range s.Files() {
		name, err := g.table.FileName(add.Path)
		if err == nil {
			_, err = g.table.Store().Stat(ctx, name)
		}
		if errors.Is(err, storage.ErrNotFound) {
			g.report("the file %q is missing", path.Base(name))
		} else if err != nil {
			return err
		}
	}
	return nil
}

// checkContents compares each stored file with the digests in the audit events. Retention has dropped no event
// since horizon.
func (g *tableCheck) checkContents(ctx context.Context, horizon time.Time) error {
	files, fixed, err := fixedFiles(ctx, g.table)
	for _, f := range files {
		allowed := g.allowed(f.Name)
		size, isFixed := fixed[f.Name]
		unknown := allowed == nil && !isFixed
		if unknown && g.isStray(f, horizon) {
			g.report("the file %q is in no version, and govd did not write it", path.Base(f.Name))
		}
		// Checkpoints are left to checkSummaries. One written after it ran waits for the next verification.
		if unknown || g.summaries[f.Name] || strings.HasPrefix(f.Name, "_delta_log/") && strings.Contains(f.Name, ".checkpoint.") {
			continue
		}
		switch sum, err := fileDigest(ctx, g.table.Store(), f.Name); {
		case errors.Is(err, storage.ErrNotFound):
		case err != nil:
			return err
		case slices.Contains(allowed, sum):
		case allowed == nil && (size < 0 || size == f.Size):
			g.see(f.Name, sum)
		case slices.Equal(allowed, []string{""}):
			g.report("the file %q is back, though govd removed it", path.Base(f.Name))
		default:
			g.report("the file %q was altered", path.Base(f.Name))
		}
	}
	return err
}

// isStray reports whether a file that no version names is a data file that someone else put in the folder after
// govd began to govern the table. Files left by govd's own interrupted writes are not strays.
func (g *tableCheck) isStray(f storage.Info, horizon time.Time) bool {
	hidden := strings.HasPrefix(f.Name, "_") || strings.HasPrefix(path.Base(f.Name), ".")
	mayBeOlder := g.registered || !g.Since.After(horizon)
	return path.Ext(f.Name) == ".parquet" && !hidden && !lakehouse.IsNewFileName(f.Name) && (!mayBeOlder || f.Modified.After(g.Since))
}

func fileDigest(ctx context.Context, store storage.Store, name string) (string, error) {
	f, err := store.Open(ctx, name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	h := sha256.New()
	_, err = io.Copy(h, io.NewSectionReader(f, 0, f.Info().Size))
	return hex.EncodeToString(h.Sum(nil)), err
}

package lakehouse

import (
	"context"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/lakehouse/internal/logfile"
	"github.com/govd/govd/lakehouse/internal/standin"
)

// inFlight is how long a file that govd wrote may wait for its commit.
const inFlight = time.Hour

// Garbage lists the files that no version within the retention period needs: removed files, their deletion
// vectors, change files, and files that no commit names. A stand-in expires when the file that it replaced
// would have. Hidden files, links and nested tables are never listed.
//
// If retain is shorter than the longest write, the list can include another engine's file just before its
// commit. A file from NewFileName is safe for an hour regardless.
func (t *Table) Garbage(ctx context.Context, retain time.Duration) ([]storage.Info, error) {
	// List the files before loading the snapshot, so that the snapshot includes every commit made before the
	// listing.
	now := time.Now()
	files, err := t.store.Walk(ctx, "")
	if err != nil {
		return nil, err
	}
	s, err := t.Latest(ctx)
	if err != nil {
		return nil, err
	}
	if err := s.Writable(); err != nil {
		return nil, err
	}
	u := usage{table: t, cutoff: now.Add(-retain), needed: map[string]bool{}}
	for _, f := range s.Files() {
		// Stop if a live file's path cannot be resolved, since it could refer to any of the listed files.
		if err := u.note(f.Path, f.DeletionVector, true); err != nil {
			return nil, err
		}
	}
	for _, f := range s.Tombstones() {
		_ = u.note(f.Path, f.DeletionVector, f.DeletionTimestamp > u.cutoff.UnixMilli())
	}
	if err := u.noteCommits(ctx, s.version, now.Add(-max(retain, inFlight))); err != nil {
		return nil, err
	}
	own, err := u.noteStandIns(ctx)
	if err != nil {
		return nil, err
	}
	var nested []string
	for _, f := range files {
		if f.Irregular && u.reachedThrough(f.Name) {
			return nil, fault.New(fault.Unsupported, "the table's log reaches a file through the link %s, "+
				"so vacuum cannot tell which files are in use", personal.Of(f.Name))
		}
		if folder, _, ok := strings.Cut(f.Name, "/"+logfile.Folder+"/"); ok {
			nested = append(nested, folder+"/")
		}
	}
	nested = slices.Compact(nested)
	return slices.DeleteFunc(files, func(f storage.Info) bool {
		needed, named := u.needed[f.Name]
		if standin.InFolder(f.Name) || logfile.IsCopy(f.Name) {
			// A recent file that is not in the record may belong to an erasure that is about to record it.
			return needed || f.Irregular || !own[f.Name] && now.Sub(f.Modified) < inFlight
		}
		awaited := !named && IsNewFileName(f.Name) && now.Sub(f.Modified) < inFlight
		return needed || awaited || f.Modified.After(u.cutoff) || f.Irregular || hidden(f.Name) ||
			slices.ContainsFunc(nested, func(folder string) bool { return strings.HasPrefix(f.Name, folder) })
	}), nil
}

// Discard deletes files by name, and then every empty folder, whose name may hold a partition value. Vacuum
// is Garbage followed by Discard.
func (t *Table) Discard(ctx context.Context, names []string) error {
	if err := t.store.Delete(ctx, names...); err != nil {
		return err
	}
	return t.store.Prune(ctx, nil)
}

// Vacuum discards the Garbage, and returns it.
func (t *Table) Vacuum(ctx context.Context, retain time.Duration) ([]storage.Info, error) {
	garbage, err := t.Garbage(ctx, retain)
	if err != nil {
		return nil, err
	}
	names := make([]string, len(garbage))
	for i, f := range garbage {
		names[i] = f.Name
	}
	return garbage, t.Discard(ctx, names)
}

func hidden(name string) bool {
	for part := range strings.SplitSeq(name, "/") {
		if (part[0] == '.' || part[0] == '_') && part != "_change_data" && !strings.Contains(part, "=") {
			return true
		}
	}
	return false
}

// usage records, for each file that the log names, whether it is still needed.
type usage struct {
	table  *Table
	cutoff time.Time
	needed map[string]bool
}

func (u *usage) note(path string, vector *DeletionVector, needed bool) error {
	name, err := u.table.FileName(path)
	u.needed[name] = u.needed[name] || needed
	name, vectorErr := u.table.vectorName(vector)
	u.needed[name] = u.needed[name] || needed
	if err != nil {
		return err
	}
	return vectorErr
}

// noteStandIns marks the stand-ins of each needed file as needed, and likewise the log copies that are in
// use. It returns the names of all recorded stand-ins.
func (u *usage) noteStandIns(ctx context.Context) (recorded map[string]bool, err error) {
	record, err := u.table.HistoryRecord(ctx)
	if err != nil {
		return nil, err
	}
	recorded = map[string]bool{}
	for _, files := range record.Files {
		for _, f := range files {
			recorded[f.Name] = true
		}
	}
	for name, needed := range maps.Clone(u.needed) {
		files, _ := record.For(name)
		for _, f := range files {
			u.needed[f.Name] = u.needed[f.Name] || needed
		}
	}
	listing, err := u.table.listWithCopies(ctx)
	for _, f := range slices.Concat(listing.Commits, listing.Compacted, slices.Concat(listing.Checkpoints...)) {
		u.needed[f.Name] = true
	}
	return recorded, err
}

func (u *usage) reachedThrough(link string) bool {
	for name, needed := range u.needed {
		if needed && strings.HasPrefix(name+"/", link+"/") {
			return true
		}
	}
	return false
}

// noteCommits reads recent commits for the files that checkpoints omit: change files, and tombstones that
// expired sooner than this vacuum's cutoff.
func (u *usage) noteCommits(ctx context.Context, through int64, since time.Time) error {
	h, err := u.table.History(ctx)
	if err != nil {
		return err
	}
	first, err := h.FirstSince(ctx, since)
	if err != nil {
		return err
	}
	for e, err := range h.Entries(ctx, first, through) {
		if err != nil {
			return err
		}
		for _, a := range e.Actions {
			// A path outside the folder protects nothing in it.
			switch {
			case a.Remove != nil:
				_ = u.note(a.Remove.Path, a.Remove.DeletionVector, a.Remove.DeletionTimestamp > u.cutoff.UnixMilli())
			case a.ChangeFile != nil:
				_ = u.note(a.ChangeFile.Path, nil, e.Info.Timestamp > u.cutoff.UnixMilli())
			}
		}
	}
	return nil
}

package governedfiles

import (
	"context"
	"maps"
	"path"
	"slices"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/storage"
)

const (
	// keptFor is how long an entry stays without being used.
	keptFor = 24 * time.Hour
	// orphanAge is how old a file with no entry must be for Sweep, since its maker may be about to add one.
	orphanAge = time.Hour
)

// InUse reports whether any file has ever been made.
func (s *Service) InUse(ctx context.Context) (bool, error) {
	n, err := metastore.Revision(ctx, s.gate.DB, filled)
	return n > 0, err
}

// Purge removes every file that may hold an erased person, and checks that they are gone. It keeps only those made
// from nothing but one stored file that is still as it was: clean lists, by table id, the stored files that the
// erasure has verified. It returns how many it removed.
func (s *Service) Purge(ctx context.Context, clean func(table string) []storage.Info) (removed int, err error) {
	s.passed.Purge()
	all, err := selectEntries(ctx, s.gate.DB, "1 = 1")
	if err != nil {
		return 0, err
	}
	stamps := map[string]map[string]string{}
	suspects := slices.DeleteFunc(all, func(e entry) bool {
		if stamps[e.object] == nil {
			stamps[e.object] = stampsOf(e.object, clean(e.object))
		}
		return e.kind != derived && stamps[e.object][e.source] == e.stamp
	})
	if err := s.cache.remove(ctx, suspects); err != nil {
		return 0, err
	}
	orphans, err := s.cache.removeOrphans(ctx, 0)
	if err != nil {
		return 0, err
	}
	for _, e := range suspects {
		if e.kind != passed && e.size > 0 {
			orphans[e.name] = true
		}
	}
	left, err := storage.Everything(ctx, s.cache.store)
	if slices.ContainsFunc(left, func(file storage.Info) bool { return orphans[path.Base(file.Name)] }) {
		return 0, fault.New(fault.Unavailable, "a governed file is still there after it was deleted")
	}
	return len(orphans), err
}

// Sweep removes the files that nobody has used for a day, and what crashes and restores have left.
func (s *Service) Sweep(ctx context.Context) error {
	s.making.Clear() // at worst, a file that is being made is made twice
	if err := s.cache.removeUnusable(ctx); err != nil {
		return err
	}
	if err := s.forgetLogs(ctx); err != nil {
		return err
	}
	if _, err := s.cache.removeOrphans(ctx, orphanAge); err != nil {
		return err
	}
	return s.pruneContents(ctx)
}

// removeUnusable removes the entries that are too old, or whose file is lost.
func (c *cache) removeUnusable(ctx context.Context) error {
	all, err := selectEntries(ctx, c.db, "1 = 1")
	if err != nil {
		return err
	}
	files, err := c.store.Walk(ctx, "")
	if err != nil {
		return err
	}
	there := map[string]bool{}
	for _, file := range files {
		there[file.Name] = true
	}
	return c.remove(ctx, slices.DeleteFunc(all, func(e entry) bool {
		return time.Since(time.UnixMilli(e.used)) < keptFor && (there[e.name] || e.kind == passed || e.size == 0)
	}))
}

// forgetLogs removes the heads of the logs of tables that have no entry left, as dropped ones. Such a log starts
// afresh in any case.
func (s *Service) forgetLogs(ctx context.Context) error {
	return s.gate.DB.UpdateUnsynced(ctx, func(tx *metastore.Tx) error {
		_, err := tx.Exec(ctx, "DELETE FROM governed_logs WHERE object NOT IN (SELECT object FROM governed_files)")
		return err
	})
}

// removeOrphans deletes the files of some age that have no entry, and the old versions of all deleted files.
func (c *cache) removeOrphans(ctx context.Context, age time.Duration) (removed map[string]bool, err error) {
	files, err := c.store.Walk(ctx, "")
	if err != nil {
		return nil, err
	}
	names, err := metastore.Column[string](ctx, c.db, "SELECT name FROM governed_files")
	if err != nil {
		return nil, err
	}
	removed = map[string]bool{}
	for _, file := range files {
		if age == 0 || time.Since(file.Modified) > age {
			removed[file.Name] = true
		}
	}
	for _, name := range names {
		delete(removed, name)
	}
	err = c.store.Delete(ctx, slices.Collect(maps.Keys(removed))...)
	if versioned, ok := c.store.(storage.Versioned); ok && err == nil {
		err = versioned.Expunge(ctx, nil)
	}
	return removed, err
}

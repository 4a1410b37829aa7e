package protections

import (
	"context"
	"log/slog"
	"path"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/jobs"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/storage"
)

// Flush returns once the record has every change made so far. A closed metastore writes nothing, so that its outdated
// state is never mistaken for the lost record.
func (rec *Recorder) Flush(ctx context.Context) error {
	first, err := readState(ctx, rec.DB)
	if err != nil || rec.Staged || first.closed != "" || first.written >= first.revision {
		return err
	}
	rec.flushing.Lock()
	defer rec.flushing.Unlock()
	if s, err := readState(ctx, rec.DB); err != nil || s.written >= first.revision {
		return err
	}
	return jobs.WhenFree(ctx, rec.DB, "protections", rec.writeChanges)
}

func (rec *Recorder) writeChanges(ctx context.Context) error {
	var s state
	var changed map[string]*file
	err := rec.DB.View(ctx, func(q metastore.Querier) (err error) {
		if s, err = readState(ctx, q); err == nil {
			changed, err = rec.changedSince(ctx, q, s.written)
		}
		return err
	})
	if err != nil || s.written >= s.revision {
		return err
	}
	var writing errgroup.Group
	writing.SetLimit(atOnce)
	forgets := false
	for entity, f := range changed {
		forgets = forgets || f.forgets(entity)
		writing.Go(func() error { return rec.write(ctx, entity, f) })
	}
	if err := writing.Wait(); err != nil {
		return err
	}
	if err := rec.write(ctx, headFile, &file{Revision: s.revision, Total: s.total}); err != nil {
		return err
	}
	if forgets {
		// A warning is enough: in a bucket that forbids removing old versions, no erasure is reported as erased
		// either.
		if err := rec.sweep(ctx); err != nil {
			slog.Warn("old versions of the record of protections could not be removed", "cause", fault.From(err).Error())
		}
	}
	return rec.DB.UpdateUnsynced(ctx, func(tx *metastore.Tx) error {
		_, err := tx.Exec(ctx, "UPDATE protection_state SET written = ? WHERE written = ?", s.revision, s.written)
		return err
	})
}

// withIdentities are the kinds of entity whose files hold people's identities until the entity ends.
var withIdentities = []metastore.Entity{metastore.Hold, metastore.Request, metastore.Succession, metastore.AccessRequest}

// forgets reports whether an earlier version of the file could name a person whom this version no longer names, so
// that old versions must be removed.
func (f *file) forgets(entity string) bool {
	kind, _ := split(entity)
	return slices.Contains(withIdentities, kind) || slices.ContainsFunc(f.Rows[parts[kind][0].table], func(r row) bool {
		return r.text("state") == string(catalog.Dropped) || r.number("deleted") != 0
	})
}

// sweep removes what is left of replaced files, and of writes that a crash cut short.
func (rec *Recorder) sweep(ctx context.Context) error {
	if versioned, ok := rec.Store.(storage.Versioned); ok {
		return versioned.Expunge(ctx, nil)
	}
	for _, kind := range withIdentities {
		files, err := rec.Store.List(ctx, string(kind), "")
		for _, f := range files {
			if err == nil && strings.HasPrefix(path.Base(f.Name), ".") {
				err = rec.Store.Delete(ctx, f.Name)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

type change struct {
	entity   string
	revision int64
}

func revisionsSince(ctx context.Context, q metastore.Querier, since int64) ([]change, error) {
	return metastore.Select(ctx, q, func(c *change) []any { return []any{&c.entity, &c.revision} },
		"SELECT entity, revision FROM protection_revisions WHERE revision > ?", since)
}

func (rec *Recorder) changedSince(ctx context.Context, q metastore.Querier, since int64) (map[string]*file, error) {
	changes, err := revisionsSince(ctx, q, since)
	changed := map[string]*file{}
	for _, c := range changes {
		kind, id := split(c.entity)
		f := &file{Revision: c.revision, Rows: map[string][]row{}}
		for _, p := range parts[kind] {
			if f.Rows[p.table], err = p.read(ctx, q, id); err != nil {
				return nil, err
			}
		}
		versions, err := rec.Ring.Versions(ctx, q, c.entity)
		if err != nil {
			return nil, err
		}
		for _, key := range versions {
			f.Keys = append(f.Keys, key.Material())
		}
		changed[c.entity] = f
	}
	return changed, err
}

package governedfiles

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/recipients"
	"github.com/govd/govd/internal/storage"
)

// The kinds of entry.
const (
	// passed stands for a stored file, and has none of its own.
	passed = "passed"
	// made holds rows of one stored file, and nothing from anywhere else.
	made = "made"
	// derived is any other: a view's rows, a log, or what a rule has made with other tables or the clock.
	derived = "derived"
)

const (
	// filled is the counter that is raised before the first file is ever made.
	filled = "governed-files.filled"
	// touchAfter spares a write for each use of an entry.
	touchAfter = time.Minute
	keysAtOnce = 500
)

// entry is a file that can be served. It holds no value, and no stored file's name.
type entry struct {
	name, key, object string
	// rules is the gate.Basis.Rules under which it was made, and the only ones under which it is served.
	rules string
	// source and stamp are digests of the stored file's name and state, and version is one that has that file.
	source, stamp string
	version       int64
	kind          string
	// An entry with no rows has no file. It says that the caller sees nothing of its part.
	size, rows    int64
	created, used int64
}

func stampOf(info storage.Info) string { return digest(info.Size, info.Stamp) }

// stampsOf gives the stamps of a table's stored files, by source.
func stampsOf(table string, files []storage.Info) map[string]string {
	stamps := map[string]string{}
	for _, file := range files {
		stamps[recipients.SourceOf(table, file.Name)] = stampOf(file)
	}
	return stamps
}

func cachedBytes(entries []entry) (size int64) {
	for _, e := range entries {
		if e.kind != passed {
			size += e.size
		}
	}
	return size
}

// cache keeps files in a store, and their entries in the metastore. A file is there before its entry is, and the
// entry is gone before the file is.
type cache struct {
	db    *metastore.DB
	store storage.Store
	limit int64
}

func selectEntries(ctx context.Context, q metastore.Querier, where string, args ...any) ([]entry, error) {
	return metastore.Select(ctx, q, func(e *entry) []any {
		return []any{&e.name, &e.key, &e.object, &e.rules, &e.source, &e.stamp, &e.version, &e.kind, &e.size, &e.rows, &e.created, &e.used}
	}, `SELECT name, cache_key, object, rules, source, stamp, version, kind, size, row_count, created, used
		FROM governed_files WHERE `+where, args...)
}

// use finds the entries of some keys, and keeps them from being evicted soon.
func (c *cache) use(ctx context.Context, keys []string) (map[string][]entry, error) {
	found, now := map[string][]entry{}, time.Now()
	for some := range slices.Chunk(keys, keysAtOnce) {
		list, args := metastore.In(some)
		entries, err := selectEntries(ctx, c.db, "cache_key IN "+list+" ORDER BY name", args...)
		if slices.ContainsFunc(entries, func(e entry) bool { return now.Sub(time.UnixMilli(e.used)) > touchAfter }) {
			err = c.db.UpdateUnsynced(ctx, func(tx *metastore.Tx) error {
				_, err := tx.Exec(ctx, "UPDATE governed_files SET used = ? WHERE cache_key IN "+list, append([]any{now.UnixMilli()}, args...)...)
				return err
			})
		}
		if err != nil {
			return nil, err
		}
		for _, e := range entries {
			found[e.key] = append(found[e.key], e)
		}
	}
	return found, nil
}

// willFill must be called before any row is read for the cache. Until then an erasure need not wait for makers.
func (c *cache) willFill(ctx context.Context) error {
	if n, err := metastore.Revision(ctx, c.db, filled); n > 0 || err != nil {
		return err
	}
	return c.db.Update(ctx, func(tx *metastore.Tx) error {
		_, err := tx.Bump(ctx, filled)
		return err
	})
}

// add stores the entries of one key, the first of them with the local files at paths. If another process was first,
// it returns that one's entries. also, if set, is a part of the transaction that stores them.
func (c *cache) add(ctx context.Context, entries []entry, paths []string, also func(*metastore.Tx) error) (kept []entry, err error) {
	var names []string
	for i := 0; i < len(paths) && err == nil; i++ {
		names = append(names, entries[i].name)
		err = c.store.Adopt(ctx, entries[i].name, paths[i])
	}
	var others []entry
	if err == nil {
		err = c.db.UpdateUnsynced(ctx, func(tx *metastore.Tx) (err error) {
			if others, err = selectEntries(ctx, tx, "cache_key = ? ORDER BY name", entries[0].key); len(others) > 0 || err != nil {
				return err
			}
			for i, now := 0, time.Now().UnixMilli(); i < len(entries) && err == nil; i++ {
				e := &entries[i]
				e.created, e.used = now, now
				_, err = tx.Exec(ctx, "INSERT INTO governed_files VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
					e.name, e.key, e.object, e.rules, e.source, e.stamp, e.version, e.kind, e.size, e.rows, e.created, e.used)
			}
			if err != nil || also == nil {
				return err
			}
			return also(tx)
		})
	}
	if err != nil || len(others) > 0 {
		return others, errors.Join(err, c.store.Delete(context.WithoutCancel(ctx), names...))
	}
	slices.SortFunc(entries, func(a, b entry) int { return strings.Compare(a.name, b.name) })
	return entries, nil
}

// remove deletes some entries, and all others of their keys.
func (c *cache) remove(ctx context.Context, entries []entry) error {
	for some := range slices.Chunk(entries, keysAtOnce) {
		var keys, names []string
		for _, e := range some {
			keys = append(keys, e.key)
		}
		list, args := metastore.In(keys)
		err := c.db.Update(ctx, func(tx *metastore.Tx) (err error) {
			names, err = metastore.Column[string](ctx, tx,
				"SELECT name FROM governed_files WHERE kind <> '"+passed+"' AND size > 0 AND cache_key IN "+list, args...)
			if err == nil {
				_, err = tx.Exec(ctx, "DELETE FROM governed_files WHERE cache_key IN "+list, args...)
			}
			return err
		})
		if err == nil {
			err = c.store.Delete(ctx, names...)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// makeRoom evicts the entries that were used longest ago, until more bytes fit. It leaves those that are in use.
func (c *cache) makeRoom(ctx context.Context, more int64, inUse func(key string) bool) error {
	total, err := metastore.Column[int64](ctx, c.db, "SELECT CAST(coalesce(sum(size), 0) AS BIGINT) FROM governed_files WHERE kind <> ?", passed)
	if err != nil || total[0]+more <= c.limit {
		return err
	}
	all, err := selectEntries(ctx, c.db, "kind <> ? AND size > 0 ORDER BY used, cache_key", passed)
	if err != nil {
		return err
	}
	excess := total[0] + more - c.limit
	return c.remove(ctx, slices.DeleteFunc(all, func(e entry) bool {
		if excess <= 0 || inUse(e.key) {
			return true
		}
		excess -= e.size
		return false
	}))
}

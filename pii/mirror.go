package pii

import (
	"context"
	"database/sql"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/pii/internal/lookup"
	"github.com/govd/govd/pii/internal/segment"
	"github.com/govd/govd/pii/internal/token"
)

const (
	// idleLife is how long a process keeps its copy of a vault that it does not use.
	idleLife = 10 * time.Minute
	// entryMemory is how many bytes of entries, of all vaults together, a process keeps in memory.
	entryMemory = 320 << 20
	// smallVault is the most bytes that are brought into memory for anything but detokenizing. Tokenizing runs beside
	// a table's writer, which needs memory too, and a vault that it fills would soon have to be written out again.
	smallVault = 64 << 20
	// indexSlots holds each index of a vault to 80 MiB of memory, which has its newest six million entries.
	indexSlots = 1 << 23
)

// mirror is a process's working copy of a vault. It holds only what has been
// committed, and is compared with the vault's revision before every use, so an
// entry that any process has removed is never given out.
type mirror struct {
	mu       sync.RWMutex
	idle     *time.Timer
	revision int64
	*lookup.Table
}

func newMirror(format string, resources lookup.Resources) *mirror {
	m := &mirror{Table: lookup.New(resources, token.Unique(format))}
	m.idle = time.AfterFunc(idleLife, m.release)
	return m
}

func (m *mirror) release() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reset()
}

func (m *mirror) reset() {
	m.revision = 0
	m.Reset()
}

var errDropped = fault.New(fault.NotFound, "the vault has been dropped")

// read calls fn under the mirror's read lock, once the mirror and the given indexes have every committed entry. It
// may first bring the entries into memory, if they take at most hold bytes.
func (v *Vault) read(ctx context.Context, hold int64, fn func(*lookup.Reader), indexes ...*lookup.Index) error {
	m := v.mirror
	defer m.idle.Reset(idleLife)
	var revision int64
	err := v.db.QueryRowContext(ctx, "SELECT revision FROM vaults WHERE id = ?", v.id).Scan(&revision)
	if errors.Is(err, sql.ErrNoRows) {
		m.release()
		return errDropped
	} else if err != nil {
		return err
	}
	tryRead := func() (ready bool, err error) {
		m.mu.RLock()
		defer m.mu.RUnlock()
		behind := func(x *lookup.Index) bool { return !m.Covers(x) }
		if m.revision < revision || slices.ContainsFunc(indexes, behind) || m.WorthHolding(hold) {
			return false, nil
		}
		return true, m.Read(fn)
	}
	for {
		if ready, err := tryRead(); err != nil {
			m.release() // the next use makes a new copy
			return err
		} else if ready {
			return nil
		}
		if err := v.catchUp(ctx, revision, hold, indexes); err != nil {
			return err
		}
	}
}

func (v *Vault) catchUp(ctx context.Context, revision, hold int64, indexes []*lookup.Index) (err error) {
	m := v.mirror
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.revision < revision {
		// With a context that can end, the driver starts a goroutine for each row.
		err = v.db.View(context.WithoutCancel(ctx), func(q metastore.Querier) error { return v.load(ctx, q, hold) })
		if err == nil && m.revision < revision {
			err = fault.New(fault.Corrupt, "the vault's newest entries are missing; was it dropped meanwhile?")
		}
	}
	if err == nil && m.WorthHolding(hold) {
		err = m.Hold(0)
	}
	for _, x := range indexes {
		if err == nil {
			err = m.Extend(x)
		}
	}
	if err != nil {
		m.reset()
	}
	return err
}

// load applies to the mirror the segments that were written since its revision. Once begun, it goes on to the end
// unless the mirror was empty, since failing would throw away what other statements are using.
func (v *Vault) load(ctx context.Context, q metastore.Querier, hold int64) error {
	m := v.mirror
	if m.Segments() > 0 {
		ctx = context.WithoutCancel(ctx)
	}
	key, err := v.key(ctx, q)
	if err != nil {
		return err
	}
	if m.Segments() > 0 {
		err = v.loadRemovals(ctx, q, key)
	} else {
		var size int64
		err = q.QueryRowContext(ctx, "SELECT coalesce(sum(length(sealed)), 0) FROM vault_segments WHERE vault = ?",
			v.id).Scan(&size)
		if err == nil && size <= hold {
			err = m.Hold(size)
		}
	}
	if err != nil {
		return err
	}
	return v.loadNewSegments(ctx, q, key)
}

// loadRemovals applies the changes to segments that the mirror already has.
func (v *Vault) loadRemovals(ctx context.Context, q metastore.Querier, key *keys.Key) error {
	m := v.mirror
	type change struct {
		place    int
		revision int64
	}
	changes, err := metastore.Select(ctx, q, func(c *change) []any { return []any{&c.place, &c.revision} },
		"SELECT place, revision FROM vault_segments WHERE vault = ? AND revision > ?", v.id, m.revision)
	for _, c := range changes {
		if c.place >= m.Segments() {
			continue
		}
		s, err := v.segment(ctx, q, key, c.place)
		if err != nil {
			return err
		}
		if err := m.Replace(c.place, s); err != nil {
			return err
		}
		m.revision = max(m.revision, c.revision)
	}
	return err
}

// loadNewSegments appends the segments that the mirror lacks. Only a few are in memory at a time.
func (v *Vault) loadNewSegments(ctx context.Context, q metastore.Querier, key *keys.Key) error {
	m, next := v.mirror, v.mirror.Segments()
	rows, err := q.QueryContext(context.WithoutCancel(ctx),
		"SELECT place, revision, sealed FROM vault_segments WHERE vault = ? AND place >= ? ORDER BY place", v.id, next)
	if err != nil {
		return err
	}
	defer rows.Close()
	opened := make(chan segment.Segment, 8)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		defer close(opened)
		for ; rows.Next(); next++ {
			var place int
			var revision int64
			var sealed []byte
			if err := rows.Scan(&place, &revision, &sealed); err != nil {
				return err
			}
			if place != next {
				return fault.New(fault.Corrupt, "some of the vault's entries are missing from the metastore")
			}
			s, err := open(key, place, sealed)
			if err != nil {
				return err
			}
			select {
			case opened <- s:
				m.revision = max(m.revision, revision)
			case <-ctx.Done():
				return ctx.Err()
			}
		}
		return rows.Err()
	})
	group.Go(func() error {
		for s := range opened {
			// The disk's reserve is left alone, with a margin for the indexes' files.
			if m.InFile() && !storage.HasRoom(ctx, v.db.Scratch(), m.Size()/4) {
				return storage.ErrNoRoom
			}
			if err := m.Append(s); err != nil {
				return err
			}
		}
		return nil
	})
	return group.Wait()
}

// label is the associated data that binds an encrypted segment to its position in the vault.
func label(place int) string { return strconv.Itoa(place) }

func open(key *keys.Key, place int, sealed []byte) (segment.Segment, error) {
	plain, err := key.OpenInPlace(sealed, label(place))
	if err != nil {
		return segment.Segment{}, err
	}
	return segment.Parse(plain)
}

// segment reads and decrypts one stored segment.
func (v *Vault) segment(ctx context.Context, q metastore.Querier, key *keys.Key, place int) (segment.Segment, error) {
	sealed, err := sealedSegment(ctx, q, v.id, place)
	if err != nil {
		return segment.Segment{}, err
	}
	return open(key, place, sealed)
}

func sealedSegment(ctx context.Context, q metastore.Querier, vault string, place int) (sealed []byte, err error) {
	err = q.QueryRowContext(ctx, "SELECT sealed FROM vault_segments WHERE vault = ? AND place = ?", vault, place).Scan(&sealed)
	return sealed, err
}

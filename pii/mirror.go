package pii

import (
	"context"
	"database/sql"
	"errors"
	"runtime"
	"strconv"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/pii/internal/segment"
	"github.com/govd/govd/pii/internal/token"
)

// idleLife is how long an unused vault stays open in memory.
const idleLife = 10 * time.Minute

// mirror is a process's decrypted copy of a vault. It holds only what has been
// committed, and is compared with the vault's revision before every use, so an
// entry that any process has removed is never given out.
type mirror struct {
	mu   sync.RWMutex
	idle *time.Timer
	contents
}

type contents struct {
	revision int64
	segments []segment.Segment
	// Each index is built when it is first needed.
	byValue, byToken segment.Index
}

func newMirror(format string) *mirror {
	m := &mirror{contents: contents{byToken: segment.Index{Exact: token.Unique(format)}}}
	m.idle = time.AfterFunc(idleLife, m.release)
	m.release()
	return m
}

func (m *mirror) release() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.reset()
}

func (c *contents) reset() {
	*c = contents{byToken: segment.Index{ByToken: true, Exact: c.byToken.Exact}}
}

var errDropped = fault.New(fault.NotFound, "the vault has been dropped")

// read calls fn under the mirror's read lock, once the mirror and the given indexes have every committed entry.
func (v *Vault) read(ctx context.Context, fn func(), indexes ...*segment.Index) error {
	m := v.mirror
	m.idle.Reset(idleLife)
	var revision int64
	if err := v.db.QueryRowContext(ctx, "SELECT revision FROM vaults WHERE id = ?", v.id).Scan(&revision); errors.Is(err, sql.ErrNoRows) {
		m.release()
		return errDropped
	} else if err != nil {
		return err
	}
	ready := func() bool {
		m.mu.RLock()
		defer m.mu.RUnlock()
		for _, x := range indexes {
			if !x.Covers(m.segments) {
				return false
			}
		}
		if m.revision >= revision {
			fn()
		}
		return m.revision >= revision
	}
	for !ready() {
		if err := v.catchUp(ctx, revision, indexes); err != nil {
			return err
		}
	}
	return nil
}

func (v *Vault) catchUp(ctx context.Context, revision int64, indexes []*segment.Index) error {
	m := v.mirror
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.revision < revision {
		// With a context that can end, the driver starts a goroutine for each row.
		err := v.db.View(context.WithoutCancel(ctx), func(q metastore.Querier) error { return v.load(ctx, q) })
		if err == nil && m.revision < revision {
			err = fault.New(fault.Corrupt, "the vault's newest entries are missing; was it dropped meanwhile?")
		}
		if err != nil {
			m.reset()
			return err
		}
	}
	for _, x := range indexes {
		x.Extend(m.segments)
	}
	return nil
}

// load opens the segments that were written since the mirror's revision.
func (v *Vault) load(ctx context.Context, q metastore.Querier) error {
	m := v.mirror
	key, err := v.key(ctx, q)
	if err != nil {
		return err
	}
	rows, err := q.QueryContext(context.WithoutCancel(ctx),
		"SELECT place, revision, sealed FROM vault_segments WHERE vault = ? AND revision > ?", v.id, m.revision)
	if err != nil {
		return err
	}
	defer rows.Close()
	var opening errgroup.Group
	opening.SetLimit(runtime.GOMAXPROCS(0))
	opened, size := map[int]*segment.Segment{}, len(m.segments)
	for err == nil && ctx.Err() == nil && rows.Next() {
		var place int
		var revision int64
		var sealed []byte
		if err = rows.Scan(&place, &revision, &sealed); err == nil {
			s := &segment.Segment{}
			opened[place], size, m.revision = s, max(size, place+1), max(m.revision, revision)
			opening.Go(func() (err error) {
				*s, err = open(key, place, sealed)
				return err
			})
		}
	}
	if err := errors.Join(err, opening.Wait(), rows.Err(), ctx.Err()); err != nil {
		return err
	}
	for len(m.segments) < size {
		if opened[len(m.segments)] == nil {
			return fault.New(fault.Corrupt, "some of the vault's entries are missing from the metastore")
		}
		m.segments = append(m.segments, segment.Segment{})
	}
	for place, s := range opened {
		m.segments[place] = *s
	}
	return nil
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

func sealedSegment(ctx context.Context, tx *metastore.Tx, vault string, place int) (sealed []byte, err error) {
	err = tx.QueryRowContext(ctx, "SELECT sealed FROM vault_segments WHERE vault = ? AND place = ?", vault, place).Scan(&sealed)
	return sealed, err
}

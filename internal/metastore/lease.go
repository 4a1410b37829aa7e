package metastore

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/govd/govd/internal/fault"
)

// leaseTerm is how long a stalled process keeps a lease. A dead process loses its leases at once.
const leaseTerm = time.Minute

// lease is the right to do one job, held by one goroutine of one process.
type lease struct {
	db   *DB
	name string
	// fence grows each time that the lease is taken.
	fence int64
}

// heldLeases is the context key of the leases that a job runs under, as []*lease.
type heldLeases struct{}

func leasesOf(ctx context.Context) []*lease {
	leases, _ := ctx.Value(heldLeases{}).([]*lease)
	return leases
}

// Detach returns a context that has no lease and is never cancelled. It is for recording something that has already
// happened, which must be done even by a job that has been stopped or has lost its lease.
func Detach(ctx context.Context) context.Context {
	return context.WithValue(context.WithoutCancel(ctx), heldLeases{}, nil)
}

// checkLeases fails if any lease of ctx has been taken over. Every write transaction begins with it.
func (db *DB) checkLeases(ctx context.Context, q Querier) error {
	for _, l := range leasesOf(ctx) {
		if l.db != db {
			continue
		}
		var fence int64
		if err := q.QueryRowContext(ctx, "SELECT fence FROM leases WHERE name = ?", l.name).Scan(&fence); err != nil {
			return err
		}
		if fence != l.fence {
			return fault.New(fault.Conflict, "another process has taken over the job %s", l.name)
		}
	}
	return nil
}

// WithLease runs fn under the named lease, or reports false if someone holds it. Once the lease is lost, every write
// to the metastore with fn's context fails, and soon that context ends. That stops commits to tables too, since each
// is first recorded in the metastore.
func (db *DB) WithLease(ctx context.Context, name string, fn func(context.Context) error) (bool, error) {
	if _, running := db.leases.LoadOrStore(name, true); running {
		return false, nil
	}
	defer db.leases.Delete(name)
	l := &lease{db: db, name: name}
	if taken, err := l.acquire(ctx); !taken || err != nil {
		return false, err
	}
	held, stop := context.WithCancel(context.WithValue(ctx, heldLeases{}, append([]*lease{l}, leasesOf(ctx)...)))
	renewed := make(chan struct{})
	go func() {
		defer close(renewed)
		defer stop()
		for {
			select {
			case <-held.Done():
				return
			case <-time.After(leaseTerm / 6):
				if fault.Is(l.extend(held, time.Now().Add(leaseTerm).UnixMilli()), fault.Conflict) {
					return
				}
			}
		}
	}()
	defer func() {
		stop()
		<-renewed
		// If this write fails the lease lapses, and this process may retake it sooner.
		_ = l.extend(Detach(ctx), 0)
	}()
	return true, fn(held)
}

func (l *lease) acquire(ctx context.Context) (taken bool, err error) {
	err = l.db.UpdateUnsynced(ctx, func(tx *Tx) error {
		var holder string
		var expires int64
		err := tx.QueryRowContext(ctx, "SELECT process, fence, expires FROM leases WHERE name = ?", l.name).
			Scan(&holder, &l.fence, &expires)
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		if expires > time.Now().UnixMilli() && holder != l.db.Process() && l.db.Alive(holder) {
			return nil
		}
		l.fence++
		taken = true
		_, err = tx.Exec(ctx, `INSERT INTO leases VALUES (?, ?, ?, ?) ON CONFLICT (name)
			DO UPDATE SET process = excluded.process, fence = excluded.fence, expires = excluded.expires`,
			l.name, l.db.Process(), l.fence, time.Now().Add(leaseTerm).UnixMilli())
		return err
	})
	return taken, err
}

func (l *lease) extend(ctx context.Context, until int64) error {
	return l.db.UpdateUnsynced(ctx, func(tx *Tx) error {
		_, err := tx.Exec(ctx, "UPDATE leases SET expires = ? WHERE name = ? AND fence = ?", until, l.name, l.fence)
		return err
	})
}

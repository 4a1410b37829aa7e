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

// Lease is the right to do one job, held by one goroutine of one process.
type Lease struct {
	name  string
	fence int64
}

// Check fails unless the lease is still held. Call it in each transaction that records the job's progress, so
// that a process that has lost the lease records nothing.
func (l *Lease) Check(ctx context.Context, q Querier) error {
	var fence int64
	if err := q.QueryRowContext(ctx, "SELECT fence FROM leases WHERE name = ?", l.name).Scan(&fence); err != nil {
		return explain(err)
	}
	if fence != l.fence {
		return fault.New(fault.Conflict, "another process has taken over the job %s", l.name)
	}
	return nil
}

// WithLease runs fn under the named lease, or reports false if someone holds it.
// fn's context ends if the lease is lost.
func (db *DB) WithLease(ctx context.Context, name string, fn func(context.Context, *Lease) error) (bool, error) {
	lease, err := db.acquire(ctx, name)
	if lease == nil {
		return false, err
	}
	held, stop := context.WithCancel(ctx)
	renewed := make(chan struct{})
	go func() {
		defer close(renewed)
		defer stop()
		for {
			select {
			case <-held.Done():
				return
			case <-time.After(leaseTerm / 6):
				if fault.Is(db.extend(held, lease, time.Now().Add(leaseTerm).UnixMilli()), fault.Conflict) {
					return
				}
			}
		}
	}()
	defer func() {
		stop()
		<-renewed
		// If this write fails the lease lapses, and this process may retake it sooner.
		_ = db.extend(context.WithoutCancel(ctx), lease, 0)
		db.leases.CompareAndDelete(name, lease)
	}()
	return true, fn(held, lease)
}

func (db *DB) acquire(ctx context.Context, name string) (*Lease, error) {
	lease, taken := &Lease{name: name}, false
	err := db.UpdateUnsynced(ctx, func(tx *Tx) error {
		var holder string
		var expires int64
		err := tx.QueryRowContext(ctx, "SELECT process, fence, expires FROM leases WHERE name = ?", name).
			Scan(&holder, &lease.fence, &expires)
		if err != nil && !errors.Is(err, sql.ErrNoRows) {
			return err
		}
		_, running := db.leases.Load(name)
		if expires > time.Now().UnixMilli() && db.Alive(holder) && (holder != db.Process() || running) {
			return nil
		}
		lease.fence++
		taken = true
		db.leases.Store(name, lease)
		_, err = tx.Exec(ctx, `INSERT INTO leases VALUES (?, ?, ?, ?) ON CONFLICT (name)
			DO UPDATE SET process = excluded.process, fence = excluded.fence, expires = excluded.expires`,
			name, db.Process(), lease.fence, time.Now().Add(leaseTerm).UnixMilli())
		return err
	})
	if err != nil || !taken {
		db.leases.CompareAndDelete(name, lease)
		return nil, err
	}
	return lease, nil
}

func (db *DB) extend(ctx context.Context, l *Lease, until int64) error {
	return db.UpdateUnsynced(ctx, func(tx *Tx) error {
		if err := l.Check(ctx, tx); err != nil {
			return err
		}
		_, err := tx.Exec(ctx, "UPDATE leases SET expires = ? WHERE name = ?", until, l.name)
		return err
	})
}

package metastore

import (
	"context"
	"slices"
	"time"

	"github.com/govd/govd/internal/fault"
)

const signalPoll = 250 * time.Millisecond

// Listen calls act each time another process calls Broadcast with this name, until stop is called.
func (db *DB) Listen(ctx context.Context, name string, act func(context.Context) error) (stop func(), err error) {
	var seen int64
	record := func(tx *Tx) error {
		_, err := tx.Exec(ctx, "INSERT INTO listeners VALUES (?, ?, ?) ON CONFLICT (name, process) DO UPDATE SET "+
			"seen = excluded.seen", name, db.Process(), seen)
		return err
	}
	ctx, cancel := context.WithCancel(context.WithoutCancel(ctx))
	err = db.UpdateUnsynced(ctx, func(tx *Tx) (err error) {
		if seen, err = Revision(ctx, tx, name); err != nil {
			return err
		}
		return record(tx)
	})
	done := make(chan struct{})
	go func() {
		defer close(done)
		for recorded := seen; ctx.Err() == nil; {
			if latest, err := Revision(ctx, db, name); err == nil && latest > seen &&
				(db.raisedHere(name, seen, latest) || act(ctx) == nil) {
				seen = latest
			}
			if recorded < seen && db.UpdateUnsynced(ctx, record) == nil {
				recorded = seen
			}
			select {
			case <-ctx.Done():
			case <-time.After(signalPoll):
			}
		}
	}()
	return func() { cancel(); <-done }, err
}

// raisedHere reports whether the one signal since seen was this process's own.
func (db *DB) raisedHere(name string, seen, latest int64) bool {
	own, _ := db.raised.Load(name)
	return latest == seen+1 && own == latest
}

// Broadcast signals every other live process that is listening for name, and returns once they have all
// acted. It fails if that takes longer than timeout.
func (db *DB) Broadcast(ctx context.Context, name string, timeout time.Duration) error {
	var raised int64
	err := db.Update(ctx, func(tx *Tx) (err error) {
		raised, err = tx.Bump(ctx, name)
		db.raised.Store(name, raised)
		return err
	})
	if err != nil {
		db.raised.Delete(name)
	}
	const others = "FROM listeners WHERE name = ? AND seen < ? AND process <> ?"
	for deadline := time.Now().Add(timeout); err == nil; time.Sleep(signalPoll / 5) {
		var behind []string
		if behind, err = Column[string](ctx, db, "SELECT process "+others, name, raised, db.Process()); err != nil {
			break
		}
		if !slices.ContainsFunc(behind, db.Alive) {
			return db.UpdateUnsynced(ctx, func(tx *Tx) error {
				_, err := tx.Exec(ctx, "DELETE "+others, name, raised, db.Process())
				return err
			})
		}
		if time.Now().After(deadline) {
			return fault.New(fault.Unavailable, "another govd process has not answered the signal %s", name)
		}
	}
	return err
}

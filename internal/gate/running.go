package gate

import (
	"context"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/audit"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
)

var errCancelled = fault.New(fault.Cancelled, "the statement was cancelled by its caller or an administrator")

// Migrate creates the gate's own table.
func Migrate(ctx context.Context, db *metastore.DB) error {
	return db.Migrate(ctx, "gate", "CREATE TABLE cancellations (event TEXT PRIMARY KEY)")
}

// Running lists the requests in progress, in any process and oldest first: the
// caller's own, and for an administrator everyone's. govd's own work is left out.
func (r *Request) Running(ctx context.Context) ([]audit.Unfinished, error) {
	all, err := r.gate.Audit.Unfinished(ctx)
	if err != nil {
		return nil, err
	}
	admin, err := r.May(ctx, acl.Manage, catalog.Root())
	return slices.DeleteFunc(all, func(u audit.Unfinished) bool {
		return u.ActorID == "" || u.ActorID != r.who.ID && !admin
	}), err
}

// Cancel returns a step that stops one of the requests that Running lists. Once the step has run, that request sends
// no further batch of rows and starts no commit.
func (r *Request) Cancel(ctx context.Context, id string) (Step, error) {
	running, err := r.Running(ctx)
	if err != nil {
		return Step{}, err
	}
	i := slices.IndexFunc(running, func(u audit.Unfinished) bool { return u.ID == id })
	if i < 0 {
		return Step{}, fault.New(fault.NotFound, "no running statement that you may cancel has that id; SHOW STATEMENTS lists them")
	}
	r.Note("cancelled_event", id)
	r.Note("cancelled_user", running[i].ActorName)
	// The cancellations of requests that have ended are deleted. They are read before the list of running requests,
	// so that a cancellation that still matters always finds its request in that list.
	earlier, err := metastore.Column[string](ctx, r.gate.DB, "SELECT event FROM cancellations")
	if err != nil {
		return Step{}, err
	}
	ids, err := r.gate.Audit.Running(ctx)
	ended, args := metastore.In(slices.DeleteFunc(earlier, func(id string) bool { return slices.Contains(ids, id) }))
	return Change(func(ctx context.Context, tx *metastore.Tx) error {
		if _, err := tx.Exec(ctx, "DELETE FROM cancellations WHERE event IN "+ended, args...); err != nil {
			return err
		}
		if _, err := tx.Exec(ctx, "INSERT INTO cancellations VALUES (?) ON CONFLICT (event) DO NOTHING", id); err != nil {
			return err
		}
		_, err := tx.Bump(ctx, metastore.Changes)
		return err
	}), err
}

func (g *Gate) notCancelled(ctx context.Context, event string) error {
	found, err := metastore.Column[string](ctx, g.DB, "SELECT event FROM cancellations WHERE event = ?", event)
	if len(found) > 0 {
		return errCancelled
	}
	return err
}

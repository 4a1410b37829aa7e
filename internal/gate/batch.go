package gate

import (
	"context"
	"errors"
	"strings"

	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
)

// Batch runs many requests of one caller in one transaction, so that others see all of their changes or none. Each is
// authorized by itself, sees the changes of those before it, and has its own audit event.
type Batch struct {
	parent *Request
	tx     *metastore.Tx
	// rehearsal is set if the transaction is on a throwaway copy of the metastore. Nothing is audited there.
	rehearsal bool
}

// Batch makes the step's last change to the metastore, as Conclude does, out of the requests that run adds.
func (p *Permit) Batch(ctx context.Context, run func(*Batch) error) error {
	return p.Conclude(ctx, func(_ context.Context, tx *metastore.Tx) error { return run(&Batch{parent: p.request, tx: tx}) })
}

var errRehearsed = errors.New("the rehearsal is over")

// Rehearse tries a batch on a copy of what decides access, so it changes nothing and keeps no other request waiting.
// before reads that copy without the batch's changes.
func (p *Permit) Rehearse(ctx context.Context, run func(before *Request, batch *Batch) error) error {
	r := p.request
	return r.gate.DB.Excerpt(ctx, decidesAccess, func(db *metastore.DB) error {
		err := db.UpdateUnsynced(ctx, func(tx *metastore.Tx) error {
			if err := run(r.Through(db), &Batch{parent: r, tx: tx, rehearsal: true}); err != nil {
				return err
			}
			return errRehearsed
		})
		if errors.Is(err, errRehearsed) {
			return nil
		}
		return err
	})
}

// decidesAccess picks the metastore's tables that the requests of a batch may read.
func decidesAccess(component, table string) bool {
	return strings.HasPrefix(component, "catalog") || component == "acl" || component == "directory" || table == "retention_rules"
}

// Reader returns a request that reads the batch's changes so far. It does not notice later ones.
func (b *Batch) Reader() *Request { return b.parent.Through(b.tx) }

// Do runs one request, whose step must be a Change. After a refusal nothing has changed, and the batch may go on. After
// a failure it may not.
func (b *Batch) Do(ctx context.Context, call Call, prepare Prepare) (refusal, failure error) {
	r := b.Reader()
	defer r.finish()
	r.call = call
	step, err := prepare(ctx, r)
	switch {
	case err != nil && undecided(err):
		return nil, err
	case err != nil:
		return err, ctx.Err()
	case !r.checked:
		return nil, errPolicyNotAsked
	case step.change == nil:
		return fault.New(fault.Unsupported, "this statement changes more than the metastore, so it cannot be run with others as one"), nil
	}
	if err := step.change(ctx, b.tx); err != nil || b.rehearsal {
		return nil, err
	}
	r.prepared = true
	r.Note("part_of", b.parent.id)
	return nil, r.gate.Audit.RecordIn(ctx, b.tx, r.event(nil))
}

// Through returns a request of the same caller that reads one given state of the metastore. It can authorize and bind,
// and has no Permit, so it reads no rows. All such requests of r open each table once.
func (r *Request) Through(db metastore.Querier) *Request {
	if r.shareDecisions(); r.opened == nil {
		r.opened = map[string]outcome[*dynamicviews.Table]{}
	}
	other := r.gate.request(r.caller, r.call)
	other.who, other.now, other.rules, other.decided, other.opened, other.db = r.who, r.now, r.rules, r.decided, r.opened, db
	return other
}

// InBatch reports whether the request came from Through. What it calls must not write to the metastore, which its
// batch may have locked.
func (r *Request) InBatch() bool { return r.db != nil }

// source reads the metastore, as DB does, but never from a memo.
func (r *Request) source() metastore.Querier {
	if r.db != nil {
		return r.db
	}
	return r.gate.DB
}

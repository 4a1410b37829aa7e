package gate

import (
	"context"
	"log/slog"
	"net/http"
	"runtime/debug"
	"sync/atomic"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
)

// Step is what a request does once it is allowed.
type Step struct {
	change func(context.Context, *metastore.Tx) error
	run    func(context.Context, *Permit) error
}

// Change is a step that only writes to the metastore. Its event is written in
// the same transaction.
func Change(change func(context.Context, *metastore.Tx) error) Step { return Step{change: change} }

// Nothing is a step for a request that turns out to have nothing to do.
func Nothing() Step { return Change(func(context.Context, *metastore.Tx) error { return nil }) }

// Run is any other step. Its audit event is durable before the step starts, and the outcome is added afterwards.
func Run(run func(context.Context, *Permit) error) Step { return Step{run: run} }

// Permit is the proof that a request was allowed and recorded.
type Permit struct {
	request   *Request
	pending   *audit.Pending
	concluded bool
	// watch is nil for govd's own work.
	watch *watch
	// committing is set once a table may have been changed.
	committing atomic.Bool
	// tookEffect is set once anything may have been changed or sent.
	tookEffect atomic.Bool
}

func (g *Gate) permit(ctx context.Context, r *Request, run func(context.Context, *Permit) error) (err error) {
	pending, err := g.Audit.Begin(ctx, r.event(nil))
	if err != nil {
		return err
	}
	p := &Permit{request: r, pending: pending}
	defer func() {
		// A panic must not leave the audit event unfinished: every erasure would wait for it until this process ends.
		if recover() != nil {
			slog.Error("a request panicked", "event", pending.ID(), "stack", string(debug.Stack()))
			err = fault.New(fault.Internal, "internal error; the server's log has the details under event %s", pending.ID())
		}
		if p.concluded {
			return
		}
		e := p.request.event(err)
		if unrecorded := pending.Finish(ctx, e.Status, e.Error, e.Params); unrecorded != nil {
			err = unrecorded
		}
	}()
	return run(ctx, p)
}

// EventID is the id of the request's audit event.
func (p *Permit) EventID() string { return p.pending.ID() }

// Actor is the caller's name, for a Delta commit's note.
func (p *Permit) Actor() string { return p.request.who.Name }

// Caller is who made the request. A step passes it to Gate.Do for a part of its work that is to be authorized and
// recorded by itself.
func (p *Permit) Caller() Caller { return p.request.caller }

// Part authorizes and records a part of a step's work as a request of its own, by the same caller. It suits work that
// the step may not need, and that its own audit event therefore should not list.
func (p *Permit) Part(ctx context.Context, action string, prepare Prepare) error {
	call := Call{Service: p.request.call.Service, Action: action}
	return p.request.gate.Do(ctx, p.Caller(), call, func(ctx context.Context, r *Request) (Step, error) {
		r.Note("part_of", p.EventID())
		return prepare(ctx, r)
	})
}

// Count adds n to a figure in the audit event, such as "rows".
func (p *Permit) Count(name string, n int64) { p.request.Count(name, n) }

// Note is Request.Note.
func (p *Permit) Note(name, value string) { p.request.Note(name, value) }

// WillSend notes that the caller is about to get output, so the step cannot start again.
func (p *Permit) WillSend() { p.tookEffect.Store(true) }

// Update changes the metastore in the middle of a step. It first checks that the request is still allowed, unless a
// table may already have been changed: the bookkeeping for that change must still be stored.
func (p *Permit) Update(ctx context.Context, change func(context.Context, *metastore.Tx) error) error {
	return p.transact(ctx, !p.committing.Load(), func(done func(*metastore.Tx)) error {
		return p.request.gate.DB.Update(ctx, func(tx *metastore.Tx) error {
			defer done(tx)
			return change(ctx, tx)
		})
	})
}

// Conclude makes the step's last change to the metastore, and marks the audit event successful in the same
// transaction.
func (p *Permit) Conclude(ctx context.Context, change func(context.Context, *metastore.Tx) error) error {
	err := p.Update(ctx, func(ctx context.Context, tx *metastore.Tx) error {
		if err := change(ctx, tx); err != nil {
			return err
		}
		return p.pending.FinishIn(ctx, tx, http.StatusOK, "", p.request.event(nil).Params)
	})
	if p.concluded = err == nil; p.concluded {
		p.endWatch()
	}
	return err
}

package gate

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
)

const (
	// watchPoll is how often a running request looks for a reason to stop.
	watchPoll = 250 * time.Millisecond
	// The clock alone can change a decision, as when a grant lapses. So one is made
	// again once it is this old: before output or a commit, and in the background.
	freshForEffects = time.Second
	freshForWork    = 5 * time.Second
)

// watch stops a running request that would no longer be allowed, whichever
// process made the change. Until something changes, a check reads two counters.
type watch struct {
	request *Request
	caller  Caller
	call    Call
	// event is the id by which the request is listed and cancelled.
	event  string
	cancel context.CancelCauseFunc

	mu sync.Mutex
	// changes, policy and decided say when the request was last found to be allowed.
	changes int64
	policy  string
	decided time.Time
	// ownChanges counts the changes since then that the request made itself.
	ownChanges int64
	mappings   mappingWatch
	// stopped is why the request must end, once it must.
	stopped   error
	concluded bool
}

// watched runs a step with a context that ends once the request must.
func (p *Permit) watched(ctx context.Context, run func(context.Context, *Permit) error) error {
	r := p.request
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	w := &watch{request: r, caller: r.caller, call: r.call, event: p.EventID(), cancel: cancel,
		changes: r.changes, policy: r.rules.Version(), decided: r.now, mappings: mappingWatch{compared: map[string]int64{}}}
	p.watch = w
	go w.poll(ctx)
	if r.call.Started != nil {
		r.call.Started(ctx, p)
	}
	err := run(ctx, p)
	if cause := context.Cause(ctx); err != nil && errors.As(cause, new(*fault.Error)) {
		return cause
	}
	return err
}

func (w *watch) poll(ctx context.Context) {
	for rest := watchPoll; ; {
		select {
		case <-ctx.Done():
			return
		case <-time.After(rest):
		}
		if at, err := metastore.Revision(ctx, w.request.gate.DB, abort); err == nil && at > w.request.barrier {
			w.cancel(errAborted)
		}
		began := time.Now()
		_ = w.check(ctx, freshForWork) // a refusal ends ctx, and anything else is tried again
		// A request that rests on thousands of decisions must not spend its time on them.
		rest = min(max(watchPoll, 4*time.Since(began)), freshForWork)
	}
}

func (w *watch) check(ctx context.Context, fresh time.Duration) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.checkLocked(ctx, fresh)
}

func (w *watch) checkLocked(ctx context.Context, fresh time.Duration) error {
	if w.stopped != nil || w.concluded {
		return w.stopped
	}
	g, now := w.request.gate, time.Now()
	changes, err := metastore.Revision(ctx, g.DB, metastore.Changes)
	if err != nil {
		return err
	}
	rules, err := g.Policy.Current(ctx)
	if err != nil {
		return err
	}
	samePolicy := rules.Version() == w.policy
	if changes == w.changes && samePolicy && now.Sub(w.decided) < fresh {
		return nil
	}
	if err = g.notCancelled(ctx, w.event); err == nil {
		onlyOwn := samePolicy && w.ownChanges > 0 && changes == w.changes+w.ownChanges
		err = w.decideAgain(ctx, onlyOwn)
	}
	switch {
	case err == nil:
		w.changes, w.policy, w.decided, w.ownChanges = changes, rules.Version(), now, 0
	case ctx.Err() != nil:
	case errors.Is(err, errCancelled), !undecided(err):
		w.stopped = err
		w.cancel(err)
	}
	return err
}

// Check fails if the request would no longer be allowed, would now be shown
// less, or was cancelled. It sees every change that was made before the call.
// A step calls it before it hands over more rows; writes call it by themselves.
func (p *Permit) Check(ctx context.Context) error {
	if p.watch == nil { // govd's own work
		return nil
	}
	return p.watch.check(ctx, freshForEffects)
}

// CheckAfterPause is Check for a result that has waited for its reader. It also sees
// the latest commit to a mapping table, which Check may take a second to notice.
func (p *Permit) CheckAfterPause(ctx context.Context) error {
	if p.watch == nil {
		return nil
	}
	return p.watch.check(ctx, p.watch.freshForMappings())
}

// freshForMappings is zero for a request with mapping tables, since no counter tells of a commit to one.
func (w *watch) freshForMappings() time.Duration {
	if w.request.relies.hasMappings() {
		return 0
	}
	return freshForEffects
}

// transact makes one of the request's own transactions, if asked after a check.
// write passes its transaction to done as the last thing.
func (p *Permit) transact(ctx context.Context, check bool, write func(done func(*metastore.Tx)) error) error {
	w := p.watch
	if w == nil {
		return write(func(*metastore.Tx) {})
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if check {
		w.mappings.notBefore, w.mappings.committed = time.Time{}, false
		if err := w.checkLocked(ctx, w.freshForMappings()); err != nil {
			return err
		}
	}
	p.tookEffect.Store(true)
	touched := false
	err := write(func(tx *metastore.Tx) { touched = tx.Touched() })
	if w.mappings.committed = p.committing.Load(); err == nil && touched {
		w.ownChanges++
	}
	return err
}

// endWatch leaves a request alone whose outcome is on record.
func (p *Permit) endWatch() {
	if w := p.watch; w != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.concluded = true
	}
}

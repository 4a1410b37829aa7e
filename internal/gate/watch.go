package gate

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
)

const (
	// watchPoll is how often a running request looks for a reason to stop.
	watchPoll = 250 * time.Millisecond
	// Time alone can change a decision, as an operator's rule may. So decisions are repeated once they are this old:
	// freshForEffects before output or a commit, and freshForWork in the background.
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
	// changes, policy and decided are the change counter, policy version and time of the last successful check.
	changes int64
	policy  string
	decided time.Time
	// ownChanges counts the changes since then that the request made itself.
	ownChanges int64
	mappings   mappingWatch
	// stopped is the reason why the request must end, or nil while it may go on.
	stopped   error
	concluded bool
}

// watched runs a step with a context that is cancelled as soon as the watch finds that the request must stop.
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
		_ = w.check(ctx, freshForWork) // a refusal cancels ctx; other errors are retried
		// Slow checks are spaced out, so that a request with thousands of decisions does not spend its time
		// rechecking.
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
	lapsed := slices.ContainsFunc(w.request.relies.lapsesAfter(w.decided), func(at int64) bool { return at <= now.UnixMilli() })
	if changes == w.changes && samePolicy && !lapsed && now.Sub(w.decided) < fresh {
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

// Check fails if the request was cancelled, would no longer be allowed, or would now see less. It sees every change
// that was made before the call. A step must call it before sending more rows; the Permit's methods that write check
// by themselves.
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

// freshForMappings returns how old the last check may be. That is zero for a request with mapping tables, because no
// counter in the metastore changes when one of them gets a commit.
func (w *watch) freshForMappings() time.Duration {
	if w.request.relies.hasMappings() {
		return 0
	}
	return freshForEffects
}

// transact runs one of the request's own metastore transactions. If check is set, it first checks that the request is
// still allowed. write must call done with its transaction last, so that the watch can count the change as the
// request's own.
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

// endWatch stops the checks on a request whose outcome is already recorded.
func (p *Permit) endWatch() {
	if w := p.watch; w != nil {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.concluded = true
	}
}

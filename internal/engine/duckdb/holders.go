package duckdb

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/govd/govd/internal/engine"
	"github.com/govd/govd/internal/fault"
)

var errHeldTooMuch = fault.New(fault.LimitExceeded, "the statement was stopped: its caller's statements held most of the "+
	"engine's memory, and another needed some; run fewer at once, make their values smaller, or raise engine.memory_limit")

// holders estimates how much of the memory budget each statement holds. DuckDB does not say which statement
// an allocation is for, so each change in the total is divided among the principals whose statements were
// computing at the time.
type holders struct {
	mu    sync.Mutex
	all   map[*rows]*holding
	total int64 // when it was last divided
}

type holding struct {
	// principal is empty for govd's own work.
	principal string
	bytes     int64
	computing bool
}

// budgetHolders is global, because the whole process shares one budget.
var budgetHolders = holders{all: map[*rows]*holding{}}

func (h *holders) divideLocked() {
	total, computing := ValueMemory(), map[string]int{}
	change := total - h.total
	h.total = total
	for _, held := range h.all {
		if held.computing {
			computing[held.principal]++
		}
	}
	for _, held := range h.all {
		if held.computing {
			held.bytes = max(0, held.bytes+change/int64(len(computing)*computing[held.principal]))
		}
	}
}

// compute notes that DuckDB works for a statement, until done is called.
func (h *holders) compute(r *rows) (done func()) {
	set := func(computing bool) {
		h.mu.Lock()
		defer h.mu.Unlock()
		if h.divideLocked(); h.all[r] == nil {
			h.all[r] = &holding{principal: engine.Principal(r.ctx)}
		}
		h.all[r].computing = computing
	}
	set(true)
	return func() { set(false) }
}

// forget removes a statement that has been freed. If it released more memory than its estimate, the excess
// had been attributed to other statements.
func (h *holders) forget(r *rows) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if held := h.all[r]; held != nil {
		h.total -= held.bytes
		delete(h.all, r)
		h.divideLocked()
	}
}

// toStop picks a statement to cancel for the principal needy, or returns nil. If more than half of the budget
// is in use, it picks the largest statement of the principal who holds the most. That principal must hold
// clearly more than needy, since some of needy's memory may have been attributed to them. govd's own work is
// never picked.
func (h *holders) toStop(needy string) (largest *rows) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.divideLocked()
	sums, greediest := map[string]int64{}, ""
	for _, held := range h.all {
		if held.principal == "" {
			continue
		}
		if sums[held.principal] += held.bytes; sums[held.principal] > sums[greediest] {
			greediest = held.principal
		}
	}
	budget := budgetSize()
	lead := budget / 4
	if needy == "" {
		lead = budget / 16
	}
	if h.total <= budget/2 || sums[greediest] <= sums[needy]+lead {
		return nil
	}
	for r, held := range h.all {
		if held.principal == greediest && (largest == nil || held.bytes > h.all[largest].bytes) {
			largest = r
		}
	}
	return largest
}

// makeRoom cancels other principals' statements to free memory for a statement that ran out, and reports
// whether it cancelled any.
func (h *holders) makeRoom(ctx context.Context) (stopped bool) {
	for ctx.Err() == nil {
		r := h.toStop(engine.Principal(ctx))
		if r == nil {
			break
		}
		r.cancel(errHeldTooMuch)
		select {
		case <-r.freed:
			stopped = true
		case <-ctx.Done():
		}
	}
	return stopped
}

const (
	// A statement that has run out of memory sooner than this is cheap to try again.
	quickFailure = 2 * time.Second
	retryPause   = 100 * time.Millisecond
	maxRetries   = 2
	// maxRetriesWithRoom limits the retries after makeRoom. It is higher, since the principal whose statement
	// was cancelled may keep sending more.
	maxRetriesWithRoom = 6
)

func lackedMemory(err error) bool {
	return errors.Is(err, errOutOfMemory) || errors.Is(err, errHeldTooMuch)
}

// retryCrowdedOut calls start, and calls it again if other statements left it no memory. It retries after
// makeRoom has freed memory, or after a pause if it failed quickly while others were running, since those may
// have failed too by then. A statement that was cancelled to make room is also retried, since the estimate of
// its memory may have been wrong.
func (e *Engine) retryCrowdedOut(ctx context.Context, start func() error) error {
	for retries, pauses := 0, 0; ; retries++ {
		began, crowded := time.Now(), e.statements.Load() > 0
		err := start()
		if !lackedMemory(err) {
			return err
		}
		refused := errors.Is(err, errOutOfMemory)
		if refused && retries < maxRetriesWithRoom && budgetHolders.makeRoom(ctx) {
			continue
		}
		worthRetrying := !refused || crowded && (time.Since(began) < quickFailure || engine.IsOwnWork(ctx))
		if pauses++; !worthRetrying || pauses > maxRetries {
			return err
		}
		select {
		case <-ctx.Done():
			return interruption(ctx)
		case <-time.After(retryPause):
		}
	}
}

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

// holders estimates how much of the budget each statement holds. DuckDB does not
// say for whom it allocates, so each change in the total is divided among the
// principals whose statements were computing meanwhile.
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

// budgetHolders is for the process, as the budget is.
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

// forget is for a statement that has been freed. If that gave back more than it
// was thought to hold, the rest had been put down to others.
func (h *holders) forget(r *rows) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if held := h.all[r]; held != nil {
		h.total -= held.bytes
		delete(h.all, r)
		h.divideLocked()
	}
}

// toStop gives the largest statement of the principal who holds the most, if more
// than half of the budget is taken. They must hold clearly more than the one in need,
// some of whose memory may have been put down to them. govd's own work is never chosen.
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

// makeRoom stops others' statements for one that was refused memory, and reports whether there were any.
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
	// maxRetriesWithRoom is higher, since whoever was stopped may keep sending more.
	maxRetriesWithRoom = 6
)

func lackedMemory(err error) bool {
	return errors.Is(err, errOutOfMemory) || errors.Is(err, errHeldTooMuch)
}

// retryCrowdedOut starts a statement again if others left it no memory: once room
// has been made, or if it failed quickly beside one that may since have been refused itself.
// One that was stopped to make room starts again too, as the estimate may have wronged it.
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

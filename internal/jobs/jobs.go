// Package jobs runs govd's background work. Any number of processes may run the same jobs: work that only one may
// do at a time takes a lease, and the metastore refuses its writes once it has lost that lease.
package jobs

import (
	"context"
	"log/slog"
	"sync"
	"time"

	"github.com/govd/govd/internal/fault"
)

// Job is work that is repeated for as long as the process runs.
type Job struct {
	// Name completes "cannot …" in the log, such as "send notices".
	Name string
	// Every is the pause between two runs.
	Every time.Duration
	// PausesFirst keeps the job from running as the process starts.
	PausesFirst bool
	// Wake, if set, cuts the pause short.
	Wake *Signal
	Do   func(context.Context) error
}

// Start runs each job in a goroutine of its own, until ctx ends or stop is called. stop waits for them all.
func Start(ctx context.Context, jobs ...Job) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	for _, job := range jobs {
		running.Go(func() { job.repeat(ctx) })
	}
	return func() {
		cancel()
		running.Wait()
	}
}

// repeat logs a failure only when its cause is new, and logs the recovery.
func (j Job) repeat(ctx context.Context) {
	if j.PausesFirst && !j.pause(ctx, j.Wake.next()) {
		return
	}
	for logged := ""; ; {
		woken := j.Wake.next() // taken first, so that a signal during the run is not lost
		switch err := j.Do(ctx); {
		case ctx.Err() != nil:
			return
		case err == nil && logged != "":
			logged = ""
			slog.Info("can " + j.Name + " again")
		case err != nil && fault.From(err).Error() != logged:
			logged = fault.From(err).Error()
			slog.Error("cannot "+j.Name+", and will try again", "cause", logged)
		}
		if !j.pause(ctx, woken) {
			return
		}
	}
}

// pause reports false if ctx has ended.
func (j Job) pause(ctx context.Context, woken <-chan struct{}) bool {
	select {
	case <-ctx.Done():
	case <-woken:
	case <-time.After(j.Every):
	}
	return ctx.Err() == nil
}

// Signal wakes jobs in this process. The zero value is ready for use.
type Signal struct {
	mu   sync.Mutex
	sent chan struct{}
}

// Send makes each job that has this signal run now, or again at once if it is running.
func (s *Signal) Send() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sent != nil {
		close(s.sent)
		s.sent = nil
	}
}

func (s *Signal) next() <-chan struct{} {
	if s == nil {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.sent == nil {
		s.sent = make(chan struct{})
	}
	return s.sent
}

// Backoff is the wait before a retry: a second if nothing had failed before, doubling with each failure up to limit.
func Backoff(earlierFailures int64, limit time.Duration) time.Duration {
	return min(time.Second<<min(earlierFailures, 20), limit)
}

package jobs

import (
	"sync"
	"time"
)

const (
	// promptRetries is how many failures in a row are retried without a wait.
	promptRetries = 3
	longestWait   = time.Minute
)

// Retries spaces out the attempts at items that keep failing. A job needs it if each attempt leaves an audit event,
// or one broken table would add an event every second. The zero value is ready for use.
type Retries struct {
	failing sync.Map // of failure, by item
}

type failure struct {
	err     error
	count   int64
	retryAt time.Time
}

// Try calls do, unless the item has failed too recently: then it returns the last error again. A nil Retries always
// calls do.
func (r *Retries) Try(item string, do func() error) error {
	if r == nil {
		return do()
	}
	if err := r.Waiting(item); err != nil {
		return err
	}
	next := failure{err: do(), count: r.last(item).count + 1}
	if next.err == nil {
		r.failing.Delete(item)
		return nil
	}
	if next.count > promptRetries {
		next.retryAt = time.Now().Add(Backoff(next.count-promptRetries, longestWait))
	}
	r.failing.Store(item, next)
	return next.err
}

// Waiting returns the item's last error if Try would not call do now, and otherwise nil.
func (r *Retries) Waiting(item string) error {
	if last := r.last(item); time.Now().Before(last.retryAt) {
		return last.err
	}
	return nil
}

func (r *Retries) last(item string) failure {
	stored, _ := r.failing.Load(item)
	last, _ := stored.(failure)
	return last
}

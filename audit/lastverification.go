package audit

import (
	"context"
	"time"
)

// PastVerification is what a verification found. It says nothing of what has happened to the log since it began.
type PastVerification struct {
	// Time is when it began.
	Time time.Time `json:"time"`
	Log  Report    `json:"log"`
	// EventsSince counts the events that have been recorded after the last one that it checked.
	EventsSince int64 `json:"events_since"`
}

// LastVerification returns the outcome of this process's latest Verify, or nil if there was none. It reads no event.
// The outcome is not stored anywhere, since whoever could alter the log could then also make it look verified.
func (l *Log) LastVerification(ctx context.Context) (*PastVerification, error) {
	remembered := l.verified.Load()
	if remembered == nil {
		return nil, nil
	}
	// In this order, an event that is drained meanwhile is counted twice instead of being missed.
	waiting, err := l.Backlog(ctx)
	if err != nil {
		return nil, err
	}
	head, err := l.drainer.Head(ctx)
	if err != nil {
		return nil, err
	}
	last := *remembered
	last.Time, last.EventsSince = last.Time.UTC(), max(head.Size-last.Log.Size, 0)+waiting
	return &last, nil
}

// remember keeps an outcome, unless a verification that began later has already ended.
func (l *Log) remember(outcome *PastVerification) {
	for {
		known := l.verified.Load()
		if known != nil && known.Time.After(outcome.Time) || l.verified.CompareAndSwap(known, outcome) {
			return
		}
	}
}

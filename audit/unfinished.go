package audit

import (
	"context"
	"slices"
	"time"

	"github.com/govd/govd/audit/internal/outbox"
)

// Unfinished is an event that a living process has begun, and whose outcome is to come.
type Unfinished struct {
	ID, RequestID      string
	ActorID, ActorName string
	Service, Action    string
	// Statement is as the log has it: without its values.
	Statement string
	Started   time.Time
}

// Unfinished describes the events that Running names, oldest first.
func (l *Log) Unfinished(ctx context.Context) ([]Unfinished, error) {
	ids, err := l.Running(ctx)
	if err != nil {
		return nil, err
	}
	var all []Unfinished
	for _, id := range ids {
		row, err := outbox.Load(ctx, l.db, id)
		if err != nil {
			return nil, err
		}
		if row != nil {
			all = append(all, Unfinished{ID: id, RequestID: row.RequestID, ActorID: row.User.ID, ActorName: row.User.Email,
				Service: row.Service, Action: row.Action, Statement: row.Statement, Started: row.Start})
		}
	}
	slices.SortStableFunc(all, func(a, b Unfinished) int { return a.Started.Compare(b.Started) })
	return all, nil
}

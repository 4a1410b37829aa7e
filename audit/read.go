package audit

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/govd/govd/audit/internal/event"
	"github.com/govd/govd/audit/internal/table"
	"github.com/govd/govd/internal/accesshistory"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/lakehouse"
)

// Record is an event as the table holds it. Its JSON names are the table's columns.
type Record = event.Row

func (l *Log) flushed(ctx context.Context) (*lakehouse.Snapshot, error) {
	if err := l.Flush(ctx); err != nil {
		return nil, err
	}
	return l.table.Latest(ctx)
}

// After returns, in order, up to limit of the events that follow a seq.
func (l *Log) After(ctx context.Context, seq int64, limit int) ([]Record, error) {
	s, err := l.flushed(ctx)
	if err != nil {
		return nil, err
	}
	files := table.Files(s)
	for _, f := range files {
		if f.Last > seq {
			first := max(f.First, seq+1)
			if rows, err := l.table.Range(ctx, files, first, first+int64(limit)-1); err != nil || len(rows) > 0 {
				return rows, err
			}
		}
	}
	return nil, nil
}

// scan visits some columns of every event, in the order of the files.
func scan[T any](ctx context.Context, l *Log, s *lakehouse.Snapshot, visit func(*T)) error {
	for _, f := range table.Files(s) {
		for rows, err := range table.Read[T](ctx, l.table, f) {
			if err != nil {
				return err
			}
			for i := range rows {
				visit(&rows[i])
			}
		}
	}
	return nil
}

// FactsAt replays the log to give the principals, memberships, owners and grants
// as they were at a time.
func (l *Log) FactsAt(ctx context.Context, at time.Time) (*accesshistory.Facts, error) {
	facts, since, err := l.replay(ctx, func(_ int64, t time.Time) bool { return !t.After(at) })
	if err == nil && at.Before(since) {
		return nil, fault.New(fault.NotFound, "retention has dropped the audit events from before %s", since.Format(time.DateOnly))
	}
	return facts, err
}

// replay rebuilds the access facts. It starts from the copy that retention last saved, and applies the changes of
// the wanted events. The result is valid only for times from since onwards.
func (l *Log) replay(ctx context.Context,
	wanted func(seq int64, at time.Time) bool) (facts *accesshistory.Facts, since time.Time, err error) {
	type changed struct {
		Seq     int64                  `parquet:"seq"`
		Time    time.Time              `parquet:"event_time,timestamp(microsecond)"`
		Service string                 `parquet:"service_name,optional"`
		Action  string                 `parquet:"action_name,optional"`
		Changes []accesshistory.Change `parquet:"changes,list"`
	}
	s, err := l.flushed(ctx)
	if err != nil {
		return nil, since, err
	}
	var events []changed
	var restated, after int64
	err = scan(ctx, l, s, func(e *changed) {
		if e.Service == Service && e.Action == retireAction {
			restated = max(restated, e.Seq)
		} else if len(e.Changes) > 0 && wanted(e.Seq, e.Time) {
			events = append(events, *e)
		}
	})
	if err != nil {
		return nil, since, err
	}
	facts = accesshistory.NewFacts()
	base, err := l.table.Range(ctx, table.Files(s), max(restated, 1), restated)
	for _, r := range base {
		after, _ = strconv.ParseInt(r.Params["last_seq"], 10, 64)
		since, _ = time.Parse(time.DateOnly, r.Params["before"])
		facts.Apply(r.Changes...)
	}
	slices.SortFunc(events, func(a, b changed) int { return int(a.Seq - b.Seq) })
	for _, e := range events {
		if e.Seq > after {
			facts.Apply(e.Changes...)
		}
	}
	return facts, since, err
}

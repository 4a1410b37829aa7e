package rights

import (
	"context"
	"maps"
	"slices"
	"time"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/jobs"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/holds"
	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/privacy/requests"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/subjects/graph"
)

// maxExpired bounds the stored rows of one table that a run takes, oldest first
// and in whole days. The next run follows at once.
const maxExpired = 200_000

// ApplyRetention files a request, which erasure carries out, for the rows that
// have outlived their rules. It returns none if there are no such rows.
func (s *Service) ApplyRetention(ctx context.Context, p *gate.Permit, now time.Time) (filed []requests.Request, err error) {
	g, err := graph.Load(ctx, s.gate.DB)
	if err != nil {
		return nil, err
	}
	rules, err := s.rules(ctx, g, now)
	if err != nil {
		return nil, err
	}
	held, record, backlog := s.holds.Survey(true), store.NewSubjectRecord(subjects.NewPerson()), 0
	if err := held.Update(ctx); err != nil {
		return nil, err
	}
	record.Expiry = map[string]subjects.Expiry{}
	for _, t := range g.Tables {
		rule := rules[t.ID]
		if rule != nil && rule.problem != "" {
			record.Kept = append(record.Kept, report.Finding{Place: t.FullName(),
				Cause: "its retention rule cannot be enforced: " + rule.problem, Remedy: "give it a rule of its own"})
		}
		if !rule.enforced() || t.State == catalog.Pending || held.Table(t.ID) != nil {
			continue
		}
		e := subjects.Expiry{Column: rule.Column, Before: rule.before(now)}
		before, err := s.batch(ctx, p.Raw(), t, e, held)
		if err != nil {
			return nil, err
		}
		if before != "" {
			if record.Expiry[t.ID] = (subjects.Expiry{Column: e.Column, Before: before}); before != e.Before {
				backlog = 1
			}
		}
	}
	err = p.Update(ctx, func(ctx context.Context, tx *metastore.Tx) error {
		if _, err := tx.Exec(ctx, "UPDATE retention_schedule SET applied = ?, backlog = ?", now.UnixMilli(),
			backlog); err != nil || len(record.Expiry) == 0 {
			return err
		}
		request := &store.Request{Type: store.Retention, FiledBy: p.Actor()}
		err := s.requests.FileOwn(ctx, tx, request, record)
		filed = []requests.Request{requests.Describe(request)}
		return err
	})
	s.requests.Changed.Send()
	return filed, err
}

// batch gives the day before which this run removes rows, or "" if none has expired.
func (s *Service) batch(ctx context.Context, p gate.RawPermit, t *graph.Table, e subjects.Expiry,
	held *holds.Survey) (string, error) {
	f, err := subjects.List(ctx, s.holds.Tables, p, t)
	if err != nil {
		return "", err
	}
	days, total := map[string]int{}, 0
	err = f.Expired(ctx, e, func(file *subjects.File, row int64, day string) {
		if held.Row(t.ID, file.Name, row) == nil {
			days[day]++
		}
	})
	// A table that cannot be read is passed on, so that the request reports it.
	if len(days) == 0 && len(f.Problems) == 0 {
		return "", err
	}
	for i, day := range slices.Sorted(maps.Keys(days)) {
		if total += days[day]; i > 0 && total > maxExpired {
			return day, err
		}
	}
	return e.Before, err
}

func (s *Service) retentionIsDue(ctx context.Context, now time.Time) (bool, error) {
	var last, backlog, rules int64
	err := s.gate.DB.QueryRowContext(ctx,
		"SELECT applied, backlog, (SELECT count(*) FROM retention_rules) FROM retention_schedule").Scan(&last,
		&backlog, &rules)
	lapsed := now.Sub(time.UnixMilli(last)) >= s.RetentionEvery
	if err != nil || rules == 0 || !lapsed && backlog == 0 {
		return false, err
	}
	latest, err := store.Latest(ctx, s.gate.DB, store.Retention)
	return err == nil && (latest == nil || latest.Ended() && (lapsed || latest.Outcome == report.Erased)), err
}

func (s *Service) applyRetentionIfDue(ctx context.Context, now time.Time) error {
	if due, err := s.retentionIsDue(ctx, now); !due {
		return err
	}
	return jobs.IfFree(ctx, s.gate.DB, "retention", func(ctx context.Context) error {
		if due, err := s.retentionIsDue(ctx, now); !due {
			return err
		}
		return s.gate.Unattended(ctx, gate.Call{Service: "privacy", Action: "applyRetention"}, nil,
			func(ctx context.Context, p *gate.Permit) error {
				_, err := s.ApplyRetention(ctx, p, now)
				return err
			})
	})
}

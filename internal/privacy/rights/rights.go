// Package rights carries out the data subject rights other than erasure: access, portability, rectification,
// restriction and objection. It also applies retention rules, and keeps the record of processing activities (GDPR
// Article 30). It finds a person's rows in the same way as erasure.
package rights

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/jobs"
	"github.com/govd/govd/internal/privacy/holds"
	"github.com/govd/govd/internal/privacy/requests"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/privacy/subjects"
)

// Options are the service's times. A zero field takes its default.
type Options struct {
	// ExportLifetime is how long an archive can be downloaded: 30 days.
	ExportLifetime time.Duration
	// RetentionEvery is how often retention rules are applied: daily.
	RetentionEvery time.Duration
	// StatementWait is how long a rectification waits for older statements: ten minutes.
	StatementWait time.Duration
}

// Refresher brings up to date what is computed from some tables.
type Refresher = func(ctx context.Context, tables []string) (changed bool, stale map[string]error, err error)

// Service works on one metastore's requests.
type Service struct {
	Options
	refreshDerived Refresher

	requests *requests.Service
	gate     *gate.Gate
	holds    *holds.Store

	follower follower
	cache    restrictionCache
}

// Open creates or upgrades the package's tables.
func Open(ctx context.Context, filing *requests.Service, held *holds.Store, refresh Refresher, o Options) (*Service, error) {
	o = Options{cmp.Or(o.ExportLifetime, 30*24*time.Hour), cmp.Or(o.RetentionEvery, 24*time.Hour), cmp.Or(o.StatementWait, 10*time.Minute)}
	s := &Service{Options: o, refreshDerived: refresh, requests: filing, gate: filing.Gate, holds: held}
	return s, filing.Gate.DB.Migrate(ctx, "privacy", `
		CREATE TABLE retention_rules (object TEXT PRIMARY KEY, amount BIGINT NOT NULL, unit TEXT NOT NULL, column_key TEXT NOT NULL);
		CREATE TABLE retention_schedule (id BIGINT PRIMARY KEY, applied BIGINT NOT NULL, backlog BIGINT NOT NULL);
		INSERT INTO retention_schedule VALUES (1, 0, 0);`, `
		CREATE TABLE restriction_progress (id BIGINT PRIMARY KEY, followed TEXT NOT NULL);
		INSERT INTO restriction_progress VALUES (1, '');`)
}

// Work carries out the requests that are ready, unless another process is doing so. In every process, it also drops
// from memory what is known of the people whose restrictions have ended.
func (s *Service) Work(ctx context.Context) error {
	if err := s.forgetOutdated(ctx); err != nil {
		return err
	}
	if ready, err := s.ready(ctx); len(ready) == 0 {
		return err
	}
	return jobs.IfFree(ctx, s.gate.DB, "privacy", func(ctx context.Context) error {
		ready, failures := s.ready(ctx)
		for len(ready) > 0 {
			var cases []*store.Case
			cases, ready = nextBatch(ready)
			if err := s.carryOut(ctx, cases); err != nil && !errors.Is(err, errWithdrawn) {
				failures = cmp.Or(s.requests.Postpone(ctx, cases, err), failures)
			}
		}
		return failures
	})
}

// Maintain does the periodic work: it sends reminders, deletes expired archives, applies retention, and finds
// restricted people's new rows.
func (s *Service) Maintain(ctx context.Context, now time.Time) error {
	return errors.Join(s.requests.Remind(ctx, now), s.expireArchives(ctx, now), s.applyRetentionIfDue(ctx, now), s.followInBackground(ctx))
}

func (s *Service) ready(ctx context.Context) ([]*store.Request, error) {
	all, err := store.Runnable(ctx, s.gate.DB,
		store.Access, store.Portability, store.Rectification, store.Restriction, store.Objection)
	return slices.DeleteFunc(all, func(r *store.Request) bool { return time.Now().Before(r.NotBefore) }), err
}

func (s *Service) newSearch(people ...*subjects.Person) *subjects.Search {
	return new(s.holds.Search(people...))
}

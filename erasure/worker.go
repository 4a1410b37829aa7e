package erasure

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/govd/govd/erasure/internal/suppression"
	"github.com/govd/govd/erasure/internal/triggers"
	"github.com/govd/govd/erasure/internal/workflow"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/jobs"
	"github.com/govd/govd/internal/privacy/recipients"
	"github.com/govd/govd/internal/privacy/requests/store"
)

const (
	lease = "erasure"
	// maxBatch bounds the requests that share one pass.
	maxBatch = 5000
	// certifyFor bounds the time that signing certificates keeps new requests waiting.
	certifyFor = 2 * time.Second
	// certifyTogether bounds the certificates that share one reading of the audit log, and one transaction.
	certifyTogether = 2500
)

// Work advances every request that is ready, and signs outstanding certificates. It does nothing while another
// process holds the erasure lease.
func (s *Service) Work(ctx context.Context) error {
	if busy, err := s.anythingToDo(ctx); !busy {
		return err
	}
	return jobs.IfFree(ctx, s.env.Gate.DB, lease, func(ctx context.Context) error {
		if err := s.retries.Try("recheck", func() error { return s.recheckIfDue(ctx) }); err != nil {
			return err
		}
		// One broken source must not hold up the requests.
		unwatched := s.watcher.Sources(ctx, &s.retries)
		for {
			cases, err := s.ready(ctx)
			if err != nil {
				return err
			}
			if len(cases) == 0 {
				break
			}
			if err := workflow.New(&s.env, cases).Run(ctx); err != nil {
				return s.requests.Postpone(ctx, cases, err)
			}
		}
		if err := s.certifyAll(ctx); err != nil {
			return err
		}
		return unwatched
	})
}

// WatchCommits re-reads the recent govd commits that are due for a check. It reports each commit that another
// engine has overwritten, and redoes any erasure that was lost that way.
func (s *Service) WatchCommits(ctx context.Context) error { return s.commits.CheckDue(ctx, &s.retries) }

// FollowCommits reads the files that external tables have gained, and files a request for each erased person who is
// back in them.
func (s *Service) FollowCommits(ctx context.Context) error {
	if _, unread, err := s.watcher.Unread(ctx); len(unread) == 0 {
		return err
	}
	defer s.requests.Changed.Send()
	return jobs.WhenFree(ctx, s.env.Gate.DB, lease, func(ctx context.Context) error {
		g, unread, err := s.watcher.Unread(ctx) // another process may have been first
		return errors.Join(err, s.watcher.Follow(ctx, g, unread, s.env.Fingerprints, &s.unread))
	})
}

// BuildIndex brings the index of files up to date. One goroutine at a time may call it.
func (s *Service) BuildIndex(ctx context.Context) error { return s.indexer.Build(ctx) }

// CheckIndex reads some files again, and reports any that the index could wrongly clear. One goroutine at a time may
// call it.
func (s *Service) CheckIndex(ctx context.Context) error { return s.indexer.Reread(ctx) }

// anythingToDo reports whether there is work, using only reads. That spares an idle server the writes needed to
// take a lease.
func (s *Service) anythingToDo(ctx context.Context) (bool, error) {
	db := s.env.Gate.DB
	if due, err := suppression.RecheckDue(ctx, db); due || err != nil {
		return due, err
	}
	if busy, err := store.Outstanding(ctx, db, store.Erasure, store.Retention); busy || err != nil {
		return busy, err
	}
	return s.watcher.Behind(ctx)
}

func (s *Service) recheckIfDue(ctx context.Context) error {
	if due, err := suppression.RecheckDue(ctx, s.env.Gate.DB); !due {
		return err
	}
	return s.env.Gate.Unattended(ctx, gate.Call{Service: "erasure", Action: "recheckErasures"}, nil,
		func(ctx context.Context, p *gate.Permit) error {
			filed, err := s.recheck(ctx, p.Raw())
			p.Count("filed", int64(filed))
			return err
		})
}

// ready loads the next batch of requests that are not waiting for anything. A retention request runs alone. So does
// a request that has failed twice, so that it cannot hold up the others.
func (s *Service) ready(ctx context.Context) (cases []*workflow.Case, err error) {
	db := s.env.Gate.DB
	requests, err := store.Runnable(ctx, db, store.Erasure, store.Retention)
	// While the gate is closed a legal hold may be missing from the metastore, so the only people erased are those
	// who were erased before and have been found again.
	closed := s.env.Gate.Closed(ctx) != nil
	for _, r := range requests {
		if closed && !strings.HasPrefix(r.FiledBy, triggers.FoundAgain) {
			continue
		}
		alone := r.Failures >= 2 || r.Type == store.Retention
		waits := time.Now().Before(r.NotBefore) || alone && len(cases) > 0
		for table, version := range r.Awaited {
			if r.Step == store.AwaitingConsumers && time.Now().Before(r.GraceEnds) {
				lagging, err := workflow.Lagging(ctx, db, table, version)
				if err != nil {
					return nil, err
				}
				waits = waits || len(lagging) > 0
			}
		}
		if !waits && r.Step == store.AwaitingConsumers && time.Now().Before(r.GraceEnds) {
			fetched, err := recipients.AllFetched(ctx, db, r.AwaitedFetches)
			if waits = !fetched; err != nil {
				return nil, err
			}
		}
		if waits {
			continue
		}
		record, err := s.env.Requests.SubjectRecord(ctx, db, r.ID)
		if fault.Is(err, fault.NotFound) {
			continue // cancelled meanwhile
		} else if err != nil {
			return nil, err
		}
		if cases = append(cases, &workflow.Case{Request: r, Record: record}); len(cases) == maxBatch || alone {
			break
		}
	}
	return cases, err
}

// certifyAll signs the certificates of completed requests, for at most about certifyFor. Signing is not left until
// someone asks, because the certifying event may have left the audit log by then.
func (s *Service) certifyAll(ctx context.Context) error {
	db := s.env.Gate.DB
	ids, err := store.Uncertified(ctx, db)
	if len(ids) == 0 {
		return err
	}
	// Scrub again, in case of a crash between destroying a request's key and scrubbing it from disk.
	if err := db.Scrub(ctx); err != nil {
		return err
	}
	until := time.Now().Add(certifyFor)
	for some := range slices.Chunk(ids, certifyTogether) {
		requests, failure := store.StillUncertified(ctx, db, some)
		if failure == nil {
			_, failure = s.certify(ctx, requests...)
		}
		if err = cmp.Or(err, failure); time.Now().After(until) {
			break
		}
	}
	return err
}

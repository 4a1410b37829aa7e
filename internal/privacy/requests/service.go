// Package requests manages data subject requests of every type: filing, deadlines, approvals and the webhooks about
// them. Packages erasure and rights carry the requests out. Every call on a user's behalf is authorized and audited
// by the gate.
package requests

import (
	"context"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/jobs"
	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/webhooks"
)

// maxBackoff bounds the wait before a failed request is tried again.
const maxBackoff = 10 * time.Minute

// Service files requests and applies officers' decisions to them.
type Service struct {
	Gate  *gate.Gate
	Store store.Store
	// SecondApproval makes every request wait for someone other than its filer.
	SecondApproval bool

	Notices *webhooks.Outbox
	// Changed wakes this process's jobs when a request has changed.
	Changed jobs.Signal
	digests *keys.Key
}

// Open creates or upgrades the package's tables.
func Open(ctx context.Context, g *gate.Gate, ring *keys.Ring, outbox *webhooks.Outbox) (_ *Service, err error) {
	s := &Service{Gate: g, Notices: outbox}
	s.Store = store.Store{DB: g.DB, Ring: ring, Moved: s.announce}
	if s.digests, err = ring.Ensure(ctx, "requests.digest"); err != nil {
		return nil, err
	}
	return s, s.Store.Migrate(ctx)
}

// Change makes the metastore changes of a call that has already been authorized. Once its transaction has
// committed, call Settle with its result.
type Change func(context.Context, *metastore.Tx) ([]Request, error)

// Settle wakes this process's workers, and clears from disk the keys that a Change destroyed.
func (s *Service) Settle(ctx context.Context, changed []Request) error {
	s.Changed.Send()
	if len(changed) == 1 && !changed[0].HoldsIdentities {
		return s.Gate.DB.Scrub(ctx)
	}
	return nil
}

func (s *Service) do(ctx context.Context, caller gate.Caller, action string,
	prepare func(context.Context, *gate.Request) (Change, error)) (changed []Request, err error) {
	err = s.Gate.Do(ctx, caller, gate.Call{Service: "privacy", Action: action},
		func(ctx context.Context, r *gate.Request) (gate.Step, error) {
			change, err := prepare(ctx, r)
			return gate.Change(func(ctx context.Context, tx *metastore.Tx) (err error) {
				changed, err = change(ctx, tx)
				return err
			}), err
		})
	if err != nil {
		return nil, err
	}
	return changed, s.Settle(ctx, changed)
}

// authorize refuses unless the caller may file and follow requests of a type.
func authorize(ctx context.Context, r *gate.Request, kind string) error {
	if kind == store.Erasure {
		return r.Require(ctx, acl.Erase, catalog.Root())
	}
	return r.Require(ctx, acl.ManagePrivacy, catalog.Root())
}

// Postpone records a failure on the stored requests and delays their next attempt, for longer after each failure.
// It returns the failure.
func (s *Service) Postpone(ctx context.Context, cases []*store.Case, failure error) error {
	_ = s.Gate.DB.Update(ctx, func(tx *metastore.Tx) error { // if this fails too, they are tried again sooner
		for _, c := range cases {
			r, err := store.Get(ctx, tx, c.ID)
			if err != nil {
				return err
			}
			if r.Ended() {
				continue
			}
			// The first retry is at once.
			r.NotBefore = time.Now().Add(jobs.Backoff(int64(r.Failures), maxBackoff) - time.Second).UTC()
			r.Failures, r.LastError = r.Failures+1, fault.From(failure).Error()
			if err := s.Store.Save(ctx, tx, r, nil); err != nil {
				return err
			}
		}
		return nil
	})
	return failure
}

// Package access keeps requests for privileges, and reviews of grants.
//
// Neither decides access. Approving a request makes a grant that expires, and a review revokes grants, each with the
// authorization that GRANT and REVOKE take. So nothing here has to run for access to end on time.
//
// A method that takes a gate.Request authorizes through it, changes nothing, and returns the step. The step passes
// its result to reply once any change is durable.
package access

import (
	"context"
	"errors"
	"time"

	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/governance/certify"
	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/webhooks"
)

// Service keeps one metastore's requests and reviews.
type Service struct {
	gate    *gate.Gate
	notices *webhooks.Outbox
	signer  *keys.Key
}

// Open creates or upgrades the package's tables.
func Open(ctx context.Context, g *gate.Gate, ring *keys.Ring, notices *webhooks.Outbox) (*Service, error) {
	err := g.DB.Migrate(ctx, "access", `
		CREATE TABLE access_requests (
			id TEXT PRIMARY KEY, number BIGINT NOT NULL, requester TEXT NOT NULL, securable TEXT NOT NULL,
			privileges TEXT NOT NULL, until BIGINT NOT NULL, reason TEXT NOT NULL, created BIGINT NOT NULL,
			status TEXT NOT NULL, answered_by TEXT NOT NULL, answered BIGINT NOT NULL, refusal TEXT NOT NULL);
		CREATE UNIQUE INDEX access_requests_by_number ON access_requests (number);
		CREATE INDEX access_requests_by_requester ON access_requests (requester);
		CREATE INDEX access_requests_by_status ON access_requests (status);
		CREATE TABLE access_reviews (
			id BIGINT PRIMARY KEY, securable TEXT NOT NULL, status TEXT NOT NULL,
			opened_by TEXT NOT NULL, opened BIGINT NOT NULL, ended_by TEXT NOT NULL, ended BIGINT NOT NULL,
			usage_since BIGINT NOT NULL, usage_through BIGINT NOT NULL);
		CREATE TABLE access_review_items (
			review BIGINT NOT NULL, item BIGINT NOT NULL, securable TEXT NOT NULL, principal TEXT NOT NULL,
			privilege TEXT NOT NULL, until BIGINT NOT NULL, last_used BIGINT NOT NULL,
			decision TEXT NOT NULL, decided_by TEXT NOT NULL, decided BIGINT NOT NULL, PRIMARY KEY (review, item));
		CREATE TABLE access_review_records (
			review BIGINT PRIMARY KEY, event TEXT NOT NULL, signed BIGINT NOT NULL, document TEXT NOT NULL);`)
	if err != nil {
		return nil, err
	}
	signer, err := ring.Ensure(ctx, certify.KeyName)
	return &Service{g, notices, signer}, err
}

// Work records and announces the requests that have ended by themselves, and signs the records of closed reviews
// while the audit log still has their events. Any number of processes may run it at once.
func (s *Service) Work(ctx context.Context) error {
	return errors.Join(s.endRequests(ctx), s.signRecords(ctx))
}

// changing is the step that makes a change in one transaction with its audit event, and then replies.
func changing[T any](reply func(T) error, change func(context.Context, *metastore.Tx) (T, error)) gate.Step {
	return gate.Run(func(ctx context.Context, p *gate.Permit) error { return conclude(ctx, p, reply, change) })
}

// conclude is the work of changing, for a step that has something to do first.
func conclude[T any](ctx context.Context, p *gate.Permit, reply func(T) error, change func(context.Context, *metastore.Tx) (T, error)) error {
	var result T
	err := p.Conclude(ctx, func(ctx context.Context, tx *metastore.Tx) (err error) {
		result, err = change(ctx, tx)
		return err
	})
	if err != nil {
		return err
	}
	return reply(result)
}

// replying is the step whose result is known already.
func replying[T any](reply func(T) error, result T) gate.Step {
	return gate.Run(func(context.Context, *gate.Permit) error { return reply(result) })
}

// instant is a time as the metastore has it, in Unix milliseconds. Zero is none.
type instant int64

func instantOf(t time.Time) instant {
	if t.IsZero() {
		return 0
	}
	return instant(t.UnixMilli())
}

func now() instant { return instantOf(time.Now()) }

func (i instant) time() time.Time {
	if i == 0 {
		return time.Time{}
	}
	return time.UnixMilli(int64(i)).UTC()
}

package access

import (
	"context"
	"time"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/catalog/securable"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/policy"
)

// Approve grants what a request asks for, until its end or, if until is not zero, that earlier time. It takes what
// GRANT takes, and the caller must not be the requester.
func (s *Service) Approve(ctx context.Context, r *gate.Request, id int64, until time.Time, reply func(Request) error) (gate.Step, error) {
	asked, err := s.toAnswer(ctx, r, id)
	if err != nil {
		return gate.Step{}, err
	}
	if !until.IsZero() && (!until.After(r.Now()) || instantOf(until) > asked.until) {
		return gate.Step{}, fault.New(fault.Invalid, "an approval ends in the future, and no later than was asked: %s",
			asked.until.time().Format(time.RFC3339))
	}
	return s.answering(r, id, Approved, reply, func(ctx context.Context, tx *metastore.Tx, q *request) error {
		n := s.names(tx)
		o, to := n.object(ctx, q.securable), n.principal(ctx, q.requester)
		switch {
		case n.err != nil:
			return n.err
		case o.State != catalog.Live:
			return fault.New(fault.Conflict, "the object of access request %d has been dropped; refuse the request", id)
		case !to.Active || !to.Deleted.IsZero():
			return fault.New(fault.Conflict, "the maker of access request %d is deactivated or deleted; refuse the request", id)
		}
		if err := securable.CheckGrantable(ctx, tx, o, q.privileges); err != nil {
			return err
		}
		if r.Note("principals", to.Name); !until.IsZero() {
			q.until = instantOf(until)
		}
		// Otherwise the new grant would make an earlier request that was revoked seem in force again.
		err := s.end(ctx, tx, "requester = ? AND securable = ? AND number <> ?", q.requester, q.securable, id)
		for _, p := range q.privileges {
			if err == nil {
				err = securable.GrantRequested(ctx, tx, o, to, p, q.until.time())
			}
		}
		return err
	}), nil
}

// Refuse turns a request down, perhaps with a reason. It takes what Approve takes.
func (s *Service) Refuse(ctx context.Context, r *gate.Request, id int64, reason personal.Text, reply func(Request) error) (gate.Step, error) {
	if _, err := s.toAnswer(ctx, r, id); err != nil {
		return gate.Step{}, err
	}
	return s.answering(r, id, Refused, reply, func(_ context.Context, _ *metastore.Tx, q *request) error {
		q.refusal = reason
		return nil
	}), checkReason(reason)
}

// Withdraw takes back one of the caller's own pending requests.
func (s *Service) Withdraw(ctx context.Context, r *gate.Request, id int64, reply func(Request) error) (gate.Step, error) {
	q, _, err := s.findRequest(ctx, r, id)
	if err == nil && q.requester != r.Who().ID {
		err = fault.New(fault.PermissionDenied, "only its maker can withdraw access request %d; you can refuse it", id)
	}
	return s.answering(r, id, Withdrawn, reply, func(context.Context, *metastore.Tx, *request) error { return nil }), err
}

// toAnswer finds a request that the caller may approve or refuse.
func (s *Service) toAnswer(ctx context.Context, r *gate.Request, id int64) (*request, error) {
	q, o, err := s.findRequest(ctx, r, id)
	if err != nil {
		return nil, err
	}
	if q.requester == r.Who().ID {
		return nil, fault.New(fault.PermissionDenied, "nobody approves or refuses their own request; you can withdraw it")
	}
	return q, r.Require(ctx, policy.Share, o)
}

// answering is the step that gives a request a new status, if it is still pending then.
func (s *Service) answering(r *gate.Request, id int64, status string, reply func(Request) error,
	also func(context.Context, *metastore.Tx, *request) error) gate.Step {
	return s.changingRequest(r, reply, func(ctx context.Context, tx *metastore.Tx) (*request, error) {
		found, err := loadRequests(ctx, tx, "number = ?", id)
		if err != nil {
			return nil, err
		}
		q := found[0] // requests are never deleted
		if current, err := q.statusNow(ctx, tx); err != nil {
			return nil, err
		} else if current != Pending {
			return nil, fault.New(fault.Conflict, "access request %d is %s, and no longer pending", id, current)
		}
		q.status, q.answeredBy, q.answered = status, r.Who().ID, now()
		return q, also(ctx, tx, q)
	})
}

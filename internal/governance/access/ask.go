package access

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/policy"
)

// Limits on requests.
const (
	maxReason  = 1000 // characters
	maxDays    = 366
	maxPending = 20  // of one user
	maxPerDay  = 100 // likewise
)

// Asking is what a user asks for.
type Asking struct {
	Privileges []string
	On         syntax.Securable
	Until      time.Time
	Reason     personal.Text
}

// Ask files the caller's request for privileges on an object that they can see. A hidden object gives the same error
// as a missing one.
func (s *Service) Ask(ctx context.Context, r *gate.Request, a Asking, reply func(Request) error) (gate.Step, error) {
	o, err := r.Use(ctx, policy.See, acl.Kind(a.On.Kind), a.On.Name)
	if err != nil {
		return gate.Step{}, err
	}
	q := &request{requester: r.Who().ID, securable: o.ID, until: instantOf(a.Until), reason: a.Reason, status: Pending}
	for _, spelling := range a.Privileges {
		meant, err := acl.ParsePrivilege(spelling, o.Kind)
		if err != nil {
			return gate.Step{}, err
		}
		q.privileges = append(q.privileges, meant...)
	}
	slices.Sort(q.privileges)
	switch q.privileges = slices.Compact(q.privileges); {
	case len(q.privileges) == 0:
		return gate.Step{}, fault.New(fault.Invalid, "a request names at least one privilege")
	case o.Kind == acl.Share && (slices.Contains(q.privileges, acl.Select) || slices.Contains(q.privileges, acl.All)):
		return gate.Step{}, fault.New(fault.Invalid, "only recipients read a share; request SELECT on its tables")
	case !a.Until.After(r.Now()):
		return gate.Step{}, fault.New(fault.Invalid, "a request's end must be in the future")
	case a.Until.After(r.Now().AddDate(0, 0, maxDays)):
		return gate.Step{}, fault.New(fault.LimitExceeded, "a request ends within %d days; for longer, ask the owner for a grant", maxDays)
	case strings.TrimSpace(a.Reason.Reveal()) == "":
		return gate.Step{}, fault.New(fault.Invalid, "a request needs a reason")
	}
	if err := checkReason(a.Reason); err != nil {
		return gate.Step{}, err
	}
	return s.changingRequest(r, reply, func(ctx context.Context, tx *metastore.Tx) (*request, error) {
		if err := checkRoom(ctx, tx, q); err != nil {
			return nil, err
		}
		q.created = now()
		// No counter is used, since a restore puts back requests that are newer than any counter in the backup.
		return q, tx.QueryRowContext(ctx, "SELECT coalesce(max(number), 0) + 1 FROM access_requests").Scan(&q.number)
	}), nil
}

func checkReason(reason personal.Text) error {
	switch text := reason.Reveal(); {
	case utf8.RuneCountInString(text) > maxReason:
		return fault.New(fault.LimitExceeded, "a reason has at most %d characters", maxReason)
	case !utf8.ValidString(text) || strings.ContainsRune(text, 0):
		return fault.New(fault.Invalid, "a reason must be text in UTF-8, with no NUL")
	}
	return nil
}

// checkRoom refuses a request that repeats a pending one, or that is one too many.
func checkRoom(ctx context.Context, tx *metastore.Tx, q *request) error {
	pending, err := loadRequests(ctx, tx, "requester = ? AND status = ? AND until > ?", q.requester, Pending, now())
	if err != nil {
		return err
	}
	for _, other := range pending {
		if other.securable == q.securable && slices.Equal(other.privileges, q.privileges) {
			return fault.New(fault.AlreadyExists, "your access request %d asks for this already; withdraw it to ask anew", other.number)
		}
	}
	if len(pending) >= maxPending {
		return fault.New(fault.LimitExceeded, "you have %d pending access requests; withdraw one, or wait for an answer", maxPending)
	}
	today, err := metastore.Column[int64](ctx, tx, "SELECT number FROM access_requests WHERE requester = ? AND created > ?",
		q.requester, instantOf(time.Now().Add(-24*time.Hour)))
	if len(today) >= maxPerDay {
		return fault.New(fault.LimitExceeded, "you have made %d access requests in 24 hours; try again later", maxPerDay)
	}
	return err
}

// changingRequest is the step that stores the request which change returns, and replies with it.
func (s *Service) changingRequest(r *gate.Request, reply func(Request) error,
	change func(context.Context, *metastore.Tx) (*request, error)) gate.Step {
	return gate.Run(func(ctx context.Context, p *gate.Permit) error {
		var q *request
		err := p.Conclude(ctx, func(ctx context.Context, tx *metastore.Tx) (err error) {
			if q, err = change(ctx, tx); err != nil {
				return err
			}
			r.Note("access_request", q.id())
			r.Note("privileges", strings.Join(q.privilegeNames(), ","))
			r.Note("until", q.until.time().Format(time.RFC3339))
			return s.save(ctx, tx, q)
		})
		if err != nil {
			return err
		}
		shown, err := s.show(ctx, r, s.names(r.DB()), q)
		if err != nil {
			return err
		}
		return reply(shown)
	})
}

package access

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/policy"
)

// Request is a request for privileges, as its maker and those who may answer it see it.
type Request struct {
	ID         int64     `json:"id"`
	Status     string    `json:"status" enum:"pending,approved,refused,withdrawn,expired,lapsed,revoked"`
	Requester  string    `json:"requester"`
	Privileges []string  `json:"privileges"`
	ObjectType string    `json:"object_type"`
	ObjectName string    `json:"object_name,omitempty" doc:"Absent if you can no longer see the object"`
	Until      time.Time `json:"until"`
	Reason     string    `json:"reason"`
	AlsoNeeds  []string  `json:"also_needs,omitempty" doc:"What the requester lacks on the object's catalog and schema"`
	Created    time.Time `json:"created"`
	AnsweredBy string    `json:"answered_by,omitempty"`
	Answered   time.Time `json:"answered,omitzero"`
	Refusal    string    `json:"refusal_reason,omitempty"`
}

// Requests lists, newest first, the caller's own requests and those that they may answer. status, if set, picks some.
func (s *Service) Requests(ctx context.Context, r *gate.Request, status string, reply func([]Request) error) (gate.Step, error) {
	r.OpenToAll() // everyone may list their own
	all, err := loadRequests(ctx, r.DB(), "(status = ? OR ? <> ?)", Pending, status, Pending)
	if err != nil {
		return gate.Step{}, err
	}
	n, ids := s.names(r.DB()), make([]string, len(all))
	for i, q := range all {
		ids[i] = q.securable
	}
	managed, err := managedAmong(ctx, r, n, ids)
	if err != nil {
		return gate.Step{}, err
	}
	listed := []Request{}
	for _, q := range all {
		if q.requester != r.Who().ID && !managed[q.securable] {
			continue
		}
		if shown, err := s.show(ctx, r, n, q); err != nil {
			return gate.Step{}, err
		} else if status == "" || shown.Status == status {
			listed = append(listed, shown)
		}
	}
	r.Count("rows", int64(len(listed)))
	return replying(reply, listed), nil
}

// managedAmong picks the ids of the objects on which the caller may grant and revoke.
func managedAmong(ctx context.Context, r *gate.Request, n *names, ids []string) (map[string]bool, error) {
	var objects []*catalog.Object
	for _, id := range slices.Compact(slices.Sorted(slices.Values(ids))) {
		objects = append(objects, n.object(ctx, id))
	}
	if n.err != nil {
		return nil, n.err
	}
	objects, err := r.Visible(ctx, policy.Share, objects)
	managed := map[string]bool{}
	for _, o := range objects {
		managed[o.ID] = true
	}
	return managed, err
}

// Request gives one of the requests that Requests lists.
func (s *Service) Request(ctx context.Context, r *gate.Request, id int64, reply func(Request) error) (gate.Step, error) {
	q, _, err := s.findRequest(ctx, r, id)
	if err != nil {
		return gate.Step{}, err
	}
	shown, err := s.show(ctx, r, s.names(r.DB()), q)
	return replying(reply, shown), err
}

// findRequest gives the same error for a request that is not the caller's to see as for a missing one.
func (s *Service) findRequest(ctx context.Context, r *gate.Request, id int64) (*request, *catalog.Object, error) {
	found, err := loadRequests(ctx, r.DB(), "number = ?", id)
	if err != nil {
		return nil, nil, err
	}
	for _, q := range found {
		o, err := catalog.ByID(ctx, r.DB(), q.securable)
		if err != nil {
			return nil, nil, err
		}
		if manages, err := r.May(ctx, policy.Share, o); err != nil || manages || q.requester == r.Who().ID {
			r.Note("access_request", q.id())
			return q, o, err
		}
	}
	return nil, nil, fault.New(fault.PermissionDenied, "no access request that you may see has that id; SHOW ACCESS REQUESTS lists them")
}

func (s *Service) show(ctx context.Context, r *gate.Request, n *names, q *request) (shown Request, err error) {
	o := n.object(ctx, q.securable)
	shown = Request{ID: q.number, Requester: n.principal(ctx, q.requester).Name, Privileges: q.privilegeNames(),
		ObjectType: string(o.Kind), Until: q.until.time(), Reason: q.reason.Reveal(), Created: q.created.time(),
		AnsweredBy: n.principal(ctx, q.answeredBy).Name, Answered: q.answered.time(), Refusal: q.refusal.Reveal()}
	if n.err != nil {
		return shown, n.err
	}
	if shown.Status, err = q.statusNow(ctx, r.DB()); err != nil {
		return shown, err
	}
	if seen, err := r.May(ctx, policy.See, o); err != nil || !seen {
		return shown, err
	}
	shown.ObjectName = o.FullName()
	if (shown.Status == Pending || shown.Status == Approved) && n.principal(ctx, q.requester).Deleted.IsZero() {
		shown.AlsoNeeds, err = alsoNeeds(ctx, r, q, o)
	}
	return shown, err
}

// alsoNeeds lists the use of containers that the requester lacks, without which the privileges do nothing.
func alsoNeeds(ctx context.Context, r *gate.Request, q *request, o *catalog.Object) (needs []string, err error) {
	who, err := r.IdentityOf(ctx, q.requester)
	if err != nil {
		return nil, err
	}
	chain := o.Chain()
	for _, p := range q.privileges {
		if p == acl.Browse {
			continue
		}
		v, err := r.Ask(ctx, who, p, o)
		if err != nil {
			return nil, err
		}
		for _, m := range v.Missing {
			if m.Level < len(chain)-1 {
				needs = append(needs, fmt.Sprintf("%s ON %v", m.Privilege, chain[m.Level]))
			}
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(needs))), nil
}

package accessrequests

import (
	"context"
	"strings"
	"time"

	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/governance/access"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/grants"
)

const (
	outcomeColumns = "id BIGINT, status STRING, also_needs STRING"
	requestColumns = "id BIGINT, status STRING, requester STRING, privileges STRING, object_type STRING, object_name STRING, " +
		"until TIMESTAMP, reason STRING, also_needs STRING, created TIMESTAMP, answered_by STRING, answered TIMESTAMP, " +
		"refusal_reason STRING"
)

func joined(all []string) any { return statements.OrNull(strings.Join(all, ", ")) }

func outcomeRow(q access.Request) []any { return []any{q.ID, q.Status, joined(q.AlsoNeeds)} }

func requestRow(q access.Request) []any {
	return []any{q.ID, q.Status, q.Requester, joined(q.Privileges), q.ObjectType, statements.OrNull(q.ObjectName),
		q.Until, q.Reason, joined(q.AlsoNeeds), q.Created, statements.OrNull(q.AnsweredBy), timeOrNull(q.Answered),
		statements.OrNull(q.Refusal)}
}

func (h handlers) ask(ctx context.Context, r *statements.Request, s *syntax.RequestAccess) (gate.Step, error) {
	until, err := grants.Expiry(ctx, r, s.Until)
	if err != nil {
		return gate.Step{}, err
	}
	reason, err := textOf(ctx, r, s.Reason)
	if err != nil {
		return gate.Step{}, err
	}
	asking := access.Asking{Privileges: s.Privileges, On: s.Securable, Until: until, Reason: personal.Of(reason)}
	return h.service.Ask(ctx, r.Request, asking, sendOne(r, outcomeColumns, outcomeRow))
}

func (h handlers) answer(ctx context.Context, r *statements.Request, s *syntax.AlterAccessRequest) (gate.Step, error) {
	r.SetAction(strings.ToLower(s.Verb) + "AccessRequest")
	id, err := idOf(ctx, r, s.ID)
	if err != nil {
		return gate.Step{}, err
	}
	reply := sendOne(r, outcomeColumns, outcomeRow)
	switch s.Verb {
	case "APPROVE":
		var until time.Time
		if s.Until != nil {
			if until, err = grants.Expiry(ctx, r, s.Until); err != nil {
				return gate.Step{}, err
			}
		}
		return h.service.Approve(ctx, r.Request, id, until, reply)
	case "REFUSE":
		reason, err := textOf(ctx, r, s.Reason)
		if err != nil {
			return gate.Step{}, err
		}
		return h.service.Refuse(ctx, r.Request, id, personal.Of(reason), reply)
	}
	return h.service.Withdraw(ctx, r.Request, id, reply)
}

func (h handlers) showRequests(ctx context.Context, r *statements.Request, s *syntax.ShowAccessRequests) (gate.Step, error) {
	status := ""
	if s.Pending {
		status = access.Pending
	}
	return h.service.Requests(ctx, r.Request, status, sendAll(r, requestColumns, requestRow))
}

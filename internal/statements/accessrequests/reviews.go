package accessrequests

import (
	"context"
	"strings"

	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/governance/access"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
)

const (
	progressColumns = "id BIGINT, status STRING, undecided BIGINT, kept BIGINT, revoked BIGINT, gone BIGINT"
	reviewColumns   = progressColumns + ", object_type STRING, object_name STRING, opened_by STRING, opened TIMESTAMP, " +
		"ended_by STRING, ended TIMESTAMP, usage_since TIMESTAMP"
	itemColumns = "item BIGINT, principal STRING, privilege STRING, object_type STRING, object_name STRING, until TIMESTAMP, " +
		"use STRING, last_used TIMESTAMP, decision STRING, decided_by STRING"
)

func progressRow(v access.Review) []any {
	return []any{v.ID, v.Status, v.Counts.Undecided, v.Counts.Kept, v.Counts.Revoked, v.Counts.Gone}
}

func reviewRow(v access.Review) []any {
	return append(progressRow(v), v.ObjectType, v.ObjectName, v.OpenedBy, v.Opened,
		statements.OrNull(v.EndedBy), timeOrNull(v.Ended), v.UsageSince)
}

func itemRow(i access.Item) []any {
	return []any{i.Item, i.Principal, i.Privilege, i.ObjectType, i.ObjectName, timeOrNull(i.Until),
		i.Use, timeOrNull(i.LastUsed), i.Decision, statements.OrNull(i.DecidedBy)}
}

func (h handlers) openReview(ctx context.Context, r *statements.Request, s *syntax.CreateAccessReview) (gate.Step, error) {
	return h.service.OpenReview(ctx, r.Request, s.Securable, sendOne(r, progressColumns, progressRow))
}

func (h handlers) alterReview(ctx context.Context, r *statements.Request, s *syntax.AlterAccessReview) (gate.Step, error) {
	r.SetAction(strings.ToLower(s.Verb) + "AccessReview")
	id, err := idOf(ctx, r, s.ID)
	if err != nil {
		return gate.Step{}, err
	}
	reply := sendOne(r, progressColumns, progressRow)
	switch s.Verb {
	case "CLOSE":
		return h.service.CloseReview(ctx, r.Request, id, reply)
	case "CANCEL":
		return h.service.CancelReview(ctx, r.Request, id, reply)
	}
	r.SetAction("decideAccessReview")
	return h.service.Decide(ctx, r.Request, id, access.Decision{Revoke: s.Verb == "REVOKE", Items: s.Items, Rest: s.Rest}, reply)
}

func (h handlers) showReviews(ctx context.Context, r *statements.Request, _ *syntax.ShowAccessReviews) (gate.Step, error) {
	return h.service.Reviews(ctx, r.Request, sendAll(r, reviewColumns, reviewRow))
}

func (h handlers) describeReview(ctx context.Context, r *statements.Request, s *syntax.DescribeAccessReview) (gate.Step, error) {
	id, err := idOf(ctx, r, s.ID)
	if err != nil {
		return gate.Step{}, err
	}
	send := sendAll(r, itemColumns, itemRow)
	return h.service.Review(ctx, r.Request, id, func(v access.Review) error { return send(v.Items) })
}

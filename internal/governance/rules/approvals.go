package rules

import (
	"context"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/policy"
)

// approvalSetting says whether a catalog requires a steward's approval. It is switched on late, because nothing can
// be granted on a table that awaits approval.
func approvalSetting(on *catalog.Object, value string) *rule {
	set := func(value string) func(spelling) string {
		return func(s spelling) string {
			return s.alter(on) + " SET PROPERTIES (" + literal(catalog.PropertyRequireApproval) + " = " + literal(value) + ")"
		}
	}
	r := &rule{on: on, slot: "approval setting", put: set(value), remove: set("false")}
	if value == "true" {
		r.putStage = closing
	} else {
		r.met = on.Properties[catalog.PropertyRequireApproval] == ""
	}
	return r
}

func storedApprovalSetting(_ context.Context, _ *state, o *catalog.Object) ([]*rule, error) {
	if o.Kind != acl.Catalog || o.Properties[catalog.PropertyRequireApproval] == "" {
		return nil, nil
	}
	return one(approvalSetting(o, "true"))
}

func declaredApprovalSetting(ctx context.Context, r *reader, statement syntax.Statement) ([]*rule, error) {
	s, ok := statement.(*syntax.SetProperties)
	if !ok || acl.Kind(s.Kind) != acl.Catalog || len(s.Properties) != 1 ||
		!strings.EqualFold(s.Properties[0].Key, catalog.PropertyRequireApproval) {
		return nil, nil
	}
	value := s.Properties[0].Value
	if value != "true" && value != "false" {
		return nil, fault.New(fault.Invalid, "%s is 'true' or 'false'", catalog.PropertyRequireApproval)
	}
	on, err := r.securable(ctx, s.Securable)
	if err != nil {
		return nil, err
	}
	return one(approvalSetting(on, value))
}

// approval is a steward's. It is met, and is no rule in force, while the object needs none.
func (s *state) approval(ctx context.Context, on *catalog.Object) (*rule, error) {
	stewarded, err := catalog.StewardsOfShared(ctx, s.request.DB(), on)
	return &rule{on: on, slot: "approval", met: len(stewarded) == 0,
		put:    func(s spelling) string { return s.alter(on) + " APPROVE SHARING" },
		remove: func(s spelling) string { return s.alter(on) + " WITHDRAW SHARING" },
		// Withdrawing it first would stop grants on the object.
		removeStage: closing}, err
}

func storedApproval(ctx context.Context, s *state, o *catalog.Object) ([]*rule, error) {
	if o.Properties[catalog.PropertyApprovedBy] == "" {
		return nil, nil
	}
	r, err := s.approval(ctx, o)
	if err != nil || r.met {
		return nil, err
	}
	return one(r)
}

func declaredApproval(ctx context.Context, r *reader, statement syntax.Statement) ([]*rule, error) {
	s, ok := statement.(*syntax.ApproveSharing)
	if !ok || s.Withdraw {
		return nil, nil
	}
	on, err := r.object(ctx, policy.See, acl.Kind(s.Kind), s.Name)
	if err != nil {
		return nil, err
	}
	approved, err := r.approval(ctx, on)
	return []*rule{approved}, err
}

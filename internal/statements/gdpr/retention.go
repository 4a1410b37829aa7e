package gdpr

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/requests"
	"github.com/govd/govd/internal/privacy/rights"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
)

// longest is a thousand years, in each unit.
var longest = map[string]int64{"DAY": 365_000, "MONTH": 12_000, "YEAR": 1000}

func setRetention(ctx context.Context, r *statements.Request, s *syntax.SetRetention) (gate.Step, error) {
	o, err := requests.Securable(ctx, r.Request, acl.Kind(s.Kind), s.Name)
	rule := rights.Rule{Amount: s.Amount, Unit: s.Unit, Column: strings.ToLower(s.Column)}
	switch {
	case err != nil:
		return gate.Step{}, err
	case o.Kind != acl.Schema && o.Location == "":
		return gate.Step{}, fault.New(fault.Invalid, "%v is not a Delta table", o)
	case s.Unset:
		r.SetAction("unsetRetention")
		return gate.Change(func(ctx context.Context, tx *metastore.Tx) error { return rights.UnsetRule(ctx, tx, o.ID) }), nil
	case s.Unit != "" && (s.Amount < 1 || s.Amount > longest[s.Unit]):
		return gate.Step{}, fault.New(fault.Invalid, "a retention lasts from a day to a thousand years")
	case s.Unit != "" && o.Kind == acl.Table:
		shape, err := statements.ShapeOf(ctx, r.Request, o)
		if err != nil {
			return gate.Step{}, err
		}
		i, err := shape.Find(s.Column)
		if err != nil {
			return gate.Step{}, err
		}
		if rule.Column = shape.Keys[i]; !rights.IsDated(shape.Fields[i].Type) {
			return gate.Step{}, fault.New(fault.Invalid, "%s is %s, and retention goes by a date or a timestamp",
				shape.Fields[i].Name, shape.Fields[i].Type)
		}
	}
	rule.Object = o.ID
	r.Note("retention", cmp.Or(strings.TrimPrefix(fmt.Sprint(s.Amount, " ", s.Unit), "0 "), "NONE"))
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error { return rights.SetRule(ctx, tx, rule) }), nil
}

func (h Handlers) applyRetention(ctx context.Context, r *statements.Request, _ *syntax.ApplyRetention) (gate.Step, error) {
	return gate.Run(func(ctx context.Context, p *gate.Permit) error {
		filed, err := h.Privacy.ApplyRetention(ctx, p, r.Now())
		if err != nil {
			return err
		}
		return reply(r, filed)
	}), r.Require(ctx, acl.ManagePrivacy, catalog.Root())
}

// Package grants handles the statements that give, take and explain access.
package grants

import (
	"cmp"
	"context"
	"strings"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/catalog/securable"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/policy"
	"github.com/govd/govd/scim"
)

// Register adds the package's handlers.
func Register(r *statements.Runner) {
	statements.Handle(r, "grant", grant)
	statements.Handle(r, "showGrants", show)
	statements.Handle(r, "setOwner", setOwner)
	statements.Handle(r, "approveSharing", approve)
	statements.Handle(r, "explainAccess", explain)
}

func grant(ctx context.Context, r *statements.Request, s *syntax.Grant) (gate.Step, error) {
	r.SetAction(strings.ToLower(s.Verb))
	o, err := r.Use(ctx, policy.Share, acl.Kind(s.Kind), s.Name)
	if err != nil {
		return gate.Step{}, err
	}
	var privileges []acl.Privilege
	for _, spelling := range s.Privileges {
		meant, err := acl.ParsePrivilege(spelling, o.Kind)
		if err != nil {
			return gate.Step{}, err
		}
		for _, p := range meant {
			privileges = append(privileges, p)
			r.Note("privileges", string(p))
		}
	}
	g := acl.Grant{Deny: s.Verb == "DENY"}
	if s.Until != nil {
		if g.Until, err = Expiry(ctx, r, s.Until); err != nil {
			return gate.Step{}, err
		}
		r.Note("until", g.Until.Format(time.RFC3339))
	}
	if s.Verb == "GRANT" {
		if err := securable.CheckGrantable(ctx, r.DB(), o, privileges); err != nil {
			return gate.Step{}, err
		}
	}
	revoke := securable.Revoke
	if r.Declared { // a governance file has no say over what access requests gave
		revoke = securable.RevokeStanding
	}
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error {
		for _, name := range s.Principals {
			to, err := r.Directory().Lookup(ctx, tx, name)
			if err != nil {
				return err
			}
			r.Note("principals", to.Name)
			for _, g.Privilege = range privileges {
				if s.Verb == "REVOKE" {
					err = revoke(ctx, tx, o, to, g.Privilege)
				} else {
					err = securable.Grant(ctx, tx, o, to, g)
				}
				if err != nil {
					return err
				}
			}
		}
		return nil
	}), nil
}

// Expiry works out the time after UNTIL, which must be in the future.
func Expiry(ctx context.Context, r *statements.Request, until syntax.Expr) (time.Time, error) {
	c, err := r.Binder().Constant(ctx, &syntax.Cast{Pos: until.Position(), Value: until, Type: types.Timestamp})
	at, _ := c.Value.(time.Time)
	if err == nil && !at.After(r.Now()) {
		err = fault.New(fault.Invalid, "UNTIL takes a time in the future (in UTC, unless it names a zone)")
	}
	return at, err
}

func show(ctx context.Context, r *statements.Request, s *syntax.ShowGrants) (gate.Step, error) {
	o, who, all, err := inspect(ctx, r, s.Securable, s.Principal)
	if err != nil {
		return gate.Step{}, err
	}
	var principals []string
	if !all || s.Principal != "" {
		principals = []string{who.ID}
		for _, g := range who.Groups {
			principals = append(principals, g.ID)
		}
	}
	held, err := statements.GrantsOn(ctx, r.Request, o, principals)
	var rows [][]any
	for _, g := range held {
		action := string(g.Privilege)
		if g.Deny {
			action = "DENIED_" + action
		}
		rows = append(rows, []any{g.To.Name, action, string(g.On.Kind), g.On.FullName()})
	}
	return r.Reply(statements.Columns("Principal STRING, ActionType STRING, ObjectType STRING, ObjectKey STRING"), rows), err
}

// inspect authorizes a question about a principal's access to an object. Anyone may ask about themselves. Asking
// about someone else needs the right to grant on the object; manages reports whether the caller has it.
func inspect(ctx context.Context, r *statements.Request, on syntax.Securable,
	principal string) (o *catalog.Object, who *scim.Identity, manages bool, err error) {
	if o, err = r.Use(ctx, policy.See, acl.Kind(on.Kind), on.Name); err != nil {
		return nil, nil, false, err
	}
	p, err := r.Directory().Lookup(ctx, r.DB(), cmp.Or(principal, r.Who().Name))
	if err != nil {
		return nil, nil, false, err
	}
	if manages, err = r.May(ctx, policy.Share, o); err == nil && !manages && p.ID != r.Who().ID {
		err = r.Require(ctx, policy.Share, o)
	}
	if err != nil {
		return nil, nil, false, err
	}
	who, err = r.IdentityOf(ctx, p.ID)
	return o, who, manages, err
}

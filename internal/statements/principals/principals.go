// Package principals handles the statements about local users, groups and
// service principals.
package principals

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/scim"
)

var kinds = map[string]scim.Kind{"USER": scim.User, "GROUP": scim.Group, "SERVICE PRINCIPAL": scim.ServicePrincipal}

// Register adds the package's handlers.
func Register(r *statements.Runner) {
	statements.Handle(r, "createPrincipal", create)
	statements.Handle(r, "alterPrincipal", alter)
	statements.Handle(r, "listPrincipals", show)
}

func create(ctx context.Context, r *statements.Request, s *syntax.CreatePrincipal) (gate.Step, error) {
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error {
		if _, err := r.Directory().Lookup(ctx, tx, s.Name); err == nil && s.IfNotExists {
			return nil
		}
		made, err := r.Directory().Create(ctx, tx, kinds[s.Kind], s.Name)
		if err != nil {
			return err
		}
		return eachMember(ctx, tx, r, made, s.Members, r.Directory().AddMember)
	}), r.Require(ctx, acl.Manage, catalog.Root())
}

func eachMember(ctx context.Context, tx *metastore.Tx, r *statements.Request, group scim.Principal, names []string,
	change func(ctx context.Context, tx *metastore.Tx, group, member string) error) error {
	for _, name := range names {
		member, err := r.Directory().Lookup(ctx, tx, name)
		if err != nil {
			return err
		}
		if err := change(ctx, tx, group.ID, member.ID); err != nil {
			return err
		}
	}
	return nil
}

func alter(ctx context.Context, r *statements.Request, s *syntax.AlterPrincipal) (gate.Step, error) {
	d := r.Directory()
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error {
		p, err := d.Lookup(ctx, tx, s.Name)
		switch {
		case s.IfExists && fault.Is(err, fault.NotFound):
			return nil
		case err != nil:
			return err
		case p.Kind != kinds[s.Kind]:
			return fault.New(fault.Invalid, "`%s` is not a %s", p.Name, strings.ToLower(s.Kind))
		}
		switch s.Action {
		case "ADD":
			err = eachMember(ctx, tx, r, p, s.Names, d.AddMember)
		case "REMOVE":
			err = eachMember(ctx, tx, r, p, s.Names, d.RemoveMember)
		case "RENAME":
			err = d.Rename(ctx, tx, p.ID, s.Names[0])
		case "DROP":
			err = d.Drop(ctx, tx, p.ID)
		default:
			err = d.SetActive(ctx, tx, p.ID, s.Action == "ACTIVATE")
		}
		if err != nil {
			return err
		}
		return statements.CheckAdministered(ctx, tx, d)
	}), r.Require(ctx, acl.Manage, catalog.Root())
}

func show(ctx context.Context, r *statements.Request, s *syntax.ShowPrincipals) (gate.Step, error) {
	r.OpenToAll() // whoever owns an object needs the names to grant to
	all, err := r.Directory().List(ctx, r.DB(), kinds[s.Kind])
	if err != nil {
		return gate.Step{}, err
	}
	if s.Member != "" {
		member, err := r.Directory().Lookup(ctx, r.DB(), s.Member)
		if err != nil {
			return gate.Step{}, err
		}
		who, err := r.IdentityOf(ctx, member.ID)
		if err != nil {
			return gate.Step{}, err
		}
		all = slices.DeleteFunc(all, func(g scim.Principal) bool { return !who.IsMember(g.Name) })
	}
	if s.Group != "" {
		if all, err = within(ctx, r, s.Group, all); err != nil {
			return gate.Step{}, err
		}
	}
	var rows [][]any
	like := statements.Like(s.Like)
	for _, p := range all {
		if like(p.Name) {
			rows = append(rows, []any{p.Name, p.Active, p.Local})
		}
	}
	return r.Reply(statements.Columns("name STRING, active BOOLEAN, local BOOLEAN"), rows), nil
}

// within keeps the principals that are direct members of a group.
func within(ctx context.Context, r *statements.Request, name string, all []scim.Principal) ([]scim.Principal, error) {
	group, err := r.Directory().Lookup(ctx, r.DB(), name)
	if err != nil {
		return nil, err
	}
	members, err := r.Directory().Members(ctx, r.DB(), group.ID)
	inside := map[string]bool{}
	for _, m := range members {
		inside[m.ID] = true
	}
	return slices.DeleteFunc(all, func(p scim.Principal) bool {
		return !inside[p.ID] && (group.ID != scim.EveryoneID || p.Kind == scim.Group)
	}), err
}

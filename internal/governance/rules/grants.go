package rules

import (
	"context"
	"fmt"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

// grantRule is a grant or denial to the principal with a name.
func (s *state) grantRule(on *catalog.Object, g acl.Grant, name string) *rule {
	verb, until := "GRANT", ""
	if g.Deny {
		verb = "DENY"
	}
	if !g.Until.IsZero() {
		until = literal(g.Until.UTC().Format("2006-01-02 15:04:05.999Z07:00"))
	}
	to := principals(name)
	if on.Kind == acl.Share && (g.Privilege == acl.Select || g.Privilege == acl.All) {
		to = "RECIPIENT " + to
	}
	r := &rule{on: on, slot: fmt.Sprintf("grant %s\x00%s\x00%s", name, g.Privilege, verb),
		put: func(s spelling) string {
			return fmt.Sprintf("%s %s ON %s TO %s%s", verb, g.Privilege, s.object(on), to, clause("UNTIL", until))
		},
		// This may take more with it, such as a denial of the same privilege. The next round puts that back.
		remove: func(s spelling) string {
			return fmt.Sprintf("REVOKE %s ON %s FROM %s", g.Privilege, s.object(on), to)
		}}
	if mine := s.request.ActsAs(g.Principal); mine && g.Deny {
		r.putStage = handover
	} else if mine {
		r.removeStage = handover
	}
	return r
}

func (s *state) lapsed(g acl.Grant) bool { return g.Lapsed(s.request.Now()) }

// storedGrants leaves out what access requests gave, which ends by itself and belongs in no file.
func storedGrants(ctx context.Context, s *state, o *catalog.Object) (all []*rule, err error) {
	for _, g := range s.grants[o.ID] {
		names, err := s.principalNames(ctx, g.Principal)
		if err != nil {
			return nil, err
		}
		if g = g.Standing(); names != nil && !s.lapsed(g) {
			all = append(all, s.grantRule(o, g, names[0]))
		}
	}
	return all, nil
}

// declaredGrants gives no rule for a grant that has lapsed, so that a file stays valid as time passes.
func declaredGrants(ctx context.Context, r *reader, statement syntax.Statement) ([]*rule, error) {
	s, ok := statement.(*syntax.Grant)
	if !ok || s.Verb == "REVOKE" {
		return nil, nil
	}
	on, err := r.securable(ctx, s.Securable)
	if err != nil {
		return nil, err
	}
	all, g := []*rule{}, acl.Grant{Deny: s.Verb == "DENY"}
	if g.Until, err = r.until(ctx, s.Until); err != nil || r.lapsed(g) {
		return all, err
	}
	for _, typed := range s.Privileges {
		privileges, err := acl.ParsePrivilege(typed, on.Kind)
		if err != nil {
			return nil, err
		}
		for _, name := range s.Principals {
			to, err := r.principal(ctx, name)
			if err != nil {
				return nil, err
			}
			for _, g.Privilege = range privileges {
				g.Principal = to.ID
				all = append(all, r.grantRule(on, g, to.Name))
			}
		}
	}
	return all, nil
}

// until reads the end of a grant. One that is counted from now would differ in every plan.
func (r *reader) until(ctx context.Context, e syntax.Expr) (time.Time, error) {
	if e == nil {
		return time.Time{}, nil
	}
	value := e
	if cast, ok := e.(*syntax.Cast); ok {
		value = cast.Value
	}
	if _, fixed := value.(*syntax.Literal); fixed {
		c, err := r.request.Binder().Constant(ctx, &syntax.Cast{Value: e, Type: types.Timestamp})
		if at, ok := c.Value.(time.Time); err != nil || ok && !at.IsZero() {
			return at.Truncate(time.Millisecond), err
		}
	}
	return time.Time{}, fault.New(fault.Invalid, "in a governance file, UNTIL takes a fixed time, such as '2031-01-01'")
}

// ownerRule has no removal: an object keeps its owner if the file names none.
func (s *state) ownerRule(on *catalog.Object, id, name string) *rule {
	r := &rule{on: on, slot: "owner", put: func(s spelling) string { return s.alter(on) + " OWNER TO " + principals(name) }}
	if !s.request.ActsAs(id) {
		r.putStage = handover
	}
	return r
}

func storedOwner(ctx context.Context, s *state, o *catalog.Object) ([]*rule, error) {
	if o.System() { // which go with the metastore
		return nil, nil
	}
	names, err := s.principalNames(ctx, s.owners[o.ID])
	if err != nil {
		return nil, err
	}
	if names == nil {
		return one(remark(o, "owner", fmt.Sprintf("The owner of %v has been deleted.", o)))
	}
	return one(s.ownerRule(o, s.owners[o.ID], names[0]))
}

func declaredOwner(ctx context.Context, r *reader, statement syntax.Statement) ([]*rule, error) {
	s, ok := statement.(*syntax.SetOwner)
	if !ok {
		return nil, nil
	}
	on, err := r.securable(ctx, s.Securable)
	if err != nil {
		return nil, err
	}
	owner, err := r.principal(ctx, s.Owner)
	if err != nil {
		return nil, err
	}
	return one(r.ownerRule(on, owner.ID, owner.Name))
}

package grants

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/policy"
	"github.com/govd/govd/scim"
)

// explanation collects the rows of EXPLAIN ACCESS.
type explanation struct {
	who     *scim.Identity
	refused bool
	rows    [][]any
}

func (e *explanation) add(kind, privilege, object, through, detail string) {
	e.rows = append(e.rows, []any{nil, kind, statements.OrNull(privilege), object, statements.OrNull(through), statements.OrNull(detail)})
}

// path spells the memberships that lead from the principal to a group.
func (e *explanation) path(principal string) string {
	path := []string{e.who.Name}
	if i := slices.IndexFunc(e.who.Groups, func(g scim.Membership) bool { return g.ID == principal }); i >= 0 {
		path = append(path, e.who.Groups[i].Path...)
	}
	return strings.Join(path, " > ")
}

func explain(ctx context.Context, r *statements.Request, s *syntax.ExplainAccess) (gate.Step, error) {
	o, who, _, err := inspect(ctx, r, s.Securable, s.Principal)
	if err != nil {
		return gate.Step{}, err
	}
	privileges, err := acl.ParsePrivilege(s.Privilege, o.Kind)
	if err != nil {
		return gate.Step{}, err
	}
	e := &explanation{who: who}
	if !who.Active {
		e.add("inactive", "", o.String(), who.Name, "the principal is deactivated")
	}
	for _, p := range privileges {
		v, err := r.Ask(ctx, who, p, o)
		if err != nil {
			return gate.Step{}, err
		}
		if e.verdict(v, o); v.Allowed() && p == acl.Select && (o.Kind == acl.Table || o.Kind == acl.View) {
			if err := e.reading(ctx, r, o); err != nil {
				return gate.Step{}, err
			}
		}
	}
	for _, row := range e.rows {
		if row[0] = "allow"; e.refused {
			row[0] = "deny"
		}
	}
	return r.Reply(statements.Columns(
		"decision STRING, reason STRING, privilege STRING, object STRING, through STRING, detail STRING"), e.rows), nil
}

func (e *explanation) verdict(v gate.Verdict, o *catalog.Object) {
	e.refused = e.refused || !v.Allowed()
	// The policy's sets are ordered by ids, which mean nothing to the reader.
	order := func(why policy.Reason) string {
		if g := why.Grant; g != nil {
			return fmt.Sprint(g.Deny, g.Level, e.path(g.Principal))
		}
		return ""
	}
	slices.SortStableFunc(v.Reasons, func(a, b policy.Reason) int { return cmp.Compare(order(a), order(b)) })
	chain, all := o.Chain(), slices.Concat(v.Reasons, v.Missing)
	slices.SortStableFunc(all, func(a, b policy.Reason) int { return a.Level - b.Level })
	for _, why := range all {
		switch g := why.Grant; {
		case why.Owns != nil:
			e.add("owner", why.Privilege, chain[*why.Owns].String(), e.path(v.Input.Chain[*why.Owns].Owner), "")
		case g != nil:
			kind, detail := "grant", ""
			if g.Deny {
				kind = "denial"
			}
			if g.UntilMS != 0 {
				detail = "until " + time.UnixMilli(g.UntilMS).UTC().Format(time.RFC3339)
			}
			e.add(kind, g.Privilege, chain[g.Level].String(), e.path(g.Principal), detail)
		default:
			detail := map[string]string{"system": "govd's own objects cannot be changed",
				"approval": "a steward has yet to approve sharing"}
			e.add(cmp.Or(why.Cause, "missing"), why.Privilege, chain[why.Level].String(), "", detail[why.Cause])
		}
	}
	for _, message := range v.Denials {
		e.add("rule", v.Input.Action, o.String(), "", message)
	}
}

// reading adds the rows for what happens once SELECT is allowed: filters, masks, or a failure behind a view. Tables
// that the caller may not see are not named, and neither are their rules.
func (e *explanation) reading(ctx context.Context, r *statements.Request, o *catalog.Object) error {
	preview, failure := r.PreviewAs(ctx, e.who, o)
	if failure != nil {
		e.refused = true
		e.add("error", "", o.String(), "", fault.From(failure).Error())
	}
	for _, t := range preview.Tables {
		if seen, err := r.May(ctx, policy.See, t.Table); err != nil {
			return err
		} else if !seen {
			e.hiddenSource(o, t, preview.Masked[t.Table.ID])
			continue
		}
		if t.Table.ID != o.ID {
			e.add("source", "", t.Table.String(), "", "read with the rights of the owner of a view or function")
		}
		for _, filter := range t.Filters {
			e.add("row filter", "", t.Table.String(), "", filter)
		}
		for _, column := range slices.Sorted(maps.Keys(t.Masks)) {
			e.add("mask", "", "COLUMN "+t.Table.FullName()+"."+column, "", t.Masks[column])
		}
	}
	return nil
}

// hiddenSource reports the filters and masks of a source table that the caller may not see, as effects on the view.
func (e *explanation) hiddenSource(view *catalog.Object, t gate.Protected, maskedOutputs []string) {
	const detail = "on a source that you may not see"
	once := func(kind, object string) {
		if !slices.ContainsFunc(e.rows, func(row []any) bool { return row[1] == kind && row[3] == object && row[5] == detail }) {
			e.add(kind, "", object, "", detail)
		}
	}
	if len(t.Filters) > 0 {
		once("row filter", view.String())
	}
	for _, column := range maskedOutputs {
		once("mask", "COLUMN "+view.FullName()+"."+column)
	}
}

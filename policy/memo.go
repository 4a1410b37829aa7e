package policy

import (
	"context"
	"encoding/json"
	"slices"
)

// Memo makes many of the built-in rules' decisions, and evaluates the rules once for all inputs that differ only in
// what those rules do not read: a thousand tables with the same owner and grants, or a thousand members of one group.
// It has no part in the operator's rules, which may read anything. The zero value is ready, for one goroutine.
type Memo struct{ decisions map[string]Decision }

// Evaluations is how often the rules have been evaluated.
func (m *Memo) Evaluations() int { return len(m.decisions) }

// Decide gives what s.Decide would, apart from the order of the Reasons. The caller must not change the result's lists.
func (m *Memo) Decide(ctx context.Context, s *Set, in Input) (Decision, error) {
	reduced := in.essentials()
	key, err := json.Marshal(reduced)
	if err != nil {
		return Decision{}, err
	}
	d, known := m.decisions[string(key)]
	if !known {
		if d, err = s.Decide(ctx, reduced); err != nil {
			return d, err
		}
		if m.decisions == nil {
			m.decisions = map[string]Decision{}
		}
		m.decisions[string(key)] = d
	}
	d.Reasons = slices.Clone(d.Reasons)
	for i, why := range d.Reasons {
		if why.Grant != nil && why.Grant.Principal == anyCaller {
			grant := *why.Grant
			grant.Principal, d.Reasons[i].Grant = in.Caller.ID, &grant
		}
	}
	return d, ctx.Err()
}

// In an input's essentials, anyCaller stands for the caller's id, and someoneElse for any principal that is neither
// the caller nor one of their groups.
const anyCaller, someoneElse = "(caller)", "(someone else)"

// essentials returns the input without what the built-in rules do not read: names, tags, attributes, columns, the
// ids of objects, groups that nothing mentions, and the time unless a grant ends.
func (in Input) essentials() Input {
	out := Input{Action: in.Action, Caller: Caller{ID: anyCaller, Kind: in.Caller.Kind, Active: in.Caller.Active}}
	mention := func(principal string) string {
		isIt := func(g Group) bool { return g.ID == principal }
		switch {
		case principal == in.Caller.ID:
			return anyCaller
		case !slices.ContainsFunc(in.Caller.Groups, isIt):
			return someoneElse
		case !slices.ContainsFunc(out.Caller.Groups, isIt):
			out.Caller.Groups = append(out.Caller.Groups, Group{ID: principal})
		}
		return principal
	}
	mentionAll := func(principals []string) []string {
		mentioned := make([]string, len(principals))
		for i, principal := range principals {
			mentioned[i] = mention(principal)
		}
		return mentioned
	}
	for _, link := range in.Chain {
		link.ID, link.Name, link.Tags, link.Owner = "", "", nil, mention(link.Owner)
		out.Chain = append(out.Chain, link)
	}
	for _, grant := range in.Grants {
		grant.Principal = mention(grant.Principal)
		out.Grants = append(out.Grants, grant)
		if grant.UntilMS != 0 {
			out.Context.Time = in.Context.Time
		}
	}
	for _, p := range in.Policies {
		out.Policies = append(out.Policies, TagPolicy{ID: p.ID, To: mentionAll(p.To), Except: mentionAll(p.Except)})
	}
	return out
}

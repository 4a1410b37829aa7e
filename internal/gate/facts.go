package gate

import (
	"context"
	"maps"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/policy"
	"github.com/govd/govd/scim"
)

// facts are an object's owner, tags and grants. They are read once per request and never kept longer, so a REVOKE
// applies to every request that starts after it.
type facts struct {
	link   policy.Securable
	grants map[string][]acl.Grant // by the id of the principal asked about
}

func (r *Request) factsOf(ctx context.Context, o *catalog.Object) (*facts, error) {
	if f := r.facts[o.ID]; f != nil {
		return f, nil
	}
	owners, err := acl.Owners(ctx, r.gate.DB, o.ID)
	if err != nil {
		return nil, err
	}
	tags, err := catalog.Tags(ctx, r.gate.DB, o.ID)
	if err != nil {
		return nil, err
	}
	approvingCatalogs, err := catalog.ApprovingCatalogs(ctx, r.gate.DB, o, tags)
	if err != nil {
		return nil, err
	}
	r.facts[o.ID] = &facts{grants: map[string][]acl.Grant{}, link: policy.Securable{
		ID: o.ID, Type: string(o.Kind), Name: o.FullName(), Owner: owners[o.ID], System: o.System(),
		Tags:           catalog.TagValues(slices.DeleteFunc(tags, func(t catalog.Tag) bool { return t.Column != "" })),
		AwaitsApproval: len(approvingCatalogs) > 0 && o.Properties[catalog.PropertyApprovedBy] == "",
	}}
	return r.facts[o.ID], nil
}

// input builds the policy's input. It holds only the grants to who and their groups, on o and its containers.
func (r *Request) input(ctx context.Context, who *scim.Identity, action acl.Privilege, o *catalog.Object) (policy.Input, error) {
	in := policy.Input{
		Action: string(action),
		Caller: policy.Caller{ID: who.ID, Name: who.Name, Kind: string(who.Kind),
			Active: who.Active, Attributes: maps.Clone(who.Attributes)},
		Context: policy.Context{Time: r.now, Address: r.caller.Address, Purpose: r.caller.Purpose},
	}
	principals := []string{who.ID}
	for _, g := range who.Groups {
		principals, in.Caller.Groups = append(principals, g.ID), append(in.Caller.Groups, policy.Group{ID: g.ID, Name: g.Name})
	}
	for level, link := range o.Chain() {
		f, err := r.factsOf(ctx, link)
		if err != nil {
			return in, err
		}
		grants, known := f.grants[who.ID]
		if !known {
			if grants, err = acl.Grants(ctx, r.gate.DB, []string{link.ID}, principals); err != nil {
				return in, err
			}
			f.grants[who.ID] = grants
		}
		in.Chain = append(in.Chain, f.link)
		for _, g := range grants {
			grant := policy.Grant{Level: level, Principal: g.Principal, Privilege: string(g.Privilege), Deny: g.Deny}
			if !g.Until.IsZero() {
				grant.UntilMS = g.Until.UnixMilli()
			}
			in.Grants = append(in.Grants, grant)
		}
	}
	return in, nil
}

// IdentityOf returns any principal's identity, for Ask. A group is treated like its members: it also has whatever is
// granted to `users`.
func (r *Request) IdentityOf(ctx context.Context, principal string) (*scim.Identity, error) {
	who, err := r.gate.Directory.Identity(ctx, r.gate.DB, principal)
	if who.Kind == scim.Group && who.ID != scim.EveryoneID {
		who.Groups = append(who.Groups, scim.Membership{ID: scim.EveryoneID, Name: "users", Path: []string{"users"}})
	}
	return &who, err
}

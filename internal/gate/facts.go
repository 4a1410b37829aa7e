package gate

import (
	"context"
	"maps"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/metastore"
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
	err := r.readFacts(ctx, o)
	return r.facts[o.ID], err
}

// readFacts reads the owners and tags of those objects whose facts the request lacks.
func (r *Request) readFacts(ctx context.Context, objects ...*catalog.Object) error {
	objects = slices.DeleteFunc(slices.Clone(objects), func(o *catalog.Object) bool { return r.facts[o.ID] != nil })
	owners, err := acl.Owners(ctx, r.source(), idsOf(objects)...)
	if err != nil {
		return err
	}
	allTags, err := catalog.Tags(ctx, r.source(), idsOf(objects)...)
	if err != nil {
		return err
	}
	tagsOf := map[string][]catalog.Tag{}
	for _, t := range allTags {
		tagsOf[t.Object] = append(tagsOf[t.Object], t)
	}
	db := metastore.NewMemo(r.source()) // the catalogs are listed once for all the objects
	for _, o := range objects {
		approvingCatalogs, err := catalog.ApprovingCatalogs(ctx, db, o, tagsOf[o.ID])
		if err != nil {
			return err
		}
		own := slices.DeleteFunc(slices.Clone(tagsOf[o.ID]), func(t catalog.Tag) bool { return t.Column != "" })
		r.facts[o.ID] = &facts{grants: map[string][]acl.Grant{}, link: policy.Securable{
			ID: o.ID, Type: string(o.Kind), Name: o.FullName(), Owner: owners[o.ID], System: o.System(),
			Tags:           catalog.TagValues(own),
			AwaitsApproval: len(approvingCatalogs) > 0 && o.Properties[catalog.PropertyApprovedBy] == "",
		}}
	}
	return nil
}

// readGrants adds the grants to who and their groups to the facts of some objects, which must have been read.
func (r *Request) readGrants(ctx context.Context, who *scim.Identity, objects ...*catalog.Object) error {
	// For many objects and many groups, the database would try each pair.
	principals := principalsOf(who)
	asked := principals
	if len(objects) > 1 && len(principals) > maxPairedPrincipals {
		asked = nil
	}
	grants, err := acl.Grants(ctx, r.source(), idsOf(objects), asked)
	if err != nil {
		return err
	}
	for _, o := range objects {
		r.facts[o.ID].grants[who.ID] = nil
	}
	for _, g := range grants {
		if _, theirs := slices.BinarySearch(principals, g.Principal); theirs {
			r.facts[g.Securable].grants[who.ID] = append(r.facts[g.Securable].grants[who.ID], g)
		}
	}
	return nil
}

// maxPairedPrincipals is the most principals whose grants on many objects are picked out by the database.
const maxPairedPrincipals = 16

// grantsTo returns the grants to who and their groups on an object whose facts have been read.
func (r *Request) grantsTo(ctx context.Context, who *scim.Identity, o *catalog.Object) (_ []acl.Grant, err error) {
	if r.series != nil {
		return r.series.grantsTo(ctx, principalsOf(who), o)
	}
	if _, known := r.facts[o.ID].grants[who.ID]; !known {
		err = r.readGrants(ctx, who, o)
	}
	return r.facts[o.ID].grants[who.ID], err
}

// principalsOf returns the ids of who and their groups, in order.
func principalsOf(who *scim.Identity) []string {
	principals := []string{who.ID}
	for _, g := range who.Groups {
		principals = append(principals, g.ID)
	}
	slices.Sort(principals)
	return principals
}

func idsOf(objects []*catalog.Object) []string {
	ids := make([]string, len(objects))
	for i, o := range objects {
		ids[i] = o.ID
	}
	return ids
}

// input builds the policy's input. It holds only the grants to who and their groups, on o and its containers.
func (r *Request) input(ctx context.Context, who *scim.Identity, action acl.Privilege, o *catalog.Object) (policy.Input, error) {
	in := policy.Input{
		Action: string(action),
		Caller: policy.Caller{ID: who.ID, Name: who.Name, Kind: string(who.Kind),
			Active: who.Active, Attributes: maps.Clone(who.Attributes)},
		Context: policy.Context{Time: r.now, Address: r.caller.Address, Purpose: r.caller.Purpose},
	}
	for _, g := range who.Groups {
		in.Caller.Groups = append(in.Caller.Groups, policy.Group{ID: g.ID, Name: g.Name})
	}
	for level, link := range o.Chain() {
		f, err := r.factsOf(ctx, link)
		if err != nil {
			return in, err
		}
		grants, err := r.grantsTo(ctx, who, link)
		if err != nil {
			return in, err
		}
		in.Chain = append(in.Chain, f.link)
		for _, g := range grants {
			grant := policy.Grant{Level: level, Principal: g.Principal, Privilege: string(g.Privilege), Deny: g.Deny}
			if !g.Until.IsZero() {
				grant.UntilMS = g.Until.UnixMilli()
				r.relies.noteLapses(grant.UntilMS)
			}
			in.Grants = append(in.Grants, grant)
		}
	}
	return in, nil
}

// IdentityOf returns any principal's identity, for Ask. A group is treated like its members: it also has whatever is
// granted to `users`.
func (r *Request) IdentityOf(ctx context.Context, principal string) (*scim.Identity, error) {
	who, err := r.gate.Directory.Identity(ctx, r.source(), principal)
	if who.Kind == scim.Recipient && err == nil {
		who.Attributes, err = r.attributesOfRecipient(ctx, principal)
	}
	if who.Kind == scim.Group && who.ID != scim.EveryoneID {
		who.Groups = append(who.Groups, scim.Membership{ID: scim.EveryoneID, Name: "users", Path: []string{"users"}})
	}
	return &who, err
}

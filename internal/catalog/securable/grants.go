package securable

import (
	"context"
	"slices"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/accesshistory"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/scim"
)

// CheckShareable refuses to share an object that awaits a steward's approval. The policy would refuse the reader later
// anyway; this tells the grantor now.
func CheckShareable(ctx context.Context, q metastore.Querier, o *catalog.Object) error {
	tags, err := catalog.Tags(ctx, q, o.ID)
	if err != nil {
		return err
	}
	catalogs, err := catalog.ApprovingCatalogs(ctx, q, o, tags)
	if len(catalogs) > 0 && o.Properties[catalog.PropertyApprovedBy] == "" {
		return fault.New(fault.PermissionDenied,
			"%v holds personal data from other tables; before it is shared, a steward must run ALTER %[1]v APPROVE SHARING", o)
	}
	return err
}

// CheckGrantable is CheckShareable, if one of the privileges lets its holder read the object.
func CheckGrantable(ctx context.Context, q metastore.Querier, o *catalog.Object, privileges []acl.Privilege) error {
	if slices.Contains(privileges, acl.Select) || slices.Contains(privileges, acl.All) {
		return CheckShareable(ctx, q, o)
	}
	return nil
}

// Granted returns a principal's own grant of a privilege on an object, or else one that has lapsed.
func Granted(ctx context.Context, q metastore.Querier, object, principal string, p acl.Privilege) (acl.Grant, error) {
	held, err := acl.Grants(ctx, q, []string{object}, []string{principal})
	if i := slices.IndexFunc(held, func(g acl.Grant) bool { return g.Privilege == p && !g.Deny }); i >= 0 {
		return held[i], nil
	}
	return acl.Grant{Privilege: p, Until: time.UnixMilli(1)}, err
}

// Grant stores g, a grant or denial, for an object and a principal. What an approved access request gave stays.
func Grant(ctx context.Context, tx *metastore.Tx, o *catalog.Object, to scim.Principal, g acl.Grant) error {
	held, err := Granted(ctx, tx, o.ID, to.ID, g.Privilege)
	if err != nil {
		return err
	}
	if until := held.RequestedUntil(); !g.Deny && until.After(time.Now()) {
		g = g.Requested(until)
	}
	return put(ctx, tx, o, to, g)
}

// GrantRequested grants a privilege until a time, beside any standing grant of it, which it never shortens.
func GrantRequested(ctx context.Context, tx *metastore.Tx, o *catalog.Object, to scim.Principal, p acl.Privilege, until time.Time) error {
	held, err := Granted(ctx, tx, o.ID, to.ID, p)
	if err != nil {
		return err
	}
	return put(ctx, tx, o, to, held.Requested(until))
}

func put(ctx context.Context, tx *metastore.Tx, o *catalog.Object, to scim.Principal, g acl.Grant) error {
	readsShare := o.Kind == acl.Share && (g.Privilege == acl.Select || g.Privilege == acl.All)
	if readsShare != (to.Kind == scim.Recipient) {
		return fault.New(fault.Invalid, "SELECT on a share is for recipients only, and a recipient can hold nothing else")
	}
	g.Securable, g.Principal = o.ID, to.ID
	accesshistory.Note(tx, grantChange(o, to, g))
	return acl.Put(ctx, tx, g)
}

// Revoke calls acl.Revoke, and records each removed grant or denial in the access history.
func Revoke(ctx context.Context, tx *metastore.Tx, o *catalog.Object, from scim.Principal, p acl.Privilege) error {
	_, err := revoke(ctx, tx, o, from, p)
	return err
}

// RevokeStanding is Revoke, but leaves what approved access requests gave.
func RevokeStanding(ctx context.Context, tx *metastore.Tx, o *catalog.Object, from scim.Principal, p acl.Privilege) error {
	removed, err := revoke(ctx, tx, o, from, p)
	for _, g := range removed {
		if until := g.RequestedUntil(); err == nil && until.After(time.Now()) {
			err = GrantRequested(ctx, tx, o, from, g.Privilege, until)
		}
	}
	return err
}

// RevokeOne revokes just one grant. Unlike Revoke it lifts no denial, and ALL PRIVILEGES takes no other grant with it.
func RevokeOne(ctx context.Context, tx *metastore.Tx, o *catalog.Object, from scim.Principal, g acl.Grant) error {
	noteRemoved(tx, o, from, g)
	return acl.Remove(ctx, tx, o.ID, from.ID, g.Privilege)
}

func revoke(ctx context.Context, tx *metastore.Tx, o *catalog.Object, from scim.Principal, p acl.Privilege) ([]acl.Grant, error) {
	held, err := acl.Grants(ctx, tx, []string{o.ID}, []string{from.ID})
	if err != nil {
		return nil, err
	}
	removed := slices.DeleteFunc(held, func(g acl.Grant) bool { return p != acl.All && p != g.Privilege })
	for _, g := range removed {
		noteRemoved(tx, o, from, g)
	}
	return removed, acl.Revoke(ctx, tx, o.ID, from.ID, p)
}

func noteRemoved(tx *metastore.Tx, o *catalog.Object, from scim.Principal, g acl.Grant) {
	change := grantChange(o, from, g)
	change.Removed = true
	accesshistory.Note(tx, change)
}

func grantChange(o *catalog.Object, p scim.Principal, g acl.Grant) accesshistory.Change {
	change := about(accesshistory.Grant, o, p, g.Privilege)
	if g.Deny {
		change.Relation = accesshistory.Deny
	}
	if !g.Until.IsZero() {
		change.Until = g.Until.Format(time.RFC3339Nano)
	}
	return change
}

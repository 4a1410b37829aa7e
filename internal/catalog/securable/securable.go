// Package securable changes objects, owners and grants, and records each change in the access history, from which
// past access is reconstructed. It authorizes nothing.
package securable

import (
	"context"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/accesshistory"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/scim"
)

// Create stores an object and its owner.
func Create(ctx context.Context, tx *metastore.Tx, o *catalog.Object, owner scim.Principal) error {
	if err := catalog.Insert(ctx, tx, o); err != nil {
		return err
	}
	NoteName(tx, o)
	return SetOwner(ctx, tx, o, owner)
}

// NoteName records that an object exists under its present name.
func NoteName(tx *metastore.Tx, o *catalog.Object) {
	change := accesshistory.Change{Relation: accesshistory.Securable, ObjectID: o.ID, Object: o.FullName(), Detail: string(o.Kind)}
	if o.Parent != nil {
		change.SubjectID, change.Subject = o.Parent.ID, o.Parent.FullName()
	}
	accesshistory.Note(tx, change)
}

// Rename gives an object another name, perhaps in another container.
func Rename(ctx context.Context, tx *metastore.Tx, o, parent *catalog.Object, name string) error {
	err := catalog.Modify(ctx, tx, o.ID, func(stored *catalog.Object) {
		stored.Parent, stored.Name = parent, name
		o = stored
	})
	if err != nil {
		return err
	}
	inside, err := catalog.Descendants(ctx, tx, o)
	for _, renamed := range append([]*catalog.Object{o}, inside...) {
		NoteName(tx, renamed)
	}
	return err
}

// Drop drops an object and removes its grants. The owner is kept, and stays responsible for any files that remain.
func Drop(ctx context.Context, tx *metastore.Tx, o *catalog.Object) error {
	if err := catalog.Drop(ctx, tx, o.ID); err != nil {
		return err
	}
	accesshistory.Note(tx, accesshistory.Change{Relation: accesshistory.Securable, Removed: true,
		ObjectID: o.ID, Object: o.FullName(), Detail: string(o.Kind)})
	return acl.Clear(ctx, tx, o.ID)
}

// SetOwner gives an object to a principal.
func SetOwner(ctx context.Context, tx *metastore.Tx, o *catalog.Object, owner scim.Principal) error {
	if owner.Kind == scim.Recipient {
		return fault.New(fault.Invalid, "`%s` is a recipient, and can own nothing", owner.Name)
	}
	accesshistory.Note(tx, about(accesshistory.Owner, o, owner, ""))
	return acl.SetOwner(ctx, tx, o.ID, owner.ID)
}

func about(relation accesshistory.Relation, o *catalog.Object, p scim.Principal, privilege acl.Privilege) accesshistory.Change {
	return accesshistory.Change{Relation: relation, SubjectID: p.ID, Subject: p.Name,
		ObjectID: o.ID, Object: o.FullName(), Detail: string(privilege)}
}

// Save stores a view, function or pipeline that is new, or replaces its definition. Stored SQL runs with its owner's
// rights, so its author becomes the owner, unless they already act as the owner.
func Save(ctx context.Context, tx *metastore.Tx, o *catalog.Object, exists bool, author scim.Identity) error {
	if !exists {
		return Create(ctx, tx, o, author.Principal)
	}
	if err := catalog.Modify(ctx, tx, o.ID, func(stored *catalog.Object) { stored.Details = o.Details }); err != nil {
		return err
	}
	owners, err := acl.Owners(ctx, tx, o.ID)
	isOwner := func(g scim.Membership) bool { return g.ID == owners[o.ID] }
	if err != nil || author.ID == owners[o.ID] || slices.ContainsFunc(author.Groups, isOwner) {
		return err
	}
	return SetOwner(ctx, tx, o, author.Principal)
}

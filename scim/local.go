package scim

import (
	"context"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/scim/internal/store"
)

// Create makes an active local principal, or fails with ALREADY_EXISTS.
func (*Directory) Create(ctx context.Context, tx *metastore.Tx, kind Kind, name string) (Principal, error) {
	if kind != User && kind != Group && kind != ServicePrincipal && kind != Recipient {
		return Principal{}, fault.New(fault.Invalid, "%q is not a kind of principal", kind)
	}
	row := store.Row{Kind: string(kind), Name: name, Local: true, Active: true, Attributes: "{}"}
	if err := store.Create(ctx, tx, &row); err != nil {
		return Principal{}, err
	}
	return principal(row), nil
}

// Drop deletes a local principal, with its memberships. Its tokens stop working.
func (*Directory) Drop(ctx context.Context, tx *metastore.Tx, id string) error {
	row, err := local(ctx, tx, id)
	if err != nil {
		return err
	}
	return store.Delete(ctx, tx, row)
}

// Rename gives a local principal another name. Its grants follow it.
func (*Directory) Rename(ctx context.Context, tx *metastore.Tx, id, name string) error {
	row, err := local(ctx, tx, id)
	if err != nil {
		return err
	}
	row.Name = name
	return store.Save(ctx, tx, &row)
}

// SetActive lets a local user or service principal sign in, or stops it.
func (*Directory) SetActive(ctx context.Context, tx *metastore.Tx, id string, active bool) error {
	row, err := local(ctx, tx, id)
	if err != nil {
		return err
	}
	if row.Kind == store.Group {
		return fault.New(fault.Invalid, "`%s` is a group, and groups do not sign in", row.Name)
	}
	row.Active = active
	return store.Save(ctx, tx, &row)
}

// AddMember puts any principal into a local group. A cycle is refused.
func (*Directory) AddMember(ctx context.Context, tx *metastore.Tx, groupID, memberID string) error {
	return changeMembers(ctx, tx, groupID, memberID, store.AddMember)
}

// RemoveMember takes a principal out of a local group, if it is in it.
func (*Directory) RemoveMember(ctx context.Context, tx *metastore.Tx, groupID, memberID string) error {
	return changeMembers(ctx, tx, groupID, memberID, store.RemoveMember)
}

func changeMembers(ctx context.Context, tx *metastore.Tx, groupID, memberID string,
	change func(context.Context, *metastore.Tx, store.Row, store.Row) (bool, error)) error {
	group, err := local(ctx, tx, groupID)
	if err != nil {
		return err
	}
	if group.Kind != store.Group {
		return fault.New(fault.Invalid, "`%s` is a %s, not a group", group.Name, group.Kind)
	}
	member, err := store.Live(ctx, tx, memberID)
	if err != nil {
		return err
	}
	if changed, err := change(ctx, tx, group, member); err != nil || !changed {
		return err
	}
	return store.Save(ctx, tx, &group)
}

func local(ctx context.Context, q metastore.Querier, id string) (store.Row, error) {
	row, err := store.Live(ctx, q, id)
	switch {
	case err != nil:
		return row, err
	case id == EveryoneID:
		return row, fault.New(fault.Invalid, "the built-in group `users` cannot be changed")
	case !row.Local:
		return row, fault.New(fault.Invalid,
			"the %s `%s` is provisioned by SCIM: change it at the identity provider", row.Kind, row.Name)
	}
	return row, nil
}

package service

import (
	"context"
	"strings"

	scimerrors "github.com/elimity-com/scim/errors"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/scim/internal/resource"
	"github.com/govd/govd/scim/internal/store"
)

// members changes a group's members, reading no more of them than it must.
type members struct {
	tx      *metastore.Tx
	group   store.Row
	changed bool
}

func (m *members) patch(ctx context.Context, r *Request, op resource.Operation) error {
	if op.Path() != "members" || op.Filter != nil && op.Kind == resource.Add {
		return resource.Bad(scimerrors.ScimTypeMutability, "a member can be added or removed, but not edited")
	}
	elements, err := op.Elements()
	switch {
	case err != nil:
		return err
	case op.Filter != nil:
		var ids []string
		for _, e := range op.Filter.Narrow("value") {
			ids = append(ids, e.Value)
		}
		err := m.remove(ctx, ids, ids == nil, func(member store.Row) bool { return op.Filter.Matches(r.reference(m.group, member)) })
		if err != nil || op.Kind == resource.Remove {
			return err
		}
		return m.add(ctx, elements)
	case op.Kind == resource.Remove:
		// Entra and authentik list the members to remove as the value. Only a missing value means all
		// members.
		ids, err := memberIDs(elements)
		if err != nil {
			return err
		}
		return m.remove(ctx, ids, op.Value == nil, func(store.Row) bool { return true })
	case op.Kind == resource.Replace:
		return m.replace(ctx, elements)
	}
	return m.add(ctx, elements)
}

func (m *members) replace(ctx context.Context, elements []any) error {
	ids, err := memberIDs(elements)
	if err != nil {
		return err
	}
	stays := make(map[string]bool, len(ids))
	for _, id := range ids {
		stays[id] = true
	}
	if err := m.remove(ctx, nil, true, func(member store.Row) bool { return !stays[member.ID] }); err != nil {
		return err
	}
	return m.add(ctx, elements)
}

func (m *members) add(ctx context.Context, elements []any) error {
	ids, err := memberIDs(elements)
	for _, id := range ids {
		member, err := provisioned(ctx, m.tx, id)
		if fault.Is(err, fault.NotFound) {
			return resource.Bad(scimerrors.ScimTypeInvalidValue,
				"the member %s is not the id of a provisioned User or Group; create it first", personal.Of(id))
		} else if err != nil {
			return err
		}
		added, err := store.AddMember(ctx, m.tx, m.group, member)
		if err != nil {
			return err
		}
		m.changed = m.changed || added
	}
	return err
}

// remove removes each member for which leaves returns true. It considers the members in ids, or every member
// if all is set.
func (m *members) remove(ctx context.Context, ids []string, all bool, leaves func(store.Row) bool) error {
	current, err := store.Related(ctx, m.tx, m.group, ids, all)
	for _, member := range current {
		if leaves(member) {
			m.changed = true
			if _, err := store.RemoveMember(ctx, m.tx, m.group, member); err != nil {
				return err
			}
		}
	}
	return err
}

func memberIDs(elements []any) ([]string, error) {
	ids := make([]string, len(elements))
	for i, element := range elements {
		id, ok := element.(resource.Document)["value"].(string)
		if !ok {
			return nil, resource.Bad(scimerrors.ScimTypeInvalidValue, "each member needs a value, which is its id")
		}
		ids[i] = strings.ToLower(id)
	}
	return ids, nil
}

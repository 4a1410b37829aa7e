package store

import (
	"context"
	"slices"

	"github.com/govd/govd/internal/accesshistory"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
)

// Members lists a group's direct members.
func Members(ctx context.Context, q metastore.Querier, groupID string) ([]Row, error) {
	if groupID == EveryoneID {
		return Select(ctx, q, "WHERE p.kind <> 'group' AND p.active = 1 ORDER BY p.id")
	}
	return Select(ctx, q, "JOIN memberships m ON m.member_id = p.id WHERE m.group_id = ? ORDER BY m.member_id", groupID)
}

// Related lists the members of a group, or the provisioned groups of any other principal. It returns all of
// them, or only those with the given ids.
func Related(ctx context.Context, q metastore.Querier, of Row, ids []string, all bool) ([]Row, error) {
	tail := "JOIN memberships m ON m.group_id = p.id WHERE m.member_id = ? AND p.is_local = 0"
	if of.Kind == Group {
		tail = "JOIN memberships m ON m.member_id = p.id WHERE m.group_id = ?"
	}
	if all {
		return Select(ctx, q, tail+" ORDER BY p.id", of.ID)
	}
	var found []Row
	for _, id := range ids {
		rows, err := Select(ctx, q, tail+" AND p.id = ?", of.ID, id)
		if err != nil {
			return nil, err
		}
		found = append(found, rows...)
	}
	return found, nil
}

// Held is a group that a principal belongs to.
type Held struct {
	Row
	// Path is the chain of group names through which the principal belongs, ending with this group.
	Path []string
}

// Groups lists every group that holds a principal, each by a shortest path.
func Groups(ctx context.Context, q metastore.Querier, of Row) ([]Held, error) {
	var held []Held
	seen := map[string]bool{}
	add := func(groups []Row, path []string) {
		for _, g := range groups {
			if !seen[g.ID] {
				seen[g.ID] = true
				held = append(held, Held{g, append(slices.Clip(path), g.Name)})
			}
		}
	}
	if of.Kind != Group && of.Kind != Recipient && of.Active {
		add([]Row{{ID: EveryoneID, Kind: Group, Name: EveryoneName, Local: true, Active: true}}, nil)
	}
	for next, from := 0, (Held{Row: of}); ; next++ {
		if from.ID != EveryoneID {
			groups, err := Select(ctx, q, "JOIN memberships m ON m.group_id = p.id WHERE m.member_id = ? ORDER BY m.group_id", from.ID)
			if err != nil {
				return nil, err
			}
			add(groups, from.Path)
		}
		if next == len(held) {
			return held, nil
		}
		from = held[next]
	}
}

// AddMember reports whether member was new to group. The caller then saves the group.
func AddMember(ctx context.Context, tx *metastore.Tx, group, member Row) (bool, error) {
	if member.ID == EveryoneID {
		return false, fault.New(fault.Invalid, "the built-in group `users` cannot be a member of another; grant to it directly")
	}
	if member.Kind == Recipient {
		return false, fault.New(fault.Invalid, "`%s` is a recipient, and cannot be in a group", member.Name)
	}
	if member.Kind == Group {
		above, err := Groups(ctx, tx, group)
		if err != nil {
			return false, err
		}
		if member.ID == group.ID || slices.ContainsFunc(above, func(h Held) bool { return h.ID == member.ID }) {
			return false, fault.New(fault.Invalid, "adding `%s` to `%s` would make a group a member of itself", member.Name, group.Name)
		}
	}
	n, err := tx.Exec(ctx, "INSERT INTO memberships VALUES (?, ?) ON CONFLICT DO NOTHING", group.ID, member.ID)
	if n == 0 {
		return false, err
	}
	return true, memberChanged(ctx, tx, group, member, false)
}

// RemoveMember reports whether member was in group. The caller then saves the group.
func RemoveMember(ctx context.Context, tx *metastore.Tx, group, member Row) (bool, error) {
	n, err := tx.Exec(ctx, "DELETE FROM memberships WHERE group_id = ? AND member_id = ?", group.ID, member.ID)
	if n == 0 {
		return false, err
	}
	return true, memberChanged(ctx, tx, group, member, true)
}

// memberChanged notes the change, and gives the member a new version, since a
// user's resource lists its groups.
func memberChanged(ctx context.Context, tx *metastore.Tx, group, member Row, removed bool) error {
	accesshistory.Note(tx, accesshistory.Change{Relation: accesshistory.Member, Removed: removed,
		SubjectID: member.ID, Subject: member.Name, ObjectID: group.ID, Object: group.Name})
	tx.Touch(metastore.Principal, member.ID)
	_, err := tx.Exec(ctx, "UPDATE principals SET version = version + 1 WHERE id = ? AND kind = 'user'", member.ID)
	return err
}

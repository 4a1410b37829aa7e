package protections

import (
	"context"
	"maps"

	"github.com/govd/govd/internal/catalog/location"
	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/metastore"
)

// replay puts the record's later state into an older metastore.
type replay struct {
	tx     *metastore.Tx
	ring   *keys.Ring
	layout location.Layout
	// later are the files of the entities that changed after the metastore's last change.
	later    map[string]*file
	warnings []string
}

func (r *replay) all(ctx context.Context, s state, files map[string]*file) error {
	r.later = maps.Clone(files)
	maps.DeleteFunc(r.later, func(_ string, f *file) bool { return f.Revision <= s.revision })
	var securables, others []string
	for entity, f := range r.later {
		if err := s.revise(ctx, r.tx, entity, f.Revision); err != nil {
			return err
		}
		s.revision = max(s.revision, f.Revision)
		if kind, id := split(entity); kind == metastore.Securable {
			securables = append(securables, id)
		} else {
			others = append(others, entity)
		}
	}
	// Changes that the metastore had not yet written to the record are marked to be written.
	known, err := revisionsSince(ctx, r.tx, 0)
	if err != nil {
		return err
	}
	for _, c := range known {
		if f := files[c.entity]; f == nil || f.Revision != c.revision {
			r.tx.Touch(split(c.entity))
		}
	}
	if _, err := r.tx.Exec(ctx, "UPDATE protection_state SET revision = ?, written = ?, total = ?",
		s.revision, s.revision, s.total); err != nil {
		return err
	}
	if err := r.replace(ctx, others); err != nil {
		return err
	}
	for _, query := range []string{
		"DELETE FROM memberships WHERE group_id IN (SELECT id FROM principals WHERE deleted <> 0)",
		"UPDATE restriction_progress SET followed = ''",
		"UPDATE revisions SET value = value + 1 WHERE name IN ('directory', 'holds', 'restrictions')",
	} {
		if _, err := r.tx.Exec(ctx, query); err != nil {
			return err
		}
	}
	return r.securables(ctx, securables)
}

// replace overwrites entities with their recorded state. All are deleted before any is inserted, since a unique name
// may have passed from one to another.
func (r *replay) replace(ctx context.Context, entities []string) error {
	for _, entity := range entities {
		kind, id := split(entity)
		for _, p := range parts[kind] {
			if err := p.clear(ctx, r.tx, id, r.later[entity].Rows[p.table]); err != nil {
				return err
			}
		}
		if err := r.ring.Destroy(ctx, r.tx, entity); err != nil {
			return err
		}
	}
	for _, entity := range entities {
		kind, _ := split(entity)
		f := r.later[entity]
		for _, p := range parts[kind] {
			if err := p.insert(ctx, r.tx, f.Rows[p.table]); err != nil {
				return err
			}
		}
		for _, material := range f.Keys {
			if _, err := r.ring.Add(ctx, r.tx, entity, material); err != nil {
				return err
			}
		}
	}
	return nil
}

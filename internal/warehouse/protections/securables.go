package protections

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/securable"
	"github.com/govd/govd/scim"
)

// dataless are the kinds that come back though the backup lacks them, parents first:
// a later mask needs its function, and a table may have moved to a later schema.
var dataless = []acl.Kind{acl.Catalog, acl.Schema, acl.Function}

// securables gives each securable its latest name, definition and owner, the grants
// that both states have, and the denials, tags, masks, filters and keys that either has.
func (r *replay) securables(ctx context.Context, entities []string) error {
	rank := func(entity string) int {
		if own := r.later[entity].Rows[objects]; len(own) > 0 && slices.Contains(dataless, acl.Kind(own[0].text("kind"))) {
			return slices.Index(dataless, acl.Kind(own[0].text("kind")))
		}
		return len(dataless)
	}
	slices.SortFunc(entities, func(a, b string) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a, b)) })
	var dropped []string
	for _, entity := range entities {
		_, id := split(entity)
		f := r.later[entity]
		if own := f.Rows[objects]; len(own) > 0 && own[0].text("state") == string(catalog.Live) {
			if err := r.object(ctx, id, own[0], rank(entity) < len(dataless)); err != nil {
				return err
			}
		} else if len(own) > 0 && own[0].text("state") == string(catalog.Dropped) {
			dropped = append(dropped, id)
		}
	}
	for _, entity := range entities {
		_, id := split(entity)
		if state, err := r.stateOf(ctx, id); err != nil {
			return err
		} else if state != "" {
			if err := r.merge(ctx, id, r.later[entity]); err != nil {
				return err
			}
		}
	}
	for _, id := range dropped {
		if err := r.lock(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

// stateOf is empty for a securable that the metastore lacks.
func (r *replay) stateOf(ctx context.Context, id string) (catalog.State, error) {
	if id == catalog.Root().ID {
		return catalog.Live, nil
	}
	states, err := metastore.Column[catalog.State](ctx, r.tx, "SELECT state FROM objects WHERE id = ?", id)
	return append(states, "")[0], err
}

// object stores a securable's own row. Whatever had its name gives way.
func (r *replay) object(ctx context.Context, id string, latest row, evenIfNew bool) error {
	if state, err := r.stateOf(ctx, id); err != nil || state != catalog.Live && (state != "" || !evenIfNew) {
		return err
	}
	rivals, err := metastore.Column[string](ctx, r.tx, "SELECT id FROM objects WHERE parent = ? AND name_key = ? AND id <> ?",
		latest.text("parent"), latest.text("name_key"), id)
	for _, rival := range rivals {
		suffix := "_" + rival[:min(len(rival), 8)]
		r.tx.Touch(metastore.Securable, rival)
		_, err = r.tx.Exec(ctx, "UPDATE objects SET name = name || ?, name_key = name_key || ? WHERE id = ?", suffix, suffix, rival)
	}
	own := parts[metastore.Securable][0]
	if err == nil {
		err = own.clear(ctx, r.tx, id, nil)
	}
	if err == nil {
		err = own.insert(ctx, r.tx, []row{latest})
	}
	return err
}

func (r *replay) merge(ctx context.Context, id string, f *file) error {
	r.tx.Touch(metastore.Securable, id)
	for _, p := range parts[metastore.Securable][1:] {
		rows, err := r.admit(ctx, p, id, f.Rows[p.table])
		if err == nil {
			err = p.clear(ctx, r.tx, id, rows)
		}
		if err == nil {
			err = p.insert(ctx, r.tx, rows)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// admit leaves out later grants, and the keys and lineage that lead to tables which the metastore lacks.
func (r *replay) admit(ctx context.Context, p part, id string, recorded []row) (admitted []row, err error) {
	if p.table == grants {
		return r.narrowGrants(ctx, p, id, recorded)
	}
	for _, row := range recorded {
		var key catalog.Key
		if p.table == constraints {
			if err := json.Unmarshal([]byte(row.text("definition")), &key); err != nil {
				return nil, err
			}
		}
		if state, err := r.stateOf(ctx, cmp.Or(row.text("source"), key.Parent, id)); err != nil {
			return nil, err
		} else if state != "" {
			admitted = append(admitted, row)
		}
	}
	return admitted, nil
}

// narrowGrants removes the metastore's grants, and returns those that are still in
// force, each with the sooner of its two ends, and the recorded denials.
func (r *replay) narrowGrants(ctx context.Context, p part, id string, recorded []row) (kept []row, err error) {
	stored, err := p.read(ctx, r.tx, id)
	if err != nil {
		return nil, err
	}
	key := func(g row) [2]string { return [2]string{g.text("principal"), g.text("privilege")} }
	earlier := map[[2]string]row{}
	for _, g := range stored {
		if g.number("deny") == 0 {
			earlier[key(g)] = g
		}
	}
	for _, g := range recorded {
		switch was, granted := earlier[key(g)]; {
		case g.number("deny") != 0:
			kept = append(kept, g)
		case granted && (g.number("until") == 0 || was.number("until") != 0 && was.number("until") < g.number("until")):
			kept = append(kept, was)
		case granted:
			kept = append(kept, g)
		}
	}
	_, err = r.tx.Exec(ctx, "DELETE FROM grants WHERE securable = ? AND deny = 0", id)
	return kept, err
}

// lock leaves to its owner a securable that was dropped later, and has come back:
// grants on its schema would otherwise open it.
func (r *replay) lock(ctx context.Context, id string) error {
	if state, err := r.stateOf(ctx, id); err != nil || state != catalog.Live {
		return err
	}
	o, err := catalog.ByID(ctx, r.tx, id)
	if err != nil {
		return err
	}
	r.warnings = append(r.warnings, fmt.Sprintf("%v was dropped after the backup, so it is denied to all but its owner; to open it, REVOKE ALL PRIVILEGES ON %[1]v FROM users", o))
	return securable.Grant(ctx, r.tx, o, scim.Principal{ID: scim.EveryoneID, Name: "users", Kind: scim.Group}, acl.Grant{Privilege: acl.All, Deny: true})
}

package protections

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/catalog/location"
	"github.com/govd/govd/internal/catalog/securable"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/scim"
)

// securables restores the catalog to its recorded state, except for grants made after the backup. Mixing the two
// states would be unsafe: a tag can expose rows as well as hide them, and an outdated key can lose them.
func (r *replay) securables(ctx context.Context, ids []string) error {
	salvaged, err := r.salvage(ctx, ids)
	if err != nil {
		return err
	}
	ids = slices.DeleteFunc(ids, func(id string) bool { return slices.Contains(salvaged, id) })
	var entities []string
	for _, id := range ids {
		entities = append(entities, metastore.Securable.Name(id))
		rows := r.later[metastore.Securable.Name(id)].Rows
		if rows[grants], err = r.narrowGrants(ctx, id, rows[grants]); err != nil {
			return err
		}
		if len(rows[objects]) > 0 {
			if err := r.dropIfEmpty(ctx, rows[objects][0]); err != nil {
				return err
			}
		}
		r.tx.Touch(metastore.Securable, id)
	}
	if err := r.replace(ctx, entities); err != nil {
		return err
	}
	for _, id := range salvaged {
		if err := r.lock(ctx, id); err != nil {
			return err
		}
	}
	return nil
}

// stored returns a securable if it is live in the metastore, and nil otherwise.
func (r *replay) stored(ctx context.Context, id string) (*catalog.Object, error) {
	live, err := metastore.Column[string](ctx, r.tx, "SELECT id FROM objects WHERE id = ? AND state = ?", id, catalog.Live)
	if len(live) == 0 {
		return nil, err
	}
	return catalog.ByID(ctx, r.tx, id)
}

func hasFiles(ctx context.Context, layout location.Layout, table *catalog.Object) (bool, error) {
	store, err := layout.Stores.At(layout.Of(table))
	if err != nil {
		return false, err
	}
	log, err := store.List(ctx, "_delta_log", "")
	return len(log) > 0, err
}

// salvage lists the securables that were dropped after the backup but whose content exists again: keys from the
// backup, or files that were restored. Each is renamed, so that no view or function refers to it.
func (r *replay) salvage(ctx context.Context, ids []string) (salvaged []string, err error) {
	dropped := func(id string) bool {
		f := r.later[metastore.Securable.Name(id)]
		return f != nil && len(f.Rows[objects]) > 0 && f.Rows[objects][0].text("state") == string(catalog.Dropped)
	}
	for _, id := range ids {
		if !dropped(id) {
			continue
		}
		o, err := r.stored(ctx, id)
		there := o != nil && (o.Kind == acl.Secret || o.Kind == acl.Vault)
		if o != nil && o.Managed && o.RunAs == "" && o.Serves == "" {
			there, err = hasFiles(ctx, r.layout, o)
		}
		if err != nil {
			return nil, err
		}
		for ; there && dropped(o.ID) && !slices.Contains(salvaged, o.ID); o = o.Parent {
			salvaged = append(salvaged, o.ID)
			suffix := "_" + o.ID[:8]
			if _, err := r.tx.Exec(ctx, "UPDATE objects SET name = name || ?, name_key = name_key || ? WHERE id = ?",
				suffix, suffix, o.ID); err != nil {
				return nil, err
			}
		}
	}
	return salvaged, nil
}

// lock denies a salvaged securable to everyone but its owner, whatever is granted on its schema.
func (r *replay) lock(ctx context.Context, id string) error {
	o, err := catalog.ByID(ctx, r.tx, id)
	if err != nil {
		return err
	}
	r.warnings = append(r.warnings,
		fmt.Sprintf("%v was dropped after the backup, so it has a new name and is denied to all but its owner; "+
			"drop it again, or REVOKE ALL PRIVILEGES ON %[1]v FROM users", o))
	if err := acl.Clear(ctx, r.tx, id); err != nil {
		return err
	}
	return securable.Grant(ctx, r.tx, o, scim.Principal{ID: scim.EveryoneID, Name: "users", Kind: scim.Group},
		acl.Grant{Privilege: acl.All, Deny: true})
}

// dropIfEmpty marks an object created after the backup as dropped if its content is lost: always for a vault, and for
// a managed table if its files are gone.
func (r *replay) dropIfEmpty(ctx context.Context, latest row) error {
	o := &catalog.Object{Kind: acl.Kind(latest.text("kind"))}
	if known, err := r.stored(ctx, latest.text("id")); known != nil || err != nil || latest.text("state") != string(catalog.Live) {
		return err
	}
	if err := json.Unmarshal([]byte(latest.text("details")), &o.Details); err != nil {
		return err
	}
	if o.Managed {
		if there, err := hasFiles(ctx, r.layout, o); there || err != nil {
			return err
		}
	} else if o.Kind != acl.Vault {
		return nil
	}
	r.warnings = append(r.warnings, fmt.Sprintf("the %s %s is newer than the backup, and its content is lost", o.Kind, latest.text("name")))
	state, details := string(catalog.Dropped), "{}"
	latest["state"], latest["name_key"], latest["details"] = cell{Text: &state}, cell{}, cell{Text: &details}
	return nil
}

// narrowGrants returns the recorded denials, and the grants that are both in the record and in the metastore. Each
// grant gets the earlier of its two expiry times.
func (r *replay) narrowGrants(ctx context.Context, id string, recorded []row) (kept []row, err error) {
	stored, err := part{grants, "securable"}.read(ctx, r.tx, id)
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
	return kept, err
}

package catalog

import (
	"context"
	"encoding/json"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
)

// Child finds a live object by name, or returns nil. Tables and views share
// their names, so either kind finds both.
func Child(ctx context.Context, q metastore.Querier, parent *Object, kind acl.Kind, name string) (*Object, error) {
	found, err := load(ctx, q, parent, "parent = ? AND name_key = ?", parent.ID, nameKey(kind, name))
	if len(found) == 0 {
		return nil, err
	}
	return found[0], nil
}

// Children lists the live objects directly inside parent, by kind and name.
func Children(ctx context.Context, q metastore.Querier, parent *Object) ([]*Object, error) {
	return load(ctx, q, parent, "parent = ? AND name_key IS NOT NULL ORDER BY name_key", parent.ID)
}

// Descendants lists the live objects inside parent at any depth, each container
// before its contents.
func Descendants(ctx context.Context, q metastore.Querier, parent *Object) ([]*Object, error) {
	children, err := Children(ctx, q, parent)
	var all []*Object
	for _, child := range children {
		all = append(all, child)
		if child.Kind == acl.Catalog || child.Kind == acl.Schema {
			inner, err := Descendants(ctx, q, child)
			if err != nil {
				return nil, err
			}
			all = append(all, inner...)
		}
	}
	return all, err
}

// OfKind lists every object of a kind, in any state, oldest first.
func OfKind(ctx context.Context, q metastore.Querier, kind acl.Kind) ([]*Object, error) {
	return load(ctx, q, Root(), "kind = ? ORDER BY created, id", kind)
}

// ByID finds an object in any state.
func ByID(ctx context.Context, q metastore.Querier, id string) (*Object, error) {
	root := Root()
	if id == root.ID {
		return root, nil
	}
	found, err := load(ctx, q, root, "id = ?", id)
	if err != nil {
		return nil, err
	}
	if len(found) == 0 {
		return nil, fault.New(fault.NotFound, "no object has the id %s", id)
	}
	return found[0], nil
}

// load reads objects with their containers. known is a container that is already loaded.
func load(ctx context.Context, q metastore.Querier, known *Object, where string, args ...any) ([]*Object, error) {
	type row struct {
		Object
		parent, details string
		created         int64
	}
	rows, err := metastore.Select(ctx, q, func(r *row) []any {
		return []any{&r.ID, &r.parent, &r.Kind, &r.Name, &r.State, &r.created, &r.details}
	}, "SELECT id, parent, kind, name, state, created, details FROM objects WHERE "+where, args...)
	if err != nil {
		return nil, err
	}
	parents := map[string]*Object{known.ID: known}
	objects := make([]*Object, len(rows))
	for i, r := range rows {
		if parents[r.parent] == nil {
			if parents[r.parent], err = ByID(ctx, q, r.parent); err != nil {
				return nil, err
			}
		}
		o := r.Object
		o.Parent, o.Created = parents[r.parent], time.UnixMilli(r.created).UTC()
		if err := json.Unmarshal([]byte(r.details), &o.Details); err != nil {
			return nil, fault.New(fault.Corrupt, "the catalog's record of %v is damaged", &o)
		}
		objects[i] = &o
	}
	return objects, nil
}

// Companions lists the live auxiliary tables in which a Dataset keeps rows; see Details.Serves.
func Companions(ctx context.Context, q metastore.Querier, dataset *Object) ([]*Object, error) {
	return load(ctx, q, Root(), "kind = ? AND state = ? AND details LIKE ?", acl.Table, Live, `%"serves":"`+dataset.ID+`/%`)
}

package show

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/statements"
)

// objects lists those of a listing's kinds that are in, or are, the metastore or a catalog. Where the query names
// catalogs, schemas or tables, it looks only those up.
func (l listing) objects(ctx context.Context, q metastore.Querier, in *catalog.Object,
	wanted bind.Wanted) ([]*catalog.Object, error) {
	found, columns := []*catalog.Object{in}, statements.Columns(l.columns)
	for depth, kind := range []acl.Kind{acl.Catalog, acl.Schema, l.kinds[0]} {
		kinds := []acl.Kind{kind}
		if depth == 2 {
			kinds = l.kinds
		}
		if depth >= len(in.Chain())-1 {
			var inside []*catalog.Object
			for _, container := range found {
				more, err := children(ctx, q, container, kind, wanted[strings.ToLower(columns[depth].Name)])
				if err != nil {
					return nil, err
				}
				inside = append(inside, more...)
			}
			found = slices.DeleteFunc(inside, func(o *catalog.Object) bool { return !slices.Contains(kinds, o.Kind) })
		}
		if kind == l.kinds[0] {
			break
		}
	}
	return found, nil
}

// maxLookups is the most names that are looked up one by one in a container.
const maxLookups = 100

// children lists the objects in a container that have one of some names, or all of them if names is nil.
func children(ctx context.Context, q metastore.Querier, container *catalog.Object, kind acl.Kind,
	names []string) (found []*catalog.Object, err error) {
	if names == nil || len(names) > maxLookups {
		found, err = catalog.Children(ctx, q, container)
		return slices.DeleteFunc(found, func(o *catalog.Object) bool { return names != nil && !slices.Contains(names, o.Name) }), err
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		if strings.ContainsRune(name, 0) { // no object has such a name, and PostgreSQL takes no such text
			continue
		}
		o, err := catalog.Child(ctx, q, container, kind, name)
		if err != nil {
			return nil, err
		}
		if o != nil && o.Name == name { // the lookup ignores case, and SQL's = does not
			found = append(found, o)
		}
	}
	return found, nil
}

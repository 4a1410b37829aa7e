package location

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/metastore"
)

// Unsynced is what one synced path of a schema holds that is not in the catalog.
type Unsynced struct {
	Schema *catalog.Object
	Path   string
	// Tables has the path or URL of each Delta table that is not registered. A folder's name may be a personal value.
	Tables []string
	// Err is set if the path could not be listed in full, so that there may be more.
	Err error
}

// UnsyncedTables lists every path that SYNC SCHEMA has recorded, as long as it is in an external location. It passes
// over hidden folders, as that statement does, and the folders of dropped tables, which the catalog still knows.
func UnsyncedTables(ctx context.Context, q metastore.Querier, layout Layout) (all []Unsynced, err error) {
	schemas, err := catalog.OfKind(ctx, q, acl.Schema)
	schemas = slices.DeleteFunc(schemas, func(o *catalog.Object) bool { return o.State != catalog.Live || len(o.Synced) == 0 })
	if err != nil || len(schemas) == 0 {
		return nil, err
	}
	tables, err := ExternalTables(ctx, q)
	if err != nil {
		return nil, err
	}
	for _, schema := range schemas {
		for _, path := range schema.Synced {
			if area, _, err := Enclosing(ctx, q, path); err != nil {
				return nil, err
			} else if area != nil {
				u := Unsynced{Schema: schema, Path: path}
				u.find(ctx, layout, Folders(tables))
				all = append(all, u)
			}
		}
	}
	return all, ctx.Err()
}

func (u *Unsynced) find(ctx context.Context, layout Layout, registered []string) {
	e, err := layout.Explore(u.Path, registered)
	if u.Err = err; err != nil {
		return
	}
	for _, f := range e.Survey(ctx) {
		switch {
		case f.Hidden():
		case f.Content == Unlisted:
			u.Err = f.Err
		case f.Content == DeltaTable:
			u.Tables = append(u.Tables, e.Path(f.Name))
		}
	}
}

// Hidden reports whether the folder, or one on the way to it, has a name that starts with a dot.
func (f Folder) Hidden() bool { return strings.Contains("/"+f.Name, "/.") }

// Folders lists the locations of external tables.
func Folders(tables []*catalog.Object) []string {
	folders := make([]string, len(tables))
	for i, t := range tables {
		folders[i] = t.Location
	}
	return folders
}

package subjects

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// isOwnLeaf is false for what a writer adds to a row: the kind of change, and row ids.
func isOwnLeaf(l *values.Leaf) bool {
	return l.Column != tables.ChangeTypeColumn && !strings.HasPrefix(l.Column, "_row-")
}

// Fields gives the texts of a hit's row, by the place of each simple field. Content must have read the row.
func (f *File) Fields(h *Hit) map[catalog.Place][]string {
	fields := map[catalog.Place][]string{}
	for column, value := range f.partition {
		if value != "" {
			fields[catalog.Place{Object: f.folder.ID, Column: column}] = []string{value}
		}
	}
	for i, leaf := range f.leaves {
		if place := f.folder.placeOf(leaf); isOwnLeaf(leaf) && f.partition[leaf.Column] == "" && len(f.values[i][h.Row]) > 0 {
			fields[place] = append(fields[place], f.values[i][h.Row]...)
		}
	}
	return fields
}

// ColumnOrder compares places by the latest schema, with dropped columns last.
func (f *Folder) ColumnOrder(a, b catalog.Place) int {
	position := func(p catalog.Place) uint {
		if f.Snapshot.Snapshot == nil {
			return 0
		}
		return uint(slices.IndexFunc(f.Snapshot.Schema(), func(field lakehouse.Field) bool { return tables.Key(field) == p.Column }))
	}
	return cmp.Or(cmp.Compare(position(a), position(b)), cmp.Compare(a.Column, b.Column), cmp.Compare(a.Path, b.Path))
}

func (f *Folder) holdsNumbers(place catalog.Place) bool {
	field, _ := f.Field(place.Column)
	return place.Path == "" && slices.Contains([]string{"long", "integer", "short", "decimal", "double"}, field.Type.Name)
}

// Content returns a hit's whole row as text. The text is the same in any file that holds the row unchanged.
func (f *File) Content(ctx context.Context, h *Hit) (string, error) {
	if !f.whole {
		if err := f.load(ctx, rowsOf(f.Hits), isOwnLeaf); err != nil {
			return "", err
		}
		f.whole = true
	}
	values := map[string][]string{}
	for column, value := range f.partition {
		values[column] = []string{value}
	}
	for i, leaf := range f.leaves {
		if isOwnLeaf(leaf) && f.partition[leaf.Column] == "" {
			values[leaf.Column] = append(values[leaf.Column], f.values[i][h.Row]...)
		}
	}
	maps.DeleteFunc(values, func(_ string, v []string) bool { return len(v) == 0 })
	return fmt.Sprintf("%q", values), nil
}

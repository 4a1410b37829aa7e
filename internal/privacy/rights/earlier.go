package rights

import (
	"context"
	"encoding/json"
	"maps"
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/rights/archive"
	"github.com/govd/govd/internal/privacy/subjects"
)

// earlierRow is a row of the person's that only old versions, or the change feed, still have.
type earlierRow struct {
	file *subjects.File
	hit  *subjects.Hit
}

// earlierRows lists each such row of a table once, however many files repeat it.
func earlierRows(ctx context.Context, f *subjects.Folder) (all []earlierRow, err error) {
	theirs := func(h *subjects.Hit) bool { return len(h.Verdicts) > 0 && h.Verdicts[0].About() }
	if !slices.ContainsFunc(f.Files, func(file *subjects.File) bool {
		return slices.ContainsFunc(file.Hits, func(h *subjects.Hit) bool { return !h.Live && theirs(h) })
	}) {
		return nil, nil
	}
	seen := map[string]bool{}
	for _, live := range []bool{true, false} {
		for file, h := range f.Hits() {
			if h.Live != live || !theirs(h) {
				continue
			}
			content, err := file.Content(ctx, h)
			if err != nil {
				return nil, err
			}
			if !live && !seen[content] {
				all = append(all, earlierRow{file, h})
			}
			seen[content] = true
		}
	}
	return all, nil
}

// earlierTable builds an archive table of earlier rows. Each scalar field becomes a text column, since the rows'
// files may have been written under any of the table's past schemas.
func earlierTable(f *subjects.Folder, rows []earlierRow, w *withholder, room *int) archive.Table {
	t := archive.Table{Name: f.FullName(), Earlier: true}
	values, places := make([]map[catalog.Place][]string, len(rows)), map[catalog.Place]bool{}
	for i, row := range rows {
		values[i] = row.file.Fields(row.hit)
		for place := range values[i] {
			if f.Shows(row.hit.Verdicts[0], place.Column) {
				places[place] = true
			} else {
				delete(values[i], place)
				t.Withheld = true
			}
		}
	}
	columns := slices.SortedFunc(maps.Keys(places), f.ColumnOrder)
	for _, place := range columns {
		t.Columns = append(t.Columns, archive.Column{Name: f.ColumnName(place)[len(f.Label())+1:], Type: "string"})
	}
	for _, fields := range values {
		row := make([]json.RawMessage, len(columns))
		for n, place := range columns {
			var value any
			if texts := fields[place]; len(texts) == 1 {
				value = texts[0]
			} else if len(texts) > 1 {
				value = texts
			}
			encoded, _ := json.Marshal(value) // strings cannot fail
			row[n] = w.clean(place, encoded)
			*room -= len(row[n])
		}
		if *room >= 0 {
			t.Rows = append(t.Rows, row)
		}
	}
	return t
}

package subjects

import (
	"cmp"
	"context"
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/internal/tables"
)

// LinkedByDroppedColumn reports whether a row's only tie to a person may be a dropped column or field. A change data file written
// now would not contain that column.
func (f *Folder) LinkedByDroppedColumn() bool {
	mapped := f.Snapshot != nil && f.Snapshot.Snapshot != nil && f.Snapshot.ColumnMapping() != "" && f.Snapshot.ColumnMapping() != "none"
	return slices.ContainsFunc(f.Anchors, func(a *graph.Anchor) bool {
		return a.Kind <= graph.ByOtherChild && slices.ContainsFunc(a.Places, func(p catalog.Place) bool {
			_, current := f.Field(p.Column)
			return !current || mapped && p.Path != ""
		})
	})
}

// Claim adds hits for the rows of an erasure's own change data file that no identity or key leads to. Every delete
// in such a file is an erased person's row. In an update's preimage, the values that are among the person's are
// theirs.
func (f *File) Claim(ctx context.Context, person int, values Strings) error {
	kind, verdicts := catalog.Place{Object: f.folder.ID, Column: tables.ChangeTypeColumn}, map[int64]*Verdict{}
	err := f.Each(ctx, append([]catalog.Place{kind}, f.folder.Personal...), func(string) bool { return true },
		func(row int64, place catalog.Place, text string) {
			switch v := verdicts[row]; {
			case place == kind && text == "delete":
				verdicts[row] = &Verdict{Person: person, Relation: Theirs, Fate: Deleted}
			case place == kind && text == "update_preimage":
				verdicts[row] = &Verdict{Person: person, Relation: Theirs, Fate: Redacted}
			case place != kind && v != nil && !v.Deletes() && values[Key(text)]:
				v.Null = append(v.Null, place)
			}
		})
	if err == nil && len(verdicts) > 0 {
		err = f.readFooter(ctx)
	}
	for _, h := range f.Hits {
		delete(verdicts, h.Row)
	}
	for row, v := range verdicts {
		if v.Changes() && !f.isBlank(row) {
			f.Hits = append(f.Hits, &Hit{Row: row, Verdicts: []Verdict{*v}})
		}
	}
	slices.SortFunc(f.Hits, func(a, b *Hit) int { return cmp.Compare(a.Row, b.Row) })
	return err
}

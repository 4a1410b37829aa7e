package subjects

import (
	"slices"

	"github.com/govd/govd/internal/formats/parquet/values"
)

// OfCells converts the edit to one on the column's stored values.
func (e Edit) OfCells() values.Edit {
	return values.Edit{Path: e.Place.Path, Drop: e.Drop, Rewrite: e.Rewrite}
}

// Edits gathers everyone's edits of a row that stays. Drops come before rewrites, since a drop matches values only
// as the search found them.
func (h *Hit) Edits() []Edit {
	var drops, rewrites []Edit
	for _, v := range h.Verdicts {
		if v.Deletes() {
			return nil
		}
		for _, e := range v.Edits {
			if e.Drop != nil {
				drops = append(drops, e)
			} else {
				rewrites = append(rewrites, e)
			}
		}
	}
	return append(drops, rewrites...)
}

// Alters reports whether the row goes, or its value of a column changes.
func (h *Hit) Alters(column string) bool {
	deleted, null := h.Edit()
	for _, place := range null {
		if place.Column == column {
			return true
		}
	}
	return deleted || slices.ContainsFunc(h.Edits(), func(e Edit) bool { return e.Place.Column == column })
}

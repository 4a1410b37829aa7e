package tablewrite

import (
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/formats/infer"
	"github.com/govd/govd/internal/sql/plan"
)

// rescueEdges records that a column of rescued values may hold those of the columns written beside it,
// so that a mask or a tag that one of them gets later reaches the rescued values too.
func (w *Write) rescueEdges() (edges []catalog.Edge) {
	holders := w.writtenFromFiles(func(o *infer.Origin) bool { return o.HoldsRescued })
	for _, source := range w.writtenFromFiles((*infer.Origin).MayBeRescued) {
		for _, holder := range holders {
			edges = append(edges, catalog.Edge{Target: holder, Source: source, Relation: catalog.Derived,
				Copying: catalog.Copying{Likeness: catalog.Changed}})
		}
	}
	return edges
}

// writtenFromFiles lists the columns that get values from a column of files that passes a test.
func (w *Write) writtenFromFiles(test func(*infer.Origin) bool) (places []catalog.Place) {
	for _, column := range w.Lineage {
		if slices.ContainsFunc(column.Origins, func(o plan.Origin) bool {
			file, ok := o.ID.(*infer.Origin)
			return ok && test(file)
		}) {
			places = append(places, catalog.Place{Object: w.Object.ID, Column: column.Key})
		}
	}
	return places
}

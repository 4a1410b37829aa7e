package tablewrite

import (
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/formats/infer"
	"github.com/govd/govd/internal/sql/plan"
)

// rescueEdges returns lineage edges from the loaded columns to the column of rescued data, which may hold their
// values. So a mask or tag that one of them gets later also covers the rescued values.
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

// writtenFromFiles lists the table columns that get values from a file column which passes test.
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

package tablewrite

import (
	"context"
	"slices"

	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/formats/infer"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/functions"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// edges returns the write's lineage. When a non-empty table first gets a date column's values from another table, it
// adds an edge with no source. That records that the existing rows came from elsewhere, so the source table's
// retention rule is never applied to them.
func (w *Write) edges(ctx context.Context, r *statements.Request) ([]catalog.Edge, error) {
	edges := append(r.Lineage(w.Object, w.Lineage), w.rescueEdges()...)
	if !w.Exists() || len(w.Files()) == 0 {
		return edges, nil
	}
	var dated []catalog.Place
	for _, f := range w.Schema() {
		at := catalog.Place{Object: w.Object.ID, Column: tables.Key(f)}
		if slices.Contains([]string{"date", "timestamp", "timestamp_ntz"}, f.Type.Name) &&
			slices.ContainsFunc(edges, func(e catalog.Edge) bool { return e.Target == at && e.Source.Object != "" && e.Source != at }) {
			dated = append(dated, at)
		}
	}
	if dated == nil {
		return edges, nil
	}
	earlier, err := catalog.Lineage(ctx, r.DB(), w.Object.ID)
	for _, at := range dated {
		if !slices.ContainsFunc(earlier, func(e catalog.Edge) bool { return e.Target == at && e.Source != at }) {
			edges = append(edges, catalog.Edge{Target: at, Relation: catalog.Derived})
		}
	}
	return edges, err
}

// personalColumns returns a test for the columns that are tagged as personal, or will be once this write's lineage is
// recorded.
func personalColumns(ctx context.Context, r *statements.Request,
	table *catalog.Object, edges []catalog.Edge) (func(key string) bool, error) {
	tags, err := catalog.Tags(ctx, r.DB(), table.ID)
	if err != nil {
		return nil, err
	}
	inherited, err := catalog.Inherited(ctx, r.DB(), edges)
	keys := map[string]bool{}
	for _, t := range slices.Concat(tags, inherited) {
		keys[t.Column] = keys[t.Column] || t.Name == catalog.TagPII || t.Name == catalog.TagSubject
	}
	return func(key string) bool { return keys[key] }, err
}

// Lineage returns the origins of each written column, where values[i] goes to schema[places[i]]. A generated column
// is derived from the columns that its expression names, and from whatever is written to them.
func (t *Table) Lineage(values []*plan.Column, schema []lakehouse.Field, places []int) (written []gate.Written) {
	for i, place := range places {
		stored, err := functions.Assign(&plan.Ref{Column: values[i]}, tables.SQLType(schema[place].Type))
		converted := err != nil || bind.PassedOn(stored) == nil
		written = append(written, gate.Written{Key: tables.Key(schema[place]), Origins: values[i].Lineage, Converted: converted})
	}
	for _, generated := range schema {
		for place, f := range schema {
			if !tables.GeneratedFrom(generated, f.Name) {
				continue
			}
			origins := []plan.Origin{{ID: dynamicviews.Origin{Place: catalog.Place{Object: t.Object.ID, Column: tables.Key(f)}}}}
			for i := range places {
				if places[i] == place {
					origins = plan.Merge(origins, values[i].Lineage)
				}
			}
			derived := plan.Trace(origins, func(o *plan.Origin) { o.Flow = max(o.Flow, plan.Derived) })
			written = append(written, gate.Written{Key: tables.Key(generated), Origins: derived})
		}
	}
	return written
}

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

package graph

import (
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/sql/syntax"
)

// keyUpstream gives the KEYS of each APPLY CHANGES to the tables that its events
// come from. Events with one key are versions of one row, whatever address they hold.
func (g *Graph) keyUpstream(all []*Table) {
	for _, t := range all {
		if columns := t.appliedKeys(); columns != nil {
			set := t.key(columns)
			g.keySources(t, columns, set, map[*Table]bool{t: true})
		}
	}
}

// appliedKeys gives the key columns of a table that APPLY CHANGES fills, or nil.
func (t *Table) appliedKeys() []string {
	if t.Dataset == nil {
		return nil
	}
	for _, text := range t.Dataset.Statements {
		parsed, _ := syntax.Parse(text) // a refresh reports a damaged definition
		flow, ok := parsed.(*syntax.CreateFlow)
		if !ok || flow.Changes == nil {
			continue
		}
		if t.applied != nil {
			return t.applied // which also holds where columns have keys other than their names
		}
		columns := make([]string, len(flow.Changes.Keys))
		for i, name := range flow.Changes.Keys {
			columns[i] = strings.ToLower(name)
		}
		return columns
	}
	return nil
}

// keySources follows some columns of a table to each source that they are all plain copies of.
func (g *Graph) keySources(t *Table, columns []string, set *KeySet, seen map[*Table]bool) {
	for _, first := range t.Lineage {
		source := g.byID[first.Source.Object]
		if source == nil || seen[source] || first.Target != t.places(columns)[0] {
			continue
		}
		var places []catalog.Place
		for _, place := range t.places(columns) {
			i := slices.IndexFunc(t.Lineage, func(e catalog.Edge) bool {
				return e.Target == place && e.Source.Object == source.ID && e.Scan == first.Scan &&
					e.Relation == catalog.Copied && e.Steps == ""
			})
			if i >= 0 {
				places = append(places, t.Lineage[i].Source)
			}
		}
		if len(places) < len(columns) {
			continue
		}
		seen[source] = true
		source.Anchors = append(source.Anchors,
			&Anchor{Kind: ByKey, Places: places, Steps: make([]catalog.Steps, len(places)), Set: set, Declared: set.Table})
		if !slices.ContainsFunc(places, func(p catalog.Place) bool { return p.Path != "" }) {
			source.key(ColumnsOf(places)).Grain = set.Grain
			g.keySources(source, ColumnsOf(places), set, seen)
		}
	}
}

package subjects

import "github.com/govd/govd/internal/privacy/subjects/graph"

// RowKey is the key of one of a person's rows. It is used to recognize related rows when a source is loaded again
// after an erasure.
type RowKey struct {
	// Parent is the id of the table that the key points to, or OwnRow of one.
	Parent  string
	Columns []string
	Key     Key
}

// OwnRow is the Parent of a Link that is a deleted row's own primary key.
func OwnRow(table string) string { return "row of " + table }

// RowKeys lists the keys that a search has found to be a person's alone: those
// that an ON ERASE key may point to, and those of their rows in streaming tables.
func (p *Person) RowKeys(g *graph.Graph) (links []RowKey) {
	seen := map[*graph.KeySet]bool{}
	add := func(parent string, set *graph.KeySet, least Fate) {
		link := RowKey{Parent: parent, Columns: graph.ColumnsOf(set.Places)}
		for key, claim := range p.Keys[set.ID] {
			if link.Key = key; !claim.Shared && claim.Fate >= least {
				links = append(links, link)
			}
		}
	}
	for _, t := range g.Tables {
		for _, a := range t.Anchors {
			switch {
			case a.Kind == graph.ByChild && !seen[a.Set]:
				seen[a.Set] = true
				add(a.Set.Table.ID, a.Set, Redacted)
			case a.Kind == graph.ByKey && a.Declared == t && t.Dataset != nil && !t.Dataset.Materialized:
				add(OwnRow(t.ID), a.Set, Deleted)
			}
		}
	}
	return links
}

package subjects

// Link is the key of one of a person's rows. It is used to recognize related rows when a source is loaded again
// after an erasure.
type Link struct {
	// Parent is the id of the table that the key points to, or OwnRow of one.
	Parent  string
	Columns []string
	Key     Key
}

// OwnRow is the Parent of a Link that is a deleted row's own primary key.
func OwnRow(table string) string { return "row of " + table }

// LinksOf lists the keys that a search has found to be a person's alone: those
// that an ON ERASE key may point to, and those of their rows in streaming tables.
func (g *Graph) LinksOf(p *Person) (links []Link) {
	seen := map[*keySet]bool{}
	add := func(parent string, set *keySet, least Fate) {
		link := Link{Parent: parent, Columns: columnsOf(set.places)}
		for key, claim := range p.Keys[set.id] {
			if link.Key = key; !claim.Shared && claim.Fate >= least {
				links = append(links, link)
			}
		}
	}
	for _, t := range g.Tables {
		for _, a := range t.anchors {
			switch {
			case a.kind == byChild && !seen[a.set]:
				seen[a.set] = true
				add(a.set.table.ID, a.set, Redacted)
			case a.kind == byKey && a.declared == t && t.Dataset != nil && !t.Dataset.Materialized:
				add(OwnRow(t.ID), a.set, Deleted)
			}
		}
	}
	return links
}

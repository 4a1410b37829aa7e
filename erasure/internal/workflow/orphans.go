package workflow

import (
	"context"
	"slices"

	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/privacy/subjects"
)

// findOrphans finds rows whose parent row is missing. It runs once, before the pass changes anything. A request
// reports only the orphans that existed when it began: orphans that its own purge leaves are other people's rows.
func (p *Pass) findOrphans(ctx context.Context) error {
	wanted := slices.ContainsFunc(p.cases, func(c *Case) bool { return c.Status != store.InProgress || c.Record.Orphaned != nil })
	if p.orphansFound || !wanted || p.expires() {
		return nil
	}
	fingerprints, err := p.Fingerprints.Current(ctx)
	if err != nil {
		return err
	}
	// Rows that reference an already erased person belong to that earlier request, which a hold may have stopped.
	hasher := p.Fingerprints.Hasher()
	erased := func(l subjects.RowKey) bool { return fingerprints[hasher.OfLink(l.Parent, l.Columns, string(l.Key))] }
	if p.orphans, err = p.search.Orphans(ctx, p.folders, erased); err != nil {
		return err
	}
	for _, c := range p.cases {
		for _, o := range p.orphans {
			if c.Status != store.InProgress && o.Concern(c.Record.Person) {
				c.Record.Orphaned = c.Record.Orphaned.Add(o.Place.Object)
			}
		}
	}
	p.orphansFound = true
	return nil
}

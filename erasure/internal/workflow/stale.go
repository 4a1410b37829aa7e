package workflow

import (
	"context"

	"github.com/govd/govd/erasure/internal/verify"
	"github.com/govd/govd/internal/privacy/subjects"
)

// sweepFolders sweeps every table, and picks the stale files.
func (p *Pass) sweepFolders(ctx context.Context) (err error) {
	values := verify.Values{}
	for person, c := range p.cases {
		values.Add(person, c.Record.Personal)
		for _, t := range c.Record.Tables {
			values.Add(person, t.Values)
		}
	}
	p.sweeper.Watch(values)
	for again := true; again; again = p.sweeper.CountLeftovers(p.folders, p.swept) {
		for _, f := range p.folders {
			if p.swept[f.ID], err = p.sweeper.Folder(ctx, f, p.needles, !p.concerns(f)); err != nil {
				return err
			}
		}
	}
	for _, f := range p.folders {
		p.markStale(f)
	}
	return nil
}

// maxRefreshes is how many times one pass may rewrite one table's stale files.
const maxRefreshes = 3

// markStale marks as stale, and so due to be rewritten, the live files that mention someone outside their rows: in
// the file's name, its footer or an unused dictionary entry. Any of the person's values counts there, not only an
// identifier.
func (p *Pass) markStale(f *subjects.Folder) {
	searched := f.FilesByName()
	for _, file := range p.swept[f.ID] {
		known := searched[file.Name]
		for place := range file.Mentions {
			if known != nil && known.Live >= 0 && known.Info == file.Info && place.Column == "" && p.refreshes[f.ID] < maxRefreshes {
				known.Stale = true
			}
		}
	}
}

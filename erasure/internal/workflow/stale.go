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
		values.Add(person, c.Trail.Personal)
		for _, t := range c.Trail.Tables {
			values.Add(person, t.Values)
		}
	}
	p.sweeper.Watch(values)
	for _, f := range p.folders {
		if p.swept[f.ID], err = p.sweeper.Folder(ctx, f, p.needles); err != nil {
			return err
		}
	}
	p.sweeper.CountLeftovers(p.folders, p.swept)
	for _, f := range p.folders {
		p.markStale(f)
	}
	return nil
}

// maxRefreshes bounds how often one table's stale files are written afresh in a pass.
const maxRefreshes = 3

// markStale picks the live files that mention someone outside their rows: in the
// name, the footer, or a dictionary's unused entry. That can be any value of theirs.
func (p *Pass) markStale(f *subjects.Folder) {
	searched := filesByName(f)
	for _, file := range p.swept[f.ID] {
		known := searched[file.Name]
		for place := range file.Result.Mentions {
			if known != nil && known.Live >= 0 && known.Info == file.Info && place.Column == "" && p.refreshes[f.ID] < maxRefreshes {
				known.Stale = true
			}
		}
	}
}

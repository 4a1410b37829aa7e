package pass

import "github.com/govd/govd/internal/subjects"

// maxRefreshes bounds how often one table's stale files are written afresh in a pass.
const maxRefreshes = 3

// markStale picks the live files that mention someone outside their rows: in the
// name, the footer, or a dictionary's unused entry.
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

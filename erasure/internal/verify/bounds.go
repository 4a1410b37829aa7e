package verify

import (
	"context"

	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/privacy/textsearch"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/lakehouse"
)

// cutBound is a data file's min/max statistic that only may be a mention: a prefix of someone's identifier, or a
// plain word or number that needs further evidence.
type cutBound struct {
	path  string
	owner int
}

// searchBounds adds what a search of a log file's bytes cannot see: statistics that are encoded, or cut short.
func (f *File) searchBounds(ctx context.Context, store storage.Store, n *Needles) error {
	finder := n.Log.Finder()
	return values.EachBound(ctx, store, f.Name, func(b values.Bound) {
		if owners, named := n.Log.PlainOwners(b.Column, []byte(b.Text)); named {
			for _, owner := range owners {
				f.cuts = append(f.cuts, cutBound{b.Path, owner})
			}
		}
		if !b.String {
			return
		}
		if b.InVariant {
			finder.Each([]byte(b.Text), func(owner int) { f.Mentions[textsearch.Place{Owner: owner}] = 1 })
		}
		for _, owner := range n.Uncut.Owners(b.Text, textsearch.ShortestCut) {
			f.cuts = append(f.cuts, cutBound{b.Path, owner})
		}
	})
}

// countCuts counts a truncated statistic as a mention only if its data file is gone. While the file exists, its own
// values show whose the statistic is: ana@example.co may be someone else's whole address.
func countCuts(table *lakehouse.Table, files []File) {
	present := make(map[string]bool, len(files))
	for _, f := range files {
		present[f.Name] = true
	}
	for i := range files {
		for _, cut := range files[i].cuts {
			if name, err := table.FileName(cut.path); err != nil || !present[name] {
				files[i].mentionOutsideRows(cut.owner)
			}
		}
	}
}

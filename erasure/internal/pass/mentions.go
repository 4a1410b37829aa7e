package pass

import (
	"fmt"
	"maps"
	"slices"

	"github.com/govd/govd/erasure/internal/purge"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/subjects"
)

// mentions reports what the sweep found, and no purge removes.
func (a account) mentions(v tableView) {
	byColumn := map[string]int64{}
	for _, file := range v.mentioning {
		known := v.searched[file.Name]
		doomed := v.purged[file.Name] && (known == nil || !known.Stale) || known != nil && known.Live < 0 && (!purge.Keeps(v.Folder) || known.Named == nil) && slices.ContainsFunc(known.Hits, (*subjects.Hit).Changes)
		for place, n := range file.Result.Mentions {
			if known != nil && a.planning {
				n -= known.Explained(place.Owner, place.Column)
			}
			switch {
			case place.Owner != a.person || n <= 0 || a.planning && doomed && !a.blocked(v.ID):
			case a.planning && known != nil && known.Stale && place.Column == "" && !a.blocked(v.ID):
			case subjects.IsLog(file.Name):
				a.obstacle(v.Label(), "its log mentions the person", "remove the mention from the table's rows, comments, constraints and properties")
			case place.Column == "":
				a.obstacle(fileIn(v.Folder, file.Name), "the file's name or bytes mention the person", "remove the file, or rewrite the table with OPTIMIZE")
			default:
				byColumn[place.Column] += n
			}
		}
	}
	for _, column := range slices.Sorted(maps.Keys(byColumn)) {
		place, remedy := catalog.Place{Object: v.ID, Column: column}, "tag the column `subject` if it says whose row it is, or UPDATE the text"
		if reason := v.ExemptReason(place); reason != "" {
			remedy = "the column is exempt: " + reason
		} else if purge.Keeps(v.Folder) {
			remedy += "; old versions of such text go only with " + purge.HistoryProperty + " = 'vacuum'"
		}
		a.obstacle(v.ColumnName(place), fmt.Sprintf("%d stored values mention the person", byColumn[column]), remedy)
	}
}

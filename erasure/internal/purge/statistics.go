package purge

import "github.com/govd/govd/lakehouse"

// withoutBounds strips a file's statistics down to the row count. Null counts go too, since blanking rows changes
// them.
func withoutBounds(statistics string) string {
	stats := lakehouse.ParseStats(statistics)
	return lakehouse.Stats{NumRecords: stats.NumRecords, TightBounds: stats.TightBounds}.String()
}

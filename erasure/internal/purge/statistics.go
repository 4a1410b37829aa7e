package purge

import "github.com/govd/govd/lakehouse"

// withoutBounds keeps only the count of rows. Blanking changes those of nulls too.
func withoutBounds(statistics string) string {
	stats := lakehouse.ParseStats(statistics)
	return lakehouse.Stats{NumRecords: stats.NumRecords, TightBounds: stats.TightBounds}.String()
}

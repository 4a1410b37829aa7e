package tables

import (
	"io"
	"slices"

	"github.com/govd/govd/lakehouse"
)

func (w *Writer) personal(f lakehouse.Field) bool {
	return w.options.Personal != nil && w.options.Personal(Key(f))
}

// statisticsOf computes a new file's statistics for the log. They contain no value of a personal column.
func (w *Writer) statisticsOf(file io.ReaderAt, size int64) (lakehouse.Stats, error) {
	fields := w.table.StatsFields()
	// Bounds are computed for personal numbers and times too, to check that they lie within the wide bounds
	// that Publish puts in their place.
	stats, err := lakehouse.FileStats(file, size, fields, func(f lakehouse.Field) bool { return !w.personal(f) || f.Type.Name != "string" })
	stats.Publish(fields, w.personal)
	return stats, err
}

// withCurrentStatistics is a copy of an old add, with statistics as a new file would have them.
func (w *Writer) withCurrentStatistics(f *lakehouse.Add) *lakehouse.Add {
	return w.withStatistics(f, lakehouse.ParseStats(f.Stats), w.table.StatsFields())
}

func (w *Writer) withStatistics(f *lakehouse.Add, stats lakehouse.Stats, fields []lakehouse.Field) *lakehouse.Add {
	add := *f
	if add.Stats == "" {
		return &add
	}
	// The file may have bounds of columns or fields that no longer get any.
	for _, column := range w.Schema() {
		listed := slices.ContainsFunc(fields, func(f lakehouse.Field) bool { return f.Physical == column.Physical })
		if w.personal(column) && (!listed || column.Type.Name == "struct") {
			delete(stats.MinValues, column.Physical)
			delete(stats.MaxValues, column.Physical)
		}
	}
	stats.Publish(fields, w.personal)
	add.Stats = stats.String()
	return &add
}

// correctedFiles returns corrected adds for the files, written by govd and kept by this commit, whose statistics
// would mislead other readers. Such statistics come from an earlier release, or lack a newly added column. A
// plain append corrects nothing, so that its cost and its conflicts do not grow with the table.
func (w *Writer) correctedFiles() (corrected []*lakehouse.Add) {
	if w.base.Snapshot == nil || !w.rearranges && len(w.removed) == 0 && !w.redefined {
		return nil
	}
	leaving := map[string]bool{}
	for _, f := range slices.Concat(w.removed, w.readded) {
		leaving[f.Path] = true
	}
	fields := w.table.StatsFields()
	// A new column is NULL in every old file, unless it is a dropped one that RESTORE brings back.
	var added []string
	for _, f := range fields {
		if !w.restores && !slices.ContainsFunc(w.base.Schema(), func(old lakehouse.Field) bool { return Key(old) == Key(f) }) {
			added = append(added, f.Physical)
		}
	}
	for _, f := range w.base.Files() {
		if leaving[f.Path] || !lakehouse.IsNewFileName(f.Path) {
			continue
		}
		stats := lakehouse.ParseStats(f.Stats)
		if !stats.Misleads(fields) {
			continue
		}
		for _, column := range added {
			if stats.NumRecords != nil && stats.NullCount != nil {
				stats.NullCount[column] = *stats.NumRecords
			}
		}
		corrected = append(corrected, w.withStatistics(f, stats, fields))
	}
	return corrected
}

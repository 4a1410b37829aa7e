package tables

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/lakehouse"
)

// Restore brings back the rows and the definition of an older version. It must
// be the write's only change.
func (w *Writer) Restore(ctx context.Context, old *lakehouse.Snapshot) error {
	w.restores = true
	w.base.noteScan(everyFile)
	if err := w.restoreDefinition(ctx, old); err != nil {
		return err
	}
	id := func(f *lakehouse.Add) [2]string { return [2]string{f.Path, f.DeletionVector.ID()} }
	current := map[[2]string]*lakehouse.Add{}
	for _, f := range w.base.Files() {
		current[id(f)] = f
	}
	var returning []oldFile
	for place, add := range old.Files() {
		if current[id(add)] != nil {
			delete(current, id(add))
			continue
		}
		// A version whose files were vacuumed must not become the current one.
		f, err := w.oldFile(ctx, place, add)
		if err == nil {
			_, err = w.base.Table.DeletedRows(ctx, add.DeletionVector)
		}
		if err != nil {
			return versionGone(ctx, w.base.Table, err)
		}
		returning = append(returning, f)
	}
	w.removed = slices.DeleteFunc(slices.Clone(w.base.Files()), func(f *lakehouse.Add) bool { return current[id(f)] == nil })
	returning, err := w.suppressIn(ctx, returning)
	for _, f := range returning {
		w.readded = append(w.readded, w.withCurrentStatistics(f.Add))
	}
	return err
}

// restoreDefinition restores an old version's definition, with two exceptions. Identity columns keep their
// current high-water marks, so that no value is generated twice. govd's own properties keep their current
// values, since they say how the table is governed.
func (w *Writer) restoreDefinition(ctx context.Context, old *lakehouse.Snapshot) error {
	d, now := old.Definition(), w.base.Definition()
	for i, f := range d.Schema {
		for _, current := range now.Schema {
			if mark := current.Metadata[IdentityMarkKey]; mark != nil && current.Physical == f.Physical {
				d.Schema[i] = f.With(IdentityMarkKey, mark)
			}
		}
	}
	maps.DeleteFunc(d.Properties, func(key, _ string) bool { return IsOwnProperty(key) })
	for key, value := range now.Properties {
		if IsOwnProperty(key) {
			d.Properties[key] = value
		}
	}
	if err := w.Define(ctx, d); err != nil {
		return err
	}
	if SameDefinition(w.base.Snapshot, w.table) {
		w.table = w.base.Snapshot
	}
	return nil
}

// SameDefinition reports whether two versions have the same columns and properties.
func SameDefinition(a, b *lakehouse.Snapshot) bool {
	x, y := a.Metadata(), b.Metadata()
	return x.SchemaString == y.SchemaString && x.Description == y.Description &&
		maps.Equal(x.Configuration, y.Configuration) && slices.Equal(x.PartitionColumns, y.PartitionColumns) &&
		slices.EqualFunc(a.ClusteringColumns(), b.ClusteringColumns(), slices.Equal)
}

// suppressIn rewrites the files that RESTORE must not bring back unchanged: those with a suppressed or
// blanked row, and the stand-ins that an erasure wrote. It returns the other files.
func (w *Writer) suppressIn(ctx context.Context, files []oldFile) (clean []oldFile, err error) {
	for _, f := range files {
		mayReturn := f.blanked == 0 && !lakehouse.IsStandIn(f.Add)
		if w.options.Suppress == nil && mayReturn {
			clean = append(clean, f)
			continue
		}
		untouched, err := w.countKept(wholeRows(ctx), f)
		if err != nil {
			return nil, err
		}
		if untouched == f.rows && mayReturn {
			clean = append(clean, f)
			continue
		}
		left, err := w.countKept(ctx, f)
		if err == nil && left > untouched {
			err = w.checkRestoredEdits()
		}
		if err != nil {
			return nil, err
		}
		kept, err := w.keptRows(ctx, f)
		if err != nil {
			return nil, err
		}
		w.Suppressed, f.rows = w.Suppressed+f.rows-left, left
		if err := w.storeBin(ctx, &plan.Query{Root: kept.Root, Columns: kept.Columns[:len(w.rowFields())]}, []oldFile{f},
			0, false); err != nil {
			return nil, err
		}
	}
	return clean, nil
}

func (w *Writer) keptRows(ctx context.Context, f oldFile) (*plan.Query, error) {
	old, err := w.oldRows(ctx, []oldFile{f})
	if err != nil {
		return nil, err
	}
	q, err := w.query(ctx, inputs{"t": old}, "SELECT * FROM t")
	if err != nil || w.options.Suppress == nil {
		return q, err
	}
	return w.options.Suppress(ctx, q, w.Schema())
}

// Reinstate replaces some live files with files that are already in the table's folder and hold the same
// rows. Each entry of added needs only its path and partition values.
func (w *Writer) Reinstate(ctx context.Context, removed, added []*lakehouse.Add) error {
	w.rearranges, w.removed = true, removed
	for _, add := range added {
		file, err := w.base.Table.Store().Open(ctx, add.Path)
		if err != nil {
			return err
		}
		size := file.Info().Size
		stats, err := w.statisticsOf(file, size)
		if err = errors.Join(err, file.Close()); err != nil {
			return err
		}
		w.readded = append(w.readded, &lakehouse.Add{Path: add.Path, PartitionValues: add.PartitionValues, Size: size,
			ModificationTime: time.Now().UnixMilli(), Stats: stats.String()})
	}
	return nil
}

// Package deletion removes people from a table's latest version, with ordinary commits that any Delta reader and
// the change data feed understand. Package purge deals with older versions.
package deletion

import (
	"context"
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/tables"
)

// Operation names erasure's commits in a table's history.
const Operation = "ERASE"

const (
	appendOnly = "delta.appendOnly"
	// lifted is a table property that is set while an erasure has switched append-only off, so that append-only is
	// restored even after a crash.
	lifted = "govd.erasure.appendOnlyLifted"
	// maxChanges bounds one commit. The next search finds the rest.
	maxChanges = 100_000
)

// Deleter changes tables under one permit.
type Deleter struct {
	Permit *gate.Permit
	// Uploaded is as in tables.Operation.
	Uploaded func(context.Context, []tables.Digest) error
}

// Commit makes one of an erasure's commits, on top of the version that was searched.
func (d Deleter) Commit(ctx context.Context, f *subjects.Folder, write func(*tables.Writer) error) error {
	op := tables.Operation{Name: Operation, Uploaded: d.Uploaded}
	return tables.Commit(ctx, d.Permit, f.Snapshot, f.WriteOptions(), op, write)
}

// Pending reports whether a table's latest version needs a commit.
func Pending(f *subjects.Folder) bool {
	return len(holders(f)) > 0 || f.Snapshot.Snapshot != nil && f.Snapshot.Metadata().Enabled(lifted)
}

// AppendOnly reports whether the table is append-only and has rows to change, so that append-only must be lifted
// first.
func AppendOnly(f *subjects.Folder) bool {
	return f.Snapshot.Snapshot != nil && f.Snapshot.Metadata().Enabled(appendOnly) && len(changes(f)) > 0
}

// holders lists the live files that must be replaced: those that are stale, and those with a row to erase, even if
// a deletion vector hides that row.
func holders(f *subjects.Folder) []*subjects.File {
	return slices.DeleteFunc(slices.Clone(f.Files), func(file *subjects.File) bool {
		return file.Live < 0 || !file.Stale && !slices.ContainsFunc(file.Hits, (*subjects.Hit).Changes)
	})
}

// change is what happens to one live row. If null and edits are both empty, the row is deleted.
type change struct {
	file  int
	row   int64
	null  []catalog.Place
	edits []subjects.Edit
}

func changes(f *subjects.Folder) (all []change) {
	dropped := func(p catalog.Place) bool { _, current := f.Field(p.Column); return !current }
	for _, file := range holders(f) {
		for _, h := range file.Hits {
			deleted, null := h.Edit()
			null = slices.DeleteFunc(null, dropped)
			edits := slices.DeleteFunc(h.Edits(), func(e subjects.Edit) bool { return !inSchema(f, e.Place) })
			if h.Live && (deleted || len(null)+len(edits) > 0) {
				all = append(all, change{file.Live, h.Row, null, edits})
			}
		}
	}
	return all
}

// inSchema reports whether a place is neither a dropped column nor a struct's dropped field.
func inSchema(f *subjects.Folder, place catalog.Place) bool {
	field, current := f.Field(place.Column)
	return current && values.HasPath(tables.SQLType(field.Type), place.Path)
}

// Check returns an error if the table cannot be changed as the search results require.
func Check(f *subjects.Folder) error {
	if f.Snapshot.Snapshot == nil {
		return nil
	}
	for _, c := range changes(f) {
		for _, place := range c.null {
			if field, _ := f.Field(place.Column); !field.Nullable && place.Path == "" {
				return fault.New(fault.Data, "the column %s must be set to NULL, but is NOT NULL; drop that "+
					"constraint, or make the key ON ERASE DELETE", field.Name)
			}
		}
	}
	return f.Snapshot.Writable()
}

// Advance makes the next commit that a table needs. Search again afterwards.
func (d Deleter) Advance(ctx context.Context, f *subjects.Folder) error {
	all, hidden := changes(f), holders(f)
	if err := Check(f); err != nil {
		if !f.Snapshot.Metadata().Enabled(lifted) {
			return err
		}
		all, hidden = nil, nil
	}
	return d.Commit(ctx, f, func(w *tables.Writer) error {
		definition := f.Snapshot.Definition()
		switch {
		case len(all) > 0 && AppendOnly(f):
			definition.Properties[appendOnly], definition.Properties[lifted] = "false", "true"
			return w.Define(ctx, definition)
		case len(all) > 0:
			set, err := d.changeSet(ctx, f, all[:min(len(all), maxChanges)])
			if err != nil {
				return err
			}
			return w.Apply(ctx, set)
		case len(hidden) > 0:
			// The person is under a deletion vector, in a dropped column, or in a stale file.
			places := make([]int, len(hidden))
			for i, file := range hidden {
				places[i] = file.Live
			}
			return w.Rewrite(ctx, places)
		}
		return restore(ctx, w, f)
	})
}

// Restore switches append-only back on, if an erasure lifted it.
func (d Deleter) Restore(ctx context.Context, f *subjects.Folder) error {
	if f.Snapshot.Snapshot == nil || !f.Snapshot.Metadata().Enabled(lifted) {
		return nil
	}
	return d.Commit(ctx, f, func(w *tables.Writer) error { return restore(ctx, w, f) })
}

func restore(ctx context.Context, w *tables.Writer, f *subjects.Folder) error {
	definition := f.Snapshot.Definition()
	delete(definition.Properties, lifted)
	definition.Properties[appendOnly] = "true"
	return w.Define(ctx, definition)
}

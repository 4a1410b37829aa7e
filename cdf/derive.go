package cdf

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/lakehouse"
)

// derived works out the changes of a commit that has no change data files, from its add and remove actions. A file
// that is both added and removed had its deletion vector changed.
func (c commit) derived(ctx context.Context) ([]File, error) {
	added, removed := map[string]*lakehouse.Add{}, map[string]bool{}
	for _, a := range c.Actions {
		if a.Add != nil && a.Add.DataChange {
			added[a.Add.Path] = a.Add
		}
	}
	var files []File
	var previous map[string]*lakehouse.Add
	for _, a := range c.Actions {
		r := a.Remove
		if r == nil || !r.DataChange {
			continue
		}
		removed[r.Path] = true
		if again := added[r.Path]; again != nil {
			if again.DeletionVector != nil {
				files = append(files, c.file(r.Path, again.Size, again.PartitionValues, "delete", again.DeletionVector, r.DeletionVector))
			}
			if r.DeletionVector != nil {
				files = append(files, c.file(r.Path, again.Size, again.PartitionValues, "insert", r.DeletionVector, again.DeletionVector))
			}
			continue
		}
		values := r.PartitionValues
		if len(values) == 0 && len(c.before.PartitionFields()) > 0 {
			if previous == nil {
				var err error
				if previous, err = c.previousFiles(ctx); err != nil {
					return nil, err
				}
			}
			if was := previous[r.Path]; was != nil {
				values = was.PartitionValues
			}
		}
		files = append(files, c.file(r.Path, r.Size, values, "delete", nil, r.DeletionVector))
	}
	for _, a := range c.Actions {
		if f := a.Add; f != nil && f.DataChange && !removed[f.Path] {
			if len(removed) > 0 && !c.after.ChangeDataFeed() {
				return nil, fault.New(fault.Invalid, "version %d rewrote files while the change data feed was off; "+
					"set delta.enableChangeDataFeed to true, and read from a later version", c.Version)
			}
			files = append(files, c.file(f.Path, f.Size, f.PartitionValues, "insert", nil, f.DeletionVector))
		}
	}
	return files, nil
}

// previousFiles returns the files of the version before the commit, by path. They supply the partition values that
// older writers leave out of a remove action.
func (c commit) previousFiles(ctx context.Context) (map[string]*lakehouse.Add, error) {
	s, err := c.table.At(ctx, c.Version-1)
	if err != nil {
		return nil, err
	}
	files := map[string]*lakehouse.Add{}
	for _, f := range s.Files() {
		files[f.Path] = f
	}
	return files, nil
}

// readableAs reports whether files written under one definition mean the same
// under another.
func readableAs(written, reader *lakehouse.Snapshot) bool {
	if written.Metadata() == reader.Metadata() {
		return true
	}
	samePlace := func(a, b lakehouse.Field) bool { return a.Physical == b.Physical }
	return slices.EqualFunc(written.PartitionFields(), reader.PartitionFields(), samePlace) &&
		fieldsFit(written.Schema(), reader.Schema())
}

func fieldsFit(written, reader []lakehouse.Field) bool {
	for _, w := range written {
		for _, r := range reader {
			if strings.EqualFold(w.Physical, r.Physical) && (w.ID != r.ID && w.ID != 0 && r.ID != 0 || !typeFits(&w.Type, &r.Type)) {
				return false
			}
		}
	}
	return true
}

func typeFits(written, reader *lakehouse.Type) bool {
	if written == nil || written.Name == "void" || written.Widens(*reader) {
		return true
	}
	return written.String() == reader.String() && fieldsFit(written.Fields, reader.Fields) &&
		typeFits(written.Key, reader.Key) && typeFits(written.Element, reader.Element)
}

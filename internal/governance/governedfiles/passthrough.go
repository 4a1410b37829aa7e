package governedfiles

import (
	"context"
	"slices"

	"github.com/govd/govd/internal/formats/parquet/fileschema"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// holdsNothingMore reports whether a part's stored file can be served as it is: every engine then reads from it just
// the rows that the caller may see, and its bytes hold no others.
func (d *reading) holdsNothingMore(ctx context.Context, part tables.Part) (rows int64, _ bool, err error) {
	s := d.snapshot
	if part.Add == nil || d.protection.Any() || d.shared.Partitions != nil || s.ColumnMapping() != "" ||
		len(d.partitions) < len(s.PartitionFields()) || s.Supports("typeWidening") || s.Supports("typeWidening-preview") {
		return 0, false, nil
	}
	file, err := s.Table.Store().Open(values.ByRanges(ctx), part.Name)
	if err != nil {
		return 0, false, tables.PartGone(err)
	}
	defer file.Close()
	root, err := fileschema.Read(file, file.Info().Size, part.Name)
	if err != nil {
		return 0, false, err
	}
	// A file can have columns that the table has dropped, or never had.
	columns := slices.DeleteFunc(slices.Clone(d.served.Schema()), func(f lakehouse.Field) bool { return d.served.Partitioned(f.Physical) })
	return root.Rows, within(root, lakehouse.Type{Name: "struct", Fields: columns}) &&
		fileschema.ReadCalendar(file, file.Info().Size) == fileschema.Calendar{}, nil
}

// within reports whether every part of a file's column is a part of a type, under the very same name.
func within(n *fileschema.Node, t lakehouse.Type) bool {
	switch {
	case n.Variant:
		return false
	case n.Key != nil:
		return t.Name == "map" && within(n.Key, *t.Key) && within(n.Element, *t.Element)
	case n.Element != nil:
		return t.Name == "array" && within(n.Element, *t.Element)
	case n.Leaf != nil:
		return t.Element == nil && t.Name != "struct"
	}
	return t.Name == "struct" && !slices.ContainsFunc(n.Fields, func(inner *fileschema.Node) bool {
		i := slices.IndexFunc(t.Fields, func(f lakehouse.Field) bool { return f.Name == inner.Name })
		return i < 0 || !within(inner, t.Fields[i].Type)
	})
}

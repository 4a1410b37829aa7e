package tables

import (
	"context"
	"fmt"
	"math"
	"math/bits"
	"slices"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/parquet/fileschema"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/lakehouse"
)

// Partitions is one row for each live file: its partition columns, and FileColumn.
func (s *Snapshot) Partitions() (*bind.Relation, error) {
	fields := s.PartitionFields()
	r := Values(SQLFields(fields), nil)
	r.Columns = append(r.Columns, bind.Column{Name: FileColumn, Type: types.BigInt, Hidden: true})
	for place, file := range s.Files() {
		row := make([]any, len(fields), len(fields)+1)
		for i, f := range fields {
			var err error
			if row[i], err = partitionValue(file.PartitionValues, f, r.Columns[i].Type); err != nil {
				return nil, err
			}
		}
		r.Rows = append(r.Rows, append(row, int64(place)))
	}
	return r, nil
}

// pick returns the files at the given indexes of the base snapshot for which wanted returns true.
func (w *Writer) pick(ctx context.Context, places []int, wanted func(*lakehouse.Add) (bool, error)) (files []oldFile, err error) {
	for _, place := range slices.Sorted(slices.Values(places)) {
		add := w.base.Files()[place]
		ok, err := wanted(add)
		if err != nil {
			return nil, err
		}
		if ok {
			f, err := w.oldFile(ctx, place, add)
			if err != nil {
				return nil, missingIsDamage(err)
			}
			files = append(files, f)
		}
	}
	return files, nil
}

// Compact merges the small files among those at the given indexes of the base snapshot. Like Cluster and
// Purge, it changes no row, and must be the write's only change.
func (w *Writer) Compact(ctx context.Context, places []int) error {
	needsRewrite := func(f *lakehouse.Add) bool {
		return f.DeletionVector != nil || lakehouse.ParseStats(f.Stats).NumRecords == nil
	}
	files, err := w.pick(ctx, places, func(f *lakehouse.Add) (bool, error) { return f.Size < w.fileSize() || needsRewrite(f), nil })
	if err != nil {
		return err
	}
	return w.rearrange(ctx, slices.DeleteFunc(bins(files, w.fileSize()),
		func(bin []oldFile) bool { return len(bin) == 1 && !needsRewrite(bin[0].Add) }), nil)
}

// Cluster rewrites files in Z-order, so that rows with similar values in the given columns share a file.
func (w *Writer) Cluster(ctx context.Context, places, columns []int) error {
	var by []lakehouse.Field
	for _, column := range columns {
		f := w.Schema()[column]
		if t := SQLType(f.Type); t.IsNested() || t.Kind == types.KindVariant || w.table.Partitioned(f.Physical) || len(columns) > 8 {
			return fault.New(fault.Invalid, "cannot ZORDER BY %s: it takes up to 8 columns that are neither nested "+
				"nor partition columns", personal.Of(f.Name))
		}
		by = append(by, f)
	}
	files, err := w.pick(ctx, places, func(*lakehouse.Add) (bool, error) { return true, nil })
	if err != nil {
		return err
	}
	return w.rearrange(ctx, bins(files, math.MaxInt64), by)
}

// Purge rewrites the files that still hold deleted rows or dropped columns.
func (w *Writer) Purge(ctx context.Context, places []int) error {
	files, err := w.pick(ctx, places, func(f *lakehouse.Add) (bool, error) {
		if f.DeletionVector != nil || w.table.ColumnMapping() == "" {
			return f.DeletionVector != nil, nil
		}
		root, err := w.footerOf(ctx, f)
		return hasUnknownField(root, &lakehouse.Type{Fields: w.rowFields()}), missingIsDamage(err)
	})
	if err != nil {
		return err
	}
	return w.rearrange(ctx, bins(files, w.fileSize()), nil)
}

// Rewrite is like Purge, but rewrites every given file without checking whether it needs it.
func (w *Writer) Rewrite(ctx context.Context, places []int) error {
	files, err := w.pick(ctx, places, func(*lakehouse.Add) (bool, error) { return true, nil })
	if err != nil {
		return err
	}
	return w.rearrange(ctx, bins(files, w.fileSize()), nil)
}

// hasUnknownField reports whether a Parquet column holds a nested field that its Delta type lacks, such as a dropped
// field.
func hasUnknownField(n *fileschema.Node, t *lakehouse.Type) bool {
	if n == nil || t == nil || t.Name == "variant" {
		return false
	}
	return hasUnknownField(n.Key, t.Key) || hasUnknownField(n.Element, t.Element) || slices.ContainsFunc(n.Fields, func(part *fileschema.Node) bool {
		i := slices.IndexFunc(t.Fields, func(f lakehouse.Field) bool { return strings.EqualFold(f.Physical, part.Name) })
		return i < 0 || hasUnknownField(part, &t.Fields[i].Type)
	})
}

func (w *Writer) rearrange(ctx context.Context, groups [][]oldFile, by []lakehouse.Field) error {
	w.rearranges = true
	for _, bin := range groups {
		old, err := w.oldRows(ctx, bin)
		if err != nil {
			return err
		}
		size := int64(0)
		for _, f := range bin {
			w.removed, size = append(w.removed, f.Add), size+f.Size
		}
		text := "SELECT " + columnList("", w.rowFields()) + " FROM t"
		if by != nil {
			text = zOrdered(w.rowFields(), by, size/w.fileSize()+1)
		}
		q, err := w.query(ctx, inputs{"t": old}, "%s", text)
		if err != nil {
			return err
		}
		if err := w.storeBin(ctx, q, bin, 0, by != nil); err != nil {
			return err
		}
	}
	return nil
}

// zOrdered returns a query that selects fields, and the number of each row's output file, in Z-order. It
// interleaves the bits of each column's rank rather than its value, so that a skewed column counts as much as
// any other.
func zOrdered(fields, by []lakehouse.Field, files int64) string {
	width := min(bits.Len64(uint64(files))+4, 60/len(by))
	var ranks, terms []string
	for i, f := range by {
		ranks = append(ranks, fmt.Sprintf("CAST(percent_rank() OVER (ORDER BY %s) * %d AS BIGINT) AS `govd$rank%d`",
			quote(f.Name), int64(1)<<width-1, i))
		for bit := range width {
			terms = append(terms, fmt.Sprintf("(`govd$rank%d` DIV %d %% 2) * %d", i, int64(1)<<bit, int64(1)<<(bit*len(by)+i)))
		}
	}
	return fmt.Sprintf("SELECT %[1]s, ntile(%[2]d) OVER (ORDER BY `govd$z`, %[5]s) "+
		"FROM (SELECT *, %[3]s AS `govd$z` FROM (SELECT *, %[4]s FROM t) r) z ORDER BY `govd$z`, %[5]s",
		columnList("", fields), files, strings.Join(terms, " + "), strings.Join(ranks, ", "), columnList("", by))
}

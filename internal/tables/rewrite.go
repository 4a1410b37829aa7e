package tables

import (
	"context"
	"fmt"
	"slices"

	"github.com/govd/govd/internal/formats/parquet/fileschema"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/lakehouse"
)

// The names of the helper columns that carry a row's stable id and commit version while it is copied.
const (
	rowIDColumn         = "govd$row_id"
	commitVersionColumn = "govd$commit_version"
)

// oldFile is a file of the table, and how many of its rows are to be copied.
type oldFile struct {
	*lakehouse.Add
	place int
	rows  int64
	// blanked counts the rows that erasure has blanked. Only govd hides them, so such a file must not become
	// live again.
	blanked int64
	// excerpt, if set, is a local file to read instead of the table's file.
	excerpt string
}

// oldFile counts a file's live rows from its Parquet footer, not from the log's statistics. A file is dropped
// unread when all its rows are deleted, so a wrong count in the log would lose rows.
func (w *Writer) oldFile(ctx context.Context, place int, f *lakehouse.Add) (oldFile, error) {
	root, err := w.footerOf(ctx, f)
	if err != nil {
		return oldFile{}, err
	}
	old := oldFile{Add: f, place: place, rows: root.Rows}
	if f.DeletionVector != nil {
		old.rows -= f.DeletionVector.Cardinality
	}
	old.blanked, err = w.blankedIn(ctx, f)
	old.rows -= old.blanked
	return old, err
}

func (w *Writer) footerOf(ctx context.Context, f *lakehouse.Add) (*fileschema.Node, error) {
	name, err := w.base.Table.FileName(f.Path)
	if err != nil {
		return nil, err
	}
	file, err := w.base.Table.Store().Open(ctx, name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return fileschema.Read(file, file.Info().Size, name)
}

// trackingFields returns the hidden columns that preserve a copied row's id and commit version, or nil
// without row tracking.
func (w *Writer) trackingFields() []lakehouse.Field {
	m := w.table.Metadata()
	id, version := helper(rowIDColumn, "long"), helper(commitVersionColumn, "long")
	id.Physical, version.Physical = m.Configuration[lakehouse.RowIDColumn], m.Configuration[lakehouse.RowCommitVersionColumn]
	if !m.Enabled("delta.enableRowTracking") || id.Physical == "" || version.Physical == "" {
		return nil
	}
	return []lakehouse.Field{id, version}
}

// rowFields returns the columns that are copied with a row: the schema, then trackingFields.
func (w *Writer) rowFields() []lakehouse.Field { return slices.Concat(w.Schema(), w.trackingFields()) }

// oldRows reads files in their stored form. The relation's columns are rowFields, then addressFields.
func (w *Writer) oldRows(ctx context.Context, files []oldFile) (*bind.Relation, error) {
	src := w.base.source(w.table, asStored, false)
	src.files = func([]plan.Condition) (out []sourceFile) {
		for _, f := range files {
			file := w.base.sourceFile(f.place, f.Add)
			if file.local = f.excerpt; file.local != "" {
				file.size = 0
			}
			out = append(out, file)
		}
		return out
	}
	tracking := w.trackingFields()
	if tracking == nil {
		return src.relation(), nil
	}
	src.addFields(tracking, nil, asStored)
	src.addFact("govd$base", types.BigInt, factBaseRowID)
	src.addFact("govd$added", types.BigInt, factCommitVersion)
	q, err := w.query(ctx, inputs{"t": src.relation()}, "SELECT %s, coalesce(%s, `govd$base` + %s), coalesce(%s, `govd$added`), %s FROM t",
		columnList("", w.Schema()), quote(rowIDColumn), quote(RowColumn), quote(commitVersionColumn), columnList("", addressFields))
	return named(q, slices.Concat(w.rowFields(), addressFields)), err
}

// bins groups neighbouring files of one partition, up to a size in bytes.
func bins(files []oldFile, size int64) (all [][]oldFile) {
	type filling struct {
		at   int
		size int64
	}
	open := map[string]*filling{}
	for _, f := range files {
		partition := fmt.Sprintf("%q", map[string]string(f.PartitionValues))
		bin := open[partition]
		if bin == nil || bin.size+f.Size > size {
			bin = &filling{at: len(all)}
			open[partition], all = bin, append(all, nil)
		}
		all[bin.at], bin.size = append(all[bin.at], f), bin.size+f.Size
	}
	return all
}

// rewriteAround copies files without the rows in hits, and stores the updated rows. Small files are merged,
// but large ones stay apart, so that each keeps its range of values and can still be skipped.
func (w *Writer) rewriteAround(ctx context.Context, files []oldFile, hits *bind.Relation, updated staged) error {
	groups := bins(files, w.fileSize()/4)
	together := len(groups) == 1 && len(w.table.PartitionFields()) == 0 && len(updated.files) > 0
	columns := columnList("t.", w.rowFields())
	for _, bin := range groups {
		old, err := w.oldRows(ctx, bin)
		if err != nil {
			return err
		}
		in, more, extra := inputs{"t": old, "h": hits}, "", int64(0)
		if together {
			in["u"], more, extra = updated.relation(asStored), " UNION ALL SELECT "+columns+" FROM u t", rowsIn(updated.files)
		}
		q, err := w.query(ctx, in, "SELECT %s FROM t ANTI JOIN (SELECT * FROM h WHERE %s BETWEEN %d AND %d) h ON %s%s",
			columns, quote(FileColumn), bin[0].place, bin[len(bin)-1].place, sameRow("t", "h"), more)
		if err != nil {
			return err
		}
		if err := w.storeBin(ctx, q, bin, extra, false); err != nil {
			return err
		}
	}
	if together || len(updated.files) == 0 {
		return nil
	}
	q, err := w.query(ctx, inputs{"t": updated.relation(asStored)}, "SELECT %s FROM t", columns)
	if err != nil {
		return err
	}
	rows, err := w.store(ctx, q, w.rowFields())
	w.written = append(w.written, rows.files...)
	return err
}

// storeBin writes a plan's rows as the replacement for one bin of files. It fails unless the plan has as many
// rows as are copied from the bin, plus extra.
func (w *Writer) storeBin(ctx context.Context, q *plan.Query, bin []oldFile, extra int64, buckets bool) error {
	rows, err := w.write(ctx, q, staged{fields: w.rowFields(), partitioned: true}, buckets)
	if err != nil {
		return err
	}
	values := map[string]string{}
	for _, p := range w.table.PartitionFields() {
		value, err := partitionValue(bin[0].PartitionValues, p, SQLType(p.Type))
		if err != nil {
			return err
		}
		// Keep the value's original text, because a timestamp without a zone is in the zone of the engine
		// that wrote it.
		if values[p.Physical] = bin[0].PartitionValues[p.Physical]; value != nil && values[p.Physical] == "" {
			values[p.Physical], _ = partitionText(value, SQLType(p.Type))
		}
	}
	for _, f := range rows.files {
		f.values = values
	}
	copied := int64(0)
	for _, f := range bin {
		copied += f.rows
	}
	w.written, w.copied = append(w.written, rows.files...), w.copied+copied
	return checkRowCount(rowsIn(rows.files), copied+extra)
}

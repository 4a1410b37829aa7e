package tables

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/govd/govd/internal/engine"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/lakehouse"
)

const (
	defaultFileSize = 128 << 20
	maxPartitions   = 10_000 // in one write
)

// inputs are the relations that one of the writer's own queries reads, by name.
type inputs = bind.Inputs

// query binds SQL that the writer composed. The caller must pass names through quote, and SQL from the
// table's definition through expression.
func (w *Writer) query(ctx context.Context, in inputs, format string, args ...any) (*plan.Query, error) {
	return bind.OwnSQL(ctx, w.options.Session, in, fmt.Sprintf(format, args...))
}

func (w *Writer) collect(ctx context.Context, in inputs, format string, args ...any) ([][]any, error) {
	q, err := w.query(ctx, in, format, args...)
	if err != nil {
		return nil, err
	}
	return w.Collect(ctx, q)
}

// Collect runs a plan that the write needs in order to decide what to write, and returns all its rows.
func (w *Writer) Collect(ctx context.Context, q *plan.Query) ([][]any, error) {
	return engine.Collect(ctx, w.permit.Engine(), q)
}

func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// columnList spells fields for a SELECT, each after a prefix such as "t.".
func columnList(prefix string, fields []lakehouse.Field) string {
	names := make([]string, len(fields))
	for i, f := range fields {
		names[i] = prefix + quote(f.Name)
	}
	return strings.Join(names, ", ")
}

// named is a plan as a relation whose columns have the names of fields.
func named(q *plan.Query, fields []lakehouse.Field) *bind.Relation {
	r := &bind.Relation{Plan: q}
	for _, f := range fields {
		r.Columns = append(r.Columns, bind.Column{Name: f.Name})
	}
	return r
}

// staged is rows in the scratch folder.
type staged struct {
	writer *Writer
	fields []lakehouse.Field
	files  []*newFile
	// partitioned says that the files leave out the table's partition columns.
	partitioned bool
}

func (s staged) relation(f form) *bind.Relation {
	src := &source{tables: s.writer.base.tables}
	src.addFields(s.fields, func(physical string) bool { return s.partitioned && s.writer.table.Partitioned(physical) }, f)
	src.files = func([]plan.Condition) (files []sourceFile) {
		for _, file := range s.files {
			files = append(files, sourceFile{local: file.local, size: file.size, values: file.values})
		}
		return files
	}
	return src.relation()
}

// stage runs a plan, whose columns are fields, into scratch files.
func (w *Writer) stage(ctx context.Context, q *plan.Query, fields []lakehouse.Field) (staged, error) {
	return w.write(ctx, q, staged{fields: fields}, false)
}

func (w *Writer) write(ctx context.Context, q *plan.Query, into staged, buckets bool) (_ staged, err error) {
	if err := w.table.Writable(); err != nil {
		return into, err
	}
	if w.dir == "" {
		if w.dir, err = os.MkdirTemp(w.base.tables.config.Scratch, "write-"); err != nil {
			return into, err
		}
	}
	w.stages++
	out := engine.Output{Dir: filepath.Join(w.dir, strconv.Itoa(w.stages)), Buckets: buckets, FileSize: w.fileSize(), Codec: w.codec()}
	for _, f := range into.fields {
		stored := StoredAs(f)
		if into.partitioned && w.table.Partitioned(f.Physical) {
			stored = plan.Stored{}
		}
		out.Columns = append(out.Columns, stored)
	}
	written, err := w.permit.Engine().Write(ctx, q, out)
	if err != nil {
		return into, err
	}
	into.writer = w
	for _, file := range written {
		f := &newFile{local: file.Path, bucket: file.Bucket}
		if err := w.describe(f); err != nil {
			return into, err
		}
		if f.rows > 0 {
			into.files = append(into.files, f)
		}
	}
	return into, nil
}

func (w *Writer) fileSize() int64 {
	text := strings.TrimSuffix(strings.ToLower(w.table.Metadata().Configuration["delta.targetFileSize"]), "b")
	digits := strings.TrimRight(text, "kmg")
	n, err := strconv.ParseInt(digits, 10, 64)
	if err != nil || n < 1 || n >= 1<<32 && digits != text {
		return defaultFileSize
	}
	return n << map[string]int{"k": 10, "m": 20, "g": 30}[text[len(digits):]]
}

func (w *Writer) codec() string {
	switch codec := strings.ToLower(w.table.Metadata().Configuration["delta.parquet.compression.codec"]); codec {
	case "zstd", "gzip", "uncompressed":
		return codec
	case "none":
		return "uncompressed"
	}
	return "snappy"
}

// store runs a plan into files laid out for the table: one partition to a file.
func (w *Writer) store(ctx context.Context, q *plan.Query, fields []lakehouse.Field) (staged, error) {
	partitions := w.table.PartitionFields()
	all, err := w.stage(ctx, q, fields)
	if err != nil || len(partitions) == 0 || len(all.files) == 0 {
		return all, err
	}
	rows := all.relation(asStored)
	distinct, err := w.collect(ctx, inputs{"t": rows}, "SELECT DISTINCT %s FROM t LIMIT %d", columnList("", partitions), maxPartitions+1)
	if err != nil {
		return all, err
	}
	if len(distinct) > maxPartitions {
		return all, fault.New(fault.LimitExceeded, "one statement can write to at most %d partitions; "+
			"partition by something coarser, or write in parts", maxPartitions)
	}
	if q, err = w.numbered(ctx, rows, distinct); err != nil {
		return all, err
	}
	split, err := w.write(ctx, q, staged{fields: fields, partitioned: true}, len(distinct) > 1)
	if err != nil {
		return split, err
	}
	for _, f := range split.files {
		if f.values, err = partitionValues(partitions, distinct[f.bucket]); err != nil {
			return split, err
		}
	}
	return split, checkRowCount(rowsIn(split.files), rowsIn(all.files))
}

// numbered appends to each row the index of its partition in distinct. It adds no column if there is only one
// partition.
func (w *Writer) numbered(ctx context.Context, rows *bind.Relation, distinct [][]any) (*plan.Query, error) {
	if len(distinct) == 1 {
		return w.query(ctx, inputs{"t": rows}, "SELECT * FROM t")
	}
	numbered := Values(SQLFields(w.table.PartitionFields()), nil)
	var same []string
	for _, p := range w.table.PartitionFields() {
		same = append(same, fmt.Sprintf("t.%s <=> p.%[1]s", quote(p.Name)))
	}
	numbered.Columns = append(numbered.Columns, bind.Column{Name: "govd$bucket", Type: types.Int})
	for i, row := range distinct {
		numbered.Rows = append(numbered.Rows, append(slices.Clip(row), int64(i)))
	}
	return w.query(ctx, inputs{"t": rows, "p": numbered}, "SELECT t.*, p.`govd$bucket` FROM t JOIN p ON %s", strings.Join(same, " AND "))
}

func partitionValues(partitions []lakehouse.Field, row []any) (map[string]string, error) {
	values := map[string]string{}
	for i, p := range partitions {
		var ok bool
		if values[p.Physical], ok = partitionText(row[i], SQLType(p.Type)); !ok {
			return nil, fault.New(fault.Data, "a value of the partition column %s cannot be written in the table's "+
				"log, which takes text, and years from 1 to 9999", personal.Of(p.Name))
		}
	}
	return values, nil
}

// checkRowCount fails unless the number of rows written is the number expected. It is the last defence against
// losing or duplicating rows while copying them.
func checkRowCount(written, expected int64) error {
	if written != expected {
		return fault.New(fault.Internal, "the rows written do not add up to the rows read, so nothing was committed")
	}
	return nil
}

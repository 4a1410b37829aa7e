package values

import (
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
	"github.com/parquet-go/parquet-go/compress/zstd"
	"github.com/parquet-go/parquet-go/encoding"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/govd/govd/internal/formats/parquet/fileschema"
	"github.com/govd/govd/internal/formats/parquet/lz4view"
)

// Rewrite writes a copy of the file in which some rows are edited. Every row keeps its position, and the
// schema is unchanged except by Loosen. The copy has exactly the original's size if it can be made to fit,
// and is larger otherwise. It has no bounds, page indexes, Bloom filters or key-value metadata that could
// retain an old value.
func (f *File) Rewrite(ctx context.Context, out *os.File, writer string, edits map[int64]func(*Row)) (size int64, err error) {
	defer func() { f.guard(recover(), &err) }()
	tight := &zstd.Codec{Level: zstd.SpeedBestCompression}
	attempts := []layout{{}, {codec: tight}, {codec: tight, plain: true}, {codec: &parquet.Uncompressed, plain: true}}
	for _, l := range append(attempts, attempts[1]) {
		if err := errors.Join(out.Truncate(0), rewind(out), f.encode(ctx, out, l, edits)); err != nil {
			return 0, err
		}
		if size, err = f.refit(out, writer); err != nil || size == f.Stored.Info().Size {
			break
		}
	}
	return size, errors.Join(err, rewind(out))
}

// Loosen lets a Flat leaf that the file declares required be NULL in the copy.
// Nothing but Rewrite may read the file afterwards.
func (f *File) Loosen(l *Leaf) {
	if l.Flat() && l.def == 0 {
		l.def, l.Steps[0].def, l.Steps[0].optional = 1, 1, true
		f.loosened = append(f.loosened, l)
	}
}

type optional struct{ parquet.Field }

func (optional) Optional() bool { return true }
func (optional) Required() bool { return false }

func rewind(f *os.File) error {
	_, err := f.Seek(0, io.SeekStart)
	return err
}

// layout is a way to encode a file. The zero value is the way that it was.
type layout struct {
	codec compress.Codec
	plain bool
}

type relaid struct {
	parquet.Field
	layout
}

func (l layout) apply(fields []parquet.Field) []parquet.Field {
	wrapped := make([]parquet.Field, len(fields))
	for i, field := range fields {
		wrapped[i] = relaid{field, l}
	}
	return wrapped
}

func (r relaid) Fields() []parquet.Field { return r.apply(r.Field.Fields()) }

func (r relaid) Compression() compress.Codec {
	if r.codec != nil {
		return r.codec
	}
	return r.Field.Compression()
}

func (r relaid) Encoding() encoding.Encoding {
	if !r.Leaf() {
		return nil
	}
	if was := r.Field.Encoding(); r.plain || was == nil || r.Type().Kind() == parquet.Boolean {
		return &parquet.Plain
	} else if was.Encoding() == format.PlainDictionary || was.Encoding() == format.RLE { //nolint:staticcheck // older writers still use it
		return &parquet.RLEDictionary
	}
	return r.Field.Encoding()
}

func (f *File) encode(ctx context.Context, out io.Writer, l layout, edits map[int64]func(*Row)) error {
	root := f.parquet.Root()
	w := parquet.NewWriter(out, parquet.NewSchema(root.Name(), relaidRoot{root, l, f.loosened}),
		parquet.DataPageVersion(1), parquet.DataPageStatistics(false), parquet.PageBufferSize(1<<20))
	var position int64
	batch := make([]parquet.Row, 512)
	for _, group := range f.parquet.RowGroups() {
		if group.NumRows() == 0 {
			continue
		}
		rows := group.Rows()
		var err error
		for n := 0; err == nil; {
			n, err = rows.ReadRows(batch)
			for i := range batch[:n] {
				for _, leaf := range f.loosened {
					at := slices.IndexFunc(batch[i], func(v parquet.Value) bool { return v.Column() == leaf.index })
					batch[i][at] = batch[i][at].Level(0, 1, leaf.index)
				}
				if edit := edits[position]; edit != nil {
					batch[i] = edited(batch[i], edit)
				}
				position++
			}
			if _, failed := w.WriteRows(batch[:n]); failed != nil || ctx.Err() != nil {
				err = errors.Join(failed, ctx.Err())
			}
		}
		if _ = rows.Close(); !errors.Is(err, io.EOF) {
			return err
		}
		if err := w.Flush(); err != nil {
			return err
		}
	}
	if position != f.Rows() {
		return errors.New("it has fewer rows than its footer says")
	}
	return w.Close()
}

type relaidRoot struct {
	parquet.Node
	layout
	loosened []*Leaf
}

func (r relaidRoot) Fields() []parquet.Field {
	fields := r.apply(r.Node.Fields())
	for i, field := range fields {
		if slices.ContainsFunc(r.loosened, func(l *Leaf) bool { return l.element.Name == field.Name() }) {
			fields[i] = optional{field}
		}
	}
	return fields
}

func edited(values parquet.Row, edit func(*Row)) parquet.Row {
	var row Row
	values.Range(func(_ int, leaf []parquet.Value) bool {
		row.leaves = append(row.leaves, slices.Clone(leaf))
		return true
	})
	edit(&row)
	return slices.Concat(row.leaves...)
}

// refit replaces a fresh copy's footer with a minimal one, and returns the copy's size. If there is room, it
// places the footer so that the copy has the original's size.
func (f *File) refit(out *os.File, writer string) (int64, error) {
	info, err := out.Stat()
	if err != nil {
		return 0, err
	}
	fresh, err := parquet.OpenFile(out, info.Size(), parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return 0, err
	}
	meta, original, end := *fresh.Metadata(), f.parquet.Metadata(), int64(len("PAR1"))
	meta.Schema, meta.CreatedBy, meta.ColumnOrders = slices.Clone(original.Schema), writer, nil
	for i := range meta.Schema {
		if slices.ContainsFunc(f.loosened, func(l *Leaf) bool { return l.element == &original.Schema[i] }) {
			meta.Schema[i].RepetitionType.V = format.Optional
		}
	}
	meta.KeyValueMetadata = fileschema.SparkNotes(original.KeyValueMetadata)
	for _, group := range meta.RowGroups {
		for i := range group.Columns {
			c := &group.Columns[i]
			c.ColumnIndexOffset, c.ColumnIndexLength, c.OffsetIndexOffset, c.OffsetIndexLength = 0, 0, 0, 0
			c.MetaData.Statistics = format.Statistics{NullCount: c.MetaData.Statistics.NullCount}
			c.MetaData.EncodingStats, c.MetaData.SizeStatistics = nil, format.SizeStatistics{}
			end = max(end, lz4view.ChunkStart(&c.MetaData)+c.MetaData.TotalCompressedSize)
		}
	}
	tail, err := thrift.Marshal(new(thrift.CompactProtocol), &meta)
	if err != nil {
		return 0, err
	}
	tail = append(binary.LittleEndian.AppendUint32(tail, uint32(len(tail))), "PAR1"...)
	size := max(f.Stored.Info().Size, end+int64(len(tail)))
	if err := out.Truncate(end); err != nil {
		return 0, err
	}
	_, err = out.WriteAt(tail, size-int64(len(tail)))
	return size, err
}

// Package droprows removes rows from a Parquet file at about the cost of copying it. Row groups and pages
// without a removed row are copied unchanged, unless their dictionary has entries that they do not use.
//
// The copy keeps no trace of the removed rows. It omits their dictionary entries, the statistics bounds that
// came from them, their row groups' Bloom filters, all page indexes, and any bytes that belong to no column.
package droprows

import (
	"bytes"
	"cmp"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/govd/govd/internal/formats/parquet/fileschema"
	"github.com/govd/govd/internal/formats/parquet/lz4view"
)

// ErrLayout says that the file is not understood well enough, and must be rewritten whole.
var ErrLayout = errors.New("the file's layout cannot be spliced")

const magic = "PAR1"

// Split writes to rest a copy of a file without some rows, given by position in
// order, and to taken a file of just those rows. Both have the file's schema.
func Split(ctx context.Context, in io.ReaderAt, size int64, rows []int64, rest, taken *os.File) (err error) {
	defer func() {
		if recover() != nil {
			err = ErrLayout // decoders panic on lengths that make no sense
		}
	}()
	file, meta, err := lz4view.Open(in, size)
	if err != nil {
		return ErrLayout
	}
	s := &splitter{in: in, size: size, leaves: leavesOf(file.Root()), outputs: [2]*output{{File: rest}, {File: taken}}}
	if s.hasLZ4Frames(meta) {
		// The engine cannot read LZ4 frames, so copy from the uncompressed view instead.
		s.in, s.size, meta = file, file.Size(), file.Metadata()
	}
	for _, o := range s.outputs {
		o.write([]byte(magic))
	}
	var first int64
	for _, group := range meta.RowGroups {
		n, _ := slices.BinarySearch(rows, first+group.NumRows)
		if err := cmp.Or(ctx.Err(), s.group(group, first, rows[:n])); err != nil {
			return err
		}
		first, rows = first+group.NumRows, rows[n:]
	}
	if len(rows) > 0 || first != file.NumRows() {
		return ErrLayout
	}
	return errors.Join(s.outputs[0].finish(*meta), s.outputs[1].finish(*meta))
}

// hasLZ4Frames reports whether the first column chunk has the LZ4 codec in the framing of early Arrow for Rust.
func (s *splitter) hasLZ4Frames(meta *format.FileMetaData) bool {
	if len(meta.RowGroups) == 0 || meta.RowGroups[0].Columns[0].MetaData.Codec != format.Lz4 {
		return false
	}
	m := &meta.RowGroups[0].Columns[0].MetaData
	raw, err := s.read(lz4view.ChunkStart(m), m.TotalCompressedSize)
	return err == nil && bytes.Contains(raw, []byte("\x04\x22\x4d\x18"))
}

func leavesOf(c *parquet.Column) (leaves []*parquet.Column) {
	if c.Leaf() {
		return []*parquet.Column{c}
	}
	for _, child := range c.Columns() {
		leaves = append(leaves, leavesOf(child)...)
	}
	return leaves
}

// The sides of a split, as places in an array.
const (
	kept = iota
	removed
)

type splitter struct {
	in      io.ReaderAt
	size    int64
	leaves  []*parquet.Column
	outputs [2]*output
	// raw and plain are buffers that each chunk and page reuse.
	raw, plain []byte
}

func (s *splitter) read(offset, length int64) ([]byte, error) {
	if offset < int64(len(magic)) || length < 0 || offset+length > s.size {
		return nil, ErrLayout
	}
	s.raw = slices.Grow(s.raw[:0], int(length))[:length]
	_, err := s.in.ReadAt(s.raw, offset)
	return s.raw, err
}

func (s *splitter) group(g format.RowGroup, first int64, rows []int64) error {
	if len(g.Columns) != len(s.leaves) {
		return ErrLayout
	}
	sides := [2]format.RowGroup{kept: {NumRows: g.NumRows - int64(len(rows)), SortingColumns: g.SortingColumns},
		removed: {NumRows: int64(len(rows))}}
	if g.NumRows == 0 {
		return nil
	}
	intact := make([]bool, len(g.Columns))
	for i, c := range g.Columns {
		m, start := c.MetaData, c.MetaData.DataPageOffset
		if m.DictionaryPageOffset > 0 {
			start = min(start, m.DictionaryPageOffset)
		}
		if c.FilePath != "" || c.EncryptedColumnMetadata != nil {
			return ErrLayout
		}
		raw, err := s.read(start, m.TotalCompressedSize)
		if err != nil {
			return err
		}
		parts, err := (&chunk{splitter: s, leaf: s.leaves[i], meta: m, rows: rows, next: first}).split(raw, first+g.NumRows)
		if err != nil {
			return err
		}
		intact[i] = parts[kept].intact
		for side, part := range parts {
			if sides[side].NumRows > 0 {
				sides[side].Columns = append(sides[side].Columns, s.outputs[side].add(part))
			}
		}
	}
	for i, c := range g.Columns {
		if m := c.MetaData; intact[i] && m.BloomFilterLength > 0 {
			filter, err := s.read(m.BloomFilterOffset, int64(m.BloomFilterLength))
			if err != nil {
				return err
			}
			s.outputs[kept].filters = append(s.outputs[kept].filters, bloom{&sides[kept].Columns[i].MetaData, slices.Clone(filter)})
		}
	}
	for side, group := range sides {
		if group.NumRows > 0 {
			s.outputs[side].groups = append(s.outputs[side].groups, group)
		}
	}
	return nil
}

// output is a file being written. After an error, it writes nothing more.
type output struct {
	*os.File
	at      int64
	groups  []format.RowGroup
	filters []bloom
	err     error
}

type bloom struct {
	of      *format.ColumnMetaData
	content []byte
}

func (o *output) write(content []byte) {
	if o.err == nil {
		_, o.err = o.Write(content)
	}
	o.at += int64(len(content))
}

func (o *output) add(p part) format.ColumnChunk {
	m, start := p.meta, o.at
	m.DictionaryPageOffset, m.DataPageOffset, m.TotalUncompressedSize = 0, start, 0
	for _, page := range p.pages {
		if page.Type == format.DictionaryPage {
			m.DictionaryPageOffset, m.DataPageOffset = start, start+int64(len(page.head)+len(page.body))
		}
		o.write(page.head)
		o.write(page.body)
		m.TotalUncompressedSize += int64(len(page.head)) + int64(page.UncompressedPageSize)
	}
	m.TotalCompressedSize = o.at - start
	return format.ColumnChunk{MetaData: m}
}

func (o *output) finish(meta format.FileMetaData) error {
	for _, f := range o.filters {
		f.of.BloomFilterOffset, f.of.BloomFilterLength = o.at, int32(len(f.content))
		o.write(f.content)
	}
	meta.NumRows, meta.RowGroups, meta.KeyValueMetadata = 0, o.groups, fileschema.SparkNotes(meta.KeyValueMetadata)
	for i := range o.groups {
		g := &o.groups[i]
		for _, c := range g.Columns {
			g.TotalByteSize, g.TotalCompressedSize = g.TotalByteSize+c.MetaData.TotalUncompressedSize,
				g.TotalCompressedSize+c.MetaData.TotalCompressedSize
		}
		first := g.Columns[0].MetaData
		g.Ordinal, g.FileOffset, meta.NumRows = int16(i), cmp.Or(first.DictionaryPageOffset, first.DataPageOffset), meta.NumRows+g.NumRows
	}
	tail, err := thrift.Marshal(new(thrift.CompactProtocol), &meta)
	o.write(append(binary.LittleEndian.AppendUint32(tail, uint32(len(tail))), magic...))
	return cmp.Or(err, o.err)
}

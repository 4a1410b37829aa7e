// Package lz4view opens Parquet files whose pages are compressed with LZ4.
//
// The Parquet library lacks the deprecated LZ4 codec, takes no codec from outside, and
// allocates without end on a damaged LZ4_RAW page. So it is shown a view of the file in
// which such columns are uncompressed: the file's own bytes, then a copy of each of
// their pages, which is inflated when it is read, and then a footer that points there.
package lz4view

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"io"
	"slices"
	"sort"
	"sync"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/govd/govd/internal/storage"
)

var errDamaged = errors.New("a page compressed with LZ4 is damaged")

// Open is parquet.OpenFile for files of any codec. It also returns the footer as it is
// stored: the offsets and the size that the opened file gives may be those of a view.
func Open(in io.ReaderAt, size int64, options ...parquet.FileOption) (*parquet.File, *format.FileMetaData, error) {
	options = append(options, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	file, err := parquet.OpenFile(in, size, options...)
	if err != nil {
		return nil, nil, err
	}
	stored := file.Metadata()
	if !slices.ContainsFunc(stored.RowGroups, func(g format.RowGroup) bool { return slices.ContainsFunc(g.Columns, usesLZ4) }) {
		return file, stored, nil
	}
	// The view needs the header of every such page, and fetching those one by one would take a request for each.
	for _, group := range stored.RowGroups {
		for _, c := range group.Columns {
			if usesLZ4(c) {
				storage.Expect(in, ChunkRange(&c.MetaData))
			}
		}
	}
	v := &view{}
	v.add(size, in)
	footer := *stored
	footer.RowGroups = slices.Clone(stored.RowGroups)
	for i := range footer.RowGroups {
		columns := slices.Clone(footer.RowGroups[i].Columns)
		for j := range columns {
			if !usesLZ4(columns[j]) {
				continue
			}
			if err := v.addChunk(in, &columns[j].MetaData); err != nil {
				return nil, nil, err
			}
		}
		footer.RowGroups[i].Columns = columns
	}
	tail, err := thrift.Marshal(new(thrift.CompactProtocol), &footer)
	if err != nil {
		return nil, nil, err
	}
	v.addBytes(append(binary.LittleEndian.AppendUint32(tail, uint32(len(tail))), "PAR1"...))
	file, err = parquet.OpenFile(v, v.size, options...)
	return file, stored, err
}

func usesLZ4(c format.ColumnChunk) bool {
	return c.MetaData.Codec == format.Lz4 || c.MetaData.Codec == format.Lz4Raw
}

// ChunkStart is the offset of a column chunk's first page. A writer gives 0 for a kind of page that the chunk lacks.
func ChunkStart(m *format.ColumnMetaData) int64 {
	if m.DictionaryPageOffset > 0 && (m.DataPageOffset == 0 || m.DictionaryPageOffset < m.DataPageOffset) {
		return m.DictionaryPageOffset
	}
	return m.DataPageOffset
}

// ChunkRange is where a column chunk's pages are.
func ChunkRange(m *format.ColumnMetaData) storage.Range {
	return storage.Range{Start: ChunkStart(m), End: ChunkStart(m) + m.TotalCompressedSize}
}

// addChunk appends the pages of a column chunk, and makes its metadata describe them.
func (v *view) addChunk(in io.ReaderAt, m *format.ColumnMetaData) error {
	at := ChunkStart(m)
	end, start := at+m.TotalCompressedSize, v.size
	m.DictionaryPageOffset, m.DataPageOffset = 0, start
	buffered := bufio.NewReader(nil)
	for at < end {
		rest := io.NewSectionReader(in, at, end-at)
		buffered.Reset(rest)
		var header format.PageHeader
		if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(buffered)).Decode(&header); err != nil {
			return err
		}
		read, _ := rest.Seek(0, io.SeekCurrent) // asking for the position cannot fail
		at += read - int64(buffered.Buffered())
		stored, plain := int64(header.CompressedPageSize), int64(header.UncompressedPageSize)
		if stored < 0 || at+stored > end || plain < 0 || plain > maxRatio*stored {
			return errDamaged
		}
		body := &page{header: header, stored: io.NewSectionReader(in, at, stored)}
		at += stored

		header.CompressedPageSize, header.CRC = header.UncompressedPageSize, 0
		head, err := thrift.Marshal(new(thrift.CompactProtocol), &header)
		if err != nil {
			return err
		}
		v.addBytes(head)
		v.add(plain, body)
		if header.Type == format.DictionaryPage {
			m.DictionaryPageOffset, m.DataPageOffset = start, v.size
		}
	}
	m.Codec, m.TotalCompressedSize = format.Uncompressed, v.size-start
	return nil
}

// page is the inflated body of a page. It is kept in memory until its last byte has been read.
type page struct {
	header format.PageHeader
	stored *io.SectionReader

	mu    sync.Mutex
	plain []byte
}

// ReadAt is asked only for bytes that the page has.
func (p *page) ReadAt(into []byte, offset int64) (n int, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.plain == nil {
		if p.plain, err = p.inflate(); err != nil {
			return 0, err
		}
	}
	if n = copy(into, p.plain[offset:]); int(offset)+n == len(p.plain) {
		p.plain = nil
	}
	return n, nil
}

func (p *page) inflate() ([]byte, error) {
	body, plain := make([]byte, p.stored.Size()), make([]byte, p.header.UncompressedPageSize)
	if _, err := p.stored.ReadAt(body, 0); err != nil {
		return nil, err
	}
	if p.header.CRC != 0 && uint32(p.header.CRC) != crc32.ChecksumIEEE(body) {
		return nil, errDamaged
	}
	// A data page of version 2 starts with its levels, which are never compressed.
	verbatim := 0
	if v2 := p.header.DataPageHeaderV2.V; p.header.Type == format.DataPageV2 {
		verbatim = int(v2.RepetitionLevelsByteLength) + int(v2.DefinitionLevelsByteLength)
		if v2.IsCompressed.Valid && !v2.IsCompressed.V {
			verbatim = len(plain)
		}
	}
	if verbatim < 0 || verbatim > min(len(body), len(plain)) || !Inflate(plain[verbatim:], body[verbatim:]) {
		return nil, errDamaged
	}
	copy(plain, body[:verbatim])
	return plain, nil
}

// view reads a list of parts as if they were concatenated into one file.
type view struct {
	parts []part
	size  int64
}

type part struct {
	start, end int64
	content    io.ReaderAt
}

func (v *view) add(size int64, content io.ReaderAt) {
	if size > 0 {
		v.parts, v.size = append(v.parts, part{v.size, v.size + size, content}), v.size+size
	}
}

func (v *view) addBytes(content []byte) { v.add(int64(len(content)), bytes.NewReader(content)) }

func (v *view) ReadAt(into []byte, offset int64) (n int, err error) {
	first := sort.Search(len(v.parts), func(i int) bool { return v.parts[i].end > offset })
	for _, p := range v.parts[first:] {
		at := offset + int64(n)
		wanted := into[n : n+int(min(int64(len(into)-n), p.end-at))]
		read, err := p.content.ReadAt(wanted, at-p.start)
		if n += read; read < len(wanted) {
			return n, err
		} else if n == len(into) {
			return n, nil
		}
	}
	return n, io.EOF
}

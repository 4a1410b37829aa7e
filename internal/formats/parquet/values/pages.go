package values

import (
	"bufio"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/govd/govd/internal/formats/parquet/lz4view"
)

// pageReader reads a column chunk's data pages, skipping the empty version 2 pages that Arrow leaves in a
// repeated column. The Parquet library panics on such a page, but only after moving past it, so reading can
// continue.
type pageReader struct {
	parquet.Pages
	file io.ReaderAt
	meta *format.ColumnMetaData
	// read counts the data pages so far.
	read int
}

func (f *File) pages(l *Leaf, group int) *pageReader {
	meta := &f.parquet.Metadata().RowGroups[group].Columns[l.index].MetaData
	return &pageReader{Pages: f.parquet.RowGroups()[group].ColumnChunks()[l.index].Pages(), file: f.parquet, meta: meta}
}

// dictionary gives a column chunk's dictionary, or nil, even if the chunk has no data page.
func (f *File) dictionary(l *Leaf, group int) (parquet.Dictionary, error) {
	pages := f.pages(l, group)
	defer pages.Close()
	if pages.meta.DictionaryPageOffset == 0 {
		return nil, nil
	}
	return pages.Pages.(*parquet.FilePages).ReadDictionary()
}

// next gives nil for an empty page.
func (r *pageReader) next() (parquet.Page, error) {
	r.read++
	defer func() {
		if cause := recover(); cause != nil && !r.wasEmpty() {
			panic(cause)
		}
	}()
	return r.ReadPage()
}

// wasEmpty reports whether the header of the last page read says that it has no values.
func (r *pageReader) wasEmpty() bool {
	in := bufio.NewReader(io.NewSectionReader(r.file, lz4view.ChunkStart(r.meta), r.meta.TotalCompressedSize))
	decoder := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(in))
	for left := r.read; ; {
		var header format.PageHeader
		if decoder.Decode(&header) != nil {
			return false
		}
		if header.Type != format.DictionaryPage {
			if left--; left == 0 {
				return header.Type == format.DataPageV2 && header.DataPageHeaderV2.V.NumValues == 0
			}
		}
		if _, err := in.Discard(int(header.CompressedPageSize)); err != nil {
			return false
		}
	}
}

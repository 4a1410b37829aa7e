package values

import (
	"bufio"
	"context"
	"io"

	"github.com/parquet-go/parquet-go/encoding/thrift"
	"github.com/parquet-go/parquet-go/format"

	"github.com/govd/govd/internal/formats/parquet/lz4view"
)

// indexBytes is the most that a value takes in a page that uses a dictionary.
const indexBytes = 4

// BulkText returns the leaves whose values are worth having another Parquet reader go through, each with the stored
// names that lead to it. They are strings and binaries outside lists, maps and variants, with too many bytes to be
// mostly repeats of a dictionary's entries.
func (f *File) BulkText() map[*Leaf][]string {
	bulk := map[*Leaf][]string{}
	for _, l := range f.Leaves {
		if !l.Text || l.rep > 0 || l.IsVariant() || l.element.Type.V != format.ByteArray {
			continue
		}
		for _, group := range f.footer.RowGroups {
			if m := group.Columns[l.index].MetaData; m.TotalUncompressedSize > indexBytes*m.NumValues {
				bulk[l] = m.PathInSchema
			}
		}
	}
	return bulk
}

// MatchDictionaries is Match for only the dictionaries of a leaf from BulkText. They can hold entries that no row
// uses, which no other reader shows. An entry is taken for unused if only pages after a plain one use it.
func (f *File) MatchDictionaries(ctx context.Context, l *Leaf, test func([]byte) bool, visit Visit) error {
	return f.eachGroup(nil, func(group int, first int64, _ []int64) error {
		meta := &f.parquet.Metadata().RowGroups[group].Columns[l.index].MetaData
		in := bufio.NewReader(io.NewSectionReader(f.parquet, lz4view.ChunkStart(meta), meta.TotalCompressedSize))
		var header format.PageHeader
		if err := thrift.NewDecoder(new(thrift.CompactProtocol).NewReader(in)).Decode(&header); err != nil {
			return err
		} else if header.Type != format.DictionaryPage {
			return nil
		}
		return f.matchChunk(ctx, l, group, first, true, test, visit)
	})
}

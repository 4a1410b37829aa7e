package values

import (
	"cmp"
	"context"
	"slices"

	"github.com/govd/govd/internal/formats/parquet/lz4view"
	"github.com/govd/govd/internal/storage"
)

// footerGuess is enough for most footers. A longer one takes a second request.
const footerGuess = 64 << 10

// ByRanges returns a context in which a file that is opened in an object store fetches only its footer and the column
// chunks that are read. It is for searches: a file that will be rewritten is better fetched whole.
func ByRanges(ctx context.Context) context.Context {
	return storage.ByRanges(ctx, storage.FirstRange{Bytes: footerGuess, FromEnd: true})
}

func (f *File) expectChunk(l *Leaf, group int) {
	storage.Expect(f.Stored, lz4view.ChunkRange(&f.footer.RowGroups[group].Columns[l.index].MetaData))
}

// ExpectRows says that the chosen leaves of some rows, which must be in order, are about to be read. Adjacent column
// chunks are then fetched together.
func (f *File) ExpectRows(rows []int64, chosen func(*Leaf) bool) {
	columns := f.columnsOf(chosen)
	// An error here is met again by the reading.
	_ = f.eachGroup(rows, func(group int, _ int64, _ []int64) error {
		for i, c := range f.footer.RowGroups[group].Columns {
			if columns[i] {
				storage.Expect(f.Stored, lz4view.ChunkRange(&c.MetaData))
			}
		}
		return nil
	})
}

// ExpectText says that all Text leaves and the Slack are about to be read: everything but the other leaves' chunks.
func (f *File) ExpectText() {
	text := f.columnsOf(func(l *Leaf) bool { return l.Text })
	var skipped []storage.Range
	for _, group := range f.footer.RowGroups {
		for i, c := range group.Columns {
			if !text[i] {
				skipped = append(skipped, lz4view.ChunkRange(&c.MetaData))
			}
		}
	}
	slices.SortFunc(skipped, func(a, b storage.Range) int { return cmp.Compare(a.Start, b.Start) })
	var at int64
	for _, r := range append(skipped, storage.Range{Start: f.Stored.Info().Size}) {
		storage.Expect(f.Stored, storage.Range{Start: at, End: r.Start})
		at = max(at, r.End)
	}
}

// columnsOf returns the positions of the columns that hold the chosen leaves. A variant has several.
func (f *File) columnsOf(chosen func(*Leaf) bool) map[int]bool {
	columns := map[int]bool{}
	for _, l := range f.Leaves {
		if !chosen(l) {
			continue
		}
		columns[l.index] = true
		if l.variant != nil {
			for _, part := range l.variant.all {
				columns[part.index] = true
			}
		}
	}
	return columns
}

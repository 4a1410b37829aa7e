package values

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/govd/govd/internal/formats/parquet/lz4view"
)

// Visit is given a value that is not null, and its row's position from 0. The
// text is good only during the call.
type Visit func(row int64, text []byte)

// Match visits the values for which test returns true. Each dictionary entry is tested only once. A matching
// entry that no row uses is visited with row -1.
func (f *File) Match(ctx context.Context, l *Leaf, test func([]byte) bool, visit Visit) error {
	if l.IsVariant() {
		return f.matchVariants(ctx, l, test, visit)
	}
	return f.eachGroup(nil, func(group int, first int64, _ []int64) error {
		return f.matchChunk(ctx, l, group, first, false, test, visit)
	})
}

// matchChunk is Match for one row group. If dictionaryOnly is set, it stops at the first page that does not use the
// dictionary, and fetches no more than it reads.
func (f *File) matchChunk(ctx context.Context, l *Leaf, group int, first int64, dictionaryOnly bool,
	test func([]byte) bool, visit Visit) error {
	var entry func(int) []byte
	var passes, used []bool
	var anyPasses bool
	testEntries := func(d parquet.Dictionary) {
		entry = texts(l, d.Page().Data())
		passes, used = make([]bool, d.Len()), make([]bool, d.Len())
		for i := range passes {
			passes[i] = test(entry(i))
		}
		anyPasses = slices.Contains(passes, true)
	}
	if !dictionaryOnly {
		f.expectChunk(l, group)
	}
	err := f.eachPage(ctx, l, group, first, func(p page) bool {
		if p.Dictionary() == nil {
			if dictionaryOnly {
				return false
			}
			text := texts(l, p.Data())
			p.each(l, func(row int64, i int) {
				if value := text(i); test(value) {
					visit(row, value)
				}
			})
			return true
		}
		if entry == nil {
			testEntries(p.Dictionary())
		}
		if data := p.Data(); anyPasses {
			indexes := data.Int32()
			p.each(l, func(row int64, i int) {
				if at := indexes[i]; passes[at] {
					used[at] = true
					visit(row, entry(int(at)))
				}
			})
		}
		return true
	})
	if err == nil && entry == nil {
		// No page uses the dictionary, if there is one.
		var d parquet.Dictionary
		if d, err = f.dictionary(l, group); err == nil && d != nil {
			testEntries(d)
		}
	}
	for i := range passes {
		if err == nil && passes[i] && !used[i] {
			visit(-1, entry(i))
		}
	}
	return err
}

// Read visits the values of the given rows, which must be in ascending order. If rows is nil, it reads every
// row.
func (f *File) Read(ctx context.Context, l *Leaf, rows []int64, visit Visit) error {
	if l.IsVariant() {
		return f.readVariants(ctx, l, rows, func(row int64, text []byte, _ *assembler) {
			if text != nil {
				visit(row, text)
			}
		})
	}
	return f.eachGroup(rows, func(group int, first int64, rows []int64) error {
		return f.read(ctx, l, group, first, rows, visit)
	})
}

func (f *File) read(ctx context.Context, l *Leaf, group int, first int64, rows []int64, visit Visit) error {
	all := rows == nil
	f.expectChunk(l, group)
	return f.eachPage(ctx, l, group, first, func(p page) bool {
		if !all && rows[0] >= p.next {
			return true
		}
		data, text := p.Data(), texts(l, p.Data())
		if d := p.Dictionary(); d != nil {
			entry, indexes := texts(l, d.Page().Data()), data.Int32()
			text = func(i int) []byte { return entry(int(indexes[i])) }
		}
		p.each(l, func(row int64, i int) {
			for len(rows) > 0 && rows[0] < row {
				rows = rows[1:]
			}
			if all || len(rows) > 0 && rows[0] == row {
				visit(row, text(i))
			}
		})
		// The last row of a page may go on in the next.
		for len(rows) > 0 && rows[0] < p.next-int64(min(l.rep, 1)) {
			rows = rows[1:]
		}
		return all || len(rows) > 0
	})
}

// eachGroup visits the row groups that hold any of the rows, or every row group if rows is nil.
func (f *File) eachGroup(rows []int64, visit func(group int, first int64, rows []int64) error) (err error) {
	defer func() { f.guard(recover(), &err) }()
	var first int64
	for i, group := range f.parquet.Metadata().RowGroups {
		n, _ := slices.BinarySearch(rows, first+group.NumRows)
		if rows == nil || n > 0 {
			if err := visit(i, first, rows[:n]); err != nil {
				return err
			}
		}
		first, rows = first+group.NumRows, rows[n:]
	}
	return nil
}

// page is a data page. first is the first row to start in it, and next the first
// to start after it.
type page struct {
	parquet.Page
	first, next int64
}

func (f *File) eachPage(ctx context.Context, l *Leaf, group int, first int64, visit func(page) bool) error {
	rowGroup := f.parquet.RowGroups()[group]
	if rowGroup.NumRows() == 0 {
		return nil
	}
	pages := f.pages(l, group)
	defer pages.Close()
	for end := first + rowGroup.NumRows(); ctx.Err() == nil; {
		next, err := pages.next()
		switch {
		case errors.Is(err, io.EOF) && first == end:
			return nil
		case err != nil:
			return err
		case next == nil:
			continue
		}
		p := page{next, first, first + next.NumRows()}
		more := visit(p)
		if parquet.Release(next); !more {
			return nil
		}
		first = p.next
	}
	return ctx.Err()
}

// each visits the values that are not null, by row and place in the page's data.
func (p page) each(l *Leaf, visit func(row int64, i int)) {
	if l.rep == 0 && p.NumNulls() == 0 {
		for i := range int(p.NumValues()) {
			visit(p.first+int64(i), i)
		}
		return
	}
	row, i, repetitions := p.first-1, 0, p.RepetitionLevels()
	for at, definition := range p.DefinitionLevels() {
		if l.rep == 0 || repetitions[at] == 0 {
			row++
		}
		if definition == l.def {
			visit(row, i)
			i++
		}
	}
}

// Slack returns the bytes that belong to no column chunk: the footer with its
// statistics, page indexes, and anything hidden between.
func (f *File) Slack() ([]byte, error) {
	var chunks [][2]int64
	for _, group := range f.footer.RowGroups {
		for _, c := range group.Columns {
			start := lz4view.ChunkStart(&c.MetaData)
			chunks = append(chunks, [2]int64{start, start + c.MetaData.TotalCompressedSize})
		}
	}
	slices.SortFunc(chunks, func(a, b [2]int64) int { return cmp.Compare(a[0], b[0]) })
	var slack bytes.Buffer
	var at int64
	for _, c := range append(chunks, [2]int64{f.Stored.Info().Size, 0}) {
		if _, err := slack.ReadFrom(io.NewSectionReader(f.Stored, at, max(c[0]-at, 0))); err != nil {
			return nil, err
		}
		at = max(at, c[1])
	}
	return slack.Bytes(), nil
}

// MayHaveValues is false if the footer counts only nulls in a leaf.
func (f *File) MayHaveValues(l *Leaf) bool {
	for _, group := range f.parquet.Metadata().RowGroups {
		if m := group.Columns[l.index].MetaData; m.NumValues > m.Statistics.NullCount {
			return true
		}
	}
	return false
}

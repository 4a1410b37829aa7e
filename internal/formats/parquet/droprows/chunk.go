package droprows

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"
)

// part is the share of a column chunk that goes to one side of the split: the kept rows or the removed rows.
type part struct {
	meta  format.ColumnMetaData
	pages []page
	// intact is set if the chunk is as it was.
	intact bool
}

// chunk splits one column of one row group.
type chunk struct {
	*splitter
	leaf *parquet.Column
	meta format.ColumnMetaData
	// rows are to be removed, and next is the first row not yet reached.
	rows []int64
	next int64

	// entries is the dictionary, once it is needed.
	entries [][]byte
	// bounded is cleared if a bound of the chunk may have come from a removed value.
	bounded bool
}

// piece is a data page for one side of the split. It is copied unchanged unless cells is set, in which case
// it is encoded again.
type piece struct {
	page
	cells *cells
}

func (c *chunk) split(raw []byte, end int64) (parts [2]part, err error) {
	pages, err := parsePages(raw)
	if err != nil {
		return parts, err
	}
	m := c.meta
	clean := format.ColumnMetaData{Type: m.Type, Encoding: m.Encoding, PathInSchema: m.PathInSchema, Codec: m.Codec}
	parts[kept].meta, parts[removed].meta = clean, clean
	nulls, err := c.countNulls(pages)
	if err != nil {
		return parts, err
	}
	spare, err := c.hasSpareEntries(pages)
	if err != nil {
		return parts, err
	}
	if parts[kept].intact = len(c.rows) == 0 && !spare; parts[kept].intact {
		parts[kept].pages, parts[kept].meta.NumValues, parts[kept].meta.Statistics = pages, m.NumValues, m.Statistics
		parts[kept].meta.Statistics.NullCount, parts[kept].meta.EncodingStats = nulls, m.EncodingStats
		return parts, nil
	}
	var dictionary *page
	if len(pages) > 0 && pages[0].Type == format.DictionaryPage {
		dictionary, pages = &pages[0], pages[1:]
		if c.entries, err = c.decodeDictionary(*dictionary); err != nil {
			return parts, err
		}
	}
	c.bounded = m.Type != format.Boolean && !spare
	pieces, err := c.cut(pages)
	if err != nil || c.next != end {
		return parts, cmp.Or(err, ErrLayout)
	}
	for side := range parts {
		if err := c.assemble(&parts[side], dictionary, pieces[side]); err != nil {
			return parts, err
		}
	}
	for _, p := range pieces[removed] {
		parts[removed].meta.Statistics.NullCount += int64(p.cells.nulls())
	}
	if c.bounded {
		parts[kept].meta.Statistics = m.Statistics
	}
	parts[kept].meta.Statistics.NullCount, parts[kept].meta.Statistics.DistinctCount = nulls-parts[removed].meta.Statistics.NullCount, 0
	if parts[kept].meta.NumValues+parts[removed].meta.NumValues != m.NumValues {
		return parts, ErrLayout
	}
	return parts, nil
}

// hasSpareEntries reports whether the dictionary has entries that the chunk does not use. Arrow gives every
// row group a column's whole dictionary, so such an entry may be the value of a removed row.
func (c *chunk) hasSpareEntries(pages []page) (bool, error) {
	if len(pages) == 0 || pages[0].Type != format.DictionaryPage {
		return false, nil
	}
	spare := int(pages[0].DictionaryPageHeader.V.NumValues)
	if spare > int(pages[0].UncompressedPageSize) {
		return false, ErrLayout
	}
	used := make([]bool, spare)
	for _, p := range pages[1:] {
		if _, encoding := p.layout(); spare == 0 || !isDictionary(encoding) {
			continue
		}
		all, err := c.decode(p, true)
		if err != nil {
			return false, err
		}
		for _, index := range all.indexes {
			if !used[index] {
				if used[index], spare = true, spare-1; spare == 0 {
					break
				}
			}
		}
	}
	return spare > 0, nil
}

// countNulls returns the chunk's number of nulls. It decodes the pages only if the footer may lack that
// count, since an absent count reads as 0.
func (c *chunk) countNulls(pages []page) (nulls int64, err error) {
	s := c.meta.Statistics
	if s.NullCount > 0 || c.leaf.MaxDefinitionLevel() == 0 || c.leaf.MaxRepetitionLevel() == 0 && (s.MaxValue != nil || s.Max != nil) {
		return s.NullCount, nil
	}
	for _, p := range pages {
		if p.Type != format.DictionaryPage {
			cells, err := c.decode(p, false)
			if err != nil {
				return 0, err
			}
			nulls += int64(cells.nulls())
		}
	}
	return nulls, nil
}

// cut divides the data pages between the two sides. It decodes only the pages that have a removed row or use
// the dictionary. In a repeated column it decodes all pages, to find where rows start.
func (c *chunk) cut(pages []page) (pieces [2][]piece, err error) {
	for _, p := range pages {
		count, encoding := p.layout()
		if count == 0 {
			continue // Arrow writes such pages, but cannot read one that has lost its neighbours
		}
		from, _ := slices.BinarySearch(c.rows, c.next)
		if c.leaf.MaxRepetitionLevel() == 0 && !isDictionary(encoding) && (from == len(c.rows) || c.rows[from] >= c.next+int64(count)) {
			pieces[kept], c.next = append(pieces[kept], piece{page: p}), c.next+int64(count)
			continue
		}
		all, err := c.decode(p, true)
		if err != nil {
			return pieces, err
		}
		sides := c.part(all)
		if sides[removed].count == 0 {
			pieces[kept] = append(pieces[kept], piece{p.with(all.indexes), nil})
			continue
		}
		c.checkBounds(sides[removed])
		for side, cells := range sides {
			if cells.count > 0 {
				pieces[side] = append(pieces[side], piece{p.with(cells.indexes), cells})
			}
		}
	}
	return pieces, nil
}

// part sorts a page's cells by side, a run at a time. A row may have begun in the page before.
func (c *chunk) part(all *cells) (sides [2]*cells) {
	sides = [2]*cells{all.empty(), all.empty()}
	ahead, _ := slices.BinarySearch(c.rows, c.next-1)
	side, start, value := kept, 0, 0
	for i := range all.count {
		if all.repetitions == nil || all.repetitions[i] == 0 {
			c.next++
		}
		for ahead < len(c.rows) && c.rows[ahead] < c.next-1 {
			ahead++
		}
		now := kept
		if ahead < len(c.rows) && c.rows[ahead] == c.next-1 {
			now = removed
		}
		if now != side {
			if start == 0 {
				sides[kept].reserve(all)
			}
			value, side, start = sides[side].take(all, start, i, value), now, i
		}
	}
	if start > 0 || side == removed {
		sides[side].take(all, start, all.count, value)
	}
	return sides
}

// checkBounds clears c.bounded if the chunk's minimum or maximum may come from a removed value. It allows for
// a writer that truncated a long bound and changed its last character.
func (c *chunk) checkBounds(gone *cells) {
	s, values := c.meta.Statistics, gone.each()
	for _, index := range gone.indexes {
		values = append(values, c.entries[index])
	}
	for _, value := range values {
		if c.meta.Type == format.ByteArray {
			value = value[lengthBytes:]
		}
		for _, bound := range [][]byte{s.Min, s.Max, s.MinValue, s.MaxValue} {
			const longestCharacter = 4
			cutShort := len(bound) < len(value) && len(bound) > 0 && bytes.HasPrefix(value, bound[:max(len(bound)-longestCharacter, 0)])
			c.bounded = c.bounded && !cutShort && (bound == nil || !bytes.Equal(value, bound))
		}
	}
}

// assemble encodes one side's pages, behind a dictionary of just the entries that they use.
func (c *chunk) assemble(p *part, dictionary *page, pieces []piece) error {
	used := make([]bool, len(c.entries))
	for _, piece := range pieces {
		for _, index := range piece.indexes {
			used[index] = true
		}
	}
	var entries []byte
	renumbered, count := make([]int32, len(used)), int32(0)
	for i, entry := range c.entries {
		if renumbered[i] = count; used[i] {
			entries, count = append(entries, entry...), count+1
		}
	}
	shrunk := int(count) < len(used)
	if dictionary != nil && !shrunk {
		p.pages = append(p.pages, *dictionary)
	} else if count > 0 {
		fresh, err := c.encodeDictionary(*dictionary, entries, count)
		if p.pages = append(p.pages, fresh); err != nil {
			return err
		}
	}
	for _, piece := range pieces {
		var err error
		if _, encoding := piece.layout(); piece.cells == nil && shrunk && isDictionary(encoding) {
			piece.cells, err = c.decode(piece.page, true)
		}
		if err == nil && piece.cells != nil {
			for i, index := range piece.cells.indexes {
				piece.cells.indexes[i] = renumbered[index]
			}
			piece.page, err = c.encode(piece.page, piece.cells)
		}
		if err != nil {
			return err
		}
		values, encoding := piece.layout()
		if p.pages, p.meta.NumValues = append(p.pages, piece.page),
			p.meta.NumValues+int64(values); !slices.Contains(p.meta.Encoding, encoding) {
			p.meta.Encoding = append(slices.Clip(p.meta.Encoding), encoding)
		}
	}
	return nil
}

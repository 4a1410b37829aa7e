package values

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
)

// Preview is one column of a row, on which edits can be tried.
type Preview struct {
	file   *File
	column string
	row    Row
}

// Previews reads one column of some rows, given in order. It gives none for a column that holds a variant.
func (f *File) Previews(ctx context.Context, column string, rows []int64) (map[int64]*Preview, error) {
	leaves := slices.DeleteFunc(slices.Clone(f.Leaves), func(l *Leaf) bool { return l.Column != column })
	if len(rows) == 0 || len(leaves) == 0 || slices.ContainsFunc(leaves, func(l *Leaf) bool { return l.metadata != nil }) {
		return nil, nil
	}
	previews := make(map[int64]*Preview, len(rows))
	for _, row := range rows {
		previews[row] = &Preview{f, column, Row{leaves: make([][]parquet.Value, leaves[len(leaves)-1].index+1)}}
	}
	for _, l := range leaves {
		err := f.eachGroup(rows, func(group int, first int64, _ []int64) (failed error) {
			f.expectChunk(l, group)
			err := f.eachPage(ctx, l, group, first, func(p page) bool {
				values, row := make([]parquet.Value, p.NumValues()), p.first-1
				if n, err := p.Values().ReadValues(values); n < len(values) {
					failed = errors.Join(io.ErrUnexpectedEOF, err)
					return false
				}
				for _, v := range values {
					if v.RepetitionLevel() == 0 {
						row++
					}
					if preview := previews[row]; preview != nil {
						preview.row.leaves[l.index] = append(preview.row.leaves[l.index], v.Clone())
					}
				}
				return true
			})
			return errors.Join(err, failed)
		})
		if err != nil {
			return nil, err
		}
	}
	return previews, nil
}

// Texts gives the values that a leaf would have after some Drop or Rewrite edits.
func (p *Preview) Texts(l *Leaf, edits []Edit) (texts [][]byte) {
	var row Row
	for _, values := range p.row.leaves {
		row.leaves = append(row.leaves, slices.Clone(values))
	}
	for _, e := range edits {
		p.file.Apply(&row, p.column, e)
	}
	for _, v := range row.leaves[l.index] {
		if !v.IsNull() {
			texts = append(texts, valueText(l, v))
		}
	}
	return texts
}

package values

import (
	"bytes"
	"context"
	"errors"
	"io"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/variant"
)

// matchVariants is Match for a variant. Two more kinds of match are visited with row -1: a field name in a
// variant's metadata that its value does not use, and a scalar in an unused dictionary entry of any of its
// columns.
func (f *File) matchVariants(ctx context.Context, l *Leaf, test func([]byte) bool, visit Visit) error {
	var metadata []byte
	var passing [][]byte // of the names in that metadata
	err := f.readVariants(ctx, l, nil, func(row int64, text []byte, a *assembler) {
		if text != nil && test(text) {
			visit(row, text)
		}
		if !bytes.Equal(metadata, a.metadata) {
			metadata, passing = a.metadata, nil
			for _, name := range a.names.Strings {
				if test([]byte(name)) {
					passing = append(passing, []byte(name))
				}
			}
		}
		for _, name := range passing {
			if !bytes.Contains(text, name) {
				visit(-1, name)
			}
		}
	})
	for _, column := range l.variant.all {
		if err != nil || !column.Text {
			continue
		}
		err = f.eachUnused(ctx, column, func(entry []byte) {
			each := func(text string, _ bool) {
				if test([]byte(text)) {
					visit(-1, []byte(text))
				}
			}
			if column == l.metadata {
				names, _ := variant.DecodeMetadata(entry) // it is also searched as it is
				for _, name := range names.Strings {
					each(name, true)
				}
			} else if decoded, err := variant.Decode(anyNames(), entry); err == nil && column.element.Name == "value" {
				eachScalar(decoded, each)
			}
			each(string(entry), true)
		})
	}
	return err
}

// eachUnused visits the entries of a column's dictionaries that no row uses.
func (f *File) eachUnused(ctx context.Context, column *Leaf, visit func(entry []byte)) error {
	return f.Match(ctx, column, func([]byte) bool { return true }, func(row int64, entry []byte) {
		if row < 0 {
			visit(entry)
		}
	})
}

// readVariants visits the variants of the given rows, or of every row if rows is nil. The text of a variant
// null is nil.
func (f *File) readVariants(ctx context.Context, l *Leaf, rows []int64, visit func(row int64, text []byte, from *assembler)) error {
	all := l.variant.all
	a := &assembler{leaf: l, columns: make([][]parquet.Value, all[len(all)-1].index+1)}
	return f.eachGroup(rows, func(group int, first int64, rows []int64) error {
		end := first + f.parquet.RowGroups()[group].NumRows()
		if rows != nil {
			end = rows[len(rows)-1] + 1
		}
		cursors := make([]rowCursor, len(all))
		for i, column := range all {
			f.expectChunk(column, group)
			cursors[i].pages = f.pages(column, group)
			defer cursors[i].pages.Close()
		}
		for row := first; row < end && ctx.Err() == nil; row++ {
			for i, column := range all {
				var err error
				if a.columns[column.index], err = cursors[i].next(); err != nil {
					return err
				}
			}
			if rows != nil && rows[0] != row {
				continue
			}
			for len(rows) > 0 && rows[0] == row {
				rows = rows[1:]
			}
			for a.more() {
				if s, _, err := a.next(); err != nil {
					return err
				} else if s != nil {
					visit(row, s.text(), a)
				}
			}
		}
		return ctx.Err()
	})
}

// rowCursor reads a column chunk row by row, with the levels of its values.
type rowCursor struct {
	pages *pageReader
	// values have been read and not yet given. They point into pages, which are therefore left to the garbage collector.
	values []parquet.Value
	ended  bool
}

func (c *rowCursor) next() ([]parquet.Value, error) {
	for n := 1; ; n++ {
		// A row may go on in the next page.
		for len(c.values) <= n && !c.ended {
			if err := c.readPage(); err != nil {
				return nil, err
			}
		}
		if len(c.values) == 0 {
			return nil, io.ErrUnexpectedEOF
		}
		if n == len(c.values) || c.values[n].RepetitionLevel() == 0 {
			row := c.values[:n:n]
			c.values = c.values[n:]
			return row, nil
		}
	}
}

func (c *rowCursor) readPage() error {
	p, err := c.pages.next()
	if c.ended = errors.Is(err, io.EOF); c.ended {
		return nil
	} else if err != nil || p == nil {
		return err
	}
	read := len(c.values)
	c.values = append(c.values, make([]parquet.Value, p.NumValues())...)
	for values := p.Values(); read < len(c.values); {
		n, err := values.ReadValues(c.values[read:])
		if read += n; read < len(c.values) && (err != nil || n == 0) {
			return io.ErrUnexpectedEOF
		}
	}
	return nil
}

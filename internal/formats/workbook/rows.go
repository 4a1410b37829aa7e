package workbook

import (
	"encoding/xml"
	"errors"
	"io"
	"iter"
	"strconv"

	"github.com/xuri/excelize/v2"

	"github.com/govd/govd/internal/fault"
)

const (
	// MaxColumns is the last column that may have a value.
	MaxColumns = 2000
	// maxText bounds a sheet's values together, since any number of cells can share one long text.
	maxText    = 1 << 30
	maxNesting = 32
)

// Row is a non-empty row of a sheet. Cells ends at the last cell that has a value.
type Row struct {
	// Number is as Excel shows it, from 1.
	Number int
	Cells  []Cell
}

// Cell is a value as text. A date is 2025-01-31, perhaps with 08:00:00.
type Cell struct {
	Text string
	// Numeric is set for a number, which is spelled as in JSON.
	Numeric bool
}

// Rows gives a sheet's rows in order, and ends after the first error.
func (b *Book) Rows(sheet string) iter.Seq2[Row, error] {
	return func(yield func(Row, error) bool) {
		rows, err := b.newRowReader(sheet)
		for err == nil {
			var row Row
			if row, err = rows.next(); err == nil && len(row.Cells) > 0 && !yield(row, nil) {
				return
			}
		}
		if !errors.Is(err, io.EOF) {
			yield(Row{}, err)
		}
	}
}

// rowReader reads a sheet with two readers in step. The excelize library gives each cell's stored value, but
// not its type or format, and it mistakes damaged XML for the end of the sheet. An XML decoder, which runs
// one row ahead, makes up for both.
type rowReader struct {
	book   *Book
	markup *xml.Decoder
	depth  int
	values *excelize.Rows
	// number is the last row that markup has read, and reached the last row that values has read.
	number, reached int
	textLeft        int
}

func (b *Book) newRowReader(sheet string) (_ *rowReader, err error) {
	defer guard(&err)
	content, err := b.openSheet(sheet)
	if err != nil {
		return nil, errDamaged
	}
	values, err := b.file.Rows(sheet)
	if err != nil {
		return nil, errDamaged
	}
	return &rowReader{book: b, markup: xml.NewDecoder(content), values: values, textLeft: maxText}, nil
}

// cellMarkup is what a sheet says of a cell besides its value.
type cellMarkup struct {
	column, style int
	kind          string
	// stored is set if the cell has a value, and formula if it has a formula.
	stored, formula bool
	// shared is the cell's index into the workbook's shared strings, as written.
	shared string
}

func (r *rowReader) next() (row Row, err error) {
	defer guard(&err)
	cells, err := r.nextMarkup()
	if err != nil {
		return row, err
	}
	row.Number = r.number
	for _, c := range cells {
		if c.column > MaxColumns {
			return row, fault.New(fault.LimitExceeded, "row %d has more than %d columns", row.Number, MaxColumns)
		} else if !c.stored && c.kind != "str" {
			name, _ := excelize.CoordinatesToCellName(c.column, row.Number)
			return row, fault.New(fault.Invalid, "the formula in %s has never been calculated; "+
				"open the workbook in a spreadsheet, and save it", name)
		}
	}
	var stored []string
	for ; r.reached < row.Number; r.reached++ {
		if !r.values.Next() {
			return row, errDamaged
		}
		if stored, err = r.values.Columns(excelize.Options{RawCellValue: true}); err != nil {
			return row, errDamaged
		}
	}
	for _, c := range cells {
		if c.column > len(stored) || stored[c.column-1] == "" {
			if c.kind == "s" && !r.book.hasSharedText(c.shared) {
				return row, errDamaged
			}
			continue
		}
		cell := r.book.spell(stored[c.column-1], c.kind, c.style)
		if r.textLeft -= len(cell.Text) + c.column - len(row.Cells); r.textLeft < 0 {
			return row, fault.New(fault.LimitExceeded, "its cells hold more than 1 GiB; save it as CSV")
		}
		row.Cells = append(append(row.Cells, make([]Cell, c.column-1-len(row.Cells))...), cell)
	}
	return row, nil
}

func (b *Book) hasSharedText(place string) bool {
	n, err := strconv.Atoi(place)
	return err == nil && n >= 0 && b.file.SharedStrings != nil && n < len(b.file.SharedStrings.SI)
}

// nextMarkup reads a row, and gives those of its cells that have a value or a formula.
func (r *rowReader) nextMarkup() (cells []cellMarkup, err error) {
	var cell cellMarkup
	var element string
	for {
		token, err := r.markup.Token()
		if errors.Is(err, io.EOF) {
			return nil, io.EOF
		} else if err != nil {
			return nil, errDamaged
		}
		switch token := token.(type) {
		case xml.StartElement:
			r.depth, element = r.depth+1, token.Name.Local
			if r.depth > maxNesting || !r.start(token, &cell) {
				return nil, errDamaged
			}
		case xml.CharData:
			if cell.stored = cell.stored || element == "v" || element == "t"; element == "v" && cell.kind == "s" {
				cell.shared = string(token)
			}
		case xml.EndElement:
			r.depth, element = r.depth-1, ""
			if token.Name.Local == "row" && r.depth == rowDepth-1 {
				return cells, nil
			} else if token.Name.Local == "c" && r.depth == rowDepth && (cell.stored || cell.formula) {
				cells = append(cells, cell)
			}
		}
	}
}

// rowDepth is that of worksheet/sheetData/row.
const rowDepth = 3

// start takes in an opening tag. It reports whether rows and cells are still in order, as the format requires.
func (r *rowReader) start(tag xml.StartElement, cell *cellMarkup) bool {
	switch name, reference := tag.Name.Local, attribute(tag, "r"); {
	case name == "row" && r.depth == rowDepth:
		last := r.number
		*cell = cellMarkup{}
		if r.number++; reference != "" {
			r.number, _ = strconv.Atoi(reference)
		}
		return r.number > last && r.number <= excelize.TotalRows
	case name == "c" && r.depth == rowDepth+1:
		last := cell.column
		*cell = cellMarkup{column: last + 1, kind: attribute(tag, "t")}
		if cell.style, _ = strconv.Atoi(attribute(tag, "s")); reference != "" {
			cell.column, _, _ = excelize.CellNameToCoordinates(reference)
		}
		return cell.column > last && cell.column <= excelize.MaxColumns
	case name == "f":
		cell.formula = true
	}
	return true
}

func attribute(tag xml.StartElement, name string) string {
	for _, a := range tag.Attr {
		if a.Name.Local == name {
			return a.Value
		}
	}
	return ""
}

package infer

import (
	"context"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/workbook"
)

// surveySheet surveys one sheet of a workbook, by the same rules as for CSV.
func (f *textFile) surveySheet(ctx context.Context) error {
	if f.size == 0 {
		return nil
	}
	book, sheet, err := f.openSheet()
	if err != nil {
		return err
	}
	s, err := f.sampleSheet(book, sheet)
	if err != nil {
		return err
	}
	if f.layout.skip = s.rowsAbove(f.options, 0); f.layout.skip >= len(s.records) {
		if len(s.records) < sampleRecords {
			return nil
		}
		return fault.New(fault.Data, "%s has no header within its first %d rows", nameOf(f.path), sampleRecords)
	}
	if err := f.takeHeader(s); err != nil {
		return err
	}
	f.rows = func(ctx context.Context, visit func(row) error) error {
		book, sheet, err := f.openSheet()
		if err != nil {
			return err
		}
		return f.sheetRows(ctx, book, sheet, func(r row, _ []workbook.Cell) error { return visit(r) })
	}
	guesses := f.newGuesses()
	err = f.sheetRows(ctx, book, sheet, func(r row, cells []workbook.Cell) error {
		for i, field := range r.fields {
			// A number's point is never a thousands separator, whatever the text cells beside it hold.
			if guesses[i].see(field, r.number); field != nil && cells[i].Numeric && strings.Contains(string(field), ".") {
				guesses[i].comma.dead = true
			}
		}
		return nil
	})
	if err != nil {
		return err
	}
	return f.nameColumns(guesses)
}

func (f *textFile) openSheet() (*workbook.Book, string, error) {
	in, err := open(f.path)
	if err != nil {
		return nil, "", err
	}
	defer in.Close()
	book, err := workbook.Open(in)
	if err != nil {
		return nil, "", f.inWorkbook(err)
	}
	sheet, err := book.Choose(f.options.sheet, "the option sheet")
	if err != nil {
		return nil, "", f.inWorkbook(err)
	}
	return book, sheet, nil
}

func (f *textFile) inWorkbook(err error) error {
	return fault.New(fault.From(err).Code, "%s cannot be read: %w", nameOf(f.path), err)
}

// sampleSheet has a record for each of the first rows, empty ones too, all of one width.
func (f *textFile) sampleSheet(book *workbook.Book, sheet string) (sampled, error) {
	s := sampled{sheet: true}
	for r, err := range book.Rows(sheet) {
		if err != nil {
			return s, f.inWorkbook(err)
		}
		s.records = append(s.records, make([][]string, min(r.Number, sampleRecords)-len(s.records))...)
		if r.Number > sampleRecords {
			break
		}
		for _, cell := range r.Cells {
			s.records[r.Number-1] = append(s.records[r.Number-1], cell.Text)
		}
		s.width = max(s.width, len(r.Cells))
	}
	for i, record := range s.records {
		s.records[i] = append(record, make([]string, s.width-len(record))...)
	}
	return s, nil
}

func (f *textFile) sheetRows(ctx context.Context, book *workbook.Book, sheet string, visit func(row, []workbook.Cell) error) error {
	for r, err := range book.Rows(sheet) {
		if err != nil {
			return f.inWorkbook(err)
		} else if ctx.Err() != nil {
			return ctx.Err()
		}
		fields := make([][]byte, max(len(r.Cells), f.layout.width))
		for i, cell := range r.Cells {
			if cell.Numeric && f.options.decimal == ',' {
				cell.Text = strings.Replace(cell.Text, ".", ",", 1)
			}
			fields[i] = []byte(cell.Text)
		}
		if fields, err = f.dataIn(r.Number-1, r.Number, fields); fields != nil {
			err = visit(row{number: r.Number, fields: fields}, r.Cells)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

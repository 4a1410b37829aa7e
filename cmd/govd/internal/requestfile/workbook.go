package requestfile

import (
	"bytes"
	"errors"
	"fmt"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/workbook"
)

// exactDigits is how many digits a spreadsheet keeps of a number. It turns the rest into zeros.
const exactDigits = 15

// readWorkbook is readCSV for a sheet. Its lines are the sheet's rows.
func readWorkbook(file File) (records []record, heading []string, err error) {
	all, err := sheetRecords(file)
	if coded := (*fault.Error)(nil); errors.As(err, &coded) {
		return nil, nil, errors.New(coded.ForCaller())
	} else if err != nil {
		return nil, nil, err
	}
	for _, strict := range []bool{true, false} {
		if records, heading, err = belowHeading(all, strict); heading != nil || err != nil {
			return records, heading, err
		}
	}
	return all, nil, nil
}

func sheetRecords(file File) (records []record, err error) {
	book, err := workbook.Open(bytes.NewReader(file.Content))
	if err != nil {
		return nil, err
	}
	sheet, err := book.Choose(file.Sheet, "--sheet")
	if err != nil {
		return nil, err
	}
	for row, err := range book.Rows(sheet) {
		if err != nil {
			return nil, err
		}
		cells := make([]string, len(row.Cells))
		for i, cell := range row.Cells {
			whole, _, _ := strings.Cut(cell.Text, ".")
			if cell.Numeric && (len(whole) > exactDigits || strings.Contains(cell.Text, "E+")) {
				return nil, fmt.Errorf("line %d: it has a number too long for a spreadsheet to keep; "+
					"format the column as text, and enter it again", row.Number)
			}
			cells[i] = trimCell(cell.Text)
		}
		if strings.Join(cells, "") != "" {
			records = append(records, record{row.Number, cells})
		}
	}
	return records, nil
}

// Package results encodes a statement's rows, as they come, as JSON, CSV or Arrow.
package results

import (
	"io"

	"github.com/govd/govd/internal/formats/spreadsheet"
	"github.com/govd/govd/internal/sql/types"
)

// The media types.
const (
	JSON  = "application/json"
	CSV   = "text/csv"
	Arrow = "application/vnd.apache.arrow.stream"
)

// Encoder writes one result.
type Encoder interface {
	// Columns comes first. It is called with none for a statement that has no result.
	Columns([]types.Field) error
	Row([]any) error
	// End completes the result. notes are alternating names and values, which only the JSON encoder writes.
	End(notes ...string) error
}

// NewJSON writes an api.Result. Each write but the last ends between two rows.
func NewJSON(w io.Writer) Encoder { return &jsonEncoder{w: w} }

type jsonEncoder struct {
	w       io.Writer
	columns []types.Field
	line    []byte
	rows    int64
}

func (e *jsonEncoder) Columns(columns []types.Field) error {
	e.columns = columns
	line := []byte(`{"columns":[`)
	for i, c := range columns {
		line = types.AppendQuoted(append(comma(line, i > 0), `{"name":`...), c.Name)
		line = append(types.AppendQuoted(append(line, `,"type":`...), c.Type.String()), '}')
	}
	return write(e.w, append(line, `],"rows":[`...))
}

func (e *jsonEncoder) Row(values []any) error {
	e.line = append(comma(e.line[:0], e.rows > 0), '[')
	for i, value := range values {
		e.line = types.AppendJSON(comma(e.line, i > 0), value, e.columns[i].Type)
	}
	e.line, e.rows = append(e.line, ']'), e.rows+1
	return write(e.w, e.line)
}

func (e *jsonEncoder) End(notes ...string) error {
	line := []byte{']'}
	for i, text := range notes {
		line = types.AppendQuoted(append(line, ",:"[i%2]), text)
	}
	return write(e.w, append(line, "}\n"...))
}

// NewCSV writes a header and rows. Unless verbatim is set, it escapes text that a spreadsheet would run as a
// formula.
func NewCSV(w io.Writer, verbatim bool) Encoder { return &csvEncoder{w: w, guard: !verbatim} }

type csvEncoder struct {
	w       io.Writer
	guard   bool
	columns []types.Field
	line    []byte
}

func (e *csvEncoder) Columns(columns []types.Field) error {
	if e.columns = columns; len(columns) == 0 {
		return nil
	}
	for i, c := range columns {
		e.line = append(comma(e.line, i > 0), spreadsheet.Field(c.Name, e.guard)...)
	}
	return write(e.w, append(e.line, '\n'))
}

func (e *csvEncoder) Row(values []any) error {
	e.line = e.line[:0]
	for i, value := range values {
		if e.line = comma(e.line, i > 0); value != nil {
			t := e.columns[i].Type
			e.line = append(e.line, spreadsheet.Field(types.Display(value, t), e.guard && !t.IsNumeric())...)
		}
	}
	e.line = append(e.line, '\n')
	return write(e.w, e.line)
}

func (*csvEncoder) End(...string) error { return nil }

func comma(line []byte, wanted bool) []byte {
	if wanted {
		return append(line, ',')
	}
	return line
}

func write(w io.Writer, content []byte) error {
	_, err := w.Write(content)
	return err
}

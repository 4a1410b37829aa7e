package cli

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"unicode"

	"github.com/rivo/uniseg"

	"github.com/govd/govd/cmd/govd/internal/client"
	"github.com/govd/govd/internal/formats/spreadsheet"
	"github.com/govd/govd/internal/server/api"
)

// printer writes one result. If End is not called, the output is visibly incomplete or absent.
type printer interface {
	client.Output
	End() error
}

// format is the flag that picks a printer.
type format string

func (*format) Type() string     { return "format" }
func (f *format) String() string { return string(*f) }

func (f *format) Set(name string) error {
	if *f = format(name); name != "table" && name != "csv" && name != "json" {
		return errors.New("the formats are table, csv and json")
	}
	return nil
}

func (f format) printer(w io.Writer, verbatim bool) printer {
	switch out := bufio.NewWriterSize(w, 64<<10); f {
	case "json":
		return &jsonPrinter{out: out}
	case "csv":
		return &csvPrinter{out: out, verbatim: verbatim}
	default:
		return &tablePrinter{out: out}
	}
}

// cell is a value's text, and whether it is a JSON string.
func cell(value json.RawMessage) (text string, quoted bool) {
	if value[0] == '"' && bytes.IndexByte(value, '\\') < 0 {
		return string(value[1 : len(value)-1]), true
	}
	if value[0] == '"' && json.Unmarshal(value, &text) == nil {
		return text, true
	}
	return string(value), false
}

type jsonPrinter struct {
	out  *bufio.Writer
	rows int
}

func (p *jsonPrinter) Columns(columns []api.Column) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(columns)
	fmt.Fprintf(p.out, `{"columns":%s,"rows":[`, strings.TrimSpace(text.String()))
	return err
}

func (p *jsonPrinter) Row(values []json.RawMessage) error {
	if p.rows++; p.rows > 1 {
		fmt.Fprint(p.out, ",")
	}
	line := []byte{'['}
	for i, value := range values {
		if i > 0 {
			line = append(line, ',')
		}
		line = append(line, value...)
	}
	_, err := p.out.Write(append(line, ']'))
	return err
}

func (p *jsonPrinter) End() error {
	fmt.Fprintln(p.out, "]}")
	return p.out.Flush()
}

type csvPrinter struct {
	out      *bufio.Writer
	verbatim bool
	numeric  []bool // by column
}

func (p *csvPrinter) field(text string, isText bool) string {
	return spreadsheet.Field(text, isText && !p.verbatim)
}

func (p *csvPrinter) Columns(columns []api.Column) (err error) {
	names := make([]string, len(columns))
	for i, c := range columns {
		names[i], p.numeric = p.field(c.Name, true), append(p.numeric, numeric.MatchString(c.Type))
	}
	if len(names) > 0 {
		_, err = fmt.Fprintln(p.out, strings.Join(names, ","))
	}
	return err
}

func (p *csvPrinter) Row(values []json.RawMessage) error {
	fields := make([]string, len(values))
	for i, value := range values {
		if string(value) != "null" {
			text, quoted := cell(value)
			fields[i] = p.field(text, quoted && !p.numeric[i])
		}
	}
	_, err := fmt.Fprintln(p.out, strings.Join(fields, ","))
	return err
}

func (p *csvPrinter) End() error { return p.out.Flush() }

var numeric = regexp.MustCompile(`(?i)^((tiny|small|big)?int|float|double|decimal\(.*)$`)

// measuredRows is how many rows set the widths of a table's columns.
const measuredRows = 1000

type tablePrinter struct {
	out    *bufio.Writer
	right  []bool
	widths []int
	held   [][]string // the heading, then rows
	rows   int
}

func (p *tablePrinter) Columns(columns []api.Column) error {
	var names []string
	for _, c := range columns {
		names, p.right = append(names, printable(c.Name)), append(p.right, numeric.MatchString(c.Type))
	}
	p.held = [][]string{names}
	return nil
}

func (p *tablePrinter) Row(values []json.RawMessage) error {
	row := make([]string, len(values))
	for i, value := range values {
		if text, _ := cell(value); string(value) == "null" {
			row[i] = "NULL"
		} else {
			row[i] = printable(text)
		}
	}
	if p.held, p.rows = append(p.held, row), p.rows+1; p.rows < measuredRows {
		return nil
	}
	return p.write()
}

func (p *tablePrinter) write() (err error) {
	if p.widths == nil {
		rule := make([]string, len(p.right))
		for i := range rule {
			widest := 0
			for _, row := range p.held {
				widest = max(widest, uniseg.StringWidth(row[i]))
			}
			p.widths, rule[i] = append(p.widths, widest), strings.Repeat("-", widest)
		}
		p.held = append([][]string{p.held[0], rule}, p.held[1:]...)
	}
	for _, row := range p.held {
		for i, text := range row {
			if padding := strings.Repeat(" ", max(p.widths[i]-uniseg.StringWidth(text), 0)); p.right[i] {
				row[i] = padding + text
			} else if i < len(row)-1 {
				row[i] = text + padding
			}
		}
		_, err = fmt.Fprintln(p.out, strings.Join(row, "  "))
	}
	p.held = nil
	return err
}

func (p *tablePrinter) End() error {
	if len(p.right) == 0 {
		return nil
	}
	return errors.Join(p.write(), p.out.Flush())
}

// printable escapes control and bidirectional characters, which could move a terminal's cursor or reverse its text.
func printable(text string) string {
	var out strings.Builder
	for _, r := range text {
		if unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) {
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

package infer

import (
	"bytes"
	"regexp"
	"slices"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
)

// newGuesses returns an empty guess for each column of a CSV file or a sheet.
func (f *textFile) newGuesses() []guess {
	return slices.Repeat([]guess{f.options.newGuess()}, f.layout.width)
}

func (f *textFile) nameColumns(guesses []guess) error {
	for i, g := range guesses {
		name := f.layout.name(i)
		if f.find(name) >= 0 {
			return fault.New(fault.Data, "the header of %s names %s twice; rename one, or if there is no header, "+
				"give header => false", nameOf(f.path), personal.Of(name))
		}
		unused := f.layout.header != nil && strings.TrimSpace(f.layout.header[i]) == "" && g.seen == 0
		f.columns = append(f.columns, &column{name: name, shape: shape{guess: g}, unused: unused})
	}
	return nil
}

// dataIn returns the values of record n, counted from 0, with nil for NULL. It returns nil for a row to skip,
// such as a header or a blank row.
func (f *textFile) dataIn(n, line int, fields [][]byte) ([][]byte, error) {
	l := &f.layout
	if n < l.skip || isBlank(fields) || l.isHeader(fields) && (n == l.skip || l.width > 1) {
		return nil, nil
	}
	if f.options.summaries != "keep" && isSummary(fields, n == l.skip+1) {
		if f.options.summaries == "skip" {
			return nil, nil
		}
		return nil, fault.New(fault.Data, "line %d of %s looks like totals or units, not like data; "+
			"give the option summaryRows, as 'skip' or 'keep'", line, nameOf(f.path))
	}
	if len(fields) < l.width || !isBlank(fields[l.width:]) {
		return nil, fault.New(fault.Data, "line %d of %s has %d fields where the first row has %d; "+
			"quote values that hold the separator, remove notes, or give the option skipRows",
			line, nameOf(f.path), len(fields), l.width)
	}
	for i, field := range fields {
		// Unwrap ="0171", which exports use to keep a spreadsheet from dropping leading zeros.
		if n := len(field); n > 3 && field[0] == '=' && field[1] == '"' && bytes.IndexByte(field[2:], '"') == n-3 {
			fields[i] = field[2 : n-1]
		} else if n == 0 || string(field) == f.options.null {
			fields[i] = nil
		}
	}
	return fields[:l.width], nil
}

func isBlank(fields [][]byte) bool {
	for _, field := range fields {
		// The last line of a DOS file may be a lone Ctrl-Z.
		if len(field) > 0 && (field[0] > ' ' || len(bytes.Trim(field, " \t\x1a")) > 0) {
			return false
		}
	}
	return true
}

var (
	totalLabel = regexp.MustCompile(`(?i)^((grand|sub)[ -]?)?(totals?|totale|totaal|sum|summe|gesamt):?$`)
	unitLabel  = regexp.MustCompile(`^(-|\[[^\]"]{1,10}\]|\(\D{1,10}\))$`)
)

// isSummary finds a row that would spoil sums or types: a label such as Total and
// then only numbers, or if first is set, nothing but units.
func isSummary(fields [][]byte, first bool) bool {
	at := slices.IndexFunc(fields, func(field []byte) bool { return len(field) > 0 })
	if at < 0 || len(fields) < 2 || len(fields[at]) > len("grand totals:") || fields[at][0]-'0' <= 9 {
		return false
	}
	if first && !slices.ContainsFunc(fields, func(field []byte) bool { return len(field) > 0 && !unitLabel.Match(field) }) {
		return true
	}
	return strings.IndexByte("gst", fields[at][0]|0x20) >= 0 && totalLabel.Match(fields[at]) &&
		!slices.ContainsFunc(fields[at+1:], func(field []byte) bool {
			return len(field) > 0 && !new(guess).seeNumber(bytes.TrimSpace(field))
		})
}

// isHeader reports whether a record equals the header, which is repeated where files were concatenated.
func (l *layout) isHeader(fields [][]byte) bool {
	return len(fields) == len(l.header) && string(fields[len(fields)-1]) == l.header[len(fields)-1] &&
		slices.EqualFunc(fields, l.header, func(field []byte, name string) bool {
			return strings.TrimPrefix(string(field), "\uFEFF") == name
		})
}

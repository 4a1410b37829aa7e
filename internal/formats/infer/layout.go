package infer

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/workbook"
)

const (
	sampleBytes   = 1 << 18
	sampleRecords = 200
	maxTitleRows  = 20
)

// layout is how a CSV file or a sheet is laid out.
type layout struct {
	separator byte
	padded    bool
	// skip counts the records above the header, or above the data if there is none.
	skip  int
	width int
	// header is nil if there is none.
	header []string
}

// sampled is the start of a file, cut by one separator.
type sampled struct {
	separator byte
	records   [][]string
	// width is the commonest number of fields, and agreeing counts the records with it.
	width, agreeing int
	// sheet is set for a sample of a workbook's sheet, whose titles and table may start in any column.
	sheet bool
}

func (f *textFile) sample(start []byte, separator byte, padded bool) sampled {
	s, widths := sampled{separator: separator}, map[int]int{}
	for lines := newSplitter(bytes.NewReader(start), separator, f.options.quoting, padded); len(s.records) < sampleRecords &&
		lines.next() == nil; {
		record := make([]string, len(lines.fields))
		for i, field := range lines.fields {
			record[i] = string(field)
		}
		if s.records = append(s.records, record); filled(record) > 0 {
			if widths[len(record)]++; widths[len(record)] > s.agreeing || widths[len(record)] == s.agreeing && len(record) > s.width {
				s.width, s.agreeing = len(record), widths[len(record)]
			}
		}
	}
	return s
}

func filled(record []string) (n int) {
	for _, field := range record {
		if strings.TrimSpace(field) != "" {
			n++
		}
	}
	return n
}

// isTitle reports whether a record is empty, or says too little to be a header.
func (s sampled) isTitle(record []string) bool {
	n := filled(record)
	return n == 0 || n <= 2 && 2*n <= s.width && (s.sheet && n == 1 || strings.TrimSpace(record[0]) != "") ||
		len(record) < s.width && strings.HasPrefix(record[0], "#")
}

// top returns the index of the header record. It skips title rows only if the row after them cannot be data,
// so that a data row is not mistaken for the header.
func (s sampled) top() int {
	first := max(slices.IndexFunc(s.records, func(r []string) bool { return filled(r) > 0 }), 0)
	at := slices.IndexFunc(s.records, func(r []string) bool { return !s.isTitle(r) })
	if at <= first || at > maxTitleRows || slices.ContainsFunc(s.records[at], isValue) {
		return first
	}
	return at
}

// rowsAbove counts the records above the header, or above the data if there is none.
func (s sampled) rowsAbove(o *options, least int) int {
	skip := max(s.top(), least)
	if o.skip != nil {
		skip = *o.skip
	} else if o.header != nil && !*o.header {
		skip = least
	}
	for skip < len(s.records) && filled(s.records[skip]) == 0 {
		skip++
	}
	return skip
}

// chooseSeparator picks the separator that gives the most rows the same number of fields as the header.
func (f *textFile) chooseSeparator(start []byte) (sampled, error) {
	var fitting []sampled
	for _, separator := range []byte(",;\t|") {
		s := f.sample(start, separator, false)
		if padded := f.sample(start, separator, true); padded.agreeing > s.agreeing {
			s = padded
		}
		if len(s.records) > 0 && len(s.records[s.top()]) > 1 {
			fitting = append(fitting, s)
		}
	}
	// Where one separator cuts every row alike, another must not win by taking the header for a title.
	for _, even := range slices.Clone(fitting) {
		if even.agreeing == len(even.records) && even.agreeing > 1 {
			fitting = slices.DeleteFunc(fitting, func(s sampled) bool { return s.top() > even.top() && s.width < even.width })
		}
	}
	score := func(s sampled) int {
		n := len(s.records[s.top()])
		return len(slices.DeleteFunc(slices.Clone(s.records), func(r []string) bool { return len(r) != n }))
	}
	slices.SortStableFunc(fitting, func(a, b sampled) int { return cmp.Or(score(b)-score(a), b.width-a.width) })
	switch {
	case len(fitting) == 0:
		// There is one column, whose values may hold commas.
		return f.sample(start, 0, false), nil
	case len(fitting) > 1 && score(fitting[0]) == score(fitting[1]) && fitting[0].width == fitting[1].width:
		return sampled{}, fault.New(fault.Data, "%s could be separated by %q or by %q; give the option sep",
			nameOf(f.path), fitting[0].separator, fitting[1].separator)
	}
	return fitting[0], nil
}

func (f *textFile) findLayout() error {
	in, err := openText(f.path, f.options.encoding)
	if err != nil {
		return err
	}
	defer in.Close()
	start, err := io.ReadAll(io.LimitReader(in, sampleBytes))
	if workbook.Is(start) {
		return fault.New(fault.Data, "%s is a workbook or a zip archive; unzip it, or give the option format as 'excel'", nameOf(f.path))
	} else if err != nil {
		return err
	}
	if bytes.IndexByte(start, 0) >= 0 {
		return fault.New(fault.Data, "%s is not text; save it as CSV, or if it is UTF-16, give the option encoding", nameOf(f.path))
	}
	o, l := f.options, &f.layout
	s, announcements := sampled{separator: o.separator}, 0
	// Excel reads the separator from such a first line.
	if len(start) > 5 && bytes.EqualFold(start[:4], []byte("sep=")) && (start[5] == '\r' || start[5] == '\n') {
		s.separator, announcements = cmp.Or(s.separator, start[4]), 1
	}
	if s.separator == 0 {
		if s, err = f.chooseSeparator(start); err != nil {
			return err
		}
	}
	s = f.sample(start, s.separator, false)
	if l.separator, l.skip = s.separator, s.rowsAbove(o, announcements); l.skip >= len(s.records) {
		return f.whyNoRecord(start, *l)
	}
	top := s.records[l.skip]
	if l.padded = len(top) > 1 && l.separator != ' ' &&
		!slices.ContainsFunc(top[1:], func(field string) bool { return !strings.HasPrefix(field, " ") }); l.padded {
		if trimmed := f.sample(start, l.separator, true); l.skip < len(trimmed.records) {
			s = trimmed
		}
	}
	return f.takeHeader(s)
}

// whyNoRecord returns the error for a file in which no header row was found, or nil if the file is simply
// empty.
func (f *textFile) whyNoRecord(start []byte, l layout) error {
	if len(bytes.Trim(start, " \t\r\n\",;|")) == 0 {
		return nil
	}
	return fault.New(fault.Data, "%s has no header within its first %d rows and %d KiB, below row %d; "+
		"a quote may be left open", nameOf(f.path), sampleRecords, sampleBytes>>10, l.skip)
}

func (l *layout) name(i int) string {
	if l.header != nil && strings.TrimSpace(l.header[i]) != "" {
		return strings.TrimSpace(l.header[i])
	}
	return fmt.Sprint("_c", i)
}

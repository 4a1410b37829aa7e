package stats

import (
	"errors"
	"io"
	"math"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/parquet-go/parquet-go"

	"github.com/govd/govd/internal/formats/parquet/fileschema"
	"github.com/govd/govd/lakehouse/internal/schema"
)

// prefixLength is the most characters of a string that a bound keeps.
const prefixLength = 32

// highest sorts after any text in use: it is made of characters that Unicode
// promises never to assign.
const highest = "\U0010FFFF\U0010FFFF"

// FromFooter sums up the statistics of a Parquet file's row groups.
func FromFooter(content io.ReaderAt, size int64, fields []schema.Field, bounded func(schema.Field) bool) (Stats, error) {
	file, err := parquet.OpenFile(content, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return Stats{}, err
	}
	s := Stats{NumRecords: new(file.NumRows())}
	var visit func(f schema.Field, parent *parquet.Column, bounds bool)
	visit = func(f schema.Field, parent *parquet.Column, bounds bool) {
		c := parent.Column(f.Physical)
		switch {
		case c == nil:
		case c.Leaf() && c.MaxRepetitionLevel() == 0:
			s.note(file, c, f.Type, bounds)
		default:
			for _, sub := range f.Type.Fields {
				visit(sub, c, bounds)
			}
		}
	}
	for _, f := range fields {
		visit(f, file.Root(), bounded(f))
		// A copy of an old file lacks the columns that were added since.
		if !slices.ContainsFunc(file.Root().Columns(), func(c *parquet.Column) bool {
			return strings.EqualFold(c.Name(), f.Physical) || f.ID != 0 && c.ID() == f.ID
		}) && hasBounds(f.Type) {
			s.NullCount = Put(s.NullCount, []string{f.Physical}, file.NumRows())
		}
	}
	return s, nil
}

func (s *Stats) note(file *parquet.File, c *parquet.Column, t schema.Type, bounds bool) {
	var nulls int64
	var ends []parquet.Value
	for _, group := range file.RowGroups() {
		chunk := group.ColumnChunks()[c.Index()].(*parquet.FileColumnChunk)
		nulls += chunk.NullCount()
		if !bounds || chunk.NullCount() >= chunk.NumValues() {
			continue
		}
		if low, high, ok := chunk.Bounds(); ok && c.Type().Kind() != parquet.Int96 {
			ends = append(ends, low, high)
		} else if bounds = hasBounds(t) && t.Name != "string"; bounds { // text is too slow to read for this
			ends, bounds = measure(chunk, ends)
		}
	}
	s.NullCount = Put(s.NullCount, c.Path(), nulls)
	if !bounds || len(ends) == 0 || slices.ContainsFunc(ends, isNaN) {
		return
	}
	low := asType(t, c.Type(), slices.MinFunc(ends, c.Type().Compare))
	high := asType(t, c.Type(), slices.MaxFunc(ends, c.Type().Compare))
	if text, ok := low.(string); ok {
		legacy := fileschema.CalendarOf(file.Metadata().KeyValueMetadata).Covers(c.Type())
		if c.Type().Kind() == parquet.ByteArray {
			low, high = prefix(text), above(high.(string))
		} else if !inCalendar(text) || !inCalendar(high.(string)) || legacy && text < "1900" {
			return
		}
	}
	if low != nil && high != nil {
		s.MinValues, s.MaxValues = Put(s.MinValues, c.Path(), low), Put(s.MaxValues, c.Path(), high)
	}
}

// measure reads a column chunk whose footer has no bounds, and appends the bounds of its pages to ends. A
// chunk lacks bounds after its lowest or highest row was removed, for example.
func measure(chunk parquet.ColumnChunk, ends []parquet.Value) (_ []parquet.Value, ok bool) {
	defer func() { ok = recover() == nil && ok }() // decoders panic on pages that make no sense
	pages := chunk.Pages()
	defer pages.Close()
	for {
		page, err := pages.ReadPage()
		if err != nil {
			return ends, errors.Is(err, io.EOF)
		}
		if kind := chunk.Type().Kind(); (kind == parquet.Float || kind == parquet.Double) && hasNaN(page) {
			return ends, false
		}
		if low, high, found := page.Bounds(); found {
			ends = append(ends, low.Clone(), high.Clone())
		}
		parquet.Release(page)
	}
}

func hasNaN(page parquet.Page) bool {
	values := make([]parquet.Value, 1024)
	for reader := page.Values(); ; {
		n, err := reader.ReadValues(values)
		if found := slices.ContainsFunc(values[:n], isNaN); found || err != nil {
			return found
		}
	}
}

func isNaN(v parquet.Value) bool {
	return v.Kind() == parquet.Double && math.IsNaN(v.Double()) || v.Kind() == parquet.Float && math.IsNaN(float64(v.Float()))
}

// asType spells a stored value as one of the column's type, which may have been widened since.
func asType(t schema.Type, stored parquet.Type, v parquet.Value) any {
	if t.Name == "double" && v.Kind() == parquet.Float {
		return FromParquet(parquet.DoubleType, parquet.DoubleValue(float64(v.Float())))
	}
	value := FromParquet(stored, v)
	if date, ok := value.(string); ok && t.Name == "timestamp_ntz" && v.Kind() == parquet.Int32 {
		return date + "T00:00:00"
	}
	return value
}

// inCalendar reports whether a date's year is one that all readers take: 1 to 9999.
func inCalendar(date string) bool { return strings.IndexByte(date, '-') == 4 && date >= "0001" }

func prefix(text string) string {
	count := 0
	for i, r := range text {
		if count++; count > prefixLength || r == utf8.RuneError {
			return text[:i]
		}
	}
	return text
}

// above returns a short upper bound for text, or nil if it cannot make one.
func above(text string) any {
	kept := prefix(text)
	switch {
	case kept == text:
		return text
	case text[len(kept):] >= string(utf8.MaxRune):
		return nil
	}
	return kept + string(utf8.MaxRune)
}

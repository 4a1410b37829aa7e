package infer

import (
	"bytes"
	"context"
	"errors"
	"io"
	"runtime"
	"slices"
	"unicode/utf8"

	"golang.org/x/sync/errgroup"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/charset"
)

// minDirect is the size from which a regular file is surveyed in parts at once,
// and then read by the engine as it is.
const minDirect = 1 << 20

var errIrregular = errors.New("the file must be read from start to end")

func (f *textFile) surveyCSV(ctx context.Context) error {
	if err := f.findLayout(); err != nil || f.layout.width == 0 {
		return err
	}
	f.rows = f.csvRows
	guesses, err := f.surveyInParts(ctx)
	if f.regular = err == nil; !f.regular {
		guesses = f.newGuesses()
		err = f.csvRows(ctx, func(r row) error {
			for i, field := range r.fields {
				guesses[i].see(field, r.number)
			}
			return nil
		})
	}
	if err != nil {
		return err
	}
	return f.nameColumns(guesses)
}

// csvRows visits the rows that hold data.
func (f *textFile) csvRows(ctx context.Context, visit func(row) error) error {
	in, err := openText(f.path, f.options.encoding)
	if err != nil {
		return err
	}
	defer in.Close()
	for lines, n := newSplitter(in, f.layout.separator, f.options.quoting, f.layout.padded), 0; ; n++ {
		switch err := lines.next(); {
		case errors.Is(err, io.EOF):
			return nil
		case errors.Is(err, errOpenQuote), errors.Is(err, errAfterQuote), errors.Is(err, errLongRecord):
			return fault.New(fault.Data, "line %d of %s cannot be read as CSV: %s", lines.line, nameOf(f.path), err.Error())
		case err != nil:
			return err
		case n%1024 == 0 && ctx.Err() != nil:
			return ctx.Err()
		}
		fields, err := f.dataIn(n, lines.line, lines.fields)
		if fields != nil {
			err = visit(row{number: lines.line, fields: fields})
		}
		if err != nil {
			return err
		}
	}
}

// surveyInParts surveys parts of the file in parallel. It fails for any file that the engine might read
// differently from csvRows. If a part starts inside a quoted value, the previous part ends in an open quote,
// which also fails.
func (f *textFile) surveyInParts(ctx context.Context) ([]guess, error) {
	l, o := f.layout, f.options
	if f.size < minDirect || l.skip > 0 || l.width < 2 || o.null != "" || o.rescued != "" || o.quoting != usualQuoting ||
		o.encoding != (charset.Encoding{}) {
		return nil, errIrregular
	}
	// The engine reads the bytes themselves, so each part checks that they are UTF-8.
	in, err := open(f.path)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	if !in.verbatim {
		return nil, errIrregular
	}
	starts, probe := []int64{0}, make([]byte, 1<<16)
	for i, n := int64(1), min(int64(runtime.GOMAXPROCS(0)), f.size/(4*int64(len(probe)))); i < n; i++ {
		read, _ := in.file.ReadAt(probe, f.size*i/n)
		if at := bytes.IndexByte(probe[:read], '\n'); at >= 0 {
			starts = append(starts, f.size*i/n+int64(at)+1)
		}
	}
	parts, endings, ends := make([][]guess, len(starts)), make([]uint8, len(starts)), append(slices.Clone(starts[1:]), f.size)
	group, ctx := errgroup.WithContext(ctx)
	for i, start := range starts {
		group.Go(func() (err error) {
			lines := newSplitter(io.NewSectionReader(in.file, start, ends[i]-start), l.separator, usualQuoting, l.padded)
			parts[i], err = l.surveyPart(ctx, lines, f.newGuesses(), i == 0 && l.header != nil)
			endings[i] = lines.endings
			return err
		})
	}
	if err := group.Wait(); err != nil {
		return nil, err
	}
	for i, part := range parts {
		if endings[0] |= endings[i]; endings[0] == 3 {
			return nil, errIrregular
		}
		for column := range part {
			parts[0][column].merge(part[column])
		}
	}
	return parts[0], nil
}

func (l *layout) surveyPart(ctx context.Context, lines *splitter, guesses []guess, header bool) ([]guess, error) {
	for n := 0; ; n++ {
		switch err := lines.next(); {
		case errors.Is(err, io.EOF):
			return guesses, nil
		case err != nil, lines.unusual, !utf8.Valid(lines.raw), n%1024 == 0 && ctx.Err() != nil:
			return nil, errIrregular
		case header && n == 0, lines.raw[0] == '\n', lines.raw[0] == '\r':
			continue
		case len(lines.fields) != l.width, isBlank(lines.fields), l.isHeader(lines.fields), isSummary(lines.fields, n == 1):
			return nil, errIrregular
		}
		for i, field := range lines.fields {
			if len(field) > 1 && field[0] == '=' && field[1] == '"' {
				return nil, errIrregular
			} else if g := &guesses[i]; g.seen&asText == 0 {
				g.see(field, 0)
			}
		}
	}
}

package infer

import (
	"bufio"
	"bytes"
	"context"
	"errors"

	"github.com/govd/govd/internal/fault"
)

// surveyLines takes each line, or with wholeText all the file, as one value of text.
func (f *textFile) surveyLines(ctx context.Context) error {
	f.columns, f.rows = []*column{{name: "value", shape: shape{guess: f.options.newGuess()}}}, f.lineRows
	c := f.columns[0]
	err := f.lineRows(ctx, func(r row) error {
		c.see(r.fields[0], r.number)
		return nil
	})
	c.seen |= asDoubtful
	return err
}

func (f *textFile) lineRows(ctx context.Context, visit func(row) error) error {
	in, err := openText(f.path, f.options.encoding)
	if err != nil {
		return err
	}
	defer in.Close()
	lines, r := bufio.NewScanner(in), row{fields: make([][]byte, 1)}
	lines.Buffer(nil, maxRecord)
	if lines.Split(cutLine); f.options.wholeText {
		lines.Split(cutNothing)
	}
	for lines.Scan() && lines.Err() == nil && ctx.Err() == nil {
		if r.number++; f.options.skip != nil && r.number <= *f.options.skip {
			continue
		}
		r.fields[0] = lines.Bytes()
		if err := visit(r); err != nil {
			return err
		}
	}
	if errors.Is(lines.Err(), bufio.ErrTooLong) {
		return fault.New(fault.LimitExceeded, "row %d of %s is longer than 1.9 MB", r.number+1, nameOf(f.path))
	}
	return errors.Join(lines.Err(), ctx.Err())
}

// cutLine is bufio.ScanLines for any line ending.
func cutLine(data []byte, atEOF bool) (advance int, line []byte, err error) {
	end := bytes.IndexAny(data, "\r\n")
	switch {
	case end < 0, end == len(data)-1 && !atEOF: // a line feed may be about to follow
		return cutNothing(data, atEOF)
	case bytes.HasPrefix(data[end:], []byte("\r\n")):
		return end + 2, data[:end], nil
	}
	return end + 1, data[:end], nil
}

func cutNothing(data []byte, atEOF bool) (advance int, all []byte, err error) {
	if !atEOF || len(data) == 0 {
		return 0, nil, nil
	}
	return len(data), data, nil
}

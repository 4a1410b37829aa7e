package infer

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"slices"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

// textSource gives the engine plain CSV that needs no detection: the files themselves if they are in that
// form, and otherwise a converted copy.
type textSource struct {
	files []*textFile
	// fields end with the rescued column, if there is one. The engine gets those that are nested as JSON.
	fields  []types.Field
	options *options
	reader  Reader
}

// read implements the function type contents.
func (s *textSource) read(ctx context.Context, columns []int, apart bool) (*plan.FileSet, error) {
	for _, f := range s.files {
		if size, err := sizeOf(f.path); err != nil || size != f.size {
			return nil, fault.New(fault.Conflict, "%s changed while it was being read; "+
				"write files under a name that starts with _ and then rename them", nameOf(f.path))
		}
	}
	if set := s.direct(columns); set != nil {
		return set, nil
	}
	// The first field only keeps a row of NULLs from being an empty line.
	set := &plan.FileSet{CSV: &plan.CSV{Separator: ',', Width: len(columns) + 1, QuotedEmpty: true}}
	set.Release = func() {
		for _, f := range set.Files {
			_ = os.Remove(f.Path)
		}
	}
	var fields []types.Field
	for i, column := range columns {
		set.Columns, fields = append(set.Columns, plan.FileColumn{Stored: &plan.Stored{ID: i + 1}}), append(fields, s.fields[column])
	}
	together := len(s.files)
	if apart {
		together = 1
	}
	for files := range slices.Chunk(s.files, together) {
		out, err := os.CreateTemp(s.reader.Scratch, "rows-*.csv")
		if err == nil {
			set.Files = append(set.Files, plan.File{Path: out.Name()})
			err = errors.Join(s.copyTo(ctx, out, files, fields), out.Close())
		}
		if err != nil {
			set.Release()
			return nil, err
		}
	}
	return set, nil
}

func (s *textSource) direct(columns []int) *plan.FileSet {
	if len(s.files) == 0 {
		return &plan.FileSet{}
	}
	l := s.files[0].layout
	set := &plan.FileSet{CSV: &plan.CSV{Separator: rune(l.separator), Header: l.header != nil, Width: l.width}}
	for _, f := range s.files {
		if !f.regular || f.layout.separator != l.separator || f.layout.width != l.width || !slices.Equal(f.layout.header, l.header) {
			return nil
		}
		set.Files, set.Columns = append(set.Files, plan.File{Path: f.path}), nil
		for _, column := range columns {
			i := f.find(s.fields[column].Name)
			if t := s.fields[column].Type; i < 0 || f.columns[i].respelled && !isText(t) || f.columns[i].hasExponentFor(t) {
				return nil
			}
			set.Columns = append(set.Columns, plan.FileColumn{Stored: &plan.Stored{ID: i}})
		}
	}
	return set
}

func (s *textSource) copyTo(ctx context.Context, out io.Writer, files []*textFile, fields []types.Field) error {
	w := bufio.NewWriterSize(out, 1<<16)
	for _, f := range files {
		if err := s.copyFile(ctx, w, f, fields); err != nil {
			return err
		}
	}
	return w.Flush()
}

func (s *textSource) copyFile(ctx context.Context, w *bufio.Writer, f *textFile, fields []types.Field) error {
	positions, rescuedAt := make([]int, len(fields)), -1
	respellsNested := make([]bool, len(fields))
	for i, field := range fields {
		if positions[i] = f.find(field.Name); field.Name == s.options.rescued {
			rescuedAt = i
		}
		respellsNested[i] = positions[i] >= 0 && f.columns[positions[i]].needsNestedRespelling(field.Type)
	}
	var misfits *rescuer
	if s.options.rescued != "" {
		misfits = s.newRescuer(f)
	}
	var line, rescued []byte
	return f.rows(ctx, func(r row) (err error) {
		if misfits != nil {
			if rescued, err = misfits.rescue(r); err != nil {
				return err
			}
		}
		line = append(line[:0], '0')
		for i, position := range positions {
			switch line = append(line, ','); {
			case i == rescuedAt && rescued != nil:
				line = appendQuoted(line, rescued)
			case position < 0 || r.fields[position] == nil:
			case respellsNested[i]:
				value, _ := types.ParseJSON(string(r.fields[position])) // it has been parsed before
				line = appendQuoted(line, []byte(respellNested(value, fields[i].Type).String()))
			case isText(fields[i].Type):
				line = appendQuoted(line, r.fields[position])
			default:
				line = append(line, f.columns[position].respell(r.fields[position], fields[i].Type)...)
			}
		}
		if len(line) > maxRecord {
			return fault.New(fault.LimitExceeded, "row %d of %s is longer than 1.9 MB", r.number, nameOf(f.path))
		}
		_, err = w.Write(append(line, '\n'))
		return err
	})
}

// isText reports whether the engine is given a type's values as they are written.
func isText(t types.Type) bool {
	return t.Kind == types.KindString || t.Kind == types.KindVariant || t.IsNested()
}

func appendQuoted(out, value []byte) []byte {
	if bytes.IndexByte(value, '"') >= 0 {
		value = bytes.ReplaceAll(value, []byte(`"`), []byte(`""`))
	}
	return append(append(append(out, '"'), value...), '"')
}

// respell writes a number or a date as the engine does. It is empty for NULL.
func (c *column) respell(value []byte, t types.Type) []byte {
	if value = c.inUsualNotation(value, t); c.needsExactSpelling(t) {
		return spellExactly(value, t)
	}
	return value
}

// inUsualNotation gives 1234.5 for 1.234,5, and 2025-01-31 for 31/01/2025.
func (c *column) inUsualNotation(value []byte, t types.Type) []byte {
	if !c.respelled {
		return value
	}
	switch value = bytes.TrimSpace(value); {
	case len(value) == 0:
	case t.IsNumeric() && digits(value) < len(value):
		if n := readNumber(value, c.decimal); !n.dead {
			return n.text
		}
	case t.IsDatetime():
		if m, ok := readMoment(value); ok {
			return m.spell(c.order)
		}
	}
	return value
}

package tables

import (
	"context"
	"errors"
	"os"

	"github.com/parquet-go/parquet-go"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/lakehouse"
)

// source is a plan.Source that reads files of one table, or scratch files staged for a write.
type source struct {
	tables *Tables
	table  *lakehouse.Table
	byID   bool
	// whole is set for the Relation of a snapshot.
	whole bool
	// parted is set if the source reads just the Part that its context names.
	parted bool
	// past is set when reading an old version, and feed when reading the change data feed. In both cases a
	// missing file may have been vacuumed, and is not a sign of damage.
	past, feed bool
	columns    []sourceColumn
	files      func(conditions []plan.Condition) []sourceFile
}

type sourceColumn struct {
	bind.Column
	stored   *plan.Stored
	constant func(*sourceFile) (any, error)
	position bool
	// seal is the SealKey of the column's field.
	seal string
}

type sourceFile struct {
	// uri is the file's path in the log. A staged file has local instead.
	uri, local string
	size       int64
	values     map[string]string
	// facts are the values, other than partition values, that are the same for all the file's rows. See
	// addFact.
	facts []any
	// marked, if set, returns the positions of rows to skip. If only is true, they are instead the only rows
	// to read.
	marked func(context.Context) (positions []int64, only bool, err error)
}

// addFields adds columns that are in the files, or in their partition values.
func (s *source) addFields(fields []lakehouse.Field, partitioned func(physical string) bool, f form) {
	for i, declared := range f.fields(fields) {
		field := fields[i]
		c := sourceColumn{Column: bind.Column{Name: declared.Name, Type: declared.Type, NotNull: declared.NotNull,
			Comment: declared.Comment}}
		if c.seal = field.Text(SealKey); partitioned != nil && partitioned(field.Physical) {
			c.constant = func(file *sourceFile) (any, error) { return partitionValue(file.values, field, declared.Type) }
		} else if stored := StoredAs(field); stored.Name != "" {
			c.stored = &stored
		}
		s.columns = append(s.columns, c)
	}
}

// addFact adds a column that is each file's facts[i].
func (s *source) addFact(name string, t types.Type, i int) *sourceColumn {
	s.columns = append(s.columns, sourceColumn{
		Column:   bind.Column{Name: name, Type: t},
		constant: func(file *sourceFile) (any, error) { return file.facts[i], nil },
	})
	return &s.columns[len(s.columns)-1]
}

func (s *source) relation() *bind.Relation {
	r := &bind.Relation{Source: s}
	for _, c := range s.columns {
		r.Columns = append(r.Columns, c.Column)
	}
	return r
}

// Bytes implements plan.Sized.
func (s *source) Bytes(conditions []plan.Condition) (size int64) {
	for _, f := range s.files(conditions) {
		size += f.size
	}
	return size
}

// Files implements plan.Source.
func (s *source) Files(ctx context.Context, request plan.Request) (*plan.FileSet, error) {
	files := s.files(request.Conditions)
	if part, chosen := ctx.Value(chosenPart{}).(Part); s.parted && chosen {
		files = []sourceFile{part.file}
	} else if s.parted {
		return nil, fault.New(fault.Internal, "internal error: no part of the table was chosen")
	}
	if err := s.hideBlanked(ctx, files); err != nil {
		return nil, err
	}
	set := &plan.FileSet{ByID: s.byID, Files: make([]plan.File, len(files))}
	constants := 0
	for _, ordinal := range request.Columns {
		c := s.columns[ordinal]
		column := plan.FileColumn{Stored: c.stored, Position: c.position}
		if c.constant != nil {
			column.Constant = new(constants)
			constants++
			for i := range files {
				value, err := c.constant(&files[i])
				if err != nil {
					return nil, err
				}
				set.Files[i].Constants = append(set.Files[i].Constants, value)
			}
		}
		set.Columns = append(set.Columns, column)
	}
	release, err := s.locate(ctx, files, set)
	if err != nil {
		return nil, err
	}
	set.Release = func() {
		if release(); set.Marks != "" {
			_ = os.Remove(set.Marks)
		}
	}
	if err := s.mark(ctx, files, set); err != nil {
		set.Release()
		return nil, s.missing(ctx, err)
	}
	return set, nil
}

func (s *source) locate(ctx context.Context, files []sourceFile, set *plan.FileSet) (release func(), err error) {
	var names []string
	for _, f := range files {
		if f.local == "" {
			name, err := s.table.FileName(f.uri)
			if err != nil {
				return nil, err
			}
			names = append(names, name)
		}
	}
	var paths []string
	if release = func() {}; len(names) > 0 {
		if paths, release, err = s.table.Store().Local(ctx, names); err != nil {
			return nil, s.missing(ctx, err)
		}
	}
	for i, f := range files {
		if set.Files[i].Path = f.local; f.local == "" {
			set.Files[i].Path, paths = paths[0], paths[1:]
		}
	}
	return release, nil
}

func (s *source) missing(ctx context.Context, err error) error {
	switch {
	case s.feed:
		return changesGone(ctx, s.table, err)
	case s.past:
		return versionGone(ctx, s.table, err)
	}
	return missingIsDamage(err)
}

type markedRow struct {
	File int64 `parquet:"file"`
	Row  int64 `parquet:"row,delta"`
}

// mark writes the positions that deletion vectors pick into a scratch file.
func (s *source) mark(ctx context.Context, files []sourceFile, set *plan.FileSet) error {
	var out *os.File
	var marks *parquet.GenericWriter[markedRow]
	for i, f := range files {
		if f.marked == nil {
			continue
		}
		positions, only, err := f.marked(ctx)
		if err != nil {
			return err
		}
		if out == nil {
			if out, err = os.CreateTemp(s.tables.config.Scratch, "marks-*.parquet"); err != nil {
				return err
			}
			defer out.Close()
			set.Marks, marks = out.Name(), parquet.NewGenericWriter[markedRow](out, parquet.MaxRowsPerRowGroup(1<<20))
		}
		if set.Files[i].Marked = plan.SkipMarked; only {
			set.Files[i].Marked = plan.OnlyMarked
		}
		rows := make([]markedRow, len(positions))
		for j, position := range positions {
			rows[j] = markedRow{int64(i), position}
		}
		if _, err := marks.Write(rows); err != nil {
			return err
		}
	}
	if out == nil {
		return nil
	}
	return errors.Join(marks.Close(), out.Close())
}

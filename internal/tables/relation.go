package tables

import (
	"context"
	"fmt"

	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/lakehouse"
)

// These hidden BIGINT columns identify a row: by the index of its file in the list of files read, and by its
// position in that file.
const (
	FileColumn = "govd$file"
	RowColumn  = "govd$row"
)

// Relation returns the table's rows. It has a column for each field of the schema, then FileColumn (an index
// into Files) and RowColumn.
func (s *Snapshot) Relation() *bind.Relation {
	src := s.source(s.Snapshot, asValues, true)
	src.whole = true
	src.files = func(conditions []plan.Condition) (files []sourceFile) {
		matches := s.Matcher(conditionsOn(s.Schema(), conditions))
		s.noteScan(matches)
		for i, f := range s.Files() {
			if matches(f) {
				files = append(files, s.sourceFile(i, f))
			}
		}
		return files
	}
	return s.hidingState(src.relation())
}

// IsSnapshot reports whether a source came from Snapshot.Relation, and so reads a whole version of a table.
func IsSnapshot(s plan.Source) bool {
	src, ok := s.(*source)
	return ok && src.whole
}

// AddedRelation is Relation over the files that some commits added.
func (s *Snapshot) AddedRelation(adds []*lakehouse.Add) *bind.Relation {
	return s.hidingState(s.FilesRelation(adds))
}

func (s *Snapshot) hidingState(r *bind.Relation) *bind.Relation {
	for i, f := range s.Schema() {
		r.Columns[i].Hidden = IsState(f)
	}
	return r
}

// IsState reports whether a column has the StateKey.
func IsState(f lakehouse.Field) bool { return f.Text(StateKey) != "" }

// FilesRelation is like Relation, but reads the given data or change files of the table and never skips a
// file. FileColumn is an index into adds. To include the rows that a deletion vector deletes, pass the add
// without its vector.
func (s *Snapshot) FilesRelation(adds []*lakehouse.Add) *bind.Relation {
	return s.filesRelation(adds, asValues)
}

// StoredFilesRelation is FilesRelation with each column in its StoredType.
func (s *Snapshot) StoredFilesRelation(adds []*lakehouse.Add) *bind.Relation {
	return s.filesRelation(adds, asStored)
}

func (s *Snapshot) filesRelation(adds []*lakehouse.Add, as form) *bind.Relation {
	src := s.source(s.Snapshot, as, true)
	src.files = func([]plan.Condition) (files []sourceFile) {
		for i, f := range adds {
			files = append(files, s.sourceFile(i, f))
		}
		return files
	}
	return src.relation()
}

// source returns a source with the columns of a definition, followed by FileColumn and RowColumn.
func (s *Snapshot) source(definition *lakehouse.Snapshot, f form, hidden bool) *source {
	src := &source{tables: s.tables, table: s.Table, past: s.past, byID: definition.ColumnMapping() == "id"}
	src.addFields(definition.Schema(), definition.Partitioned, f)
	src.addFact(FileColumn, types.BigInt, factFile).Hidden = hidden
	src.addPosition(hidden)
	return src
}

// addPosition adds RowColumn.
func (s *source) addPosition(hidden bool) {
	s.columns = append(s.columns, sourceColumn{Column: bind.Column{Name: RowColumn, Type: types.BigInt, Hidden: hidden}, position: true})
}

// Indexes into sourceFile.facts, for a data file of a table.
const (
	factFile = iota
	factBaseRowID
	factCommitVersion
)

func (s *Snapshot) sourceFile(place int, f *lakehouse.Add) sourceFile {
	file := sourceFile{uri: f.Path, size: f.Size, values: f.PartitionValues, facts: []any{int64(place), nil, nil}}
	if f.BaseRowID != nil && f.DefaultRowCommitVersion != nil {
		file.facts[factBaseRowID], file.facts[factCommitVersion] = *f.BaseRowID, *f.DefaultRowCommitVersion
	}
	if f.DeletionVector != nil {
		file.marked = func(ctx context.Context) ([]int64, bool, error) {
			positions, err := s.Table.DeletedRows(ctx, f.DeletionVector)
			return positions, false, err
		}
	}
	return file
}

// Numbered names the columns of one of a snapshot's relations c0, c1 and so on, and the two that identify a row f and
// r. None stays hidden.
func Numbered(rows *bind.Relation) *bind.Relation {
	for i := range rows.Columns {
		rows.Columns[i].Name, rows.Columns[i].Hidden = fmt.Sprint("c", i), false
	}
	n := len(rows.Columns)
	rows.Columns[n-2].Name, rows.Columns[n-1].Name = "f", "r"
	return rows
}

// Values is a relation of rows that are in memory.
func Values(fields []types.Field, rows [][]any) *bind.Relation {
	r := &bind.Relation{Rows: rows}
	for _, f := range fields {
		r.Columns = append(r.Columns, bind.Column{Name: f.Name, Type: f.Type})
	}
	return r
}

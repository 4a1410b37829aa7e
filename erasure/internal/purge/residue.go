package purge

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/textsearch"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/lakehouse"
)

// logResidue records where a table's Delta log holds values of the erased people.
type logResidue struct {
	// files are the log files that hold such a value, by name.
	files map[string]lakehouse.LogFile
	// bounds names the data files whose statistics hold such a value. placed names the data files whose path or
	// partition values do.
	bounds, placed map[string]bool
	// mentioning names the data files whose statistics hold an identifier. That alone is no reason to change the
	// log, since the data file may still hold the identifier too. But if the log is changed anyway, these files
	// lose their min/max statistics.
	mentioning map[string]bool
	// namesColumn is set if an old metaData action mentions someone in a part that cannot be cleaned, such as a
	// column's name.
	namesColumn bool

	plan     *Plan
	values   subjects.Strings
	test     *boundTest
	ids      *textsearch.Finder
	inNames  *textsearch.Finder
	words    *textsearch.Finder
	suspects map[string]bool
	// surviving has the partition values that other people's rows have, and keep after the purge.
	surviving map[[2]string]bool
}

func (s *logResidue) any() bool { return len(s.files) > 0 }

// minWord is the shortest value that is looked for in a commit's predicate.
const minWord = 3

// plainParameters are the operationParameters of a commitInfo action that never quote a row's values.
var plainParameters = []string{"mode", "partitionBy", "clusterBy", "zOrderBy", "isManaged", "outputMode", "protocol",
	"metadata", "location", "status"}

func inspect(ctx context.Context, p *Plan, e Evidence) (*logResidue, error) {
	s := &logResidue{files: map[string]lakehouse.LogFile{}, bounds: map[string]bool{}, placed: map[string]bool{},
		plan: p, values: e.Values, test: newBoundTest(e), mentioning: map[string]bool{}, ids: e.Identifiers.Finder(),
		suspects: map[string]bool{}, surviving: map[[2]string]bool{}}
	s.inNames = e.InRows.Finder()
	s.inNames.Loose = true
	words := textsearch.New()
	for _, value := range e.Values.List() {
		if len(value) >= minWord {
			words.Add(value, 0)
		}
	}
	s.words = words.Finder()
	// Only these files' statistics are suspect. In a file that holds none of the people, an equal minimum or
	// maximum is someone else's value.
	for _, file := range p.Holders {
		s.suspects[file.Name] = true
	}
	for _, gone := range p.Missing {
		s.suspects[gone.Name] = true
	}
	s.findSurvivors()

	table := p.Snapshot.Table
	files, err := table.LogFiles(ctx)
	if err != nil {
		return nil, err
	}
	innocent := map[string]bool{}
	for _, file := range p.Files {
		innocent[file.Name] = !s.suspects[file.Name]
	}
	for _, f := range files {
		holdsValue := e.Mentioning[f.Name]
		later := f.Version > p.Snapshot.Version()
		err := values.EachBound(ctx, table.Store(), f.Name, func(b values.Bound) { holdsValue = s.bound(b, innocent, later) || holdsValue })
		if err != nil && !errors.Is(err, storage.ErrNotFound) && (f.Version >= 0 || !f.Irregular && !fault.Is(err, fault.Corrupt)) {
			return nil, err
		}
		if f.HasActions {
			actions, err := table.ReadLogFile(ctx, f.Name)
			if err != nil && !errors.Is(err, storage.ErrNotFound) && f.Version >= 0 {
				return nil, err
			}
			for _, a := range actions {
				holdsValue = s.action(a) || holdsValue
				if a.Metadata != nil && e.Mentioning[f.Name] && s.mentions(s.cleanMetadata(*a.Metadata)) &&
					!s.mentions(p.Snapshot.Metadata()) {
					s.namesColumn = true
				}
			}
		}
		if holdsValue {
			s.files[f.Name] = f
		}
	}
	return s, nil
}

// suspect reports whether a data file holds any of the people, or is missing and may have held them. It also tries
// the file's alias: the inventory uses the alias as soon as the log's copies do, while commits with the real name
// may not have been dropped yet.
func (s *logResidue) suspect(name string) bool {
	return s.suspects[name] || s.suspects[lakehouse.Alias(name)]
}

// bound records what a minimum or maximum reveals, and reports whether it must be removed from the log. It stays if
// its data file exists and holds none of the people. It also stays if it comes from a commit made after the search,
// which the next search will judge.
func (s *logResidue) bound(b values.Bound, innocent map[string]bool, later bool) bool {
	name := s.name(b.Path)
	mentions := b.String && s.ids.Any([]byte(b.Text))
	if mentions {
		s.mentioning[name] = true
	}
	if innocent[name] || later && !s.suspect(name) {
		return false
	}
	if !mentions && !s.test.reveals(b, s.personal(b.Column)) && !s.plan.outgrows(name, b.Column) {
		return false
	}
	s.bounds[name] = true
	return true
}

// holdsValue reports whether the statistics that the log has for a path must lose their bounds.
func (s *logResidue) holdsValue(path, statistics string) bool {
	name := s.name(path)
	return s.bounds[name] || s.mentioning[name] || s.ids.Any([]byte(statistics))
}

func (s *logResidue) findSurvivors() {
	for _, file := range s.plan.Files {
		if s.plan.Mode == StandIns && file.Named != nil {
			s.findOldSurvivors(file)
		}
		if file.Live < 0 {
			continue
		}
		add := s.plan.Snapshot.Files()[file.Live]
		for name, value := range add.PartitionValues {
			left := file.Rows
			if add.DeletionVector != nil {
				left -= add.DeletionVector.Cardinality
			}
			for _, h := range file.Hits {
				if h.Live && h.Alters(strings.ToLower(name)) {
					left--
				}
			}
			if left > 0 || len(file.Hits) == 0 {
				s.surviving[[2]string{name, value}] = true
			}
		}
	}
}

// findOldSurvivors notes the partition values of a file's rows that old versions will still have.
func (s *logResidue) findOldSurvivors(file *subjects.File) {
	r := s.plan.recipes[file]
	if r == nil && s.suspects[file.Name] {
		return
	}
	for name, value := range file.Named.PartitionValues {
		var gone int64
		if r != nil {
			for _, row := range r.touched() {
				if r.dropped[row] || r.edited[row].changes(strings.ToLower(name)) {
					gone++
				}
			}
		}
		// A value that contains one of the person's identifiers is theirs, even in someone else's row.
		if (gone == 0 || gone < file.Rows) && !s.ids.Any([]byte(value)) {
			s.surviving[[2]string{name, value}] = true
		}
	}
}

func (s *logResidue) action(a lakehouse.Action) bool {
	switch {
	case a.Add != nil:
		return s.place(a.Add.Path, a.Add.PartitionValues)
	case a.Remove != nil:
		return s.place(a.Remove.Path, a.Remove.PartitionValues)
	case a.ChangeFile != nil:
		return s.place(a.ChangeFile.Path, a.ChangeFile.PartitionValues)
	case a.CommitInfo != nil:
		return slices.ContainsFunc(slices.Collect(maps.Keys(a.CommitInfo.Parameters)), func(name string) bool {
			return s.quotes(name, a.CommitInfo.Parameters[name])
		})
	}
	return false
}

func (s *logResidue) name(path string) string {
	name, _ := s.plan.Snapshot.Table.FileName(path) // "" for a path outside the folder
	return name
}

// quotes reports whether one of a commit's parameters holds a value.
func (s *logResidue) quotes(name string, value any) bool {
	if value == erased {
		return false
	}
	text, _ := json.Marshal(value) // it was decoded from JSON
	return s.ids.Any(text) || !slices.Contains(plainParameters, name) && s.words.Any(text)
}

func (s *logResidue) place(path string, values map[string]string) bool {
	name := s.name(path)
	for column, value := range values {
		if s.personalValue(name, column, value) {
			s.placed[name] = true
		}
	}
	return s.placed[name]
}

// personalValue reports whether a partition value of a file is the people's alone.
func (s *logResidue) personalValue(file, column, value string) bool {
	if s.surviving[[2]string{column, value}] || value == "" {
		return false
	}
	field, _ := s.plan.Field(strings.ToLower(column))
	personal := field.Type.Name == "string" || field.Type.Name == "" || s.personal(column)
	return s.ids.Any([]byte(value)) || personal && s.values[subjects.Key(values.FromLog(field.Type, value))] && s.suspect(file)
}

func (s *logResidue) personal(column string) bool {
	return slices.ContainsFunc(s.plan.Personal, func(p catalog.Place) bool { return p.Column == strings.ToLower(column) })
}

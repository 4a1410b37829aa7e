package purge

import (
	"context"
	"encoding/json"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/cells"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/mention"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/subjects"
	"github.com/govd/govd/lakehouse"
)

// stains are the places where a log holds a value of the people's.
type stains struct {
	// files are the log's, by name.
	files map[string]lakehouse.LogFile
	// bounds has the data files whose statistics hold one, and placed those whose
	// path or partition values do.
	bounds, placed map[string]bool
	// mentioning has the data files whose statistics hold an identifier. That alone is no reason to
	// change the log: the file may still have it. But they lose their bounds if the log is changed.
	mentioning map[string]bool

	plan     *Plan
	values   subjects.Strings
	test     *boundTest
	ids      *mention.Finder
	words    *mention.Finder
	suspects map[string]bool
	// surviving has the partition values that other people's live rows have.
	surviving map[[2]string]bool
}

func (s *stains) any() bool { return len(s.files) > 0 }

// minWord is the shortest value that is looked for in a commit's predicate.
const minWord = 3

// plainParameters are the parts of a commit's note that never quote a row.
var plainParameters = []string{"mode", "partitionBy", "clusterBy", "zOrderBy", "isManaged", "outputMode", "protocol", "metadata", "location", "status"}

func inspect(ctx context.Context, p *Plan, e Evidence) (*stains, error) {
	s := &stains{files: map[string]lakehouse.LogFile{}, bounds: map[string]bool{}, placed: map[string]bool{},
		plan: p, values: e.Values, test: newBoundTest(e), mentioning: map[string]bool{}, ids: e.Identifiers.Finder(),
		suspects: map[string]bool{}, surviving: map[[2]string]bool{}}
	words := mention.New()
	for _, value := range e.Values.List() {
		if len(value) >= minWord {
			words.Add(value, 0)
		}
	}
	s.words = words.Finder()
	// A bound of a file that holds none of the people is someone else's value.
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
		stained := e.Mentioning[f.Name]
		later := f.Version > p.Snapshot.Version()
		err := cells.EachBound(ctx, table.Store(), f.Name, func(b cells.Bound) { stained = s.bound(b, innocent, later) || stained })
		if err != nil && !errors.Is(err, storage.ErrNotFound) && (f.Version >= 0 || !f.Irregular && !fault.Is(err, fault.Corrupt)) {
			return nil, err
		}
		if f.HasActions {
			actions, err := table.ReadLogFile(ctx, f.Name)
			if err != nil && !errors.Is(err, storage.ErrNotFound) && f.Version >= 0 {
				return nil, err
			}
			for _, a := range actions {
				stained = s.action(a) || stained
			}
		}
		if stained {
			s.files[f.Name] = f
		}
	}
	return s, nil
}

// bound notes what a minimum or maximum holds, and reports whether it must go. It stays if its file is
// there and holds no one, or if it comes from a commit later than the search: the next one will tell.
func (s *stains) bound(b cells.Bound, innocent map[string]bool, later bool) bool {
	name := s.name(b.Path)
	mentions := b.String && s.ids.Any([]byte(b.Text))
	if mentions {
		s.mentioning[name] = true
	}
	if innocent[name] || later && !s.suspects[name] {
		return false
	}
	if !mentions && !s.test.reveals(b, s.personal(b.Column)) && !s.plan.outgrows(name, b.Column) {
		return false
	}
	s.bounds[name] = true
	return true
}

// stained reports whether the statistics that the log has for a path must lose their bounds.
func (s *stains) stained(path, statistics string) bool {
	name := s.name(path)
	return s.bounds[name] || s.mentioning[name] || s.ids.Any([]byte(statistics))
}

func (s *stains) findSurvivors() {
	for _, file := range s.plan.Files {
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

func (s *stains) action(a lakehouse.Action) bool {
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

func (s *stains) name(path string) string {
	name, _ := s.plan.Snapshot.Table.FileName(path) // "" for a path outside the folder
	return name
}

// quotes reports whether one of a commit's parameters holds a value.
func (s *stains) quotes(name string, value any) bool {
	text, _ := json.Marshal(value) // it was decoded from JSON
	return s.ids.Any(text) || !slices.Contains(plainParameters, name) && s.words.Any(text)
}

func (s *stains) place(path string, values map[string]string) bool {
	name := s.name(path)
	for column, value := range values {
		if s.surviving[[2]string{column, value}] || value == "" {
			continue
		}
		field, _ := s.plan.Field(strings.ToLower(column))
		personal := field.Type.Name == "string" || field.Type.Name == "" || s.personal(column)
		if s.ids.Any([]byte(value)) || s.suspects[name] && personal && s.values[subjects.Key(cells.FromLog(field.Type, value))] {
			s.placed[name] = true
		}
	}
	return s.placed[name]
}

func (s *stains) personal(column string) bool {
	return slices.ContainsFunc(s.plan.Personal, func(p catalog.Place) bool { return p.Column == strings.ToLower(column) })
}

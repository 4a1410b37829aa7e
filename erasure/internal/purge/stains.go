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

	plan     *Plan
	values   subjects.Strings
	starts   map[string]bool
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
		plan: p, values: e.Values, starts: map[string]bool{}, ids: e.Identifiers.Finder(),
		suspects: map[string]bool{}, surviving: map[[2]string]bool{}}
	words := mention.New()
	for _, value := range e.Values.List() {
		if len(value) >= minWord {
			words.Add(value, 0)
		}
		if start, long := startOf(value); long {
			s.starts[start] = true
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
	for _, f := range files {
		stained := e.Mentioning[f.Name]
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

func startOf(value string) (string, bool) {
	runes := []rune(value)
	return string(runes[:min(len(runes), mention.StatisticLength)]), len(runes) >= mention.StatisticLength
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
		name := s.name(a.Add.Path)
		stats := lakehouse.ParseStats(a.Add.Stats)
		bounded := s.bounded(name, stats.MinValues) || s.bounded(name, stats.MaxValues) || s.plan.outgrows(name, stats)
		if bounded {
			s.bounds[name] = true
		}
		return s.place(a.Add.Path, a.Add.PartitionValues) || bounded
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

// bounded reports whether any of a file's minimums, or maximums, is a value.
func (s *stains) bounded(file string, bounds map[string]any) bool {
	for column, bound := range bounds {
		if s.reveals(bound, s.suspects[file], s.personal(column)) {
			return true
		}
	}
	return false
}

func (s *stains) reveals(bound any, suspect, personal bool) bool {
	switch b := bound.(type) {
	case map[string]any:
		return slices.ContainsFunc(slices.Collect(maps.Values(b)), func(inner any) bool { return s.reveals(inner, suspect, personal) })
	case json.Number:
		return suspect && personal && s.values[subjects.Key(cells.FromLog(lakehouse.Type{Name: "decimal"}, string(b)))]
	case string:
		start, long := startOf(b)
		if !suspect {
			return false
		}
		// A timestamp's bound is spelled otherwise, and cut to the millisecond.
		return s.ids.Any([]byte(b)) || s.values[subjects.Key(b)] || long && s.starts[start] ||
			personal && s.values[subjects.Key(cells.FromLog(lakehouse.Type{Name: "timestamp"}, b))]
	}
	return false
}

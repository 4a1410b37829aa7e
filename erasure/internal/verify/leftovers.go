package verify

import (
	"maps"
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/textsearch"
)

// Values maps each text of the people's rows, such as a street, to the people who had it. Such a text identifies no
// one, so another row that has it is no mention. But a writer that drops a row may keep the row's values in a
// Parquet dictionary, as Arrow does with a categorical column.
type Values map[string][]int

// Add puts in some values of a person's.
func (v Values) Add(person int, values subjects.Strings) {
	for _, value := range values.List() {
		if value != "" && !slices.Contains(v[value], person) {
			v[value] = append(v[value], person)
		}
	}
}

// Watch makes later sweeps record where the values occur, in rows or in unused dictionary entries.
func (s *Sweeper) Watch(values Values) {
	if !maps.EqualFunc(s.values, values, slices.Equal) {
		s.values, s.known = values, nil
	}
}

// watching returns the options that track the watched values in one of a table's files. searched is that file as
// the search saw it, or nil.
func (s *Sweeper) watching(f *subjects.Folder, searched *subjects.File) textsearch.Options {
	options := textsearch.Options{Schema: f.Snapshot.Snapshot}
	if len(s.values) == 0 {
		return options
	}
	changing := map[int64]bool{}
	if searched != nil {
		for _, h := range searched.Hits {
			changing[h.Row] = h.Changes()
		}
	}
	options.Watched = func(text []byte) bool { return s.values[string(text)] != nil }
	options.Ignored = func(row int64) bool { return changing[row] }
	return options
}

// CountLeftovers counts a watched value in an unused dictionary entry as a mention, unless someone else's row in
// any table has the same value. swept must therefore hold every table's files. The index does not know which values
// rows have, so if there is such an entry, CountLeftovers may set ReadAll and ask for another sweep instead.
func (s *Sweeper) CountLeftovers(folders []*subjects.Folder, swept map[string][]File) (sweepAgain bool) {
	shared, unread := map[string]bool{}, false
	for _, files := range swept {
		for _, file := range files {
			maps.Copy(shared, file.Used)
			unread = unread || file.byIndex
		}
	}
	for _, f := range folders {
		files := swept[f.ID]
		for i := range files {
			for entry := range files[i].Unused {
				if shared[entry.Value] || f.ExemptReason(catalog.Place{Object: f.ID, Column: entry.Column}) != "" {
					continue
				}
				if unread {
					s.ReadAll = true
					return true
				}
				for _, person := range s.values[entry.Value] {
					files[i].mentionOutsideRows(person)
				}
			}
		}
	}
	return false
}

// mentionOutsideRows adds a mention to a copy of the file's result. The cached result is left alone, because this
// mention depends on other files.
func (f *File) mentionOutsideRows(person int) {
	if place := (textsearch.Place{Owner: person}); f.Mentions[place] == 0 {
		f.Mentions = maps.Clone(f.Mentions)
		f.Mentions[place] = 1
	}
}

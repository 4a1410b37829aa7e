package objectcache

import (
	"slices"
	"sort"

	"github.com/govd/govd/internal/storage"
)

// rangeSet is a list of ranges in order, no two of which touch.
type rangeSet []storage.Range

// overlapping returns the bounds of the members that share a byte with r.
func (s rangeSet) overlapping(r storage.Range) (from, to int) {
	from = sort.Search(len(s), func(i int) bool { return s[i].End > r.Start })
	to = sort.Search(len(s), func(i int) bool { return s[i].Start >= r.End })
	return from, max(from, to)
}

// add inserts r, joined with the members that are at most gap bytes away from it.
func (s *rangeSet) add(r storage.Range, gap int64) {
	from, to := s.overlapping(storage.Range{Start: r.Start - gap - 1, End: r.End + gap + 1})
	if from < to {
		r = storage.Range{Start: min(r.Start, (*s)[from].Start), End: max(r.End, (*s)[to-1].End)}
	}
	*s = slices.Replace(*s, from, to, r)
}

// lacking returns the part of r from the first byte that the set lacks to the last, and whether there is any.
func (s rangeSet) lacking(r storage.Range) (storage.Range, bool) {
	if from, to := s.overlapping(r); from < to {
		if s[from].Start <= r.Start {
			r.Start = s[from].End
		}
		if s[to-1].End >= r.End {
			r.End = s[to-1].Start
		}
	}
	return r, r.Start < r.End
}

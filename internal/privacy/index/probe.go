package index

import (
	"context"
	"iter"
	"slices"

	"github.com/govd/govd/internal/privacy/subjects/filescan"
	"github.com/govd/govd/internal/privacy/textsearch"
	"github.com/govd/govd/internal/storage"
)

// Query is what a search of files' text looks for, ready for probing. A nil Query clears no file.
type Query struct {
	sets []*textsearch.Set
	// alternatives and unused are hashes of terms.
	alternatives [][]uint64
	unused       []uint64
}

// NewQuery prepares to look for the identifiers of some sets, and for some exact values in unused dictionary entries.
// It returns nil if the index cannot answer for one of the identifiers.
func NewQuery(unused iter.Seq[string], sets ...*textsearch.Set) *Query {
	q := &Query{sets: slices.DeleteFunc(sets, func(s *textsearch.Set) bool { return s == nil })}
	for _, set := range q.sets {
		alternatives, ok := set.Query()
		if !ok {
			return nil
		}
		for _, terms := range alternatives {
			hashes := make([]uint64, len(terms))
			for i, term := range terms {
				hashes[i] = hashTerm(inText, []byte(term))
			}
			q.alternatives = append(q.alternatives, hashes)
		}
	}
	for value := range unused {
		q.unused = append(q.unused, hashTerm(unusedInDictionary, []byte(value)))
	}
	return q
}

// Clears reports whether textsearch would surely find nothing of q in a file, and then gives its Result.Filled.
func (t *Table) Clears(ctx context.Context, file storage.Info, q *Query) (filled map[string]bool, cleared bool) {
	if q == nil || slices.ContainsFunc(q.sets, func(s *textsearch.Set) bool { return s.InName(file.Name) }) {
		return nil, false
	}
	cleared = t.probe(ctx, file, func(e *entry) (bool, error) {
		for _, hashes := range q.alternatives {
			if may, err := e.mayHaveAll(hashes...); may || err != nil {
				return false, err
			}
		}
		for i := 0; e.HasUnused && i < len(q.unused); i++ {
			if may, err := e.mayHaveAll(q.unused[i]); may || err != nil {
				return false, err
			}
		}
		filled = e.Filled
		return true, nil
	})
	return filled, cleared
}

// Scan answers as a filescan.Scanner would, if the file surely has none of the wanted values.
func (t *Table) Scan(ctx context.Context, r filescan.Request) (result filescan.Result, cleared bool) {
	cleared = t.probe(ctx, r.File, func(e *entry) (bool, error) {
		for _, l := range r.Lookups {
			i := slices.Index(t.columns, column{l.Place.Column, l.Place.Path, l.Form})
			// Partition values are in the log, and not in the file.
			if i < 0 || len(filescan.InPartition(r.Partition, l.Place)) > 0 {
				return false, nil
			}
			for value := range l.Wanted.All() {
				if may, err := e.mayHaveAll(hashTerm(firstColumn+i, []byte(value))); may || err != nil {
					return false, err
				}
			}
			result.SawHash = result.SawHash || l.NoteHashes && e.SawHash[i]
		}
		result.TotalRows = e.Rows
		return true, nil
	})
	return result, cleared
}

package holds

import (
	"context"
	"slices"

	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/subjects/graph"
)

// Coverage is what a hold keeps.
type Coverage struct {
	// Rows counts the held rows in the tables' latest versions. Older counts the stored rows that only older
	// versions have.
	Rows, Older int64
	Tables      int64
}

// Cover works out what each of some holds keeps now. They need not have been placed.
func (s *Store) Cover(ctx context.Context, holds ...*Hold) (all []Coverage, err error) {
	if len(holds) == 0 {
		return nil, nil
	}
	err = s.reading(ctx, func(ctx context.Context, p gate.RawPermit) (err error) {
		all, err = s.cover(ctx, p, holds)
		return err
	})
	return all, err
}

func (s *Store) cover(ctx context.Context, p gate.RawPermit, holds []*Hold) ([]Coverage, error) {
	g, err := graph.Load(ctx, s.Requests.DB)
	if err != nil {
		return nil, err
	}
	all, search := make([]Coverage, len(holds)), s.Search()
	var places []int // of the search's people among the holds
	for i, h := range holds {
		if h.Person != nil {
			places, search.People = append(places, i), append(search.People, h.Person.AsGiven())
		} else if t := g.Table(h.Table); t != nil {
			if all[i], err = s.coverTable(ctx, p, t); err != nil {
				return nil, err
			}
		}
	}
	if places == nil {
		return all, nil
	}
	folders, err := search.Run(ctx, p, g)
	for _, f := range folders {
		var counted []int
		for _, h := range f.Hits() {
			for _, v := range h.Verdicts {
				if !keeps(v) {
					continue
				}
				c := &all[places[v.Person]]
				if h.Live {
					c.Rows++
				} else {
					c.Older++
				}
				if !slices.Contains(counted, v.Person) {
					counted, c.Tables = append(counted, v.Person), c.Tables+1
				}
			}
		}
	}
	return all, err
}

// keeps reports whether a hold on a person covers a row. It covers rows in doubt too.
func keeps(v subjects.Verdict) bool { return v.Relation != subjects.Linked }

func (s *Store) coverTable(ctx context.Context, p gate.RawPermit, t *graph.Table) (c Coverage, err error) {
	f, err := subjects.List(ctx, s.Tables, p, t)
	if err != nil {
		return c, err
	}
	c.Tables = 1
	c.Rows, err = f.LiveRows(ctx)
	return c, f.Note(err)
}

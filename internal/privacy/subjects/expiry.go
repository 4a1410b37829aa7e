package subjects

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/privacy/subjects/graph"
)

// Expiry picks the rows whose date or timestamp lies before a day, in UTC.
type Expiry struct {
	Column string `json:"column"`
	// Before is spelled as 2026-01-31.
	Before string `json:"before"`
}

// Expired visits each such row in every file of a table, with its day.
func (f *Folder) Expired(ctx context.Context, e Expiry, visit func(file *File, row int64, day string)) error {
	const width = len(time.DateOnly)
	test := func(text string) bool {
		return len(text) >= width && text[len("2006")] == '-' && text[:width] < e.Before
	}
	for _, file := range f.Files {
		file.content = cmp.Or(file.content, &content{})
		var err error
		if len(file.blanked) > 0 {
			err = file.readFooter(ctx)
		}
		err = errors.Join(err, file.Each(ctx, []catalog.Place{{Object: f.ID, Column: e.Column}}, test,
			func(row int64, _ catalog.Place, text string) {
				if !file.isBlank(row) {
					visit(file, row, text[:width])
				}
			}))
		if file.Named == nil && (file.Irregular || fault.Is(err, fault.Corrupt)) {
			continue // no Parquet file
		}
		if f.Note(err) != nil {
			return err
		}
	}
	return nil
}

// Expire is like Run, for a retention. The search has one person, who is given the expired rows of the tables in
// limits. No foreign key is followed.
func (s *Search) Expire(ctx context.Context, permit gate.RawPermit, g *graph.Graph,
	limits map[string]Expiry) ([]*Folder, error) {
	s.begin(g)
	folders, err := s.list(ctx, permit)
	if err != nil {
		return nil, err
	}
	for _, folder := range folders {
		e, limited := limits[folder.ID]
		if !limited {
			continue
		}
		found := map[*File][]int64{}
		err := folder.Expired(ctx, e, func(f *File, row int64, _ string) { found[f] = append(found[f], row) })
		if err != nil {
			return nil, err
		}
		for f, rows := range found {
			if err := f.markExpired(ctx, rows); folder.Note(err) != nil {
				return nil, err
			}
		}
	}
	return folders, nil
}

func (f *File) markExpired(ctx context.Context, rows []int64) error {
	live, err := f.liveness(ctx)
	if err != nil {
		return err
	}
	slices.Sort(rows)
	verdicts := []Verdict{{Relation: Theirs, Fate: Deleted}}
	for _, row := range rows {
		f.Hits = append(f.Hits, &Hit{Row: row, Live: live(row), Verdicts: verdicts})
	}
	return f.load(ctx, rows, within(f.folder.Personal))
}

package recipients

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/pii/identifier"
)

// Trail says where a request's searches have found a person, by the id of a table. It outlasts the files that an erasure
// purges, so that a fetch which came between a search and the purge still counts.
type Trail map[string]*tableTrail

type tableTrail struct {
	Label string `json:"label"`
	// Rows are by SourceOf their file, and then by position.
	Rows map[string]map[int64]rowTrail `json:"rows"`
	// Lost are the recipients who fetched files that were gone when the person was first found in the table.
	Lost subjects.Strings `json:"lost,omitempty"`
	// LastChanges has the sources of the newest change files with a row of the person's, and LastVersion their version.
	LastChanges subjects.Strings `json:"last_changes,omitempty"`
	LastVersion int64            `json:"last_version,omitempty"`
}

type rowTrail struct {
	// About is set if the row is the person's. Any other only mentions them, or points to them.
	About bool `json:"about,omitempty"`
	// Shows has, by a column's key, the positions in Subject.Given of the identities that it holds.
	Shows map[string][]int `json:"shows,omitempty"`
}

// Subject is one of the people of a search.
type Subject struct {
	Trail *Trail
	// Given has the type and value of each identity that the request gave.
	Given [][2]string
}

// Follow adds what a search has found to the trails of its people. It does nothing if there has never been a recipient.
func (l *Ledger) Follow(ctx context.Context, folders []*subjects.Folder, subject func(person int) Subject) error {
	if len(l.recipients) == 0 {
		return nil
	}
	for _, f := range folders {
		for file, h := range f.Hits() {
			for _, v := range h.Verdicts {
				if !v.About() && !v.Changes() {
					continue
				}
				s := subject(v.Person)
				t, err := l.trailIn(ctx, s.Trail, f)
				if err != nil {
					return err
				}
				source := SourceOf(f.ID, file.Name)
				if t.Rows[source] == nil {
					t.Rows[source] = map[int64]rowTrail{}
				}
				if v.About() {
					t.noteChange(file, source)
				}
				if !t.Rows[source][h.Row].About {
					t.Rows[source][h.Row] = rowTrail{v.About(), s.shownIn(f, file, h)}
				}
			}
		}
	}
	return nil
}

func (l *Ledger) trailIn(ctx context.Context, trail *Trail, f *subjects.Folder) (*tableTrail, error) {
	if *trail == nil {
		*trail = Trail{}
	}
	if (*trail)[f.ID] == nil {
		lost, err := l.lostIn(ctx, f)
		if err != nil {
			return nil, err
		}
		(*trail)[f.ID] = &tableTrail{Label: f.Label(), Rows: map[string]map[int64]rowTrail{}, Lost: lost}
	}
	return (*trail)[f.ID], nil
}

// shownIn finds the given identities that a row holds as they are, and not as a hash or a token.
func (s Subject) shownIn(f *subjects.Folder, file *subjects.File, h *subjects.Hit) map[string][]int {
	shows := map[string][]int{}
	for _, place := range f.Personal {
		for _, value := range file.Values(h, place) {
			for i, given := range s.Given {
				if identifier.Normalize(given[0], value) == identifier.Normalize(given[0], given[1]) {
					shows[place.Column] = append(shows[place.Column], i)
				}
			}
		}
	}
	return shows
}

// Audience is who is to be told of a request: the recipients who surely fetched the person's rows, by their names in
// lower case. Each has the positions in Subject.Given of the identities that they got unmasked.
type Audience map[string][]int

// Name lists the recipients who have, or may have, fetched the rows of a trail.
func (l *Ledger) Name(ctx context.Context, trail Trail) (named []report.Recipient, audience Audience, err error) {
	for _, table := range slices.Sorted(maps.Keys(trail)) {
		bySource, err := l.fetchesOf(ctx, table)
		if err != nil {
			return nil, nil, err
		}
		for id, r := range trail[table].receipts(bySource) {
			named = append(named, report.Recipient{Name: l.Label(id), Table: trail[table].Label, Sure: r.sure})
			if to := l.address(id); r.sure && to != "" {
				if audience == nil {
					audience = Audience{}
				}
				audience[to] = slices.Compact(slices.Sorted(slices.Values(append(audience[to], r.identities...))))
			}
		}
	}
	slices.SortFunc(named, func(a, b report.Recipient) int { return strings.Compare(a.String(), b.String()) })
	return named, audience, nil
}

// receipt is what one recipient got of a person's rows in one table.
type receipt struct {
	sure       bool
	identities []int
}

// receipts is by the id of a recipient.
func (t *tableTrail) receipts(bySource map[string][]fetch) map[string]receipt {
	got := map[string]receipt{}
	for _, id := range t.Lost.List() {
		got[id] = receipt{}
	}
	for _, f := range bySource[""] {
		got[f.recipient] = receipt{}
	}
	for source, rows := range t.Rows {
		for _, f := range bySource[source] {
			for position, row := range rows {
				if f.Rows != nil && !f.Rows.Contains(uint64(position)) {
					continue
				}
				r := got[f.recipient]
				for column, identities := range row.Shows {
					if row.About && slices.Contains(f.Clear, column) {
						r.identities = append(r.identities, identities...)
					}
				}
				got[f.recipient] = receipt{r.sure || row.About, r.identities}
			}
		}
	}
	return got
}

package pass

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/govd/govd/erasure/internal/purge"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/identity"
	"github.com/govd/govd/internal/requests/report"
	"github.com/govd/govd/internal/subjects"
)

// unsureTexts counts, by person and column, the texts of a table that mention an identifier which
// is the person's and someone else's, such as a household's phone. Nothing says whom they are about.
func (p *Pass) unsureTexts(ctx context.Context, v tableView, planning bool) (map[int]map[string]int, error) {
	counts := map[int]map[string]int{}
	for _, swept := range p.swept[v.ID] {
		file := v.searched[swept.Name]
		if file == nil || len(swept.AlsoIn) == 0 {
			continue
		}
		going := planning && !p.blocked(v.ID) && slices.ContainsFunc(file.Hits, (*subjects.Hit).Changes)
		if going && file.Live < 0 && (!purge.Keeps(v.Folder) || file.Named == nil) {
			continue
		}
		var places []catalog.Place
		for column := range swept.AlsoIn {
			places = append(places, catalog.Place{Object: v.ID, Column: column})
		}
		finder := p.needles.Unsure.Finder()
		err := file.Each(ctx, places, func(text string) bool { return finder.Any([]byte(text)) }, func(row int64, place catalog.Place, text string) {
			people := map[int]bool{}
			finder.Each([]byte(text), func(person int) { people[person] = true })
			for person := range people {
				if file.Accounts(person, row, place) || isTaggedValue(v.Folder, place, p.cases[person].Trail.Person, text) {
					continue
				}
				if counts[person] == nil {
					counts[person] = map[string]int{}
				}
				counts[person][place.Column]++
			}
		})
		if v.Note(err) != nil {
			return nil, err
		}
	}
	return counts, nil
}

// isTaggedValue reports whether the search has weighed a text already, as an identity in a tagged place.
func isTaggedValue(f *subjects.Folder, column catalog.Place, p *subjects.Person, text string) bool {
	return slices.ContainsFunc(p.Identifiers, func(id *subjects.Identifier) bool {
		return id.MayName() && slices.ContainsFunc(f.Weighed(column, id.Type, text), func(value string) bool {
			return identity.Same(id.Type, string(id.Value), value)
		})
	})
}

// unsure reports what unsureTexts has counted.
func (a account) unsure(v tableView) {
	trail := a.trail.Trail
	if theirs, decided := trail.Person.Decided[v.ID]; decided && !theirs {
		return
	}
	for _, column := range slices.Sorted(maps.Keys(v.unsure[a.person])) {
		trail.Ask(v.ID, v.FullName(), false)
		a.Obstacles = append(a.Obstacles, report.Finding{
			Place: v.ColumnName(catalog.Place{Object: v.ID, Column: column}),
			Cause: fmt.Sprintf("%d rows name a phone or address that the person shares with someone else", v.unsure[a.person][column]),
			Remedy: fmt.Sprintf("UPDATE those that are about the person; then say that the rest are not, with `govd request exclude ID --table %s`",
				v.FullName()),
		})
	}
}

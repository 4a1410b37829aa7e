package subjects

import (
	"context"
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/subjects/graph"
)

// TokensRemedy tells an officer how to declare whether a column's short values are tokens, which their form does
// not show.
const TokensRemedy = "tag the column `subject_tokens`: 'true' if it holds tokens, 'false' if it holds real values"

// UnclaimedTokens returns, by person, the subject columns where a row that is not known to be theirs holds a short
// token of one of their identities. An application may have stored the token there, or it may be someone else's
// real value.
func (s *Search) UnclaimedTokens(ctx context.Context, folders []*Folder) (map[int][]catalog.Place, error) {
	owners, found := map[string][]int{}, map[int][]catalog.Place{}
	for i, p := range s.People {
		for _, byValue := range p.Tokens {
			for value, tokens := range byValue {
				for token := range tokens {
					if p.Spells(string(value)) && !Unmistakable(string(token)) {
						owners[string(token)] = append(owners[string(token)], i)
					}
				}
			}
		}
	}
	for _, f := range folders {
		var places []catalog.Place
		for _, a := range f.Anchors {
			if _, known := f.DeclaresTokens(a.Places[0]); a.Kind == graph.BySubject && !known && !slices.Contains(places, a.Places[0]) {
				places = append(places, a.Places[0])
			}
		}
		for _, file := range f.Files {
			if len(owners) == 0 || places == nil || file.Named == nil {
				continue
			}
			err := file.Each(ctx, places, func(text string) bool { return owners[text] != nil },
				func(row int64, place catalog.Place, text string) {
					for _, person := range owners[text] {
						if v := file.verdict(row, person); (v == nil || !v.About()) && !slices.Contains(found[person], place) {
							found[person] = append(found[person], place)
						}
					}
				})
			if f.Note(err) != nil {
				return nil, err
			}
		}
	}
	return found, nil
}

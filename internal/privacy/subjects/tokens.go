package subjects

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
)

// TokensRemedy tells an officer how to declare whether a column's short values are tokens, which their form does
// not show.
const TokensRemedy = "tag the column `subject_tokens`: 'true' if it holds tokens, 'false' if it holds real values"

// HoldsTokens says whether a place holds tokens, if a tag or its lineage tells.
func (g *Graph) HoldsTokens(at catalog.Place) (holds, known bool) {
	seen := map[catalog.Place]bool{}
	for queue := []catalog.Place{at.Whole()}; len(queue) > 0; queue = queue[1:] {
		t := g.byID[queue[0].Object]
		if t == nil || seen[queue[0]] {
			continue
		}
		seen[queue[0]] = true
		for _, e := range t.Lineage {
			switch steps := strings.Fields(string(e.Steps)); {
			case e.Target.Whole() != queue[0]:
			case len(steps) == 0:
				queue = append(queue, e.Source.Whole())
			case strings.HasPrefix(steps[len(steps)-1], "tokenize:"):
				return true, true
			}
		}
	}
	return g.byID[at.Object].declaresTokens(at)
}

func (t *Table) declaresTokens(at catalog.Place) (holds, known bool) {
	holds = t != nil && t.tagged(at, catalog.TagTokenized, "true")
	return holds, holds || t != nil && t.tagged(at, catalog.TagTokenized, "false")
}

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
		for _, a := range f.anchors {
			if _, known := f.declaresTokens(a.places[0]); a.kind == bySubject && !known && !slices.Contains(places, a.places[0]) {
				places = append(places, a.places[0])
			}
		}
		for _, file := range f.Files {
			if len(owners) == 0 || places == nil || file.Named == nil {
				continue
			}
			err := file.Each(ctx, places, func(text string) bool { return owners[text] != nil },
				func(row int64, place catalog.Place, text string) {
					for _, person := range owners[text] {
						if !file.isAbout(row, person) && !slices.Contains(found[person], place) {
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

func (f *File) isAbout(row int64, person int) bool {
	i, found := slices.BinarySearchFunc(f.Hits, row, func(h *Hit, row int64) int { return int(h.Row - row) })
	return found && slices.ContainsFunc(f.Hits[i].Verdicts, func(v Verdict) bool { return v.Person == person && v.About() })
}

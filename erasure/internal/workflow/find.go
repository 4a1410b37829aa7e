package workflow

import (
	"cmp"
	"context"
	"slices"

	"github.com/govd/govd/erasure/internal/verify"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/privacy/subjects"
)

// Mention is a place that mentions a person.
type Mention struct {
	Place string `json:"place"`
	// Where is "latest version", "older files", "log", "stray file", "catalog", "unsure" for
	// texts that may be about someone else, or for a place that could not be read, why not.
	Where string `json:"where"`
	Count int64  `json:"count"`
}

// Find sweeps the whole warehouse for one person. It changes nothing.
func (p *Pass) Find(ctx context.Context) ([]Mention, error) {
	if err := p.find(ctx); err != nil {
		return nil, err
	}
	if err := p.sweep(ctx); err != nil {
		return nil, err
	}
	counts := map[[2]string]int64{}
	for _, f := range p.folders {
		for _, problem := range f.Problems {
			counts[[2]string{f.Label(), "unreadable: " + fault.From(problem).Error()}] = 0
		}
		unsure, err := p.countUnsure(ctx, f, false)
		if err != nil {
			return nil, err
		}
		for column, n := range unsure[0] {
			counts[[2]string{f.ColumnName(catalog.Place{Column: column}), "unsure"}] = n.live + n.old
		}
		searched := f.FilesByName()
		for _, file := range p.swept[f.ID] {
			if file.Err != nil {
				counts[[2]string{fileIn(f, file.Name), "unreadable: " + fault.From(file.Err).Error()}] = 0
			}
			for place, n := range file.Mentions {
				at, where := f.Label(), whereIs(file, searched[file.Name])
				if place.Column != "" && where != "log" {
					at = f.ColumnName(catalog.Place{Column: place.Column})
				}
				counts[[2]string{at, where}] += n
			}
		}
	}
	texts, err := verify.Catalog(ctx, p.Gate.DB, p.needles)
	for _, text := range texts {
		counts[[2]string{text.Object.String(), "catalog"}]++
	}
	found := []Mention{}
	for key, n := range counts {
		found = append(found, Mention{key[0], key[1], n})
	}
	slices.SortFunc(found, func(a, b Mention) int { return cmp.Or(cmp.Compare(a.Place, b.Place), cmp.Compare(a.Where, b.Where)) })
	return found, err
}

func whereIs(file verify.File, known *subjects.File) string {
	switch {
	case subjects.IsLog(file.Name):
		return "log"
	case known == nil || known.Live >= 0:
		return "latest version"
	case known.Named == nil:
		return "stray file"
	}
	return "older files"
}

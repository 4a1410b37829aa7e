package subjects

import (
	"context"
	"fmt"
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/subjects/graph"
)

// Matcher judges rows as a query reads them, by what searches have already
// learned of some people. It is safe for concurrent use.
type Matcher struct {
	// Places are the places whose values Matches needs.
	Places []catalog.Place
	// Probes are quick pre-checks. A row that passes none of them is about none of the people.
	Probes []Probe
	// Shape says which places are matched, how, and against how many values. It holds no value.
	Shape []string

	judge *judge
}

// Probe tests one place's values.
type Probe struct {
	catalog.Place
	Test func(value string) bool
}

// Matcher prepares to judge one table's rows. With no Probes, none can match.
func (s *Search) Matcher(ctx context.Context, g *graph.Graph, t *graph.Table) (*Matcher, error) {
	s.begin(g)
	m := &Matcher{judge: &judge{Search: s, table: t, readOnly: true}}
	for _, a := range t.Anchors {
		if !a.Owns() && !slices.ContainsFunc(s.People, func(p *Person) bool { return slices.Contains(p.Granted, a.Places[0]) }) {
			continue
		}
		x, err := s.lookupFor(ctx, a)
		if err != nil {
			return nil, err
		}
		m.judge.lookups, m.Places = append(m.judge.lookups, x), append(m.Places, a.Places...)
		if x.wanted.Len() > 0 {
			m.Shape = append(m.Shape, fmt.Sprint(a.Signature(), " ", x.wanted.Len()))
			form := x.form()
			m.Probes = append(m.Probes, Probe{a.Places[0], func(value string) bool {
				var buffer [64]byte
				return x.wanted.Has(form.Append(buffer[:0], []byte(value)))
			}})
		}
	}
	slices.Sort(m.Shape)
	return m, nil
}

// Matches reports whether a row, given by its values at the Places, is about any of the people.
func (m *Matcher) Matches(values map[catalog.Place][]string) bool {
	hit := m.judge.row(&File{content: &content{given: values}}, 0, true)
	return hit != nil && slices.ContainsFunc(hit.Verdicts, func(v Verdict) bool { return v.About() || v.Edits != nil })
}

// DropShared removes from the People the keys that the last Run found to be someone else's too. A Matcher sees one
// row at a time, and could not find that out.
func (s *Search) DropShared() {
	for p := range s.sharedKeys {
		delete(s.People[p.person].Keys[p.set], p.key)
	}
}

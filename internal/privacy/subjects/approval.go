package subjects

import (
	"fmt"
	"maps"
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/subjects/graph"
)

// Question is why the identities that a request gives may not be those of one person.
type Question struct {
	// Text is empty if there is no question.
	Text string
	// People counts the people whom the request would affect.
	People int
}

// Question returns what the last Run needs an officer to confirm about a person before the request is carried out.
func (s *Search) Question(person int) Question { return s.resolved[person].question }

// findQuestion works out whether the rows that were found are one person's.
func (w *weighing) findQuestion(name func(catalog.Place) string) (q Question) {
	given := slices.DeleteFunc(slices.Clone(w.person.Identifiers), func(id *Identifier) bool { return id.Origin != Given || !id.Followed })
	own := func(profiles []*profile) []*profile {
		return slices.DeleteFunc(slices.Clone(profiles), func(p *profile) bool { return !p.own() })
	}
	q.People = 1
	raise := func(n int, format string, args ...any) {
		if n > q.People {
			q = Question{fmt.Sprintf(format, args...), n}
		}
	}
	for _, id := range w.person.Identifiers {
		// If several identities were given, also check the identities found from them: two people's rows may share
		// one.
		if !id.Followed || id.Origin != Given && len(given) == 1 {
			continue
		}
		holding := own(w.group(w.strengthOf(id)).holding[id])
		n, d := w.parties(holding, id)
		raise(n, "the identities may match more than one person: the rows that hold one %s are those of %d people, "+
			"who differ in %s", id.Type, n, d.in)
		if w.ambiguousPhone(id, holding) {
			raise(2, "the identities may match more than one person: a %s is stored without its country code, and "+
				"another country's in the tables has the same digits", id.Type)
		}
	}
	if len(given) > 1 {
		n, d := w.parties(own(w.group(graph.NoLink).all), nil)
		raise(n, "the identities may match more than one person: they lead to %d people, who differ in %s", n, d.in)
	}
	dependents := slices.DeleteFunc(own(w.group(graph.Shareable).all), func(p *profile) bool {
		return !slices.ContainsFunc(p.records, func(r *record) bool { return r.own && r.dependent != nil })
	})
	if n, _ := w.parties(dependents, nil); n > 1 {
		raise(n, "the identities may match more than one person: %d people point to the row that holds one", n)
	}
	for _, id := range given {
		if place, left := w.replacedAt(id); left && q.Text == "" {
			q.Text = fmt.Sprintf("the %s has been replaced by another in %s, so whoever holds it now may be someone else",
				id.Type, name(place))
		}
		if q.Text == "" && w.disputed(id) {
			q.Text = fmt.Sprintf("the %s was shared with someone whose erasure is still open, so its rows may be either person's", id.Type)
		}
	}
	if a := w.unconfirmed; a != nil {
		only := fmt.Sprintf("the %s is only in %s, which is not tagged `subject`, so the row may not be the person's",
			a.Identity, name(a.Places[0]))
		if q.Text != "" {
			only += "; and " + q.Text
		}
		q.Text = only
	}
	return q
}

// replacedAt finds a place where the matched people have replaced a given identifier, if that makes it likely to be
// someone else's now. A phone number passes to a new holder, and an address that had to be rectified may have been
// another person's all along.
func (w *weighing) replacedAt(id *Identifier) (left catalog.Place, found bool) {
	if w.person.Settled || w.strengthOf(id) > graph.Shareable && len(w.replacements(id)) == 0 {
		return left, false
	}
	m := identity{id: id, kind: id.Type}
	ofPeople := func(place catalog.Place) bool { return w.graph.Table(place.Object).Grain != graph.EventGrain }
	for _, p := range w.group(w.strengthOf(id)).holding[id] {
		if !p.own() || slices.ContainsFunc(slices.Collect(maps.Keys(p.live[m])), ofPeople) {
			continue
		}
		for other, places := range p.live {
			for place := range places {
				// If they still hold another of the given identities, that confirms who is asking.
				if other.id != nil && other.id != id && other.id.Origin == Given {
					return left, false
				}
				if other != m && p.at[place][m] && ofPeople(place) {
					left, found = place, true
				}
			}
		}
	}
	return left, found
}

package subjects

import (
	"context"
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/identity"
)

// Succession says that a rectification put one identity in the place of another.
type Succession struct {
	Type  string        `json:"type"`
	Old   Key           `json:"old"`
	New   Key           `json:"new"`
	Place catalog.Place `json:"place"`
}

// loadSuccessions reads them, and files each under both its values.
func (s *Search) loadSuccessions(ctx context.Context) error {
	all, err := s.Successions(ctx)
	if err != nil {
		return err
	}
	s.successions = map[[2]string][]Succession{}
	for _, one := range all {
		for _, value := range []Key{one.Old, one.New} {
			key := [2]string{one.Type, identity.Key(one.Type, string(value))}
			s.successions[key] = append(s.successions[key], one)
		}
	}
	return nil
}

// recall adds the identities that a person's have replaced, or been replaced by, and reports
// whether any is new. A replaced value may have been someone else's all along, typed in the
// wrong row, so what replaced it is only possibly the person's.
func (w *weighing) recall() (more bool) {
	for _, id := range w.person.Identifiers {
		if !id.Followed || len(w.successions) == 0 {
			continue
		}
		for _, s := range w.successions[[2]string{id.Type, identity.Key(id.Type, string(id.Value))}] {
			value, origin := s.Old, Found
			if identity.Same(s.Type, string(id.Value), string(s.Old)) {
				value, origin = s.New, Possible
			} else if !identity.Same(s.Type, string(id.Value), string(s.New)) {
				continue
			}
			other, changed := w.person.learn(s.Type, string(value), origin)
			other.see(s.Place, false)
			more = more || changed
		}
	}
	return more
}

// Concerns reports whether the new value is an identity of any of some people.
func (s Succession) Concerns(people []*Person) bool {
	for _, p := range people {
		if slices.ContainsFunc(p.Identifiers, func(id *Identifier) bool {
			return id.Type == s.Type && id.theirs() && identity.Same(s.Type, string(id.Value), string(s.New))
		}) {
			return true
		}
	}
	return false
}

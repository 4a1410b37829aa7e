package subjects

import (
	"context"
	"slices"
)

// Dispute is an identity that a person with an open erasure shared with someone else. That erasure has removed the
// rows which showed the value to be shared. Without this record, a request by the other person would claim, without
// asking, every row that only this value leads to.
type Dispute struct {
	Type  string `json:"type"`
	Value Key    `json:"value"`
}

// Disputes lists the person's identities that were found to be someone else's too.
func (p *Person) Disputes() (all []Dispute) {
	for _, id := range p.Identifiers {
		if id.Shared && id.theirs() {
			all = append(all, Dispute{id.Type, id.Value})
		}
	}
	return all
}

func (s *Search) loadDisputes(ctx context.Context) error {
	all, err := s.Disputes(ctx)
	s.disputes = map[identityKey][]Dispute{}
	for _, d := range all {
		key := keyOf(d.Type, d.Value)
		s.disputes[key] = append(s.disputes[key], d)
	}
	return err
}

func (s *Search) disputed(id *Identifier) bool {
	return len(s.disputes) > 0 &&
		slices.ContainsFunc(s.disputes[keyOf(id.Type, id.Value)], func(d Dispute) bool { return id.is(d.Value) })
}

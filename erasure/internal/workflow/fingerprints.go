package workflow

import (
	"context"
	"slices"

	"github.com/govd/govd/erasure/internal/suppression"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/pii/identifier"
)

// fingerprints returns, by request, the fingerprints that are not yet stored. More of a person's identities can
// turn up between rounds, and when a request is retried.
func (p *Pass) fingerprints(ctx context.Context) (map[string][]suppression.Print, error) {
	matcher, err := p.Prints.Matcher(ctx)
	if err != nil {
		return nil, err
	}
	fresh := map[string][]suppression.Print{}
	for _, c := range p.cases {
		var prints []suppression.Print
		for _, link := range c.Trail.Person.RowKeys(p.graph) {
			prints = append(prints, matcher.OfLink(link.Parent, link.Columns, string(link.Key)))
		}
		inForce := func(print suppression.Print) bool { return matcher.Left(c.ID, print) }
		if c.Fingerprinted && !slices.ContainsFunc(prints, inForce) && !keptOut(matcher, c) {
			continue // The suppression was lifted, and must not be restored.
		}
		for kind := range c.Trail.Person.Identities {
			more, err := p.identityPrints(ctx, matcher.Printer, c.Trail.Person, kind)
			if err != nil {
				return nil, err
			}
			prints = append(append(prints, more...), matcher.OfType(c.ID, kind))
		}
		fresh[c.ID], c.Fingerprinted = slices.DeleteFunc(prints, inForce), true
	}
	return fresh, nil
}

// keptOut reports whether a request still keeps out any of its person's identities.
func keptOut(matcher *suppression.Matcher, c *Case) bool {
	for kind, spellings := range c.Trail.Person.Identities {
		if slices.ContainsFunc(spellings.List(), func(s string) bool { return slices.Contains(matcher.Match(kind, s).Requests, c.ID) }) {
			return true
		}
	}
	return false
}

// identityPrints remembers a person's identities of one type, and the hashes of their spellings.
func (p *Pass) identityPrints(ctx context.Context, printer *suppression.Printer, person *subjects.Person,
	kind string) (prints []suppression.Print, err error) {
	spellings := person.Identities[kind].List()
	for _, value := range identifier.Specific(kind, spellings) {
		// Hash one identity at a time, since identities that the request gave are fingerprinted differently from
		// those found in rows.
		one, asked := subjects.NewPerson(), false
		one.Identify(kind, value)
		for _, s := range spellings {
			if one.Spells(s) || identifier.Same(kind, value, s) {
				one.Identify(kind, s)
				asked = asked || person.Asked(kind, s)
			}
		}
		forms, _, err := p.search.Encoder.Forms(ctx, p.graph, one, kind)
		if err != nil {
			return nil, err
		}
		for _, form := range append(slices.DeleteFunc(forms, one.Spells), value) {
			prints = append(prints, printer.OfIdentity(kind, form, asked)...)
		}
	}
	return prints, nil
}

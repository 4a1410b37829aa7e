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
func (p *Pass) fingerprints(ctx context.Context) (map[string][]suppression.Fingerprint, error) {
	matcher, err := p.Fingerprints.Matcher(ctx)
	if err != nil {
		return nil, err
	}
	fresh := map[string][]suppression.Fingerprint{}
	for _, c := range p.cases {
		var fingerprints []suppression.Fingerprint
		for _, link := range c.Record.Person.RowKeys(p.graph) {
			fingerprints = append(fingerprints, matcher.OfLink(link.Parent, link.Columns, string(link.Key)))
		}
		inForce := func(print suppression.Fingerprint) bool { return matcher.Left(c.ID, print) }
		if c.Fingerprinted && !slices.ContainsFunc(fingerprints, inForce) && !keptOut(matcher, c) {
			continue // The suppression was lifted, and must not be restored.
		}
		for kind := range c.Record.Person.Identities {
			more, err := p.identityPrints(ctx, matcher.Hasher, c.Record.Person, kind)
			if err != nil {
				return nil, err
			}
			fingerprints = append(append(fingerprints, more...), matcher.OfType(c.ID, kind))
		}
		fresh[c.ID], c.Fingerprinted = slices.DeleteFunc(fingerprints, inForce), true
	}
	return fresh, nil
}

// keptOut reports whether a request still keeps out any of its person's identities.
func keptOut(matcher *suppression.Matcher, c *Case) bool {
	for kind, spellings := range c.Record.Person.Identities {
		if slices.ContainsFunc(spellings.List(), func(s string) bool { return slices.Contains(matcher.Match(kind, s).Requests, c.ID) }) {
			return true
		}
	}
	return false
}

// identityPrints remembers a person's identities of one type, and the hashes of their spellings.
func (p *Pass) identityPrints(ctx context.Context, hasher *suppression.Hasher, person *subjects.Person,
	kind string) (fingerprints []suppression.Fingerprint, err error) {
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
			fingerprints = append(fingerprints, hasher.OfIdentity(kind, form, asked)...)
		}
	}
	return fingerprints, nil
}

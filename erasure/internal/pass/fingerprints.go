package pass

import (
	"context"

	"github.com/govd/govd/erasure/internal/fingerprint"
)

func (p *Pass) fingerprints(ctx context.Context) (map[string][]fingerprint.Print, error) {
	prints, printer := map[string][]fingerprint.Print{}, p.Prints.Printer()
	for _, c := range p.cases {
		if c.Fingerprinted {
			continue
		}
		for kind := range c.Trail.Person.Identities {
			forms, _, err := p.search.Encoder.Forms(ctx, p.graph, c.Trail.Person, kind)
			if err != nil {
				return nil, err
			}
			for _, form := range forms {
				prints[c.ID] = append(prints[c.ID], printer.Of(kind, []byte(form)))
			}
		}
		for _, link := range p.graph.LinksOf(c.Trail.Person) {
			prints[c.ID] = append(prints[c.ID], printer.OfLink(link.Parent, link.Columns, string(link.Key)))
		}
		c.Fingerprinted = true
	}
	return prints, nil
}

package sweep

import (
	"context"
	"slices"

	"github.com/govd/govd/internal/mention"
	"github.com/govd/govd/internal/subjects"
)

// Needles are the identifiers of some people, by their place in the list.
type Needles struct {
	// Data is for tables' files; Log also has what statistics keep of long values.
	Data, Log *mention.Set
	size      int
}

// NeedlesOf gathers each spelling, hash and token that is distinctive enough to
// be looked for in free text.
func NeedlesOf(ctx context.Context, g *subjects.Graph, e *subjects.Encoder, people []*subjects.Person) (*Needles, error) {
	n := &Needles{Data: mention.New(), Log: mention.New()}
	for i, p := range people {
		for kind := range p.Identities {
			plain, tokens, err := e.Forms(ctx, g, p, kind)
			if err != nil {
				return nil, err
			}
			if !slices.ContainsFunc(p.Identities[kind].List(), mention.Distinctive) {
				// The unkeyed hash of "42" says as little as "42" does.
				plain = nil
			}
			for _, form := range append(plain, slices.DeleteFunc(tokens, func(t string) bool { return !subjects.Unmistakable(t) })...) {
				if mention.Distinctive(form) {
					n.Data.Add(form, i)
					n.Log.AddCut(form, i)
					n.size++
				}
			}
		}
	}
	return n, nil
}

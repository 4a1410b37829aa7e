package verify

import (
	"context"
	"slices"

	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/textsearch"
)

// Needles are the identifiers of some people, by their place in the list.
type Needles struct {
	// Data is for tables' files; Log also has what statistics keep of long values.
	Data, Log *textsearch.Set
	// Uncut has them too, to find statistics that are the start of one.
	Uncut *values.Uncut
	// Traces is Log, but asks no evidence of a plain word or number. It is for cleaning a log.
	Traces *textsearch.Set
	// Shared has those that are also someone else's. It is nil if there are none.
	Shared *textsearch.Set
	// Unsure has both kinds, for a lenient search of the texts that may mention the people.
	Unsure *textsearch.Set
	// size differs whenever the needles do, which are only ever added to or given up.
	size int
}

// NeedlesOf gathers each followed identifier that is distinctive enough to be
// looked for in free text, with its hashes and tokens.
func NeedlesOf(ctx context.Context, g *subjects.Graph, e *subjects.Encoder, people []*subjects.Person) (*Needles, error) {
	n := &Needles{Data: textsearch.New(), Log: textsearch.New(), Traces: textsearch.New(), Unsure: textsearch.New(), Uncut: &values.Uncut{}}
	for i, p := range people {
		for _, id := range p.Identifiers {
			for _, value := range id.Values() {
				if id.MayName() && n.addShared(id.Type, value, i) {
					n.size++
				}
			}
			if !id.Names() {
				continue
			}
			digests, tokens, err := e.Disguises(ctx, g, p, id)
			if err != nil {
				return nil, err
			}
			distinctive := false
			for _, value := range id.Values() {
				if n.Data.AddIdentity(id.Type, value, i) {
					n.Log.AddIdentityCut(id.Type, value, i)
					n.Data.RequireEvidence(id.Type, value)
					n.Log.RequireEvidence(id.Type, value)
					n.Traces.AddIdentityCut(id.Type, value, i)
					n.Unsure.AddIdentity(id.Type, value, i)
					n.Uncut.Add(value, i)
					distinctive, n.size = true, n.size+1
				}
			}
			if !distinctive {
				digests = nil // the unkeyed hash of "42" says as little as "42" does
			}
			for _, form := range append(digests, slices.DeleteFunc(tokens, func(t string) bool { return !subjects.Unmistakable(t) })...) {
				n.Data.Add(form, i)
				n.Log.AddCut(form, i)
				n.Traces.AddCut(form, i)
				n.Uncut.Add(form, i)
				n.size++
			}
		}
	}
	return n, nil
}

func (n *Needles) addShared(kind, value string, person int) bool {
	if n.Shared == nil {
		n.Shared = textsearch.New()
	}
	n.Unsure.AddIdentity(kind, value, person)
	return n.Shared.AddIdentity(kind, value, person)
}

package verify

import (
	"context"
	"slices"

	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/internal/privacy/textsearch"
)

// Needles are the identifiers that verification searches for. Each is labelled with its person's index in the
// batch.
type Needles struct {
	// Data is for data files. Log is for log files, and adds the truncated forms that statistics keep of long
	// values.
	Data, Log *textsearch.Set
	// Uncut finds truncated statistics that are a prefix of an identifier.
	Uncut *values.Uncut
	// Traces is like Log, but matches a plain word or number without further evidence. It is used to clean a log.
	Traces *textsearch.Set
	// Shared has the identifiers that someone else has too, such as a household's phone. It is nil if there are
	// none.
	Shared *textsearch.Set
	// Unsure has both the people's own and their shared identifiers, for a lenient search for texts that may
	// mention them.
	Unsure *textsearch.Set
	// size counts the needles. The Sweeper compares it to notice that identifiers were added or given up.
	size int
}

// NeedlesOf gathers each followed identifier that is distinctive enough to be
// looked for in free text, with its hashes and tokens.
func NeedlesOf(ctx context.Context, g *graph.Graph, e *subjects.Encoder, people []*subjects.Person) (*Needles, error) {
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
				digests = nil // the unkeyed hash of "42" identifies no more than "42" does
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

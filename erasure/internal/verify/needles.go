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

	sources []source
}

// source is one identifier of a person's, with all that its needles are made from.
type source struct {
	person                  int
	kind                    string
	mayName, names          bool
	values, digests, tokens []string
}

func (s source) equal(other source) bool {
	return s.person == other.person && s.kind == other.kind && s.mayName == other.mayName && s.names == other.names &&
		slices.Equal(s.values, other.values) && slices.Equal(s.digests, other.digests) && slices.Equal(s.tokens, other.tokens)
}

// NeedlesOf gathers each followed identifier that is distinctive enough to be looked for in free text, with its hashes
// and tokens. If they are those of earlier, which may be nil, it returns that.
func NeedlesOf(ctx context.Context, g *graph.Graph, e *subjects.Encoder, people []*subjects.Person, earlier *Needles) (_ *Needles, err error) {
	var sources []source
	for i, p := range people {
		for _, id := range p.Identifiers {
			s := source{person: i, kind: id.Type, mayName: id.MayName(), names: id.Names()}
			if s.names {
				if s.digests, s.tokens, err = e.Disguises(ctx, g, p, id); err != nil {
					return nil, err
				}
			}
			if s.values = id.Values(); s.names || s.mayName {
				sources = append(sources, s)
			}
		}
	}
	if earlier != nil && slices.EqualFunc(earlier.sources, sources, source.equal) {
		return earlier, nil
	}
	n := &Needles{Data: textsearch.New(), Log: textsearch.New(), Traces: textsearch.New(), Unsure: textsearch.New(),
		Uncut: &values.Uncut{}, sources: sources}
	for _, s := range sources {
		n.add(s)
	}
	return n, nil
}

func (n *Needles) add(s source) {
	distinctive := false
	for _, value := range s.values {
		if s.mayName {
			n.addShared(s.kind, value, s.person)
		}
		if s.names && n.Data.AddIdentity(s.kind, value, s.person) {
			n.Log.AddIdentityCut(s.kind, value, s.person)
			n.Data.RequireEvidence(s.kind, value)
			n.Log.RequireEvidence(s.kind, value)
			n.Traces.AddIdentityCut(s.kind, value, s.person)
			n.Unsure.AddIdentity(s.kind, value, s.person)
			n.Uncut.Add(value, s.person)
			distinctive = true
		}
	}
	forms := slices.DeleteFunc(slices.Clone(s.tokens), func(t string) bool { return !subjects.Unmistakable(t) })
	if distinctive { // the unkeyed hash of "42" identifies no more than "42" does
		forms = append(forms, s.digests...)
	}
	for _, form := range forms {
		n.Data.Add(form, s.person)
		n.Log.AddCut(form, s.person)
		n.Traces.AddCut(form, s.person)
		n.Uncut.Add(form, s.person)
	}
}

func (n *Needles) addShared(kind, value string, person int) {
	if n.Shared == nil {
		n.Shared = textsearch.New()
	}
	n.Unsure.AddIdentity(kind, value, person)
	n.Shared.AddIdentity(kind, value, person)
}

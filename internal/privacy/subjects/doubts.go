package subjects

import (
	"fmt"
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/subjects/graph"
)

// Doubt is why a row can be given neither to the person nor to someone else.
type Doubt struct {
	Place catalog.Place
	// Cause completes a sentence that starts with a count, such as "3 rows".
	Cause string
	// Tag, if set, advises which tag would settle the doubt for every request.
	Tag string
}

// doubt says why a record may be the person's though it is not given to them, or gives nil.
func (w *weighing) doubt(r *record) *Doubt {
	if r.own {
		return nil
	}
	if a := r.undecided; a != nil {
		return &Doubt{a.Places[0], fmt.Sprintf("list the person's %s beside others, which may be other people's or their own", a.Identity),
			fmt.Sprintf("tag the column `%s`: '%s' or '%s'", catalog.TagList, catalog.ListOfPeople, catalog.ListOfOne)}
	}
	for _, v := range r.values {
		if v.id == nil || v.aside || v.id.Placeholder || w.isSomeoneElses(r, v.id) {
			continue
		}
		d := &Doubt{Place: v.Places[0]}
		switch {
		case r.unplaced:
			d.Cause = fmt.Sprintf("of the person's have a %s in a column that may be about someone else", v.Identity)
			d.Tag = fmt.Sprintf("give the columns about one person the same `%s` tag", catalog.TagRole)
		case r.linked && v.Kind == graph.BySubject && len(v.id.Seen) == 0:
			d.Cause = fmt.Sprintf("have a key of the person's, but another %s", v.Identity)
		case v.id.Origin == Listed && !w.listedInOwnRow(v.id), len(v.id.Seen) == 0 && v.id.Origin == Possible,
			v.id.Followed && (r.bare || v.Kind == graph.BySubject):
			continue // nothing makes the value the person's; or it is a mention, and no more
		case v.id.Followed:
			d.Cause, d.Tag = fmt.Sprintf("hold the person's %s, in a column that does not say whose row it is",
				v.Identity), "tag the column `subject` if it does"
		case v.id.Origin == Listed:
			d.Cause = fmt.Sprintf("hold a %s that one of the person's rows lists, which may be their own", v.Identity)
			d.Tag = fmt.Sprintf("tag that list `%s`: '%s' or '%s'", catalog.TagList, catalog.ListOfPeople, catalog.ListOfOne)
		case v.id.Origin == Possible:
			d.Cause = fmt.Sprintf("hold a %s that may be the person's: it was put in the place of theirs, or their "+
				"rows have it in a copy or in a column that is not tagged `subject`", v.Identity)
		case w.conflictingType(r, v.id) != "":
			d.Cause = fmt.Sprintf("hold a %s of the person's beside another %s, and so may well be someone else's",
				v.Identity, w.conflictingType(r, v.id))
		default:
			d.Cause = fmt.Sprintf("hold a %s of the person's that may be someone else's too, "+
				"and nothing else says whose they are", v.Identity)
		}
		return d
	}
	return w.mistakenForMention(r)
}

// conflictingType names the type of a record's identity that is not the person's, and is no weaker than one that is.
func (w *weighing) conflictingType(r *record, id *Identifier) string {
	for _, v := range r.values {
		if _, says := w.identityOf(v); says && v.id == nil && v.Kind == graph.BySubject && w.graph.TypeOf(v.Identity).Strength >= w.strengthOf(id) {
			return v.Identity
		}
	}
	return ""
}

// mistakenForMention returns a doubt for someone else's row that holds the person's identity as its own, such as a
// household's phone in a column tagged only `pii`. Redacting it as a mention would erase the other person's data.
func (w *weighing) mistakenForMention(r *record) *Doubt {
	for _, v := range r.values {
		if v.Kind != graph.ByPersonal || v.aside || v.id == nil || !v.id.Followed {
			continue
		}
		if same, _ := v.id.seenAt(v.Places[0]); same || w.strengthOf(v.id) == graph.Shareable {
			return &Doubt{Place: v.Places[0], Cause: fmt.Sprintf("seem someone else's, and hold the person's %s as their own", v.Identity)}
		}
	}
	return nil
}

func (w *weighing) listedInOwnRow(id *Identifier) bool {
	return slices.ContainsFunc(w.records, func(r *record) bool { return r.own && r.holds(id) })
}

// conclude records the results of weighing on each person, and marks the rows in doubt.
func (s *Search) conclude(folders []*Folder) {
	names := map[string]*Folder{}
	for _, f := range folders {
		names[f.ID] = f
	}
	for i, w := range s.weighings(folders) {
		w.markShared()
		w.dropCommonValues()
		w.question = w.findQuestion(func(place catalog.Place) string { return names[place.Object].ColumnName(place) })
		for _, r := range w.records {
			if _, decided := w.person.Decided[r.table.ID]; !decided {
				r.hit.addDoubt(i, w.doubt(r), r.linked || r.unplaced || r.undecided != nil)
			} else if !r.own && w.mistakenForMention(r) != nil &&
				!slices.ContainsFunc(r.hit.Verdicts, func(v Verdict) bool { return v.Person == i }) {
				// An officer has decided that the row is someone else's. Mark it, so that their own value is not
				// redacted as a mention.
				r.hit.Verdicts = append(r.hit.Verdicts, Verdict{Person: i, Relation: Doubtful})
			}
			if !r.own && slices.ContainsFunc(r.values, func(v recordValue) bool { return v.id != nil && v.id.Followed }) {
				w.mentioned = append(w.mentioned, r.table.ID)
			}
		}
	}
	for _, folder := range folders {
		for _, f := range folder.Files {
			f.Hits = slices.DeleteFunc(f.Hits, func(h *Hit) bool { h.records = nil; return h.Verdicts == nil })
		}
	}
}

// markShared marks as shared the identifiers that are still undecided, and the unfollowed identifiers that other
// people's rows hold. A shared identifier is never followed.
func (w *weighing) markShared() {
	for _, id := range w.person.Identifiers {
		id.Shared = id.Shared || id.pending()
	}
	for _, r := range w.records {
		for _, v := range r.values {
			if !r.own && !v.aside && v.id != nil && !v.id.Followed && len(v.id.Seen) > 0 {
				v.id.Shared = true
			}
		}
	}
}

// dropCommonValues marks as placeholders the values that more than maxHolders other people hold.
func (w *weighing) dropCommonValues() {
	for _, id := range w.person.Identifiers {
		if id.Followed || id.Origin == Given || id.Placeholder {
			continue
		}
		theirs, others := w.unlinkedHolders(id)
		others = slices.DeleteFunc(others, func(p *profile) bool { return w.compare(theirs, p, id).certainty < apart })
		if n, _ := w.parties(others, id); n > maxHolders {
			id.Placeholder = true
		}
	}
}

// addDoubt puts a doubt on a person's verdict. If suspend is true, nothing is done to the row until the doubt is
// settled.
func (h *Hit) addDoubt(person int, d *Doubt, suspend bool) {
	if d == nil {
		return
	}
	switch i := slices.IndexFunc(h.Verdicts, func(v Verdict) bool { return v.Person == person }); {
	case i < 0:
		h.Verdicts = append(h.Verdicts, Verdict{Person: person, Relation: Doubtful, Doubt: d})
	case h.Verdicts[i].Deletes():
	case suspend || !h.Verdicts[i].About():
		h.Verdicts[i] = Verdict{Person: person, Relation: Doubtful, Doubt: d}
	default:
		h.Verdicts[i].Doubt = d
	}
}

// Mentioned reports whether the last Run found an identity of a person's in a tagged column of
// a table's row that is not theirs.
func (s *Search) Mentioned(person int, table string) bool {
	return slices.Contains(s.resolved[person].mentioned, table)
}

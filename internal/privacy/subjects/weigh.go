package subjects

import (
	"cmp"
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/pii/identifier"
)

const (
	// maxHolders is how many other people may hold a value before it counts as a placeholder, such as an office's
	// number or a form's default.
	maxHolders = 10
	// maxParties bounds the people who are told apart among those who hold one identifier.
	maxParties = 200
)

// resolution is what weighing has made of one person, beyond what their Person keeps.
type resolution struct {
	// granted has the roles that are the person's although no followed identity or key says so. The value is true
	// if a given identity led to the role.
	granted map[rolePart]bool
	// peopleLists marks the list columns that were seen to hold someone else's identity.
	peopleLists map[catalog.Place]bool
	// unconfirmed is set if only a column that is not a subject led to the person.
	unconfirmed *graph.Anchor
	question    Question
	// mentioned has the ids of the tables in which rows that are not theirs hold an identity of theirs.
	mentioned []string
	// records are the evidence about them in the rows that were last judged.
	records []*record
}

// weighing decides, for one person, which identifiers to follow and which rows are in doubt.
type weighing struct {
	*Search
	*resolution
	person *Person
	// groups caches the results of group, by its link argument.
	groups map[graph.Strength]*grouping
	// unique counts, by type, the person's identifiers of types that have one value per person.
	unique map[string]int
}

// grouping is the records, joined by some links.
type grouping struct {
	all     []*profile
	holding map[*Identifier][]*profile
	of      map[*record]*profile
	// theirs is all that is known of the person.
	theirs *profile
}

// weighings gathers each person's records.
func (s *Search) weighings(folders []*Folder) []*weighing {
	all := make([]*weighing, len(s.People))
	for i, p := range s.People {
		s.resolved[i].records = nil
		all[i] = &weighing{Search: s, resolution: &s.resolved[i], person: p, groups: map[graph.Strength]*grouping{}, unique: map[string]int{}}
		for _, id := range p.Identifiers {
			if id.contested = false; id.theirs() && s.graph.TypeOf(id.Type).Unique {
				all[i].unique[id.Type]++
			}
		}
	}
	for _, folder := range folders {
		for _, h := range folder.Hits() {
			for _, r := range h.records {
				all[r.person].records = append(all[r.person].records, r)
			}
		}
	}
	return all
}

// weigh takes the next step for each person, and reports whether any calls for judging rows again.
func (s *Search) weigh(folders []*Folder) (more bool) {
	for _, w := range s.weighings(folders) {
		more = w.addSuccessions() || w.followNext() || w.addSuccessions() || w.findPeopleLists() || w.grantAsked() || w.grantDecided() || more
	}
	return more
}

// strengthOf returns the strength of an identifier's type. If the person has several values of a type that should
// be unique, those that the request did not give count only as shareable.
func (w *weighing) strengthOf(id *Identifier) graph.Strength {
	if w.unique[id.Type] > 1 && id.Origin != Given {
		return graph.Shareable
	}
	return w.graph.TypeOf(id.Type).Strength
}

// group joins the records that share a key, or an identifier stronger than some link.
func (w *weighing) group(link graph.Strength) *grouping {
	if w.groups[link] != nil {
		return w.groups[link]
	}
	g := &grouping{holding: map[*Identifier][]*profile{}, of: map[*record]*profile{}, theirs: w.remembered(w.person)}
	// The person's records are never joined to other people's: otherwise one row with a key of each would merge the
	// two people.
	type node struct {
		link        any
		own, linked bool
	}
	joined := graph.UnionFind{}
	for _, r := range w.records {
		for _, k := range r.keys {
			joined.Join(r, node{recordKey{set: k.set, key: k.key}, r.own, r.linked})
		}
		for _, v := range r.values {
			if m, ok := w.identityOf(v); ok && v.Kind == graph.BySubject && w.joins(m, link) {
				joined.Join(r, node{m, r.own, r.linked})
			}
		}
	}
	byRoot := map[any]*profile{}
	for _, r := range w.records {
		root := joined.Find(r)
		if byRoot[root] == nil {
			byRoot[root] = newProfile()
			g.all = append(g.all, byRoot[root])
		}
		p := byRoot[root]
		w.addRecord(p, r)
		g.of[r], p.tied = p, r.own || r.linked
	}
	for _, p := range g.all {
		for _, values := range p.values {
			for m := range values {
				if m.id != nil {
					g.holding[m.id] = append(g.holding[m.id], p)
				}
			}
		}
		if p.own() {
			g.theirs.absorb(p)
		}
	}
	w.groups[link] = g
	return g
}

func (w *weighing) joins(m identity, link graph.Strength) bool {
	if m.id == nil {
		// A phone's lookup key is only its last digits, so other people's shareable identifiers never join records.
		return w.graph.TypeOf(m.kind).Strength > max(link, graph.Shareable)
	}
	return w.strengthOf(m.id) > link && (m.id.Followed || !m.id.theirs() || !m.id.Shared && !m.id.contested)
}

func (w *weighing) compare(a, b *profile, id *Identifier) difference {
	link := graph.NoLink
	if id != nil {
		link = w.strengthOf(id)
	}
	return comparison{w.graph, a, b, id, link}.difference()
}

// parties counts the people among some profiles, and says what tells two of them apart.
func (w *weighing) parties(profiles []*profile, id *Identifier) (n int, d difference) {
	var parties []*profile
	for _, p := range profiles {
		i := slices.IndexFunc(parties, func(party *profile) bool {
			found := w.compare(party, p, id)
			d.raise(found.certainty, found.in)
			return found.certainty == together
		})
		if i < 0 {
			if n++; n > maxParties {
				continue
			}
			i, parties = len(parties), append(parties, newProfile())
		}
		parties[i].absorb(p)
	}
	return n, d
}

// unlinkedHolders lists the profiles that hold an identifier, and have no stronger link to the person.
func (w *weighing) unlinkedHolders(id *Identifier) (theirs *profile, others []*profile) {
	g := w.group(w.strengthOf(id))
	return g.theirs, slices.DeleteFunc(slices.Clone(g.holding[id]), func(p *profile) bool { return p.tied })
}

// followNext follows the identifiers that are nobody else's, strongest first. It stops after the first strength
// that gives the person more rows, since those rows are evidence about the weaker identifiers.
func (w *weighing) followNext() (more bool) {
	for link := graph.PersonalID; link > graph.NoLink && !more; link-- {
		for _, id := range w.person.Identifiers {
			if !id.pending() || w.strengthOf(id) != link {
				continue
			}
			theirs, others := w.unlinkedHolders(id)
			if id.contested = w.contested(id, theirs, others); id.contested {
				continue
			}
			w.person.follow(id)
			for _, p := range others {
				theirs.absorb(p)
			}
			more = more || slices.ContainsFunc(w.records, func(r *record) bool { return !r.own && r.holds(id) })
		}
	}
	return more
}

func (w *weighing) contested(id *Identifier, theirs *profile, others []*profile) bool {
	if others == nil {
		return false
	}
	if w.disputed(id) || w.spreadSinceRectified(id, others) {
		return true
	}
	n, _ := w.parties(others, id)
	return n > 1 || w.ambiguousPhone(id, others) || slices.ContainsFunc(others, func(p *profile) bool {
		return w.compare(theirs, p, id).certainty > together || w.leadsOn(id, theirs, p)
	})
}

// leadsOn reports whether following a value that strangers share, such as an IP address, would on its own make a
// new phone or card the person's.
func (w *weighing) leadsOn(id *Identifier, theirs, other *profile) bool {
	return w.strengthOf(id) == graph.Shareable && !graph.IsDistinctive(id.Type) && slices.ContainsFunc(graph.DistinctiveTypes, func(kind string) bool {
		return len(other.values[kind]) > 0 && (len(theirs.values[kind]) == 0 || disjoint(theirs.values[kind], other.values[kind]))
	})
}

// ambiguousPhone reports whether the profiles spell a phone in a way that also matches a different number in the tables,
// such as the same digits in another country.
func (w *weighing) ambiguousPhone(id *Identifier, profiles []*profile) bool {
	for _, r := range w.records {
		for _, v := range r.values {
			if v.near != id || r.own {
				continue
			}
			for _, p := range profiles {
				for _, spellings := range p.spelled[id] {
					if slices.ContainsFunc(spellings.List(), func(s string) bool { return identifier.Same(id.Type, s, v.text) }) {
						return true
					}
				}
			}
		}
	}
	return false
}

func (r *record) holds(id *Identifier) bool {
	return slices.ContainsFunc(r.values, func(v recordValue) bool { return v.id == id })
}

// isSomeoneElses reports whether a record that holds an identifier is surely about someone other than the person.
func (w *weighing) isSomeoneElses(r *record, id *Identifier) bool {
	g := w.group(w.strengthOf(id))
	if g.of[r].tied {
		// The row has the person's key beside an identity that is surely someone else's, so it is someone else's
		// row. That does not hold if the key may identify the person, since they may now share that address.
		return r.linked && !r.keyMayBePerson() && len(id.Seen) == 0 && w.belongsToAnother(id)
	}
	return w.compare(g.theirs, g.of[r], id).certainty == apart
}

func (w *weighing) belongsToAnother(id *Identifier) bool {
	theirs, others := w.unlinkedHolders(id)
	return slices.ContainsFunc(others, func(p *profile) bool { return w.compare(theirs, p, id).certainty == apart })
}

// findPeopleLists notes the lists in which the person stands beside someone who is surely another.
func (w *weighing) findPeopleLists() (more bool) {
	for _, r := range w.records {
		if r.undecided == nil || w.peopleLists[r.undecided.Places[0]] {
			continue
		}
		if slices.ContainsFunc(r.values, func(v recordValue) bool {
			return v.Anchor == r.undecided && v.id != nil && !v.id.theirs() && w.belongsToAnother(v.id)
		}) {
			if w.peopleLists == nil {
				w.peopleLists = map[catalog.Place]bool{}
			}
			w.peopleLists[r.undecided.Places[0]], more = true, true
		}
	}
	return more
}

func (w *weighing) grant(r *record, asked bool) {
	if w.granted == nil {
		w.granted = map[rolePart]bool{}
	}
	w.granted[r.rolePart] = asked
	for _, v := range r.values {
		if v.id != nil && !v.aside {
			w.person.grant(v.Places[0])
		}
	}
}

// grantAsked gives the person two kinds of row that a given identity reaches without a subject column: a row that
// holds it in a `pii` column, if the person is found nowhere else, and a row that references the row holding it,
// such as their address. An officer must approve both, unless the rows are clearly one person's.
func (w *weighing) grantAsked() (more bool) {
	found := slices.ContainsFunc(w.person.Identifiers, func(id *Identifier) bool { return len(id.Seen) > 0 }) || len(w.person.Keys) > 0
	for _, r := range w.records {
		if _, granted := w.granted[r.rolePart]; granted || r.own {
			continue
		}
		i := slices.IndexFunc(r.values, func(v recordValue) bool {
			return v.Kind == graph.ByPersonal && !v.aside && v.id != nil && v.id.Origin == Given && v.id.Followed
		})
		switch {
		case i >= 0 && !found:
			w.unconfirmed = cmp.Or(w.unconfirmed, r.values[i].Anchor)
		case r.dependent != nil && !w.person.Settled && !w.foundIn(r):
		default:
			continue
		}
		w.grant(r, true)
		more = true
	}
	return more
}

// foundIn reports whether the person has a row, by an identity, in a record's table.
func (w *weighing) foundIn(r *record) bool {
	return slices.ContainsFunc(w.person.Identifiers, func(id *Identifier) bool {
		return id.Followed && slices.ContainsFunc(id.Seen, func(s Seen) bool { return s.Place.Object == r.table.ID })
	})
}

// grantDecided gives the person the rows in doubt that an officer has said are theirs.
func (w *weighing) grantDecided() (more bool) {
	for _, r := range w.records {
		if _, granted := w.granted[r.rolePart]; !granted && w.person.Decided[r.table.ID] && w.doubt(r) != nil {
			w.grant(r, false)
			more = true
		}
	}
	return more
}

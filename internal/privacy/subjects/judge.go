package subjects

import (
	"slices"

	"github.com/govd/govd/internal/catalog"
)

// objection is evidence from a row that a key is not the person's alone.
type objection struct {
	possession
	unlessErased bool
}

// judge decides whose each row of one table is.
type judge struct {
	*Search
	table   *Table
	indexes []*index
	// frozen makes the judge read-only: it adds nothing to the People or the Search, so it can be used
	// concurrently.
	frozen bool
	// reveal gives the value behind a token, or "". Its first failure is kept in err.
	reveal func(p *Person, token string) string
	err    error
}

func (j *judge) row(f *File, row int64, live bool) *Hit {
	var readings []reading
	var people []int
	for _, x := range j.indexes {
		if r, filled := x.read(f, row); filled {
			readings, people = append(readings, r), append(people, r.people()...)
			if r.kind == bySubject && len(r.values) > 1 && !j.frozen {
				j.lists[r.places[0]] = true
			}
		}
	}
	hit := &Hit{Row: row, Live: live}
	slices.Sort(people)
	for _, person := range slices.Compact(people) {
		h := &hearing{judge: j, file: f, hit: hit, person: person, readings: readings, claims: map[*role]Claim{}}
		if h.decide(); !j.frozen {
			h.keepRecords()
		}
	}
	if hit.Verdicts == nil && hit.objections == nil && hit.records == nil {
		return nil
	}
	return hit
}

// hearing holds the state of deciding what one row is to one person.
type hearing struct {
	*judge
	file     *File
	hit      *Hit
	person   int
	readings []reading

	claims map[*role]Claim // the roles that are the person's
	listed map[*role]bool  // the roles that only list them
	null   []catalog.Place
}

func (h *hearing) matched(r reading) bool {
	_, ok := r.match(h.person)
	return ok
}

func (h *hearing) decide() {
	v := Verdict{Person: h.person, Relation: Linked}
	for _, r := range h.table.roles {
		if claim, ok := h.claim(r); ok {
			h.claims[r], v.Fate = claim, max(v.Fate, claim.Fate)
			if v.Relation != Theirs {
				v.Relation = map[bool]Relation{true: Shared, false: Theirs}[claim.Shared]
			}
		}
	}
	if v.Relation == Theirs && slices.ContainsFunc(h.table.roles, h.someoneElses) {
		v.Relation = Shared
	}
	for _, r := range h.readings {
		h.apply(r, &v)
	}
	for r, claim := range h.claims {
		h.erase(r, claim, v.Relation == Shared)
	}
	for _, place := range h.null {
		if !v.Deletes() && len(h.file.at(h.hit.Row, place)) > 0 && !slices.Contains(v.Null, place) {
			v.Null = append(v.Null, place)
		}
	}
	if v.Deletes() {
		v.Edits = nil
	}
	if v.Relation == Linked && v.Null == nil && h.listed == nil {
		if !h.suspect() {
			return
		}
		v.Relation = Suspect
	}
	if v.foreign = h.foreignRoles(); !h.frozen {
		h.learnKeys(v)
	}
	for r := range h.listed {
		// A message to several recipients is about each of them. A row that has another owner, and only lists the
		// person, is just a mention.
		if v.Relation == Linked && h.namesAnyone(r) {
			v.Relation = Mentioning
		} else if v.Relation == Linked {
			v.Relation = Shared
		}
	}
	h.hit.Verdicts = append(h.hit.Verdicts, v)
}

// apply adds to a verdict what one reading calls for.
func (h *hearing) apply(r reading, v *Verdict) {
	m, matched := r.match(h.person)
	if h.crowded(r) {
		v.crowded = append(v.crowded, r.places[0].Column)
	}
	if !matched {
		return
	}
	h.object(r)
	switch _, theirs := h.claims[r.role]; {
	case r.weak:
	case r.kind == bySubject && !theirs && h.onlyListed(r):
		if h.listed == nil {
			h.listed = map[*role]bool{}
		}
		h.listed[r.role], v.Edits = true, append(v.Edits, h.unlist(r))
		for _, place := range r.role.personal {
			if h.crowded(r) {
				v.crowded = append(v.crowded, place.Column)
			}
		}
	case r.kind == bySubject && m.claim.Asked:
		v.Identity = r.identity
	case r.kind == byChild && r.action != catalog.EraseKeep:
		h.null = append(h.null, r.places...)
	}
}

// claim reports whether a role of the row is the person's. One of their identities settles that, as does the key of
// a row that held one. Any other link counts unless a column at least as close to a subject names someone else.
func (h *hearing) claim(r *role) (claim Claim, ok bool) {
	if asked, granted := h.granted(r); granted {
		return Claim{Fate: Deleted, Direct: true, Asked: asked}, true
	}
	nearest, byParentsKey := unreached, false
	for _, reading := range h.readings {
		m, found := reading.match(h.person)
		if !found || reading.role != r || !reading.owns() {
			continue
		}
		c := m.claim
		switch reading.kind {
		case bySubject:
			if h.onlyListed(reading) || h.frozen && !c.Asked && h.contradicts(reading) {
				continue
			}
		case byKey:
			// A ticket's key, unlike a customer's, may since have been reassigned to someone else.
			grain := reading.set.grain
			c.Direct, c.Asked = c.Direct && (grain == personGrain || grain == unknownGrain && !h.hit.Live), false
		case byChild:
			c = Claim{Fate: map[catalog.OnErase]Fate{catalog.EraseDelete: Deleted, catalog.EraseRedact: Redacted,
				catalog.EraseKeep: Kept}[reading.action]}
			byParentsKey = true
		case byParent:
			c = Claim{Fate: Deleted}
		}
		claim = Claim{max(claim.Fate, c.Fate), claim.Direct || c.Direct, c.Shared && (claim.Shared || !ok), claim.Asked || c.Asked}
		nearest, ok = min(nearest, reading.distance), true
	}
	if !ok || claim.Direct {
		return claim, ok
	}
	return claim, !slices.ContainsFunc(h.readings, func(other reading) bool {
		// A list, such as an order's CC addresses, does not override the foreign key that says whose the row is.
		return other.role == r && other.distance <= nearest && (!byParentsKey || !h.isList(other)) && h.namesAnother(other)
	})
}

// granted reports whether weighing, or an officer, has given the person a role of this row.
func (h *hearing) granted(r *role) (asked, granted bool) {
	if !h.frozen {
		asked, granted = h.resolved[h.person].granted[rolePart{h.file.content, h.hit.Row, r}]
		return asked, granted
	}
	return false, slices.ContainsFunc(h.readings, func(x reading) bool {
		return x.role == r && slices.Contains(h.People[h.person].Granted, x.places[0]) && !h.contradicts(x) &&
			slices.ContainsFunc(x.values, func(v stored) bool { return v.identifier(h.person) != nil })
	})
}

// contradicts reports whether the reading's role also holds a stronger identity that is not the person's. It
// replaces weighing when rows are judged during a query.
func (h *hearing) contradicts(r reading) bool {
	return slices.ContainsFunc(h.readings, func(other reading) bool {
		return other.role == r.role && other.kind == bySubject && other.identity != r.identity && !h.isList(other) &&
			h.graph.typeOf(other.identity).overrules >= h.graph.typeOf(r.identity).strength && h.namesAnother(other)
	})
}

// namesAnother reports whether a reading ties the row to someone else.
func (h *hearing) namesAnother(r reading) bool {
	switch {
	case !r.owns() || r.kind != bySubject && r.kind != byChild:
		return false
	case h.crowded(r):
		return true
	case slices.ContainsFunc(h.readings, func(other reading) bool {
		return other.kind < watch && !other.weak && h.matched(other) && slices.Equal(other.places, r.places)
	}):
		return false
	case r.kind == byChild:
		return true
	}
	// A value of a type that is unknown for the person proves nothing. Nor does a second phone, unless the row's
	// only tie to them is a key that may have been reassigned.
	known := slices.ContainsFunc(h.People[h.person].Identifiers, func(id *Identifier) bool { return id.Type == r.identity && id.theirs() })
	byParentsKey := slices.ContainsFunc(h.readings, func(other reading) bool {
		return other.role == r.role && other.kind == byChild && other.owns() && h.matched(other)
	})
	if !known || byParentsKey && h.graph.typeOf(r.identity).overrules == noLink {
		return false
	}
	theirs := func(v stored) bool {
		// A value is not theirs merely because it was found beside their key, since that is what is being decided.
		id := v.identifier(h.person)
		return id != nil && id.theirs() &&
			(id.Followed || slices.ContainsFunc(id.Seen, func(s Seen) bool { return s.Live || byParentsKey }))
	}
	return !slices.ContainsFunc(r.values, theirs) &&
		slices.ContainsFunc(r.values, func(v stored) bool { return h.canIdentify(r.identity, v.text) })
}

// someoneElses reports whether a role that is not the person's is about anyone.
func (h *hearing) someoneElses(r *role) bool {
	if _, theirs := h.claims[r]; theirs {
		return false
	}
	named := slices.ContainsFunc(h.readings, func(x reading) bool {
		return x.role == r && x.owns() && x.kind != byParent && (x.kind != byKey || x.declared != h.table && r.person)
	})
	return named || r.person && slices.ContainsFunc(r.personal, func(p catalog.Place) bool { return len(h.file.at(h.hit.Row, p)) > 0 })
}

// erase adds to h.null the places of one of the person's roles that are set to NULL if the row stays.
func (h *hearing) erase(r *role, claim Claim, shared bool) {
	if claim.Fate == Kept {
		return
	}
	places := slices.Clone(r.personal)
	if shared && claim.Fate == Deleted && !claim.Shared {
		places = append(places, r.columns...)
	}
	for _, other := range h.table.roles {
		if other.goesWith(h.table, r) {
			places = append(places, other.personal...)
		}
	}
	for _, set := range h.table.sets {
		if set.upward && h.table.roleOf(set.places[0]) == r {
			places = append(places, set.places...)
		}
	}
	for _, place := range places {
		if h.table.ExemptReason(place) == "" {
			h.null = append(h.null, place)
		}
	}
}

func (h *hearing) suspect() bool {
	return slices.ContainsFunc(h.readings, func(r reading) bool {
		return r.weak && r.action != catalog.EraseKeep && h.matched(r) && !slices.ContainsFunc(h.readings, func(other reading) bool {
			return other.kind == bySubject && other.role == r.role && !slices.Equal(other.places, r.places) && h.namesAnother(other)
		})
	})
}

// object records an objection if this row holds one of the person's keys without being their row.
func (h *hearing) object(r reading) {
	_, theirs := h.claims[r.role]
	ownKey := r.kind == byKey && r.declared == h.table
	for _, m := range r.found {
		if m.person == h.person && (ownKey && !theirs || r.kind == watch) {
			h.hit.objections = append(h.hit.objections, objection{possession{h.person, r.set.id, m.key}, r.set.upward})
		}
	}
}

// learnKeys adds the keys of the person's row to the Person, so that the search finds the row's other versions,
// children and copies.
func (h *hearing) learnKeys(v Verdict) {
	for _, set := range h.table.sets {
		r := h.table.roleOf(set.places[0])
		claim, theirs := h.claims[r]
		switch {
		case v.Relation > Shared:
			continue
		case v.Deletes():
			claim.Fate, claim.Direct = Deleted, claim.Direct || !theirs && h.holdsIdentity()
		case !theirs && !r.linked(h.table) && !set.upward:
			claim = Claim{Fate: min(v.Fate, Redacted), Shared: v.Relation == Shared}
		case !theirs, set.upward && claim.Fate == Kept:
			continue
		case v.Relation == Shared:
			claim = Claim{Fate: min(claim.Fate, Redacted), Shared: true}
		}
		// A list that names only the person today may name others tomorrow.
		claim.Direct = claim.Direct && (h.namesAnyone(r) || !slices.ContainsFunc(h.readings, h.isList))
		for _, key := range (&anchor{}).combine(h.file.valuesAt(h.hit.Row, set.places)) {
			if h.People[h.person].claim(set.id, Key(key), claim) {
				h.learned++
			}
		}
	}
}

func (h *hearing) holdsIdentity() bool {
	return slices.ContainsFunc(h.readings, func(r reading) bool { return r.kind == bySubject && h.matched(r) })
}

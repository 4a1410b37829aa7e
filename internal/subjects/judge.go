package subjects

import (
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/identity"
)

// doubt is a value that a row shows not to be the person's alone.
type doubt struct {
	possession
	onlyIfLive, unlessErased bool
}

// judge decides the rows of one table.
type judge struct {
	*Search
	table   *Table
	indexes []*index
	learned bool
	// frozen keeps it from adding to the People.
	frozen bool
}

// reading is what one anchor's places hold in a row.
type reading struct {
	*index
	values [][]string
	keys   []string
	found  []match
}

func (r reading) match(person int) (match, bool) {
	i := slices.IndexFunc(r.found, func(m match) bool { return m.person == person })
	if i < 0 {
		return match{}, false
	}
	return r.found[i], true
}

func (r reading) listsOthers(person int) bool {
	return r.kind == bySubject && slices.ContainsFunc(r.keys, func(key string) bool {
		return !slices.ContainsFunc(r.matches[key], func(m match) bool { return m.person == person })
	})
}

func (j *judge) row(f *File, row int64) *Hit {
	var readings []reading
	var people []int
	for _, x := range j.indexes {
		r := reading{index: x}
		for _, place := range x.places {
			r.values = append(r.values, f.at(row, place))
		}
		r.keys = x.combine(r.values)
		for _, key := range r.keys {
			r.found = append(r.found, x.matches[key]...)
		}
		for _, m := range r.found {
			people = append(people, m.person)
		}
		if len(r.keys) > 0 {
			readings = append(readings, r)
		}
	}
	hit := &Hit{Row: row}
	slices.Sort(people)
	for _, person := range slices.Compact(people) {
		c := &hearing{judge: j, file: f, hit: hit, person: person, readings: readings, claims: map[*role]Claim{}}
		c.decide()
	}
	if hit.Verdicts == nil && hit.doubts == nil {
		return nil
	}
	return hit
}

// hearing decides one row for one person.
type hearing struct {
	*judge
	file     *File
	hit      *Hit
	person   int
	readings []reading

	claims map[*role]Claim // the roles that are the person's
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
		if !h.matched(r) {
			continue
		}
		if h.doubt(r); r.listsOthers(h.person) {
			v.crowded = append(v.crowded, r.places[0].Column)
		}
		switch _, theirs := h.claims[r.role]; {
		case r.weak:
		case r.kind == bySubject:
			v.Identity = r.identity
			h.learnSpelling(r)
		case r.kind == byChild && r.action != catalog.EraseKeep:
			h.null = append(h.null, r.places...)
		case r.kind == byAlias && theirs:
			h.null = append(h.null, r.places...)
		}
	}
	for r, claim := range h.claims {
		h.erase(r, claim, v.Relation == Shared)
	}
	for _, place := range h.null {
		if !v.Deletes() && len(h.file.at(h.hit.Row, place)) > 0 && !slices.Contains(v.Null, place) {
			v.Null = append(v.Null, place)
		}
	}
	if v.Relation == Linked && v.Null == nil {
		if !h.suspect() {
			return
		}
		v.Relation = Suspect
	}
	if v.foreign = h.foreignRoles(); !h.frozen {
		h.learnKeys(v)
	}
	h.hit.Verdicts = append(h.hit.Verdicts, v)
}

// claim says whether a role is the person's. An identity, or the key of a row
// that held one, settles it. Any other link does unless something at least as
// near to a subject names someone else.
func (h *hearing) claim(r *role) (claim Claim, ok bool) {
	nearest := unreached
	for _, reading := range h.readings {
		m, found := reading.match(h.person)
		if !found || reading.role != r || !reading.owns() {
			continue
		}
		c := m.claim
		switch reading.kind {
		case byChild:
			c = Claim{Fate: map[catalog.OnErase]Fate{catalog.EraseDelete: Deleted, catalog.EraseRedact: Redacted, catalog.EraseKeep: Kept}[reading.action]}
		case byParent:
			c = Claim{Fate: Deleted}
		}
		claim = Claim{max(claim.Fate, c.Fate), claim.Direct || c.Direct, c.Shared && (claim.Shared || !ok)}
		nearest, ok = min(nearest, reading.distance), true
	}
	if !ok || claim.Direct {
		return claim, ok
	}
	return claim, !slices.ContainsFunc(h.readings, func(other reading) bool {
		return other.role == r && other.distance <= nearest && h.namesAnother(other)
	})
}

// namesAnother reports whether a reading ties the row to someone else.
func (h *hearing) namesAnother(r reading) bool {
	if !r.owns() || r.kind != bySubject && r.kind != byChild || slices.ContainsFunc(h.readings, func(other reading) bool {
		return other.kind != watch && !other.weak && h.matched(other) && slices.Equal(other.places, r.places)
	}) {
		return false
	}
	if r.kind == byChild {
		return true
	}
	// An address or a phone that the person's rows elsewhere hold is no one
	// else's, and one of a type that is unknown for them proves nothing.
	p, known := h.People[h.person], false
	for _, t := range h.graph.Tables {
		for _, set := range t.sets {
			for alias, claim := range p.Keys[set.id] {
				if set.identity != r.identity || t == h.table && !claim.Direct {
					continue
				}
				if known = true; slices.Contains(r.keys, identity.Normalize(r.identity, string(alias))) {
					return false
				}
			}
		}
	}
	return known || p.Identities[r.identity] != nil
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

// erase lists what goes of one of the person's roles if the row stays.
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

// doubt notes a value that this row holds without being the person's.
func (h *hearing) doubt(r reading) {
	_, theirs := h.claims[r.role]
	ownKey := r.kind == byKey && r.declared == h.table
	for _, m := range r.found {
		if m.person != h.person || !ownKey && r.kind != watch {
			continue
		}
		d := doubt{possession: possession{h.person, r.set.id, m.key}, onlyIfLive: r.set.identity == "", unlessErased: r.set.upward}
		if !theirs || r.set.upward {
			h.hit.doubts = append(h.hit.doubts, d)
		}
	}
}

// learnSpelling remembers how a row spells an identity: that is what was hashed.
func (h *hearing) learnSpelling(r reading) {
	p := h.People[h.person]
	for _, value := range r.values[0] {
		if !h.frozen && p.Identities[r.identity][Key(identity.Normalize(r.identity, value))] {
			h.learned = p.Identify(r.identity, value) || h.learned
		}
	}
}

// learnKeys follows the person's row to its other versions, children and copies.
func (h *hearing) learnKeys(v Verdict) {
	for _, set := range h.table.sets {
		r := h.table.roleOf(set.places[0])
		claim, theirs := h.claims[r]
		switch {
		case set.identity != "" && !theirs, v.Relation > Shared:
			continue
		case v.Deletes():
			claim.Fate, claim.Direct = Deleted, claim.Direct || !theirs && v.Identity != ""
		case !theirs && !r.linked(h.table) && !set.upward:
			claim = Claim{Fate: min(v.Fate, Redacted), Shared: v.Relation == Shared}
		case !theirs, set.upward && claim.Fate == Kept:
			continue
		case v.Relation == Shared && set.identity == "":
			claim = Claim{Fate: min(claim.Fate, Redacted), Shared: true}
		}
		values := make([][]string, len(set.places))
		for i, place := range set.places {
			values[i] = h.file.at(h.hit.Row, place)
		}
		for _, key := range (&anchor{}).combine(values) {
			h.learned = h.People[h.person].claim(set.id, Key(key), claim) || h.learned
		}
	}
}

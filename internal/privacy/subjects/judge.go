package subjects

import (
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/subjects/filescan"
	"github.com/govd/govd/internal/privacy/subjects/graph"
)

// keyConflict is evidence from a row that a key is not the person's alone.
type keyConflict struct {
	personKey
	unlessErased bool
}

// judge decides whose each row of one table is.
type judge struct {
	*Search
	table   *graph.Table
	lookups []*lookup
	// readOnly makes the judge read-only: it adds nothing to the People or the Search, so it can be used
	// concurrently.
	readOnly bool
	// reveal gives the value behind a token, or "". Its first failure is kept in err.
	reveal func(p *Person, token string) string
	err    error
}

func (j *judge) row(f *File, row int64, live bool) *Hit {
	var readings []reading
	var people []int
	for _, x := range j.lookups {
		if r, filled := x.read(f, row); filled {
			readings, people = append(readings, r), append(people, r.people()...)
			if r.Kind == graph.BySubject && len(r.values) > 1 && !j.readOnly {
				j.lists[r.Places[0]] = true
			}
		}
	}
	hit := &Hit{Row: row, Live: live}
	slices.Sort(people)
	for _, person := range slices.Compact(people) {
		h := &rowJudge{judge: j, file: f, hit: hit, person: person, readings: readings, claims: map[*graph.Role]Claim{}}
		if h.decide(); !j.readOnly {
			h.keepRecords()
		}
	}
	if hit.Verdicts == nil && hit.keyConflicts == nil && hit.records == nil {
		return nil
	}
	return hit
}

// rowJudge holds the state of deciding what one row is to one person.
type rowJudge struct {
	*judge
	file     *File
	hit      *Hit
	person   int
	readings []reading

	claims map[*graph.Role]Claim // the roles that are the person's
	listed map[*graph.Role]bool  // the roles that only list them
	null   []catalog.Place
}

func (h *rowJudge) matched(r reading) bool {
	_, ok := r.match(h.person)
	return ok
}

func (h *rowJudge) decide() {
	v := Verdict{Person: h.person, Relation: Linked}
	for _, r := range h.table.Roles {
		if claim, ok := h.claim(r); ok {
			h.claims[r], v.Fate = claim, max(v.Fate, claim.Fate)
			if v.Relation != Theirs {
				v.Relation = map[bool]Relation{true: Shared, false: Theirs}[claim.Shared]
			}
		}
	}
	if v.Relation == Theirs && slices.ContainsFunc(h.table.Roles, h.someoneElses) {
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
	if v.foreign = h.foreignRoles(); !h.readOnly {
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
func (h *rowJudge) apply(r reading, v *Verdict) {
	m, matched := r.match(h.person)
	if h.listsOthers(r) {
		v.listsOthers = append(v.listsOthers, r.Places[0].Column)
	}
	if !matched {
		return
	}
	h.noteKeyConflicts(r)
	switch _, theirs := h.claims[r.Role]; {
	case r.Weak:
	case r.Kind == graph.BySubject && !theirs && h.onlyListed(r):
		if h.listed == nil {
			h.listed = map[*graph.Role]bool{}
		}
		h.listed[r.Role], v.Edits = true, append(v.Edits, h.unlist(r))
		for _, place := range r.Role.Personal {
			if h.listsOthers(r) {
				v.listsOthers = append(v.listsOthers, place.Column)
			}
		}
	case r.Kind == graph.BySubject && m.claim.Asked:
		v.Identity = r.Identity
	case r.Kind == graph.ByChild && r.Action != catalog.EraseKeep:
		h.null = append(h.null, r.Places...)
	}
}

// claim reports whether a role of the row is the person's. One of their identities settles that, as does the key of
// a row that held one. Any other link counts unless a column at least as close to a subject names someone else.
func (h *rowJudge) claim(r *graph.Role) (claim Claim, ok bool) {
	if asked, granted := h.granted(r); granted {
		return Claim{Fate: Deleted, Direct: true, Asked: asked}, true
	}
	nearest, byParentsKey := graph.Unreached, false
	for _, reading := range h.readings {
		m, found := reading.match(h.person)
		if !found || reading.Role != r || !reading.Owns() {
			continue
		}
		c := m.claim
		switch reading.Kind {
		case graph.BySubject:
			if h.onlyListed(reading) || h.readOnly && !c.Asked && h.contradicts(reading) {
				continue
			}
		case graph.ByKey:
			// A ticket's key, unlike a customer's, may since have been reassigned to someone else.
			grain := reading.Set.Grain
			c.Direct, c.Asked = c.Direct && (grain == graph.PersonGrain || grain == graph.UnknownGrain && !h.hit.Live), false
		case graph.ByChild:
			c = Claim{Fate: map[catalog.OnErase]Fate{catalog.EraseDelete: Deleted, catalog.EraseRedact: Redacted,
				catalog.EraseKeep: Kept}[reading.Action]}
			byParentsKey = true
		case graph.ByParent:
			c = Claim{Fate: Deleted}
		}
		claim = Claim{max(claim.Fate, c.Fate), claim.Direct || c.Direct, c.Shared && (claim.Shared || !ok), claim.Asked || c.Asked}
		nearest, ok = min(nearest, reading.Distance), true
	}
	if !ok || claim.Direct {
		return claim, ok
	}
	return claim, !slices.ContainsFunc(h.readings, func(other reading) bool {
		// A list, such as an order's CC addresses, does not override the foreign key that says whose the row is.
		return other.Role == r && other.Distance <= nearest && (!byParentsKey || !h.isList(other)) && h.namesAnother(other)
	})
}

// granted reports whether weighing, or an officer, has given the person a role of this row.
func (h *rowJudge) granted(r *graph.Role) (asked, granted bool) {
	if !h.readOnly {
		asked, granted = h.resolved[h.person].granted[rolePart{h.file.content, h.hit.Row, r}]
		return asked, granted
	}
	return false, slices.ContainsFunc(h.readings, func(x reading) bool {
		return x.Role == r && slices.Contains(h.People[h.person].Granted, x.Places[0]) && !h.contradicts(x) &&
			slices.ContainsFunc(x.values, func(v stored) bool { return v.identifier(h.person) != nil })
	})
}

// contradicts reports whether the reading's role also holds a stronger identity that is not the person's. It
// replaces weighing when rows are judged during a query.
func (h *rowJudge) contradicts(r reading) bool {
	return slices.ContainsFunc(h.readings, func(other reading) bool {
		return other.Role == r.Role && other.Kind == graph.BySubject && other.Identity != r.Identity && !h.isList(other) &&
			h.graph.TypeOf(other.Identity).Overrules >= h.graph.TypeOf(r.Identity).Strength && h.namesAnother(other)
	})
}

// namesAnother reports whether a reading ties the row to someone else.
func (h *rowJudge) namesAnother(r reading) bool {
	switch {
	case !r.Owns() || r.Kind != graph.BySubject && r.Kind != graph.ByChild:
		return false
	case h.listsOthers(r):
		return true
	case slices.ContainsFunc(h.readings, func(other reading) bool {
		return other.Kind < graph.ByOtherChild && !other.Weak && h.matched(other) && slices.Equal(other.Places, r.Places)
	}):
		return false
	case r.Kind == graph.ByChild:
		return true
	}
	// A value of a type that is unknown for the person proves nothing. Nor does a second phone, unless the row's
	// only tie to them is a key that may have been reassigned.
	known := slices.ContainsFunc(h.People[h.person].Identifiers, func(id *Identifier) bool { return id.Type == r.Identity && id.theirs() })
	byParentsKey := slices.ContainsFunc(h.readings, func(other reading) bool {
		return other.Role == r.Role && other.Kind == graph.ByChild && other.Owns() && h.matched(other)
	})
	if !known || byParentsKey && h.graph.TypeOf(r.Identity).Overrules == graph.NoLink {
		return false
	}
	theirs := func(v stored) bool {
		// A value is not theirs merely because it was found beside their key, since that is what is being decided.
		id := v.identifier(h.person)
		return id != nil && id.theirs() &&
			(id.Followed || slices.ContainsFunc(id.Seen, func(s Seen) bool { return s.Live || byParentsKey }))
	}
	return !slices.ContainsFunc(r.values, theirs) &&
		slices.ContainsFunc(r.values, func(v stored) bool { return h.canIdentify(r.Identity, v.text) })
}

// someoneElses reports whether a role that is not the person's is about anyone.
func (h *rowJudge) someoneElses(r *graph.Role) bool {
	if _, theirs := h.claims[r]; theirs {
		return false
	}
	named := slices.ContainsFunc(h.readings, func(x reading) bool {
		return x.Role == r && x.Owns() && x.Kind != graph.ByParent && (x.Kind != graph.ByKey || x.Declared != h.table && r.OfPerson)
	})
	return named || r.OfPerson && slices.ContainsFunc(r.Personal, func(p catalog.Place) bool { return len(h.file.at(h.hit.Row, p)) > 0 })
}

// erase adds to h.null the places of one of the person's roles that are set to NULL if the row stays.
func (h *rowJudge) erase(r *graph.Role, claim Claim, shared bool) {
	if claim.Fate == Kept {
		return
	}
	places := slices.Clone(r.Personal)
	if shared && claim.Fate == Deleted && !claim.Shared {
		places = append(places, r.Columns...)
	}
	for _, other := range h.table.Roles {
		if other.GoesWith(h.table, r) {
			places = append(places, other.Personal...)
		}
	}
	for _, set := range h.table.KeySets {
		if set.Upward && h.table.RoleOf(set.Places[0]) == r {
			places = append(places, set.Places...)
		}
	}
	for _, place := range places {
		if h.table.ExemptReason(place) == "" {
			h.null = append(h.null, place)
		}
	}
}

func (h *rowJudge) suspect() bool {
	return slices.ContainsFunc(h.readings, func(r reading) bool {
		return r.Weak && r.Action != catalog.EraseKeep && h.matched(r) && !slices.ContainsFunc(h.readings, func(other reading) bool {
			return other.Kind == graph.BySubject && other.Role == r.Role && !slices.Equal(other.Places, r.Places) && h.namesAnother(other)
		})
	})
}

// noteKeyConflicts records a conflict if this row holds one of the person's keys without being their row.
func (h *rowJudge) noteKeyConflicts(r reading) {
	_, theirs := h.claims[r.Role]
	ownKey := r.Kind == graph.ByKey && r.Declared == h.table
	for _, m := range r.found {
		if m.person == h.person && (ownKey && !theirs || r.Kind == graph.ByOtherChild) {
			h.hit.keyConflicts = append(h.hit.keyConflicts, keyConflict{personKey{h.person, r.Set.ID, m.key}, r.Set.Upward})
		}
	}
}

// learnKeys adds the keys of the person's row to the Person, so that the search finds the row's other versions,
// children and copies.
func (h *rowJudge) learnKeys(v Verdict) {
	for _, set := range h.table.KeySets {
		r := h.table.RoleOf(set.Places[0])
		claim, theirs := h.claims[r]
		switch {
		case v.Relation > Shared:
			continue
		case v.Deletes():
			claim.Fate, claim.Direct = Deleted, claim.Direct || !theirs && h.holdsIdentity()
		case !theirs && !r.HasLink(h.table) && !set.Upward:
			claim = Claim{Fate: min(v.Fate, Redacted), Shared: v.Relation == Shared}
		case !theirs, set.Upward && claim.Fate == Kept:
			continue
		case v.Relation == Shared:
			claim = Claim{Fate: min(claim.Fate, Redacted), Shared: true}
		}
		// A list that names only the person today may name others tomorrow.
		claim.Direct = claim.Direct && (h.namesAnyone(r) || !slices.ContainsFunc(h.readings, h.isList))
		for _, key := range combine(filescan.Form{}, h.file.valuesAt(h.hit.Row, set.Places)) {
			if h.People[h.person].claim(set.ID, Key(key), claim) {
				h.learned++
			}
		}
	}
}

func (h *rowJudge) holdsIdentity() bool {
	return slices.ContainsFunc(h.readings, func(r reading) bool { return r.Kind == graph.BySubject && h.matched(r) })
}

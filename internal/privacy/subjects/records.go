package subjects

import (
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/pii/identifier"
)

// rolePart addresses one role of one stored row.
type rolePart struct {
	file *content
	row  int64
	role *graph.Role
}

// record is the evidence that one role of one row gives about whom it describes. Weighing uses it, for one person.
type record struct {
	rolePart
	person int
	table  *graph.Table
	hit    *Hit
	// own is set if the role is the person's, and linked if it is not, though it has a key of theirs.
	own, linked bool
	// dependent is the anchor by which the row references a row that holds a given identity, or nil.
	dependent *graph.Anchor
	// undecided is a list that contains the person's identity, where no tag says whether its other values are
	// theirs too.
	undecided *graph.Anchor
	// unplaced is set for a guessed role that may be the person's, though nothing in it is known to be.
	unplaced bool
	// bare is set if the role has one personal value, and nothing else to say whose it is.
	bare bool

	values []recordValue
	keys   []recordKey
	traits map[string]string
}

// recordValue is an identity in a record.
type recordValue struct {
	*graph.Anchor
	text string
	// id is the person's identifier that it spells, if any. near is one that it nearly does.
	id, near *Identifier
	// encoded is set for a hash or token of the identifier.
	encoded bool
	// aside is set if the value may not belong to the role's person: it is in a list, or its column names another
	// party.
	aside bool
}

// recordKey is a record's own key, or that of the row that it belongs to.
type recordKey struct {
	set    *graph.KeySet
	key    Key
	parent bool
}

// keyMayBePerson reports whether the record's own key is of a table that may have a row for each person.
func (r *record) keyMayBePerson() bool {
	return slices.ContainsFunc(r.keys, func(k recordKey) bool { return !k.parent && k.set.Grain != graph.EventGrain })
}

// keepRecords learns from each role of the row that concerns the person, and keeps it for weighing.
func (h *rowJudge) keepRecords() {
	for _, role := range h.table.Roles {
		r := &record{rolePart: rolePart{h.file.content, h.hit.Row, role}, person: h.person, table: h.table, hit: h.hit}
		_, r.own = h.claims[role]
		for _, x := range h.readings {
			if x.Role == role {
				h.enter(r, x)
			}
		}
		r.linked, r.unplaced = r.linked && !r.own && !h.listed[role], h.unplaced(role)
		concerns := slices.ContainsFunc(r.values, func(v recordValue) bool { return v.id != nil || v.near != nil })
		if !r.own && !r.linked && !r.unplaced && !concerns && r.dependent == nil {
			continue
		}
		filled := slices.DeleteFunc(slices.Clone(role.Personal), func(p catalog.Place) bool { return len(h.file.at(h.hit.Row, p)) == 0 })
		r.traits, r.bare = h.traits(role), len(filled) == 1 && !role.HasLink(h.table)
		h.learnFrom(r)
		// Skip a row of the person's that has nothing to tell people apart by, like most child rows: it is no
		// evidence.
		if !r.own || r.values != nil || r.traits != nil || r.dependent != nil {
			h.hit.records = append(h.hit.records, r)
		}
	}
}

// enter adds a reading to a record.
func (h *rowJudge) enter(r *record, x reading) {
	switch {
	case x.Kind == graph.ByDependent && h.matched(x):
		r.dependent = x.Anchor
	case (x.Kind == graph.ByKey || x.Kind == graph.ByChild) && x.Owns():
		m, matched := x.match(h.person)
		if matched && m.claim.Shared {
			return
		}
		lapsed := slices.ContainsFunc(x.found, func(m match) bool { return m.person == h.person && m.shared && !m.claim.Shared })
		r.linked = r.linked || matched || lapsed
		keys := []string{string(m.key)}
		if !matched {
			keys = combine(x.form(), h.file.valuesAt(h.hit.Row, x.Places))
		}
		for _, key := range keys {
			r.keys = append(r.keys, recordKey{x.Set, Key(key), x.Kind == graph.ByChild})
		}
	case x.Kind == graph.BySubject && !r.own && h.matched(x) && h.listsOthers(x) && !h.ofPeople(x):
		r.undecided = x.Anchor
	}
	aside := x.Identity != "" && (h.listsOthers(x) || h.isList(x) && h.ofPeople(x) ||
		x.Kind == graph.ByPersonal && (len(x.values) > 1 || graph.NamesOtherParty(x.Places[0])))
	for _, v := range x.values {
		value := recordValue{Anchor: x.Anchor, text: v.text, id: v.identifier(h.person), aside: aside}
		value.encoded = value.id != nil && !slices.ContainsFunc(v.same, func(m match) bool { return m.id == value.id && m.key == "" })
		if i := slices.IndexFunc(v.same, func(m match) bool { return m.id == value.id && m.guess != "" }); i >= 0 && value.encoded {
			value.text, value.encoded = v.same[i].guess, false
		}
		if value.id != nil && h.file.folder.holdsNumbers(x.Places[0]) {
			value.id.number = true
		}
		if i := slices.IndexFunc(v.near, func(m match) bool { return m.person == h.person }); i >= 0 && value.id == nil {
			value.near = v.near[i].id
		}
		// Of a list of people, only the person's own element is of any use.
		if value.id != nil || x.Kind != graph.BySubject || !aside || !h.ofPeople(x) {
			r.values = append(r.values, value)
		}
	}
}

// unplaced reports whether a role may be the person's although nothing shows it. The row is theirs by one type of
// identity, and has several roles of another type, none known to be theirs: caller and callee phones, for example.
func (h *rowJudge) unplaced(r *graph.Role) bool {
	rest := h.table.Roles[0]
	if claim, theirs := h.claims[rest]; r.Guessed == "" || !theirs || !claim.Direct || !h.someoneElses(r) {
		return false
	}
	return !slices.ContainsFunc(h.table.Anchors, func(a *graph.Anchor) bool {
		_, theirs := h.claims[a.Role]
		return a.Kind == graph.BySubject && a.Identity == r.Guessed && (theirs || h.listed[a.Role])
	})
}

// learnFrom adds to the person what a record says of them.
func (h *rowJudge) learnFrom(r *record) {
	p := h.People[h.person]
	for i := range r.values {
		v := &r.values[i]
		origin, text := h.originOf(r, *v), v.text
		if origin == 0 {
			continue
		}
		if v.id == nil {
			if text = h.plain(*v); text == "" || !h.identifies(v.Identity, text) && origin != Found {
				continue
			}
		}
		var changed bool
		if v.id == nil {
			v.id, changed = p.learn(v.Identity, text, origin)
			if v.id.Origin != Given && !h.identifies(v.Identity, text) {
				// An id of 0 is real in a table of people that counts from 0, but may mean "nobody" elsewhere. So
				// it is marked shared rather than a placeholder.
				counted := r.own && h.table.Grain == graph.PersonGrain && h.graph.TypeOf(v.Identity).Unique &&
					strings.Trim(text, "0123456789.") == ""
				v.id.Shared, v.id.Placeholder = v.id.Shared || counted, !counted && !v.id.Shared
			}
			v.encoded = text != v.text
		} else if changed = origin > v.id.Origin; changed {
			v.id.Origin = origin
		}
		if r.own && !v.aside {
			if len(v.id.Seen) == 0 {
				changed = true
			}
			v.id.see(v.Places[0], h.hit.Live)
		}
		if (r.own || v.id.Followed) && !v.encoded && p.spell(v.id, text) || changed {
			h.learned++
		}
	}
	for trait, value := range r.traits {
		if r.own {
			p.addTrait(trait, value)
		}
	}
}

// originOf returns the Origin that a record's value earns as one of the person's identifiers, or 0 if it earns
// none.
func (h *rowJudge) originOf(r *record, v recordValue) Origin {
	switch {
	case v.Kind == graph.ByPersonal && (v.aside || !r.own || v.id == nil && !h.graph.IsIdentity(v.Identity)):
		return 0
	case v.aside && (r.own || r.undecided == v.Anchor):
		return Listed
	case v.aside || !r.own && !r.linked && !r.unplaced:
		return 0
	case v.Kind == graph.BySubject && v.Declared == h.table && (r.own || r.linked && r.keyMayBePerson() && !h.isListAt(v.Places[0])):
		// Anyone who can create a table can put anything in a copy, so only the directly tagged column is trusted.
		return Found
	}
	return Possible
}

func (h *rowJudge) isListAt(place catalog.Place) bool {
	return h.lists[place] || h.table.ListsPeople(place)
}

// plain gives the identity that a stored value stands for, or "" for a token or hash that leads nowhere.
func (h *rowJudge) plain(v recordValue) string {
	tokens := false
	if len(h.graph.Vaults) > 0 {
		if tokens, _ = h.graph.HoldsTokens(v.Places[0]); tokens || Unmistakable(v.text) {
			if value := h.reveal(h.People[h.person], v.text); value != "" {
				return value
			}
		}
	}
	if v.Steps[0] != "" || tokens && !Unmistakable(v.text) || identifier.Key(v.Identity, v.text) == "" {
		return ""
	}
	return v.text
}

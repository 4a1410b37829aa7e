package subjects

import (
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/pii/identifier"
)

// identity represents one identifier regardless of its spelling: one of the person's (id), or anyone else's (kind and
// key).
type identity struct {
	id        *Identifier
	kind, key string
}

type identitySet map[identity]bool

// profile combines the identifiers, keys and traits of records that are about one person.
type profile struct {
	// values has their identifiers by type, and at by place.
	values map[string]identitySet
	at     map[catalog.Place]identitySet
	// live has the places at which they hold each in the latest version.
	live map[identity]map[catalog.Place]bool
	// spelled has, by place, how they spell each of the person's identifiers.
	spelled map[*Identifier]map[catalog.Place]Strings
	// keys has their own rows' keys, and parents those that their rows point to.
	keys, parents map[*graph.KeySet]Strings
	traits        map[string]Strings
	records       []*record
	// tied is set if its records are the person's, or have a key of theirs.
	tied bool
}

func (p *profile) own() bool { return p.records[0].own }

func newProfile() *profile {
	return &profile{values: map[string]identitySet{}, at: map[catalog.Place]identitySet{}, live: map[identity]map[catalog.Place]bool{},
		spelled: map[*Identifier]map[catalog.Place]Strings{}, keys: map[*graph.KeySet]Strings{}, parents: map[*graph.KeySet]Strings{},
		traits: map[string]Strings{}}
}

// put adds to a map of sets.
func put[K, V comparable, S ~map[V]bool](sets map[K]S, at K, value V) {
	if sets[at] == nil {
		sets[at] = S{}
	}
	sets[at][value] = true
}

func putAll[K, V comparable, S ~map[V]bool](into, from map[K]S) {
	for at, set := range from {
		for value := range set {
			put(into, at, value)
		}
	}
}

// disjoint reports whether two sets both have something, and nothing in common.
func disjoint[V comparable, S ~map[V]bool](a, b S) bool {
	if len(a) > len(b) {
		a, b = b, a
	}
	for value := range a {
		if b[value] {
			return false
		}
	}
	return len(a) > 0
}

// identityOf gives false for a value that says nothing of whom its record is about.
func (s *Search) identityOf(v recordValue) (identity, bool) {
	if v.id != nil {
		return identity{id: v.id, kind: v.Identity}, !v.aside && !v.id.Placeholder
	}
	if v.aside || !s.identifies(v.Identity, v.text) {
		return identity{}, false
	}
	return identity{kind: v.Identity, key: identifier.Key(v.Identity, v.text)}, true
}

func (p *profile) hold(m identity, place catalog.Place, live bool) {
	put(p.values, m.kind, m)
	if put(p.at, place, m); live {
		put(p.live, m, place)
	}
}

func (p *profile) spell(id *Identifier, place catalog.Place, text string) {
	if p.spelled[id] == nil {
		p.spelled[id] = map[catalog.Place]Strings{}
	}
	put(p.spelled[id], place, Key(text))
}

func (s *Search) addRecord(p *profile, r *record) {
	p.records = append(p.records, r)
	for _, v := range r.values {
		if m, ok := s.identityOf(v); ok {
			if p.hold(m, v.Places[0], r.hit.Live); v.id != nil && !v.encoded {
				p.spell(v.id, v.Places[0], v.text)
			}
		}
	}
	for _, k := range r.keys {
		if k.parent {
			put(p.parents, k.set, k.key)
		} else {
			put(p.keys, k.set, k.key)
		}
	}
	for trait, value := range r.traits {
		put(p.traits, trait, Key(value))
	}
}

// absorb merges another profile into p, except for its list of records.
func (p *profile) absorb(other *profile) {
	putAll(p.values, other.values)
	putAll(p.at, other.at)
	putAll(p.live, other.live)
	putAll(p.keys, other.keys)
	putAll(p.parents, other.parents)
	putAll(p.traits, other.traits)
	for id, places := range other.spelled {
		if p.spelled[id] == nil {
			p.spelled[id] = map[catalog.Place]Strings{}
		}
		putAll(p.spelled[id], places)
	}
}

// remembered builds a profile from what a Person has stored, which is still known after their rows are erased.
func (s *Search) remembered(person *Person) *profile {
	p := newProfile()
	for _, id := range person.Identifiers {
		m := identity{id: id, kind: id.Type}
		if id.Origin == Given && !id.Placeholder {
			put(p.values, id.Type, m)
		}
		for _, seen := range id.Seen {
			if !id.Placeholder {
				p.hold(m, seen.Place, seen.Live)
			}
		}
	}
	for _, t := range s.graph.Tables {
		for _, set := range t.KeySets {
			for key, claim := range person.Keys[set.ID] {
				if !claim.Shared && !set.Upward {
					put(p.keys, set, key)
				}
			}
		}
	}
	putAll(p.traits, person.Traits)
	return p
}

// certainty says how surely two profiles are two people's.
type certainty uint8

const (
	together certainty = iota
	maybeApart
	apart
)

// difference is what tells two profiles apart.
type difference struct {
	certainty
	// in names the kind of thing that differs.
	in string
}

func (d *difference) raise(to certainty, in string) {
	// Of two equally certain differences, report the first by name, so that reports are deterministic.
	if to > d.certainty || to == d.certainty && in < d.in {
		*d = difference{to, in}
	}
}

// comparison decides whether two profiles are two different people. id is the identifier that both hold and that is
// their only link, and link is its strength. id is nil if they share nothing.
type comparison struct {
	*graph.Graph
	a, b *profile
	id   *Identifier
	link graph.Strength
}

func (c comparison) difference() (d difference) {
	conflict, namesakes := c.traits(&d)
	c.identifiers(&d)
	c.ownKeys(&d, namesakes)
	c.parentKeys(&d)
	c.spellings(&d)
	// Two accounts under one name, or with one mailbox in use by both, may be one person's.
	if d.certainty == apart && !conflict && (namesakes || c.link >= graph.Mailbox && c.bothUse()) {
		d.certainty = maybeApart
	}
	return d
}

// traits reports whether the two have names that conflict in one table, or the same full name.
func (c comparison) traits(d *difference) (conflict, namesakes bool) {
	var names [2][]string
	for i, p := range []*profile{c.a, c.b} {
		for trait, values := range p.traits {
			if strings.HasPrefix(trait, graph.TraitName) {
				names[i] = append(names[i], values.List()...)
			}
		}
	}
	agree := func(a, b []string) bool {
		return slices.ContainsFunc(a, func(x string) bool {
			return slices.ContainsFunc(b, func(y string) bool { return namesAgree(x, y) })
		})
	}
	for trait, values := range c.b.traits {
		kind, table, _ := strings.Cut(trait, "/")
		differs := disjoint(values, c.a.traits[trait]) && (kind == graph.TraitBirth || !agree(names[0], names[1]))
		if differs && c.link <= graph.Mailbox {
			// The name on an order may be the recipient's rather than the buyer's.
			sure := c.link <= graph.Shareable && c.Table(table) != nil && c.Table(table).Grain != graph.EventGrain
			d.raise(map[bool]certainty{true: apart, false: maybeApart}[sure], kind)
			conflict = true
		}
	}
	if c.link <= graph.Shareable && names[0] != nil && names[1] != nil && !agree(names[0], names[1]) {
		d.raise(maybeApart, graph.TraitName)
	}
	return conflict, !conflict && slices.ContainsFunc(names[0], func(name string) bool {
		return strings.Contains(name, " ") && slices.Contains(names[1], name)
	})
}

// overruled reports whether the two profiles' different identifiers of a type outweigh the link between them.
func (c comparison) overruled(kind string, a, b identitySet) bool {
	given := func(m identity) bool { return m.id != nil && m.id.Origin == Given }
	if c.id == nil && slices.ContainsFunc(slices.Collect(maps.Keys(a)), given) && slices.ContainsFunc(slices.Collect(maps.Keys(b)), given) {
		return false // the request says that both are the person's
	}
	if c.id != nil && kind == c.id.Type {
		if !c.TypeOf(kind).Unique || !b[identity{id: c.id, kind: kind}] {
			return false
		}
		// Someone who already has another value is not made its owner by a row that holds both.
		a = maps.Clone(a)
		delete(a, identity{id: c.id, kind: kind})
		return c.link < graph.PersonalID && disjoint(a, b)
	}
	return c.TypeOf(kind).Overrules >= c.link && disjoint(a, b)
}

func (c comparison) identifiers(d *difference) {
	for place, theirs := range c.b.at {
		for m := range theirs {
			t, kind := c.Table(place.Object), c.TypeOf(m.kind)
			beside := disjoint(c.a.at[place], theirs) // the other has a row of this very table, with another value
			switch {
			case !c.overruled(m.kind, c.a.values[m.kind], c.b.values[m.kind]), kind.Overrules == graph.NoLink && !beside:
			case kind.Unique && (c.id == nil || m.kind != c.id.Type), beside && t.Grain == graph.PersonGrain:
				d.raise(apart, m.kind)
			default:
				d.raise(maybeApart, m.kind)
			}
		}
	}
}

// ownKeys compares the keys that the two have in one table. Two rows that differ in
// nothing else may be one person's, entered twice.
func (c comparison) ownKeys(d *difference, namesakes bool) {
	otherwise := d.certainty > together
	for set, theirs := range c.b.keys {
		mine := c.a.keys[set]
		many := set.Grain == graph.UnknownGrain && (len(mine) > 1 || len(theirs) > 1)
		if c.link == graph.PersonalID || set.Grain == graph.EventGrain || many || !disjoint(mine, theirs) {
			continue
		}
		differs, lacks := c.rowsDiffer(set.Table)
		switch {
		case namesakes && c.link == graph.Mailbox && !differs:
		case set.Grain == graph.PersonGrain && (differs || otherwise), differs && (c.link <= graph.Shareable || c.movedOn(set.Table)):
			d.raise(apart, "key")
		case set.Grain == graph.PersonGrain, differs, lacks, c.link == graph.NoLink, c.movedOn(set.Table):
			d.raise(maybeApart, "key")
		}
	}
}

// rowsDiffer compares the profiles' identities in a table that are stronger than the link. differs is set if they
// have different ones, and lacks if only one profile has any.
func (c comparison) rowsDiffer(t *graph.Table) (differs, lacks bool) {
	for _, s := range t.Subjects() {
		mine, theirs := c.a.at[s.Place], c.b.at[s.Place]
		surer := c.TypeOf(s.Identity).Overrules >= c.link && c.TypeOf(s.Identity).Overrules > graph.NoLink
		if surer || c.id != nil && s.Identity == c.id.Type && c.link == graph.Mailbox {
			differs = differs || disjoint(mine, theirs) && disjoint(theirs, withoutLink(c.a.values[s.Identity], c.id))
			lacks = lacks || surer && c.link == graph.Shareable && (len(mine) == 0) != (len(theirs) == 0)
		}
	}
	return differs || c.movedOn(t), lacks
}

func withoutLink(all identitySet, id *Identifier) identitySet {
	if id == nil || !all[identity{id: id, kind: id.Type}] {
		return all
	}
	all = maps.Clone(all)
	delete(all, identity{id: id, kind: id.Type})
	return all
}

// movedOn reports whether, in a table, one profile has replaced the identifier with another value while the other
// profile holds it now.
func (c comparison) movedOn(t *graph.Table) bool {
	if c.id == nil {
		return false
	}
	m := identity{id: c.id, kind: c.id.Type}
	return slices.ContainsFunc(t.Subjects(), func(s graph.Subject) bool {
		left := func(p *profile) bool { return p.at[s.Place][m] && !p.live[m][s.Place] && len(p.at[s.Place]) > 1 }
		return left(c.a) && c.b.live[m][s.Place] || left(c.b) && c.a.live[m][s.Place]
	})
}

// bothUse reports whether both hold the identifier today, in one table that is not of events.
func (c comparison) bothUse() bool {
	m := identity{id: c.id, kind: c.id.Type}
	for place := range c.a.live[m] {
		if c.b.live[m][place] && c.Table(place.Object).Grain != graph.EventGrain {
			return true
		}
	}
	return false
}

// parentKeys compares the rows that the two belong to.
func (c comparison) parentKeys(d *difference) {
	for _, pair := range [][2]*profile{{c.a, c.b}, {c.b, c.a}} {
		for set, theirs := range pair[1].parents {
			mine := Strings{}
			maps.Copy(mine, pair[0].keys[set])
			maps.Copy(mine, pair[0].parents[set])
			switch {
			case c.link == graph.PersonalID || !disjoint(mine, theirs):
			case set.Grain == graph.PersonGrain:
				d.raise(apart, "key")
			case set.Grain == graph.UnknownGrain && len(mine) == 1 && len(theirs) == 1, c.link <= graph.Shareable && pair[0].keys[set] != nil:
				d.raise(maybeApart, "key")
			}
		}
	}
}

// spellings checks whether one identifier is really two values: a phone without a country code that exists in two
// countries, or 007 and 7 in one text column.
func (c comparison) spellings(d *difference) {
	digits := func(s Key) bool { return strings.Trim(string(s), "0123456789") == "" }
	for place, mine := range c.a.spelled[c.id] {
		for other, theirs := range c.b.spelled[c.id] {
			for x := range mine {
				for y := range theirs {
					padded := place == other && !c.id.number && identifier.Rule(c.id.Type) == "other" && digits(x) &&
						digits(y) && disjoint(mine, theirs)
					if x != y && (padded || !identifier.Same(c.id.Type, string(x), string(y))) {
						d.raise(maybeApart, "spelling")
					}
				}
			}
		}
	}
}

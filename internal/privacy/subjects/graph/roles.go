package graph

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
)

// Role is the group of a row's columns that are about one person. Most tables have one role. A join's result has
// one for each table that it read, and a table of messages has one for the sender and one for the recipient.
type Role struct {
	ID      int
	Anchors []*Anchor
	// Columns are those that lineage copied or computed from this role's source.
	Columns []catalog.Place
	// Personal are its places that are tagged `pii` or `subject`.
	Personal []catalog.Place
	// roots are the tables whose people it can be about.
	roots map[string]bool
	// OfPerson is set if its source had a subject column of its own.
	OfPerson bool
	// rest marks the role of the columns that nothing assigns to another.
	rest bool
	// Guessed is the identity type of a role that no tag declares, but that was inferred from the table's subject
	// columns and their names.
	Guessed string
	// Traits has, by `pii` type, its places whose values tell people apart.
	Traits map[string][]catalog.Place
}

// Ingredient is a role whose data went into a computed column.
type Ingredient struct {
	role     *Role
	personal bool
}

// HasLink reports whether the role's own columns can say whose it is.
func (r *Role) HasLink(t *Table) bool {
	return slices.ContainsFunc(r.Anchors, func(a *Anchor) bool { return a.Owns() && (a.Kind != ByKey || a.Declared != t) })
}

// GoesWith reports whether r, which has no identity or key of its own, is erased along with the role other.
func (r *Role) GoesWith(t *Table, other *Role) bool {
	if r.HasLink(t) || !other.HasLink(t) || r.OfPerson {
		return false
	}
	return r.rest && len(r.roots) == 0 ||
		slices.ContainsFunc(slices.Collect(maps.Keys(r.roots)), func(root string) bool { return other.roots[root] })
}

// UnionFind divides comparable values into groups. Each starts in a group of its own.
type UnionFind map[any]any

// Find returns the member that stands for x's group.
func (g UnionFind) Find(x any) any {
	for g[x] != nil {
		if above := g[g[x]]; above != nil {
			g[x] = above // which keeps later walks short
		}
		x = g[x]
	}
	return x
}

// Join merges the groups of a and b.
func (g UnionFind) Join(a, b any) {
	if a, b = g.Find(a), g.Find(b); a != b {
		g[a] = b
	}
}

// label identifies a role of a source table in one scan of that table. A self-join scans a table twice.
type label struct {
	source *Role
	scan   int
}

const restLabel = "rest"

// roleBuilder works out one table's roles.
type roleBuilder struct {
	t      *Table
	groups UnionFind
	// placed are the places that something assigns to a role.
	placed   []catalog.Place
	labels   []label
	guessed  map[catalog.Place]string
	madeFrom map[string][]madeOf
}

type madeOf struct {
	label
	personal bool
}

func (g *Graph) assignRoles(t *Table) {
	if t.roleState != 0 {
		return
	}
	t.roleState = 1
	b := &roleBuilder{t: t, groups: UnionFind{}, guessed: map[catalog.Place]string{}, madeFrom: map[string][]madeOf{}}
	for _, e := range t.Lineage {
		if source := g.byID[e.Source.Object]; source != nil && e.Relation != catalog.Anonymized {
			g.assignRoles(source)
			b.follow(e, source)
		}
	}
	for _, a := range t.Anchors {
		for _, d := range a.From {
			for _, place := range a.Places {
				if d.anchor.Role != nil {
					b.assign(place, label{d.anchor.Role, d.scan})
				}
			}
		}
	}
	for _, tag := range t.tags {
		if tag.Name == catalog.TagRole {
			b.assign(tag.Place, "role "+tag.Value)
		}
	}
	b.separateSubjects()
	b.build()
	t.roleState = 2
}

func (b *roleBuilder) assign(place catalog.Place, to any) {
	if l, ok := to.(label); ok && !slices.Contains(b.labels, l) {
		b.labels = append(b.labels, l)
	}
	if b.groups.Join(place, to); !slices.Contains(b.placed, place) {
		b.placed = append(b.placed, place)
	}
}

func (b *roleBuilder) follow(e catalog.Edge, source *Table) {
	if source.roleState != 2 {
		return // the table itself, or a cycle: the rows stay whose they were
	}
	ingredients := source.MadeFrom[e.Source.Column]
	if ingredients == nil {
		if ingredients = []Ingredient{{source.RoleOf(e.Source), source.isPersonal(e.Source)}}; e.Relation.Identifies() {
			b.assign(e.Target, label{ingredients[0].role, e.Scan})
			return
		}
	}
	for _, in := range ingredients {
		l := label{in.role, e.Scan}
		b.madeFrom[e.Target.Column] = append(b.madeFrom[e.Target.Column], madeOf{l, in.personal})
		if !slices.Contains(b.labels, l) {
			b.labels = append(b.labels, l)
		}
	}
}

// node is what stands for a place among the groups.
func (b *roleBuilder) node(place catalog.Place) any {
	if nearest, ok := nearest(b.placed, place); ok {
		return b.groups.Find(nearest)
	}
	return b.groups.Find(restLabel)
}

func nearest(among []catalog.Place, place catalog.Place) (best catalog.Place, found bool) {
	for _, outer := range among {
		if _, ok := place.Within(outer); ok && (!found || len(outer.Path) > len(best.Path)) {
			best, found = outer, true
		}
	}
	return best, found
}

// separateSubjects gives two subject columns of one type separate roles, unless their names suggest one person, as
// home_phone and mobile do. It merges a role inherited through lineage with the table's own columns if it cannot be
// someone else.
func (b *roleBuilder) separateSubjects() {
	identities := func(node any) (all map[string][]catalog.Place) {
		all = map[string][]catalog.Place{}
		for _, a := range b.t.Anchors {
			if a.Kind == BySubject && b.node(a.Places[0]) == node && !slices.Contains(all[a.Identity], a.Places[0]) {
				all[a.Identity] = append(all[a.Identity], a.Places[0])
			}
		}
		return all
	}
	for kind, places := range identities(b.groups.Find(restLabel)) {
		for _, place := range places {
			copied := slices.ContainsFunc(b.t.Lineage, func(e catalog.Edge) bool {
				return e.Target == place && e.Source.Object == b.t.ID && e.Source != place
			})
			if len(places) > 1 && !copied && !b.t.isOwn(place, kind) {
				b.assign(place, fmt.Sprint(place))
				b.guessed[place] = kind
			}
		}
	}
	b.separateOtherParties()
	b.gatherByName()
	for _, e := range b.t.Lineage {
		if e.Source.Object == b.t.ID && e.Relation.Identifies() && !slices.Contains(b.placed, e.Target) {
			b.assign(e.Target, b.node(e.Source))
		}
	}
	var inherited []any
	for _, l := range b.labels {
		if node := b.groups.Find(l); !slices.Contains(inherited, node) {
			inherited = append(inherited, node)
		}
	}
	own := identities(b.groups.Find(restLabel))
	for _, node := range inherited {
		clash := false
		for identity := range identities(node) {
			clash = clash || own[identity] != nil
		}
		if !clash && (len(own) > 0 || len(inherited) == 1) {
			b.groups.Join(node, restLabel)
		}
	}
}

func (b *roleBuilder) build() {
	t, made := b.t, map[any]*Role{}
	of := func(node any) *Role {
		if node = b.groups.Find(node); made[node] == nil {
			made[node] = &Role{ID: len(t.Roles), roots: map[string]bool{}}
			t.Roles = append(t.Roles, made[node])
		}
		return made[node]
	}
	of(restLabel).rest = true
	t.roleAt, t.MadeFrom = map[catalog.Place]*Role{}, map[string][]Ingredient{}
	for _, place := range b.placed {
		r := of(place)
		t.roleAt[place], r.Columns, r.Guessed = r, append(r.Columns, place), cmp.Or(r.Guessed, b.guessed[place])
	}
	for _, l := range b.labels {
		r := of(l)
		r.OfPerson = r.OfPerson || l.source.OfPerson
		maps.Copy(r.roots, l.source.roots)
	}
	for column, parts := range b.madeFrom {
		for _, part := range parts {
			r := of(part.label)
			t.MadeFrom[column], r.Columns = append(t.MadeFrom[column], Ingredient{r, part.personal}),
				append(r.Columns, t.places([]string{column})...)
		}
	}
	for _, a := range t.Anchors {
		a.Role = t.RoleOf(a.Places[0])
		a.Role.Anchors, a.Role.OfPerson = append(a.Role.Anchors, a), a.Role.OfPerson || a.Kind == BySubject
		if a.Owns() {
			maps.Copy(a.Role.roots, a.roots())
		}
	}
	for _, place := range t.Personal {
		for _, r := range t.rolesBehind(place) {
			r.Personal = append(r.Personal, place)
		}
	}
	t.findTraits()
}

// isOwn reports whether a place is named as one of a person's own values of a type.
func (t *Table) isOwn(place catalog.Place, kind string) bool {
	name := place.Column + "." + place.Path
	if strings.ContainsAny(name, "0123456789") && t.Grain != PersonGrain {
		return false // email1 and email2 may be the two ends of a friendship
	}
	own := words(kind)
	if !typeNamed(kind).Unique {
		own = append(own, ownWords...)
	}
	return !t.ListsPeople(place) && onlyWords(name, own)
}

// RoleOf returns the role that a place belongs to.
func (t *Table) RoleOf(place catalog.Place) *Role {
	if outer, ok := nearest(slices.Collect(maps.Keys(t.roleAt)), place); ok {
		return t.roleAt[outer]
	}
	return t.Roles[0]
}

// rolesBehind lists the roles whose personal data a place holds.
func (t *Table) rolesBehind(place catalog.Place) (roles []*Role) {
	for _, in := range t.MadeFrom[place.Column] {
		if in.personal && !slices.Contains(roles, in.role) {
			roles = append(roles, in.role)
		}
	}
	if _, copied := t.roleAt[place.Whole()]; roles == nil || copied && !slices.Contains(roles, t.RoleOf(place)) {
		roles = append(roles, t.RoleOf(place))
	}
	return roles
}

func (t *Table) isPersonal(place catalog.Place) bool {
	return slices.ContainsFunc(t.Personal, func(p catalog.Place) bool { return Overlap(p, place) })
}

// Overlap reports whether one of two places lies within the other.
func Overlap(a, b catalog.Place) bool {
	_, inside := a.Within(b)
	_, outside := b.Within(a)
	return inside || outside
}

// Reachable reports whether erasure can tell whose data a personal place holds.
func (t *Table) Reachable(place catalog.Place) bool {
	return !slices.ContainsFunc(t.rolesBehind(place), func(r *Role) bool {
		if r.HasLink(t) {
			return false
		}
		reached, any := map[string]bool{}, false
		for _, other := range t.Roles {
			if r.GoesWith(t, other) {
				maps.Copy(reached, other.roots)
				any = true
			}
		}
		return !any || slices.ContainsFunc(slices.Collect(maps.Keys(r.roots)), func(root string) bool { return !reached[root] })
	})
}

// ExemptReason gives the reason why a place is exempt, or "".
func (t *Table) ExemptReason(place catalog.Place) string {
	outer, _ := nearest(slices.Collect(maps.Keys(t.Exempt)), place)
	return t.Exempt[outer]
}

// IdentityTypes lists the types of identity from which the table's rows can be found.
func (g *Graph) IdentityTypes(t *Table) (types []string) {
	for root := range t.roots {
		for _, a := range g.byID[root].Anchors {
			if a.Kind == BySubject {
				types = append(types, a.Identity)
			}
		}
	}
	slices.Sort(types)
	return slices.Compact(types)
}

// Party returns the index of the role that a place belongs to, for rows that are about several people.
func (t *Table) Party(place catalog.Place) int { return t.RoleOf(place).ID }

// ErasedWith lists the places that erasure sets to null for one party of a row that stays.
func (t *Table) ErasedWith(party int) []catalog.Place {
	r := t.Roles[party]
	places := slices.Concat(r.Personal, r.Columns)
	for _, other := range t.Roles {
		if other.GoesWith(t, r) {
			places = append(places, other.Personal...)
		}
	}
	return slices.DeleteFunc(places, func(p catalog.Place) bool { return t.ExemptReason(p) != "" })
}

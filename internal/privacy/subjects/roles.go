package subjects

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
)

// role is the group of a row's columns that are about one person. Most tables have one role. A join's result has
// one for each table that it read, and a table of messages has one for the sender and one for the recipient.
type role struct {
	id      int
	anchors []*anchor
	// columns are those that lineage copied or computed from this role's source.
	columns []catalog.Place
	// personal are its places that are tagged `pii` or `subject`.
	personal []catalog.Place
	// roots are the tables whose people it can be about.
	roots map[string]bool
	// person is set if its source had a subject column of its own.
	person bool
	// rest marks the role of the columns that nothing assigns to another.
	rest bool
	// guessed is the identity type of a role that no tag declares, but that was inferred from the table's subject
	// columns and their names.
	guessed string
	// traits has, by `pii` type, its places whose values tell people apart.
	traits map[string][]catalog.Place
}

type ingredient struct {
	role     *role
	personal bool
}

// linked reports whether the role's own columns can say whose it is.
func (r *role) linked(t *Table) bool {
	return slices.ContainsFunc(r.anchors, func(a *anchor) bool { return a.owns() && (a.kind != byKey || a.declared != t) })
}

// goesWith reports whether r, which has no identity or key of its own, is erased along with the role other.
func (r *role) goesWith(t *Table, other *role) bool {
	if r.linked(t) || !other.linked(t) || r.person {
		return false
	}
	return r.rest && len(r.roots) == 0 ||
		slices.ContainsFunc(slices.Collect(maps.Keys(r.roots)), func(root string) bool { return other.roots[root] })
}

// groups is a union-find over places and labels.
type groups map[any]any

func (g groups) find(x any) any {
	for g[x] != nil {
		if above := g[g[x]]; above != nil {
			g[x] = above // which keeps later walks short
		}
		x = g[x]
	}
	return x
}

func (g groups) join(a, b any) {
	if a, b = g.find(a), g.find(b); a != b {
		g[a] = b
	}
}

// label identifies a role of a source table in one scan of that table. A self-join scans a table twice.
type label struct {
	source *role
	scan   int
}

const restLabel = "rest"

// roleBuilder works out one table's roles.
type roleBuilder struct {
	t      *Table
	groups groups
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
	b := &roleBuilder{t: t, groups: groups{}, guessed: map[catalog.Place]string{}, madeFrom: map[string][]madeOf{}}
	for _, e := range t.Lineage {
		if source := g.byID[e.Source.Object]; source != nil && e.Relation != catalog.Anonymized {
			g.assignRoles(source)
			b.follow(e, source)
		}
	}
	for _, a := range t.anchors {
		for _, d := range a.from {
			for _, place := range a.places {
				if d.anchor.role != nil {
					b.assign(place, label{d.anchor.role, d.scan})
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
	if b.groups.join(place, to); !slices.Contains(b.placed, place) {
		b.placed = append(b.placed, place)
	}
}

func (b *roleBuilder) follow(e catalog.Edge, source *Table) {
	if source.roleState != 2 {
		return // the table itself, or a cycle: the rows stay whose they were
	}
	ingredients := source.madeFrom[e.Source.Column]
	if ingredients == nil {
		if ingredients = []ingredient{{source.roleOf(e.Source), source.isPersonal(e.Source)}}; e.Relation.Identifies() {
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
		return b.groups.find(nearest)
	}
	return b.groups.find(restLabel)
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
		for _, a := range b.t.anchors {
			if a.kind == bySubject && b.node(a.places[0]) == node && !slices.Contains(all[a.identity], a.places[0]) {
				all[a.identity] = append(all[a.identity], a.places[0])
			}
		}
		return all
	}
	for kind, places := range identities(b.groups.find(restLabel)) {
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
		if node := b.groups.find(l); !slices.Contains(inherited, node) {
			inherited = append(inherited, node)
		}
	}
	own := identities(b.groups.find(restLabel))
	for _, node := range inherited {
		clash := false
		for identity := range identities(node) {
			clash = clash || own[identity] != nil
		}
		if !clash && (len(own) > 0 || len(inherited) == 1) {
			b.groups.join(node, restLabel)
		}
	}
}

func (b *roleBuilder) build() {
	t, made := b.t, map[any]*role{}
	of := func(node any) *role {
		if node = b.groups.find(node); made[node] == nil {
			made[node] = &role{id: len(t.roles), roots: map[string]bool{}}
			t.roles = append(t.roles, made[node])
		}
		return made[node]
	}
	of(restLabel).rest = true
	t.roleAt, t.madeFrom = map[catalog.Place]*role{}, map[string][]ingredient{}
	for _, place := range b.placed {
		r := of(place)
		t.roleAt[place], r.columns, r.guessed = r, append(r.columns, place), cmp.Or(r.guessed, b.guessed[place])
	}
	for _, l := range b.labels {
		r := of(l)
		r.person = r.person || l.source.person
		maps.Copy(r.roots, l.source.roots)
	}
	for column, parts := range b.madeFrom {
		for _, part := range parts {
			r := of(part.label)
			t.madeFrom[column], r.columns = append(t.madeFrom[column], ingredient{r, part.personal}),
				append(r.columns, t.places([]string{column})...)
		}
	}
	for _, a := range t.anchors {
		a.role = t.roleOf(a.places[0])
		a.role.anchors, a.role.person = append(a.role.anchors, a), a.role.person || a.kind == bySubject
		if a.owns() {
			maps.Copy(a.role.roots, a.roots())
		}
	}
	for _, place := range t.Personal {
		for _, r := range t.rolesBehind(place) {
			r.personal = append(r.personal, place)
		}
	}
	t.findTraits()
}

// isOwn reports whether a place is named as one of a person's own values of a type.
func (t *Table) isOwn(place catalog.Place, kind string) bool {
	name := place.Column + "." + place.Path
	if strings.ContainsAny(name, "0123456789") && t.grain != personGrain {
		return false // email1 and email2 may be the two ends of a friendship
	}
	own := words(kind)
	if !typeNamed(kind).unique {
		own = append(own, ownWords...)
	}
	return !t.listsPeople(place) && onlyWords(name, own)
}

func (t *Table) roleOf(place catalog.Place) *role {
	if outer, ok := nearest(slices.Collect(maps.Keys(t.roleAt)), place); ok {
		return t.roleAt[outer]
	}
	return t.roles[0]
}

// rolesBehind lists the roles whose personal data a place holds.
func (t *Table) rolesBehind(place catalog.Place) (roles []*role) {
	for _, in := range t.madeFrom[place.Column] {
		if in.personal && !slices.Contains(roles, in.role) {
			roles = append(roles, in.role)
		}
	}
	if _, copied := t.roleAt[place.Whole()]; roles == nil || copied && !slices.Contains(roles, t.roleOf(place)) {
		roles = append(roles, t.roleOf(place))
	}
	return roles
}

func (t *Table) isPersonal(place catalog.Place) bool {
	return slices.ContainsFunc(t.Personal, func(p catalog.Place) bool { return overlap(p, place) })
}

func overlap(a, b catalog.Place) bool {
	_, inside := a.Within(b)
	_, outside := b.Within(a)
	return inside || outside
}

// Reachable reports whether erasure can tell whose data a personal place holds.
func (t *Table) Reachable(place catalog.Place) bool {
	return !slices.ContainsFunc(t.rolesBehind(place), func(r *role) bool {
		if r.linked(t) {
			return false
		}
		reached, any := map[string]bool{}, false
		for _, other := range t.roles {
			if r.goesWith(t, other) {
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
		for _, a := range g.byID[root].anchors {
			if a.kind == bySubject {
				types = append(types, a.identity)
			}
		}
	}
	slices.Sort(types)
	return slices.Compact(types)
}

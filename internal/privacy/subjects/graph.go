// Package subjects finds the rows that are about a person, in every file of
// every table.
//
// A Graph says how each table's rows can be tied to people: by a column tagged
// `subject`, by a key marked ON ERASE, or by a copy of either, as lineage tells.
// A Search follows it from a person's identities, and judges each row that it
// reaches: theirs, also someone else's, or only linked to them. It weighs each
// further identity that their rows hold, and follows it unless it is someone
// else's too. A row that it can give neither to them nor to another is in doubt.
package subjects

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/metastore"
)

// Graph is what the catalog knew at one moment.
type Graph struct {
	// Tables are those that may have files, dropped ones too, nearest to a subject first.
	Tables []*Table
	// Secrets and Vaults are the ids of those that can still be used.
	Secrets, Vaults []string

	byID map[string]*Table
	// types has those of identity that tags or keys say more of than their names do.
	types        map[string]identityType
	subjectTypes map[string]bool
}

// Table is a table and what ties its rows to people.
type Table struct {
	*catalog.Object
	// Personal are the places tagged `pii` or `subject`, and Exempt the reasons
	// why erasure need not reach some.
	Personal []catalog.Place
	Exempt   map[catalog.Place]string
	// Unfollowed are the foreign keys that have no ON ERASE.
	Unfollowed []catalog.Key
	Lineage    []catalog.Edge

	tags     []catalog.Tag
	anchors  []*anchor
	sets     []*keySet
	applied  []string // the KEYS of an APPLY CHANGES, if they are its declared key
	grain    grain
	distance int
	roots    map[string]bool

	roleState int
	roles     []*role
	roleAt    map[catalog.Place]*role
	// madeFrom has the roles that went into a computed column.
	madeFrom map[string][]ingredient
}

// keySet is the values that some places have in a person's rows of one table.
type keySet struct {
	id     string
	table  *Table
	places []catalog.Place
	grain  grain
	// upward is set for the columns of an ON ERASE DELETE PARENT.
	upward bool
}

type anchorKind int

const (
	bySubject anchorKind = iota // holds one of the person's identities
	byKey                       // holds the key of a row of theirs: it is that row, or a copy
	byChild                     // points to a row of theirs
	byParent                    // is pointed to by a row of theirs
	// A watch finds no rows. Someone else's row that it matches shows that a
	// value of its set is not the person's alone.
	watch
	// These two find rows that may be the person's, and make none theirs.
	byPersonal  // holds one of their identities, in a column tagged only `pii`
	byDependent // points, by ON ERASE DELETE PARENT, to a row that holds an identity given
)

// unreached is the distance of what nothing ties to a subject.
const unreached = 1 << 20

// anchor is some places in a table that can tie a row to a person.
type anchor struct {
	kind     anchorKind
	places   []catalog.Place
	steps    []catalog.Steps // for each place
	identity string
	set      *keySet
	action   catalog.OnErase
	// folded values may differ in case and outer spaces.
	folded bool

	// declared is set on the table where the tag or key was put.
	declared *Table
	from     []derivation
	// weak is set if the places also got values from elsewhere, which may
	// collide. A weak match is reported, never acted on.
	weak     bool
	distance int
	role     *role
}

func (a *anchor) signature() string {
	set := ""
	if a.set != nil {
		set = a.set.id
	}
	return fmt.Sprint(a.kind, a.places, a.steps, a.identity, set, a.action, a.folded, a.declared.ID)
}

// owns reports whether a match makes the row the person's.
func (a *anchor) owns() bool {
	return a.kind < watch && a.action != catalog.EraseSetNull && !a.weak && a.distance < unreached
}

// Load reads the catalog.
func Load(ctx context.Context, db *metastore.DB) (*Graph, error) {
	g := &Graph{byID: map[string]*Table{}}
	err := db.View(ctx, func(q metastore.Querier) error { return g.read(ctx, q) })
	if err != nil {
		return nil, err
	}
	all := slices.SortedFunc(maps.Values(g.byID), func(a, b *Table) int {
		return cmp.Or(a.Created.Compare(b.Created), cmp.Compare(a.ID, b.ID))
	})
	g.classify(all)
	g.keyUpstream(all)
	g.inherit(all)
	g.addHints(all)
	for _, t := range all {
		if t.Location != "" {
			g.Tables = append(g.Tables, t)
		}
	}
	measure(all)
	for _, t := range all {
		g.assignRoles(t)
	}
	slices.SortStableFunc(g.Tables, func(a, b *Table) int { return a.distance - b.distance })
	return g, nil
}

// Table finds a table by id, or returns nil.
func (g *Graph) Table(id string) *Table { return g.byID[id] }

// Edges lists the lineage of every table, dropped ones too.
func (g *Graph) Edges() (all []catalog.Edge) {
	for _, id := range slices.Sorted(maps.Keys(g.byID)) {
		all = append(all, g.byID[id].Lineage...)
	}
	return all
}

// Links differs whenever what ties the table's rows to people does.
func (t *Table) Links() (text string) {
	for _, a := range t.anchors {
		text += a.signature()
	}
	return text
}

func (g *Graph) read(ctx context.Context, q metastore.Querier) error {
	for _, kind := range []acl.Kind{acl.Table, acl.Secret, acl.Vault} {
		objects, err := catalog.OfKind(ctx, q, kind)
		if err != nil {
			return err
		}
		for _, o := range objects {
			switch {
			case kind == acl.Secret:
				g.Secrets = append(g.Secrets, o.ID)
			case kind == acl.Vault && o.State == catalog.Live:
				g.Vaults = append(g.Vaults, o.ID)
			case kind == acl.Table && !o.System():
				g.byID[o.ID] = &Table{Object: o, Exempt: map[catalog.Place]string{}, roots: map[string]bool{}}
			}
		}
	}
	tags, err := catalog.AllTags(ctx, q)
	if err != nil {
		return err
	}
	for _, tag := range tags {
		if t := g.byID[tag.Object]; t != nil && tag.Column != "" {
			t.addTag(tag)
		}
	}
	keys, err := catalog.Keys(ctx, q, "")
	if err != nil {
		return err
	}
	g.addKeys(keys)
	edges, err := catalog.AllLineage(ctx, q)
	for _, e := range edges {
		// An edge from a view repeats one from the view's table.
		if t := g.byID[e.Target.Object]; t != nil && (e.Source.Object == "" || g.byID[e.Source.Object] != nil) {
			t.Lineage = append(t.Lineage, e)
		}
	}
	return err
}

func (t *Table) addTag(tag catalog.Tag) {
	t.tags = append(t.tags, tag)
	switch tag.Name {
	case catalog.TagExempt:
		t.Exempt[tag.Place] = tag.Value
	case catalog.TagPII, catalog.TagSubject:
		if !slices.Contains(t.Personal, tag.Place) {
			t.Personal = append(t.Personal, tag.Place)
		}
	}
	if tag.Name == catalog.TagSubject && !tag.Inherited {
		t.addSubject(tag)
	}
}

func (t *Table) addSubject(tag catalog.Tag) {
	t.declare(&anchor{kind: bySubject, places: []catalog.Place{tag.Place}, identity: tag.Value})
}

// addHints declares the anchors that only suggest whose a row is. Copies inherit their tags, not them.
func (g *Graph) addHints(all []*Table) {
	for _, t := range all {
		for _, tag := range t.tags {
			subject := slices.ContainsFunc(t.tags, func(other catalog.Tag) bool {
				return other.Place == tag.Place && other.Name == catalog.TagSubject
			})
			if tag.Name == catalog.TagPII && !subject && t.ExemptReason(tag.Place) == "" {
				t.declare(&anchor{kind: byPersonal, places: []catalog.Place{tag.Place}, identity: tag.Value})
			}
		}
		for _, a := range t.anchors {
			if a.kind == byParent && a.declared == t {
				a.set.table.declare(&anchor{kind: byDependent, places: a.set.places, set: t.key(columnsOf(a.places))})
			}
		}
	}
}

func columnsOf(places []catalog.Place) []string {
	columns := make([]string, len(places))
	for i, place := range places {
		columns[i] = place.Column
	}
	return columns
}

func (t *Table) declare(a *anchor) {
	a.declared, a.steps = t, make([]catalog.Steps, len(a.places))
	t.anchors = append(t.anchors, a)
}

func (t *Table) places(columns []string) []catalog.Place {
	places := make([]catalog.Place, len(columns))
	for i, c := range columns {
		places[i] = catalog.Place{Object: t.ID, Column: c}
	}
	return places
}

// key gives the set for columns that a declaration says identify a row.
func (t *Table) key(columns []string) *keySet {
	set := &keySet{id: fmt.Sprint("key", t.ID, columns), table: t, places: t.places(columns), grain: t.grain}
	if i := slices.IndexFunc(t.sets, func(s *keySet) bool { return s.id == set.id }); i >= 0 {
		return t.sets[i]
	}
	t.sets = append(t.sets, set)
	t.declare(&anchor{kind: byKey, places: set.places, set: set})
	return set
}

func (g *Graph) addKeys(keys []catalog.Key) {
	for _, k := range keys {
		child, parent := g.byID[k.Table], g.byID[k.Parent]
		if child == nil {
			continue
		}
		if parent == nil {
			if child.key(k.Columns); k.Name == catalog.AppliedKeys {
				child.applied = k.Columns
			}
			continue
		}
		set := parent.key(k.ParentColumns)
		switch k.OnErase {
		case "":
			child.Unfollowed = append(child.Unfollowed, k)
		case catalog.EraseDeleteParent:
			up := &keySet{id: fmt.Sprint("parent", k.Table, k.Columns, k.Parent), table: child,
				places: child.places(k.Columns), upward: true}
			child.sets = append(child.sets, up)
			parent.declare(&anchor{kind: byParent, places: set.places, set: up})
			for _, other := range keys {
				if referrer := g.byID[other.Table]; referrer != nil && other.Parent == k.Parent &&
					slices.Equal(other.ParentColumns, k.ParentColumns) {
					referrer.declare(&anchor{kind: watch, places: referrer.places(other.Columns), set: up})
				}
			}
		default:
			child.declare(&anchor{kind: byChild, places: child.places(k.Columns), set: set, action: k.OnErase})
		}
	}
}

// measure counts the keys between each table and a subject, and finds the
// tables whose people its rows can belong to.
func measure(all []*Table) {
	for _, t := range all {
		t.distance = unreached
	}
	for changed := true; changed; {
		changed = false
		for _, t := range all {
			before, roots := t.distance, len(t.roots)
			for _, a := range t.anchors {
				switch {
				case a.kind == bySubject:
					a.distance = 0
				case a.kind > watch || a.set.table.Location == "":
					a.distance = unreached
				case a.kind == byChild || a.kind == byParent:
					a.distance = min(a.set.table.distance+1, unreached)
				default:
					a.distance = a.set.table.distance
				}
				if a.owns() {
					t.distance = min(t.distance, a.distance)
					maps.Copy(t.roots, a.roots())
				}
			}
			changed = changed || t.distance != before || len(t.roots) != roots
		}
	}
}

func (a *anchor) roots() map[string]bool {
	if a.kind == bySubject {
		return map[string]bool{a.declared.ID: true}
	}
	return maps.Clone(a.set.table.roots)
}

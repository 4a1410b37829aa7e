// Package graph plans a search for people: it says which tables and columns can tie a row to a person. It reads the
// catalog's tags, keys and lineage, and no data file.
//
// A column ties rows to people by a `subject` tag, by a foreign key marked ON ERASE, or as a copy of either that
// lineage records. Each such column, or group of columns, is an Anchor. A table's columns are divided into Roles, one
// for each person that a row is about. A "place" is a column or a nested field of one.
package graph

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

// Graph is a snapshot of the catalog's tags, keys and lineage, arranged to show how rows are tied to people.
type Graph struct {
	// Tables are the tables that may have files, including dropped ones. Those with the fewest foreign keys between
	// them and a subject column come first.
	Tables []*Table
	// Secrets and Vaults are the ids of the hashing secrets and token vaults that can still be used.
	Secrets, Vaults []string

	byID map[string]*Table
	// types holds the identity types whose properties are known from tags or keys. Other types are judged by their
	// names.
	types        map[string]IdentityType
	subjectTypes map[string]bool
}

// Table is a table and what ties its rows to people.
type Table struct {
	*catalog.Object
	// Personal are the places tagged `pii` or `subject`. Exempt gives, for each place exempt from erasure, the
	// reason.
	Personal []catalog.Place
	Exempt   map[catalog.Place]string
	// Unfollowed are the foreign keys that have no ON ERASE.
	Unfollowed []catalog.Key
	Lineage    []catalog.Edge

	tags     []catalog.Tag
	Anchors  []*Anchor
	KeySets  []*KeySet
	applied  []string // the KEYS of an APPLY CHANGES, if they are its declared key
	Grain    Grain
	distance int
	roots    map[string]bool

	roleState int
	Roles     []*Role
	roleAt    map[catalog.Place]*Role
	// MadeFrom lists, by computed column, the roles whose data went into it.
	MadeFrom map[string][]Ingredient
}

// KeySet is a key of one table: a group of columns whose values identify rows. Person.Keys holds a person's values
// for each keySet.
type KeySet struct {
	ID     string
	Table  *Table
	Places []catalog.Place
	Grain  Grain
	// Upward is set for the columns of a foreign key with ON ERASE DELETE PARENT, which leads from a child row to
	// its parent.
	Upward bool
}

// AnchorKind says what it means that an anchor holds one of a person's values.
type AnchorKind int

// The kinds. Those before ByOtherChild can make a row the person's.
const (
	BySubject AnchorKind = iota // holds one of the person's identities
	ByKey                       // holds the key of a row of theirs: it is that row, or a copy
	ByChild                     // points to a row of theirs
	ByParent                    // is pointed to by a row of theirs
	// ByOtherChild is a foreign key to a parent that ON ERASE DELETE PARENT may delete. It never makes a row the person's.
	// If someone else's row matches it, the parent row (a shared address, say) is not the person's alone.
	ByOtherChild
	// The last two kinds find rows that may be the person's. A match alone never makes a row theirs.
	ByPersonal  // holds one of their identities, in a column tagged only `pii`
	ByDependent // points, by ON ERASE DELETE PARENT, to a row that holds an identity given
)

// Unreached is the distance of what nothing ties to a subject.
const Unreached = 1 << 20

// Anchor is a column, or a group of columns, whose values can tie a row to a person.
type Anchor struct {
	Kind     AnchorKind
	Places   []catalog.Place
	Steps    []catalog.Steps // for each place
	Identity string
	Set      *KeySet
	Action   catalog.OnErase
	// Folded is set if the stored values may differ from the originals in case and surrounding spaces.
	Folded bool

	// Declared is the table on which the tag or key was declared. For an anchor inherited through lineage, that is
	// a source table.
	Declared *Table
	From     []derivation
	// Weak is set if the places were also filled from another source, whose values may equal the person's by
	// chance. A weak match is reported, never acted on.
	Weak     bool
	Distance int
	Role     *Role
}

// Signature is the same for two anchors only if they match the same rows.
func (a *Anchor) Signature() string {
	set := ""
	if a.Set != nil {
		set = a.Set.ID
	}
	return fmt.Sprint(a.Kind, a.Places, a.Steps, a.Identity, set, a.Action, a.Folded, a.Declared.ID)
}

// Owns reports whether a match makes the row the person's.
func (a *Anchor) Owns() bool {
	return a.Kind < ByOtherChild && a.Action != catalog.EraseSetNull && !a.Weak && a.Distance < Unreached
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

// Links returns a string that changes whenever the tags or keys that tie the table's rows to people change.
func (t *Table) Links() (text string) {
	for _, a := range t.Anchors {
		text += a.Signature()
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
	t.declare(&Anchor{Kind: BySubject, Places: []catalog.Place{tag.Place}, Identity: tag.Value})
}

// addHints declares the byPersonal and byDependent anchors, which only suggest whose a row is. It runs after
// inherit, because copies inherit the tags behind these anchors and not the anchors themselves.
func (g *Graph) addHints(all []*Table) {
	for _, t := range all {
		for _, tag := range t.tags {
			subject := slices.ContainsFunc(t.tags, func(other catalog.Tag) bool {
				return other.Place == tag.Place && other.Name == catalog.TagSubject
			})
			if tag.Name == catalog.TagPII && !subject && t.ExemptReason(tag.Place) == "" {
				t.declare(&Anchor{Kind: ByPersonal, Places: []catalog.Place{tag.Place}, Identity: tag.Value})
			}
		}
		for _, a := range t.Anchors {
			if a.Kind == ByParent && a.Declared == t {
				a.Set.Table.declare(&Anchor{Kind: ByDependent, Places: a.Set.Places, Set: t.key(ColumnsOf(a.Places))})
			}
		}
	}
}

// ColumnsOf returns the column of each place.
func ColumnsOf(places []catalog.Place) []string {
	columns := make([]string, len(places))
	for i, place := range places {
		columns[i] = place.Column
	}
	return columns
}

func (t *Table) declare(a *Anchor) {
	a.Declared, a.Steps = t, make([]catalog.Steps, len(a.Places))
	t.Anchors = append(t.Anchors, a)
}

func (t *Table) places(columns []string) []catalog.Place {
	places := make([]catalog.Place, len(columns))
	for i, c := range columns {
		places[i] = catalog.Place{Object: t.ID, Column: c}
	}
	return places
}

// key returns the keySet for columns that are declared to identify a row. On first use it creates the set and its
// anchor.
func (t *Table) key(columns []string) *KeySet {
	set := &KeySet{ID: fmt.Sprint("key", t.ID, columns), Table: t, Places: t.places(columns), Grain: t.Grain}
	if i := slices.IndexFunc(t.KeySets, func(s *KeySet) bool { return s.ID == set.ID }); i >= 0 {
		return t.KeySets[i]
	}
	t.KeySets = append(t.KeySets, set)
	t.declare(&Anchor{Kind: ByKey, Places: set.Places, Set: set})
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
			up := &KeySet{ID: fmt.Sprint("parent", k.Table, k.Columns, k.Parent), Table: child,
				Places: child.places(k.Columns), Upward: true}
			child.KeySets = append(child.KeySets, up)
			parent.declare(&Anchor{Kind: ByParent, Places: set.Places, Set: up})
			for _, other := range keys {
				if referrer := g.byID[other.Table]; referrer != nil && other.Parent == k.Parent &&
					slices.Equal(other.ParentColumns, k.ParentColumns) {
					referrer.declare(&Anchor{Kind: ByOtherChild, Places: referrer.places(other.Columns), Set: up})
				}
			}
		default:
			child.declare(&Anchor{Kind: ByChild, Places: child.places(k.Columns), Set: set, Action: k.OnErase})
		}
	}
}

// measure sets each table's distance, the number of foreign keys between it and a subject column, and its roots,
// the tables with subject columns that its rows lead to.
func measure(all []*Table) {
	for _, t := range all {
		t.distance = Unreached
	}
	for changed := true; changed; {
		changed = false
		for _, t := range all {
			before, roots := t.distance, len(t.roots)
			for _, a := range t.Anchors {
				switch {
				case a.Kind == BySubject:
					a.Distance = 0
				case a.Kind > ByOtherChild || a.Set.Table.Location == "":
					a.Distance = Unreached
				case a.Kind == ByChild || a.Kind == ByParent:
					a.Distance = min(a.Set.Table.distance+1, Unreached)
				default:
					a.Distance = a.Set.Table.distance
				}
				if a.Owns() {
					t.distance = min(t.distance, a.Distance)
					maps.Copy(t.roots, a.roots())
				}
			}
			changed = changed || t.distance != before || len(t.roots) != roots
		}
	}
}

func (a *Anchor) roots() map[string]bool {
	if a.Kind == BySubject {
		return map[string]bool{a.Declared.ID: true}
	}
	return maps.Clone(a.Set.Table.roots)
}

// Package subjects finds the rows that are about a person (a data subject), in every file of every table.
//
// A Graph says how each table's rows can be tied to people: by a column tagged `subject`, by a foreign key marked
// ON ERASE, or by a copy of either that lineage records. A Search starts from the identities that a request gives,
// and follows the Graph in two alternating steps.
//
// Judging (judge.go) decides whether each row reached is the person's, is shared with someone else, or only
// references them. Weighing (weigh.go) decides whether a further identity found in their rows is theirs alone. If
// so the identity is "followed": rows that hold it count as theirs too. A row that cannot be assigned to the person
// or to someone else is "in doubt", and is left for a privacy officer to decide.
//
// Throughout, a "place" is a column or a nested field of one, and a "leaf" is a Parquet leaf column.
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
	types        map[string]identityType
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
	anchors  []*anchor
	sets     []*keySet
	applied  []string // the KEYS of an APPLY CHANGES, if they are its declared key
	grain    grain
	distance int
	roots    map[string]bool

	roleState int
	roles     []*role
	roleAt    map[catalog.Place]*role
	// madeFrom lists, by computed column, the roles whose data went into it.
	madeFrom map[string][]ingredient
}

// keySet is a key of one table: a group of columns whose values identify rows. Person.Keys holds a person's values
// for each keySet.
type keySet struct {
	id     string
	table  *Table
	places []catalog.Place
	grain  grain
	// upward is set for the columns of a foreign key with ON ERASE DELETE PARENT, which leads from a child row to
	// its parent.
	upward bool
}

type anchorKind int

const (
	bySubject anchorKind = iota // holds one of the person's identities
	byKey                       // holds the key of a row of theirs: it is that row, or a copy
	byChild                     // points to a row of theirs
	byParent                    // is pointed to by a row of theirs
	// watch is a foreign key to a parent that ON ERASE DELETE PARENT may delete. It never makes a row the person's.
	// If someone else's row matches it, the parent row (a shared address, say) is not the person's alone.
	watch
	// The last two kinds find rows that may be the person's. A match alone never makes a row theirs.
	byPersonal  // holds one of their identities, in a column tagged only `pii`
	byDependent // points, by ON ERASE DELETE PARENT, to a row that holds an identity given
)

// unreached is the distance of what nothing ties to a subject.
const unreached = 1 << 20

// anchor is a column, or a group of columns, whose values can tie a row to a person.
type anchor struct {
	kind     anchorKind
	places   []catalog.Place
	steps    []catalog.Steps // for each place
	identity string
	set      *keySet
	action   catalog.OnErase
	// folded is set if the stored values may differ from the originals in case and surrounding spaces.
	folded bool

	// declared is the table on which the tag or key was declared. For an anchor inherited through lineage, that is
	// a source table.
	declared *Table
	from     []derivation
	// weak is set if the places were also filled from another source, whose values may equal the person's by
	// chance. A weak match is reported, never acted on.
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

// Links returns a string that changes whenever the tags or keys that tie the table's rows to people change.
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

// addHints declares the byPersonal and byDependent anchors, which only suggest whose a row is. It runs after
// inherit, because copies inherit the tags behind these anchors and not the anchors themselves.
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

// key returns the keySet for columns that are declared to identify a row. On first use it creates the set and its
// anchor.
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

// measure sets each table's distance, the number of foreign keys between it and a subject column, and its roots,
// the tables with subject columns that its rows lead to.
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

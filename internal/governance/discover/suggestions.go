package discover

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

// possibleKey is the pii tag of a column that may hold a person's key, in a table that nothing else ties to people.
// With it, coverage lists the column until someone has decided.
const possibleKey = "possible_key"

// freeText is the pii tag of text that mentions people, and is not itself a name, an address or the like.
const freeText = "free_text"

// Suggestion is one statement of a governance file, or without a Statement, a remark.
type Suggestion struct {
	// Table is a full name, or "" for what concerns the catalog.
	Table, Statement string
	// Evidence has no value from any table. Doubt is set if the statement must not run unless someone confirms it.
	Evidence, Doubt string
}

// Key is a primary key or, with a Parent, a foreign key, that is not declared yet.
type Key struct {
	Table, Parent        *catalog.Object
	Column, ParentColumn string
	// Matched counts the rows that satisfy the key, of those Checked.
	Matched, Checked int64
	Evidence, Doubt  string
}

// Keys lists the primary keys, and then the foreign keys.
func (d *Discovery) Keys() (all []Key) {
	tables := slices.DeleteFunc(slices.Clone(d.tables), func(t *Table) bool { return !d.wanted(t) })
	for _, t := range tables {
		if t.lacksPrimaryKey() {
			all = append(all, Key{Table: t.Object, Column: t.key.name[0], Matched: t.rows, Checked: t.rows, Evidence: t.keyEvidence()})
		}
	}
	for _, t := range tables {
		for _, p := range t.columns {
			if l := p.link; l != nil && l.exact && !l.declared && l.checked > 0 {
				all = append(all, Key{Table: t.Object, Column: p.name[0], Parent: l.parent.table.Object, ParentColumn: l.parent.name[0],
					Matched: l.matched, Checked: l.checked, Evidence: l.evidence, Doubt: l.doubt})
			}
		}
	}
	return all
}

func (t *Table) lacksPrimaryKey() bool {
	return t.key != nil && !slices.ContainsFunc(t.Declared, func(k catalog.Key) bool { return k.Parent == "" })
}

func (t *Table) keyEvidence() string { return fmt.Sprintf("unique in all %d rows", t.rows) }

// Suggestions lists what each table lacks: its tags, and then its keys.
func (d *Discovery) Suggestions() (all []Suggestion) {
	for _, t := range d.tables {
		from := len(all)
		for _, p := range t.places {
			all = append(all, p.tagSuggestions()...)
		}
		if t.lacksPrimaryKey() {
			all = append(all, Suggestion{Evidence: t.keyEvidence(),
				Statement: t.addConstraint(catalog.KeyName(t.Name, t.key.name, true), fmt.Sprintf("PRIMARY KEY (%s)", t.key.name))})
		}
		for _, p := range t.places {
			if l := p.link; l != nil && !l.settled && (!l.declared || l.action != "") && !l.rejected() {
				all = append(all, l.suggestions()...)
			}
		}
		all = append(all, t.unreached(all[from:])...)
		for i := from; i < len(all); i++ {
			all[i].Table = t.FullName()
		}
	}
	return all
}

// unreached speaks of the personal columns of a table whose rows nothing ties to people. Unless some other doubt may
// settle that, it offers to exempt them.
func (t *Table) unreached(others []Suggestion) (all []Suggestion) {
	const cause = "nothing is sure to say whose the rows are, so erasure cannot reach "
	inDoubt := slices.ContainsFunc(others, func(s Suggestion) bool { return s.Doubt != "" })
	for _, p := range t.places {
		switch {
		case p.kind == "" || p.mentions || p.tagged(catalog.TagExempt) || t.reached():
		case inDoubt:
			return []Suggestion{{Evidence: cause + "its personal columns"}}
		default:
			all = append(all, Suggestion{Statement: p.setTags(catalog.TagExempt, "give the reason"), Evidence: cause + p.name.String(),
				Doubt: "add a key or a subject if you know one; exempt it only if the law lets you keep it"})
		}
	}
	return all
}

// HasPersonalData reports whether any table has a pii tag, or is to get one.
func (d *Discovery) HasPersonalData() bool {
	return slices.ContainsFunc(d.tables, func(t *Table) bool { return t.holdsAny() })
}

// reached reports whether the sure suggestions tie the table's rows to people.
func (t *Table) reached() bool {
	return t.detail || slices.ContainsFunc(t.links, func(l *link) bool {
		return l.exact && l.owns() || l.settled && l.action == catalog.EraseDeleteParent
	}) || slices.ContainsFunc(t.places, func(p *place) bool { return p.identity != "" && p.identityDoubt == "" })
}

// rejected reports whether someone has said that a doubtful link is none.
func (l *link) rejected() bool {
	return l.doubt != "" && l.child.tag(catalog.TagRejected) == possibleKey
}

func (p *place) setTags(pairs ...string) string {
	var tags []string
	for pair := range slices.Chunk(pairs, 2) {
		tags = append(tags, syntax.QuoteString(pair[0])+" = "+syntax.QuoteString(pair[1]))
	}
	return fmt.Sprintf("ALTER TABLE %s ALTER COLUMN %s SET TAGS (%s)", syntax.Name(p.table.Path()), p.name, strings.Join(tags, ", "))
}

func (p *place) tagSuggestions() (all []Suggestion) {
	var pairs, evidence, subject []string
	if kind := p.kind; kind != "" && !p.tagged(catalog.TagPII) {
		if p.mentions {
			kind = freeText
		}
		if p.tag(catalog.TagRejected) != kind {
			pairs, evidence = append(pairs, catalog.TagPII, kind), append(evidence, p.kindEvidence)
		}
	}
	if p.identity != "" && !p.tagged(catalog.TagSubject) && (p.link == nil || !p.link.rejected()) {
		if subject = []string{catalog.TagSubject, p.identity}; p.list != "" {
			subject = append(subject, catalog.TagList, p.list)
		}
		if p.identityDoubt == "" {
			pairs, evidence = append(pairs, subject...), append(evidence, p.identityEvidence)
		}
	}
	if p.role != "" && !p.tagged(catalog.TagRole) {
		pairs, evidence = append(pairs, catalog.TagRole, p.role), append(evidence, "named for one party of several")
	}
	if pairs != nil {
		all = append(all, Suggestion{Statement: p.setTags(pairs...), Evidence: strings.Join(evidence, "; ")})
	}
	if subject != nil && p.identityDoubt != "" {
		all = append(all, Suggestion{Statement: p.setTags(subject...), Evidence: p.identityEvidence, Doubt: p.identityDoubt})
	}
	return all
}

func (l *link) suggestions() (all []Suggestion) {
	p, t, doubt := l.child, l.child.table, cmp.Or(l.doubt, l.actionDoubt)
	if l.exact && (l.action != "" || doubt == "" || l.named != unnamed) {
		key := fmt.Sprintf("FOREIGN KEY (%s) REFERENCES %s (%s)", p.name, syntax.Name(l.parent.table.Path()), l.parent.name)
		s := Suggestion{Evidence: l.evidence, Doubt: doubt}
		if l.matched < l.checked {
			s.Evidence += fmt.Sprintf("; %d of %d rows have no parent", l.checked-l.matched, l.checked)
		}
		if l.action != "" {
			key, s.Evidence = key+" ON ERASE "+string(l.action), s.Evidence+"; "+l.reason
		}
		s.Statement = t.addConstraint(catalog.KeyName(t.Name, p.name[:1], false), key)
		all = append(all, s)
	}
	unfollowed := doubt != "" || !l.exact && (p.identity == "" || p.identityDoubt != "")
	if unfollowed && l.action != "" && l.action != catalog.EraseKeep && !t.reached() && p.kind == "" &&
		!p.tagged(catalog.TagPII) && p.tag(catalog.TagRejected) != possibleKey {
		all = append(all, Suggestion{Statement: p.setTags(catalog.TagPII, possibleKey),
			Evidence: fmt.Sprintf("it may refer to %s; this keeps it in system.privacy.coverage", l.parent)})
	}
	return all
}

// addConstraint spells the statement, under a name that the table does not use yet.
func (t *Table) addConstraint(name, definition string) string {
	for n, base := 2, name; slices.ContainsFunc(t.Declared, func(k catalog.Key) bool { return strings.EqualFold(k.Name, name) }); n++ {
		name = fmt.Sprintf("%s%d", base, n)
	}
	return fmt.Sprintf("ALTER TABLE %s ADD CONSTRAINT IF NOT EXISTS %s %s", syntax.Name(t.Path()), types.QuoteName(name), definition)
}

package discover

import (
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/pii/detect"
)

// toPerson reports whether the link's key stands for a person.
func (l *link) toPerson() bool { return l.parent.root().identity != "" }

func (l *link) toWorker() bool { return l.parent.root().table.thing.has(workerWords) }

// party reports whether the link is named for someone who only had a part in the row, as approved_by is.
func (l *link) party() bool {
	word := l.child.stem.party()
	return word != "" && !slices.Contains(l.parent.table.thing, word) || l.child.table == l.parent.table
}

// owns reports whether erasure takes the row for the person's on account of the link.
func (l *link) owns() bool {
	return l.doubt+l.actionDoubt == "" && slices.Contains([]catalog.OnErase{catalog.EraseDelete, catalog.EraseRedact, catalog.EraseKeep}, l.action)
}

func (l *link) set(action catalog.OnErase, reason string) {
	if !l.settled {
		l.action, l.reason = action, reason
	}
}

// decide gives each of a table's links its ON ERASE, and the table its fate. Parents are decided first.
func (t *Table) decide() {
	if t.decided {
		return
	}
	if t.decided = true; t.people {
		t.fate = catalog.EraseDelete
	}
	var toPeople, toThings []*link
	for _, l := range t.links {
		if l.toPerson() {
			toPeople = append(toPeople, l)
		} else if l.parent.table.decide(); l.parent.table.fate != "" {
			toThings = append(toThings, l)
		}
	}
	for _, l := range toPeople {
		l.decideForPerson(toPeople)
	}
	t.takeFate(toPeople)
	if t.fate == "" && !t.detail && t.hasSubject() {
		t.fate = catalog.EraseDelete
	}
	for _, l := range toThings {
		l.decideForThing(toThings)
	}
	t.takeFate(toThings)
}

func (t *Table) takeFate(links []*link) {
	for _, l := range links {
		if t.fate == "" && l.owns() {
			t.fate = l.action
		}
	}
}

// decideForPerson picks the action of a link to a person. A row is deleted only if nothing says that it is also
// someone else's, or a record to keep.
func (l *link) decideForPerson(all []*link) {
	t, person := l.child.table, l.parent.root().table
	shared := slices.ContainsFunc(all, func(other *link) bool {
		return other != l && other.doubt == "" && !other.party() && (!other.toWorker() || l.toWorker()) &&
			!l.pairsIdentities(other)
	})
	namedForThem := slices.Contains(t.thing, person.thing.last())
	switch {
	case l.party():
		l.set(catalog.EraseSetNull, "it names someone other than the row's person")
	case t.people && l.child != t.key && l.agreements == nil:
		l.set(catalog.EraseSetNull, "the row is another person's")
	case l.child == t.key && t.people:
		l.set(catalog.EraseDelete, "the row is a copy of the person's")
	case shared:
		l.set(catalog.EraseSetNull, "the row also names someone else")
	case t.thing.has(recordWords) && !t.thing.has(summaryWords):
		l.set(catalog.EraseRedact, "such records must often be kept")
	case l.toWorker() && !namedForThem && l.agreements == nil:
		if l.set(catalog.EraseSetNull, "they may only have handled the row"); t.holdsAny() && !t.hasSubject() {
			l.action, l.actionDoubt = catalog.EraseRedact, "its personal data may be someone else's"
		}
	case t.thing.has(companyWords):
		l.set(catalog.EraseSetNull, "the row is an organization's")
	case l.child.oncePerRow() && l.child.count == t.sampled:
		l.set(catalog.EraseDelete, "each person has one row")
	case !l.plain:
		l.set(catalog.EraseRedact, "the row may matter to others")
	case slices.ContainsFunc(t.columns, func(p *place) bool { return p.typ.IsNumeric() && p.words.has(moneyWords) }) && t.key != nil:
		l.set(catalog.EraseRedact, "records of money must often be kept")
	default:
		l.set(catalog.EraseDelete, "the row is the person's")
	}
	if l.action == catalog.EraseRedact && l.toWorker() && !namedForThem && t.holdsAny() && !l.settled {
		l.actionDoubt = "its personal data may be someone else's"
	}
}

// decideForThing picks the action of a link to a row that erasure reaches, such as an order.
func (l *link) decideForThing(all []*link) {
	t, gone := l.child.table, l.parent.table.fate == catalog.EraseDelete
	others := slices.ContainsFunc(t.links, func(other *link) bool {
		return other != l && other.doubt == "" && (other.toPerson() && !other.party() && !other.toWorker() || slices.Contains(all, other))
	})
	switch {
	case gone && (t.fate != "" || others || !l.plain || t.thing.has(recordWords) || t.thing.has(companyWords)):
		l.set(catalog.EraseSetNull, "its parent is deleted, but the row may be someone else's")
	case gone:
		l.set(catalog.EraseDelete, "it goes with its parent")
	case t.fate != "" || l.child.table == l.parent.table:
	case !t.holdsAny():
		l.set(catalog.EraseKeep, "its parent is kept, and it has no personal data")
	default:
		if l.set(catalog.EraseRedact, "its parent is kept"); others {
			l.actionDoubt = "the row has another parent, whose person it may be about"
		}
	}
}

// aboutPeople reports whether the table is one of people, or has a link that may make its rows a person's.
func (t *Table) aboutPeople() bool {
	return t.people || slices.ContainsFunc(t.links, func(l *link) bool { return l.doubt == "" && l.toPerson() && !l.party() })
}

// mayHoldDetails reports whether the link's parent has personal data that only its children tie to people.
func (l *link) mayHoldDetails() bool {
	parent := l.parent.table
	return !l.party() && !parent.aboutPeople() && !parent.thing.has(companyWords) &&
		parent.holdsAny(detect.Address, detect.Phone, detect.Email, detect.Name)
}

// findDetails marks the tables, such as one of addresses, whose rows are parts of the records that point to them.
// Their phones and emails are no subjects: a household may share such a row.
func (t *Table) findDetails() {
	for _, l := range t.links {
		parent := l.parent.table
		if l.action == catalog.EraseDeleteParent ||
			l.doubt == "" && t.aboutPeople() && l.mayHoldDetails() && (words{parent.thing.last()}).has(detailWords) {
			parent.detail = true
		}
	}
}

// doubtSharedRows doubts the subjects of the things that many of t's rows point to, such as a venue's email. Erasing
// whoever has that address would take the row from all of them.
func (t *Table) doubtSharedRows() {
	for _, l := range t.links {
		parent := l.parent.table
		if l.doubt != "" || l.child.oncePerRow() || parent.aboutPeople() || parent.thing.grain() == graph.EventGrain ||
			parent.thing.has(recordWords) {
			continue
		}
		for _, p := range parent.places {
			if p.identity != "" && p.link == nil && p.tag(catalog.TagSubject) == "" {
				p.identityDoubt = "it may be a contact for something that others' rows point to, which erasing them would delete"
			}
		}
	}
}

// claimDetails gives ON ERASE DELETE PARENT to the links from people's rows to their details.
func (t *Table) claimDetails() {
	for _, l := range t.links {
		if l.settled || t.fate == "" || !l.mayHoldDetails() || l.toPerson() {
			continue
		}
		if detail := l.parent.table.detail; detail || t.people && l.action == "" && l.child.distinct*10 >= l.child.count*8 {
			l.set(catalog.EraseDeleteParent, "its parent holds the person's details, and stays while anyone else points to it")
			if !detail {
				l.actionDoubt = "its parent may not be the person's"
			}
		}
	}
}

// pairsIdentities reports whether two links make the table a list of which keys of two tables are one person's: both
// name nearly every row of their parents once, and at most one parent has names.
func (l *link) pairsIdentities(other *link) bool {
	covers := func(l *link) bool {
		t := l.child.table
		return l.plain && !l.toWorker() && l.child.oncePerRow() && l.child.count == t.sampled && t.rows >= 10 &&
			t.rows*10 >= l.parent.table.rows*9
	}
	a, b := l.parent.root().table, other.parent.root().table
	return covers(l) && covers(other) && a != b && (!a.holdsAny(detect.Name) || !b.holdsAny(detect.Name))
}

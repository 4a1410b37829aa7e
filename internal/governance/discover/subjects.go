package discover

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/formats/encoded"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/pii/detect"
	"github.com/govd/govd/pii/identifier"
)

// identifies reports whether a place's values are whole emails, phones or national ids, and not one for all rows.
func (p *place) identifies() bool {
	if p.mentions || p.kind != detect.Email && p.kind != detect.Phone && p.kind != detect.NationalID ||
		p.distinct < min(2, p.count) || p.count == 0 {
		return false
	}
	if p.valid == 0 {
		for _, text := range p.probes {
			if identifier.Identifies(p.kind, text) && (!p.disguised || isHexDigest(text)) {
				p.valid++
			}
		}
	}
	return p.valid > 0 && p.valid*10 >= len(p.probes)*8
}

// isHexDigest is true of the one disguise that a scan reports and by which erasure surely finds a person's rows.
func isHexDigest(text string) bool {
	b, err := hex.DecodeString(text)
	return err == nil && encoded.HasDigestSize(b) && !encoded.IsText(b)
}

func (t *Table) hasSubject() bool {
	return slices.ContainsFunc(t.places, func(p *place) bool { return p.identity != "" && p.identityDoubt == "" && p.words.party() == "" })
}

// findIdentities marks the emails, phones and national ids that say whose a row is.
func (t *Table) findIdentities() {
	for _, p := range t.places {
		if p.identity = p.tag(catalog.TagSubject); p.identity != "" || !p.identifies() || slices.Contains(p.words, "fax") {
			continue
		}
		p.identity, p.identityEvidence = p.kind, "it says whose the row is"
		if t.thing.has(companyWords) && !t.people || p.words.has(companyWords) {
			p.identityDoubt = "it may be an organization's, whose row erasing one person would delete"
		}
	}
}

// findUserNames marks the user names in tables of people. Two systems may give one name to two people, so it is sure
// only of a single such table.
func (d *Discovery) findUserNames() {
	const kind = "username"
	var found []*place
	for p := range d.places {
		if name := p.words.String(); p.table.people && p.oncePerRow() && p.identity == "" && (name == kind || name == "user_name") &&
			!slices.ContainsFunc(p.probes, func(text string) bool { return strings.Contains(text, " ") }) {
			found = append(found, p)
		}
	}
	for _, p := range found {
		if p.identity, p.identityEvidence = kind, "each person has another"; len(found) > 1 || d.types[kind] {
			p.identityDoubt = "another table has user names too, where the same name may be someone else's"
		}
	}
}

var notInType = regexp.MustCompile(`[^a-z0-9_]+|^[^a-z]+`)

// nameKeys gives a type of identity to the key of each table of people. Two keys share a type only if one repeats the
// other: erasing customer 5 of one system must not erase customer 5 of another.
func (d *Discovery) nameKeys() {
	for _, t := range d.tables {
		if t.people && t.key.root() == t.key {
			d.nameKey(t.key, "the key of a table of people")
		}
	}
	// A second number that each person has, such as a loyalty card's, needs a type where no foreign key can follow it.
	for p := range d.places {
		l := p.link
		if l == nil || l.doubt != "" || l.exact || l.toPerson() {
			continue
		}
		if key := l.parent.root(); key.isCode() && slices.ContainsFunc(key.table.links, func(owner *link) bool {
			return owner.doubt == "" && owner.toPerson() && !owner.party() && owner.child.oncePerRow()
		}) {
			d.nameKey(key, "each person has one, and other tables hold it")
		}
	}
}

func (d *Discovery) nameKey(key *place, evidence string) {
	if key.identity != "" {
		return
	}
	stem := key.table.thing
	if key.person {
		stem = key.stem
	}
	name := cmp.Or(notInType.ReplaceAllString(stem.String(), ""), "person") + "_id"
	for n, base := 1, name; d.types[name]; n++ {
		if name = fmt.Sprintf("%s_%d", base, n); n == 1 {
			name = notInType.ReplaceAllString(wordsOf(key.table.Parent.Name).String()+"_"+base, "")
		}
	}
	d.types[name], key.identity, key.identityEvidence = true, name, evidence
}

// settleSubjects finishes a table's subject tags, once its links have their actions.
func (t *Table) settleSubjects() {
	for _, l := range t.links {
		l.markSubject()
	}
	owned := slices.ContainsFunc(t.links, (*link).owns)
	for _, p := range t.places {
		if p.identity == "" || p.link != nil || p == t.key || p.tag(catalog.TagSubject) != "" {
			continue
		}
		party := p.words.party()
		if slices.Contains(t.thing, party) {
			party = ""
		}
		beside := slices.ContainsFunc(t.places, func(other *place) bool {
			return other != p && other.identity != "" && other.words.party() != party
		})
		switch {
		case t.detail:
			p.identity = "" // the row is reached from the person's, and may be shared
		case p.listed:
			if p.list = catalog.ListOfPeople; t.thing.grain() == graph.PersonGrain && slices.Equal(p.words, words{p.kind}) {
				p.list = catalog.ListOfOne
			}
		case party != "" && (owned || beside):
			t.assignRole(party)
		case party != "":
			p.identityDoubt = "it is named for someone who may only have had a part in the row, which erasing them would delete"
		case t.fate == catalog.EraseRedact || t.fate == catalog.EraseKeep:
			p.identityDoubt = "it would delete the rows that the table's key keeps"
		}
	}
}

// markSubject tags a place that holds a person's key, where no foreign key can express that, or where a search must
// go on from the row's other identities to the key.
func (l *link) markSubject() {
	p, t := l.child, l.child.table
	if !l.toPerson() || p.identity != "" || l.exact && (l.action != catalog.EraseDelete || l.doubt != "" || !t.leadsFurther(p)) {
		return
	}
	p.identity, p.identityEvidence, p.identityDoubt = l.parent.root().identity, l.evidence, cmp.Or(l.doubt, l.actionDoubt)
	if l.action != catalog.EraseDelete && p.identityDoubt == "" {
		p.identityDoubt = "erasing the person would delete the row, though " + l.reason
	}
}

// leadsFurther reports whether the table has an identity of the row's own person besides p.
func (t *Table) leadsFurther(p *place) bool {
	return slices.ContainsFunc(t.places, func(other *place) bool {
		return other != p && other.words.party() == "" && (other.identity != "" && other.identityDoubt == "" ||
			other.link != nil && other.link.toPerson() && other.link.owns())
	})
}

// assignRole groups the personal columns that are named for one party, such as sender and sender_name.
func (t *Table) assignRole(party string) {
	for _, p := range t.places {
		if p.kind != "" && p.words.party() == party {
			p.role = cmp.Or(map[string]string{"to": "recipient", "from": "sender"}[party], party)
		}
	}
}

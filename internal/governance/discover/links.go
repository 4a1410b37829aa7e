package discover

import (
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
)

// link says that a place refers to a key.
type link struct {
	child, parent *place
	named         int
	plain         bool
	agreements    []agreement
	// byRange is set if the values are only numbers within the key's range, as any small numbers are.
	byRange bool
	// doubt says why the link may be chance. It is "" for a link to rely on.
	evidence, doubt string

	// exact is set if the two are columns with equal values, as a foreign key needs. matched and checked count all rows.
	exact            bool
	matched, checked int64
	// declared is set if the foreign key exists, and settled if it has its ON ERASE too.
	declared, settled bool

	action catalog.OnErase
	// reason says why the action fits, and actionDoubt why it may not.
	reason, actionDoubt string
}

// strength orders the links that one place may have.
func (l *link) strength() (n int) {
	child, parent := l.child, l.parent
	for _, holds := range []bool{
		l.agreements != nil, l.doubt == "", l.named == likeTable, l.named == likeColumn,
		l.named != unnamed && child.table.Parent.ID == parent.table.Parent.ID,
		child.stem.has(workerWords) == parent.table.thing.has(workerWords), l.span() >= 0.5,
	} {
		if n *= 2; holds {
			n++
		}
	}
	return n
}

// span is the share of the key's range that the place's numbers stretch over.
func (l *link) span() float64 {
	if !l.child.isInteger() {
		return 1
	}
	return (float64(l.child.high) - float64(l.child.low) + 1) / (float64(l.parent.high) - float64(l.parent.low) + 1)
}

// offset is true if neither starts near zero, as counts, ranks and most ids do.
func (l *link) offset() bool { return l.child.low >= 100 && l.parent.low >= 100 }

// weigh judges whether a place refers to a key. It returns nil if too little says so.
func (d *Discovery) weigh(child, key *place, named int, plain bool) *link {
	if child.isInteger() != key.isInteger() || named == unnamed && (child.measure && !child.isCode() || !child.isInteger() && !child.isCode()) {
		return nil
	}
	held, probes := child.ids.AndCardinality(key.holds), child.ids.GetCardinality()
	if named != unnamed && key.table.rows > maxCompared {
		held = probes // until all rows are counted
	}
	if held == 0 || held*2 < probes {
		return nil
	}
	most := held*10 >= probes*9
	// Where few of the numbers next to the place's are keys, the place's own are not keys by chance.
	scattered := child.isInteger() && held >= 8 && most && child.neighbours.AndCardinality(key.holds)*10 <= probes*3
	telling := scattered || child.isRandom() || child.isCode() && most && held >= 3
	ofPerson := key.table.people && key == key.table.key
	if named == unnamed && !telling && !ofPerson {
		return nil
	}
	l := &link{child: child, parent: key, named: named, plain: plain, agreements: d.agreements(child, key)}
	own := child == child.table.key && (child.namesOwnRow() || child.table.people)
	switch {
	case l.agreements != nil:
		l.named, l.plain = max(named, likeColumn), plain || child.stem.party() == ""
	case child.isRandom():
		l.plain = plain || named == unnamed && child.stem.party() == ""
	case own && !scattered:
		if !ofPerson || !l.ownKeyMayRefer(most) {
			return nil
		}
		l.doubt = "it may only number the table's own rows"
	case named != unnamed:
		l.weighName(most, telling)
	case telling:
		if l.plain = child.blank; !child.blank && !child.person && child.keyed && !scattered {
			l.doubt = "it is named for something else"
		}
	case !most || !l.weighRange():
		return nil
	}
	l.evidence = fmt.Sprintf("%d of %d sampled values are in %s", held, probes, key)
	if named != unnamed {
		l.evidence = "named like the key; " + l.evidence
	}
	for _, a := range l.agreements {
		l.evidence += fmt.Sprintf("; %s agrees with its %s in %d of %d rows", a.copy.name, a.original.name, a.agreed, a.rows)
	}
	return l
}

// ownKeyMayRefer reports whether a table's own key may also be a person's, as in customer_totals.id.
func (l *link) ownKeyMayRefer(most bool) bool {
	child, parent := l.child, l.parent
	if !most || child.table.people || child.distinct < 5 {
		return false
	}
	gaps := child.isInteger() && child.high-child.low >= child.table.rows
	return slices.Contains(child.table.thing, parent.table.thing.last()) ||
		child.blank && (gaps && l.span() >= 0.5 || l.offset() && child.table.rows == parent.table.rows)
}

// weighName judges a place that is named for the key.
func (l *link) weighName(most, telling bool) {
	near := l.child.table.Parent.ID == l.parent.table.Parent.ID && l.child.keyed
	switch {
	case !most && (!near || !l.plain || l.span() > 1.25):
		l.doubt = "many of its values are not keys"
	case !near && !telling && !l.offset() && l.span() < 0.5:
		l.doubt = "its numbers are a small part of the key's range, and could be any table's"
	}
}

// weighRange judges numbers that lie among a person's keys, under a name that does not point there. It returns false
// if they are not worth a doubt.
func (l *link) weighRange() bool {
	child, parent := l.child, l.parent
	if !child.isInteger() {
		return false
	}
	l.byRange, l.doubt = true, "numbers in one range can be equal by chance"
	wide := l.span() >= 0.5 && child.distinct >= 5
	switch {
	case child.person:
		last := child.stem.last()
		other := last != parent.table.thing.last() && words{last}.grain() == parent.table.thing.grain() && !child.stem.has(workerWords)
		near := child.table.Parent.ID == parent.table.Parent.ID
		if !other && (near && child.stem.has(workerWords) && parent.table.thing.has(workerWords) || l.offset() && wide) {
			l.doubt = ""
		}
		return true
	case child.blank:
		if l.plain = true; l.offset() && child.distinct >= 30 && int64(child.distinct) == parent.table.rows && l.span() == 1 {
			l.doubt = "" // the very same numbers, which no count or rank would be
		}
		return wide || child.distinct >= 5 && (l.offset() || child.oncePerRow() && child.high-child.low >= int64(child.distinct))
	}
	// A name such as inventory_id or district says that it is something else, unless the range fits closely.
	return child.distinct >= 20 && l.span() >= 0.9 && !strings.EqualFold(child.words.last(), "id")
}

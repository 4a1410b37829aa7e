package discover

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/subjects/graph"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/pii/detect"
)

// findUnique finds the columns that others may refer to, and among them the table's key.
func (d *Discovery) findUnique(ctx context.Context, t *Table) error {
	primary := slices.IndexFunc(t.Declared, func(k catalog.Key) bool { return k.Parent == "" })
	var candidates []*place
	counts := []string{"count(*)"}
	for _, p := range t.columns {
		if primary >= 0 && slices.Equal(t.Declared[primary].Columns, []string{p.at.Column}) && p.mayBeKey() {
			t.key, p.unique = p, true
		} else if p.mayBeKey() && p.fitsKey() && p.distinct == t.sampled && (p.keyed || p.blank || p.isCode()) {
			candidates, counts = append(candidates, p), append(counts, "count(DISTINCT "+p.name.String()+")")
		}
	}
	if candidates == nil && t.key == nil {
		return nil
	}
	err := d.query(ctx, fmt.Sprintf("SELECT %s FROM %s", strings.Join(counts, ", "), syntax.Name(t.Path())), func(row []any) error {
		t.rows = row[0].(int64)
		for i, p := range candidates {
			p.unique = row[i+1] == row[0]
		}
		return nil
	})
	ofPeople := t.seemsOfPeople()
	for _, fits := range []func(*place) bool{
		func(p *place) bool { return p.namesOwnRow() && len(p.stem) == 0 && p.words.last() == "id" },
		func(p *place) bool { return p.namesOwnRow() && p.words.last() == "id" },
		(*place).namesOwnRow,
		func(p *place) bool {
			return ofPeople && p.stem.party() == "" && (p.keyed && p.person || p.blank && p == t.columns[0])
		},
	} {
		if i := slices.IndexFunc(candidates, func(p *place) bool { return p.unique && fits(p) }); i >= 0 && t.key == nil && primary < 0 {
			t.key = candidates[i]
		}
	}
	t.people = t.key != nil && (ofPeople || t.key.tag(catalog.TagSubject) != "" && t.thing.grain() != graph.EventGrain)
	for _, p := range candidates {
		p.unique = p.unique && (p == t.key || !p.blank || p.isCode()) // any numbering of rows is unique
	}
	return err
}

func (p *place) fitsKey() bool {
	return p.typ.IsIntegral() || p.typ.Kind == types.KindDecimal || p.typ.Kind == types.KindString
}

// seemsOfPeople reports whether each row seems to be another person.
func (t *Table) seemsOfPeople() bool {
	switch grain := t.thing.grain(); {
	case grain == graph.PersonGrain || words{t.thing.last()}.has(workerWords):
		return t.holdsAny(detect.Name, detect.Email, detect.Phone, detect.NationalID, detect.BirthDate)
	case grain == graph.EventGrain || t.thing.has(companyWords) || t.thing.has(recordWords):
		return false
	}
	return t.holdsAny(detect.Name) && slices.ContainsFunc(t.places, func(p *place) bool {
		return p.identifies() && p.kind != detect.Phone && p.words.party() == "" && p.distinct*10 >= t.sampled*9
	})
}

// byAuthority orders keys so that an original comes before its copies. A key refers only to one before it.
func byAuthority(a, b *place) int {
	rank := func(p *place) (n int) {
		t := p.table
		for _, holds := range []bool{p == t.key && t.people, p == t.key && !p.blank && p.namesOwnRow() || p == t.key && len(p.stem) == 0,
			len(t.thing) == len(wordsOf(t.Name)), p.typ.IsNumeric() || !p.isInteger()} {
			if n *= 2; !holds {
				n++
			}
		}
		return n
	}
	return cmp.Or(rank(a)-rank(b), cmp.Compare(b.table.rows, a.table.rows), len(b.table.columns)-len(a.table.columns),
		strings.Compare(a.String(), b.String()))
}

// findLinks gives each place the key that it most likely refers to, if any.
func (d *Discovery) findLinks(ctx context.Context) error {
	var keys, others []*place
	for p := range d.places {
		if p.unique {
			keys = append(keys, p)
		} else if p.mayBeKey() {
			others = append(others, p)
		}
	}
	slices.SortFunc(keys, byAuthority)
	for i, p := range slices.Concat(keys, others) {
		if p.link = d.declaredLink(p); p.link == nil {
			p.link = d.bestLink(p, keys[:min(i, len(keys))])
		}
		if p.link != nil && p.link.doubt != "" && d.isDerived(p) {
			p.link = nil
		}
		if p.link != nil && d.wanted(p.table) {
			if err := d.count(ctx, p.link); err != nil {
				return err
			}
		}
		if l := p.link; l != nil && l.parent.table.rows > maxCompared && !l.declared && l.matched*10 < l.checked*9 {
			p.link = nil
		} else if l != nil {
			p.table.links = append(p.table.links, l)
		}
		if err := ctx.Err(); err != nil {
			return err
		}
	}
	for _, t := range d.tables {
		t.doubtRivals()
	}
	return nil
}

// isDerived reports whether govd filled a place from another of the tables. Erasure follows that by lineage, so there
// is no need to guess.
func (d *Discovery) isDerived(p *place) bool {
	return slices.ContainsFunc(p.table.Lineage, func(e catalog.Edge) bool {
		return e.Target == p.at && e.Relation.Identifies() && e.Source.Object != p.table.ID && d.byID[e.Source.Object] != nil
	})
}

// declaredLink returns the link of a column that has a foreign key already, if its parent is among the tables.
func (d *Discovery) declaredLink(p *place) (l *link) {
	for _, k := range p.table.Declared {
		parent := d.byID[k.Parent]
		if parent == nil || p.nested() || !slices.Equal(k.Columns, []string{p.at.Column}) || l != nil && l.action != "" {
			continue
		}
		if i := slices.IndexFunc(parent.columns, func(c *place) bool { return c.at.Column == k.ParentColumns[0] }); i >= 0 {
			l = &link{child: p, parent: parent.columns[i], declared: true, exact: true, action: k.OnErase,
				settled: k.OnErase != "", evidence: "declared without ON ERASE"}
			l.named, l.plain = p.refersTo(l.parent)
			l.agreements = d.agreements(p, l.parent)
		}
	}
	return l
}

// bestLink picks among keys, which are in order of authority.
func (d *Discovery) bestLink(p *place, keys []*place) (best *link) {
	if !p.nested() && slices.ContainsFunc(p.table.Declared, func(k catalog.Key) bool {
		return k.Parent != "" && slices.Contains(k.Columns, p.at.Column)
	}) {
		return nil
	}
	var rival, nearby *place
	for _, key := range keys {
		named, plain := p.refersTo(key)
		if named == likeTable && key.table.Parent.ID == p.table.Parent.ID {
			nearby = key
		}
		switch l := d.weigh(p, key, named, plain); {
		case l == nil:
		case best == nil || l.strength() > best.strength():
			best, rival = l, nil
		case l.strength() == best.strength() && key.root() != best.parent.root() && rival == nil:
			rival = key
		}
	}
	switch {
	case best == nil || best.doubt != "" || best.agreements != nil:
	case rival != nil:
		best.doubt = fmt.Sprintf("%s fits as well", rival)
	case nearby != nil && nearby.root() != best.parent.root() && !p.isRandom():
		best.doubt = fmt.Sprintf("its name points to %s, whose values it lacks", nearby)
	}
	return best
}

// root follows a key to the one that it repeats.
func (p *place) root() *place {
	for range 20 { // declared keys may form a cycle
		if p.link == nil || p.link.doubt != "" {
			break
		}
		p = p.link.parent
	}
	return p
}

// count checks a link against all rows, and so learns whether a foreign key can express it.
func (d *Discovery) count(ctx context.Context, l *link) error {
	child, parent := l.child, l.parent
	if l.declared || child.nested() || !child.fitsKey() {
		return nil
	}
	// Erasure compares keys as text, so a foreign key may join text to numbers that it spells plainly.
	numbers := child.typ.IsNumeric() && parent.typ.IsNumeric()
	key := func(p *place) string {
		if p.typ.IsNumeric() && !numbers {
			return fmt.Sprintf("CAST(%s AS STRING)", p.name)
		}
		return p.name.String()
	}
	sql := fmt.Sprintf("SELECT count(p.k), count(c.k) FROM (SELECT %s AS k FROM %s) AS c "+
		"LEFT JOIN (SELECT DISTINCT %s AS k FROM %s) AS p ON c.k = p.k",
		key(child), syntax.Name(child.table.Path()), key(parent), syntax.Name(parent.table.Path()))
	return d.query(ctx, sql, func(row []any) error {
		l.matched, l.checked = row[0].(int64), row[1].(int64)
		l.exact = numbers || l.matched > 0 && child.isTidy() && parent.isTidy()
		return nil
	})
}

// isTidy reports whether a key's values are all spelled one way, so that equal keys are equal texts.
func (p *place) isTidy() bool {
	return !slices.ContainsFunc(p.probes, func(text string) bool {
		id := idOf(text)
		return text != id && (len(id) != 32 || strings.ReplaceAll(text, "-", "") != id || len(text) != len(p.probes[0]))
	})
}

// doubtRivals doubts the links by which several columns of a table seem to hold one key, on the evidence of a range
// alone. A rank beside a customer's number has the same range.
func (t *Table) doubtRivals() {
	for _, l := range t.links {
		for _, other := range t.links {
			if l.byRange && l.child.blank && l.doubt == "" && other != l && other.parent.root() == l.parent.root() {
				l.doubt = fmt.Sprintf("%s fits as well", other.child.name)
			}
		}
	}
}

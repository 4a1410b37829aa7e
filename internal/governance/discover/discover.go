package discover

import (
	"context"
	"fmt"
	"slices"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/privacy/findings"
)

// Query runs SQL as the caller, and calls visit for each row.
type Query func(ctx context.Context, sql string, visit func(row []any) error) error

// Discovery is what has been worked out about some tables.
type Discovery struct {
	tables []*Table
	byID   map[string]*Table
	query  Query
	wanted func(*Table) bool
	probes probeSet
	// types has the types of identity that are in use.
	types map[string]bool
}

// Examine compares tables whose samples are complete. Results are about those that wanted picks; the others may only
// be referred to. identityTypes are the values of all subject tags, also of those on other tables.
func Examine(ctx context.Context, tables []*Table, wanted func(*Table) bool, identityTypes []string, query Query) (*Discovery, error) {
	d := &Discovery{tables: tables, byID: map[string]*Table{}, query: query, wanted: wanted, probes: probeSet{}, types: map[string]bool{}}
	for _, name := range identityTypes {
		d.types[name] = true
	}
	for p := range d.places {
		p.takeTag()
		d.numberProbes(p)
	}
	for _, t := range tables {
		d.byID[t.ID] = t
		if err := d.findUnique(ctx, t); err != nil {
			return nil, err
		}
		if err := d.readValues(ctx, t); err != nil {
			return nil, err
		}
	}
	if err := d.findLinks(ctx); err != nil {
		return nil, err
	}
	d.findCopies()
	for _, t := range tables {
		t.takeAgreements()
		t.findIdentities()
	}
	d.findUserNames()
	d.nameKeys()
	for _, step := range []func(*Table){(*Table).findDetails, (*Table).doubtSharedRows, (*Table).decide,
		(*Table).claimDetails, (*Table).settleSubjects} {
		for _, t := range tables {
			step(t)
		}
	}
	return d, nil
}

func (d *Discovery) places(yield func(*place) bool) {
	for _, t := range d.tables {
		for _, p := range t.places {
			if !yield(p) {
				return
			}
		}
	}
}

// takeTag lets a pii tag that is there overrule the scan. One that only marks a possible key is passed over, so that
// the place is judged as it was before.
func (p *place) takeTag() {
	if kind := p.tag(catalog.TagPII); findings.IsText(kind) {
		p.kind, p.mentions = kind, true
	} else if kind != "" && kind != possibleKey {
		p.kind, p.mentions = kind, false
	}
}

// takeAgreements gives a type to the columns that repeat a person's data beside their key.
func (t *Table) takeAgreements() {
	for _, l := range t.links {
		for _, a := range slices.DeleteFunc(slices.Clone(l.agreements), func(a agreement) bool { return a.copy.kind != "" }) {
			a.copy.copies(a.original, fmt.Sprintf("it agrees with %s in %d of %d rows", a.original, a.agreed, a.rows))
		}
	}
}

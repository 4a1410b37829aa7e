package dynamicviews

import (
	"cmp"
	"context"
	"slices"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/bind"
)

// A rule's function gets stored values. On a copy, rules of several authors meet, and none of them
// may learn through their own rule what another's hides.

// trusts reports whether a rule may look behind a guard, since its author could have lifted that.
func (p *protector) trusts(ctx context.Context, guard, rule *placed) (bool, error) {
	authority := cmp.Or(rule.stored.Authority, rule.stored.Object)
	if authority == "" || slices.Contains(guard.holder.ChainIDs(), authority) { // the first is govd's or the operator's
		return true, nil
	}
	return p.copyHost().Manages(ctx, rule.stored.Author, guard.holder)
}

// maskedFrom gives, by column, those of the guards that mask what a rule reads and do not trust it.
// A mask's own column does not count: all masks of a column have their say on the result.
func (p *protector) maskedFrom(ctx context.Context, rule *placed, guards []placed) (map[int]*placed, error) {
	hidden := map[int]*placed{}
	for _, guard := range guards {
		if guard.column == rule.column || !slices.Contains(rule.reads, guard.column) {
			continue
		}
		if trusted, err := p.trusts(ctx, &guard, rule); err != nil {
			return nil, err
		} else if !trusted {
			hidden[guard.column] = &guard
		}
	}
	return hidden, nil
}

func (p *protector) requireNoPeeking(ctx context.Context, rule *placed, guards []placed) error {
	hidden, err := p.maskedFrom(ctx, rule, guards)
	for _, column := range rule.reads {
		if guard := hidden[column]; guard != nil {
			return fault.New(fault.PermissionDenied, "%s is refused, since %s would read a column that %s masks; drop one of them",
				p.subject(), rule.label, guard.label)
		}
	}
	return err
}

// orderFilters adds the inherited filters, so that no rule can fail on a row that is hidden from its
// author. Those that cannot fail go first, and each that can gets only what the earlier ones let through.
func (p *protector) orderFilters(ctx context.Context, all []*inherited) error {
	var filters []*placed
	for _, rule := range all {
		if rule.column < 0 && rule.Expr != nil {
			filters = append(filters, &rule.placed)
		}
	}
	if len(filters) == 0 {
		p.fenceMasks(len(p.relation.Filters) > 0 && slices.ContainsFunc(all, func(rule *inherited) bool { return rule.column >= 0 }))
		return nil
	}
	own := slices.DeleteFunc(slices.Clone(p.rules[:len(p.rules)-len(all)]), func(rule placed) bool { return rule.column >= 0 })
	for i := range own {
		filters = slices.Insert(filters, i, &own[i])
	}
	var safe, risky []bind.Rule
	var earlier []*placed
	for n, filter := range filters {
		if fails, err := p.canFail(ctx, filter.Rule); err != nil {
			return err
		} else if !fails {
			safe = append(safe, filter.Rule)
			continue
		}
		for _, other := range earlier {
			if trusted, err := p.trusts(ctx, filter, other); err != nil {
				return err
			} else if !trusted && n >= len(own) { // layer has ordered the table's own
				return fault.New(fault.PermissionDenied, "%s is refused, since %s could fail on a row that %s hides; write it with try_ functions",
					p.subject(), other.label, filter.label)
			}
		}
		filter.Fenced = true
		risky, earlier = append(risky, filter.Rule), append(earlier, filter)
	}
	p.relation.Filters = slices.Concat(p.relation.Filters[:len(p.relation.Filters)-len(own)], safe, risky)
	p.fenceMasks(true)
	return nil
}

// fenceMasks keeps every mask off the rows that the filters hide.
func (p *protector) fenceMasks(needed bool) {
	for _, c := range p.relation.Columns {
		if c.Mask != nil && needed {
			c.Mask.Fenced = true
		}
	}
}

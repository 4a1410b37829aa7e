package dynamicviews

import (
	"cmp"
	"context"
	"slices"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/bind"
)

// A rule's function receives unmasked values. A copy can have rules by several authors, and no author may use their
// own rule to learn what another author's rule hides. The checks in this file ensure that.

// trusts reports whether rule may see what guard hides. It may if its author could have removed guard anyway.
func (p *protector) trusts(ctx context.Context, guard, rule *placed) (bool, error) {
	authority := cmp.Or(rule.stored.Authority, rule.stored.Object)
	if authority == "" || slices.Contains(guard.holder.ChainIDs(), authority) { // "" for govd's or the operator's rule
		return true, nil
	}
	return p.copyHost().Manages(ctx, rule.stored.Author, guard.holder)
}

// maskedFrom returns, by column index, the guards that mask a column which rule reads and that do not trust rule. What
// rule itself masks is left out, because all masks on a value apply to its result.
func (p *protector) maskedFrom(ctx context.Context, rule *placed, guards []placed) (map[int]*placed, error) {
	hidden := map[int]*placed{}
	for _, guard := range guards {
		if guard.overlaps(rule) || !slices.Contains(rule.reads, guard.column) {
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

// orderFilters adds the inherited filters in an order in which no rule can raise an error on a row that is hidden
// from its author, since the error would reveal that row. Filters that cannot fail go first. Each of the others sees
// only the rows that the earlier filters let through.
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
			} else if !trusted && n >= len(own) { // layer has ordered the table's own filters
				return fault.New(fault.PermissionDenied,
					"%s is refused, since %s could fail on a row that %s hides; write it with try_ functions",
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

// fenceMasks, if needed is set, keeps every mask from being evaluated on rows that the filters hide.
func (p *protector) fenceMasks(needed bool) {
	for _, c := range p.relation.Columns {
		if c.Mask != nil && needed {
			c.Mask.Fenced = true
		}
	}
}

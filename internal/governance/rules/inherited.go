package rules

import (
	"context"
	"fmt"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/sql/syntax"
)

// inheritance has the tags that a copy's sources give it, by slot.
//
// These are exported like any other tag. But a file does not remove one by lacking it, which would unprotect every
// copy made since the file was written. It takes UNSET TAGS to say that a place must not have what it inherits.
type inheritance struct {
	all map[string]*labelled
	// outside leaves out the sources that were themselves filled from the copy. A tag that has only come back from
	// there is still the table's own.
	outside map[string]*labelled
}

func (s *state) inheritance(ctx context.Context, o *catalog.Object) (from inheritance, err error) {
	from, known := s.inherited[o.ID]
	if known || o.Kind != acl.Table || !s.isDerived(o) {
		return from, nil
	}
	over := func(edges []catalog.Edge) (map[string]*labelled, error) {
		tags, err := catalog.Inherited(ctx, s.request.DB(), edges)
		if err != nil {
			return nil, err
		}
		return s.group(ctx, o, tags)
	}
	if from.all, err = over(s.lineage[o.ID]); err != nil || len(from.all) == 0 {
		return from, err
	}
	from.outside, err = over(slices.DeleteFunc(slices.Clone(s.lineage[o.ID]), func(e catalog.Edge) bool {
		return s.flowsInto(e.Target.Whole(), e.Source.Whole(), map[catalog.Place]bool{})
	}))
	s.inherited[o.ID] = from
	return from, err
}

// flowsInto reports whether one column's values may have reached another.
func (s *state) flowsInto(source, target catalog.Place, seen map[catalog.Place]bool) bool {
	if source == target || seen[target] {
		return source == target
	}
	seen[target] = true
	return slices.ContainsFunc(s.lineage[target.Object], func(e catalog.Edge) bool {
		return e.Target.Whole() == target && s.flowsInto(source, e.Source.Whole(), seen)
	})
}

// distinct lists the values, in order.
func (l *labelled) distinct() []string {
	if l == nil {
		return nil
	}
	return slices.Compact(slices.Sorted(slices.Values(catalog.TagValues(l.values)[l.name])))
}

// tagRules gives the rules for the values that a tag has at a place of a table. SET TAGS gives a place one value, so
// it is spent on one that the sources would not give.
func (from inheritance) tagRules(l *labelled) []*rule {
	due := from.outside[l.slot()]
	extra := slices.DeleteFunc(slices.Clone(l.values), func(t catalog.Tag) bool {
		return due.has(t.Value) || t.Inherited && from.all[l.slot()].has(t.Value)
	})
	several := remark(l.on, l.slot()+"\x00", fmt.Sprintf("%s has inherited several values of the tag %s: %q.",
		syntax.Name(slices.Concat(l.on.Path(), l.column)), l.name, l.distinct()))
	if len(extra) == 0 && len(l.values) > 1 {
		return []*rule{several}
	} else if len(extra) == 0 {
		r := l.set(l.values[0].Value)
		r.kept = true
		return []*rule{r}
	}
	r := l.set(extra[max(0, slices.IndexFunc(extra, func(t catalog.Tag) bool { return !t.Inherited }))].Value)
	// UNSET TAGS would also remove what the place inherits.
	switch values := due.distinct(); {
	case len(values) == 1:
		r.remove = l.set(values[0]).put
	case len(values) > 1:
		r.kept = true
	}
	if len(extra) > 1 {
		return []*rule{r, several}
	}
	return []*rule{r}
}

// storedUntagged finds the places of a copy that lack a tag which their sources give them.
func storedUntagged(ctx context.Context, s *state, o *catalog.Object) (all []*rule, err error) {
	from, err := s.inheritance(ctx, o)
	if err != nil || len(from.all) == 0 {
		return nil, err
	}
	present, err := s.group(ctx, o, s.tags[o.ID])
	for slot, l := range from.all {
		held := present[slot]
		if len(held.distinct()) > 1 || !slices.ContainsFunc(l.distinct(), func(value string) bool { return !held.has(value) }) {
			continue
		}
		r := l.uninherited()
		if values := from.outside[slot].distinct(); held == nil && len(values) > 0 {
			r.remove = l.set(values[0]).put
		}
		all = append(all, r)
	}
	return all, err
}

package rules

import (
	"cmp"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
)

// Change is one rule that applying a file adds, changes or removes.
type Change struct {
	Object string `json:"object" doc:"The kind and full name of what the rule is on"`
	Before string `json:"before,omitempty" doc:"The rule in force, as SQL; absent if it is new"`
	After  string `json:"after,omitempty" doc:"The rule that takes its place; absent if it is removed"`

	on *catalog.Object
}

// changes lists how the rules in force differ between two states. It goes by what the statements did, and not by the
// file, so it has their side effects too.
func changes(before, after *comparison) []Change {
	was, is := bySlot(before.stored), bySlot(after.stored)
	changed := slices.DeleteFunc(slices.Clone(after.stored), func(r *rule) bool {
		return was[r.key()] != nil && r.sameAs(was[r.key()])
	})
	for _, r := range before.stored {
		if is[r.key()] == nil {
			changed = append(changed, r)
		}
	}
	sortRules(changed)
	all := make([]Change, len(changed))
	for i, r := range changed {
		from, to := was[r.key()], is[r.key()]
		moved := from != nil && to != nil && !to.fits(from.session)
		all[i] = Change{Object: r.on.String(), Before: shown(from, moved), After: shown(to, moved), on: r.on}
	}
	return all
}

// shown spells a rule, which may be nil, for a plan.
func shown(r *rule, withSession bool) string {
	switch {
	case r == nil:
		return ""
	case withSession:
		return "USE " + spelling{}.name(r.session[:]...) + "; " + r.put(spelling{})
	}
	return r.put(spelling{})
}

// sortRules sorts by object, each container before its contents, and then by kind and slot. The order depends on
// nothing but names.
func sortRules(all []*rule) {
	places := map[*catalog.Object]string{}
	for _, r := range all {
		if _, known := places[r.on]; known {
			continue
		}
		var place strings.Builder
		for _, o := range r.on.Chain() {
			place.WriteString(string(o.Kind) + "\x00" + strings.ToLower(o.Name) + "\x00")
		}
		places[r.on] = place.String()
	}
	slices.SortFunc(all, func(a, b *rule) int {
		return cmp.Or(strings.Compare(places[a.on], places[b.on]), a.order-b.order, strings.Compare(a.slot, b.slot))
	})
}

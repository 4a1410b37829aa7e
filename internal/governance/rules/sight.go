package rules

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/policy"
)

// Sight says that what some people see of some personal columns changes in the same way.
type Sight struct {
	Effect     string   `json:"effect" enum:"gain,lose,change" doc:"A change may show more or less: govd cannot tell"`
	Principals []string `json:"principals" doc:"Users, service principals and recipients"`
	Columns    []string `json:"columns"`
	Before     string   `json:"before"`
	After      string   `json:"after"`
}

// compareSight works out who gains or loses sight of which personal columns. It withholds the columns of tables on which
// the caller could not ask about other people's access.
func compareSight(ctx context.Context, before, after *state, changed []Change) (all []Sight, withheld bool, err error) {
	all = []Sight{}
	if len(changed) == 0 {
		return all, false, nil
	}
	personal := map[catalog.Place]bool{}
	for _, s := range []*state{before, after} {
		for _, tags := range s.tags {
			for _, t := range tags {
				if t.Column != "" && (t.Name == catalog.TagPII || t.Name == catalog.TagSubject) {
					personal[t.Whole()] = true
				}
			}
		}
	}
	people, err := listPeople(ctx, before, after)
	if err != nil {
		return nil, false, err
	}
	affected := affectedBy(changed, before, after)
	was, err := survey(ctx, before, people, personal, affected)
	if err != nil {
		return nil, false, err
	}
	is, err := survey(ctx, after, people, personal, affected)
	if err != nil {
		return nil, false, err
	}
	columns := slices.AppendSeq(slices.Collect(maps.Keys(was)), maps.Keys(is))
	slices.SortFunc(columns, func(a, b column) int {
		return cmp.Or(strings.Compare(a.name, b.name), strings.Compare(a.table, b.table))
	})
	places := map[string]int{}
	for _, c := range slices.Compact(columns) {
		found := differences(people, was[c], is[c])
		if table := before.byID[c.table]; len(found) > 0 && table != nil {
			if may, err := before.request.May(ctx, policy.Share, table); err != nil {
				return nil, false, err
			} else if !may {
				withheld = true
				continue
			}
		}
		for _, s := range found {
			key := strings.Join(append([]string{s.Effect, s.Before, s.After}, s.Principals...), "\x00")
			if _, known := places[key]; !known {
				places[key], all = len(all), append(all, s)
			}
			all[places[key]].Columns = append(all[places[key]].Columns, c.name)
		}
	}
	effects := []string{"gain", "change", "lose"}
	slices.SortStableFunc(all, func(a, b Sight) int { return slices.Index(effects, a.Effect) - slices.Index(effects, b.Effect) })
	return all, withheld, nil
}

// affectedBy returns a test for whether reading a table or view could give anything else after some changes.
func affectedBy(changed []Change, states ...*state) func(*state, *catalog.Object) bool {
	read := map[string]bool{} // the words of the functions and views, through which a filter or mask may read a table
	for _, s := range states {
		for _, o := range s.objects {
			if !o.System() {
				for _, word := range syntax.Words(o.Definition) {
					read[word] = true
				}
			}
		}
	}
	ids, beyondTables := map[string]bool{}, false
	for _, c := range changed {
		ids[c.on.ID] = true
		beyondTables = beyondTables || c.on.Kind != acl.Table || read[strings.ToLower(c.on.Name)]
	}
	return func(s *state, o *catalog.Object) bool {
		return o.Kind == acl.View || s.isDerived(o) || slices.ContainsFunc(o.ChainIDs(), func(id string) bool {
			return ids[id] || beyondTables && (len(s.masks[id]) > 0 || s.request.HasOperatorRules())
		})
	}
}

// differences compares what each person sees of one column, and groups those for whom it changes alike.
func differences(people *people, before, after []reading) (all []Sight) {
	if slices.EqualFunc(before, after, func(a, b reading) bool { return a.way == b.way && slices.Equal(a.people, b.people) }) {
		return nil
	}
	was, is := waysByPerson(before), waysByPerson(after)
	places := map[[3]string]int{}
	for i, who := range people.all {
		from, to := was[i], is[i]
		if slices.Equal(from, to) {
			continue
		}
		s := Sight{Effect: effect(from, to), Before: describe(from), After: describe(to)}
		if s.Before == s.After {
			s.After += ", redefined"
		}
		key := [3]string{s.Effect, s.Before, s.After}
		if _, known := places[key]; !known {
			places[key], all = len(all), append(all, s)
		}
		all[places[key]].Principals = append(all[places[key]].Principals, who.Name)
	}
	return all
}

// waysByPerson lists each person's ways to a column, the most open first. Whoever can read it whole needs no other,
// and a view adds nothing for someone who can read the table, whose rules bind them there too.
func waysByPerson(readings []reading) map[int][]way {
	readings = slices.Clone(readings)
	slices.SortStableFunc(readings, func(a, b reading) int {
		return cmp.Or(int(b.way.openness-a.way.openness), strings.Compare(a.way.text, b.way.text))
	})
	ways := map[int][]way{}
	for _, r := range readings {
		for _, i := range r.people {
			if len(ways[i]) == 0 || ways[i][0].openness != whole && !slices.Contains(ways[i], r.way) {
				ways[i] = append(ways[i], r.way)
			}
		}
	}
	for i, theirs := range ways {
		if slices.ContainsFunc(theirs, func(w way) bool { return w.direct }) {
			ways[i] = slices.DeleteFunc(theirs, func(w way) bool { return w.inView && !w.direct })
		}
	}
	return ways
}

package catalog

import "slices"

// Instances returns the concrete rules that r gives on a table, with columns given by key. keys are the table's
// columns, and tags are those of the table, its columns and its containers.
//
// A policy gives no rule unless WHEN holds and each entry of MATCH COLUMNS finds a column. A mask policy then gives
// one rule for each column or field that it masks. If several columns match an argument's alias, that argument is the zero
// Argument, and the alias is returned as ambiguous.
func (r Rule) Instances(keys []string, tags []Tag) (instances []Rule, ambiguous string) {
	if r.Name == "" {
		return []Rule{r}, ""
	}
	byColumn := map[string][]Tag{}
	for _, t := range tags {
		byColumn[t.Column] = append(byColumn[t.Column], t)
	}
	if r.When != nil && !r.When.Holds(byColumn[""]) {
		return nil, ""
	}
	matches, targets := map[string][]string{}, []Place{{}}
	for _, m := range r.Match {
		if r.Mask && m.Alias == r.Column {
			targets = m.Test.places(keys, tags, byColumn)
		} else if matches[m.Alias] = m.Test.matching(keys, tags, byColumn); len(matches[m.Alias]) == 0 {
			return nil, ""
		}
	}
	for _, target := range targets {
		instance := r
		instance.Column, instance.Path, instance.Using = target.Column, target.Path, slices.Clone(r.Using)
		for i, a := range r.Using {
			switch {
			case a.Column == "":
			case r.Mask && a.Column == r.Column:
				instance.Using[i].Column = target.Column
			case len(matches[a.Column]) == 1:
				instance.Using[i].Column = matches[a.Column][0]
			default:
				instance.Using[i], ambiguous = Argument{}, a.Column
			}
		}
		instances = append(instances, instance)
	}
	return instances, ambiguous
}

// places lists what a mask applies to: the outermost fields that pass the test, each by its own tags and those around
// it, and the fields in those that pass by their own tags too. Otherwise a tag on a column would take the masks off
// its fields. A column that passes only by the tags of several fields together is masked whole.
func (t TagTest) places(keys []string, tags []Tag, byColumn map[string][]Tag) (found []Place) {
	whole := t.matching(keys, tags, byColumn)
	for _, key := range keys {
		if key == "" {
			continue
		}
		before, paths := len(found), []string{""}
		for _, tag := range byColumn[key] {
			paths = append(paths, tag.Path)
		}
		// In this order, a path comes after those that it lies within.
		for _, path := range slices.Compact(slices.Sorted(slices.Values(paths))) {
			within := func(outer Place) bool {
				_, ok := Place{Path: path}.Within(Place{Path: outer.Path})
				return ok
			}
			around := slices.DeleteFunc(slices.Clone(byColumn[key]), func(tag Tag) bool { return !within(tag.Place) })
			own := slices.DeleteFunc(slices.Clone(around), func(tag Tag) bool { return tag.Path != path })
			if t.Holds(around) && (t.Holds(own) || !slices.ContainsFunc(found[before:], within)) {
				found = append(found, Place{Column: key, Path: path})
			}
		}
		if len(found) == before && slices.Contains(whole, key) {
			found = append(found, Place{Column: key})
		}
	}
	return found
}

// matching lists the keys of the columns whose tags pass the test. If this version of the table has no such column
// but another version does, it returns that column. Time travel to before a tagged column existed is then refused,
// instead of running unfiltered.
func (t TagTest) matching(keys []string, tags []Tag, byColumn map[string][]Tag) (found []string) {
	for _, key := range keys {
		if key != "" && t.Holds(byColumn[key]) {
			found = append(found, key)
		}
	}
	for _, tag := range tags {
		if found == nil && tag.Column != "" && t.Holds(byColumn[tag.Column]) {
			found = []string{tag.Column}
		}
	}
	return found
}

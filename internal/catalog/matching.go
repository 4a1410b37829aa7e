package catalog

import "slices"

// Instances gives a rule as it falls on a table with these columns and tags, its containers' included,
// with columns given by key. A policy has none unless WHEN holds and each entry of MATCH COLUMNS finds
// a column, and then one for each column that it masks. Where several columns match the alias of an
// argument, that argument is the zero Argument, and the alias is returned.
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
	matches := map[string][]string{}
	for _, m := range r.Match {
		if matches[m.Alias] = m.Test.matching(keys, tags, byColumn); len(matches[m.Alias]) == 0 {
			return nil, ""
		}
	}
	targets := []string{""}
	if r.Mask {
		targets = matches[r.Column]
	}
	for _, target := range targets {
		instance := r
		instance.Column, instance.Using = target, slices.Clone(r.Using)
		for i, a := range r.Using {
			switch {
			case a.Column == "":
			case r.Mask && a.Column == r.Column:
				instance.Using[i].Column = target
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

// matching lists the keys of the columns that pass a test. If the version at
// hand has none but another version does, that one is given, so that time travel
// to before a tagged column existed is refused instead of unfiltered.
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

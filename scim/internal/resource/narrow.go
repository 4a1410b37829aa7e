package resource

import (
	"slices"
	"strings"
)

// Equality says that the attribute at a dotted path has a value, in lower case.
type Equality struct{ Path, Value string }

// Narrow returns equalities on the given paths such that every resource matching the filter satisfies at
// least one, so that candidates can be found by index. It returns nil if the filter implies no such list.
func (f *Filter) Narrow(paths ...string) []Equality { return f.narrow("", paths) }

func (f *Filter) narrow(prefix string, paths []string) []Equality {
	switch f.op {
	case "eq":
		if value, ok := f.value.(string); ok && slices.Contains(paths, prefix+f.path.String()) {
			return []Equality{{prefix + f.path.String(), strings.ToLower(value)}}
		}
	case "[]":
		return f.terms[0].narrow(prefix+f.path.String()+".", paths)
	case "and":
		for _, t := range f.terms {
			if found := t.narrow(prefix, paths); found != nil {
				return found
			}
		}
	case "or":
		var all []Equality
		for _, t := range f.terms {
			found := t.narrow(prefix, paths)
			if found == nil {
				return nil
			}
			all = append(all, found...)
		}
		return all
	}
	return nil
}

// Needs says which elements of a multi-valued attribute can affect the filter:
// those with the listed values, or else all.
func (f *Filter) Needs(attribute string) (values []string, all bool) {
	if len(f.path) > 0 && f.path[0].Name == attribute {
		found := f.Narrow(attribute + ".value")
		for _, e := range found {
			values = append(values, e.Value)
		}
		return values, found == nil
	}
	for _, t := range f.terms {
		more, everything := t.Needs(attribute)
		values, all = append(values, more...), all || everything
	}
	return values, all
}

// seed sets the fields of element so that it matches the filter. It returns false unless the filter is only
// equalities joined by "and".
func (f *Filter) seed(element Document) bool {
	if f.op == "eq" {
		element[f.path[0].Name] = f.value
		return true
	}
	return f.op == "and" && !slices.ContainsFunc(f.terms, func(t *Filter) bool { return !t.seed(element) })
}

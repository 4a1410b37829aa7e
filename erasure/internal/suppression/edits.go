package suppression

import (
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

// planUnlisting lets the query take elements out of the list at a place of the i-th column.
func (s *filterBuilder) planUnlisting(i int, of types.Type, place catalog.Place, edit string) {
	if of.Kind == types.KindString && place.Path != "" {
		s.planJSON(i, edit, place.Path, true)
		return
	}
	item, ok := withoutElements(fmt.Sprint("c", i), of, steps(place), edit)
	s.plan(i, edit, item, ok)
}

// planBlanking lets the query set a place of the i-th column to NULL.
func (s *filterBuilder) planBlanking(i int, of types.Field, place catalog.Place, edit string) {
	if of.Type.Kind == types.KindString && place.Path != "" {
		s.planJSON(i, edit, place.Path, false)
		return
	}
	item, ok := withoutValue(fmt.Sprint("c", i), of, steps(place), verdictHas(syntax.QuoteString(edit)))
	s.plan(i, edit, item, ok)
}

func (s *filterBuilder) plan(i int, edit, item string, possible bool) {
	if !possible {
		s.impossible[edit] = true
		return
	}
	free := slices.IndexFunc(s.layers, func(layer map[int]string) bool { return layer[i] == "" })
	if free < 0 {
		free, s.layers = len(s.layers), append(s.layers, map[int]string{})
	}
	s.layers[free][i] = item
}

// wholeText is the leaf of a column that is one string.
var wholeText = &values.Leaf{Steps: make([]values.Step, 1), Text: true}

// planJSON lets the query make an edit at a path of the JSON text in the i-th column. It removes the elements that
// the row's verdict names if elements is set, and otherwise sets the path to null.
func (s *filterBuilder) planJSON(i int, edit, path string, elements bool) {
	apply := func(args plan.Args) (any, error) {
		text, filled := args.Text(1)
		if !filled {
			return nil, nil
		}
		verdict := args.Value(0).([]any)
		named := func(element string) bool { return slices.Contains(verdict, any(edit+element)) }
		change := values.Edit{Path: path, Null: true}
		if elements {
			change = values.Edit{Path: path, Drop: named}
		} else if !named("") {
			return text, nil
		}
		if edited, _ := change.Text(wholeText, []byte(text)); edited != nil {
			return string(edited), nil
		}
		return nil, nil
	}
	name := s.funcs.Add(types.String, func() plan.RowFunc { return apply })
	s.plan(i, edit, fmt.Sprintf("if(verdict IS NULL, c%d, %s(verdict, c%[1]d))", i, name), true)
}

// The functions below build SQL expressions that remove a person from a value. Where that is impossible, they
// return the value unchanged, and false.

func steps(place catalog.Place) []string {
	return strings.FieldsFunc(place.Path, func(r rune) bool { return r == '.' })
}

// outermost leaves out the places that repeat, or lie inside another.
func outermost(places []catalog.Place) (kept []catalog.Place) {
	slices.SortStableFunc(places, func(a, b catalog.Place) int { return len(a.Path) - len(b.Path) })
	for _, place := range places {
		if !slices.ContainsFunc(kept, func(outer catalog.Place) bool { _, inside := place.Within(outer); return inside }) {
			kept = append(kept, place)
		}
	}
	return kept
}

// member finds the field of a struct that a path starts with.
func member(t types.Type, path []string) (types.Field, bool) {
	for _, f := range t.Fields {
		if len(path) > 0 && strings.EqualFold(f.Name, path[0]) {
			return f, true
		}
	}
	return types.Field{}, false
}

func access(value string, f types.Field) string {
	return "(" + value + ")." + syntax.Backticked(f.Name)
}

// throughArray reports whether a path leads into an array.
func throughArray(t types.Type, path []string) bool {
	if f, ok := member(t, path); ok {
		return throughArray(f.Type, path[1:])
	}
	return t.Kind == types.KindArray
}

// withMember is a struct with another value for one field.
func withMember(value string, t types.Type, changed types.Field, to string) string {
	var members []string
	for _, f := range t.Fields {
		if f.Name == changed.Name {
			members = append(members, syntax.QuoteString(f.Name), to)
		} else {
			members = append(members, syntax.QuoteString(f.Name), access(value, f))
		}
	}
	return fmt.Sprintf("if(%s IS NULL, NULL, named_struct(%s))", value, strings.Join(members, ", "))
}

// withoutValue is a value with NULL at a path, where a condition holds. A string
// that cannot be NULL gets a marker.
func withoutValue(value string, of types.Field, path []string, condition string) (string, bool) {
	switch f, isMember := member(of.Type, path); {
	case len(path) == 0 && !of.NotNull:
		return fmt.Sprintf("if(%s, NULL, %s)", condition, value), true
	case len(path) == 0 && of.Type.Kind == types.KindString:
		return fmt.Sprintf("if(%s, '[erased]', %s)", condition, value), true
	case isMember:
		inner, ok := withoutValue(access(value, f), f, path[1:], condition)
		return withMember(value, of.Type, f, inner), ok
	case len(path) > 0 && of.Type.Kind == types.KindArray:
		inner, ok := withoutValue("element", types.Field{Type: *of.Type.Elem}, path, condition)
		return fmt.Sprintf("transform(%s, element -> %s)", value, inner), ok
	}
	return value, false
}

// withoutElements returns SQL for a value whose array at path lacks the elements that the row's verdict lists under
// edit.
func withoutElements(value string, t types.Type, path []string, edit string) (string, bool) {
	if f, ok := member(t, path); ok {
		inner, ok := withoutElements(access(value, f), f.Type, path[1:], edit)
		if !ok {
			return value, false
		}
		return withMember(value, t, f, inner), true
	}
	if t.Kind != types.KindArray {
		return value, false
	}
	identity, of := "element", *t.Elem
	for f, ok := member(of, path); ok; f, ok = member(of, path) {
		identity, of, path = access(identity, f), f.Type, path[1:]
	}
	// Only these types have the same text in a CAST to STRING as in the JSON that the verdict was made from.
	if len(path) > 0 || !slices.Contains([]types.Kind{types.KindString, types.KindInt, types.KindBigInt}, of.Kind) {
		return value, false
	}
	named := verdictHas(fmt.Sprintf("concat(%s, CAST(%s AS STRING))", syntax.QuoteString(edit), identity))
	return fmt.Sprintf("filter(%s, element -> NOT %s)", value, named), true
}

package suppression

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/formats/parquet/values"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

// planUnlisting lets the query take elements out of the list at a place of the i-th column.
func (s *screen) planUnlisting(i int, of types.Type, place catalog.Place, edit string) {
	if of.Kind == types.KindString && place.Path != "" {
		s.planJSON(i, jsonEdit{edit: edit, path: place.Path, elements: true})
		return
	}
	item, ok := withoutElements(fmt.Sprint("c", i), of, steps(place), edit)
	s.plan(i, edit, item, ok)
}

// planBlanking lets the query set a place of the i-th column to NULL.
func (s *screen) planBlanking(i int, of types.Field, place catalog.Place, edit string) {
	if of.Type.Kind == types.KindString && place.Path != "" {
		s.planJSON(i, jsonEdit{edit: edit, path: place.Path})
		return
	}
	item, ok := withoutValue(fmt.Sprint("c", i), of, steps(place), asked(syntax.Quote(edit)))
	s.plan(i, edit, item, ok)
}

func (s *screen) plan(i int, edit, item string, possible bool) {
	if !possible {
		s.stuck[edit] = true
		return
	}
	free := slices.IndexFunc(s.layers, func(layer map[int]string) bool { return layer[i] == "" })
	if free < 0 {
		free, s.layers = len(s.layers), append(s.layers, map[int]string{})
	}
	s.layers[free][i] = item
}

// jsonEdit sets a path of JSON text to null, or removes some elements there.
type jsonEdit struct {
	edit, path string
	elements   bool
}

// wholeText is the leaf of a column that is one string.
var wholeText = &values.Leaf{Steps: make([]values.Step, 1), Text: true}

func (s *screen) planJSON(i int, e jsonEdit) {
	s.plan(i, e.edit, fmt.Sprintf("if(verdict IS NULL, c%d, salted_hash(concat(verdict, char(0), c%[1]d), 'json%d'))", i,
		len(s.inJSON)), true)
	s.inJSON = append(s.inJSON, e)
}

// apply makes the edit in each JSON text whose row's verdict asks for it. Each input is the verdict (which ends in
// a NUL), another NUL, and the JSON text.
func (e jsonEdit) apply(_ context.Context, texts []string, valid []bool) error {
	for i, value := range texts {
		if !valid[i] {
			continue
		}
		verdict, text, _ := strings.Cut(value, "\x00\x00")
		named := func(element string) bool { return strings.Contains(verdict+"\x00", "\x00"+e.edit+element+"\x00") }
		edit := values.Edit{Path: e.path, Null: true}
		if e.elements {
			edit = values.Edit{Path: e.path, Drop: named}
		} else if !named("") {
			texts[i] = text
			continue
		}
		edited, _ := edit.Text(wholeText, []byte(text))
		texts[i], valid[i] = string(edited), edited != nil
	}
	return nil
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
	return "(" + value + ").`" + strings.ReplaceAll(f.Name, "`", "``") + "`"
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
			members = append(members, syntax.Quote(f.Name), to)
		} else {
			members = append(members, syntax.Quote(f.Name), access(value, f))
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
	named := asked(fmt.Sprintf("%s, CAST(%s AS STRING)", syntax.Quote(edit), identity))
	return fmt.Sprintf("filter(%s, element -> NOT %s)", value, named), true
}

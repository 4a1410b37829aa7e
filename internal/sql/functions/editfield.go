package functions

import (
	"slices"
	"strings"

	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

// FieldEdit replaces what lies at a path in a value, and keeps the rest. The path leads through struct fields, passes
// through arrays, and goes on by members inside a variant or the JSON in a string or binary.
type FieldEdit struct {
	Path []string
	// Arrays is set if an array at the end of the path is given to Replace whole, rather than by element.
	Arrays bool
	// Replace gives the new value of a field, of the same type. A member of JSON comes as a string, and inLambda is
	// set where the result must hold no subquery.
	Replace func(field plan.Expr, inLambda bool) plan.Expr
}

// FieldType is the type of what Replace is given. ok is false if a value of the type has no such path.
func (e FieldEdit) FieldType(t types.Type) (_ types.Type, ok bool) {
	switch {
	case t.Kind == types.KindArray && (len(e.Path) > 0 || !e.Arrays):
		return e.FieldType(*t.Elem)
	case len(e.Path) == 0:
		return t, true
	case t.Kind == types.KindStruct && t.FieldIndex(e.Path[0]) >= 0:
		t, e.Path = t.Fields[t.FieldIndex(e.Path[0])].Type, e.Path[1:]
		return e.FieldType(t)
	}
	return types.String, t.Kind == types.KindString || t.Kind == types.KindBinary || t.Kind == types.KindVariant
}

// Apply edits a column, whose type must have the path. Text that should be JSON and is not becomes NULL.
func (e FieldEdit) Apply(column *plan.Ref) (result plan.Expr, err error) {
	defer catch(&err)
	return e.edit(column, e.Path, false), nil
}

func (e FieldEdit) edit(value plan.Expr, path []string, inLambda bool) plan.Expr {
	switch t := value.Type(); {
	case t.Kind == types.KindArray && (len(path) > 0 || !e.Arrays):
		return each(value, func(item plan.Expr) plan.Expr { return e.edit(item, path, true) })
	case len(path) == 0:
		return e.Replace(value, inLambda)
	case t.Kind == types.KindStruct:
		var fields []plan.Expr
		for i, f := range t.Fields {
			part := field(value, i)
			if i == t.FieldIndex(path[0]) {
				part = e.edit(part, path[1:], inLambda)
			}
			fields = append(fields, text(f.Name), part)
		}
		return call("if", call("isnull", value), constant(nil, t), call("named_struct", fields...))
	}
	return e.editJSON(value, path)
}

// editJSON lists the members at a path, replaces each, and puts them back in the same order.
func (e FieldEdit) editJSON(document plan.Expr, path []string) plan.Expr {
	t := document.Type()
	members := inGo(scalar("json members", document), types.ArrayOf(types.String), func(a Values) any {
		all := []any{}
		editDocument(a[0], t, path, func(member any) any { all = append(all, member); return member })
		return all
	})
	replaced := each(members, func(member plan.Expr) plan.Expr { return e.Replace(member, true) })
	return inGo(scalar("with json members", document, replaced), t, func(a Values) any {
		next := a.array(1)
		return editDocument(a[0], t, path, func(any) (member any) { member, next = next[0], next[1:]; return member })
	})
}

// editDocument always prints the document anew, so that its layout does not tell whether a member was changed.
func editDocument(document any, t types.Type, path []string, replace func(member any) any) any {
	source, isText := document.(string)
	if !isText {
		source = string(document.([]byte))
	}
	j, ok := parseWithinLimit(source, t.Kind == types.KindVariant)
	// A bare number or word is not the document that the path was written for, and may be the value itself.
	if !ok || j.Kind == types.KindDecimal || j.Kind == types.KindBoolean || j.Kind == types.KindString && !strings.Contains(j.Text, "{") {
		return nil
	}
	switch j = editMembers(j, path, replace); t.Kind {
	case types.KindVariant:
		return j.Variant()
	case types.KindBinary:
		return []byte(j.String())
	}
	return j.String()
}

func parseWithinLimit(source string, variant bool) (j types.JSON, ok bool) {
	var tooLarge error
	defer catch(&tooLarge)
	if checkJSON(source, 1); variant {
		return types.ParseVariant(source)
	}
	return types.ParseJSON(source)
}

// editMembers matches keys in any case. It also takes the key "a.b" for the path a, b, and looks into a string on the
// way that holds JSON itself, as scans and erasure do.
func editMembers(j types.JSON, path []string, replace func(member any) any) types.JSON {
	switch {
	case j.Kind == types.KindArray:
		j.Items = mapped(j.Items, func(item types.JSON) types.JSON { return editMembers(item, path, replace) })
	case len(path) == 0:
		return replaceMember(j, replace)
	case j.Kind == types.KindStruct:
		for i, key := range j.Keys {
			if steps := strings.Split(key, "."); plan.Overlap(steps, path) {
				j.Items[i] = editMembers(j.Items[i], path[min(len(steps), len(path)):], replace)
			}
		}
	case j.Kind == types.KindString && (j.Tag == types.TagBinary || strings.Contains(j.Text, "{")):
		inner, ok := parseWithinLimit(j.Text, false)
		if !ok || j.Tag == types.TagBinary {
			return types.JSON{}
		}
		j.Text = editMembers(inner, path, replace).String()
	}
	return j
}

// replaceMember keeps a number, a boolean or an object of its kind, if its replacement reads as one.
func replaceMember(j types.JSON, replace func(member any) any) types.JSON {
	var was any
	if j.Kind == types.KindString {
		was = j.Text
	} else if j.Kind != types.KindNull {
		was = j.String()
	}
	now, ok := replace(was).(string)
	switch {
	case !ok:
		return types.JSON{}
	case was == now:
		return j
	}
	if parsed, ok := types.ParseJSON(now); ok && parsed.Kind == j.Kind &&
		!slices.Contains([]types.Kind{types.KindString, types.KindNull}, j.Kind) {
		return parsed
	}
	return types.JSON{Kind: types.KindString, Text: now}
}

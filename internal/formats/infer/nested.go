package infer

import (
	"slices"

	"github.com/govd/govd/internal/sql/types"
)

// needsNestedRespelling reports whether respellNested would change any value that goes to a type.
func (s *shape) needsNestedRespelling(t types.Type) bool {
	switch {
	case t.Kind == types.KindString:
		return s.nested && (s.seen&asNumber != 0 || s.object || s.element != nil)
	case isExact(t):
		return s.nested && s.needsExactSpelling(t)
	case s.element != nil && t.Elem != nil && s.element.needsNestedRespelling(*t.Elem):
		return true
	}
	return slices.ContainsFunc(s.fields, func(c *column) bool { return c.needsNestedRespelling(memberType(t, c.name)) })
}

// respellNested rewrites what from_json would misread. Whatever goes to a STRING becomes a string, since
// a number would pass through a DOUBLE. 1.0 becomes 1 for an integer type, since it would be NULL.
func respellNested(j types.JSON, t types.Type) types.JSON {
	switch {
	case t.Kind == types.KindString && j.Kind != types.KindString && j.Kind != types.KindNull:
		return types.JSON{Kind: types.KindString, Text: j.String()}
	case isExact(t) && j.Kind == types.KindDecimal:
		j.Text = string(spellExactly([]byte(j.Text), t))
	}
	for i, item := range j.Items {
		if j.Kind == types.KindStruct {
			j.Items[i] = respellNested(item, memberType(t, j.Keys[i]))
		} else if t.Elem != nil {
			j.Items[i] = respellNested(item, *t.Elem)
		}
	}
	return j
}

// memberType returns the type that t gives a JSON member, or types.Null if t has no such field.
func memberType(t types.Type, name string) types.Type {
	if i := t.FieldIndex(name); i >= 0 {
		return t.Fields[i].Type
	} else if t.Elem != nil {
		return *t.Elem
	}
	return types.Null
}

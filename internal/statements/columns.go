package statements

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

// Shape is a table or view with its columns and their keys in the catalog.
type Shape struct {
	*catalog.Object
	Fields []types.Field
	Keys   []string
}

// ShapeOf describes a table or view that the caller has been allowed to see.
func ShapeOf(ctx context.Context, r *gate.Request, o *catalog.Object) (Shape, error) {
	fields, keys, err := r.Describe(ctx, o)
	return Shape{o, fields, keys}, err
}

// FindShape authorizes an action on a named Delta table, and describes it.
func FindShape(ctx context.Context, r *Request, action acl.Privilege, name syntax.Name) (Shape, error) {
	table, err := r.UseTable(ctx, action, name)
	if err != nil {
		return Shape{}, err
	}
	return ShapeOf(ctx, r.Request, table)
}

// Place resolves a dotted column name: through struct fields and, inside a string, binary or variant, through JSON
// members.
func (s Shape) Place(name syntax.Name) (catalog.Place, error) {
	i, err := s.Find(name[0])
	if err != nil {
		return catalog.Place{}, err
	}
	at, t := catalog.Place{Object: s.ID, Column: s.Keys[i]}, s.Fields[i].Type
	for _, step := range name[1:] {
		for t.Kind == types.KindArray {
			t = *t.Elem
		}
		switch field := t.FieldIndex(step); {
		case step == "" || strings.Contains(step, "."):
			return at, fault.New(fault.Unsupported, "a field whose name is empty or holds a dot cannot be tagged or masked; name its column")
		case field >= 0:
			t = t.Fields[field].Type
		case t.Kind == types.KindMap:
			return at, fault.New(fault.Unsupported, "an entry of a map cannot be tagged or masked; name the map")
		case t.Kind != types.KindString && t.Kind != types.KindBinary && t.Kind != types.KindVariant:
			return at, fault.New(fault.NotFound, "the column %s has no field %s", s.Fields[i].Name, personal.Of(step))
		}
		at = at.Down(strings.ToLower(step))
	}
	return at, nil
}

// Find gives the position of a column.
func (s Shape) Find(name string) (int, error) {
	i := slices.IndexFunc(s.Fields, func(f types.Field) bool { return strings.EqualFold(f.Name, name) })
	if i < 0 {
		return 0, fault.New(fault.NotFound, "%v has no column %s", s.Object, personal.Of(name))
	}
	return i, nil
}

// NameOf returns the name of the column with a key. For a dropped column it returns the key itself.
func (s Shape) NameOf(key string) string {
	if i := slices.Index(s.Keys, key); i >= 0 {
		return s.Fields[i].Name
	}
	return key
}

// NameOfMasked names the column, or the field of one, that a mask is on.
func (s Shape) NameOfMasked(mask catalog.Rule) string {
	return strings.Join(append([]string{s.NameOf(mask.Column)}, mask.Steps()...), ".")
}

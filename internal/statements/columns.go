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

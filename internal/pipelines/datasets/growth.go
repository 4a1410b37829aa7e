package datasets

import (
	"slices"
	"strings"

	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// withNewFields extends the structs in a column's type with the fields that wanted has after the existing ones.
func withNewFields(t lakehouse.Type, wanted types.Type) (_ lakehouse.Type, grew bool, err error) {
	if t.Element != nil && wanted.Kind == types.KindArray {
		element, grew, err := withNewFields(*t.Element, *wanted.Elem)
		t.Element = &element
		return t, grew, err
	}
	sameName := func(a lakehouse.Field, b types.Field) bool { return strings.EqualFold(a.Name, b.Name) }
	known := len(t.Fields)
	if t.Name != "struct" || len(wanted.Fields) < known || !slices.EqualFunc(t.Fields, wanted.Fields[:known], sameName) {
		return t, false, nil
	}
	t.Fields = slices.Clone(t.Fields)
	for i, f := range wanted.Fields {
		changed := true
		if i < known {
			t.Fields[i].Type, changed, err = withNewFields(t.Fields[i].Type, f.Type)
		} else {
			t.Fields = append(t.Fields, lakehouse.Field{})
			t.Fields[i], err = tables.NewField(tables.Loosened(f))
		}
		if grew = grew || changed; err != nil {
			return t, false, err
		}
	}
	return t, grew, nil
}

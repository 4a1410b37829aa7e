package infer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

// Conform returns SQL that rearranges each struct in a value to match the type to: first the fields of to,
// matched by name and in that order, then the struct's other fields. A plain cast would match fields by
// position.
func Conform(value string, from, to types.Type) string { return conform(value, from, to, 0) }

func conform(value string, from, to types.Type, depth int) string {
	if from.Kind == types.KindArray && to.Kind == from.Kind {
		item := fmt.Sprint("item", depth)
		if body := conform(item, *from.Elem, *to.Elem, depth+1); body != item {
			return fmt.Sprintf("transform(%s, %s -> %s)", value, item, body)
		}
	}
	if !sharesName(from, to) {
		return value
	}
	var arguments []string
	changed := false
	for i, f := range slices.Concat(to.Fields, from.Fields) {
		field := value + "." + syntax.Name{f.Name}.String()
		at := from.FieldIndex(f.Name)
		var part string
		switch {
		case i >= len(to.Fields) && to.FieldIndex(f.Name) >= 0:
			continue
		case at < 0:
			part = "CAST(NULL AS " + f.Type.String() + ")"
		default:
			part = conform(field, from.Fields[at].Type, f.Type, depth)
		}
		changed = changed || part != field || at != len(arguments)
		arguments = append(arguments, syntax.QuoteString(f.Name)+", "+part)
	}
	if !changed {
		return value
	}
	return fmt.Sprintf("CASE WHEN %s IS NOT NULL THEN named_struct(%s) END", value, strings.Join(arguments, ", "))
}

// sharesName reports whether two structs have a field name in common. If so they are matched by name, and
// otherwise by position.
func sharesName(a, b types.Type) bool {
	return slices.ContainsFunc(a.Fields, func(f types.Field) bool { return b.FieldIndex(f.Name) >= 0 })
}

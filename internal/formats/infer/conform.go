package infer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

// Conform is SQL that gives each struct in a value the fields of another type, by name and in
// that type's order, and then its own others. A cast would match them by position.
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

// sharesName reports whether two structs are matched by name. Those with none in common go by position.
func sharesName(a, b types.Type) bool {
	return slices.ContainsFunc(a.Fields, func(f types.Field) bool { return b.FieldIndex(f.Name) >= 0 })
}

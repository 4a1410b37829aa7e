package functions

import (
	"slices"
	"strings"

	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

func init() {
	add(
		Function{Names: "parse_json", Sig: "string -> variant", Go: parseVariant},
		Function{Names: "try_parse_json", Sig: "string -> variant", Go: orNull(parseVariant)},
		Function{Names: "variant_get, try_variant_get, :", Sig: "variant, string, const string='variant'", Build: variantGet},
		Function{Names: "is_variant_null", Sig: "variant -> boolean", DuckDB: "$1 IS NOT DISTINCT FROM 'null'"},
		Function{Names: "schema_of_variant", Sig: "variant -> string", Go: func(a Values) any {
			j, _ := types.ParseVariant(a.str(0))
			return schemaText(infer(j, true), true)
		}},
		Function{Names: "to_variant_object", Sig: "any -> variant", Build: func(c *plan.Call) plan.Expr {
			t := c.Args[0].Type()
			if !t.IsNested() {
				mismatch(c.Name, c.Args)
			}
			return implement(c, func(a Values) any { return canonical(toJSON(a[0], t, true)) })
		}},
	)
}

func parseVariant(a Values) any {
	checkJSON(a.str(0), 1)
	j, ok := types.ParseJSON(a.str(0))
	if !ok {
		fail("[MALFORMED_RECORD_IN_PARSING] %.100q is not JSON; try_parse_json gives NULL instead", personal.Of(a.str(0)))
	}
	return canonical(j)
}

// canonical spells a variant as Spark prints it: keys in order, and numbers by their value.
func canonical(j types.JSON) string {
	return rewrite(j, func(j types.JSON) types.JSON {
		if j.Kind == types.KindDecimal && j.Tag == 0 {
			j.Text = types.Text(j.Scalar())
		}
		if j.Kind == types.KindStruct {
			entries := make([]types.Entry, len(j.Keys))
			for i, key := range j.Keys {
				entries[i] = types.Entry{Key: key, Value: j.Items[i]}
			}
			slices.SortFunc(newMap(entries), func(a, b types.Entry) int { return types.Compare(a.Key, b.Key) })
			j.Keys = mapped(entries, func(e types.Entry) string { return e.Key.(string) })
			j.Items = mapped(entries, func(e types.Entry) types.JSON { return e.Value.(types.JSON) })
		}
		return j
	}).Variant()
}

func variantGet(c *plan.Call) plan.Expr {
	t, path, try := typeArgument(c.Args[2]), pathOf(c), strings.HasPrefix(c.Name, "try")
	return inGo(c, t, func(a Values) any {
		steps, valid := path(a.str(1))
		if !valid || slices.ContainsFunc(steps, func(s step) bool { return s.forEach }) {
			invalid("[INVALID_VARIANT_GET_PATH] a variant's path is $, then keys and indexes such as .a[0]")
		}
		j, _ := types.ParseVariant(a.str(0))
		j, found := follow(j, steps, false, false)
		if !found {
			return nil
		}
		v, ok := j.As(t, try)
		if !ok && !try {
			fail("[INVALID_VARIANT_CAST] %.100s cannot be cast to %s; try_variant_get gives NULL instead", personal.Of(j.String()), t.Kind)
		}
		if !ok {
			return nil
		}
		return v
	})
}

package functions

import (
	"slices"

	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

func init() {
	part := func(of func(m types.Type) types.Type) func(*plan.Call) plan.Expr {
		return func(c *plan.Call) plan.Expr { return inDuckDB(c, types.ArrayOf(of(c.Args[0].Type())), c.DuckDB) }
	}
	add(
		Function{Names: "size, cardinality", Sig: "map -> int", DuckDB: "CAST(cardinality($1) AS $T)"},
		Function{Names: "map_keys", Sig: "map", DuckDB: "map_keys($1)", Build: part(func(m types.Type) types.Type { return *m.Key })},
		Function{Names: "map_values", Sig: "map", DuckDB: "map_values($1)", Build: part(func(m types.Type) types.Type { return *m.Elem })},
		Function{Names: "map_entries", Sig: "map",
			DuckDB: "list_transform(map_entries($1), lambda x: struct_pack(f0 := x.key, f1 := x.value))",
			Build: part(func(m types.Type) types.Type {
				return types.StructOf(types.Field{Name: "key", Type: *m.Key}, types.Field{Name: "value", Type: *m.Elem})
			})},
		Function{Names: "map_contains_key", Sig: "map, any", Macro: "array_contains(map_keys(_1), _2)"},
		Function{Names: "map_from_arrays", Sig: "array, array", Build: func(c *plan.Call) plan.Expr {
			return inGo(c, mapType(*c.Args[0].Type().Elem, *c.Args[1].Type().Elem), func(a Values) any {
				if len(a.array(0)) != len(a.array(1)) {
					fail("[INVALID_PARAMETER_VALUE] a map needs as many keys as values")
				}
				entries := make([]types.Entry, len(a.array(0)))
				for i, key := range a.array(0) {
					entries[i] = types.Entry{Key: key, Value: a.array(1)[i]}
				}
				return newMap(entries)
			})
		}},
		Function{Names: "map_from_entries", Sig: "array", Build: func(c *plan.Call) plan.Expr {
			fields := c.Args[0].Type().Elem.Fields
			if len(fields) != 2 {
				mismatch(c.Name, c.Args)
			}
			return inGo(c, mapType(fields[0].Type, fields[1].Type), func(a Values) any {
				if slices.ContainsFunc(a.array(0), isNil) {
					return nil
				}
				return newMap(mapped(a.array(0), func(pair any) types.Entry {
					return types.Entry{Key: pair.([]any)[0], Value: pair.([]any)[1]}
				}))
			})
		}},
		Function{Names: "map_concat", Sig: "map, map...", Build: func(c *plan.Call) plan.Expr {
			return inGo(c, unify(c.Name, c.Args), func(a Values) any {
				return newMap(slices.Concat(mapped(a, func(m any) []types.Entry { return m.([]types.Entry) })...))
			})
		}},
	)
}

func mapType(key, value types.Type) types.Type {
	if key.Contains(types.KindMap) || key.Contains(types.KindVariant) {
		invalid("[DATATYPE_MISMATCH] a map's key cannot hold a map or a variant")
	}
	return types.MapOf(key, value)
}

func newMap(entries []types.Entry) []types.Entry {
	keys := mapped(entries, func(e types.Entry) any { return e.Key })
	if slices.ContainsFunc(keys, isNil) {
		fail("[NULL_MAP_KEY] a map's key cannot be NULL")
	}
	if len(distinct(keys)) < len(keys) {
		fail("[DUPLICATED_MAP_KEY] a map cannot hold a key twice")
	}
	return entries
}

package functions

import (
	"slices"

	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

// Functions that take lambdas. All but three are built from transform and filter.
func init() {
	elem := func(e plan.Expr) types.Type { return *e.Type().Elem }
	one := func(args []plan.Expr) []types.Type { return []types.Type{elem(args[0])} }
	indexed := func(args []plan.Expr) []types.Type { return []types.Type{elem(args[0]), types.Int} }
	pair := func(args []plan.Expr) []types.Type { return []types.Type{elem(args[0]), elem(args[len(args)-1])} }
	entry := func(args []plan.Expr) []types.Type {
		return append([]types.Type{*args[0].Type().Key}, mapped(args, elem)...)
	}
	overEntries := func(c *plan.Call, build func(key, value, result plan.Expr) plan.Expr) plan.Expr {
		return each(call("map_entries", c.Args[0]), func(e plan.Expr) plan.Expr {
			return build(field(e, 0), field(e, 1), invoke(c.Args[1], field(e, 0), field(e, 1)))
		})
	}
	add(
		Function{Names: "transform", Sig: "array, lambda", Lambda: indexed, Build: func(c *plan.Call) plan.Expr {
			return inDuckDB(fromZero(c), types.ArrayOf(c.Args[1].Type()), "list_transform($1, $2)")
		}},
		Function{Names: "filter", Sig: "array, lambda -> $1", Lambda: indexed, DuckDB: "list_filter($1, $2)",
			Build: func(c *plan.Call) plan.Expr {
				if c.Args[1].Type().Kind != types.KindBoolean {
					invalid("[DATATYPE_MISMATCH] the lambda of filter must give a boolean")
				}
				return fromZero(c)
			}},
		Function{Names: "exists", Sig: "array, lambda", Lambda: one, Macro: "array_contains(transform(_1, _2), true)"},
		Function{Names: "forall", Sig: "array, lambda", Lambda: one, Macro: "NOT array_contains(transform(_1, _2), false)"},
		Function{Names: "aggregate, reduce", Sig: "array, any, lambda, lambda?", Build: reduce,
			Lambda: func(args []plan.Expr) []types.Type {
				return []types.Type{args[1].Type(), elem(args[0])}[:4-len(args)]
			}},
		Function{Names: "zip_with", Sig: "array, array, lambda", Lambda: pair, Build: func(c *plan.Call) plan.Expr {
			return each(call("arrays_zip", c.Args[:2]...), func(p plan.Expr) plan.Expr {
				return invoke(c.Args[2], field(p, 0), field(p, 1))
			})
		}},
		Function{Names: "array_sort", Sig: "array, lambda? -> $1", Lambda: pair, Build: arraySort},
		Function{Names: "map_filter", Sig: "map, lambda", Lambda: entry, Build: func(c *plan.Call) plan.Expr {
			return call("map_from_entries", call("array_compact", overEntries(c, func(key, value, keep plan.Expr) plan.Expr {
				return call("if", keep, tuple(key, value), constant(nil, types.Null))
			})))
		}},
		Function{Names: "transform_keys", Sig: "map, lambda", Lambda: entry, Build: func(c *plan.Call) plan.Expr {
			return call("map_from_entries", overEntries(c, func(_, value, key plan.Expr) plan.Expr { return tuple(key, value) }))
		}},
		Function{Names: "transform_values", Sig: "map, lambda", Lambda: entry, Build: func(c *plan.Call) plan.Expr {
			return call("map_from_entries", overEntries(c, func(key, _, value plan.Expr) plan.Expr { return tuple(key, value) }))
		}},
		Function{Names: "map_zip_with", Sig: "map, map, lambda", Lambda: entry, Build: func(c *plan.Call) plan.Expr {
			a, b := c.Args[0], c.Args[1]
			return call("map_from_entries", each(call("array_union", call("map_keys", a), call("map_keys", b)),
				func(key plan.Expr) plan.Expr {
					return tuple(key, invoke(c.Args[2], key, call("[]", a, key), call("[]", b, key)))
				}))
		}},
	)
}

func field(e plan.Expr, position int) plan.Expr { return call(".", e, integer(position)) }

func tuple(a, b plan.Expr) plan.Expr { return call("named_struct", text("a"), a, text("b"), b) }

// invoke is the body of a lambda with args in place of its parameters.
func invoke(lambda plan.Expr, args ...plan.Expr) plan.Expr {
	l := lambda.(*plan.Lambda)
	var replace func(plan.Expr) plan.Expr
	replace = func(e plan.Expr) plan.Expr {
		if ref, ok := e.(*plan.Ref); ok && slices.Contains(l.Params, ref.Column) {
			return cast(args[slices.Index(l.Params, ref.Column)], ref.Type())
		}
		return plan.MapOperands(e, replace)
	}
	return replace(l.Body)
}

// fromZero adapts a lambda's index, which DuckDB counts from 1.
func fromZero(c *plan.Call) *plan.Call {
	if l := c.Args[1].(*plan.Lambda); len(l.Params) == 2 {
		index := &plan.Column{Type: types.BigInt}
		body := invoke(l, &plan.Ref{Column: l.Params[0]}, call("-", &plan.Ref{Column: index}, integer(1)))
		c.Args[1] = &plan.Lambda{Params: []*plan.Column{l.Params[0], index}, Body: body}
	}
	return c
}

// reduce builds a fold over an array. DuckDB needs the elements and the accumulator to have one type, so both
// are wrapped in a struct of (accumulator, element).
func reduce(c *plan.Call) plan.Expr {
	start, noItem := c.Args[1], constant(nil, *c.Args[0].Type().Elem)
	if !types.Pairwise(c.Args[2].Type(), start.Type(), func(a, b types.Type) bool { return a.Equal(b) || a.Kind == types.KindNull }) {
		invalid("[DATATYPE_MISMATCH] the lambda of %s gives %s, but the start value is %s; cast one of them", c.Name,
			c.Args[2].Type().Kind, start.Type().Kind)
	}
	pairs := each(c.Args[0], func(item plan.Expr) plan.Expr { return tuple(constant(nil, start.Type()), item) })
	pair, lineage := *pairs.Type().Elem, plan.Lineage(scalar("", c.Args[:2]...))
	state, next := &plan.Column{Type: pair, Lineage: lineage}, &plan.Column{Type: pair, Lineage: lineage}
	step := invoke(c.Args[2], field(&plan.Ref{Column: state}, 0), field(&plan.Ref{Column: next}, 1))
	lambda := &plan.Lambda{Params: []*plan.Column{state, next}, Body: tuple(cast(step, start.Type()), noItem)}
	result := field(inDuckDB(scalar("reduce", pairs, lambda, tuple(start, noItem)), pair, "list_reduce($1, $2, $3)"), 0)
	if len(c.Args) == 3 {
		return result
	}
	finished := Let(result, func(total plan.Expr) plan.Expr { return invoke(c.Args[3], total) })
	return call("if", call("isnull", c.Args[0]), constant(nil, types.Null), finished)
}

// arraySort puts NULL last. With a comparator, it sorts by how many elements come before each.
func arraySort(c *plan.Call) plan.Expr {
	array := c.Args[0]
	if len(c.Args) == 1 {
		ordered(c)
		c.Args = append(c.Args, array)
	} else {
		comparator := c.Args[1]
		c.Args[1] = each(array, func(x plan.Expr) plan.Expr {
			before := each(array, func(y plan.Expr) plan.Expr { return call("<", invoke(comparator, y, x), integer(0)) })
			return call("size", call("array_remove", before, constant(false, types.Boolean)))
		})
	}
	return implement(c, func(a Values) any {
		pairs := make([]types.Entry, len(a.array(0)))
		for i, item := range a.array(0) {
			pairs[i] = types.Entry{Key: []any{a.array(1)[i] == nil, a.array(1)[i]}, Value: item}
		}
		slices.SortStableFunc(pairs, func(x, y types.Entry) int { return types.Compare(x.Key, y.Key) })
		return mapped(pairs, func(p types.Entry) any { return p.Value })
	})
}

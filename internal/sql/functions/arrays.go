package functions

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

func init() {
	add(
		Function{Names: "size, cardinality, array_size", Sig: "array -> int", DuckDB: "CAST(len($1) AS $T)"},
		Function{Names: "array_contains", Sig: "array, any -> boolean", Build: withElement(1, false),
			DuckDB: "CASE WHEN list_contains($1, $2) THEN true WHEN $2 IS NOT NULL AND list_count($1) = len($1) THEN false END"},
		Function{Names: "array_position", Sig: "array, any -> bigint", Build: withElement(1, false), Go: func(a Values) any {
			return int64(slices.IndexFunc(a.array(0), equalTo(a[1])) + 1)
		}},
		Function{Names: "array_remove", Sig: "array, any", Build: withElement(1, true), Go: func(a Values) any {
			return slices.DeleteFunc(slices.Clone(a.array(0)), equalTo(a[1]))
		}},
		Function{Names: "array_append", Sig: "array, any", Macro: "array_insert(_1, -1, _2)"},
		Function{Names: "array_prepend", Sig: "array, any", Macro: "array_insert(_1, 1, _2)"},
		Function{Names: "array_insert", Sig: "array, int, any", Build: withElement(2, true), SeesNulls: true, Go: insert},
		Function{Names: "array_compact", Sig: "array -> $1", DuckDB: "list_filter($1, lambda x: x IS NOT NULL)"},
		Function{Names: "array_distinct", Sig: "array -> $1", Build: ordered, Go: func(a Values) any { return distinct(a.array(0)) }},
		Function{Names: "array_union", Sig: "array, array", Macro: "array_distinct(concat(_1, _2))"},
		Function{Names: "array_intersect", Sig: "array, array", Build: sifting(true)},
		Function{Names: "array_except", Sig: "array, array", Build: sifting(false)},
		Function{Names: "arrays_overlap", Sig: "array, array", Macro: `if(size(array_compact(array_intersect(_1, _2))) > 0, true,
			if(size(_1) * size(_2) = 0 OR size(array_compact(concat(_1, _2))) = size(_1) + size(_2), false, NULL))`},
		Function{Names: "array_min", Sig: "array", Macro: "get(sort_array(array_compact(_1)), 0)"},
		Function{Names: "array_max", Sig: "array", Macro: "get(sort_array(array_compact(_1), false), 0)"},
		Function{Names: "sort_array", Sig: "array, const boolean=true -> $1", Build: ordered, Go: func(a Values) any {
			sorted := slices.Clone(a.array(0))
			if slices.SortStableFunc(sorted, types.Compare); a[1] == false {
				slices.Reverse(sorted)
			}
			return sorted
		}},
		Function{Names: "reverse", Sig: "array -> $1", Go: func(a Values) any {
			reversed := slices.Clone(a.array(0))
			slices.Reverse(reversed)
			return reversed
		}},
		Function{Names: "slice", Sig: "array, int, int -> $1", Go: func(a Values) any {
			if a.int(1) == 0 || a.int(2) < 0 {
				fail("[INVALID_PARAMETER_VALUE] slice starts from 1 or from the end, and its length cannot be negative")
			}
			if -a.int(1) > len(a.array(0)) {
				return []any{}
			}
			return cut(a.array(0), a.int(1), a.int(2))
		}},
		Function{Names: "array_join", Sig: "array<string>, string, string? -> string", Go: func(a Values) any {
			var parts []string
			nulls := 0
			for _, item := range a.array(0) {
				if item != nil {
					parts = append(parts, item.(string))
				} else if len(a) > 2 {
					parts, nulls = append(parts, a.str(2)), nulls+1
					checkSize(nulls, len(a.str(2)))
				}
			}
			checkSize(len(parts), len(a.str(1)))
			return strings.Join(parts, a.str(1))
		}},
		Function{Names: "array_repeat", Sig: "any, int", SeesNulls: true, Build: func(c *plan.Call) plan.Expr {
			t := c.Args[0].Type()
			return inGo(c, types.ArrayOf(t), func(a Values) any {
				if a[1] == nil {
					return nil
				}
				checkSize(a.int(1), len(types.Text(a[0], t))+1)
				return slices.Repeat([]any{a[0]}, max(a.int(1), 0))
			})
		}},
		Function{Names: "flatten", Sig: "array", Build: flatten},
		Function{Names: "arrays_zip", Sig: "array, array...", Build: zip},
		Function{Names: "sequence", Sig: "any, any, any?", Build: sequence},
	)
}

func equalTo(v any) func(any) bool { return func(item any) bool { return types.Compare(item, v) == 0 } }

// withElement builds a call in which the array that is the first argument, and the argument at index at, are
// cast to a common element type.
func withElement(at int, returnsArray bool) func(*plan.Call) plan.Expr {
	return func(c *plan.Call) plan.Expr {
		t := wider(c.Name, *c.Args[0].Type().Elem, c.Args[at].Type())
		if c.Args[0], c.Args[at] = cast(c.Args[0], types.ArrayOf(t)), cast(c.Args[at], t); returnsArray {
			c.Of = types.ArrayOf(t)
		}
		return c
	}
}

func insert(a Values) any {
	if a[0] == nil || a[1] == nil {
		return nil
	}
	items, at := a.array(0), a.int(1)-1
	if checkSize(max(at, -at), 16); at == -1 {
		fail("[INVALID_INDEX_OF_ZERO] array_insert counts from 1")
	}
	if at < 0 {
		if at += len(items) + 2; at < 0 {
			return slices.Concat([]any{a[2]}, make([]any, -at), items)
		}
	}
	return slices.Insert(slices.Concat(items, make([]any, max(at-len(items), 0))), at, a[2])
}

// distinct keeps the first of each value, in order.
func distinct(items []any) []any {
	order := make([]int, len(items))
	for i := range order {
		order[i] = i
	}
	slices.SortStableFunc(order, func(i, j int) int { return types.Compare(items[i], items[j]) })
	order = slices.CompactFunc(order, func(i, j int) bool { return types.Compare(items[i], items[j]) == 0 })
	slices.Sort(order)
	return mapped(order, func(i int) any { return items[i] })
}

func sifting(keep bool) func(*plan.Call) plan.Expr {
	return func(c *plan.Call) plan.Expr {
		return ordered(inGo(c, unify(c.Name, c.Args), func(a Values) any {
			others := slices.SortedFunc(slices.Values(a.array(1)), types.Compare)
			return slices.DeleteFunc(distinct(a.array(0)), func(item any) bool {
				_, found := slices.BinarySearchFunc(others, item, types.Compare)
				return found != keep
			})
		}))
	}
}

func flatten(c *plan.Call) plan.Expr {
	inner := *c.Args[0].Type().Elem
	if inner.Kind != types.KindArray {
		mismatch(c.Name, c.Args)
	}
	return inGo(c, inner, func(a Values) any {
		flat := []any{}
		for _, item := range a.array(0) {
			if item == nil {
				return nil
			}
			flat = append(flat, item.([]any)...)
		}
		return flat
	})
}

func zip(c *plan.Call) plan.Expr {
	fields := make([]types.Field, len(c.Args))
	for i, arg := range c.Args {
		fields[i] = types.Field{Name: strconv.Itoa(i), Type: *arg.Type().Elem}
	}
	return inGo(c, types.ArrayOf(types.StructOf(fields...)), func(a Values) any {
		rows := []any{}
		for i := range a {
			checkSize(len(a.array(i)), 2*len(a))
			for n, item := range a.array(i) {
				if n == len(rows) {
					rows = append(rows, make([]any, len(a)))
				}
				rows[n].([]any)[i] = item
			}
		}
		return rows
	})
}

func sequence(c *plan.Call) plan.Expr {
	t, step := unify(c.Name, c.Args[:2]), types.DayTime
	if len(c.Args) == 3 {
		step = c.Args[2].Type()
	}
	if t.IsIntegral() && (len(c.Args) == 2 || step.IsIntegral()) {
		t = unify(c.Name, c.Args)
	} else if !t.IsDatetime() || !step.IsInterval() || t.Kind == types.KindDate && len(c.Args) == 3 && step.To > types.Day {
		mismatch(c.Name, c.Args)
	}
	return inGo(c, types.ArrayOf(t), func(a Values) any {
		direction := types.Compare(a[1], a[0])
		by := int64(direction)
		if len(a) == 3 {
			by = a.long(2)
		} else if t.IsDatetime() {
			by *= types.Day.Size()
		}
		if direction != 0 && (by == 0 || by > 0 != (direction > 0)) {
			fail("[INVALID_PARAMETER_VALUE] this step never leads from the start of the sequence to its end")
		}
		items := []any{a[0]}
		for n := int64(1); types.Compare(items[n-1], a[1]) != 0; n++ {
			var next any
			switch start, isTime := a[0].(time.Time); {
			case !isTime:
				next = wholeResult("+", items[n-1].(int64), by, types.BigInt)
			case step.Kind == types.KindYearMonth:
				next = addMonths(start, int(n*by))
			default:
				next = addMicros(items[n-1].(time.Time), by)
			}
			if types.Compare(next, a[1]) == direction {
				break
			}
			checkSize(len(items), 16)
			items = append(items, next)
		}
		return items
	})
}

package functions

import (
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

// Building arrays, maps and structs, and taking their parts.
func init() {
	list := func(a Values) any { return append([]any{}, a...) }
	add(
		Function{Names: "array", Sig: "T... -> T", SeesNulls: true, Folds: true, Go: list, Build: func(c *plan.Call) plan.Expr {
			return inDuckDB(c, types.ArrayOf(c.Of), "CAST([$*] AS $T)")
		}},
		Function{Names: "named_struct, struct", Sig: "any, any, any...", SeesNulls: true, Folds: true, Go: list, Build: namedStruct},
		Function{Names: "map", Sig: "any...", Build: func(c *plan.Call) plan.Expr {
			var halves [2][]plan.Expr
			for i, arg := range c.Args {
				halves[i%2] = append(halves[i%2], arg)
			}
			if len(c.Args)%2 == 1 {
				invalid("map takes keys and values by turns")
			}
			return call("map_from_arrays", call("array", halves[0]...), call("array", halves[1]...))
		}},
		Function{Names: ".", Sig: "any, any", Build: member},
		Function{Names: plan.KeptInPlace, Sig: "any", Build: func(c *plan.Call) plan.Expr {
			return inDuckDB(c, c.Args[0].Type(), "$1")
		}},
		Function{Names: "[]", Sig: "array, int", Folds: true, Build: element(0, true)},
		Function{Names: "get", Sig: "array, int", Build: element(0, false)},
		Function{Names: "element_at", Sig: "array, int", Build: element(1, true)},
		Function{Names: "try_element_at", Sig: "array, int", Build: element(1, false)},
		Function{Names: "[], element_at, try_element_at", Sig: "map, any", Folds: true, Build: lookup},
	)
}

func namedStruct(c *plan.Call) plan.Expr {
	var fields []types.Field
	var values []plan.Expr
	var parts []string
	for pair := range slices.Chunk(c.Args, 2) {
		name, ok := ValueOf(pair[0]).(string)
		if !ok || len(pair) < 2 {
			invalid("named_struct takes constant names and values by turns")
		}
		parts = append(parts, fmt.Sprintf("f%d := $%d", len(fields), len(fields)+1))
		fields, values = append(fields, types.Field{Name: name, Type: pair[1].Type()}), append(values, pair[1])
	}
	c.Name, c.Args = "struct", values
	return inDuckDB(c, types.StructOf(fields...), "struct_pack("+strings.Join(parts, ", ")+")")
}

// member takes a field, by name or position, of a struct or of each struct in an array.
func member(c *plan.Call) plan.Expr {
	value, t := c.Args[0], c.Args[0].Type()
	switch {
	case t.Kind == types.KindMap:
		return call("[]", c.Args...)
	case t.Kind == types.KindArray && t.Elem.Kind == types.KindStruct:
		return each(value, func(item plan.Expr) plan.Expr { return call(".", item, c.Args[1]) })
	case t.Kind != types.KindStruct:
		invalid("[INVALID_EXTRACT_BASE_FIELD_TYPE] a %s has no fields; for JSON write column:path", t.Kind)
	}
	position, byPosition := ValueOf(c.Args[1]).(int64)
	if name, _ := ValueOf(c.Args[1]).(string); !byPosition {
		if position = int64(t.FieldIndex(name)); position < 0 {
			panic(fault.New(fault.NotFound, "[FIELD_NOT_FOUND] the struct has no field %s", personal.Of(name)))
		}
		if types.StructOf(t.Fields[position+1:]...).FieldIndex(name) >= 0 {
			invalid("[AMBIGUOUS_REFERENCE_TO_FIELDS] the struct has two fields called %s", personal.Of(name))
		}
	}
	if built, ok := value.(*plan.Call); ok && built.Name == "struct" {
		return built.Args[position]
	}
	field := inDuckDB(scalar(".", value), t.Fields[position].Type, fmt.Sprintf("struct_extract($1, 'f%d')", position))
	field.Flow, field.Path = plan.Copied, []string{t.Fields[position].Name}
	return finish(implement(field, func(a Values) any { return a.array(0)[position] }), true)
}

// element indexes an array from base. From 1, a negative index counts from the end.
func element(base int, strict bool) func(*plan.Call) plan.Expr {
	return func(c *plan.Call) plan.Expr {
		template := "CASE WHEN $2 >= 0 AND $2 < len($1) THEN list_extract($1, $2 + 1) ELSE $G END"
		if base == 1 {
			template = "CASE WHEN $2 <> 0 AND $2 BETWEEN -len($1) AND len($1) THEN list_extract($1, $2) ELSE $G END"
		}
		return implement(inDuckDB(c, *c.Args[0].Type().Elem, template), func(a Values) any {
			items, i := a.array(0), a.int(1)-base
			switch {
			case base == 1 && i == -1:
				fail("[INVALID_INDEX_OF_ZERO] %s counts from 1", c.Name)
			case base == 1 && i < 0:
				i += len(items) + 1
			}
			if i >= 0 && i < len(items) {
				return items[i]
			}
			if strict {
				fail("[INVALID_ARRAY_INDEX] the index is outside the array; get and try_element_at give NULL instead")
			}
			return nil
		})
	}
}

func lookup(c *plan.Call) plan.Expr {
	t := c.Args[0].Type()
	key := wider(c.Name, *t.Key, c.Args[1].Type())
	c.Args[0], c.Args[1] = cast(c.Args[0], types.MapOf(key, *t.Elem)), cast(c.Args[1], key)
	if name, ok := ValueOf(c.Args[1]).(string); ok {
		c.Flow, c.Path = plan.Copied, []string{name}
	}
	return implement(inDuckDB(c, *t.Elem, "map_extract_value($1, $2)"), func(a Values) any {
		for _, e := range a.entries(0) {
			if types.Compare(e.Key, a[1]) == 0 {
				return e.Value
			}
		}
		return nil
	})
}

// each is transform with a lambda written in Go.
func each(array plan.Expr, body func(item plan.Expr) plan.Expr) plan.Expr {
	params := must(LambdaParams("transform", []plan.Expr{array}, 1))
	return call("transform", array, &plan.Lambda{Params: params, Body: body(&plan.Ref{Column: params[0]})})
}

// SortKey is a value that DuckDB orders as Spark orders e, in which a NULL inside comes first.
func SortKey(e plan.Expr) plan.Expr {
	part := func(e plan.Expr) plan.Expr { return tuple(call("isnotnull", e), SortKey(e)) }
	switch t := e.Type(); t.Kind {
	case types.KindArray:
		return each(e, part)
	case types.KindStruct:
		return once([]plan.Expr{e}, func(int) bool { return true }, func(args []plan.Expr) plan.Expr {
			var fields []plan.Expr
			for i := range t.Fields {
				fields = append(fields, text(""), part(field(args[0], i)))
			}
			return call("if", call("isnull", args[0]), constant(nil, types.Null), call("named_struct", fields...))
		})
	}
	return e
}

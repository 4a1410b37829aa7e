package functions

import (
	"encoding/base64"
	"slices"
	"strings"
	"time"

	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

func init() {
	add(
		Function{Names: "get_json_object, :", Sig: "string, string -> string", Build: func(c *plan.Call) plan.Expr {
			path, colon := pathOf(c), c.Name == ":"
			return implement(c, func(a Values) any {
				steps, valid := path(a.str(1))
				j, ok := lenientJSON(a.str(0))
				if j, found := follow(j, steps, colon, !colon); valid && ok && found {
					return plainText(j)
				}
				return nil
			})
		}},
		Function{Names: "json key", Sig: "string, string -> string", Go: func(a Values) any {
			j, _ := lenientJSON(a.str(0))
			if i := slices.Index(j.Keys, a.str(1)); i >= 0 {
				return plainText(j.Items[i])
			}
			return nil
		}},
		Function{Names: "json_array_length", Sig: "string -> int", Go: func(a Values) any {
			if j, _ := lenientJSON(a.str(0)); j.Kind == types.KindArray {
				return int64(len(j.Items))
			}
			return nil
		}},
		Function{Names: "json_object_keys", Sig: "string -> array<string>", Go: func(a Values) any {
			if j, _ := lenientJSON(a.str(0)); j.Kind == types.KindStruct {
				return boxed(j.Keys)
			}
			return nil
		}},
		Function{Names: "to_json", Sig: "any -> string", Build: func(c *plan.Call) plan.Expr {
			t := c.Args[0].Type()
			if !t.IsNested() && t.Kind != types.KindVariant {
				mismatch(c.Name, c.Args)
			}
			return implement(c, func(a Values) any {
				checkSize(keyBytes(a[0], t)/4, 1)
				return toJSON(a[0], t, false).String()
			})
		}},
		Function{Names: "from_json", Sig: "string, const string", Build: fromJSON},
		Function{Names: "from_json", Sig: "any, any, map", Build: refuse("%s with options")},
		Function{Names: "to_json, schema_of_json", Sig: "any, map", Build: refuse("%s with options")},
		Function{Names: "schema_of_json", Sig: "const string -> string", Go: func(a Values) any {
			j, ok := lenientJSON(a.str(0))
			if !ok {
				fail("[MALFORMED_RECORD_IN_PARSING] the text is not JSON")
			}
			return schemaText(infer(j, false), false)
		}},
	)
}

// toJSON spells a value as to_json does, or as a variant keeps it.
func toJSON(v any, t types.Type, variant bool) (j types.JSON) {
	if variant && !t.IsNested() {
		return types.VariantScalar(v, t)
	}
	switch v := v.(type) {
	case []any:
		if j.Kind = t.Kind; t.Kind == types.KindArray {
			j.Items = mapped(v, func(item any) types.JSON { return toJSON(item, *t.Elem, variant) })
		}
		for i, f := range t.Fields {
			if v[i] != nil || variant {
				j.Keys, j.Items = append(j.Keys, f.Name), append(j.Items, toJSON(v[i], f.Type, variant))
			}
		}
	case []types.Entry:
		j.Kind = types.KindStruct
		for _, e := range v {
			j.Keys, j.Items = append(j.Keys, types.Text(e.Key, *t.Key)), append(j.Items, toJSON(e.Value, *t.Elem, variant))
		}
	case types.Decimal:
		return types.JSON{Kind: types.KindDecimal, Text: v.String()}
	case time.Time:
		layout := map[types.Kind]string{types.KindDate: time.DateOnly, types.KindTimestamp: "2006-01-02T15:04:05.000Z",
			types.KindTimestampNTZ: "2006-01-02T15:04:05.000"}
		return types.JSON{Kind: types.KindString, Text: v.Format(layout[t.Kind])}
	default:
		j, _ = types.ParseJSON(string(types.AppendJSON(nil, v, t)))
	}
	return j
}

// keyBytes is how long the names of the fields in a value are, in all.
func keyBytes(v any, t types.Type) (n int) {
	switch v := v.(type) {
	case []any:
		for i, item := range v {
			if n += keyBytes(item, t.Child(i)); t.Kind == types.KindStruct {
				n += len(t.Fields[i].Name)
			}
		}
	case []types.Entry:
		for _, e := range v {
			n += keyBytes(e.Value, *t.Elem)
		}
	}
	return n
}

func typeArgument(e plan.Expr) types.Type {
	s, _ := ValueOf(e).(string)
	return must(syntax.ParseSchema(s))
}

// fromJSON is Spark's permissive mode: what does not fit a struct's field becomes NULL.
func fromJSON(c *plan.Call) plan.Expr {
	t := typeArgument(c.Args[1])
	if !t.IsNested() && t.Kind != types.KindVariant {
		invalid("from_json takes the schema of a struct, an array or a map")
	}
	c.Flow = plan.Copied              // so that a field of the result has the path of its key
	elements := 1 + widestStruct(t)/6 // a NULL field takes a sixth of what a parsed value does
	return inGo(c, t, func(a Values) any {
		checkJSON(a.str(0), elements)
		j, valid := lenientJSON(a.str(0))
		if t.Kind == types.KindArray && t.Elem.Kind == types.KindStruct && j.Kind == types.KindStruct {
			j = types.JSON{Kind: types.KindArray, Items: []types.JSON{j}}
		}
		v, ok := decodeJSON(j, t)
		switch {
		case valid && ok && v != nil:
			return v
		case t.Kind == types.KindStruct && strings.TrimSpace(a.str(0)) != "":
			return make([]any, len(t.Fields))
		}
		return nil
	})
}

func widestStruct(t types.Type) int {
	widest := len(t.Fields)
	if t.Elem != nil {
		widest = widestStruct(*t.Elem)
	}
	for _, f := range t.Fields {
		widest = max(widest, widestStruct(f.Type))
	}
	return widest
}

func decodeJSON(j types.JSON, t types.Type) (any, bool) {
	switch {
	case t.Kind == types.KindVariant:
		return canonical(j), true
	case j.Kind == types.KindNull:
		return nil, true
	case t.Kind == types.KindString:
		return plainText(j), true
	case t.Kind == types.KindStruct && j.Kind == t.Kind:
		values := make([]any, len(t.Fields))
		for i, key := range j.Keys {
			if at := slices.IndexFunc(t.Fields, func(f types.Field) bool { return f.Name == key }); at >= 0 {
				values[at], _ = decodeJSON(j.Items[i], t.Fields[at].Type)
			}
		}
		return values, true
	case t.Kind == types.KindArray && j.Kind == t.Kind, t.Kind == types.KindMap && j.Kind == types.KindStruct:
		items, entries := []any{}, []types.Entry{}
		for i, item := range j.Items {
			v, ok := decodeJSON(item, *t.Elem)
			if !ok {
				return nil, false
			}
			if items = append(items, v); t.Kind == types.KindMap {
				entries = append(entries, types.Entry{Key: convert(j.Keys[i], types.String, *t.Key), Value: v})
			}
		}
		if t.Kind == types.KindMap {
			return newMap(entries), true
		}
		return items, true
	case t.Kind == types.KindBinary && j.Kind == types.KindString:
		if b, err := base64.StdEncoding.DecodeString(j.Text); err == nil {
			return b, true
		}
	case t.Kind == types.KindTimestamp && j.Kind == types.KindDecimal:
		v := types.TryCast(types.TryCast(j.Text, types.String, types.BigInt), types.BigInt, t)
		return v, v != nil
	case t.IsNumeric() && j.Kind == types.KindDecimal, t.Kind == types.KindBoolean && j.Kind == t.Kind,
		j.Kind == types.KindString && (t.IsDatetime() || t.Kind == types.KindDecimal ||
			t.IsFloating() && !strings.ContainsAny(j.Text, "0123456789")):
		v := types.TryCast(j.Text, types.String, t)
		return v, v != nil
	}
	return nil, false
}

// infer finds the type of a document. Where elements disagree, that is a variant or a string.
func infer(j types.JSON, variant bool) types.Type {
	switch j.Kind {
	case types.KindArray:
		var elem types.Type
		for _, item := range j.Items {
			elem = mergeInferred(elem, infer(item, variant), variant)
		}
		return types.ArrayOf(elem)
	case types.KindStruct:
		t := types.StructOf()
		for i, key := range j.Keys {
			t = mergeInferred(t, types.StructOf(types.Field{Name: key, Type: infer(j.Items[i], variant)}), variant)
		}
		return t
	}
	_, t := j.Scalar()
	if !variant && strings.Contains(j.Text, ".") && t.IsNumeric() {
		return types.Double
	}
	return t
}

func mergeInferred(a, b types.Type, variant bool) types.Type {
	switch {
	case a.Kind == types.KindArray && b.Kind == a.Kind:
		return types.ArrayOf(mergeInferred(*a.Elem, *b.Elem, variant))
	case a.Kind == types.KindStruct && b.Kind == a.Kind:
		fields := slices.Clone(a.Fields)
		for _, f := range b.Fields {
			if i, found := slices.BinarySearchFunc(fields, f, func(x, y types.Field) int {
				return strings.Compare(x.Name, y.Name)
			}); found {
				fields[i].Type = mergeInferred(fields[i].Type, f.Type, variant)
			} else {
				fields = slices.Insert(fields, i, f)
			}
		}
		return types.StructOf(fields...)
	case a.Kind == types.KindNull, b.Kind == types.KindNull, a.Kind == b.Kind, a.IsNumeric() && b.IsNumeric():
		return wider("", a, b)
	case variant:
		return types.Variant
	}
	return types.String
}

func schemaText(t types.Type, variant bool) string {
	switch {
	case t.Kind == types.KindArray:
		return "ARRAY<" + schemaText(*t.Elem, variant) + ">"
	case t.Kind == types.KindStruct:
		fields := mapped(t.Fields, func(f types.Field) string { return types.QuoteName(f.Name) + ": " + schemaText(f.Type, variant) })
		return map[bool]string{false: "STRUCT<", true: "OBJECT<"}[variant] + strings.Join(fields, ", ") + ">"
	case t.Kind == types.KindNull && !variant:
		return "STRING"
	}
	return strings.ToUpper(t.String())
}

package duckdb

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/govd/govd/internal/sql/types"
)

var typeNames = map[types.Kind]string{
	types.KindNull: "BOOLEAN", types.KindBoolean: "BOOLEAN", types.KindTinyInt: "TINYINT", types.KindSmallInt: "SMALLINT",
	types.KindInt: "INTEGER", types.KindBigInt: "BIGINT", types.KindFloat: "FLOAT", types.KindDouble: "DOUBLE",
	types.KindString: "VARCHAR", types.KindVariant: "VARCHAR", types.KindBinary: "BLOB", types.KindDate: "DATE",
	types.KindTimestamp: "TIMESTAMP", types.KindTimestampNTZ: "TIMESTAMP", types.KindYearMonth: "INTERVAL", types.KindDayTime: "INTERVAL",
}

// typeSQL is the DuckDB type that holds t. A struct's fields are f0, f1 and so on.
func typeSQL(t types.Type) string {
	switch t.Kind {
	case types.KindDecimal:
		return fmt.Sprintf("DECIMAL(%d,%d)", t.Precision, t.Scale)
	case types.KindArray:
		return typeSQL(*t.Elem) + "[]"
	case types.KindMap:
		return "MAP(" + typeSQL(*t.Key) + ", " + typeSQL(*t.Elem) + ")"
	case types.KindStruct:
		fields := make([]string, len(t.Fields))
		for i, f := range t.Fields {
			fields[i] = "f" + strconv.Itoa(i) + " " + typeSQL(f.Type)
		}
		return "STRUCT(" + strings.Join(fields, ", ") + ")"
	}
	return typeNames[t.Kind]
}

func cast(sql string, t types.Type) string { return "CAST(" + sql + " AS " + typeSQL(t) + ")" }

// quote returns a SQL string literal. A NUL would end the statement, so it is written as chr(0).
func quote(s string) string {
	s = "'" + strings.ReplaceAll(strings.ToValidUTF8(s, "\uFFFD"), "'", "''") + "'"
	if strings.Contains(s, "\x00") {
		return "concat(" + strings.ReplaceAll(s, "\x00", "', chr(0), '") + ")"
	}
	return s
}

// literal spells a value with its exact type.
func literal(v any, t types.Type) string {
	switch {
	case v == nil:
		return cast("NULL", t)
	case t.Kind == types.KindBoolean, t.Kind == types.KindInt && v.(int64) >= 0:
		return spell(v, t)
	}
	return cast(quote(spell(v, t)), t)
}

var nestedEscapes = strings.NewReplacer(`\`, `\\`, `'`, `\'`)

// spell gives the text that DuckDB casts to the value v, which is not NULL.
func spell(v any, t types.Type) string {
	part := func(v any, t types.Type) string {
		switch {
		case v == nil:
			return "NULL"
		case t.IsNested():
			return spell(v, t)
		}
		return "'" + nestedEscapes.Replace(spell(v, t)) + "'"
	}
	var parts []string
	switch v := v.(type) {
	case int64:
		switch t.Kind {
		case types.KindYearMonth:
			return fmt.Sprintf("%d months", v)
		case types.KindDayTime:
			return fmt.Sprintf("%d days %d microseconds", v/types.Day.Size(), v%types.Day.Size())
		}
	case string:
		return v // a variant keeps its tags
	case []byte:
		var text []byte
		for _, b := range v {
			text = fmt.Appendf(text, `\x%02X`, b)
		}
		return string(text)
	case time.Time:
		return strings.TrimPrefix(types.Text(v, t), "+")
	case []types.Entry:
		for _, e := range v {
			parts = append(parts, part(e.Key, *t.Key)+"="+part(e.Value, *t.Elem))
		}
		return "{" + strings.Join(parts, ", ") + "}"
	case []any:
		for i, item := range v {
			if parts = append(parts, part(item, t.Child(i))); t.Kind == types.KindStruct {
				parts[i] = "'f" + strconv.Itoa(i) + "': " + parts[i]
			}
		}
		if t.Kind == types.KindStruct {
			return "{" + strings.Join(parts, ", ") + "}"
		}
		return "[" + strings.Join(parts, ", ") + "]"
	}
	return types.Text(v, t)
}

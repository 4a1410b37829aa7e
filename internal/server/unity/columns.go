package unity

import (
	"encoding/json"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// column is a table's column, or a function's parameter.
type column struct {
	Name           string `json:"name"`
	TypeText       string `json:"type_text"`
	TypeJSON       string `json:"type_json"`
	TypeName       string `json:"type_name"`
	Precision      int    `json:"type_precision"`
	Scale          int    `json:"type_scale"`
	Position       int    `json:"position"`
	Comment        string `json:"comment,omitempty"`
	Nullable       *bool  `json:"nullable,omitempty"`
	PartitionIndex *int   `json:"partition_index,omitempty"`
	Default        string `json:"parameter_default,omitempty"`
}

// typeNames has the values of ColumnTypeName that are not SQL's own word.
var typeNames = map[types.Kind]string{types.KindTinyInt: "BYTE", types.KindSmallInt: "SHORT", types.KindBigInt: "LONG",
	types.KindNull: "NULL", types.KindYearMonth: "INTERVAL", types.KindDayTime: "INTERVAL"}

func typeName(t types.Type) string {
	if name := typeNames[t.Kind]; name != "" {
		return name
	}
	return strings.ToUpper(t.Kind.String())
}

func columnsOf(fields []types.Field) ([]column, error) {
	columns := make([]column, len(fields))
	for i, f := range fields {
		field, err := tables.NewField(f)
		if err != nil { // a type that only a function can have, such as an interval
			field = lakehouse.Field{Name: f.Name, Type: lakehouse.Type{Name: f.Type.String()}, Nullable: true}
		}
		encoded, err := json.Marshal(withMetadata(field))
		if err != nil {
			return nil, err
		}
		columns[i] = column{Name: f.Name, TypeText: f.Type.String(), TypeJSON: string(encoded), TypeName: typeName(f.Type),
			Precision: field.Type.Precision, Scale: field.Type.Scale, Position: i, Comment: f.Comment, Nullable: new(!f.NotNull)}
	}
	return columns, nil
}

// withMetadata gives a field, and each one inside it, metadata that is at least empty. Spark cannot parse a null there.
func withMetadata(f lakehouse.Field) lakehouse.Field {
	if f.Metadata == nil {
		f.Metadata = map[string]any{}
	}
	for i, inner := range f.Type.Fields {
		f.Type.Fields[i] = withMetadata(inner)
	}
	for _, part := range []*lakehouse.Type{f.Type.Key, f.Type.Element} {
		if part != nil {
			*part = withMetadata(lakehouse.Field{Type: *part}).Type
		}
	}
	return f
}

// fragment returns a caller's SQL for use inside a statement. It must parse by itself, so that it cannot reach into
// the clauses around it. The line break ends any comment.
func fragment[T any](sql string, parse func(string) (T, error)) (string, error) {
	if _, err := parse(sql); err != nil {
		return "", reject(fault.Invalid, "a type or a default is not valid SQL: %w", err)
	}
	return sql + "\n", nil
}

// declare spells columns or parameters, in brackets.
func declare(columns []column) (string, error) {
	declared := make([]string, len(columns))
	for i, c := range columns {
		sql, err := fragment(c.TypeText, syntax.ParseType)
		if err != nil {
			return "", err
		}
		if c.Nullable != nil && !*c.Nullable {
			sql += " NOT NULL"
		}
		if c.Default != "" {
			value, err := fragment(c.Default, syntax.ParseExpr)
			if err != nil {
				return "", err
			}
			sql += " DEFAULT " + value
		}
		declared[i] = syntax.Backticked(c.Name) + " " + sql + commentClause(c.Comment)
	}
	return "(" + strings.Join(declared, ", ") + ")", nil
}

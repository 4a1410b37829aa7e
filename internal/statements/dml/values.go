package dml

import (
	"context"
	"slices"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// computed reports whether a column is a generated or identity column, which the writer fills if it is left out.
func computed(f lakehouse.Field) bool {
	return f.Text(tables.GeneratedKey) != "" || f.Text(tables.IdentityStartKey) != ""
}

// defaultOf is what DEFAULT stands for in a column that is not computed.
func defaultOf(at syntax.Pos, f lakehouse.Field) (syntax.Expr, error) {
	text := f.Text(tables.DefaultKey)
	if text == "" {
		return null(at), nil
	}
	value, err := syntax.ParseExpr(text)
	return &syntax.Cast{Pos: at, Value: value, Type: tables.SQLType(f.Type)}, err
}

// bindValues binds a VALUES list, with each DEFAULT replaced by the column's default. It removes from places the
// computed columns that are DEFAULT in every row.
func (in *insertion) bindValues(ctx context.Context, values *syntax.Values, places []int) (*plan.Query, []int, error) {
	for _, row := range values.Rows {
		if len(row) != len(places) {
			return nil, nil, fault.New(fault.Invalid, "the table takes %d columns and a row has %d; list the columns to fill",
				len(places), len(row)).At(row[0].Position().Line, row[0].Position().Column)
		}
	}
	filled := &syntax.Values{Pos: values.Pos, Rows: make([][]syntax.Expr, len(values.Rows))}
	var kept []int
	for i, place := range places {
		f := in.shape.fields[place]
		if computed(f) && !slices.ContainsFunc(values.Rows, func(row []syntax.Expr) bool {
			return !syntax.IsDefault(row[i])
		}) && len(places) > 1 {
			continue
		}
		kept = append(kept, place)
		for n, row := range values.Rows {
			value, err := storable(row[i], f)
			if err != nil {
				return nil, nil, err
			}
			// Cast each value on its own. Otherwise VALUES picks one type for all rows, and '007' beside 8 loses its
			// zeros.
			if t := tables.SQLType(f.Type); len(values.Rows) > 1 && (t.Kind == types.KindString || t.IsNumeric() && isNumber(value)) {
				value = &syntax.Cast{Pos: value.Position(), Value: value, Type: t}
			}
			filled.Rows[n] = append(filled.Rows[n], value)
		}
	}
	query := *in.Query
	query.Body = filled
	q, err := in.request.Bind(ctx, &query)
	return q, kept, err
}

func isNumber(value syntax.Expr) bool {
	l, ok := value.(*syntax.Literal)
	return ok && l.Type.IsNumeric()
}

// storable prepares a value for a column, and resolves DEFAULT. A string literal is read as the column's own type, as
// in '2025-01-31' for a date.
func storable(value syntax.Expr, f lakehouse.Field) (syntax.Expr, error) {
	if syntax.IsDefault(value) {
		if computed(f) {
			return nil, fault.New(fault.Invalid,
				"%s is computed by the table; leave it out, or use DEFAULT in every row", personal.Of(f.Name))
		}
		return defaultOf(value.Position(), f)
	}
	if l, ok := value.(*syntax.Literal); ok && l.Type.Kind == types.KindString {
		if t := tables.SQLType(f.Type); t.IsDatetime() || t.IsNumeric() || t.Kind == types.KindBoolean {
			return &syntax.Cast{Pos: l.Pos, Value: l, Type: t}, nil
		}
	}
	return value, nil
}

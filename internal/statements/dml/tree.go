package dml

import (
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

func null(at syntax.Pos) syntax.Expr { return &syntax.Literal{Pos: at} }

func number(n int) syntax.Expr { return &syntax.Literal{Value: int64(n), Type: types.Int} }

func text(s string) syntax.Expr { return &syntax.Literal{Value: s, Type: types.String} }

func call(name string, args ...syntax.Expr) syntax.Expr {
	return &syntax.Call{Name: syntax.Name{name}, Args: args}
}

// notTrue holds where a condition is false or NULL.
func notTrue(condition syntax.Expr) syntax.Expr {
	yes, no := &syntax.Literal{Value: true, Type: types.Boolean}, &syntax.Literal{Value: false, Type: types.Boolean}
	return &syntax.Case{Pos: condition.Position(), Whens: []syntax.When{{Cond: condition, Then: no}}, Else: yes}
}

// allOf joins conditions with AND. It returns nil if there are none.
func allOf(at syntax.Pos, conditions ...syntax.Expr) syntax.Expr {
	switch len(conditions) {
	case 0:
		return nil
	case 1:
		return conditions[0]
	}
	return &syntax.Operator{Pos: at, Op: "and", Args: conditions}
}

func selectFrom(from syntax.Relation, where syntax.Expr, values ...syntax.Expr) *syntax.Query {
	s := &syntax.Select{Pos: from.Position(), From: from, Where: where}
	for _, value := range values {
		s.Items = append(s.Items, syntax.Item{Expr: value, Text: "value"})
	}
	return &syntax.Query{Pos: s.Pos, Body: s}
}

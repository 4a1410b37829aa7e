package dynamicviews

import (
	"context"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

// applyPolicy adds a tag policy wherever the table matches it, and it has not been lifted.
func (p *protector) applyPolicy(ctx context.Context, policy catalog.Rule) error {
	instances, ambiguous := policy.Instances(p.keys, p.tags)
	for _, rule := range instances {
		if p.lifted[catalog.Lifted{Place: catalog.Place{Object: p.table.ID, Column: rule.Column}, Rule: rule.ID()}] {
			continue
		}
		if ambiguous != "" {
			return fault.New(fault.Conflict, "policy %s cannot be applied to %v: several columns match %s",
				policy.Name, p.subject(), ambiguous)
		}
		if err := p.apply(ctx, rule); err != nil {
			return err
		}
	}
	return nil
}

// fitted casts a policy's mask to and from the column's type. The column can have any type, because tags are
// inherited by lengths, arrays and structs made from a value. Where no cast works, the result is NULL.
func fitted(call *syntax.Call, function *catalog.Object, column types.Type) syntax.Expr {
	if len(function.Columns) == 0 {
		return call // the function was replaced by one without parameters, which the binder will refuse
	}
	takes, badParameter := syntax.ParseType(function.Columns[0].Type)
	gives, badResult := syntax.ParseType(function.Returns)
	switch {
	case badParameter != nil || badResult != nil:
	case takes.Equal(column) && gives.Equal(column):
		return call
	case column.IsNested() == takes.IsNested() && types.CanCast(column, takes) && types.CanCast(gives, column):
		call.Args[0] = &syntax.Cast{Value: call.Args[0], Type: takes, Try: true}
		return &syntax.Cast{Value: call, Type: column, Try: true}
	}
	return &syntax.Literal{}
}

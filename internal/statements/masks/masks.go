// Package masks handles the statements about row filters, column masks and tag policies.
package masks

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/functions"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
)

// Register adds the package's handlers.
func Register(r *statements.Runner) {
	statements.Handle(r, "setRule", setRule)
	statements.Handle(r, "createPolicy", createPolicy)
	statements.Handle(r, "dropPolicy", dropPolicy)
	statements.Handle(r, "inheritRule", inheritRule)
	statements.Handle(r, "describePolicy", describePolicy)
	statements.Handle(r, "showPolicies", showPolicies)
}

func setRule(ctx context.Context, r *statements.Request, s *syntax.SetRule) (gate.Step, error) {
	verb, what := "set", "RowFilter"
	if s.Call == nil {
		verb = "drop"
	}
	if s.Column != "" {
		what = "Mask"
	}
	r.SetAction(verb + what)
	if s.Call == nil {
		if step, handled, err := lift(ctx, r, s, what); handled {
			return step, err
		}
	}
	shape, err := statements.FindShape(ctx, r, acl.Manage, s.Table)
	if err != nil {
		return gate.Step{}, err
	}
	rule, err := Resolve(ctx, r, shape, s.Column, s.Call, s.Path...)
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error {
		if s.Call != nil {
			return catalog.PutRule(ctx, tx, rule)
		}
		_, err := catalog.DropRule(ctx, tx, rule)
		return err
	}), err
}

// Resolve checks a row filter, or a mask on a column or a path in it, on a table that need not be stored yet, and
// returns the rule. With a nil call, the rule has only what identifies its slot, and the path need not exist.
func Resolve(ctx context.Context, r *statements.Request, table statements.Shape,
	column string, call *syntax.RuleCall, path ...string) (catalog.Rule, error) {
	rule := catalog.Rule{Object: table.ID, Mask: column != "", Path: strings.ToLower(strings.Join(path, "."))}
	trial, gives := &syntax.Call{}, types.Boolean
	if rule.Mask {
		i, err := table.Find(column)
		if err != nil {
			return rule, err
		}
		rule.Column, gives, trial.Args = table.Keys[i], table.Fields[i].Type, []syntax.Expr{&syntax.Ident{Name: syntax.Name{column}}}
	}
	if call == nil {
		return rule, nil
	}
	function, err := complete(ctx, r, table.Object, &rule, call, func(name string) (string, error) {
		i, err := table.Find(name)
		if err != nil {
			return "", err
		}
		return table.Keys[i], nil
	})
	if err != nil {
		return rule, err
	}
	if trial.Name = function.Path(); len(path) > 0 {
		if _, err := table.Place(append(syntax.Name{column}, path...)); err != nil {
			return rule, err
		}
		takes, err := syntax.ParseType(function.Columns[0].Type)
		if err != nil {
			return rule, err
		}
		gives, _ = functions.FieldEdit{Path: path, Arrays: takes.Kind == types.KindArray}.FieldType(gives)
		trial.Args[0] = &syntax.Cast{Value: &syntax.Literal{}, Type: gives}
	}
	for _, a := range call.Args {
		trial.Args = append(trial.Args, a.Expr)
	}
	// A rule that does not bind would make the table unreadable.
	_, err = bind.New(r.Session(), r.Resolver()).Expr(ctx, &syntax.Cast{Value: trial, Type: gives}, table.Fields)
	return rule, err
}

// complete gives a rule its function, arguments and authority. column turns a
// name among the arguments into what the rule stores.
func complete(ctx context.Context, r *statements.Request, on *catalog.Object, rule *catalog.Rule,
	call *syntax.RuleCall, column func(string) (string, error)) (*catalog.Object, error) {
	function, err := r.Use(ctx, acl.Execute, acl.Function, call.Function)
	if err != nil {
		return nil, err
	}
	rule.Function, rule.Author = function.ID, r.Who().ID
	if managed, err := r.Visible(ctx, acl.Manage, on.Parent.Chain()); err != nil {
		return nil, err
	} else if len(managed) > 0 {
		rule.Authority = managed[0].ID
	}
	for _, a := range call.Args {
		argument := catalog.Argument{Constant: a.Text}
		if ident, ok := a.Expr.(*syntax.Ident); ok && len(ident.Name) == 1 {
			argument.Constant = ""
			argument.Column, err = column(ident.Name[0])
		} else if !isLiteral(a.Expr) {
			err = fault.New(fault.Invalid, "the arguments of a filter or mask are columns and literals")
		}
		if err != nil {
			return nil, err
		}
		rule.Using = append(rule.Using, argument)
	}
	given := len(rule.Using)
	if rule.Mask {
		given++
	}
	switch {
	case given > len(function.Columns) ||
		slices.ContainsFunc(function.Columns[given:], func(c catalog.Column) bool { return c.Default == "" }):
		return nil, fault.New(fault.Invalid, "%v takes %d arguments, and would get %d", function, len(function.Columns), given)
	case function.ReturnsTable || !rule.Mask && function.Returns != types.Boolean.String():
		return nil, fault.New(fault.Invalid, "%v must return one value, and for a row filter a BOOLEAN", function)
	}
	return function, nil
}

func isLiteral(e syntax.Expr) bool {
	if op, ok := e.(*syntax.Operator); ok && len(op.Args) == 1 {
		e = op.Args[0]
	}
	_, ok := e.(*syntax.Literal)
	return ok
}

package rules

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements/masks"
	"github.com/govd/govd/policy"
)

// target is what a rule hides in a table: a column or a path in one, or if it is empty, rows.
type target []string

// storedTarget names what a stored rule hides. ok is false if that is a column that was dropped.
func (s *state) storedTarget(ctx context.Context, at catalog.Place) (t target, ok bool, err error) {
	if at.Column == "" {
		return nil, true, nil
	}
	t, err = s.columnNames(ctx, s.byID[at.Object], at.Column)
	if t != nil && at.Path != "" {
		t = append(t, strings.Split(at.Path, ".")...)
	}
	return t, t != nil, err
}

func declaredTarget(s *syntax.SetRule) target {
	if s.Column == "" {
		return nil
	}
	return append(target{s.Column}, s.Path...)
}

func (t target) slot() string { return "hide " + spelling{comparing: true}.name(t...) }

// statement spells SET, DROP or INHERIT of the target's mask or row filter.
func (t target) statement(on *catalog.Object, verb string) func(spelling) string {
	what := " MASK"
	if len(t) == 0 {
		what = " ROW FILTER"
	}
	return func(s spelling) string { return s.alter(on, t...) + " " + verb + what }
}

// arguments spells those of a filter, mask or policy, whose columns are given by name.
func (s spelling) arguments(given []catalog.Argument) string {
	given = slices.Clone(given)
	for i, a := range given {
		if s.comparing {
			given[i] = catalog.Argument{Column: strings.ToLower(a.Column), Constant: s.sql(a.Constant)}
		}
	}
	return "(" + masks.Arguments(given) + ")"
}

func declaredArguments(call *syntax.RuleCall) (arguments []catalog.Argument) {
	for _, a := range call.Args {
		if ident, ok := a.Expr.(*syntax.Ident); ok && len(ident.Name) == 1 {
			arguments = append(arguments, catalog.Argument{Column: ident.Name[0]})
		} else {
			arguments = append(arguments, catalog.Argument{Constant: a.Text})
		}
	}
	return arguments
}

// maskRule is a mask or row filter of one table.
func maskRule(on *catalog.Object, t target, function *catalog.Object, arguments []catalog.Argument) *rule {
	return &rule{on: on, slot: t.slot(), remove: t.statement(on, "DROP"), put: func(s spelling) string {
		text := t.statement(on, "SET")(s) + " " + s.path(function)
		switch {
		case len(t) == 0:
			return text + " ON " + s.arguments(arguments)
		case len(arguments) > 0:
			return text + " USING COLUMNS " + s.arguments(arguments)
		}
		return text
	}}
}

func storedMasks(ctx context.Context, s *state, o *catalog.Object) (all []*rule, err error) {
	for _, stored := range s.masks[o.ID] {
		if stored.Name != "" {
			continue
		}
		t, ok, err := s.storedTarget(ctx, catalog.Place{Object: o.ID, Column: stored.Column, Path: stored.Path})
		if err != nil {
			return nil, err
		} else if !ok {
			continue
		}
		function, arguments := s.byID[stored.Function], slices.Clone(stored.Using)
		for i, a := range arguments {
			if a.Column == "" {
				continue
			}
			if names, err := s.columnNames(ctx, o, a.Column); err != nil {
				return nil, err
			} else if names == nil {
				function = nil
			} else {
				arguments[i].Column = names[0]
			}
		}
		if function == nil {
			all = append(all, remark(o, t.slot(), fmt.Sprintf("A filter or mask of %v needs a function or column that was dropped.", o)))
		} else {
			all = append(all, maskRule(o, t, function, arguments))
		}
	}
	return all, nil
}

func declaredMask(ctx context.Context, r *reader, statement syntax.Statement) ([]*rule, error) {
	s, ok := statement.(*syntax.SetRule)
	if !ok || s.Call == nil {
		return nil, nil
	}
	on, err := r.object(ctx, policy.Share, acl.Table, s.Table)
	if err != nil {
		return nil, err
	}
	function, err := r.function(ctx, s.Call.Function)
	if err != nil {
		return nil, err
	}
	return one(maskRule(on, declaredTarget(s), function, declaredArguments(s.Call)))
}

// function names the function of a filter, mask or policy. Outside the file's scope it is not looked up: whoever
// manages a rule sees its function's name, and setting the rule checks the rest.
func (r *reader) function(ctx context.Context, name syntax.Name) (*catalog.Object, error) {
	path, err := fullName(r.session, acl.Function, name)
	if err != nil {
		return nil, err
	}
	if function := unstored(acl.Function, path); !r.file.scope.covers(function) {
		return function, nil
	}
	return r.object(ctx, policy.See, acl.Function, name)
}

// liftRule says that a copy does not keep the masks or row filters that it inherits on a target.
func liftRule(on *catalog.Object, t target) *rule {
	return &rule{on: on, slot: "un" + t.slot(), put: t.statement(on, "DROP"), remove: t.statement(on, "INHERIT")}
}

// inherits reports whether a copy has an inherited rule on the column with a key or, for "", on its rows.
func (s *state) inherits(ctx context.Context, table *catalog.Object, key string) (bool, error) {
	inherited, err := catalog.InheritedRules(ctx, s.request.DB(), table, "")
	return slices.ContainsFunc(inherited, func(r catalog.InheritedRule) bool { return r.Column == key }), err
}

// liftMatters reports whether any rule would reach a copy's column or rows but for a lift. If none would, no statement
// can make that lift elsewhere.
func (s *state) liftMatters(ctx context.Context, table *catalog.Object, key string) (bool, error) {
	due, err := catalog.UnliftedRules(ctx, s.request.DB(), table)
	if err != nil || slices.ContainsFunc(due, func(r catalog.InheritedRule) bool { return r.Column == key }) {
		return true, err
	}
	return s.request.MayInheritFromOperator(ctx, table)
}

func storedLifts(ctx context.Context, s *state, o *catalog.Object) (all []*rule, err error) {
	for _, at := range s.lifts[o.ID] {
		t, ok, err := s.storedTarget(ctx, at)
		if err != nil {
			return nil, err
		} else if !ok {
			continue
		}
		if matters, err := s.liftMatters(ctx, o, at.Column); err != nil {
			return nil, err
		} else if !matters {
			continue
		}
		r := liftRule(o, t)
		// DROP would lift the remaining rules too.
		if partly, err := s.inherits(ctx, o, at.Column); err != nil {
			return nil, err
		} else if partly {
			r = remark(o, r.slot, fmt.Sprintf("Some of the rules that %s inherits are lifted.", syntax.Name(slices.Concat(o.Path(), t))))
		}
		all = append(all, r)
	}
	return all, nil
}

func declaredLift(ctx context.Context, r *reader, statement syntax.Statement) ([]*rule, error) {
	s, ok := statement.(*syntax.SetRule)
	if !ok || s.Call != nil {
		return nil, nil
	}
	if err := r.requireScope(); err != nil {
		return nil, err
	}
	on, err := r.object(ctx, policy.Share, acl.Table, s.Table)
	if err != nil {
		return nil, err
	}
	t, key := declaredTarget(s), ""
	if t != nil {
		shape, err := r.shape(ctx, on)
		if err != nil {
			return nil, err
		}
		i, err := shape.Find(t[0])
		if err != nil {
			return nil, err
		}
		key = shape.Keys[i]
	}
	lift := liftRule(on, t)
	inherits, err := r.inherits(ctx, on, key)
	if err == nil && !inherits {
		inherits, err = r.request.MayInheritFromOperator(ctx, on)
	}
	// A rule that reaches the copy after the others were lifted stays.
	lift.met = !inherits || slices.Contains(r.lifts[on.ID], catalog.Place{Object: on.ID, Column: key})
	lift.clears = t.slot()
	return []*rule{lift}, err
}

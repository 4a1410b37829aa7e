package dml

import (
	"slices"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// assignments gives the columns that a clause sets, and a value for each.
func (l *lowering) assignments(c syntax.MergeClause) (places []int, values []syntax.Expr, err error) {
	set, err := l.spelledOut(c)
	if err != nil {
		return nil, nil, at(c.Pos, err)
	}
	byColumn := map[int][]syntax.Assignment{}
	for _, a := range set {
		a.Column = l.unqualified(a.Column)
		place, err := l.column(a)
		if err != nil {
			return nil, nil, at(a.Pos, err)
		}
		if f := l.shape.fields[place]; computed(f) && syntax.IsDefault(a.Value) && len(set) > 1 {
			continue
		}
		if a.Column = a.Column[1:]; len(a.Column) > 0 && c.Verb == "INSERT" {
			return nil, nil, at(a.Pos, fault.New(fault.Invalid, "INSERT takes whole columns, not their fields"))
		}
		if byColumn[place] = append(byColumn[place], a); len(byColumn[place]) == 1 {
			places = append(places, place)
		}
	}
	for _, place := range places {
		f := l.shape.fields[place]
		value, err := assigned(&syntax.Ident{Pos: c.Pos, Name: append(slices.Clip(l.targetName), f.Name)}, f, byColumn[place])
		if err != nil {
			return nil, nil, at(byColumn[place][0].Pos, err)
		}
		values = append(values, value)
	}
	return places, values, nil
}

func at(pos syntax.Pos, err error) error { return fault.From(err).At(pos.Line, pos.Column) }

// spelledOut returns a clause's assignments, expanding a * or an INSERT without a column list.
func (l *lowering) spelledOut(c syntax.MergeClause) (set []syntax.Assignment, err error) {
	if c.Verb == "INSERT" && !c.Star && c.Set[0].Column == nil {
		if len(c.Set) != len(l.shape.fields) {
			return nil, fault.New(fault.Invalid,
				"the table takes %d columns and INSERT gives %d; list the columns to fill", len(l.shape.fields), len(c.Set))
		}
		for i, a := range c.Set {
			a.Column = syntax.Name{l.shape.fields[i].Name}
			set = append(set, a)
		}
		return set, nil
	}
	if !c.Star {
		return c.Set, nil
	}
	excepted := func(name string) bool {
		return slices.ContainsFunc(c.Except, func(other string) bool { return strings.EqualFold(name, other) })
	}
	source := l.sourceType()
	for _, name := range c.Except {
		if _, err := tablewrite.Column(l.shape.fields, name); err != nil && source.FieldIndex(name) < 0 {
			return nil, err
		}
	}
	for _, f := range source.Fields {
		if l.Evolve && !excepted(f.Name) {
			if _, err := l.shape.receive(f); err != nil {
				return nil, err
			}
		}
	}
	for _, f := range l.shape.fields {
		switch {
		case excepted(f.Name), c.Verb == "UPDATE" && f.Text(tables.IdentityStartKey) != "":
		case source.FieldIndex(f.Name) >= 0:
			value := &syntax.Ident{Pos: c.Pos, Name: append(slices.Clip(l.sourceName), f.Name)}
			set = append(set, syntax.Assignment{Pos: c.Pos, Column: syntax.Name{f.Name}, Value: value})
		case !l.Evolve && !computed(f):
			return nil, fault.New(fault.Invalid, "* needs a source column for %s; list the columns, or use * EXCEPT", personal.Of(f.Name))
		}
	}
	if set == nil {
		return nil, fault.New(fault.Invalid, "* finds no column that the source and the table share")
	}
	return set, nil
}

// unqualified removes the target table's name or alias from the front of a column's name.
func (l *lowering) unqualified(name syntax.Name) syntax.Name {
	for n := min(len(l.targetName), len(name)-1); n > 0; n-- {
		_, err := tablewrite.Column(l.shape.fields, name[n])
		if slices.EqualFunc(l.targetName[len(l.targetName)-n:], name[:n], strings.EqualFold) && (err == nil || l.Evolve) {
			return name[n:]
		}
	}
	return name
}

// column returns the index of an assignment's column. With schema evolution, a missing column is added if it is set
// directly from the source column of the same name.
func (l *lowering) column(a syntax.Assignment) (int, error) {
	if value, ok := a.Value.(*syntax.Ident); ok && l.Evolve && len(a.Column) == 1 && strings.EqualFold(value.Name.Last(), a.Column[0]) {
		if i := l.sourceType().FieldIndex(a.Column[0]); i >= 0 {
			return l.shape.receive(l.sourceType().Fields[i])
		}
	}
	return tablewrite.Column(l.shape.fields, a.Column[0])
}

// assigned is a field's new value, given assignments whose columns are paths
// inside it.
func assigned(old syntax.Expr, f lakehouse.Field, set []syntax.Assignment) (syntax.Expr, error) {
	switch whole := slices.ContainsFunc(set, func(a syntax.Assignment) bool { return len(a.Column) == 0 }); {
	case len(set) == 0:
		return old, nil
	case whole && len(set) > 1:
		return nil, fault.New(fault.Invalid, "%s is given two values", personal.Of(f.Name))
	case whole:
		return storable(set[0].Value, f)
	}
	inside := make([][]syntax.Assignment, len(f.Type.Fields))
	for _, a := range set {
		i, err := tablewrite.Column(f.Type.Fields, a.Column[0])
		if err != nil {
			return nil, err
		}
		a.Column = a.Column[1:]
		inside[i] = append(inside[i], a)
	}
	var args []syntax.Expr
	for i, sub := range f.Type.Fields {
		value, err := assigned(&syntax.Field{Pos: old.Position(), Value: old, Name: sub.Name}, sub, inside[i])
		if err != nil {
			return nil, err
		}
		if len(inside[i]) == 0 {
			value = &syntax.Operator{Pos: old.Position(), Op: plan.KeptInPlace, Args: []syntax.Expr{value}}
		}
		args = append(args, text(sub.Name), value)
	}
	return call("named_struct", args...), nil
}

func (l *lowering) sourceType() types.Type { return types.StructOf(l.sourceRows.Fields()...) }

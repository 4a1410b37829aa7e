package bind

import (
	"slices"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

// binding is what a name stands for: a column, an alias or a parameter.
type binding struct {
	table  syntax.Name
	name   string
	value  plan.Expr
	hidden bool
	// byNameOnly is as in Column.
	byNameOnly bool
	// merged is set on the two sides of a USING column, which need a qualifier.
	merged bool
}

// scope holds the names visible at one level of a query. A name that is not found is looked up in outer.
type scope struct {
	bindings []binding
	outer    *scope
	// outputs marks a select list's names, which an aggregate's arguments look past.
	outputs bool
	// boundary marks the edge of a query: outer belongs to an enclosing one.
	boundary bool
	windows  map[string]*syntax.Window
}

func (s *scope) add(table syntax.Name, columns ...*plan.Column) {
	for _, c := range columns {
		s.bindings = append(s.bindings, binding{table: table, name: c.Name, value: ref(c)})
	}
}

func (b binding) in(qualifier syntax.Name) bool {
	if len(qualifier) == 0 {
		return !b.merged
	}
	extra := len(b.table) - len(qualifier)
	return extra >= 0 && slices.EqualFunc(b.table[extra:], qualifier, strings.EqualFold)
}

// visible is what qualifier.* stands for.
func visible(bindings []binding, qualifier syntax.Name) []binding {
	return slices.DeleteFunc(slices.Clone(bindings), func(b binding) bool { return b.hidden || b.byNameOnly || !b.in(qualifier) })
}

// find returns the binding that name starts with, and the fields that follow it.
func (e env) find(at syntax.Node, bindings []binding, name syntax.Name, hidden bool) (found *binding, fields []string) {
	for n := min(len(name)-1, 3); n >= 0; n-- {
		for i := range bindings {
			b := &bindings[i]
			if b.hidden != hidden || !strings.EqualFold(b.name, name[n]) || !b.in(name[:n]) {
				continue
			}
			if found != nil && !plan.Same(found.value, b.value) {
				e.invalid(at, "[AMBIGUOUS_REFERENCE] %s could mean more than one column; qualify it", personal.Of(name.String()))
			}
			found = b
		}
		if found != nil {
			return found, name[n+1:]
		}
	}
	return nil, nil
}

// lookup returns nil if name is in no scope.
func (e env) lookup(at syntax.Node, s *scope, name syntax.Name, hidden bool) plan.Expr {
	for crossed := false; s != nil; s, crossed = s.outer, crossed || s.boundary {
		b, fields := e.find(at, s.bindings, name, hidden)
		if b == nil {
			continue
		}
		if crossed && summarizes(b.value) {
			e.unsupported(at, "passing an aggregate or a window function into a subquery")
		}
		if !s.outputs && plan.IsVolatile(b.value) {
			e.unsupported(at, "reusing a random value by name in the query that computes it")
		}
		value := b.value
		for _, field := range fields {
			value = e.field(at, value, field)
		}
		return value
	}
	return nil
}

func summarizes(x plan.Expr) bool {
	return plan.Has[*plan.AggregateCall](x) || plan.Has[*plan.WindowCall](x)
}

func (e env) unresolved(at syntax.Node, s *scope, name syntax.Name) {
	var known []string
	for ; s != nil && e.nesting == 0; s = s.outer { // a definition's columns are not the caller's to see
		for _, b := range visible(s.bindings, nil) {
			if quoted := types.QuoteName(b.name); len(known) < 12 && !slices.Contains(known, quoted) {
				known = append(known, quoted)
			}
		}
	}
	hint := ""
	if len(known) > 0 {
		hint = "; there are " + strings.Join(known, ", ")
	}
	e.fail(at, fault.NotFound, "[UNRESOLVED_COLUMN] there is no column %s%s", personal.Of(name.String()), personal.Of(hint))
}

// star expands *, t.* or s.* over the columns of the nearest FROM clause.
func (e env) star(star *syntax.Star, s *scope) []binding {
	for s != nil && !s.boundary && s.outer != nil {
		s = s.outer
	}
	if s == nil {
		s = &scope{}
	}
	all := visible(s.bindings, star.Qualifier)
	if len(all) == 0 && star.Qualifier == nil {
		e.invalid(star, "* has no columns to stand for")
	}
	if len(all) == 0 {
		all = e.fields(star, e.expr(&syntax.Ident{Pos: star.Pos, Name: star.Qualifier}, s))
	}
	for i := range all {
		all[i].merged = false
	}
	for _, name := range star.Except {
		all = e.without(star, all, name)
	}
	return all
}

func (e env) fields(at syntax.Node, value plan.Expr) (all []binding) {
	if value.Type().Kind != types.KindStruct {
		e.invalid(at, "only a table or a struct has fields to expand, not %s", value.Type().Kind)
	}
	for i, f := range value.Type().Fields {
		all = append(all, binding{name: f.Name, value: e.apply(at, ".", value, literal(int64(i), types.Int))})
	}
	return all
}

func (e env) without(at syntax.Node, all []binding, name syntax.Name) []binding {
	b, fields := e.find(at, all, name, false)
	if b == nil {
		e.unresolved(at, &scope{bindings: all}, name)
	}
	if len(fields) == 0 {
		value := b.value
		return slices.DeleteFunc(all, func(other binding) bool { return other.value == value })
	}
	b.value = e.structOf(at, e.without(at, e.fields(at, b.value), fields))
	return all
}

func (e env) structOf(at syntax.Node, fields []binding) plan.Expr {
	var args []plan.Expr
	for _, f := range fields {
		args = append(args, literal(f.name, types.String), f.value)
	}
	return e.apply(at, "named_struct", args...)
}

package bind

import (
	"slices"
	"strings"
	"sync/atomic"

	"github.com/govd/govd/internal/sql/functions"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

// source is a bound FROM clause, or a part of one.
type source struct {
	node     plan.Node
	bindings []binding
}

func sourceOf(node plan.Node, table syntax.Name, columns []*plan.Column) source {
	var s scope
	s.add(table, columns...)
	return source{node, s.bindings}
}

func (r source) scope(outer *scope) *scope {
	return &scope{bindings: r.bindings, outer: outer, boundary: true}
}

// scans gives each table scan a number. It is global, since plans from different binders may be combined.
var scans atomic.Int64

func (e env) relation(x syntax.Relation, outer *scope) source {
	e.relations++
	e.spend(x, 1)
	switch x := x.(type) {
	case *syntax.Table:
		if c := e.ctes.find(x.Name); c != nil {
			if x.AsOf != nil {
				e.invalid(x, "a CTE has no older versions")
			}
			return e.useCTE(x, c)
		}
		r, err := e.names.Relation(e.ctx, x.Name, e.asOf(x.AsOf))
		e.check(x, err)
		return e.resolved(x, x.Name, r)
	case *syntax.TableFunction:
		return e.tableFunction(x, outer)
	case *syntax.Derived:
		q := e.query(x.Query, outer)
		return sourceOf(q.Root, nil, q.Columns)
	case *syntax.Aliased:
		r := e.relation(x.Input, outer)
		return source{r.node, e.rename(x, r.bindings, x.Alias, x.Columns)}
	case *syntax.Join:
		return e.join(x, outer)
	case *syntax.LateralView:
		return e.lateralView(x, outer)
	case *syntax.Pivot:
		return e.pivot(x, outer)
	default:
		return e.unpivot(x.(*syntax.Unpivot), outer)
	}
}

func (e env) rename(at syntax.Node, bindings []binding, table string, names []string) []binding {
	if n := len(visible(bindings, nil)); names != nil && len(names) != n {
		e.invalid(at, "%d names are given for %d columns", len(names), n)
	}
	e.naming.choose(names...)
	bindings = slices.DeleteFunc(slices.Clone(bindings), func(b binding) bool { return b.merged })
	for i := range bindings {
		if bindings[i].table = (syntax.Name{table}); len(names) > 0 && !bindings[i].hidden && !bindings[i].byNameOnly {
			bindings[i].name, names = names[0], names[1:]
		}
	}
	return bindings
}

// materialize gives a column to each binding that is an expression, so that an
// outer join above makes it NULL and a subquery can refer to it.
func (e env) materialize(r source) source {
	var items []plan.Item
	bindings := slices.Clone(r.bindings)
	for i, b := range bindings {
		if _, ok := b.value.(*plan.Ref); !ok {
			items = append(items, define(b.name, b.value))
			bindings[i].value = ref(items[len(items)-1].Column)
		}
	}
	return source{extend(r.node, items...), bindings}
}

// resolved builds a table or a view, behind its filters and masks.
func (e env) resolved(at syntax.Node, written syntax.Name, r *Relation) source {
	name := r.Name
	if name == nil {
		name = written
	}
	raw := e.unguarded(at, r)
	result := sourceOf(raw.Root, name, raw.Columns)
	for i, c := range r.Columns {
		result.bindings[i].hidden, result.bindings[i].byNameOnly = c.Hidden, c.ByNameOnly
		e.naming.choose(c.Name)
	}
	rawScope := &scope{bindings: slices.Clone(result.bindings)}
	guarded := r.View != nil && !passesThrough(raw.Root)
	ruled := r.View == nil
	for _, rule := range r.Filters {
		// A filter that lets this caller see everything needs no fence.
		if cond := e.inside(at, rule.Resolver).condition(rule.Expr, rawScope, "a row filter"); functions.ValueOf(cond) != true {
			if rule.Fenced && guarded {
				result.node = e.fence(result.node, ruled)
			}
			result.node, guarded = &plan.Filter{Input: result.node, Cond: cond, Infallible: rule.Infallible}, true
		}
	}
	if guarded && slices.ContainsFunc(r.Columns, func(c Column) bool {
		return c.Mask != nil && c.Mask.Fenced || c.PartialMasks != nil || c.FieldMasks != nil
	}) {
		result.node = e.fence(result.node, ruled)
	}
	items := plan.Keep(raw.Columns)
	for i, c := range r.Columns {
		if !c.Masked() {
			continue
		}
		value, partials := items[i].Expr, c.PartialMasks
		if c.Mask != nil {
			inner := e.inside(at, c.Mask.Resolver)
			value = inner.cast(at, inner.rowExpr(c.Mask.Expr, rawScope, "a mask"), raw.Columns[i].Type)
		}
		if c.Mask != nil || partials != nil {
			// A field mask would run on the values that these hide, and its errors could show them.
			for _, m := range slices.Backward(c.FieldMasks) {
				partials = slices.Insert(slices.Clip(partials), 0, m.PartialMask)
			}
		} else {
			var masked *plan.Column
			result.node, masked, partials = e.maskFields(at, c.FieldMasks, rawScope, result.node, raw.Columns[i])
			if value = ref(masked); partials == nil && masked != raw.Columns[i] {
				items[i], result.bindings[i].value, guarded = plan.Keep([]*plan.Column{masked})[0], value, true
				continue
			}
		}
		for _, partial := range partials {
			value = e.behind(at, partial, rawScope, value)
		}
		altered := !plan.Same(value, items[i].Expr)
		guarded = guarded || altered
		items[i] = define(raw.Columns[i].Name, value)
		// Whatever the mask returns, the result's lineage includes the masked column.
		own := plan.Trace(raw.Columns[i].Lineage, func(o *plan.Origin) { o.Flow = max(o.Flow, plan.Derived) })
		own = slices.DeleteFunc(own, func(o plan.Origin) bool {
			return slices.ContainsFunc(items[i].Column.Lineage, func(p plan.Origin) bool { return p.ID == o.ID })
		})
		items[i].Column.Lineage = plan.Trace(plan.Merge(items[i].Column.Lineage, own),
			func(o *plan.Origin) { o.Masked, o.Altered, o.MaskedAt = true, o.Altered || altered, nil })
		result.bindings[i].value = ref(items[i].Column)
	}
	if slices.ContainsFunc(r.Columns, Column.Masked) {
		result.node = &plan.Project{Input: result.node, Items: items}
	}
	if guarded {
		result.node = e.fence(result.node, ruled)
	}
	return result
}

// Masked reports whether the column has a mask of any kind.
func (c Column) Masked() bool { return c.Mask != nil || c.PartialMasks != nil || c.FieldMasks != nil }

func (e env) fence(n plan.Node, rules bool) plan.Node {
	if e.unfenced {
		return n
	}
	return &plan.Fence{Input: n, Rules: rules}
}

// passesThrough reports whether n only picks columns from input that is raw or already fenced.
func passesThrough(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Scan, *plan.Rows, *plan.Fence:
		return true
	case *plan.Project:
		return passesThrough(n.Input) && !slices.ContainsFunc(n.Items, func(item plan.Item) bool {
			_, plain := item.Expr.(*plan.Ref)
			return !plain
		})
	}
	return false
}

func (e env) unguarded(at syntax.Node, r *Relation) *plan.Query {
	scan := int(scans.Add(1))
	origin := func(c Column) []plan.Origin {
		if c.Origin == nil {
			return nil
		}
		return []plan.Origin{{ID: c.Origin, Scan: scan}}
	}
	var q *plan.Query
	switch {
	case r.View != nil:
		q = e.inside(at, r.View.Resolver).query(r.View.Query, nil)
	case r.Plan != nil:
		again := e.shared[r.Plan] != nil
		if !again {
			e.shared[r.Plan] = &plan.Shared{Query: r.Plan}
		}
		q = use(e.shared[r.Plan], again)
	default:
		columns := make([]*plan.Column, len(r.Columns))
		for i, c := range r.Columns {
			columns[i] = &plan.Column{Name: c.Name, Type: c.Type, Lineage: origin(c)}
		}
		if r.Source != nil {
			return &plan.Query{Root: &plan.Scan{Source: r.Source, Columns: columns, Ordinals: sequence(len(columns))}, Columns: columns}
		}
		return &plan.Query{Root: &plan.Rows{Columns: columns, Ordinals: sequence(len(columns)), Values: e.rows(at, r)}, Columns: columns}
	}
	if r.Columns == nil {
		return q
	}
	if len(r.Columns) != len(q.Columns) {
		e.invalid(at, "the view was made with %d columns, but its query now gives %d; create it again", len(r.Columns), len(q.Columns))
	}
	items := make([]plan.Item, len(r.Columns))
	for i, c := range r.Columns {
		value := ref(q.Columns[i])
		if c.Type.Kind != types.KindNull {
			value = e.cast(at, value, c.Type)
		}
		if items[i] = define(c.Name, value); c.Name == "" {
			items[i].Column.Name = q.Columns[i].Name
		}
		items[i].Column.Lineage = plan.Merge(items[i].Column.Lineage, origin(c))
	}
	return project(q.Root, items)
}

// use reads a shared query. From its second use on, its scans get new numbers,
// since the rows of two uses have nothing to do with each other.
func use(shared *plan.Shared, again bool) *plan.Query {
	renumbered := map[int]int{}
	columns := make([]*plan.Column, len(shared.Query.Columns))
	for i, c := range shared.Query.Columns {
		columns[i] = &plan.Column{Name: c.Name, Type: c.Type, Lineage: plan.Trace(c.Lineage, func(o *plan.Origin) {
			if again && renumbered[o.Scan] == 0 {
				renumbered[o.Scan] = int(scans.Add(1))
			}
			if again {
				o.Scan = renumbered[o.Scan]
			}
		})}
	}
	return &plan.Query{Root: &plan.Use{Shared: shared, Columns: columns, Ordinals: sequence(len(columns))}, Columns: columns}
}

func isLateral(x syntax.Relation) bool {
	switch x := x.(type) {
	case *syntax.Aliased:
		return isLateral(x.Input)
	case *syntax.Derived:
		return x.Lateral
	}
	_, call := x.(*syntax.TableFunction)
	return call
}

func (e env) join(x *syntax.Join, outer *scope) source {
	left, rightScope := e.relation(x.Left, outer), outer
	if isLateral(x.Right) {
		rightScope = left.scope(outer)
	}
	right := e.relation(x.Right, rightScope)
	j := &plan.Join{Kind: x.Kind, Left: left.node, Right: right.node}
	if isLateral(x.Right) {
		available := left.node.Outputs()
		j.Lateral = slices.ContainsFunc(plan.Free(right.node), func(c *plan.Column) bool { return slices.Contains(available, c) })
	}
	if j.Lateral && x.Kind != "INNER" && x.Kind != "LEFT" {
		e.unsupported(x, "a lateral "+x.Kind+" JOIN")
	}
	both := source{j, slices.Concat(left.bindings, right.bindings)}
	using := x.Using
	if x.Natural {
		for _, l := range visible(left.bindings, nil) {
			if slices.ContainsFunc(visible(right.bindings, nil), func(r binding) bool { return strings.EqualFold(l.name, r.name) }) {
				using = append(using, l.name)
			}
		}
	}
	var merged []binding
	if x.On != nil {
		j.On = e.condition(x.On, both.scope(outer), "a join condition")
	} else if using != nil {
		j.On, merged = e.using(x, using, both.bindings[:len(left.bindings)], both.bindings[len(left.bindings):])
	}
	if x.Kind == "SEMI" || x.Kind == "ANTI" {
		both.bindings = both.bindings[:len(left.bindings)]
	}
	if merged == nil {
		return both
	}
	return e.materialize(source{j, slices.Concat(merged, both.bindings)})
}

// using returns the condition of a USING join and its merged columns, and marks the originals.
func (e env) using(x *syntax.Join, names []string, left, right []binding) (plan.Expr, []binding) {
	var conds []plan.Expr
	var merged []binding
	for _, name := range names {
		side := func(bindings []binding) *binding {
			b, _ := e.find(x, bindings, syntax.Name{name}, false)
			if b == nil {
				e.unresolved(x, &scope{bindings: bindings}, syntax.Name{name})
			} else {
				b.merged = true
			}
			return b
		}
		l, r := side(left), side(right)
		conds = append(conds, e.apply(x, "=", l.value, r.value))
		value := l.value
		switch x.Kind {
		case "RIGHT":
			value = r.value
		case "FULL":
			value = functions.WithFlow(e.apply(x, "coalesce", l.value, r.value), plan.Copied)
		}
		merged = append(merged, binding{name: l.name, value: value})
	}
	return e.apply(x, "and", conds...), merged
}

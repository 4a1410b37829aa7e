package plan

import (
	"reflect"
	"slices"
)

// MapOperands returns a copy of e with f applied to each direct operand. A
// subquery's plan is not an operand.
func MapOperands(e Expr, f func(Expr) Expr) Expr {
	each := func(exprs []Expr) []Expr {
		exprs = slices.Clone(exprs)
		for i := range exprs {
			exprs[i] = f(exprs[i])
		}
		return exprs
	}
	keys := func(order []SortKey) []SortKey {
		order = slices.Clone(order)
		for i := range order {
			order[i].Expr = f(order[i].Expr)
		}
		return order
	}
	call := func(c Call) *Call {
		c.Args = each(c.Args)
		return &c
	}
	switch e := e.(type) {
	case *Call:
		return call(*e)
	case *Keyed:
		return &Keyed{e.Step, f(e.Arg), e.Apply, e.Digest}
	case *GoCall:
		return &GoCall{e.Func, each(e.Args)}
	case *Lambda:
		return &Lambda{e.Params, f(e.Body)}
	case *Subquery:
		return &Subquery{e.Query, e.Exists, each(e.In), e.Outer}
	case *AggregateCall:
		a := &AggregateCall{Call: call(*e.Call), Distinct: e.Distinct, Order: keys(e.Order)}
		if e.Filter != nil {
			a.Filter = f(e.Filter)
		}
		return a
	case *WindowCall:
		return &WindowCall{call(*e.Call), e.IgnoreNulls, each(e.Partition), keys(e.Order), e.Frame}
	}
	return e
}

func operands(e Expr) (all []Expr) {
	if c, ok := e.(*Call); ok {
		return c.Args
	}
	MapOperands(e, func(operand Expr) Expr {
		all = append(all, operand)
		return operand
	})
	return all
}

// Any reports whether test holds for e or any part of it outside subqueries' plans.
func Any(e Expr, test func(Expr) bool) bool {
	return test(e) || slices.ContainsFunc(operands(e), func(operand Expr) bool { return Any(operand, test) })
}

// Has reports whether e holds a node of type T outside subqueries' plans.
func Has[T Expr](e Expr) bool {
	return Any(e, func(e Expr) bool {
		_, ok := e.(T)
		return ok
	})
}

// IsVolatile reports whether evaluating e twice may give two values.
func IsVolatile(e Expr) bool {
	return Any(e, func(e Expr) bool {
		c, ok := e.(*Call)
		return ok && c.Volatile
	})
}

// IsRandom reports whether e, or a subquery in it, draws a random value.
func IsRandom(e Expr) (found bool) {
	visitor{expr: func(e Expr) {
		c, ok := e.(*Call)
		found = found || ok && c.Volatile && c.Name != "raise_error"
	}}.walkExpr(e)
	return found
}

// IsRandom reports whether any part of q draws a random value.
func (q *Query) IsRandom() bool {
	prepared := Prepare(q)
	parts := []*Query{prepared.Query}
	for _, shared := range prepared.Shared {
		parts = append(parts, shared.Query, shared.Step)
	}
	return slices.ContainsFunc(parts, func(part *Query) bool { return part != nil && IsRandom(&Subquery{Query: part}) })
}

// Repeatable reports whether n is so plain that computing it twice must give the
// same rows: it only filters and joins files, and withholds nothing.
func Repeatable(n Node) bool {
	plain := true
	visitor{
		node: func(n Node) {
			switch n.(type) {
			case *Scan, *Filter, *Project, *Join:
			default:
				plain = false
			}
		},
		expr: func(e Expr) {
			switch e := e.(type) {
			case *Ref, *Literal:
			case *Call:
				plain = plain && !e.Volatile && e.DuckDB != ""
			default:
				plain = false
			}
		},
	}.walk(n)
	return plain
}

// Size counts the nodes of e as an engine would be given them.
func Size(e Expr) (n int) {
	visitor{expr: func(Expr) { n++ }}.walkExpr(e)
	return n
}

// visitor walks nodes and expressions, into subqueries but not into what is Shared.
type visitor struct {
	node func(Node)
	expr func(Expr)
}

func (v visitor) walkExpr(e Expr) {
	if e == nil {
		return
	}
	if v.expr != nil {
		v.expr(e)
	}
	if s, ok := e.(*Subquery); ok {
		v.walk(s.Query.Root)
	}
	for _, operand := range operands(e) {
		v.walkExpr(operand)
	}
}

func (v visitor) walk(n Node) {
	if v.node != nil {
		v.node(n)
	}
	input := InputOf(n)
	var items []Item
	switch n := n.(type) {
	case *Project:
		items = n.Items
	case *Aggregate:
		items = n.Items
	case *Windows:
		items = n.Items
	case *Filter:
		items = []Item{{Expr: n.Cond}}
	case *Explode:
		items = []Item{{Expr: n.Array}}
	case *Join:
		v.walk(n.Left)
		input, items = n.Right, []Item{{Expr: n.On}}
	case *SetOp:
		for _, q := range n.Inputs {
			v.walk(q.Root)
		}
	}
	for _, item := range items {
		v.walkExpr(item.Expr)
	}
	if input != nil {
		v.walk(input)
	}
}

// InputOf is the input of a node that has just one, or else nil.
func InputOf(n Node) Node {
	switch n := n.(type) {
	case *Project:
		return n.Input
	case *Aggregate:
		return n.Input
	case *Windows:
		return n.Input
	case *Filter:
		return n.Input
	case *Explode:
		return n.Input
	case *Fence:
		return n.Input
	case *Distinct:
		return n.Input
	case *Sort:
		return n.Input
	case *Limit:
		return n.Input
	}
	return nil
}

// Free lists the columns that n uses but does not define: those of an enclosing query.
func Free(n Node) []*Column {
	var used []*Column
	settled := map[*Column]bool{}
	settle := func(columns ...*Column) {
		for _, c := range columns {
			settled[c] = true
		}
	}
	visitor{
		node: func(n Node) { settle(n.Outputs()...) },
		expr: func(e Expr) {
			switch e := e.(type) {
			case *Ref:
				used = append(used, e.Column)
			case *Lambda:
				settle(e.Params...)
			}
		},
	}.walk(n)
	return slices.DeleteFunc(used, func(c *Column) bool {
		defer settle(c)
		return settled[c]
	})
}

// Same reports whether a and b always have the same value.
func Same(a, b Expr) bool { return same(a, b, nil) }

func same(a, b Expr, params map[*Column]*Column) bool {
	if a == b {
		return true
	}
	if reflect.TypeOf(a) != reflect.TypeOf(b) {
		return false
	}
	sameCall := func(a, b *Call) bool {
		return a.Name == b.Name && a.DuckDB == b.DuckDB && len(a.Args) == len(b.Args) && a.Of.Equal(b.Of) && !a.Volatile
	}
	sameOrder := func(a, b []SortKey) bool {
		return slices.EqualFunc(a, b, func(a, b SortKey) bool { return a.Desc == b.Desc && a.NullsFirst == b.NullsFirst })
	}
	var alike bool
	switch a := a.(type) {
	case *Ref:
		return a.Column == b.(*Ref).Column || params[a.Column] == b.(*Ref).Column
	case *Literal:
		return a.Of.Equal(b.Type()) && reflect.DeepEqual(a.Value, b.(*Literal).Value)
	case *Call:
		alike = sameCall(a, b.(*Call))
	case *Keyed:
		alike = a.Step == b.(*Keyed).Step
	case *GoCall:
		alike = a.Func == b.(*GoCall).Func
	case *Subquery:
		alike = a.Query == b.(*Subquery).Query
	case *AggregateCall:
		b := b.(*AggregateCall)
		alike = sameCall(a.Call, b.Call) && a.Distinct == b.Distinct && sameOrder(a.Order, b.Order)
	case *WindowCall:
		b := b.(*WindowCall)
		alike = sameCall(a.Call, b.Call) && a.IgnoreNulls == b.IgnoreNulls && sameOrder(a.Order, b.Order) &&
			reflect.DeepEqual(a.Frame, b.Frame)
	case *Lambda:
		b := b.(*Lambda)
		if params == nil {
			params = map[*Column]*Column{}
		}
		for i := range min(len(a.Params), len(b.Params)) {
			params[a.Params[i]] = b.Params[i]
		}
		alike = len(a.Params) == len(b.Params)
	}
	return alike && slices.EqualFunc(operands(a), operands(b), func(a, b Expr) bool { return same(a, b, params) })
}

package syntax

import (
	"maps"
	"slices"
)

// Inspect calls visit for root and, wherever visit returns true, for the queries, relations and expressions inside
// it. Of statements it looks inside queries and those that define a view, a streaming table or a flow.
func Inspect(root Node, visit func(Node) bool) {
	if root != nil && visit(root) {
		var inside children
		inside.of(root)
		for _, child := range inside {
			Inspect(child, visit)
		}
	}
}

// children collects the nodes directly inside a node. An absent part is nil.
type children []Node

func (c *children) add(nodes ...Node) { *c = append(*c, nodes...) }

func addAll[N Node](c *children, nodes []N) {
	for _, n := range nodes {
		c.add(n)
	}
}

func (c *children) query(q *Query) {
	if q != nil {
		c.add(q)
	}
}

func (c *children) items(items []Item) {
	for _, item := range items {
		c.add(item.Expr)
	}
}

func (c *children) order(keys []Order) {
	for _, key := range keys {
		c.add(key.Expr)
	}
}

func (c *children) of(node Node) {
	switch n := node.(type) {
	case Expr:
		c.ofExpr(n)
	case Relation:
		c.ofRelation(n)
	case *Query:
		for _, cte := range n.With {
			c.add(cte.Query)
		}
		c.add(n.Body, n.Limit, n.Offset)
		c.order(n.Order)
	case *Select:
		c.items(n.Items)
		c.add(n.From, n.Where, n.Having, n.Qualify)
		if n.Group != nil {
			addAll(c, n.Group.Keys)
		}
		for _, name := range slices.Sorted(maps.Keys(n.Windows)) {
			c.add(n.Windows[name])
		}
	case *SetOp:
		addAll(c, n.Inputs)
	case *Values:
		addAll(c, slices.Concat(n.Rows...))
	case *Window:
		addAll(c, n.Partition)
		if c.order(n.Order); n.Frame != nil {
			c.add(n.Frame.Start.Offset, n.Frame.End.Offset)
		}
	case *CreateView:
		c.query(n.Query)
	case *CreateFlow:
		c.query(n.Query)
	case *CreateDataset:
		for _, e := range n.Expectations {
			c.add(e.Condition)
		}
		c.query(n.Query)
	}
}

func (c *children) ofExpr(e Expr) {
	switch n := e.(type) {
	case *Operator:
		addAll(c, n.Args)
	case *Call:
		addAll(c, n.Args)
		c.add(n.Filter)
		if c.order(n.Within); n.Over != nil {
			c.add(n.Over)
		}
	case *Case:
		c.add(n.Operand, n.Else)
		for _, when := range n.Whens {
			c.add(when.Cond, when.Then)
		}
	case *In:
		c.add(n.Value)
		addAll(c, n.List)
		c.query(n.Query)
	case *Subquery:
		c.add(n.Query)
	case *Index:
		c.add(n.Value, n.Index)
	case *Named:
		c.add(n.Value)
	case *Cast:
		c.add(n.Value)
	case *Field:
		c.add(n.Value)
	case *Lambda:
		c.add(n.Body)
	}
}

func (c *children) ofRelation(r Relation) {
	switch n := r.(type) {
	case *Table:
		if n.AsOf != nil {
			c.add(n.AsOf.Version, n.AsOf.Timestamp)
		}
	case *TableFunction:
		addAll(c, n.Args)
	case *Derived:
		c.add(n.Query)
	case *Aliased:
		c.add(n.Input)
	case *Join:
		c.add(n.Left, n.Right, n.On)
	case *LateralView:
		c.add(n.Input, n.Call)
	case *Pivot:
		c.add(n.Input)
		addAll(c, n.For)
		c.items(slices.Concat(n.Aggregates, n.Values))
	case *Unpivot:
		c.add(n.Input)
		c.items(n.Groups)
	}
}

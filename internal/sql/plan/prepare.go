package plan

import "slices"

// Prepared is a plan as an engine should run it: without unused columns, and
// with simple conditions copied down to its scans.
type Prepared struct {
	*Query
	// Shared are the queries still used more than once, each after those it uses.
	Shared []*Shared
	// Fenced reports whether the plan withholds anything from its reader. An
	// engine then keeps values out of its errors.
	Fenced bool
	// Reads are the origins of every stored column that the plan uses.
	Reads []Origin
}

// Reads lists the stored columns that q uses anywhere, its filters and masks included.
func (q *Query) Reads() []Origin { return Prepare(q).Reads }

// Prepare leaves q as it is, and returns a plan with the same rows.
func Prepare(q *Query) *Prepared {
	// Prepare twice if necessary: which fences must be isolated is known only once their unused columns are
	// pruned.
	isolated := map[*Fence]bool{}
	if prepared := prepare(q, isolated); len(isolated) == 0 {
		return prepared
	}
	return prepare(q, isolated)
}

func prepare(q *Query, isolated map[*Fence]bool) *Prepared {
	p := &preparer{needed: map[*Column]bool{}, uses: map[*Shared]int{}, copies: map[*Shared]*Shared{},
		wanted: map[*Shared]map[int]bool{}, isolated: isolated, failures: failures{}}
	p.countUses(q)
	p.Query = p.query(q, nil)
	for _, shared := range slices.Backward(p.order) { // so that all its users have said what they need
		prepared, ok := p.copies[shared]
		if !ok {
			continue
		}
		if shared.Step != nil {
			prepared.Step, prepared.Query = p.query(shared.Step, nil), p.query(shared.Query, nil)
		} else {
			// Columns keep their positions, so those that nobody wants become NULL.
			var items []Item
			for i, c := range shared.Query.Columns {
				if items = append(items, Item{c, &Literal{Of: c.Type}}); p.wanted[shared][i] {
					items[i].Expr, p.needed[c] = &Ref{c}, true
				}
			}
			prepared.Query = &Query{&Project{p.node(shared.Query.Root, nil), items}, shared.Query.Columns}
		}
		p.Shared = slices.Insert(p.Shared, 0, prepared)
	}
	return &p.Prepared
}

// preparer works from the top down, so a node is reached after all that use its columns.
type preparer struct {
	Prepared
	needed map[*Column]bool
	uses   map[*Shared]int
	order  []*Shared
	copies map[*Shared]*Shared
	wanted map[*Shared]map[int]bool

	isolated map[*Fence]bool
	failures failures
	// fenced is set beneath a Fence, and withheld where expressions there run on what the reader may not see.
	fenced, withheld bool
	// risks counts the expressions so far that can fail on something withheld.
	risks int
}

func (p *preparer) countUses(q *Query) {
	visitor{node: func(n Node) {
		use, ok := n.(*Use)
		if !ok {
			return
		}
		if p.uses[use.Shared]++; p.uses[use.Shared] == 1 {
			if p.countUses(use.Shared.Query); use.Shared.Step != nil {
				p.countUses(use.Shared.Step)
			}
			p.order = append(p.order, use.Shared)
		}
	}}.walk(q.Root)
}

func (p *preparer) need(columns ...*Column) {
	for _, c := range columns {
		p.needed[c] = true
	}
}

func (p *preparer) query(q *Query, below []test) *Query {
	p.need(q.Columns...)
	return &Query{p.node(q.Root, below), q.Columns}
}

func (p *preparer) expr(e Expr) Expr {
	if p.withheld && mayFail(e) {
		p.risks++
	}
	switch e := MapOperands(e, p.expr).(type) {
	case *Ref:
		p.need(e.Column)
		return e
	case *Subquery:
		if e.Exists {
			e.Query = &Query{Root: p.node(e.Query.Root, nil)}
		} else {
			e.Query = p.query(e.Query, nil)
		}
		return e
	default:
		return e
	}
}

func (p *preparer) items(items []Item) (kept []Item) {
	for _, item := range items {
		if p.needed[item.Column] {
			kept = append(kept, Item{item.Column, p.expr(item.Expr)})
		}
	}
	return kept
}

func (p *preparer) leaf(all []*Column, positions []int) (columns []*Column, ordinals []int) {
	for i, c := range all {
		if p.needed[c] {
			columns, ordinals = append(columns, c), append(ordinals, positions[i])
		}
	}
	return columns, ordinals
}

func (p *preparer) read(columns []*Column) {
	for _, c := range columns {
		p.Reads = append(p.Reads, c.Lineage...)
	}
}

// node prepares n. below are the tests being pushed down: only the rows of n that pass them matter.
func (p *preparer) node(n Node, below []test) Node {
	if p.fenced && !p.withheld && dropsRows(n) {
		p.withheld = true
		defer func() { p.withheld = false }()
	}
	switch n := n.(type) {
	case *Scan:
		return p.scan(n, below)
	case *Rows:
		rows := &Rows{Values: n.Values}
		rows.Columns, rows.Ordinals = p.leaf(n.Columns, n.Ordinals)
		p.read(rows.Columns)
		return rows
	case *Project:
		items := p.items(n.Items)
		return &Project{p.node(n.Input, carry(below, func(c *Column) *Column {
			if i := slices.IndexFunc(items, func(item Item) bool { return item.Column == c }); i >= 0 {
				if ref, ok := items[i].Expr.(*Ref); ok {
					return ref.Column
				}
			}
			return nil
		})), items}
	case *Filter:
		risks := p.risks
		cond := p.expr(n.Cond)
		if n.Infallible {
			p.risks = risks
		}
		return &Filter{p.node(n.Input, slices.Concat(below, tests(cond))), cond, n.Infallible}
	case *Fence:
		return p.fence(n, below)
	case *Join:
		return p.join(n, below)
	case *Aggregate:
		items := p.items(n.Items)
		if p.need(n.Keys...); n.Sets != nil {
			below = nil
		}
		return &Aggregate{p.node(n.Input, only(below, n.Keys)), n.Keys, n.Sets, items}
	case *Windows:
		items := p.items(n.Items)
		return &Windows{p.node(n.Input, nil), items}
	case *Explode:
		array := p.expr(n.Array)
		return &Explode{p.node(n.Input, below), array, n.Element, n.Position, n.Outer}
	case *Distinct:
		p.need(n.Outputs()...)
		return &Distinct{p.node(n.Input, below)}
	case *Sort:
		for _, key := range n.Keys {
			p.expr(key.Expr)
		}
		return &Sort{p.node(n.Input, below), n.Keys}
	case *Limit:
		return &Limit{p.node(n.Input, nil), n.Count, n.Offset}
	case *SetOp:
		return p.setOp(n, below)
	case *Use:
		return p.use(n, below)
	}
	return n
}

func dropsRows(n Node) bool {
	switch n := n.(type) {
	case *Filter, *Join, *Limit, *Explode:
		return true
	case *SetOp:
		return n.Op != "UNION"
	}
	return false
}

// fence pushes the tests below a Fence, unless an expression beneath it can fail on a hidden value. That can
// be any part of a filter or mask, or whatever a view computes before it drops rows.
func (p *preparer) fence(n *Fence, below []test) Node {
	p.Fenced, below = true, slices.Clone(below)
	if p.isolated[n] {
		below = nil
	}
	for i := range below {
		below[i].crossed = true
	}
	fenced, withheld, risks := p.fenced, p.withheld, p.risks
	p.fenced, p.withheld = true, withheld || n.Rules
	input := p.node(n.Input, below)
	if p.fenced, p.withheld = fenced, withheld; p.risks > risks {
		p.isolated[n] = true
	}
	return &Fence{Input: input, Rules: n.Rules, Isolated: p.isolated[n]}
}

func (p *preparer) scan(n *Scan, below []test) Node {
	scan := &Scan{Source: n.Source}
	var node Node = scan
	for _, t := range only(below, n.Columns) {
		scan.Conditions = append(scan.Conditions, Condition{n.Ordinals[slices.Index(n.Columns, t.column)], t.op, t.values})
		if t.crossed {
			node = &Filter{Input: node, Cond: p.expr(t.expr())}
		}
	}
	scan.Columns, scan.Ordinals = p.leaf(n.Columns, n.Ordinals)
	p.read(scan.Columns)
	return node
}

func (p *preparer) join(n *Join, below []test) Node {
	j := *n
	var on, left, right []test
	if n.On != nil {
		j.On = p.expr(n.On)
		on = tests(j.On)
	}
	switch n.Kind {
	case "INNER", "SEMI":
		left = slices.Concat(below, on)
		right = left
	case "LEFT", "ANTI":
		left, right = below, on
	case "RIGHT":
		left, right = on, below
	}
	j.Right = p.node(n.Right, only(right, n.Right.Outputs()))
	j.Left = p.node(n.Left, only(left, n.Left.Outputs()))
	return &j
}

func (p *preparer) setOp(n *SetOp, below []test) Node {
	if n.Op != "UNION" || !n.All {
		p.need(n.Columns...)
	}
	set := &SetOp{Op: n.Op, All: n.All}
	var positions []int
	for i, c := range n.Columns {
		if p.needed[c] {
			set.Columns, positions = append(set.Columns, c), append(positions, i)
		}
	}
	for _, input := range n.Inputs {
		narrowed := &Query{Root: input.Root}
		for _, i := range positions {
			narrowed.Columns = append(narrowed.Columns, input.Columns[i])
		}
		set.Inputs = append(set.Inputs, p.query(narrowed, carry(only(below, n.Columns), func(c *Column) *Column {
			return input.Columns[slices.Index(n.Columns, c)]
		})))
	}
	return set
}

func (p *preparer) use(n *Use, below []test) Node {
	if p.uses[n.Shared] == 1 {
		inline := &Project{Input: n.Shared.Query.Root}
		for i, c := range n.Columns {
			inline.Items = append(inline.Items, Item{c, &Ref{n.Shared.Query.Columns[n.Ordinals[i]]}})
		}
		return p.node(inline, below)
	}
	if p.fenced && p.failures.inShared(n.Shared) {
		p.risks++
	}
	if p.copies[n.Shared] == nil {
		p.copies[n.Shared], p.wanted[n.Shared] = &Shared{}, map[int]bool{}
	}
	use := &Use{Shared: p.copies[n.Shared]}
	use.Columns, use.Ordinals = p.leaf(n.Columns, n.Ordinals)
	for _, i := range use.Ordinals {
		p.wanted[n.Shared][i] = true
	}
	return use
}

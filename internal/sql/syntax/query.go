package syntax

import (
	"slices"
	"strings"

	"github.com/govd/govd/internal/fault"
)

// startsQuery reports whether a query's first keyword is next.
func (p *parser) startsQuery() bool {
	return p.is("SELECT") || p.isAny("WITH", "VALUES", "TABLE", "FROM") && !endsOperand(p.peekAt(1))
}

// queryAhead reports whether a query comes next, also one that opens with a
// parenthesis, as "(SELECT 1) UNION SELECT 2" does and "(SELECT 1) + 2" does not.
func (p *parser) queryAhead() bool {
	start := p.mark()
	defer p.rewind(start)
	open := 0
	for open <= MaxDepth && p.accept("(") {
		open++
	}
	if !p.startsQuery() {
		return false
	}
	for depth := open; open > 0 && p.peek().kind != tokEOF; {
		switch p.next().key {
		case "(":
			depth++
		case ")":
			if depth--; depth < open {
				if open = depth; !p.isAny(")", "UNION", "INTERSECT", "EXCEPT", "MINUS", "ORDER BY", "LIMIT") {
					return false
				}
			}
		}
	}
	return true
}

// query reads a query.
func (p *parser) query() *Query {
	defer p.restore(p.depth)
	p.deeper()
	q := &Query{Pos: p.pos()}
	if p.is("WITH") {
		q.With = p.withClause()
	}
	q.Body = p.setOps(func() Body { return p.setOps(p.queryTerm, "INTERSECT") }, "UNION", "EXCEPT", "MINUS")
	// With one partition, as here, SORT BY and CLUSTER BY order the whole result.
	if p.acceptAny("ORDER BY", "SORT BY", "CLUSTER BY") != "" {
		q.Order = list(p, p.order)
		p.limitKeys(len(q.Order))
	}
	if p.is("DISTRIBUTE BY") {
		p.unsupported("DISTRIBUTE BY")
	}
	if s, ok := q.Body.(*Select); ok {
		p.windowClause(s)
	}
	if p.accept("LIMIT") && !p.accept("ALL") {
		q.Limit = p.expr()
	}
	if p.accept("OFFSET") {
		q.Offset = p.expr()
	}
	return q
}

func (p *parser) limitKeys(n int) {
	if n > MaxKeys {
		p.failAt(p.pos(), fault.LimitExceeded, "GROUP BY and ORDER BY take at most %d keys", MaxKeys)
	}
}

func (p *parser) withClause() []CTE {
	p.expect("WITH")
	recursive := p.peekAt(1).key != "AS" && p.accept("RECURSIVE")
	return list(p, func() CTE {
		cte := CTE{Pos: p.pos(), Name: p.ident(), Recursive: recursive}
		if p.is("(") && !p.is("( SELECT") {
			cte.Columns = p.idents()
		}
		p.accept("AS")
		p.expect("(")
		cte.Query = p.query()
		p.expect(")")
		return cte
	})
}

func (p *parser) setOps(operand func() Body, words ...string) Body {
	defer p.restore(p.depth)
	left := operand()
	var last *SetOp
	for {
		pos, op := p.pos(), strings.Replace(p.acceptAny(words...), "MINUS", "EXCEPT", 1)
		if op == "" {
			return left
		}
		if all := p.acceptAny("ALL", "DISTINCT") == "ALL"; last == nil || op != "UNION" || last.Op != op || last.All != all {
			p.deeper()
			last = &SetOp{pos, op, all, []Body{left}}
			left = last
		}
		last.Inputs = append(last.Inputs, operand())
	}
}

func (p *parser) queryTerm() Body {
	pos := p.pos()
	switch p.expect("SELECT", "VALUES", "TABLE", "FROM", "(") {
	case "SELECT":
		return p.selectBlock(pos)
	case "VALUES":
		values := p.values(pos)
		if p.is("AS") || p.isAlias() && p.peekAt(1).key == "(" {
			return selectAll(p.alias(&Derived{Pos: pos, Query: &Query{Pos: pos, Body: values}}))
		}
		return values
	case "TABLE":
		return selectAll(&Table{Pos: p.pos(), Name: p.name()})
	case "FROM":
		p.failAt(pos, fault.Unsupported, "a query that starts with FROM is not supported; start with SELECT")
	}
	q := p.query()
	p.expect(")")
	return q
}

func selectAll(from Relation) *Select {
	return &Select{Pos: from.Position(), Items: []Item{{Expr: &Star{Pos: from.Position()}}}, From: from}
}

func (p *parser) values(pos Pos) *Values {
	return &Values{pos, list(p, func() []Expr { return rowItems(p.expr()) })}
}

// rowItems unpacks (a, b). Any other expression is a row of one.
func rowItems(e Expr) []Expr {
	if row, ok := e.(*Operator); ok && row.Op == "struct" {
		return row.Args
	}
	return []Expr{e}
}

func (p *parser) selectBlock(pos Pos) *Select {
	s := &Select{Pos: pos}
	if !endsOperand(p.peekAt(1)) {
		s.Distinct = p.acceptAny("DISTINCT", "ALL") == "DISTINCT"
	}
	if s.Items = list(p, p.item); p.accept("FROM") {
		s.From = p.from()
	}
	if p.accept("WHERE") {
		s.Where = p.expr()
	}
	if p.accept("GROUP BY") {
		s.Group = p.group()
	}
	if p.accept("HAVING") {
		s.Having = p.expr()
	}
	if p.windowClause(s); p.accept("QUALIFY") {
		s.Qualify = p.expr()
	}
	p.windowClause(s)
	return s
}

func (p *parser) windowClause(s *Select) {
	if s.Windows != nil || !p.accept("WINDOW") {
		return
	}
	s.Windows = map[string]*Window{}
	for more := true; more; more = p.accept(",") {
		name := strings.ToLower(p.ident())
		if p.expect("AS"); s.Windows[name] != nil {
			p.fail("this window is defined twice")
		}
		s.Windows[name] = p.window()
	}
}

func (p *parser) isAlias() bool { return p.isIdent() && !clauseStarts[p.peek().key] }

func (p *parser) item() Item {
	start := p.mark()
	item := Item{Expr: p.expr()}
	item.Text = p.textSince(start)
	switch as := p.accept("AS"); {
	case as && p.is("("):
		item.Aliases = p.idents()
	case as && p.isString():
		item.Alias = p.str()
	case as || p.isAlias():
		item.Alias = p.ident()
	}
	return item
}

const maxGroupingSets = 4096

func (p *parser) group() *Group {
	if p.accept("ALL") {
		return &Group{All: true}
	}
	g := &Group{}
	sets, plain := [][]int{nil}, true
	for more := true; more; more = p.accept(",") {
		plain = plain && !p.isAny("ROLLUP (", "CUBE (", "GROUPING SETS")
		sets = p.cross(sets, p.groupingElement(g))
		p.limitKeys(len(g.Keys))
	}
	each := make([][]int, len(g.Keys))
	for i := range each {
		each[i] = []int{i}
	}
	switch {
	case p.accept("WITH ROLLUP"):
		g.Sets = p.rollup(each)
	case p.accept("WITH CUBE"):
		g.Sets = p.cube(each)
	case p.is("GROUPING SETS"):
		g.Sets = p.groupingElement(g)
	case !plain:
		g.Sets = sets
	}
	return g
}

// groupingElement adds its expressions to g.Keys and returns the sets it stands for.
func (p *parser) groupingElement(g *Group) [][]int {
	defer p.restore(p.depth)
	p.deeper()
	set := func() (keys []int) {
		if p.accept("( )") {
			return nil
		}
		for _, e := range rowItems(p.expr()) {
			keys, g.Keys = append(keys, len(g.Keys)), append(g.Keys, e)
		}
		return keys
	}
	switch {
	case p.is("ROLLUP (") && p.accept("ROLLUP"):
		return p.rollup(parenthesized(p, set))
	case p.is("CUBE (") && p.accept("CUBE"):
		return p.cube(parenthesized(p, set))
	case p.accept("GROUPING SETS"):
		count := 0
		return slices.Concat(parenthesized(p, func() [][]int {
			sets := p.groupingElement(g)
			count += len(sets)
			p.limitSets(count)
			return sets
		})...)
	}
	return [][]int{set()}
}

func (p *parser) limitSets(n int) {
	if n > maxGroupingSets {
		p.failAt(p.pos(), fault.LimitExceeded, "GROUP BY has more than %d grouping sets or keys", maxGroupingSets)
	}
}

func (p *parser) rollup(parts [][]int) (sets [][]int) {
	p.limitSets(len(parts))
	for n := len(parts); n >= 0; n-- {
		sets = append(sets, slices.Concat(parts[:n]...))
	}
	return sets
}

func (p *parser) cube(parts [][]int) [][]int {
	sets := [][]int{nil}
	for _, part := range parts {
		sets = p.cross(sets, [][]int{part, nil})
	}
	return sets
}

func (p *parser) cross(left, right [][]int) (sets [][]int) {
	p.limitSets(len(left) * len(right))
	for _, l := range left {
		for _, r := range right {
			p.limitSets(len(l) + len(r))
			sets = append(sets, slices.Concat(l, r))
		}
	}
	return sets
}

package syntax

import (
	"strings"

	"github.com/govd/govd/internal/sql/types"
)

func operator(pos Pos, op string, args ...Expr) Expr { return &Operator{pos, op, args} }

func text(pos Pos, s string) Expr { return &Literal{pos, s, types.String} }

func negated(not bool, e Expr) Expr {
	if not {
		return operator(e.Position(), "not", e)
	}
	return e
}

// expr reads an expression.
func (p *parser) expr() Expr {
	defer p.restore(p.depth)
	p.deeper()
	return p.chain("OR", func() Expr { return p.chain("AND", p.negation) })
}

// chain parses a run of ANDs or ORs into one flat node, so that a long run does not count as deep nesting.
func (p *parser) chain(word string, operand func() Expr) Expr {
	first := operand()
	if !p.is(word) {
		return first
	}
	args := []Expr{first}
	for p.accept(word) {
		args = append(args, operand())
	}
	return operator(first.Position(), strings.ToLower(word), args...)
}

func (p *parser) negation() Expr {
	pos := p.pos()
	if p.acceptAny("NOT", "!") == "" {
		return p.predicate()
	}
	defer p.restore(p.depth)
	p.deeper()
	return operator(pos, "not", p.negation())
}

func (p *parser) predicate() Expr {
	left := p.value()
	pos, start := p.pos(), p.mark()
	if p.accept("IS") {
		not := p.accept("NOT")
		switch word := p.expect("NULL", "UNKNOWN", "TRUE", "FALSE", "DISTINCT FROM"); word {
		case "TRUE", "FALSE":
			return negated(not, operator(pos, "<=>", left, &Literal{pos, word == "TRUE", types.Boolean}))
		case "DISTINCT FROM":
			return negated(!not, operator(pos, "<=>", left, p.value()))
		}
		if not {
			return operator(pos, "isnotnull", left)
		}
		return operator(pos, "isnull", left)
	}
	not := p.accept("NOT")
	switch word := p.acceptAny("BETWEEN", "IN (", "LIKE", "ILIKE", "RLIKE", "REGEXP"); word {
	case "BETWEEN":
		low := p.value()
		p.expect("AND")
		return negated(not, operator(pos, "between", left, low, p.value()))
	case "IN (":
		in := &In{Pos: pos, Value: left}
		if p.queryAhead() {
			in.Query = p.query()
		} else {
			in.List = list(p, p.expr)
		}
		p.expect(")")
		return negated(not, in)
	case "RLIKE", "REGEXP":
		return negated(not, operator(pos, "rlike", left, p.value()))
	case "LIKE", "ILIKE":
		return p.like(pos, strings.ToLower(word), not, left)
	}
	p.rewind(start)
	return left
}

func (p *parser) like(pos Pos, op string, not bool, left Expr) Expr {
	if quantifier := p.acceptAny("ANY (", "SOME (", "ALL ("); quantifier != "" {
		tests := list(p, func() Expr { return negated(not, operator(pos, op, left, p.expr())) })
		p.expect(")")
		if quantifier == "ALL (" {
			return operator(pos, "and", tests...)
		}
		return operator(pos, "or", tests...)
	}
	args := []Expr{left, p.value()}
	if p.accept("ESCAPE") {
		args = append(args, text(p.pos(), p.str()))
	}
	return negated(not, operator(pos, op, args...))
}

var precedence = map[string]int{
	"=": 1, "==": 1, "<=>": 1, "<>": 1, "!=": 1, "<": 1, "<=": 1, ">": 1, ">=": 1,
	"|": 2, "^": 3, "&": 4, "<<": 5, ">>": 5, ">>>": 5, "+": 6, "-": 6, "||": 6, "*": 7, "/": 7, "%": 7, "DIV": 7,
}

var spellings = map[string]string{
	"==": "=", "<>": "!=", "||": "concat", "DIV": "div", "<<": "shiftleft", ">>": "shiftright", ">>>": "shiftrightunsigned",
}

// value reads an expression without AND, OR, NOT or a predicate at its top.
func (p *parser) value() Expr { return p.binaryAbove(0) }

func (p *parser) binaryAbove(floor int) Expr {
	defer p.restore(p.depth)
	left := p.unary()
	for {
		op, pos, width := p.peek().key, p.pos(), 1
		for ; strings.Trim(op, ">") == "" && op != "" && width < 3 && p.peekAt(width).key == ">" &&
			p.peekAt(width).start == p.peekAt(width-1).end; width++ {
			op += ">"
		}
		level := precedence[op]
		if level <= floor {
			return left
		}
		p.at += width
		p.deeper()
		if level == 1 && p.isAny("ANY ( SELECT", "SOME ( SELECT", "ALL ( SELECT") {
			p.unsupported("comparing with ANY or ALL of a subquery")
		}
		if spelled, ok := spellings[op]; ok {
			op = spelled
		}
		left = operator(pos, op, left, p.binaryAbove(level))
	}
}

func (p *parser) unary() Expr {
	defer p.restore(p.depth)
	pos := p.pos()
	switch op := p.acceptAny("-", "+", "~"); {
	case op == "":
		return p.postfix(p.primary())
	case op == "-" && p.peek().kind == tokNumber:
		return p.postfix(p.number("-"))
	default:
		p.deeper()
		return operator(pos, map[string]string{"-": "negative", "+": "positive", "~": "~"}[op], p.unary())
	}
}

func (p *parser) postfix(e Expr) Expr {
	for pos := p.pos(); ; pos = p.pos() {
		switch p.acceptAny("[", ".", "::", "? ::", ":", "COLLATE") {
		case "[":
			e = &Index{pos, e, p.expr()}
			p.expect("]")
		case ".":
			e = &Field{pos, e, p.ident()}
		case "::":
			e = &Cast{pos, e, p.dataType(), false}
		case "? ::":
			e = &Cast{pos, e, p.dataType(), true}
		case ":":
			e = operator(pos, ":", e, text(pos, p.jsonPath()))
		case "COLLATE":
			p.unsupported("COLLATE")
		default:
			return e
		}
		p.deeper()
	}
}

// jsonPath reads what follows the colon of col:a.b[0], as a path such as $.a.b[0].
func (p *parser) jsonPath() string {
	path := "$"
	for first := true; ; first = false {
		switch {
		case p.accept("["):
			start := p.mark()
			if p.isString() {
				path += p.pathKey(p.str())
			} else {
				if !p.accept("*") {
					p.integer()
				}
				path += "[" + p.textSince(start) + "]"
			}
			p.expect("]")
		case first || p.accept("."):
			if name := p.ident(); strings.ContainsAny(name, ".[") {
				path += p.pathKey(name)
			} else {
				path += "." + name
			}
		default:
			return path
		}
	}
}

func (p *parser) pathKey(key string) string {
	if strings.Contains(key, "'") {
		p.unsupported("a quote in a JSON path")
	}
	return "['" + key + "']"
}

func (p *parser) primary() Expr {
	t, following := p.peek(), p.peekAt(1)
	switch {
	case t.kind == tokNumber:
		return p.number("")
	case t.kind == tokString:
		return text(t.pos, p.str())
	case t.kind == tokBinary:
		return p.binary()
	case p.accept("NULL"):
		return &Literal{Pos: t.pos}
	case p.acceptAny("TRUE", "FALSE") != "":
		return &Literal{t.pos, t.key == "TRUE", types.Boolean}
	case p.accept(":"):
		return &Param{t.pos, p.ident()}
	case p.is("?"):
		p.unsupported("a parameter without a name (write :name)")
	case p.is("*"):
		return p.star(t.pos, nil)
	case p.is("("):
		return p.parenthesis()
	case following.kind == tokString && plainTypes[t.key].IsDatetime():
		return p.datetime()
	case p.startsInterval():
		return p.interval()
	case t.key == "CASE" && !endsOperand(following):
		return p.caseExpr()
	case !p.isIdent() || p.isAny("SELECT", "FROM", "WHERE", "AND", "OR", "WHEN", "THEN", "ORDER BY", "GROUP BY") && following.key != ",":
		p.expected("an expression")
	}
	name := p.name()
	switch {
	case p.is("("):
		return p.call(t.pos, name)
	case p.accept("."):
		return p.star(t.pos, name)
	}
	return &Ident{t.pos, name}
}

func endsOperand(t token) bool {
	return t.kind == tokEOF || t.key == "," || t.key == ")" || t.key == "=" || t.key == "FROM" || t.key == "AS" || t.key == "."
}

func (p *parser) star(pos Pos, qualifier Name) Expr {
	p.expect("*")
	star := &Star{Pos: pos, Qualifier: qualifier}
	if p.is("EXCEPT (") && !p.is("EXCEPT ( SELECT") {
		p.next()
		star.Except = parenthesized(p, p.name)
	}
	return star
}

// parenthesis reads a subquery, a grouped expression or a row such as (a, b).
func (p *parser) parenthesis() Expr {
	pos := p.next().pos
	if p.queryAhead() {
		q := p.query()
		p.expect(")")
		return &Subquery{Pos: pos, Query: q}
	}
	items := list(p, p.aliased)
	p.expect(")")
	if len(items) == 1 {
		return items[0]
	}
	return operator(pos, "struct", items...)
}

func (p *parser) aliased() Expr {
	e := p.expr()
	if p.accept("AS") {
		return &Named{e.Position(), p.ident(), e, true}
	}
	return e
}

func (p *parser) caseExpr() Expr {
	c := &Case{Pos: p.next().pos}
	if !p.is("WHEN") {
		c.Operand = p.expr()
	}
	for more := p.expect("WHEN") != ""; more; more = p.accept("WHEN") {
		cond := p.expr()
		p.expect("THEN")
		c.Whens = append(c.Whens, When{cond, p.expr()})
	}
	if p.accept("ELSE") {
		c.Else = p.expr()
	}
	p.expect("END")
	return c
}

package syntax

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/types"
)

// Limits on one statement.
const (
	MaxLength = 16 << 20 // bytes
	MaxTokens = 1 << 20
	MaxDepth  = 200  // nested expressions, queries, joins and types
	MaxKeys   = 2000 // of one GROUP BY or ORDER BY
)

// parser reads one statement. Its methods report a mistake by panicking with a
// *fault.Error, which run turns back into an error.
type parser struct {
	src    string
	tokens []token // ends with tokEOF
	at     int
	depth  int
	// with is the WITH clause in front of an INSERT, MERGE, UPDATE or DELETE.
	with []CTE
	// copied is the file source of the COPY INTO being parsed. While it is set, a quoted path may follow
	// FROM.
	copied *TableFunction
}

// Parse reads one statement, which may end in a semicolon.
func Parse(text string) (Statement, error) { return ParseWith(text, nil) }

// ParseWith is Parse for a statement whose IDENTIFIER clauses may use parameters.
func ParseWith(text string, parameters Texts) (Statement, error) {
	return run(text, func(p *parser) Statement {
		p.substitute(parameters, false)
		return p.statement()
	})
}

// ParseQuery reads a query.
func ParseQuery(text string) (*Query, error) { return run(text, (*parser).query) }

// ParseExpr reads an expression.
func ParseExpr(text string) (Expr, error) { return run(text, (*parser).expr) }

// ParseType reads a type.
func ParseType(text string) (types.Type, error) { return run(text, (*parser).dataType) }

// ParseName reads a dotted name.
func ParseName(text string) (Name, error) { return run(text, (*parser).name) }

// ParseSchema reads a type, or columns such as "id INT, name STRING" as a struct.
func ParseSchema(text string) (types.Type, error) {
	if t, err := ParseType(text); err == nil {
		return t, nil
	}
	return run(text, func(p *parser) types.Type { return types.StructOf(list(p, p.field)...) })
}

func run[T any](text string, parse func(*parser) T) (result T, err error) {
	if len(text) > MaxLength {
		return result, fault.New(fault.LimitExceeded,
			"the statement is longer than %d MiB; split it, or load the data from a file", MaxLength>>20)
	}
	if !utf8.ValidString(text) {
		return result, fault.New(fault.Syntax, "the statement is not valid UTF-8")
	}
	defer func() {
		switch r := recover().(type) {
		case nil:
		case *fault.Error:
			err = r
		default:
			panic(r)
		}
	}()
	p := &parser{src: text}
	for l := newLexer(text); len(p.tokens) == 0 || l.last.kind != tokEOF; {
		t := l.next()
		if t.kind == tokBad {
			p.failAt(t.pos, fault.Syntax, "%s", t.text)
		}
		if p.tokens = append(p.tokens, t); len(p.tokens) > MaxTokens {
			p.failAt(t.pos, fault.LimitExceeded, "the statement has more than %d tokens; split it, or load the data from a file", MaxTokens)
		}
	}
	parsed := parse(p)
	for p.accept(";") {
	}
	if p.peek().kind != tokEOF {
		p.expected("the end of the statement")
	}
	return parsed, nil
}

type family struct {
	lead  string
	parse func(*parser) Statement
}

var families []family

// register adds a parser for statements that begin with the keywords in lead,
// such as "CREATE OR REPLACE VIEW". It is called with those keywords consumed,
// longest lead first. By returning nil it passes the statement to the next
// parser, so several files may share a lead such as "ALTER TABLE".
func register(lead string, parse func(*parser) Statement) {
	families = append(families, family{lead, parse})
	slices.SortStableFunc(families, func(a, b family) int { return len(b.lead) - len(a.lead) })
	for word := range strings.FieldsSeq(lead) {
		keywords[word] = true
	}
}

func (p *parser) statement() Statement {
	if p.is("WITH") {
		if p.with = p.withClause(); !p.isAny("INSERT", "MERGE", "UPDATE", "DELETE") {
			p.at, p.with = 0, nil
		}
	}
	if p.startsQuery() || p.is("(") {
		return p.query()
	}
	start := p.at
	for _, f := range families {
		if p.accept(f.lead) {
			if s := f.parse(p); s != nil {
				return s
			}
			p.at = start
		}
	}
	var lead []string
	for i := 0; i < 4 && keywords[p.peekAt(i).key]; i++ {
		lead = append(lead, p.peekAt(i).key)
	}
	if len(lead) == 0 || !verbs[lead[0]] {
		p.expected("a statement")
	}
	p.unsupported("this form of " + strings.Join(lead, " "))
	return nil
}

// start is where the statement begins.
func (p *parser) start() Pos { return p.tokens[0].pos }

// pos is where the next token begins.
func (p *parser) pos() Pos { return p.peek().pos }

func (p *parser) peek() token { return p.tokens[p.at] }

func (p *parser) peekAt(n int) token { return p.tokens[min(p.at+n, len(p.tokens)-1)] }

func (p *parser) next() token {
	t := p.peek()
	if t.kind != tokEOF {
		p.at++
	}
	return t
}

// atEnd reports whether the statement has no more tokens.
func (p *parser) atEnd() bool { return p.peek().kind == tokEOF || p.is(";") }

// match counts the tokens of a phrase such as "IF NOT EXISTS" or "(", if it is next.
func (p *parser) match(phrase string) int {
	for n := 0; ; n++ {
		word, rest, more := strings.Cut(phrase, " ")
		if p.peekAt(n).key != word {
			return 0
		}
		if phrase = rest; !more {
			return n + 1
		}
	}
}

// is reports whether a phrase of upper-case keywords and symbols is next.
func (p *parser) is(phrase string) bool { return p.match(phrase) > 0 }

func (p *parser) isAny(phrases ...string) bool { return slices.ContainsFunc(phrases, p.is) }

// accept consumes a phrase if all of it is next.
func (p *parser) accept(phrase string) bool {
	n := p.match(phrase)
	p.at += n
	return n > 0
}

// acceptAny consumes and returns the first of the phrases that is next, or "".
func (p *parser) acceptAny(phrases ...string) string {
	if i := slices.IndexFunc(phrases, p.accept); i >= 0 {
		return phrases[i]
	}
	return ""
}

// expect consumes and returns one of the phrases, or fails.
func (p *parser) expect(phrases ...string) string {
	found := p.acceptAny(phrases...)
	if found == "" {
		p.expected(strings.Join(phrases, " or "))
	}
	return found
}

// expected fails, saying what should have come next.
func (p *parser) expected(what string) {
	t := p.peek()
	if t.kind == tokEOF {
		p.fail("expected %s, but the statement ended", what)
	}
	p.fail("expected %s, found %.40s", what, personal.Of(p.src[t.start:t.end]))
}

// fail reports a syntax error at the next token.
func (p *parser) fail(format string, args ...any) { p.failAt(p.pos(), fault.Syntax, format, args...) }

// unsupported refuses a construct by name.
func (p *parser) unsupported(what string) {
	p.failAt(p.pos(), fault.Unsupported, "%s is not supported", what)
}

func (p *parser) failAt(pos Pos, code fault.Code, format string, args ...any) {
	panic(fault.New(code, format, args...).At(pos.Line, pos.Column))
}

// deeper counts one more level of nesting. Undo it with defer p.restore(p.depth).
func (p *parser) deeper() {
	if p.depth++; p.depth > MaxDepth {
		p.failAt(p.pos(), fault.LimitExceeded, "the statement nests more than %d levels deep", MaxDepth)
	}
}

func (p *parser) restore(depth int) { p.depth = depth }

// mark remembers the next token, for textSince or rewind.
func (p *parser) mark() int { return p.at }

func (p *parser) rewind(mark int) { p.at = mark }

// textSince is the source of the tokens consumed since mark.
func (p *parser) textSince(mark int) string {
	if p.at == mark {
		return ""
	}
	return p.src[p.tokens[mark].start:p.tokens[p.at-1].end]
}

func (p *parser) isIdent() bool { return p.peek().kind == tokWord || p.peek().kind == tokQuoted }

// ident reads an identifier. Any keyword will do.
func (p *parser) ident() string {
	if !p.isIdent() || p.peek().text == "" {
		p.expected("a name")
	}
	return p.next().text
}

// name reads identifiers joined by dots.
func (p *parser) name() Name {
	name := Name{p.ident()}
	for p.is(".") && p.peekAt(1).key != "*" {
		p.next()
		name = append(name, p.ident())
	}
	return name
}

// idents reads "(a, b, c)".
func (p *parser) idents() []string { return parenthesized(p, p.ident) }

func (p *parser) isString() bool { return p.peek().kind == tokString }

// str reads a string literal, joining adjacent ones.
func (p *parser) str() string {
	if !p.isString() {
		p.expected("a string in quotes")
	}
	var s strings.Builder
	for p.isString() {
		s.WriteString(p.next().text)
	}
	return s.String()
}

// integer reads a whole number with an optional minus sign.
func (p *parser) integer() int64 {
	start, sign := p.mark(), p.acceptAny("-")
	if p.peek().kind == tokNumber {
		if n, ok := p.number(sign).Value.(int64); ok {
			return n
		}
	}
	p.rewind(start)
	p.expected("a whole number")
	return 0
}

// Property is one entry of TBLPROPERTIES, OPTIONS or TAGS.
type Property struct{ Key, Value string }

// properties reads "(key [[=] value], …)". A key is a string or a dotted name;
// a value is a string, a number or a boolean, and "" when absent.
func (p *parser) properties() []Property {
	return parenthesized(p, func() (property Property) {
		if p.isString() {
			property.Key = p.next().text
		} else {
			property.Key = strings.Join(p.name(), ".")
		}
		switch equals := p.accept("="); {
		case p.isAny("TRUE", "FALSE"):
			property.Value = strings.ToLower(p.next().text)
		case p.peek().kind == tokNumber || p.is("-") && p.peekAt(1).kind == tokNumber:
			property.Value = p.acceptAny("-") + p.next().text
		case equals || p.isString():
			property.Value = p.str()
		}
		return property
	})
}

// list reads one or more items separated by commas.
func list[T any](p *parser, item func() T) []T {
	items := []T{item()}
	for p.accept(",") {
		items = append(items, item())
	}
	return items
}

// parenthesized reads a list in parentheses.
func parenthesized[T any](p *parser, item func() T) []T {
	p.expect("(")
	items := list(p, item)
	p.expect(")")
	return items
}

package syntax

import (
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/types"
)

// Texts gives the value of a parameter, if it has one and that is a string.
type Texts func(name string) (text string, ok bool)

// substitute replaces each IDENTIFIER('a.b') by the name a.b, so that the clause works wherever a name does, and
// stored SQL keeps the name itself. The argument is made of strings and parameters, side by side or joined by ||; the
// binder computes any other in a query. With values, it also replaces each parameter by its string.
//
// A replacement is only ever quoted names or one string, so a parameter cannot add SQL. It keeps the position of what
// it replaces.
func (p *parser) substitute(parameters Texts, values bool) {
	if !values && !p.hasKey("IDENTIFIER") {
		return
	}
	var src strings.Builder
	var tokens []token
	copied := 0
	for done := false; !done; {
		first := p.peek()
		src.WriteString(p.src[copied:first.start])
		var replacement string
		if name := p.identifierClause(parameters); name != nil {
			replacement = name.Quoted()
		} else if text, ok := p.parameter(parameters, values); ok {
			replacement = QuoteString(text)
		} else {
			t := p.next()
			t.start, t.end = src.Len(), src.Len()+t.end-t.start
			src.WriteString(p.src[first.start:first.end])
			tokens, copied, done = append(tokens, t), first.end, t.kind == tokEOF
			continue
		}
		for l := newLexer(replacement); l.offset < len(replacement); {
			t := l.next()
			t.start, t.end, t.pos = src.Len()+t.start, src.Len()+t.end, first.pos
			tokens = append(tokens, t)
		}
		// The space keeps the replacement from joining a quote that follows it.
		if src.WriteString(replacement); p.peek().start == p.tokens[p.at-1].end && p.peek().kind != tokSymbol {
			src.WriteByte(' ')
		}
		if copied = p.tokens[p.at-1].end; src.Len() > MaxLength || len(tokens) > MaxTokens {
			p.failAt(first.pos, fault.LimitExceeded, "with its parameters, the statement is too long")
		}
	}
	p.src, p.tokens, p.at = src.String(), tokens, 0
}

func (p *parser) hasKey(key string) bool {
	for i := range p.tokens {
		if p.tokens[i].key == key {
			return true
		}
	}
	return false
}

// identifierClause reads an IDENTIFIER clause whose argument is known. Otherwise it reads nothing, and returns nil.
func (p *parser) identifierClause(parameters Texts) Name {
	start, at := p.mark(), p.pos()
	if !p.accept("IDENTIFIER (") {
		return nil
	}
	var spelled strings.Builder
	for more := true; more; more = p.accept("||") || !p.accept(")") {
		text, ok := p.parameter(parameters, true)
		if !ok && !p.isString() || spelled.Len() > MaxLength {
			p.rewind(start)
			return nil
		} else if !ok {
			text = p.next().text
		}
		spelled.WriteString(text)
	}
	name, err := ParseName(spelled.String())
	if err != nil {
		p.failAt(at, fault.Invalid, "IDENTIFIER takes one constant string that spells a name; put an unusual name in backticks inside it")
	}
	return name
}

// parameter reads ":name" if it is wanted and has a value.
func (p *parser) parameter(parameters Texts, wanted bool) (text string, ok bool) {
	if wanted && parameters != nil && p.isParameter() {
		if text, ok = parameters(p.peekAt(1).text); ok {
			p.at += 2
		}
	}
	return text, ok
}

// isParameter reports whether ":name" is next. A colon right after a name or a bracket begins a path or a type.
func (p *parser) isParameter() bool {
	colon, name := p.peek(), p.peekAt(1)
	if colon.key != ":" || name.start != colon.end || name.kind != tokWord && name.kind != tokQuoted {
		return false
	}
	before := p.tokens[max(p.at-1, 0)]
	return before.end != colon.start || before.kind != tokWord && before.kind != tokQuoted && before.key != ")" && before.key != "]"
}

// Quoted spells a name with every part in backticks, so that none is taken for a keyword.
func (n Name) Quoted() string {
	parts := make([]string, len(n))
	for i, part := range n {
		parts[i] = Backticked(part)
	}
	return strings.Join(parts, ".")
}

// Backticked spells one part of a name in backticks.
func Backticked(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

// SafeName spells one part of a name so that it reads as a name anywhere, even if it is also a keyword.
func SafeName(name string) string {
	if upper := strings.ToUpper(name); clauseStarts[upper] || operandStarts[upper] {
		return Backticked(name)
	}
	return types.QuoteName(name)
}

// operandStarts are the other words that can mean something else where a name is expected.
var operandStarts = wordSet(`ALL AS CASE CURRENT_DATE CURRENT_TIMESTAMP CURRENT_USER DISTINCT EXISTS FALSE IF INTERVAL NOT NULL
	SESSION_USER TO TRUE USER`)

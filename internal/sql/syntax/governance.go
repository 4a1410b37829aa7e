package syntax

import (
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
)

// Govern declares the scope of a governance file. Only ParseRule returns it.
type Govern struct {
	Pos
	Securable
}

func init() {
	register("GOVERN", func(p *parser) Statement {
		p.failAt(p.start(), fault.Unsupported, "GOVERN begins a governance file; run that with `govd plan` or `govd apply`")
		return nil
	})
}

// ParseRule reads one statement of a governance file, in which :name stands for the string that a variable holds.
func ParseRule(text string, variables Texts) (Statement, error) {
	var unset *fault.Error
	s, err := run(text, func(p *parser) Statement {
		for p.substitute(variables, true); !p.atEnd() && unset == nil; p.next() {
			if at := p.pos(); p.isParameter() {
				unset = fault.New(fault.Invalid, "the variable %s has no value; give it one with --set",
					personal.Of(p.peekAt(1).text)).At(at.Line, at.Column)
			}
		}
		if p.rewind(0); !p.accept("GOVERN") {
			return p.statement()
		}
		if !p.isAny("METASTORE", "CATALOG", "SCHEMA", "DATABASE") {
			p.expected("METASTORE, CATALOG or SCHEMA")
		}
		scope, _ := p.securable()
		return &Govern{p.start(), scope}
	})
	if unset != nil && err != nil {
		return nil, unset
	}
	return s, err
}

// Normalize gives the same text for SQL that differs only in spaces, line ends, comments and IDENTIFIER clauses.
func Normalize(text string) string {
	if substituted, err := run(text, func(p *parser) string {
		p.substitute(nil, false)
		p.rewind(len(p.tokens) - 1)
		return p.src
	}); err == nil {
		text = substituted
	}
	var tokens []string
	for l := newLexer(text); ; {
		t := l.next()
		if t.kind == tokEOF {
			return strings.Join(tokens, " ")
		}
		tokens = append(tokens, text[t.start:t.end])
	}
}

// Words lists the keywords and names in SQL, in lower case.
func Words(text string) (words []string) {
	for l := newLexer(text); ; {
		switch t := l.next(); t.kind {
		case tokEOF:
			return words
		case tokWord, tokQuoted:
			words = append(words, strings.ToLower(t.text))
		}
	}
}

package syntax

import (
	"strings"

	"github.com/govd/govd/internal/fault"
)

// Target is the table that a statement changes.
type Target struct {
	Name  Name
	Alias string
}

type (
	// Insert is INSERT INTO and INSERT OVERWRITE.
	Insert struct {
		Pos
		Table     Name
		Overwrite bool
		Evolve    bool // WITH SCHEMA EVOLUTION
		// Partition's assignments have no Value where the query gives it.
		Partition []Assignment
		Columns   []string
		ByName    bool
		Replace   Expr // REPLACE WHERE
		Query     *Query
	}
	// Merge is MERGE, and also UPDATE and DELETE: these have no Source, and one
	// matched clause, whose rows On picks.
	Merge struct {
		Pos
		With []CTE
		Target
		Evolve  bool
		Source  Relation
		On      Expr
		Clauses []MergeClause
	}
	// Truncate is TRUNCATE TABLE.
	Truncate struct {
		Pos
		Table Name
	}
)

// MergeClause is one WHEN.
type MergeClause struct {
	Pos
	// When is "MATCHED", "NOT MATCHED" or "NOT MATCHED BY SOURCE".
	When string
	Cond Expr
	// Verb is "UPDATE", "DELETE" or "INSERT".
	Verb string
	// Star sets each column, other than those in Except, from the source column of the same name.
	Star   bool
	Except []string
	// Set has no Column for an INSERT without a column list.
	Set []Assignment
}

// Assignment gives a value to a column or to a field of one.
type Assignment struct {
	Pos
	Column Name
	Value  Expr
}

// IsDefault reports whether e is the keyword DEFAULT.
func IsDefault(e Expr) bool {
	ident, ok := e.(*Ident)
	return ok && len(ident.Name) == 1 && strings.EqualFold(ident.Name[0], "DEFAULT")
}

func init() {
	register("INSERT", (*parser).insert)
	register("MERGE", (*parser).merge)
	register("UPDATE", func(p *parser) Statement {
		s := &Merge{Pos: p.start(), With: p.with, Target: p.target()}
		p.expect("SET")
		s.Clauses = []MergeClause{{Pos: s.Pos, When: "MATCHED", Verb: "UPDATE", Set: list(p, p.assignment)}}
		s.On = p.optionalWhere()
		return s
	})
	register("DELETE FROM", func(p *parser) Statement {
		return &Merge{Pos: p.start(), With: p.with, Target: p.target(), On: p.optionalWhere(),
			Clauses: []MergeClause{{Pos: p.start(), When: "MATCHED", Verb: "DELETE"}}}
	})
	register("TRUNCATE", func(p *parser) Statement {
		p.accept("TABLE")
		s := &Truncate{p.start(), p.name()}
		if p.is("PARTITION") {
			p.unsupported("TRUNCATE of a partition (use DELETE)")
		}
		return s
	})
}

func (p *parser) target() Target {
	t := Target{Name: p.name()}
	if p.accept("AS") || p.isAlias() {
		t.Alias = p.ident()
	}
	return t
}

func (p *parser) optionalWhere() Expr {
	if !p.accept("WHERE") {
		return nil
	}
	return p.expr()
}

func (p *parser) assignment() Assignment {
	a := Assignment{Pos: p.pos(), Column: p.name()}
	p.expect("=")
	a.Value = p.expr()
	return a
}

func (p *parser) insert() Statement {
	s := &Insert{Pos: p.start(), Evolve: p.accept("WITH SCHEMA EVOLUTION")}
	if s.Overwrite = p.expect("INTO", "OVERWRITE") == "OVERWRITE"; s.Overwrite &&
		p.isAny("DIRECTORY", "LOCAL DIRECTORY") && p.peekAt(1).kind == tokString {
		p.unsupported("INSERT OVERWRITE DIRECTORY")
	}
	p.accept("TABLE")
	if s.Table = p.name(); p.accept("PARTITION") {
		s.Partition = parenthesized(p, func() Assignment {
			a := Assignment{Pos: p.pos(), Column: Name{p.ident()}}
			if p.accept("=") {
				a.Value = p.expr()
			}
			return a
		})
	}
	if p.is("(") && !p.queryAhead() {
		s.Columns = p.idents()
	} else {
		s.ByName = p.accept("BY NAME")
	}
	if !s.Overwrite && p.accept("REPLACE WHERE") {
		s.Replace = p.expr()
	}
	if s.Query = p.query(); p.with != nil {
		s.Query = &Query{Pos: s.Query.Pos, With: p.with, Body: s.Query}
	}
	return s
}

func (p *parser) merge() Statement {
	s := &Merge{Pos: p.start(), With: p.with, Evolve: p.accept("WITH SCHEMA EVOLUTION")}
	p.expect("INTO")
	s.Target = p.target()
	p.expect("USING")
	s.Source = p.relation()
	p.expect("ON")
	s.On = p.expr()
	closed := map[string]bool{}
	for p.is("WHEN") || s.Clauses == nil {
		c := p.mergeClause()
		if closed[c.When] {
			p.failAt(c.Pos, fault.Syntax, "this clause can never apply: an earlier WHEN %s has no condition", c.When)
		}
		s.Clauses, closed[c.When] = append(s.Clauses, c), c.Cond == nil
	}
	return s
}

func (p *parser) mergeClause() MergeClause {
	c := MergeClause{Pos: p.pos()}
	p.expect("WHEN")
	if c.When = p.expect("MATCHED", "NOT MATCHED BY SOURCE", "NOT MATCHED"); c.When == "NOT MATCHED" {
		p.accept("BY TARGET")
	}
	if p.accept("AND") {
		c.Cond = p.expr()
	}
	if p.expect("THEN"); c.When == "NOT MATCHED" {
		c.Verb = p.expect("INSERT")
	} else if c.Verb = p.expect("UPDATE", "DELETE"); c.Verb == "DELETE" {
		return c
	} else {
		p.expect("SET")
	}
	switch c.Star = c.When != "NOT MATCHED BY SOURCE" && p.accept("*"); {
	case c.Star && p.accept("EXCEPT"):
		c.Except = p.idents()
	case c.Star:
	case c.Verb == "UPDATE":
		c.Set = list(p, p.assignment)
	default:
		c.Set = p.insertedValues()
	}
	return c
}

func (p *parser) insertedValues() []Assignment {
	var columns []Name
	if p.is("(") {
		columns = parenthesized(p, p.name)
	}
	p.expect("VALUES")
	values := parenthesized(p, func() Assignment { return Assignment{Pos: p.pos(), Value: p.expr()} })
	if columns != nil && len(columns) != len(values) {
		p.failAt(values[0].Pos, fault.Syntax, "%d columns are given %d values", len(columns), len(values))
	}
	for i, column := range columns {
		values[i].Column = column
	}
	return values
}

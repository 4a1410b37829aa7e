package syntax

import (
	"strconv"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/types"
)

// CreateTable is CREATE TABLE and REPLACE TABLE.
type CreateTable struct {
	Pos
	Table                  Name
	OrReplace, IfNotExists bool
	MustExist              bool // REPLACE TABLE
	Columns                []ColumnDefinition
	Checks                 []Check
	Keys                   []Key
	Partitions             []string
	Location, Comment      string
	Properties             []Property
	RowFilter              *RuleCall
	Query                  *Query
	// From is the table to take the definition of, and with Clone, the rows.
	From  *Table
	Clone bool
}

// ColumnDefinition declares a column, or in ALTER TABLE, a field of Parent.
type ColumnDefinition struct {
	types.Field
	Parent Name
	// Declared is "varchar(n)" or "char(n)" for such a type.
	Declared string
	// Default and Generated are SQL text.
	Default, Generated string
	Identity           *Identity
	Mask               *RuleCall
	Seal               *Seal
	Placed             *ColumnPosition
}

// Identity is GENERATED … AS IDENTITY.
type Identity struct {
	Start, Step int64
	Always      bool
}

// ColumnPosition is AFTER a column, or FIRST if After is empty.
type ColumnPosition struct{ After string }

// Check is a CHECK constraint, as SQL text.
type Check struct{ Name, Condition string }

func init() {
	for _, lead := range []string{"CREATE TABLE", "CREATE EXTERNAL TABLE", "CREATE OR REPLACE TABLE", "REPLACE TABLE"} {
		register(lead, func(p *parser) Statement {
			return p.createTable(&CreateTable{Pos: p.start(), OrReplace: strings.Contains(lead, "REPLACE"),
				MustExist: lead == "REPLACE TABLE"})
		})
	}
}

func (p *parser) createTable(s *CreateTable) Statement {
	s.IfNotExists = !s.OrReplace && p.accept("IF NOT EXISTS")
	s.Table = p.name()
	switch pos := p.pos(); {
	case p.is("SHALLOW CLONE"):
		p.unsupported("SHALLOW CLONE, whose files erasure could not follow (use DEEP CLONE),")
	case p.acceptAny("DEEP CLONE", "CLONE") != "":
		s.From, s.Clone = &Table{pos, p.name(), p.asOf()}, true
	case p.accept("LIKE"):
		s.From = &Table{Pos: pos, Name: p.name()}
	case p.is("(") && !p.queryAhead():
		parenthesized(p, func() bool { p.tableElement(s); return true })
	}
	for p.tableClause(s) {
	}
	if pos := p.pos(); s.From == nil && (p.accept("AS") || p.queryAhead()) {
		if s.Query = p.query(); s.Columns != nil {
			p.failAt(pos, fault.Syntax, "a table made from a query takes its columns from it; "+
				"create it first and INSERT, or cast in the query")
		}
	}
	return s
}

func (p *parser) tableElement(s *CreateTable) {
	name := ""
	if p.is("CONSTRAINT") && (p.peekAt(2).key == "CHECK" || p.peekAt(3).key == "KEY") {
		p.next()
		name = p.ident()
	}
	switch {
	case p.is("CHECK ("):
		s.Checks = append(s.Checks, p.checkConstraint(name))
	case p.isAny("PRIMARY KEY", "FOREIGN KEY"):
		s.Keys = append(s.Keys, p.key(name, ""))
	default:
		s.Columns = append(s.Columns, p.columnDefinition(Name{p.ident()}, s))
	}
}

func (p *parser) checkConstraint(name string) Check {
	p.expect("CHECK (")
	c := Check{name, p.storedExpr()}
	p.expect(")")
	p.accept("ENFORCED")
	return c
}

// storedExpr reads an expression that is kept as text.
func (p *parser) storedExpr() string {
	start := p.mark()
	p.expr()
	return p.textSince(start)
}

// columnDefinition reads what follows a column's name. Constraints go to table,
// and are refused if it is nil.
func (p *parser) columnDefinition(name Name, table *CreateTable) ColumnDefinition {
	c := ColumnDefinition{Field: types.Field{Name: name.Last()}, Parent: name[:len(name)-1]}
	c.Type, c.Declared = p.columnType()
	for constraint := ""; ; {
		switch {
		case p.accept("NOT NULL"):
			c.NotNull = true
		case p.accept("NULL"):
		case p.accept("COMMENT"):
			c.Comment = p.str()
		case p.accept("DEFAULT"):
			c.Default = p.defaultExpr()
		case p.accept("GENERATED ALWAYS AS ("):
			c.Generated = p.storedExpr()
			p.expect(")")
		case p.accept("GENERATED"):
			c.Identity = p.identity()
		case p.isAny("HASHED WITH", "TOKENIZED WITH"):
			c.Seal = p.seal()
		case table == nil:
			return c
		case p.accept("MASK"):
			c.Mask = p.ruleCall()
		case p.accept("CONSTRAINT"):
			constraint = p.ident()
		case p.is("CHECK"):
			table.Checks, constraint = append(table.Checks, p.checkConstraint(constraint)), ""
		case p.isAny("PRIMARY KEY", "FOREIGN KEY", "REFERENCES"):
			table.Keys, constraint = append(table.Keys, p.key(constraint, c.Name)), ""
		default:
			return c
		}
	}
}

// defaultExpr stops before a comparison, so that "DEFAULT 0 NOT NULL" parses.
func (p *parser) defaultExpr() string {
	start := p.mark()
	p.value()
	return p.textSince(start)
}

func (p *parser) columnType() (t types.Type, declared string) {
	if length, err := strconv.Atoi(p.peekAt(2).text); err == nil && p.isAny("VARCHAR (", "CHAR (") {
		declared = strings.ToLower(p.peek().key) + "(" + strconv.Itoa(length) + ")"
	}
	return p.dataType(), declared
}

func (p *parser) identity() *Identity {
	id := &Identity{Start: 1, Step: 1, Always: p.expect("ALWAYS", "BY DEFAULT") == "ALWAYS"}
	if p.expect("AS IDENTITY"); p.accept("(") {
		for !p.accept(")") {
			if p.expect("START WITH", "INCREMENT BY") == "START WITH" {
				id.Start = p.integer()
			} else if id.Step = p.integer(); id.Step == 0 {
				p.fail("an identity column cannot increment by 0")
			}
		}
	}
	return id
}

func (p *parser) tableClause(s *CreateTable) bool {
	switch {
	case p.accept("USING"):
		if !p.accept("DELTA") {
			p.unsupported("a table in any format but DELTA")
		}
	case p.accept("PARTITIONED BY"):
		s.Partitions = parenthesized(p, func() string {
			name := p.ident()
			if p.isIdent() {
				s.Columns = append(s.Columns, p.columnDefinition(Name{name}, s))
			}
			return name
		})
	case p.accept("LOCATION"):
		if s.Location = p.str(); s.Location == "" {
			p.fail("a location cannot be empty")
		}
	case p.accept("COMMENT"):
		s.Comment = p.str()
	case p.accept("TBLPROPERTIES"):
		s.Properties = append(s.Properties, p.properties()...)
	case p.accept("WITH ROW FILTER"):
		s.RowFilter = p.ruleCall()
	case p.isAny("CLUSTER BY", "CLUSTERED BY", "OPTIONS"):
		p.unsupported(p.peek().key + " in CREATE TABLE")
	default:
		return false
	}
	return true
}

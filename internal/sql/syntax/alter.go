package syntax

import "github.com/govd/govd/internal/sql/types"

type (
	// AddColumns is ALTER TABLE … ADD COLUMNS.
	AddColumns struct {
		Pos
		Table   Name
		Columns []ColumnDefinition
	}
	// DropColumns is ALTER TABLE … DROP COLUMNS.
	DropColumns struct {
		Pos
		Table    Name
		IfExists bool
		Columns  []Name
	}
	// AlterColumn changes one thing about a column or a field: whichever is set.
	AlterColumn struct {
		Pos
		Table, Column Name
		NewName       string
		Type          *types.Type
		Declared      string
		Comment       *string
		Default       *string // empty to drop it
		Nullable      *bool
		Placed        *ColumnPosition
	}
	// AddCheck is ALTER TABLE … ADD CONSTRAINT … CHECK.
	AddCheck struct {
		Pos
		Table       Name
		IfNotExists bool
		Check
	}
	// DropConstraint drops a CHECK constraint or a key; with no Name, the primary key.
	DropConstraint struct {
		Pos
		Table    Name
		Name     string
		IfExists bool
	}
	// SetTableProperties is ALTER TABLE … SET or UNSET TBLPROPERTIES.
	SetTableProperties struct {
		Pos
		Table           Name
		Unset, IfExists bool
		Properties      []Property
	}
)

func init() { register("ALTER TABLE", (*parser).alterTable) }

// alterTable parses ALTER TABLE. It returns nil for the forms that other parsers handle, such as RENAME TO.
func (p *parser) alterTable() Statement {
	pos, table := p.start(), p.name()
	switch {
	case p.acceptAny("ADD COLUMNS", "ADD COLUMN") != "":
		return &AddColumns{pos, table, maybeParenthesized(p, func() ColumnDefinition {
			c := p.columnDefinition(p.name(), nil)
			c.Placed = p.columnPosition()
			return c
		})}
	case p.acceptAny("DROP COLUMNS", "DROP COLUMN") != "":
		return &DropColumns{pos, table, p.accept("IF EXISTS"), maybeParenthesized(p, p.name)}
	case p.accept("RENAME COLUMN"):
		s := &AlterColumn{Pos: pos, Table: table, Column: p.name()}
		p.expect("TO")
		s.NewName = p.ident()
		return s
	case p.acceptAny("ALTER COLUMN", "CHANGE COLUMN", "ALTER", "CHANGE") != "":
		return p.alterColumn(&AlterColumn{Pos: pos, Table: table, Column: p.name()})
	case p.is("ADD CONSTRAINT") && p.peekAt(3).key == "CHECK", p.is("ADD CONSTRAINT IF NOT EXISTS") && p.peekAt(6).key == "CHECK":
		p.expect("ADD CONSTRAINT")
		return &AddCheck{pos, table, p.accept("IF NOT EXISTS"), p.checkConstraint(p.ident())}
	case p.accept("DROP CONSTRAINT"):
		s := &DropConstraint{Pos: pos, Table: table, IfExists: p.accept("IF EXISTS"), Name: p.ident()}
		p.accept("RESTRICT")
		return s
	case p.accept("DROP PRIMARY KEY"):
		return &DropConstraint{Pos: pos, Table: table, IfExists: p.accept("IF EXISTS")}
	case p.accept("SET TBLPROPERTIES"):
		return &SetTableProperties{Pos: pos, Table: table, Properties: p.properties()}
	case p.accept("UNSET TBLPROPERTIES"):
		return &SetTableProperties{Pos: pos, Table: table, Unset: true, IfExists: p.accept("IF EXISTS"), Properties: p.properties()}
	}
	return nil
}

func maybeParenthesized[T any](p *parser, item func() T) []T {
	if p.is("(") {
		return parenthesized(p, item)
	}
	return list(p, item)
}

func (p *parser) columnPosition() *ColumnPosition {
	switch p.acceptAny("FIRST", "AFTER") {
	case "FIRST":
		return &ColumnPosition{}
	case "AFTER":
		return &ColumnPosition{p.ident()}
	}
	return nil
}

func (p *parser) alterColumn(s *AlterColumn) Statement {
	switch {
	case p.acceptAny("TYPE", "SET DATA TYPE") != "":
		s.Type = new(types.Type)
		*s.Type, s.Declared = p.columnType()
	case p.accept("COMMENT"):
		s.Comment = new(p.str())
	case p.accept("SET DEFAULT"):
		s.Default = new(p.storedExpr())
	case p.accept("DROP DEFAULT"):
		s.Default = new("")
	case p.isAny("SET NOT NULL", "DROP NOT NULL"):
		s.Nullable = new(p.expect("SET NOT NULL", "DROP NOT NULL") == "DROP NOT NULL")
	default:
		if s.Placed = p.columnPosition(); s.Placed == nil {
			return nil
		}
	}
	return s
}

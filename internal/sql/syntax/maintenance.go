package syntax

import "github.com/govd/govd/internal/sql/types"

type (
	// Optimize is OPTIMIZE, or with Purge, REORG TABLE … APPLY (PURGE).
	Optimize struct {
		Pos
		Table  Name
		Where  Expr
		ZOrder []string
		Purge  bool
	}
	// Vacuum is VACUUM. Hours is nil for the table's own retention.
	Vacuum struct {
		Pos
		Table  Name
		Hours  Expr
		DryRun bool
	}
	// Restore is RESTORE TABLE.
	Restore struct {
		Pos
		Table Name
		To    *AsOf
	}
	// DescribeHistory is DESCRIBE HISTORY. A negative Limit is none.
	DescribeHistory struct {
		Pos
		Table Name
		Limit int64
	}
	// DescribeDetail is DESCRIBE DETAIL.
	DescribeDetail struct {
		Pos
		Table Name
	}
	// ShowTableProperties is SHOW TBLPROPERTIES, of one Key or of all.
	ShowTableProperties struct {
		Pos
		Table Name
		Key   string
	}
	// ShowCreateTable is SHOW CREATE TABLE.
	ShowCreateTable struct {
		Pos
		Table Name
	}
	// ShowPartitions is SHOW PARTITIONS.
	ShowPartitions struct {
		Pos
		Table     Name
		Partition []Assignment
	}
	// ChangeConsumer is CREATE, ALTER or DROP CONSUMER, as Verb says. Version is
	// the first to read for CREATE, and the last processed for ALTER.
	ChangeConsumer struct {
		Pos
		Verb, Consumer string
		Lenient        bool // IF EXISTS, IF NOT EXISTS
		Table          Name
		Version        Expr
	}
	// ShowConsumers is SHOW CONSUMERS.
	ShowConsumers struct {
		Pos
		Table Name
	}
)

func init() {
	register("OPTIMIZE", (*parser).optimize)
	register("REORG", func(p *parser) Statement {
		s := &Optimize{Pos: p.start(), Table: p.tableName(), Where: p.optionalWhere(), Purge: true}
		p.expect("APPLY ( PURGE )")
		return s
	})
	register("VACUUM", (*parser).vacuum)
	register("RESTORE", func(p *parser) Statement {
		s := &Restore{Pos: p.start(), Table: p.tableName()}
		p.accept("TO")
		if s.To = p.asOf(); s.To == nil {
			p.expected("VERSION AS OF or TIMESTAMP AS OF")
		}
		return s
	})
	for _, verb := range []string{"DESCRIBE", "DESC"} {
		register(verb+" HISTORY", (*parser).describeHistory)
		register(verb+" DETAIL", func(p *parser) Statement {
			if !p.isIdent() {
				return nil
			}
			return &DescribeDetail{p.start(), p.name()}
		})
	}
	register("SHOW CREATE TABLE", func(p *parser) Statement { return &ShowCreateTable{p.start(), p.name()} })
	register("SHOW TBLPROPERTIES", (*parser).showTableProperties)
	register("SHOW PARTITIONS", func(p *parser) Statement {
		s := &ShowPartitions{Pos: p.start(), Table: p.name()}
		if p.accept("PARTITION") {
			s.Partition = parenthesized(p, p.assignment)
		}
		return s
	})
	for _, verb := range []string{"CREATE", "ALTER", "DROP"} {
		register(verb+" CONSUMER", func(p *parser) Statement { return p.consumer(verb) })
	}
	register("SHOW CONSUMERS ON", func(p *parser) Statement { return &ShowConsumers{p.start(), p.tableName()} })
}

// tableName reads "[TABLE] name".
func (p *parser) tableName() Name {
	p.accept("TABLE")
	return p.name()
}

func (p *parser) optimize() Statement {
	s := &Optimize{Pos: p.start(), Table: p.name(), Where: p.optionalWhere()}
	if p.accept("ZORDER BY") {
		s.ZOrder = maybeParenthesized(p, p.ident)
	}
	return s
}

func (p *parser) vacuum() Statement {
	s := &Vacuum{Pos: p.start(), Table: p.name()}
	if p.accept("FULL"); p.accept("RETAIN") {
		s.Hours = p.value()
		p.expect("HOURS")
	}
	s.DryRun = p.accept("DRY RUN")
	return s
}

func (p *parser) describeHistory() Statement {
	if !p.isIdent() {
		return nil
	}
	s := &DescribeHistory{p.start(), p.name(), -1}
	if p.accept("LIMIT") {
		s.Limit = p.integer()
	}
	return s
}

func (p *parser) showTableProperties() Statement {
	s := &ShowTableProperties{Pos: p.start(), Table: p.name()}
	if p.is("(") {
		s.Key = p.properties()[0].Key
	}
	return s
}

func (p *parser) consumer(verb string) Statement {
	s := &ChangeConsumer{Pos: p.start(), Verb: verb}
	s.Lenient = verb == "CREATE" && p.accept("IF NOT EXISTS") || verb == "DROP" && p.accept("IF EXISTS")
	s.Consumer = p.ident()
	p.expect("ON")
	s.Table = p.tableName()
	if verb == "ALTER" {
		p.expect("ACKNOWLEDGE VERSION")
		s.Version = p.value()
	} else if verb == "CREATE" && p.accept("FROM VERSION") {
		s.Version = p.value()
	}
	return s
}

// historyRelation reads what follows "(DESCRIBE HISTORY" in FROM, as a call of table_history.
func (p *parser) historyRelation(pos Pos) Relation {
	s, ok := p.describeHistory().(*DescribeHistory)
	if !ok {
		p.expected("a name")
	}
	p.expect(")")
	return &TableFunction{Pos: pos, Name: Name{"table_history"},
		Args: []Expr{&Literal{pos, s.Table.String(), types.String}, &Literal{pos, s.Limit, types.BigInt}}}
}

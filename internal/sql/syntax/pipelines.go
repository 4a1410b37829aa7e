package syntax

import (
	"strings"
	"time"

	"github.com/govd/govd/internal/sql/types"
)

type (
	// CreateDataset is CREATE STREAMING TABLE or CREATE MATERIALIZED VIEW.
	// OrReplace stands for OR REFRESH too.
	CreateDataset struct {
		CreateTable
		Materialized bool
		Expectations []Expectation
		Deduplicate  []string
		// Layout spells the columns, keys and clauses of the table itself.
		Layout string
		Text   string
	}
	// CreateFlow is CREATE FLOW or APPLY CHANGES.
	CreateFlow struct {
		Pos
		Name  string
		Table Name
		// With Changes, the query's last two columns are the sequence, and
		// whether the row is a delete.
		Query   *Query
		Changes *Changes
		Text    string
	}
	// DropFlow is DROP FLOW … ON a table.
	DropFlow struct {
		Pos
		Name  string
		Table Name
	}
	// Refresh is REFRESH of a streaming table, a materialized view or a pipeline.
	Refresh struct {
		Pos
		Name           Name
		Pipeline, Full bool
	}
	// CreatePipeline is CREATE PIPELINE.
	CreatePipeline struct {
		Pos
		Name      Name
		OrReplace bool
		// At most one of Every, Cron and Continuous is set.
		Every      time.Duration
		Cron       string
		Continuous bool
		Retries    *int64
		Maintain   time.Duration
		Script     Expr
	}
	// ShowPipelines is SHOW PIPELINES.
	ShowPipelines struct{ Pos }
)

// Expectation is CONSTRAINT … EXPECT.
type Expectation struct {
	Name      string
	Condition Expr
	// Action is "WARN", "DROP", "FAIL" or "QUARANTINE".
	Action string
}

// Changes is what APPLY CHANGES says besides its query.
type Changes struct {
	Keys []string
	// History is set for SCD TYPE 2.
	History bool
}

func init() {
	for _, mode := range []string{"", "OR REPLACE ", "OR REFRESH "} {
		for _, kind := range []string{"STREAMING TABLE", "MATERIALIZED VIEW"} {
			register("CREATE "+mode+kind, func(p *parser) Statement {
				return p.createDataset(&CreateDataset{CreateTable: CreateTable{Pos: p.start(), OrReplace: mode != ""},
					Materialized: kind[0] == 'M', Text: p.whole()})
			})
		}
	}
	for _, kind := range []string{"STREAMING TABLE", "MATERIALIZED VIEW"} {
		register("DROP "+kind, func(p *parser) Statement {
			return &Drop{Pos: p.start(), IfExists: p.accept("IF EXISTS"), Securable: Securable{"TABLE", p.name()}}
		})
	}
	for _, kind := range []string{"STREAMING TABLE", "MATERIALIZED VIEW", "PIPELINE"} {
		register("REFRESH "+kind, func(p *parser) Statement {
			return &Refresh{Pos: p.start(), Name: p.name(), Pipeline: kind == "PIPELINE", Full: p.accept("FULL")}
		})
	}
	register("CREATE FLOW", (*parser).createFlow)
	register("APPLY CHANGES INTO", func(p *parser) Statement { return p.applyChanges(&CreateFlow{Pos: p.start(), Text: p.whole()}) })
	register("DROP FLOW", func(p *parser) Statement {
		s := &DropFlow{Pos: p.start(), Name: p.ident()}
		p.expect("ON")
		s.Table = p.name()
		return s
	})
	register("CREATE PIPELINE", func(p *parser) Statement { return p.createPipeline(false) })
	register("CREATE OR REPLACE PIPELINE", func(p *parser) Statement { return p.createPipeline(true) })
	register("SHOW PIPELINES", func(p *parser) Statement { return &ShowPipelines{p.start()} })
}

// whole is the statement's text, without the comments and semicolons around it.
func (p *parser) whole() string {
	last := len(p.tokens) - 2
	for p.tokens[last].key == ";" {
		last--
	}
	return p.src[p.tokens[0].start:p.tokens[last].end]
}

func (p *parser) createDataset(s *CreateDataset) Statement {
	s.IfNotExists = !s.OrReplace && p.accept("IF NOT EXISTS")
	s.Table = p.name()
	layout := func(start int) {
		for _, t := range p.tokens[start:p.at] {
			s.Layout += strings.ToLower(t.text) + " "
		}
	}
	if p.is("(") && !p.queryAhead() {
		parenthesized(p, func() bool {
			if start := p.mark(); p.is("CONSTRAINT") && p.peekAt(2).key == "EXPECT" {
				s.Expectations = append(s.Expectations, p.expectation())
			} else {
				p.tableElement(&s.CreateTable)
				layout(start)
			}
			return true
		})
	}
	for start := p.mark(); ; start = p.mark() {
		switch {
		case !s.Materialized && p.accept("DEDUPLICATE BY"):
			s.Deduplicate = p.idents()
		case p.isAny("SCHEDULE", "TRIGGER"):
			p.unsupported("a schedule on one table (put it in a pipeline)")
		case p.is("LOCATION"):
			p.unsupported("LOCATION for a streaming table or materialized view")
		case p.accept("COMMENT"):
			s.Comment = p.str()
		case p.tableClause(&s.CreateTable):
			layout(start)
		case s.Materialized || !p.atEnd():
			p.expect("AS")
			s.Query = p.query()
			return s
		default:
			return s
		}
	}
}

func (p *parser) expectation() Expectation {
	p.expect("CONSTRAINT")
	e := Expectation{Name: p.ident(), Action: "WARN"}
	p.expect("EXPECT (")
	e.Condition = p.expr()
	if p.expect(")"); p.accept("ON VIOLATION") {
		e.Action, _, _ = strings.Cut(p.expect("DROP ROW", "FAIL UPDATE", "QUARANTINE ROW", "QUARANTINE", "WARN"), " ")
	}
	return e
}

func (p *parser) createFlow() Statement {
	s := &CreateFlow{Pos: p.start(), Name: p.ident(), Text: p.whole()}
	p.expect("AS")
	if p.expect("INSERT INTO", "APPLY CHANGES INTO", "AUTO CDC INTO") != "INSERT INTO" {
		return p.applyChanges(s)
	}
	s.Table = p.name()
	p.expect("BY NAME")
	s.Query = p.query()
	return s
}

func (p *parser) applyChanges(s *CreateFlow) Statement {
	s.Table, s.Changes = p.name(), &Changes{}
	p.expect("FROM")
	// Without this, KEYS (id) would be read as the source's alias.
	body := &Select{Pos: p.pos(), From: p.unaliased()}
	if s.Name == "" {
		s.Name = "changes"
	}
	p.expect("KEYS")
	s.Changes.Keys = p.idents()
	var sequence Expr
	deleted, columns := Expr(&Literal{body.Pos, false, types.Boolean}), []Item{{Expr: &Star{Pos: body.Pos}}}
	for {
		switch clause := p.acceptAny("WHERE", "APPLY AS DELETE WHEN", "SEQUENCE BY", "COLUMNS", "STORED AS SCD TYPE",
			"APPLY AS TRUNCATE", "IGNORE NULL UPDATES", "TRACK HISTORY"); clause {
		case "WHERE":
			body.Where = p.expr()
		case "APPLY AS DELETE WHEN":
			deleted = p.expr()
		case "SEQUENCE BY":
			sequence = p.expr()
		case "COLUMNS":
			columns = p.appliedColumns()
		case "STORED AS SCD TYPE":
			n := p.integer()
			if s.Changes.History = n == 2; n != 1 && n != 2 {
				p.unsupported("any SCD TYPE but 1 and 2")
			}
		case "":
			if sequence == nil {
				p.expected("SEQUENCE BY")
			}
			body.Items = append(columns, Item{Expr: sequence, Alias: "govd$sequence"}, Item{Expr: deleted, Alias: "govd$deleted"})
			s.Query = &Query{Pos: body.Pos, Body: body}
			return s
		default:
			p.unsupported(clause)
		}
	}
}

func (p *parser) appliedColumns() (items []Item) {
	pos := p.pos()
	if p.accept("*") {
		star := &Star{Pos: pos}
		if p.accept("EXCEPT") {
			star.Except = parenthesized(p, p.name)
		}
		return []Item{{Expr: star}}
	}
	for _, name := range maybeParenthesized(p, p.name) {
		items = append(items, Item{Expr: &Ident{pos, name}, Text: name.Last()})
	}
	return items
}

func (p *parser) createPipeline(orReplace bool) Statement {
	s := &CreatePipeline{Pos: p.start(), Name: p.name(), OrReplace: orReplace}
	switch p.acceptAny("SCHEDULE EVERY", "SCHEDULE CRON", "CONTINUOUS") {
	case "SCHEDULE EVERY":
		s.Every = p.period()
	case "SCHEDULE CRON":
		s.Cron = p.str()
	case "CONTINUOUS":
		s.Continuous = true
	}
	for {
		switch p.expect("RETRIES", "MAINTAIN EVERY", "AS") {
		case "RETRIES":
			s.Retries = new(p.integer())
		case "MAINTAIN EVERY":
			s.Maintain = p.period()
		default:
			s.Script = p.expr()
			return s
		}
	}
}

func (p *parser) period() time.Duration {
	n := p.integer()
	unit := map[string]time.Duration{"SECOND": time.Second, "MINUTE": time.Minute, "HOUR": time.Hour,
		"DAY": 24 * time.Hour, "WEEK": 7 * 24 * time.Hour}[strings.TrimSuffix(p.peek().key, "S")]
	if unit == 0 || n < 1 || n > 10_000 {
		p.expected("1 to 10000 SECONDS, MINUTES, HOURS, DAYS or WEEKS")
	}
	p.next()
	return time.Duration(n) * unit
}

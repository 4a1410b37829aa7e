package syntax

type (
	// ShowStatements lists the statements that are running.
	ShowStatements struct{ Pos }
	// CancelStatement stops a running statement.
	CancelStatement struct {
		Pos
		ID string
	}
)

func init() {
	register("SHOW STATEMENTS", func(p *parser) Statement { return &ShowStatements{p.start()} })
	register("CANCEL STATEMENT", func(p *parser) Statement { return &CancelStatement{p.start(), p.str()} })
}

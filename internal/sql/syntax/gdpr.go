package syntax

import "strings"

type (
	// CreateRequest files a person's request.
	CreateRequest struct {
		Pos
		Type        string
		Identities  []Assignment
		Corrections []Correction
		Options     []Property
	}
	// Correction names a table, its column and any path in that. Old, if set, picks the values to correct.
	Correction struct {
		Assignment
		Old Expr
	}
	// AlterRequest is ALTER REQUEST, which acts on a person's request. Verb is in lower case.
	AlterRequest struct {
		Pos
		ID         Expr
		Verb, Text string
	}
	// RedactMentions is REDACT MENTIONS IN. It replaces the mentions of people in a table's Column that are
	// blocking their erasure.
	RedactMentions struct {
		Pos
		Column Name
	}
	// CreateHold places a legal hold on a Table, or on the person with the Identities.
	CreateHold struct {
		Pos
		Name       string
		Table      Name
		Identities []Assignment
		Reason     string
	}
	// DropHold lifts a legal hold.
	DropHold struct {
		Pos
		IfExists bool
		Name     string
	}
	// SetRetention sets or unsets the rule of a table or schema. NONE has no Amount.
	SetRetention struct {
		Pos
		Securable
		Unset        bool
		Amount       int64
		Unit, Column string
	}
	// ApplyRetention applies every rule now.
	ApplyRetention struct{ Pos }
)

func init() {
	register("CREATE REQUEST", (*parser).createRequest)
	register("ALTER REQUEST", (*parser).alterRequest)
	register("REDACT MENTIONS IN", func(p *parser) Statement { return &RedactMentions{p.start(), p.name()} })
	register("CREATE HOLD", (*parser).createHold)
	register("DROP HOLD", func(p *parser) Statement { return &DropHold{p.start(), p.accept("IF EXISTS"), p.ident()} })
	register("ALTER", (*parser).setRetention)
	register("APPLY RETENTION", func(p *parser) Statement { return &ApplyRetention{p.start()} })
}

func (p *parser) namedValues() []Assignment { return parenthesized(p, p.namedValue) }

func (p *parser) namedValue() Assignment {
	a := Assignment{Pos: p.pos(), Column: p.name()}
	p.expect("=")
	a.Value = p.expr()
	return a
}

func (p *parser) correction() Correction {
	c := Correction{Assignment: p.namedValue()}
	if p.accept("REPLACING") {
		c.Old = p.expr()
	}
	return c
}

func (p *parser) createRequest() Statement {
	s := &CreateRequest{Pos: p.start(),
		Type: strings.ToLower(p.expect("ERASURE", "ACCESS", "PORTABILITY", "RECTIFICATION", "RESTRICTION", "OBJECTION"))}
	p.expect("FOR")
	s.Identities = p.namedValues()
	if p.accept("SET") {
		s.Corrections = parenthesized(p, p.correction)
	}
	if p.accept("OPTIONS") {
		s.Options = p.properties()
	}
	return s
}

func (p *parser) alterRequest() Statement {
	s := &AlterRequest{Pos: p.start(), ID: p.expr()}
	s.Verb = strings.ToLower(p.expect("APPROVE", "CANCEL", "RETRY", "CLOSE", "LIFT", "VERIFY", "EXTEND", "REFUSE", "INCLUDE", "EXCLUDE"))
	switch s.Verb {
	case "verify":
		p.expect("METHOD")
		s.Text = p.str()
	case "include", "exclude":
		p.expect("TABLE")
		s.Text = strings.Join(p.name(), ".")
	case "extend", "refuse":
		p.expect("REASON")
		s.Text = p.str()
	}
	return s
}

func (p *parser) createHold() Statement {
	s := &CreateHold{Pos: p.start(), Name: p.ident()}
	if p.expect("ON TABLE", "FOR") == "FOR" {
		s.Identities = p.namedValues()
	} else {
		s.Table = p.name()
	}
	p.expect("REASON")
	s.Reason = p.str()
	return s
}

func (p *parser) setRetention() Statement {
	on, _ := p.securable()
	if on.Kind != "TABLE" && on.Kind != "SCHEMA" || !p.isAny("SET RETENTION", "UNSET RETENTION") {
		return nil
	}
	s := &SetRetention{Pos: p.start(), Securable: on, Unset: p.expect("SET RETENTION", "UNSET RETENTION") == "UNSET RETENTION"}
	if s.Unset || p.accept("NONE") {
		return s
	}
	s.Amount, s.Unit = p.integer(), strings.TrimSuffix(p.expect("DAYS", "DAY", "MONTHS", "MONTH", "YEARS", "YEAR"), "S")
	p.expect("ON")
	s.Column = p.ident()
	return s
}

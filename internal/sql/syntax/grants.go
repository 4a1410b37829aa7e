package syntax

import "strings"

type (
	// Grant is GRANT, DENY or REVOKE, as Verb says.
	Grant struct {
		Pos
		Verb       string
		Privileges []string
		Securable
		Principals []string
		Until      Expr
	}
	// SetOwner is ALTER … OWNER TO.
	SetOwner struct {
		Pos
		Securable
		Owner string
	}
	// ApproveSharing is a steward's ALTER TABLE … APPROVE SHARING, or its withdrawal.
	ApproveSharing struct {
		Pos
		Securable
		Withdraw bool
	}
	// ShowGrants lists the grants on an object, to one principal if that is set.
	ShowGrants struct {
		Pos
		Securable
		Principal string
	}
	// ExplainAccess asks why a principal, by default the caller, has or lacks a privilege.
	ExplainAccess struct {
		Pos
		Privilege string
		Securable
		Principal string
	}
)

func init() {
	for _, verb := range []string{"GRANT", "DENY", "REVOKE"} {
		register(verb, func(p *parser) Statement { return p.grant(verb) })
	}
	register("ALTER", (*parser).alterAccess)
	register("SHOW GRANTS", (*parser).showGrants)
	register("SHOW GRANT", (*parser).showGrants)
	register("EXPLAIN ACCESS", func(p *parser) Statement {
		s := &ExplainAccess{Pos: p.start(), Privilege: p.privilege(), Securable: p.onSecurable()}
		if p.accept("FOR") {
			s.Principal = p.identOrString()
		}
		return s
	})
}

func (p *parser) grant(verb string) Statement {
	s := &Grant{Pos: p.start(), Verb: verb, Privileges: list(p, p.privilege), Securable: p.onSecurable()}
	if verb == "REVOKE" {
		p.expect("FROM")
	} else {
		p.expect("TO")
	}
	if s.Kind == "SHARE" && p.is("RECIPIENT") && p.peekAt(1).kind != tokEOF {
		p.next()
	}
	s.Principals = list(p, p.identOrString)
	if p.is("WITH GRANT OPTION") {
		p.unsupported("WITH GRANT OPTION (grant MANAGE instead)")
	}
	if verb != "REVOKE" && p.accept("UNTIL") {
		s.Until = p.expr()
	}
	return s
}

func (p *parser) privilege() string {
	var words []string
	for p.peek().kind == tokWord && !p.isAny("ON", "TO", "FROM") {
		words = append(words, p.next().text)
	}
	if words == nil {
		p.expected("a privilege")
	}
	return strings.Join(words, " ")
}

// onSecurable reads "ON [kind] name". With no kind it is a table or a view.
func (p *parser) onSecurable() Securable {
	p.expect("ON")
	if p.isAny("ANY FILE", "ANONYMOUS FUNCTION") {
		p.unsupported("this securable (files are reached through an EXTERNAL LOCATION)")
	}
	start := p.mark()
	switch kind := p.kind(); {
	case kind == "METASTORE", kind == "CATALOG" && (p.isAny("TO", "FROM", "FOR") || p.atEnd()):
		return Securable{Kind: kind}
	case (kind == "SHARE" || kind == "RECIPIENT") && (p.isAny("TO", "FROM", "FOR") || p.atEnd()): // a table of that name
	case kind != "" && !p.is("."):
		return Securable{kind, p.name()}
	}
	p.rewind(start)
	return Securable{"TABLE", p.name()}
}

func (p *parser) alterAccess() Statement {
	on, ok := p.securable()
	switch {
	case !ok:
	case p.acceptAny("OWNER TO", "SET OWNER TO") != "":
		return &SetOwner{p.start(), on, p.identOrString()}
	case p.accept("APPROVE SHARING"):
		return &ApproveSharing{p.start(), on, false}
	case p.accept("WITHDRAW SHARING"):
		return &ApproveSharing{p.start(), on, true}
	}
	return nil
}

func (p *parser) showGrants() Statement {
	s := &ShowGrants{Pos: p.start()}
	if !p.is("ON") {
		s.Principal = p.identOrString()
	}
	s.Securable = p.onSecurable()
	return s
}

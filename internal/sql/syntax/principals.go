package syntax

type (
	// CreatePrincipal makes a local USER, GROUP or SERVICE PRINCIPAL.
	CreatePrincipal struct {
		Pos
		Kind, Name  string
		IfNotExists bool
		Members     []string
	}
	// AlterPrincipal applies Action to a principal: DROP, ADD or REMOVE (the members in Names), RENAME (to
	// the single entry of Names), ACTIVATE or DEACTIVATE.
	AlterPrincipal struct {
		Pos
		Kind, Name, Action string
		IfExists           bool
		Names              []string
	}
	// ShowPrincipals lists the principals of a kind: all, the groups of Member, or the direct members of
	// Group.
	ShowPrincipals struct {
		Pos
		Kind, Member, Group string
		Like                *string
	}
)

func init() {
	for _, kind := range []string{"USER", "GROUP", "SERVICE PRINCIPAL"} {
		register("CREATE "+kind, func(p *parser) Statement {
			s := &CreatePrincipal{Pos: p.start(), Kind: kind, IfNotExists: p.accept("IF NOT EXISTS"), Name: p.identOrString()}
			if kind == "GROUP" && p.accept("WITH") {
				s.Members = p.members()
			}
			return s
		})
		register("DROP "+kind, func(p *parser) Statement {
			return &AlterPrincipal{Pos: p.start(), Kind: kind, Action: "DROP", IfExists: p.accept("IF EXISTS"), Name: p.identOrString()}
		})
		register("ALTER "+kind, func(p *parser) Statement { return p.alterPrincipal(kind) })
		register("SHOW "+kind+"S", func(p *parser) Statement {
			s := &ShowPrincipals{Pos: p.start(), Kind: kind}
			if kind == "GROUP" && p.acceptAny("WITH USER", "WITH GROUP") != "" {
				s.Member = p.identOrString()
			} else if p.accept("IN GROUP") {
				s.Group = p.identOrString()
			}
			s.Like = p.pattern()
			return s
		})
	}
}

func (p *parser) alterPrincipal(kind string) Statement {
	s := &AlterPrincipal{Pos: p.start(), Kind: kind, Name: p.identOrString()}
	switch {
	case p.accept("RENAME TO"):
		s.Action, s.Names = "RENAME", []string{p.identOrString()}
	case kind != "GROUP":
		s.Action = p.expect("ACTIVATE", "DEACTIVATE", "RENAME TO")
	case p.expect("ADD", "REMOVE", "DROP", "RENAME TO") == "ADD":
		s.Action, s.Names = "ADD", p.members()
	default:
		s.Action, s.Names = "REMOVE", p.members()
	}
	return s
}

// members reads "USER a, b GROUP c".
func (p *parser) members() (names []string) {
	for len(names) == 0 || !p.atEnd() {
		p.expect("USER", "GROUP", "SERVICE PRINCIPAL")
		names = append(names, list(p, p.identOrString)...)
	}
	return names
}

package syntax

type (
	// AlterShare is ALTER SHARE name ADD, ALTER or REMOVE, and a table or view.
	AlterShare struct {
		Pos
		Share Name
		// Action is "ADD", "ALTER" or "REMOVE".
		Action     string
		Table, As  Name
		Comment    string
		History    bool
		Partitions [][]PartitionTest
	}
	// ShowShared is SHOW ALL IN SHARE.
	ShowShared struct {
		Pos
		Share Name
	}
	// SwitchRecipient is ALTER RECIPIENT name ACTIVATE or DEACTIVATE.
	SwitchRecipient struct {
		Pos
		Recipient Name
		Active    bool
	}
	// DescribeSharing is DESCRIBE SHARE or DESCRIBE RECIPIENT.
	DescribeSharing struct {
		Pos
		Securable
	}
	// ShowRecipientGrants is SHOW GRANTS TO RECIPIENT.
	ShowRecipientGrants struct {
		Pos
		Recipient Name
	}
)

// PartitionTest is column = value, column LIKE pattern, or column = CURRENT_RECIPIENT('property').
type PartitionTest struct {
	Column          string
	Like            bool
	Value, Property string
}

func init() {
	register("ALTER SHARE", (*parser).alterShare)
	register("SHOW ALL IN SHARE", func(p *parser) Statement { return &ShowShared{p.start(), p.name()} })
	register("SHOW GRANTS TO RECIPIENT", func(p *parser) Statement { return &ShowRecipientGrants{p.start(), p.name()} })
	register("ALTER RECIPIENT", func(p *parser) Statement {
		name := p.name()
		if action := p.acceptAny("ACTIVATE", "DEACTIVATE"); action != "" {
			return &SwitchRecipient{p.start(), name, action == "ACTIVATE"}
		}
		return nil
	})
	for _, kind := range []string{"SHARE", "RECIPIENT"} {
		for _, verb := range []string{"DESCRIBE ", "DESC "} {
			register(verb+kind, func(p *parser) Statement {
				if !p.isIdent() { // a table of that name
					return nil
				}
				return &DescribeSharing{p.start(), Securable{kind, p.name()}}
			})
		}
	}
}

func (p *parser) alterShare() Statement {
	s := &AlterShare{Pos: p.start(), Share: p.name()}
	if s.Action = p.acceptAny("ADD", "ALTER", "REMOVE"); s.Action == "" {
		return nil
	}
	if p.isAny("SCHEMA", "DATABASE") {
		p.unsupported("sharing a whole schema (add each table, so that none goes out unseen)")
	}
	p.acceptAny("TABLE", "VIEW", "MATERIALIZED VIEW")
	s.Table = p.name()
	for s.Action != "REMOVE" && !p.atEnd() {
		switch p.expect("COMMENT", "PARTITION", "AS", "WITH HISTORY", "WITH CHANGE DATA FEED", "WITHOUT HISTORY") {
		case "COMMENT":
			s.Comment = p.str()
		case "PARTITION":
			s.Partitions = list(p, func() []PartitionTest { return parenthesized(p, p.partitionTest) })
		case "AS":
			s.As = p.name()
		case "WITHOUT HISTORY":
			s.History = false
		default:
			s.History = true
		}
	}
	return s
}

func (p *parser) partitionTest() PartitionTest {
	t := PartitionTest{Column: p.ident(), Like: p.expect("=", "LIKE") == "LIKE"}
	switch {
	case !t.Like && p.accept("CURRENT_RECIPIENT ( ) ."):
		t.Property = p.ident()
	case !t.Like && p.accept("CURRENT_RECIPIENT ("):
		if t.Property = p.str(); t.Property == "" {
			p.expected("the name of a property")
		}
		p.expect(")")
	case p.isAny("TRUE", "FALSE") || p.is("-") || p.peek().kind == tokNumber:
		t.Value = p.acceptAny("-") + p.next().text
	default:
		p.acceptAny("DATE", "TIMESTAMP")
		t.Value = p.str()
	}
	return t
}

package syntax

type (
	// ShowObjects lists the objects of a kind inside In, or the current container.
	ShowObjects struct {
		Pos
		Kind string
		In   Name
		Like *string
	}
	// ShowColumns is SHOW COLUMNS.
	ShowColumns struct {
		Pos
		Table Name
	}
	// Describe is DESCRIBE of an object.
	Describe struct {
		Pos
		Securable
		Extended bool
	}
	// Explain is EXPLAIN of a query, or with Columns, DESCRIBE QUERY.
	Explain struct {
		Pos
		Query   *Query
		Columns bool
	}
)

func init() {
	for plural, kind := range map[string]string{
		"CATALOGS": "CATALOG", "SCHEMAS": "SCHEMA", "DATABASES": "SCHEMA", "TABLES": "TABLE", "VIEWS": "VIEW",
		"FUNCTIONS": "FUNCTION", "USER FUNCTIONS": "FUNCTION", "SECRETS": "SECRET", "VAULTS": "VAULT",
		"EXTERNAL LOCATIONS": "EXTERNAL LOCATION", "SHARES": "SHARE", "RECIPIENTS": "RECIPIENT",
	} {
		register("SHOW "+plural, func(p *parser) Statement {
			s := &ShowObjects{Pos: p.start(), Kind: kind}
			if p.acceptAny("IN", "FROM") != "" {
				s.In = p.name()
			}
			s.Like = p.pattern()
			return s
		})
	}
	register("SHOW COLUMNS", func(p *parser) Statement {
		p.expect("IN", "FROM")
		s := &ShowColumns{p.start(), p.name()}
		if p.acceptAny("IN", "FROM") != "" {
			s.Table = append(p.name(), s.Table...)
		}
		return s
	})
	register("DESCRIBE", (*parser).describe)
	register("DESC", (*parser).describe)
	register("EXPLAIN", func(p *parser) Statement {
		p.acceptAny("EXTENDED", "FORMATTED")
		if !p.startsQuery() && !p.is("(") {
			p.unsupported("EXPLAIN of anything but a query")
		}
		return &Explain{Pos: p.start(), Query: p.query()}
	})
}

// pattern reads "[[LIKE] 'pattern']".
func (p *parser) pattern() *string {
	if !p.accept("LIKE") && !p.isString() {
		return nil
	}
	return new(p.str())
}

func (p *parser) describe() Statement {
	if p.accept("QUERY") || p.isAny("SELECT", "WITH", "VALUES", "(") {
		return &Explain{p.start(), p.query(), true}
	}
	s, start := &Describe{Pos: p.start()}, p.mark()
	if s.Kind = p.kind(); s.Kind == "METASTORE" {
		return s
	} else if s.Kind == "" || p.atEnd() || p.is(".") {
		s.Kind = "TABLE"
		p.rewind(start)
	}
	s.Extended = p.acceptAny("EXTENDED", "FORMATTED") != ""
	s.Name = p.name()
	return s
}

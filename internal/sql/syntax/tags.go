package syntax

type (
	// SetTags sets or unsets tags on an object, or on Column: a column's name and
	// perhaps a path through struct fields or JSON members.
	SetTags struct {
		Pos
		Securable
		Column Name
		Unset  bool
		Tags   []Property
	}
	// AddKey is ALTER TABLE … ADD [CONSTRAINT name] PRIMARY KEY or FOREIGN KEY.
	AddKey struct {
		Pos
		Table       Name
		IfNotExists bool
		Key         Key
	}
)

// Key is a primary key, or with a Parent a foreign key.
type Key struct {
	Name          string
	Columns       []string
	Parent        Name
	ParentColumns []string
	OnErase       string
}

func init() {
	register("ALTER", (*parser).alterLabels)
	register("SET TAG ON", func(p *parser) Statement { return p.tagOn(false) })
	register("UNSET TAG ON", func(p *parser) Statement { return p.tagOn(true) })
}

func (p *parser) alterLabels() Statement {
	on, ok := p.securable()
	if !ok {
		return nil
	}
	if on.Kind == "TABLE" && p.accept("ADD") {
		name, ifNotExists := "", false
		if p.accept("CONSTRAINT") {
			ifNotExists, name = p.accept("IF NOT EXISTS"), p.ident()
		}
		if !p.isAny("PRIMARY KEY", "FOREIGN KEY") {
			return nil
		}
		return &AddKey{p.start(), on.Name, ifNotExists, p.key(name, "")}
	}
	s := &SetTags{Pos: p.start(), Securable: on}
	if p.acceptAny("ALTER COLUMN", "CHANGE COLUMN", "ALTER") != "" {
		if s.Column = p.name(); p.accept(":") {
			s.Column = append(s.Column, p.name()...)
		}
	}
	verb := p.acceptAny("SET TAGS", "UNSET TAGS")
	if verb == "" {
		return nil
	}
	s.Unset, s.Tags = verb == "UNSET TAGS", p.properties()
	return s
}

func (p *parser) tagOn(unset bool) Statement {
	s := &SetTags{Pos: p.start(), Unset: unset}
	if p.accept("COLUMN") {
		name := p.name()
		if len(name) < 2 {
			p.expected("a table's name and a column's")
		}
		s.Securable, s.Column = Securable{"TABLE", name[:len(name)-1]}, name[len(name)-1:]
	} else if on, ok := p.securable(); ok {
		s.Securable = on
	} else {
		p.expected("CATALOG, SCHEMA, TABLE, VIEW or COLUMN")
	}
	if s.Tags = []Property{{Key: p.identOrString()}}; !unset && p.accept("=") {
		s.Tags[0].Value = p.identOrString()
	}
	return s
}

// key reads from PRIMARY KEY, FOREIGN KEY or REFERENCES on. If it stands in a
// column's definition, column is that column.
func (p *parser) key(name, column string) Key {
	k := Key{Name: name, Columns: []string{column}}
	primary := p.acceptAny("PRIMARY KEY", "FOREIGN KEY") == "PRIMARY KEY"
	if column == "" {
		k.Columns = p.idents()
	}
	if !primary {
		p.expect("REFERENCES")
		if k.Parent = p.name(); p.is("(") {
			k.ParentColumns = p.idents()
		}
	}
	for {
		if !primary && k.OnErase == "" && p.accept("ON ERASE") {
			k.OnErase = p.expect("DELETE PARENT", "DELETE", "REDACT", "SET NULL", "KEEP")
		} else if p.acceptAny("NOT ENFORCED", "RELY", "NORELY", "DEFERRABLE", "INITIALLY DEFERRED", "MATCH FULL",
			"ON UPDATE NO ACTION", "ON DELETE NO ACTION") == "" {
			return k
		}
	}
}

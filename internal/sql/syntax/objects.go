package syntax

import (
	"slices"

	"github.com/govd/govd/internal/sql/types"
)

// Securable names an object. Kind is spelled as in GRANT, with SCHEMA for
// DATABASE. An empty Name is the metastore, or the current catalog.
type Securable struct {
	Kind string
	Name Name
}

type (
	// Use sets the current catalog or schema.
	Use struct {
		Pos
		Securable
	}
	// CreateContainer is CREATE CATALOG, CREATE SCHEMA or, with a URL, CREATE
	// EXTERNAL LOCATION.
	CreateContainer struct {
		Pos
		Securable
		IfNotExists  bool
		URL, Comment string
		Properties   []Property
	}
	// CreateView is CREATE VIEW, or with Alter, ALTER VIEW … AS.
	CreateView struct {
		Pos
		Name                          Name
		OrReplace, IfNotExists, Alter bool
		Columns                       []types.Field // names and comments
		Comment                       string
		Properties                    []Property
		Query                         *Query
		Text                          string
	}
	// CreateFunction is CREATE FUNCTION … RETURN.
	CreateFunction struct {
		Pos
		Name                   Name
		OrReplace, IfNotExists bool
		Params                 []Parameter
		Returns                types.Type // zero if not declared
		Table                  bool
		Comment                string
		Text                   string
	}
	// Drop removes any object.
	Drop struct {
		Pos
		Securable
		IfExists, Cascade bool
	}
	// Rename is ALTER … RENAME TO.
	Rename struct {
		Pos
		Securable
		To Name
	}
	// Comment is COMMENT ON an object.
	Comment struct {
		Pos
		Securable
		Text string
	}
	// SetProperties is ALTER CATALOG or SCHEMA … SET PROPERTIES. An empty value unsets.
	SetProperties struct {
		Pos
		Securable
		Properties []Property
	}
)

// Parameter is a parameter of a SQL function. Default is SQL text.
type Parameter struct {
	types.Field
	Default string
}

func init() {
	register("USE", (*parser).use)
	register("SET CATALOG", func(p *parser) Statement { return &Use{p.start(), Securable{"CATALOG", Name{p.identOrString()}}} })
	register("CREATE", (*parser).createObject)
	register("ALTER", (*parser).alterObject)
	register("DROP", (*parser).drop)
	register("COMMENT ON", (*parser).comment)
}

// kind reads a kind of securable, or returns "".
func (p *parser) kind() string {
	kind := p.acceptAny("METASTORE", "CATALOG", "SCHEMA", "DATABASE", "TABLE", "VIEW", "FUNCTION", "SECRET", "VAULT",
		"PIPELINE", "EXTERNAL LOCATION", "SHARE", "RECIPIENT")
	if kind == "DATABASE" {
		return "SCHEMA"
	}
	return kind
}

// securable reads a kind and a name, or returns false.
func (p *parser) securable() (Securable, bool) {
	s := Securable{Kind: p.kind()}
	if s.Kind != "" && s.Kind != "METASTORE" {
		s.Name = p.name()
	}
	return s, s.Kind != ""
}

func (p *parser) identOrString() string {
	if p.isString() {
		return p.next().text
	}
	return p.ident()
}

func (p *parser) optionalComment() string {
	if p.accept("COMMENT") {
		return p.str()
	}
	return ""
}

func (p *parser) use() Statement {
	if p.accept("CATALOG") {
		return &Use{p.start(), Securable{"CATALOG", Name{p.identOrString()}}}
	}
	p.acceptAny("SCHEMA", "DATABASE")
	return &Use{p.start(), Securable{"SCHEMA", p.name()}}
}

func (p *parser) createObject() Statement {
	orReplace := p.accept("OR REPLACE")
	if p.isAny("TEMPORARY", "TEMP", "GLOBAL TEMP", "GLOBAL TEMPORARY") {
		p.unsupported("a temporary object")
	}
	kind := p.kind()
	ifNotExists := p.accept("IF NOT EXISTS")
	if orReplace && ifNotExists {
		p.fail("OR REPLACE and IF NOT EXISTS exclude each other")
	}
	switch {
	case kind == "VIEW":
		return p.view(&CreateView{Pos: p.start(), Name: p.name(), OrReplace: orReplace, IfNotExists: ifNotExists})
	case kind == "FUNCTION":
		return p.sqlFunction(&CreateFunction{Pos: p.start(), Name: p.name(), OrReplace: orReplace, IfNotExists: ifNotExists})
	case orReplace || !slices.Contains([]string{"CATALOG", "SCHEMA", "EXTERNAL LOCATION", "SHARE", "RECIPIENT"}, kind):
		return nil
	}
	s := &CreateContainer{Pos: p.start(), Securable: Securable{kind, p.name()}, IfNotExists: ifNotExists}
	if kind == "EXTERNAL LOCATION" {
		p.expect("URL")
		s.URL = p.identOrString()
	}
	if p.is("USING ID") {
		p.unsupported("USING ID (a recipient signs in with a token)")
	}
	s.Comment = p.optionalComment()
	if p.isAny("LOCATION", "MANAGED LOCATION") {
		p.unsupported("a LOCATION for a catalog or schema")
	}
	if p.acceptAny("WITH DBPROPERTIES", "WITH PROPERTIES") != "" || kind == "RECIPIENT" && p.accept("PROPERTIES") {
		s.Properties = p.properties()
	}
	return s
}

func (p *parser) view(s *CreateView) Statement {
	if p.is("(") {
		s.Columns = parenthesized(p, func() types.Field { return types.Field{Name: p.ident(), Comment: p.optionalComment()} })
	}
	for p.isAny("COMMENT", "TBLPROPERTIES") {
		if p.accept("TBLPROPERTIES") {
			s.Properties = p.properties()
		} else {
			s.Comment = p.optionalComment()
		}
	}
	p.expect("AS")
	start := p.mark()
	s.Query = p.query()
	s.Text = p.textSince(start)
	return s
}

func (p *parser) sqlFunction(s *CreateFunction) Statement {
	if !p.accept("( )") {
		s.Params = parenthesized(p, func() (param Parameter) {
			if param.Field = p.field(); p.accept("DEFAULT") {
				start := p.mark()
				p.expr()
				param.Default, param.Comment = p.textSince(start), p.optionalComment()
			}
			return param
		})
	}
	if s.Table = p.accept("RETURNS TABLE"); s.Table && p.is("(") {
		s.Returns = types.StructOf(parenthesized(p, p.field)...)
	} else if !s.Table && p.accept("RETURNS") {
		s.Returns = p.dataType()
	}
	for !p.accept("RETURN") {
		if p.is("COMMENT") {
			s.Comment = p.optionalComment()
		} else if p.acceptAny("LANGUAGE SQL", "DETERMINISTIC", "NOT DETERMINISTIC", "CONTAINS SQL", "READS SQL DATA") == "" {
			if p.isAny("LANGUAGE", "AS") {
				p.unsupported("a function in any language but SQL")
			}
			p.expected("RETURN")
		}
	}
	start := p.mark()
	switch {
	case s.Table:
		p.query()
		s.Text = p.textSince(start)
	case p.startsQuery():
		p.query()
		s.Text = "(" + p.textSince(start) + ")"
	default:
		p.expr()
		s.Text = p.textSince(start)
	}
	return s
}

func (p *parser) alterObject() Statement {
	on, ok := p.securable()
	switch {
	case !ok:
	case p.accept("RENAME TO"):
		return &Rename{p.start(), on, p.name()}
	case on.Kind == "VIEW" && p.is("AS"):
		return p.view(&CreateView{Pos: p.start(), Name: on.Name, Alter: true})
	case on.Kind != "CATALOG" && on.Kind != "SCHEMA" && on.Kind != "RECIPIENT":
	case p.acceptAny("SET DBPROPERTIES", "SET PROPERTIES") != "":
		return &SetProperties{p.start(), on, p.properties()}
	case p.acceptAny("UNSET DBPROPERTIES", "UNSET PROPERTIES") != "":
		return &SetProperties{p.start(), on, parenthesized(p, func() Property { return Property{Key: p.identOrString()} })}
	}
	return nil
}

func (p *parser) drop() Statement {
	kind := p.kind()
	if kind == "" || kind == "METASTORE" {
		return nil
	}
	s := &Drop{Pos: p.start(), IfExists: p.accept("IF EXISTS")}
	s.Securable = Securable{kind, p.name()}
	s.Cascade = p.acceptAny("CASCADE", "RESTRICT", "PURGE") == "CASCADE"
	return s
}

func (p *parser) comment() Statement {
	on, ok := p.securable()
	if !ok {
		return nil
	}
	p.expect("IS")
	if p.accept("NULL") {
		return &Comment{p.start(), on, ""}
	}
	return &Comment{p.start(), on, p.str()}
}

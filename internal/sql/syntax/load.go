package syntax

import (
	"cmp"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/types"
)

// The table functions that STREAM, and the path of COPY INTO, are read as. The
// first argument of each is a string: a table's name, or a path.
const (
	StreamTable = "stream of a table"
	StreamFiles = "stream of files"
)

// CopyInto is COPY INTO. Its query reads StreamFiles.
type CopyInto struct {
	Pos
	Table Name
	Query *Query
	// Bare is set if the statement gives a path in place of a query.
	Bare          bool
	Force, Evolve bool
}

// Seal is HASHED WITH a secret or TOKENIZED WITH a vault, on a column.
type Seal struct {
	// Function is "salted_hash" or "tokenize".
	Function     string
	Object       Name
	IdentityType string
}

func init() { register("COPY INTO", (*parser).copyInto) }

func (p *parser) seal() *Seal {
	s := &Seal{Function: "tokenize"}
	hashed := p.expect("HASHED WITH", "TOKENIZED WITH") == "HASHED WITH"
	if s.Object = p.name(); hashed {
		if s.Function = "salted_hash"; p.accept("AS") {
			s.IdentityType = strings.ToLower(p.str())
		}
	}
	return s
}

func stringLiteral(pos Pos, s string) *Literal { return &Literal{pos, s, types.String} }

func everythingFrom(from Relation) *Query {
	pos := from.Position()
	return &Query{Pos: pos, Body: &Select{Pos: pos, Items: []Item{{Expr: &Star{Pos: pos}}}, From: from}}
}

// copiedPath reads the path in the FROM clause of COPY INTO.
func (p *parser) copiedPath() Relation {
	if len(p.copied.Args) > 0 {
		p.fail("COPY INTO reads one path")
	}
	p.copied.Args = []Expr{stringLiteral(p.pos(), p.str())}
	return p.copied
}

func (p *parser) copyInto() Statement {
	s := &CopyInto{Pos: p.start(), Table: p.name()}
	p.accept("BY NAME")
	p.expect("FROM")
	files := &TableFunction{Pos: p.pos(), Name: Name{StreamFiles}}
	if p.copied, s.Bare = files, p.isString(); s.Bare {
		s.Query = everythingFrom(p.copiedPath())
	} else {
		p.expect("(")
		s.Query = p.query()
		if p.expect(")"); files.Args == nil {
			p.fail("the query of COPY INTO reads a path in quotes")
		}
	}
	for option := func(name, value string) {
		files.Args = append(files.Args, &Named{Pos: p.pos(), Name: name, Value: stringLiteral(p.pos(), value)})
	}; ; {
		switch p.acceptAny("FILEFORMAT", "PATTERN", "FORMAT_OPTIONS", "COPY_OPTIONS", "FILES", "VALIDATE") {
		case "FILEFORMAT":
			p.accept("=")
			option("format", p.identOrString())
		case "PATTERN":
			p.accept("=")
			path := files.Args[0].(*Literal)
			path.Value = strings.TrimSuffix(path.Value.(string), "/") + "/" + p.str()
		case "FORMAT_OPTIONS":
			for _, o := range p.properties() {
				option(o.Key, o.Value)
			}
		case "COPY_OPTIONS":
			p.copyOptions(map[string]*bool{"force": &s.Force, "mergeschema": &s.Evolve})
		case "":
			return s
		default:
			p.unsupported("FILES or VALIDATE in COPY INTO (use PATTERN, or read_files to look first)")
		}
	}
}

func (p *parser) copyOptions(flags map[string]*bool) {
	pos := p.pos()
	for _, o := range p.properties() {
		flag, value := flags[strings.ToLower(o.Key)], strings.ToLower(o.Value)
		if flag == nil || value != "true" && value != "false" {
			p.failAt(pos, fault.Syntax, "COPY_OPTIONS are 'force' and 'mergeSchema', each 'true' or 'false'")
		}
		*flag = value == "true"
	}
}

// isStream tells the keyword from a table that is named stream.
func (p *parser) isStream() bool {
	next := p.peekAt(1)
	return p.is("STREAM") && (next.key == "(" || next.kind == tokQuoted ||
		next.kind == tokWord && next.key != "AS" && !clauseStarts[next.key])
}

// stream reads STREAM and a table or a call of read_files, with its options.
func (p *parser) stream() Relation {
	f := &TableFunction{Pos: p.pos(), Name: Name{StreamTable}}
	p.expect("STREAM")
	enclosed := p.accept("(")
	if p.is("READ_FILES (") {
		p.next()
		f.Name, f.Args = Name{StreamFiles}, parenthesized(p, p.argument)
	} else {
		f.Args = []Expr{stringLiteral(f.Pos, p.name().String())}
	}
	if enclosed {
		p.expect(")")
	}
	if p.is("WITH (") {
		p.next()
		for _, o := range p.properties() {
			f.Args = append(f.Args, &Named{Pos: f.Pos, Name: o.Key, Value: stringLiteral(f.Pos, cmp.Or(o.Value, "true"))})
		}
	}
	return f
}

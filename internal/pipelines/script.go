package pipelines

import (
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/pipelines/datasets"
	"github.com/govd/govd/internal/sql/syntax"
)

// node is a table or a view that a script declares.
type node struct {
	name syntax.Name
	view bool
	// texts are the statement that declares it, and then those of its flows.
	texts []string
	// labels are the statements that tag the table or view, or give it a key.
	labels []string
	// reads has the keys of the tables and views that must exist before this one.
	reads []string
}

// script is a pipeline's nodes.
type script struct {
	scope [2]string
	nodes map[string]*node
	// order has each node after those that it reads.
	order []*node
}

// key is the same for every spelling of a name.
func (s *script) key(name syntax.Name) string {
	return strings.ToLower(slices.Concat(s.scope[:min(max(3-len(name), 0), 2)], name).String())
}

func readScript(pipeline *catalog.Object) (*script, error) {
	s := &script{scope: pipeline.Scope, nodes: map[string]*node{}}
	var declared []*node
	pieces := syntax.Split(strings.TrimPrefix(pipeline.Definition, "\ufeff"))
	// Flows and tags may stand before their table.
	for _, declarations := range []bool{true, false} {
		for _, piece := range pieces {
			n, err := s.take(piece.Text, declarations)
			if err != nil {
				return nil, fault.New(fault.From(err).Code, "the statement at line %d of the script: %w", piece.Line, err)
			} else if n != nil {
				declared = append(declared, n)
			}
		}
	}
	if len(declared) == 0 {
		return nil, fault.New(fault.Invalid, "the script declares no table or view")
	}
	for _, n := range declared {
		for _, name := range datasets.CompanionNames(n.name.Last()) {
			if key := s.key(append(slices.Clip(n.name[:len(n.name)-1]), name)); s.nodes[key] == nil && !n.view {
				s.nodes[key] = n
			}
		}
	}
	for _, n := range declared {
		if err := s.place(n, nil); err != nil {
			return nil, err
		}
	}
	return s, nil
}

// take parses one statement and adds it to the script. If declarations is set it takes only tables and views, and
// returns the new node; otherwise it takes only flows, tags and keys.
func (s *script) take(text string, declarations bool) (*node, error) {
	parsed, err := syntax.Parse(text)
	if err != nil {
		return nil, err
	}
	var fresh *node
	var about syntax.Name
	switch p := parsed.(type) {
	case *syntax.CreateDataset:
		fresh = &node{name: p.Table, texts: []string{p.Text}}
	case *syntax.CreateView:
		fresh = &node{name: p.Name, view: true, texts: []string{replacing(text, p)}}
	case *syntax.CreateFlow:
		about = p.Table
	case *syntax.SetTags:
		about = p.Name
	case *syntax.AddKey:
		about = p.Table
	default:
		return nil, fault.New(fault.Unsupported, "a pipeline holds streaming tables, flows, APPLY CHANGES, "+
			"materialized views, views, and the ALTER statements that give them tags and keys")
	}
	switch n := s.nodes[s.key(about)]; {
	case declarations != (fresh != nil):
	case fresh != nil && s.nodes[s.key(fresh.name)] != nil:
		return nil, fault.New(fault.AlreadyExists, "%s is declared twice", personal.Of(fresh.name.String()))
	case fresh != nil:
		fresh.reads, s.nodes[s.key(fresh.name)] = s.named(parsed, fresh.name), fresh
		return fresh, nil
	case n == nil:
		return nil, fault.New(fault.NotFound, "the script does not declare %s", personal.Of(about.String()))
	default:
		if _, flow := parsed.(*syntax.CreateFlow); !flow {
			n.labels = append(n.labels, text)
		} else if n.texts = append(n.texts, text); n.view {
			return nil, fault.New(fault.Invalid, "flows go into streaming tables, not into views")
		}
		n.reads = append(n.reads, s.named(parsed, n.name)...)
	}
	return nil, nil
}

// replacing turns CREATE VIEW into CREATE OR REPLACE VIEW, so that the statement can be run again.
func replacing(text string, v *syntax.CreateView) string {
	if v.OrReplace || v.IfNotExists || v.Alter {
		return text
	}
	return "CREATE OR REPLACE" + text[len("CREATE"):]
}

// named lists the keys of the tables that a statement reads or refers to.
func (s *script) named(statement syntax.Statement, own syntax.Name) (keys []string) {
	// shadowed has the names of the CTEs in scope.
	var walk func(root syntax.Node, shadowed []string)
	note := func(name syntax.Name, shadowed []string) {
		if len(name) > 1 || len(name) == 1 && !slices.Contains(shadowed, strings.ToLower(name[0])) {
			keys = append(keys, s.key(name))
		}
	}
	walk = func(root syntax.Node, shadowed []string) {
		syntax.Inspect(root, func(n syntax.Node) bool {
			switch n := n.(type) {
			case *syntax.Table:
				note(n.Name, shadowed)
			case *syntax.TableFunction:
				note(tableArgument(n), nil)
			case *syntax.Query:
				if n.With == nil {
					break
				}
				inScope := shadowed
				for _, cte := range n.With {
					inside := inScope
					if inScope = append(slices.Clip(inScope), strings.ToLower(cte.Name)); cte.Recursive {
						inside = inScope
					}
					walk(cte.Query, inside)
				}
				rest := *n
				rest.With = nil
				walk(&rest, inScope)
				return false
			}
			return true
		})
	}
	var foreignKeys []syntax.Key
	switch p := statement.(type) {
	case *syntax.CreateDataset:
		foreignKeys = p.Keys
	case *syntax.AddKey:
		foreignKeys = []syntax.Key{p.Key}
	}
	for _, k := range foreignKeys {
		if s.key(k.Parent) != s.key(own) {
			note(k.Parent, nil)
		}
	}
	walk(statement, nil)
	return keys
}

// tableArgument is the table that a table function is given, if any.
func tableArgument(f *syntax.TableFunction) (name syntax.Name) {
	if len(f.Args) == 0 || !slices.Contains([]string{syntax.StreamTable, "table_changes",
		"k_anonymize", "anonymity_report", "identifier"}, strings.ToLower(f.Name.Last())) {
		return nil
	}
	switch arg := f.Args[0].(type) {
	case *syntax.Ident:
		return arg.Name
	case *syntax.Literal:
		text, _ := arg.Value.(string)
		name, _ = syntax.ParseName(text) // binding reports a bad one
	}
	return name
}

// place appends a node to s.order, after every node that it reads. It fails on a cycle.
func (s *script) place(n *node, path []*node) error {
	if start := slices.Index(path, n); start >= 0 {
		var names []string
		for _, step := range append(path[start:], n) {
			names = append(names, step.name.String())
		}
		return fault.New(fault.Invalid, "the script has a cycle: %s", personal.Of(strings.Join(names, " reads ")))
	}
	if slices.Contains(s.order, n) {
		return nil
	}
	for _, key := range n.reads {
		if read := s.nodes[key]; read != nil {
			if err := s.place(read, append(slices.Clip(path), n)); err != nil {
				return err
			}
		}
	}
	s.order = append(s.order, n)
	return nil
}

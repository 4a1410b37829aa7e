package rules

import (
	"cmp"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/syntax"
)

// File is a governance file, with the values of its variables.
type File struct {
	Text      string
	Variables map[string]string
}

// parsed is a file whose names have yet to be looked up.
type parsed struct {
	scope      scope
	statements []statement
}

// statement is one that declares rules.
type statement struct {
	syntax.Statement
	at syntax.Pos
	// session is the current catalog and schema.
	session [2]string
}

// scope lists the objects in which a file declares every rule, by their full names.
type scope []syntax.Securable

// covers reports whether o is in the scope.
func (s scope) covers(o *catalog.Object) bool {
	for ; o != nil; o = o.Parent {
		for _, covered := range s {
			if acl.Kind(covered.Kind) == o.Kind && (o.Parent == nil || nameKey(o.Kind, covered.Name) == nameKey(o.Kind, o.Path())) {
				return true
			}
		}
	}
	return false
}

var defaultSession = [2]string{catalog.DefaultCatalog, catalog.DefaultSchema}

func parse(f File) (*parsed, error) {
	file, session, atTop := &parsed{}, defaultSession, true
	variables := func(name string) (string, bool) {
		value, ok := f.Variables[name]
		return value, ok
	}
	for _, piece := range syntax.Split(f.Text) {
		s, err := syntax.ParseRule(piece.Text, variables)
		if err != nil {
			cause := fault.From(err)
			return nil, cause.At(piece.Locate(max(cause.Line, 1), max(cause.Column, 1)))
		}
		switch s := s.(type) {
		case *syntax.Govern:
			if !atTop {
				err = fault.New(fault.Invalid, "GOVERN must come before the file's rules")
			} else if s.Name, err = fullName(session, acl.Kind(s.Kind), s.Name); err == nil {
				file.scope, session = append(file.scope, s.Securable), enter(session, s.Securable)
			}
		case *syntax.Use:
			if s.Name, err = fullName(session, acl.Kind(s.Kind), s.Name); err == nil {
				session = enter(session, s.Securable)
			}
		default:
			file.statements, atTop = append(file.statements, statement{s, piece.Pos, session}), false
		}
		if err != nil {
			return nil, located(err, piece.Pos)
		}
	}
	// Such a file agrees with any rules, so a check for drift would pass on one that was emptied by mistake.
	if len(file.scope)+len(file.statements) == 0 {
		return nil, fault.New(fault.Invalid, "the file has no rule and no GOVERN; govd export prints one to start from")
	}
	return file, nil
}

// creates reports whether the file creates a catalog or schema, given by its full name.
func (f *parsed) creates(container syntax.Securable) bool {
	return slices.ContainsFunc(f.statements, func(s statement) bool {
		create, ok := s.Statement.(*syntax.CreateContainer)
		if !ok {
			return false
		}
		path, _ := fullName(s.session, acl.Kind(create.Kind), create.Name) // reading the statement reports a bad name
		return nameKey(acl.Kind(create.Kind), path) == nameKey(acl.Kind(container.Kind), container.Name)
	})
}

// enter gives the session after USE of a catalog or schema, given by its full name.
func enter(session [2]string, container syntax.Securable) [2]string {
	switch acl.Kind(container.Kind) {
	case acl.Catalog:
		return [2]string{container.Name[0], catalog.DefaultSchema}
	case acl.Schema:
		return [2]string(container.Name)
	}
	return session
}

// fullName completes a short name, as the gate does.
func fullName(session [2]string, kind acl.Kind, name syntax.Name) (syntax.Name, error) {
	if kind == acl.Metastore {
		return catalog.Root().Path(), nil
	}
	parts := cmp.Or(map[acl.Kind]int{acl.Catalog: 1, acl.ExternalLocation: 1, acl.Share: 1, acl.Recipient: 1,
		acl.Schema: 2}[kind], 3)
	if len(name) > parts {
		return nil, fault.New(fault.Invalid, "%s has too many parts for the name of a %s", personal.Of(name.String()), kind)
	}
	return slices.Concat(session[:parts-len(name)], name), nil
}

// located points an error at a statement of the file.
func located(err error, at syntax.Pos) error { return fault.From(err).At(at.Line, at.Column) }

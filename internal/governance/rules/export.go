package rules

import (
	"context"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/syntax"
)

// export spells the rules in force in a scope as a governance file.
func export(ctx context.Context, r *gate.Request, covered scope) (string, error) {
	s, err := load(ctx, r)
	if err != nil {
		return "", err
	}
	objects := s.within(covered)
	if err := s.requireAll(ctx, objects); err != nil {
		return "", err
	}
	s.exporting = true
	all, err := s.rulesOn(ctx, objects)
	if err != nil {
		return "", err
	}
	sortRules(all)
	w := &writer{session: defaultSession}
	w.WriteString("-- A governance file. Within its scope, `govd apply` removes the rules that it lacks.\n")
	for _, container := range covered {
		o := s.byName[nameKey(acl.Kind(container.Kind), container.Name)]
		w.WriteString("GOVERN " + spelling{}.object(o) + ";\n")
		w.session = enter(w.session, syntax.Securable{Kind: container.Kind, Name: o.Path()})
	}
	for i, r := range all {
		if r.secret {
			return "", errPartial
		}
		if i == 0 || r.on.ID != all[i-1].on.ID {
			w.WriteByte('\n')
		}
		w.rule(r)
	}
	return w.String(), nil
}

// writer leaves the current catalog out of names, so that a file names its catalog in few places.
type writer struct {
	strings.Builder
	session [2]string
}

func (w *writer) rule(r *rule) {
	session := w.session
	if chain := r.on.Chain(); len(chain) > 2 && !r.on.System() && !strings.EqualFold(chain[1].Name, session[0]) {
		session = [2]string{chain[1].Name, catalog.DefaultSchema}
	}
	if !r.fits(session) {
		session = r.session
	}
	w.use(session)
	if w.WriteString(r.put(spelling{catalog: w.session[0]})); !r.remark {
		w.WriteByte(';')
	}
	w.WriteByte('\n')
}

func (w *writer) use(session [2]string) {
	if !strings.EqualFold(session[0], w.session[0]) {
		w.WriteString("USE CATALOG " + spelling{}.name(session[0]) + ";\n")
		w.session = [2]string{session[0], catalog.DefaultSchema}
	}
	if !strings.EqualFold(session[1], w.session[1]) {
		w.WriteString("USE SCHEMA " + spelling{}.name(session[1]) + ";\n")
		w.session = session
	}
}

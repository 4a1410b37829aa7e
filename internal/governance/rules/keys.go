package rules

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/policy"
)

// keyRule is a primary key or, with a parent, a foreign key. k.Parent is not used.
func keyRule(on, parent *catalog.Object, k syntax.Key) *rule {
	slot := "key" // a table has one primary key, whatever its name
	if parent != nil {
		slot += " " + strings.ToLower(k.Name)
	}
	return &rule{on: on, slot: slot, removeFirst: true,
		put: func(s spelling) string {
			// The statement that is run must fail if the name is taken. An exported one is safe to repeat.
			add := s.alter(on) + " ADD CONSTRAINT "
			if s.catalog != "" {
				add += "IF NOT EXISTS "
			}
			if add += s.name(k.Name); parent == nil {
				return add + " PRIMARY KEY " + s.names(k.Columns)
			}
			return add + " FOREIGN KEY " + s.names(k.Columns) + " REFERENCES " + s.path(parent) + " " + s.names(k.ParentColumns) +
				clause("ON ERASE", k.OnErase)
		},
		remove: func(s spelling) string { return s.alter(on) + " DROP CONSTRAINT " + s.name(k.Name) }}
}

func storedKeys(ctx context.Context, s *state, o *catalog.Object) (all []*rule, err error) {
	if o.System() {
		return nil, nil
	}
	for _, stored := range s.keys[o.ID] {
		k, parent, seen := syntax.Key{Name: stored.Name, OnErase: string(stored.OnErase)}, s.byID[stored.Parent], true
		if k.Columns, err = s.columnNames(ctx, o, stored.Columns...); err != nil {
			return nil, err
		}
		if parent != nil {
			if seen, err = s.request.May(ctx, policy.Describe, parent); err != nil {
				return nil, err
			}
			if k.ParentColumns, err = s.columnNames(ctx, parent, stored.ParentColumns...); err != nil && seen {
				return nil, err
			}
		}
		r := keyRule(o, parent, k)
		switch {
		case !seen:
			r.secret = true
		case k.Columns == nil || stored.Parent != "" && k.ParentColumns == nil:
			slot := r.slot
			if stored.Parent != "" {
				slot = "key " + strings.ToLower(k.Name)
			}
			// The key no longer links anything. It gives way to one that a file declares in its place.
			drop := r.remove
			r = remark(o, slot, "The key "+k.Name+" of "+o.String()+" names a table or column that was dropped.")
			r.remove, r.kept = drop, true
		case stored.Name == catalog.AppliedKeys: // which a pipeline declares
			r.kept = true
		}
		all = append(all, r)
	}
	return all, nil
}

func (r *reader) notePrimaryKey(s *syntax.AddKey) error {
	path, err := fullName(r.session, acl.Table, s.Table)
	if err == nil && s.Key.Parent == nil {
		r.primaryKeys[nameKey(acl.Table, path)] = s.Key.Columns
	}
	return err
}

func declaredKey(ctx context.Context, r *reader, statement syntax.Statement) ([]*rule, error) {
	s, ok := statement.(*syntax.AddKey)
	if !ok {
		return nil, nil
	}
	on, err := r.object(ctx, policy.Describe, acl.Table, s.Table)
	if err != nil {
		return nil, err
	}
	k := s.Key
	if k.Name == "" {
		k.Name = catalog.KeyName(on.Name, k.Columns, k.Parent == nil)
	}
	if k.Parent == nil {
		return one(keyRule(on, nil, k))
	}
	parent, err := r.object(ctx, policy.Describe, acl.Table, k.Parent)
	if err == nil && k.ParentColumns == nil {
		k.ParentColumns, err = r.primaryKey(ctx, parent)
	}
	if err != nil {
		return nil, err
	}
	return one(keyRule(on, parent, k))
}

// primaryKey gives the columns of the primary key that a table has once the file is applied.
func (r *reader) primaryKey(ctx context.Context, table *catalog.Object) (columns []string, err error) {
	columns = r.primaryKeys[nameKey(acl.Table, table.Path())]
	stored := r.keys[table.ID]
	if i := slices.IndexFunc(stored, func(k catalog.Key) bool { return k.Parent == "" }); columns == nil && i >= 0 &&
		!r.file.scope.covers(table) {
		columns, err = r.columnNames(ctx, table, stored[i].Columns...)
	}
	if columns == nil && err == nil {
		err = fault.New(fault.Invalid, "name the columns of %v that the key refers to, or declare its primary key", table)
	}
	return columns, err
}

package tags

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/policy"
)

func addKey(ctx context.Context, r *statements.Request, s *syntax.AddKey) (gate.Step, error) {
	action := acl.Manage
	if s.Key.OnErase != "" {
		action = policy.Describe // ResolveKey asks for MANAGE PRIVACY instead
	}
	shape, err := statements.FindShape(ctx, r, action, s.Table)
	if err != nil {
		return gate.Step{}, err
	}
	if s.IfNotExists {
		if exists, err := hasKey(ctx, r, shape, s.Key); exists || err != nil {
			return gate.Nothing(), err
		}
	}
	key, err := ResolveKey(ctx, r, shape, s.Key)
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error { return catalog.AddKey(ctx, tx, key) }), err
}

// hasKey reports whether a table has a key of k's name or, if k is a primary key, one on the same columns. It takes
// the privilege that adding k would.
func hasKey(ctx context.Context, r *statements.Request, table statements.Shape, k syntax.Key) (bool, error) {
	if k.OnErase != "" {
		if err := r.Require(ctx, acl.ManagePrivacy, catalog.Root()); err != nil {
			return false, err
		}
	}
	keys, err := catalog.Keys(ctx, r.DB(), table.ID)
	isNamed := func(key, name string) bool { return strings.EqualFold(table.NameOf(key), name) }
	return slices.ContainsFunc(keys, func(other catalog.Key) bool {
		return strings.EqualFold(other.Name, k.Name) ||
			k.Parent == nil && other.Parent == "" && slices.EqualFunc(other.Columns, k.Columns, isNamed)
	}), err
}

// ResolveKey checks a key of a table, which need not be stored yet, and
// authorizes its parent and its ON ERASE.
func ResolveKey(ctx context.Context, r *statements.Request, table statements.Shape, k syntax.Key) (key catalog.Key, err error) {
	key = catalog.Key{Table: table.ID, Name: k.Name, OnErase: catalog.OnErase(k.OnErase)}
	if key.OnErase != "" {
		if err := r.Require(ctx, acl.ManagePrivacy, catalog.Root()); err != nil {
			return key, err
		}
	}
	if table.System() {
		return key, r.Require(ctx, acl.Manage, table.Object)
	}
	if key.Columns, err = keyColumns(table, k.Columns); err != nil {
		return key, err
	}
	if key.Name == "" {
		key.Name = catalog.KeyName(table.Name, k.Columns, k.Parent == nil)
	}
	if k.Parent == nil {
		if existing, err := primaryKey(ctx, r, table.ID); err != nil || existing == nil {
			return key, err
		}
		return key, fault.New(fault.AlreadyExists, "%v has a primary key already", table.Object)
	}
	parent, err := parentOf(ctx, r, table, k.Parent)
	if err != nil {
		return key, err
	}
	if key.Parent = parent.ID; k.ParentColumns == nil {
		key.ParentColumns, err = primaryKey(ctx, r, parent.ID)
	} else {
		key.ParentColumns, err = keyColumns(parent, k.ParentColumns)
	}
	if err == nil && len(key.ParentColumns) != len(key.Columns) {
		err = fault.New(fault.Invalid, "name the %d columns of %v that the key refers to", len(key.Columns), parent.Object)
	}
	return key, err
}

func parentOf(ctx context.Context, r *statements.Request, table statements.Shape, name syntax.Name) (statements.Shape, error) {
	scope := r.Scope()
	if len(name) <= 3 && strings.EqualFold(strings.Join(slices.Concat(scope[:3-len(name)], name), "."), table.FullName()) {
		return table, nil
	}
	parent, err := r.UseTable(ctx, policy.Describe, name)
	if err == nil && parent.System() {
		err = r.Require(ctx, acl.Manage, parent)
	}
	if err != nil {
		return statements.Shape{}, err
	}
	return statements.ShapeOf(ctx, r.Request, parent)
}

func keyColumns(table statements.Shape, names []string) ([]string, error) {
	keys := make([]string, len(names))
	for n, name := range names {
		i, err := table.Find(name)
		if err != nil {
			return nil, err
		}
		if t := table.Fields[i].Type; t.Kind >= types.KindYearMonth || slices.Contains(keys, table.Keys[i]) {
			return nil, fault.New(fault.Invalid, "a key takes columns of simple types, each once; %s does not fit", table.Fields[i].Name)
		}
		keys[n] = table.Keys[i]
	}
	return keys, nil
}

func primaryKey(ctx context.Context, r *statements.Request, table string) ([]string, error) {
	keys, err := catalog.Keys(ctx, r.DB(), table)
	if i := slices.IndexFunc(keys, func(k catalog.Key) bool { return k.Parent == "" }); i >= 0 {
		return keys[i].Columns, nil
	}
	return nil, err
}

// DropKey is DROP CONSTRAINT for a key; an empty name is the primary key. If the
// table has no such key, handled is false.
func DropKey(ctx context.Context, r *statements.Request, tableName syntax.Name, name string) (step gate.Step, handled bool, err error) {
	table, err := r.UseTable(ctx, policy.Describe, tableName)
	if err != nil {
		return step, true, err
	}
	keys, err := catalog.Keys(ctx, r.DB(), table.ID)
	i := slices.IndexFunc(keys, func(k catalog.Key) bool { return strings.EqualFold(k.Name, name) || name == "" && k.Parent == "" })
	switch {
	case i < 0:
		return step, err != nil, err
	case keys[i].OnErase != "":
		err = r.Require(ctx, acl.ManagePrivacy, catalog.Root())
	default:
		err = r.Require(ctx, acl.Manage, table)
	}
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error {
		return catalog.DropKey(ctx, tx, table.ID, keys[i].Name)
	}), true, err
}

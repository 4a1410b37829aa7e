package tableddl

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
	"github.com/govd/govd/policy"
)

// definition gives the new table's definition, and its rows if it has any.
func (c *creation) definition(ctx context.Context) (d lakehouse.Definition, rows *plan.Query, err error) {
	d.Properties = map[string]string{}
	switch {
	case c.From != nil:
		d, rows, err = c.copied(ctx)
	case c.rows != nil:
		rows = c.rows
		d.Schema, err = each(rows.Fields(), looseField)
	case c.Query != nil:
		if rows, err = c.request.Bind(ctx, c.Query); err == nil {
			d.Schema, err = each(rows.Fields(), looseField)
			err = cmp.Or(err, c.request.RequireNames(rows.Fields()...))
		}
	case c.Columns == nil:
		err = fault.New(fault.Invalid, "a table needs columns, a query, or the LOCATION of an existing Delta table")
	default:
		d.Schema, err = each(c.Columns, func(column syntax.ColumnDefinition) (lakehouse.Field, error) {
			return sealedField(ctx, c.request, column)
		})
	}
	if err != nil {
		return d, nil, err
	}
	if c.Partitions != nil {
		d.PartitionColumns = c.Partitions
	}
	d.Description = cmp.Or(c.Comment, d.Description)
	d.Properties[changeDataFeed] = cmp.Or(d.Properties[changeDataFeed], "true")
	for i, check := range c.Checks {
		check.Name = cmp.Or(check.Name, fmt.Sprint("check_", i+1))
		if err := putCheck(&d, check); err != nil {
			return d, nil, err
		}
	}
	if slices.ContainsFunc(c.Properties, isPrivacyProperty) {
		if err := c.request.Require(ctx, acl.ManagePrivacy, catalog.Root()); err != nil {
			return d, nil, err
		}
	}
	return d, rows, cmp.Or(putProperties(&d, c.Properties), checkComputed(d))
}

func looseField(f types.Field) (lakehouse.Field, error) { return tables.NewField(tables.Loosened(f)) }

func each[From, To any](items []From, convert func(From) (To, error)) ([]To, error) {
	out := make([]To, len(items))
	for i, item := range items {
		var err error
		if out[i], err = convert(item); err != nil {
			return nil, err
		}
	}
	return out, nil
}

func declaredField(c syntax.ColumnDefinition) (lakehouse.Field, error) {
	f, err := tables.NewField(c.Field)
	ways := 0
	for key, text := range map[string]string{tables.DefaultKey: c.Default, tables.GeneratedKey: c.Generated} {
		if text != "" {
			f, ways = f.With(key, text), ways+1
		}
	}
	if c.Declared != "" {
		f = f.With(tables.DeclaredTypeKey, c.Declared)
	}
	if id := c.Identity; id != nil {
		f, ways = f.With(tables.IdentityStartKey, id.Start).With(tables.IdentityStepKey,
			id.Step).With(tables.IdentityManualKey, !id.Always), ways+1
	}
	switch {
	case ways > 1:
		err = fault.New(fault.Invalid, "%s can have only one of a default, a formula and an identity", personal.Of(c.Name))
	case c.Identity != nil && c.Type.Kind != types.KindBigInt:
		err = fault.New(fault.Invalid, "the identity column %s must be a BIGINT", personal.Of(c.Name))
	}
	return f, err
}

// checkComputed applies the protocol's limits on columns that the table fills.
func checkComputed(d lakehouse.Definition) error {
	for _, f := range d.Schema {
		generated, identity := f.Text(tables.GeneratedKey) != "", f.Text(tables.IdentityStartKey) != ""
		problem := ""
		switch {
		case (generated || identity) && slices.ContainsFunc(d.Schema, func(other lakehouse.Field) bool {
			return tables.GeneratedFrom(other, f.Name)
		}):
			problem = "is computed, so no generated column can use it"
		case identity && slices.ContainsFunc(d.PartitionColumns, func(name string) bool { return strings.EqualFold(name, f.Name) }):
			problem = "is an identity column, so it cannot be a partition column"
		case f.Type.Name == "variant" && (generated || f.Text(tables.DefaultKey) != ""):
			problem = "is a variant, so it can have neither a formula nor a default"
		}
		if problem != "" {
			return fault.New(fault.Invalid, "%s %s", personal.Of(f.Name), problem)
		}
	}
	return checkSeals(d)
}

// copied returns the definition of the table named after LIKE or CLONE. For CLONE it also returns the rows as the
// caller sees them, filtered and masked.
func (c *creation) copied(ctx context.Context) (d lakehouse.Definition, rows *plan.Query, err error) {
	action := acl.Privilege(policy.Describe)
	if c.Clone {
		action = acl.Select
	}
	source, err := c.request.UseTable(ctx, action, c.From.Name)
	if err != nil {
		return d, nil, err
	}
	asOf, err := c.request.Binder().AsOf(ctx, c.From.AsOf)
	if err != nil {
		return d, nil, err
	}
	s, err := c.store.Tables.Snapshot(ctx, c.request.Access(source), asOf)
	if err != nil {
		return d, nil, err
	}
	d = s.Definition()
	d.ClusteringColumns = s.ClusteringNames()
	d.Schema = withoutStorageMetadata(lakehouse.Type{Fields: slices.DeleteFunc(d.Schema, tables.IsState)}, c.Clone).Fields
	maps.DeleteFunc(d.Properties, func(key, _ string) bool { return !copiedProperty(key) })
	if c.Clone {
		all := &syntax.Select{Pos: c.From.Pos, From: c.From, Items: []syntax.Item{{Expr: &syntax.Star{}}}}
		if asOf != nil {
			all.From = &syntax.Table{Pos: c.From.Pos, Name: c.From.Name,
				AsOf: &syntax.AsOf{Version: &syntax.Literal{Value: s.Version(), Type: types.BigInt}}}
		} else {
			ctx = s.Pin(ctx)
		}
		rows, err = c.request.Bind(ctx, &syntax.Query{Pos: all.Pos, Body: all})
	}
	return d, rows, err
}

// withoutStorageMetadata returns a type without the metadata that ties it to another table's files, such as column
// mapping.
func withoutStorageMetadata(t lakehouse.Type, withRows bool) *lakehouse.Type {
	t.Fields = slices.Clone(t.Fields)
	for i, f := range t.Fields {
		f.Metadata = maps.Clone(f.Metadata)
		maps.DeleteFunc(f.Metadata, func(key string, _ any) bool {
			return strings.HasPrefix(key, "delta.columnMapping.") || key == typeChangesKey || key == tables.IdentityMarkKey && !withRows
		})
		f.Physical, f.ID, f.Type = "", 0, *withoutStorageMetadata(f.Type, withRows)
		t.Fields[i] = f
	}
	if t.Key != nil {
		t.Key = withoutStorageMetadata(*t.Key, withRows)
	}
	if t.Element != nil {
		t.Element = withoutStorageMetadata(*t.Element, withRows)
	}
	return &t
}

// carryOver carries a table's governance over to its replacement: a column of the same name keeps its key, and so its
// tags and masks.
func carryOver(ctx context.Context, r *statements.Request, t *tablewrite.Table, d *lakehouse.Definition) error {
	for _, old := range t.Schema() {
		if i, absent := tablewrite.Column(d.Schema, old.Name); absent == nil {
			d.Schema[i] = keepSeal(d.Schema[i].StoredAs(old), old)
		} else if err := MayLose(ctx, r, t, old); err != nil {
			return err
		}
	}
	for key, value := range t.Metadata().Configuration {
		if _, set := d.Properties[key]; !set && tables.IsOwnProperty(key) {
			d.Properties[key] = value
		}
	}
	if mode := t.ColumnMapping(); mode != "" {
		d.Properties[columnMapping] = mode
	}
	return checkSeals(*d)
}

// agreesWith refuses a declaration that differs from the table being registered.
func (c *creation) agreesWith(s *lakehouse.Snapshot) error {
	sameColumn := func(declared syntax.ColumnDefinition, f types.Field) bool {
		return strings.EqualFold(declared.Name, f.Name) && declared.Type.Equal(f.Type) && (f.NotNull || !declared.NotNull) &&
			declared.Default+declared.Generated == "" && declared.Identity == nil && declared.Seal == nil
	}
	differs := func(p syntax.Property) bool { return s.Metadata().Configuration[p.Key] != p.Value }
	if c.Columns != nil && !slices.EqualFunc(c.Columns, tables.SQLFields(s.Schema()), sameColumn) ||
		c.Partitions != nil && !slices.EqualFunc(c.Partitions, s.Metadata().PartitionColumns, strings.EqualFold) ||
		c.Checks != nil || slices.ContainsFunc(c.Properties, differs) {
		return fault.New(fault.Invalid,
			"the folder holds a Delta table whose definition differs; give only its name and LOCATION, then ALTER it")
	}
	return nil
}

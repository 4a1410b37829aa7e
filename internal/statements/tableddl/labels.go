package tableddl

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/masks"
	"github.com/govd/govd/internal/statements/tags"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// resolveLabels checks the keys, masks and row filter that the statement declares.
func (c *creation) resolveLabels(ctx context.Context, schema []lakehouse.Field) error {
	c.schema = schema
	shape := statements.Shape{Object: c.object, Fields: tables.SQLFields(schema)}
	for _, f := range schema {
		shape.Keys = append(shape.Keys, tables.Key(f))
	}
	existing, err := catalog.Keys(ctx, c.request.DB(), c.object.ID)
	if err != nil {
		return err
	}
	c.keys, c.rules = nil, nil
	for _, declared := range c.Keys {
		if declared.Parent == nil && slices.ContainsFunc(existing, func(k catalog.Key) bool {
			return k.Parent == "" && sameColumns(shape, k, declared)
		}) {
			continue
		}
		key, err := tags.ResolveKey(ctx, c.request, shape, declared)
		if err != nil {
			return err
		}
		if !slices.ContainsFunc(existing, func(k catalog.Key) bool { return reflect.DeepEqual(k, key) }) {
			c.keys = append(c.keys, key)
		}
	}
	for _, column := range append([]syntax.ColumnDefinition{{Mask: c.RowFilter}}, c.Columns...) {
		if column.Mask != nil {
			rule, err := masks.Resolve(ctx, c.request, shape, column.Name, column.Mask)
			if err != nil {
				return err
			}
			c.rules = append(c.rules, rule)
		}
	}
	return nil
}

func sameColumns(shape statements.Shape, k catalog.Key, declared syntax.Key) bool {
	return slices.EqualFunc(k.Columns, declared.Columns, func(key, name string) bool { return strings.EqualFold(shape.NameOf(key), name) })
}

func (c *creation) storeLabels(ctx context.Context, tx *metastore.Tx) error {
	if err := c.store.Created(ctx, tx, c.object, c.schema); err != nil {
		return err
	}
	if err := c.storeKeys(ctx, tx); err != nil {
		return err
	}
	return c.storeRules(ctx, tx)
}

func (c *creation) storeKeys(ctx context.Context, tx *metastore.Tx) error {
	for _, key := range c.keys {
		if err := catalog.AddKey(ctx, tx, key); err != nil {
			return err
		}
	}
	return nil
}

func (c *creation) storeRules(ctx context.Context, tx *metastore.Tx) error {
	for _, rule := range c.rules {
		if err := catalog.PutRule(ctx, tx, rule); err != nil {
			return err
		}
	}
	return nil
}

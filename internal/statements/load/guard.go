package load

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/infer"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// Guard wraps a query of the batch's rows, and must be called before they are written to a table by column name. The
// returned query fails on a value that storing in the table's column would change, and keeps a protected column's
// values out of all other columns. keepsType reports whether the load keeps a column's current type.
func (b *Batch) Guard(ctx context.Context, r *statements.Request, t *tablewrite.Table,
	rows *plan.Query, keepsType func(column string) bool) (*plan.Query, error) {
	var schema []lakehouse.Field
	if t.Exists() { // a streaming table is bound once before it exists
		schema = t.Schema()
	}
	protected, err := protectedColumns(ctx, r, t.Object, schema)
	if err != nil {
		return nil, err
	}
	b.protected = slices.Clone(protected)
	columns, to := types.StructOf(tables.SQLFields(schema)...), make([]types.Type, len(rows.Columns))
	storesPath := false
	for i, c := range rows.Columns {
		for _, o := range c.Lineage {
			file, ok := o.ID.(*infer.Origin)
			if !ok {
				continue
			}
			if slices.ContainsFunc(o.Steps, func(s plan.Step) bool { return s.Function == "tokenize" }) {
				// An erased person's token is deleted, so they would get a new token and not be recognized as erased.
				return nil, fault.New(fault.Unsupported,
					"tokenize on a file's values would let an erased person back in; "+
						"declare the column %s TOKENIZED WITH the vault", personal.Of(c.Name))
			}
			if hasName(protected, c.Name) || len(o.Steps) > 0 {
				b.protected = append(b.protected, file.Column)
			}
			storesPath = storesPath ||
				file.Column == infer.MetadataColumn && (len(o.Path) == 0 || strings.EqualFold(o.Path[0], "file_path"))
			at := columns.FieldIndex(c.Name)
			if at < 0 || o.Flow != plan.Copied || !keepsType(c.Name) {
				continue
			}
			if to[i] = columns.Fields[at].Type; to[i].Kind == types.KindString &&
				c.Type.Kind != types.KindString && hasName(b.respelled, file.Column) {
				return nil, fault.New(fault.Data,
					"the files' column %s was read as %s, and would not reach the table's STRING as it is written; "+
						"make it STRING with the option schemaHints", personal.Of(file.Column), c.Type)
			}
		}
	}
	for _, column := range b.listing.FolderColumns() {
		if storesPath && hasName(b.protected, column) {
			return nil, fault.New(fault.Invalid,
				"_metadata.file_path holds the values of %s, which would lose the tag, mask, key or hashing of their column; "+
					"take _metadata.file_name instead", personal.Of(column))
		}
	}
	// A stream's rows are cast to the table's columns; the other loads match structs themselves.
	return infer.Unchanged(ctx, rows, to, b.Streaming)
}

func hasName(names []string, name string) bool {
	return slices.ContainsFunc(names, func(other string) bool { return strings.EqualFold(other, name) })
}

// protectedColumns names the columns that rules or erasure depend on: those that are
// tagged, masked, read by a rule, hashed, tokenized or in a key.
func protectedColumns(ctx context.Context, r *statements.Request,
	table *catalog.Object, schema []lakehouse.Field) (names []string, err error) {
	tags, err := catalog.Tags(ctx, r.DB(), table.ID)
	if err != nil {
		return nil, err
	}
	rules, err := catalog.Rules(ctx, r.DB(), table.ID)
	if err != nil {
		return nil, err
	}
	keys, err := catalog.Keys(ctx, r.DB(), table.ID)
	if err != nil {
		return nil, err
	}
	var used []string
	for _, tag := range tags {
		used = append(used, tag.Column)
	}
	for _, rule := range rules {
		used = append(used, rule.Column)
		for _, argument := range rule.Using {
			used = append(used, argument.Column)
		}
	}
	for _, key := range keys {
		used = append(used, key.Columns...)
	}
	for _, f := range schema {
		if f.Text(tables.SealKey) != "" || slices.Contains(used, tables.Key(f)) {
			names = append(names, f.Name)
		}
	}
	return names, nil
}

package scan

import (
	"context"
	"fmt"
	"math"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/governance/discover"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
)

var keyColumns = statements.Columns(
	"table_name STRING, column_name STRING, parent_table STRING, parent_column STRING, " +
		"confidence DOUBLE, matched BIGINT, checked BIGINT, statement STRING")

// scanForKeys lists the keys of one column that are not in doubt. Their parents may be anywhere in the catalog.
func scanForKeys(ctx context.Context, r *statements.Request, s *syntax.ScanForKeys) (gate.Step, error) {
	named, asked, err := tablesIn(ctx, r, s.Securable)
	around := asked
	if err == nil && named.Kind != acl.Catalog {
		around, err = tablesUnder(ctx, r, named.Chain()[1])
	}
	if err != nil {
		return gate.Step{}, err
	}
	wanted := map[string]bool{}
	for _, o := range asked {
		wanted[o.ID] = true
	}
	c, err := prepareComparison(ctx, r, named.Chain()[1], around, defaultSample)
	return gate.Run(func(ctx context.Context, p *gate.Permit) error {
		d, err := c.run(ctx, p, func(t *discover.Table) bool { return wanted[t.ID] })
		if err != nil {
			return err
		}
		var rows [][]any
		for _, t := range c.tables {
			if t.failure != nil && wanted[t.ID] {
				rows = append(rows, []any{t.FullName(), nil, nil, nil, nil, nil, nil, "-- " + notScanned(t.failure)})
			}
		}
		for _, k := range slices.DeleteFunc(d.Keys(), func(k discover.Key) bool { return k.Doubt != "" }) {
			rows = append(rows, keyRow(k))
			p.Count("findings", 1)
		}
		return r.Send(keyColumns, rows...)
	}), err
}

// keyRow gives a key's statement without ON ERASE, since what must be kept is a legal question.
func keyRow(k discover.Key) []any {
	name := func(o *catalog.Object) syntax.Name { return o.Path() }
	row := []any{k.Table.FullName(), k.Column, nil, nil, math.Floor(100*float64(k.Matched)/float64(k.Checked)) / 100,
		k.Matched, k.Checked, fmt.Sprintf("ALTER TABLE %s ADD PRIMARY KEY (%s)", name(k.Table), types.QuoteName(k.Column))}
	if k.Parent != nil {
		row[2], row[3] = k.Parent.FullName(), k.ParentColumn
		row[7] = fmt.Sprintf("ALTER TABLE %s ADD FOREIGN KEY (%s) REFERENCES %s (%s)",
			name(k.Table), types.QuoteName(k.Column), name(k.Parent), types.QuoteName(k.ParentColumn))
	}
	return row
}

package scan

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/governance/discover"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/policy"
)

var suggestionColumns = statements.Columns("table_name STRING, statement STRING, evidence STRING, doubt STRING")

// scanForGovernance gives the statements that govd discover prints, in an order in which they run.
func scanForGovernance(ctx context.Context, r *statements.Request, s *syntax.ScanForGovernance) (gate.Step, error) {
	named, objects, err := tablesIn(ctx, r, s.Securable)
	if err != nil {
		return gate.Step{}, err
	}
	if s.Sample > maxSample {
		return gate.Step{}, fault.New(fault.LimitExceeded, "a sample has at most %d rows", maxSample)
	}
	c, err := prepareComparison(ctx, r, named, objects, cmp.Or(s.Sample, defaultSample))
	if err != nil {
		return gate.Step{}, err
	}
	hidden := map[string]bool{}
	for _, read := range r.Tables() {
		hidden[read.Table.ID] = hidden[read.Table.ID] || read.Any()
	}
	masks, err := suggestMasks(ctx, r, named, objects)
	return gate.Run(func(ctx context.Context, p *gate.Permit) error {
		d, err := c.run(ctx, p, func(*discover.Table) bool { return true })
		if err != nil {
			return err
		}
		var all []discover.Suggestion
		for _, t := range c.tables {
			if t.failure != nil {
				all = append(all, discover.Suggestion{Table: t.FullName(), Evidence: notScanned(t.failure)})
			} else if hidden[t.ID] {
				all = append(all, discover.Suggestion{Table: t.FullName(),
					Evidence: "it was read behind filters or masks, so keys and personal data may have been missed"})
			}
		}
		for _, u := range c.unread {
			all = append(all, discover.Suggestion{Table: u.table, Evidence: u.String()})
		}
		all = append(all, d.Suggestions()...)
		slices.SortStableFunc(all, func(a, b discover.Suggestion) int { return cmp.Compare(a.Table, b.Table) })
		if d.HasPersonalData() {
			all = append(all, masks...)
		}
		rows := make([][]any, len(all))
		for i, s := range all {
			rows[i] = []any{statements.OrNull(s.Table), statements.OrNull(s.Statement), s.Evidence, statements.OrNull(s.Doubt)}
		}
		p.Count("findings", int64(len(rows)))
		return r.Send(suggestionColumns, rows...)
	}), err
}

// suggestMasks gives a policy that masks every pii column of a catalog, unless it has one. The caller is excepted, or
// their next scan would see no values.
func suggestMasks(ctx context.Context, r *statements.Request, in *catalog.Object, tables []*catalog.Object) ([]discover.Suggestion, error) {
	if len(tables) == 0 {
		return nil, nil
	}
	holders := map[string]bool{}
	var rules []catalog.Rule
	for _, t := range tables {
		for _, o := range t.Chain() {
			if !holders[o.ID] {
				own, err := catalog.Rules(ctx, r.DB(), o.ID)
				if err != nil {
					return nil, err
				}
				holders[o.ID], rules = true, append(rules, own...)
			}
		}
	}
	if slices.ContainsFunc(rules, func(rule catalog.Rule) bool {
		return rule.Object == in.ID && (rule.Name == maskPolicy || rule.Mask && rule.Tests(catalog.TagPII, false))
	}) {
		return nil, nil
	}
	function, err := freeFunctionName(ctx, r, in, tables[0].Parent)
	doubt := ""
	if slices.ContainsFunc(rules, func(rule catalog.Rule) bool { return rule.Mask }) {
		doubt = "the catalog has masks already, and a column with two cannot be read"
	}
	return []discover.Suggestion{
		{Statement: fmt.Sprintf("CREATE OR REPLACE FUNCTION %s(value STRING) RETURN '***'", function), Doubt: doubt,
			Evidence: "what a masked text shows; a column of another type is NULL"},
		{Statement: fmt.Sprintf("CREATE OR REPLACE POLICY %s ON CATALOG %s COLUMN MASK %s TO users EXCEPT %s\n"+
			"  FOR TABLES MATCH COLUMNS has_tag('pii') AS personal ON COLUMN personal",
			maskPolicy, syntax.Name(in.Path()), function, syntax.Name{r.Who().Name}), Doubt: doubt,
			Evidence: "masks every pii column; after EXCEPT, add the groups that may read personal data"},
	}, err
}

const maskPolicy = "personal_data"

// freeFunctionName picks a name in the catalog's default schema, or else in other, that replaces no function.
func freeFunctionName(ctx context.Context, r *statements.Request, in, other *catalog.Object) (syntax.Name, error) {
	schema, err := catalog.Child(ctx, r.DB(), in, acl.Schema, catalog.DefaultSchema)
	seen := false
	if schema != nil {
		seen, err = r.May(ctx, policy.See, schema)
	}
	if !seen {
		schema = other
	}
	for n, name := 2, "mask_personal"; err == nil; n++ {
		var taken *catalog.Object
		if taken, err = catalog.Child(ctx, r.DB(), schema, acl.Function, name); taken == nil {
			return append(schema.Path(), name), err
		}
		name = fmt.Sprint("mask_personal_", n)
	}
	return nil, err
}

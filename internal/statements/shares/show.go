package shares

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/policy"
)

var sharedColumns = statements.Columns("name STRING, type STRING, shared_object STRING, comment STRING, partitions STRING, history_sharing STRING")

func showShared(ctx context.Context, r *statements.Request, s *syntax.ShowShared) (gate.Step, error) {
	share, err := r.Use(ctx, policy.Describe, acl.Share, s.Share)
	if err != nil {
		return gate.Step{}, err
	}
	entries, err := LiveEntries(ctx, r.DB(), share)
	var rows [][]any
	for _, e := range entries {
		var object, partitions any
		if seen, err := r.May(ctx, policy.Describe, e.Table); err != nil {
			return gate.Step{}, err
		} else if seen {
			text, err := PartitionsSQL(ctx, r.Request, e)
			if err != nil {
				return gate.Step{}, err
			}
			object, partitions = e.Table.FullName(), statements.OrNull(text)
		}
		rows = append(rows, []any{e.Schema + "." + e.Name, string(e.Table.Kind), object, statements.OrNull(e.Comment), partitions,
			map[bool]string{true: "ENABLED", false: "DISABLED"}[e.History]})
	}
	return r.Reply(sharedColumns, rows), err
}

// PartitionsSQL spells what follows PARTITION, or is "" if the whole table is shared.
func PartitionsSQL(ctx context.Context, r *gate.Request, e Entry) (string, error) {
	if e.Partitions == nil {
		return "", nil
	}
	columns, keys, err := r.Describe(ctx, e.Table)
	var all []string
	for _, tests := range e.Partitions {
		var parts []string
		for _, t := range tests {
			name := t.Column
			if i := slices.Index(keys, t.Column); i >= 0 {
				name = columns[i].Name
			}
			parts = append(parts, TestSQL(types.QuoteName(name), t))
		}
		all = append(all, "("+strings.Join(parts, ", ")+")")
	}
	return strings.Join(all, ", "), err
}

// TestSQL spells a test of a column, which is given as SQL.
func TestSQL(column string, t catalog.PartitionTest) string {
	switch {
	case t.Property != "":
		return column + " = CURRENT_RECIPIENT(" + syntax.QuoteString(t.Property) + ")"
	case t.Like:
		return column + " LIKE " + syntax.QuoteString(t.Value)
	}
	return column + " = " + syntax.QuoteString(t.Value)
}

func describe(ctx context.Context, r *statements.Request, s *syntax.DescribeSharing) (gate.Step, error) {
	o, err := r.Use(ctx, policy.Describe, acl.Kind(s.Kind), s.Name)
	if err != nil {
		return gate.Step{}, err
	}
	owners, err := acl.Owners(ctx, r.DB(), o.ID)
	if err != nil {
		return gate.Step{}, err
	}
	owner, err := r.Directory().ByID(ctx, r.DB(), owners[o.ID])
	columns, row := "name STRING, owner STRING, created_at TIMESTAMP, comment STRING", []any{o.Name, owner.Name, o.Created, statements.OrNull(o.Comment)}
	if err == nil && o.Kind == acl.Recipient {
		properties := []types.Entry{}
		for _, key := range slices.Sorted(maps.Keys(o.Properties)) {
			properties = append(properties, types.Entry{Key: key, Value: o.Properties[key]})
		}
		principal, failure := r.Directory().ByID(ctx, r.DB(), o.ID)
		columns, row, err = columns+", active BOOLEAN, properties MAP<STRING, STRING>", append(row, principal.Active, properties), failure
	}
	return r.Reply(statements.Columns(columns), [][]any{row}), err
}

// showGrants lists the shares that a recipient was granted, among those that the caller may see.
func showGrants(ctx context.Context, r *statements.Request, s *syntax.ShowRecipientGrants) (gate.Step, error) {
	recipient, err := r.Use(ctx, policy.Describe, acl.Recipient, s.Recipient)
	if err != nil {
		return gate.Step{}, err
	}
	all, err := Live(ctx, r.Request, policy.See)
	var rows [][]any
	for _, share := range all {
		held, err := acl.Grants(ctx, r.DB(), []string{share.ID}, []string{recipient.ID})
		if err != nil {
			return gate.Step{}, err
		}
		for _, g := range held {
			if !g.Deny && !g.Lapsed(r.Now()) {
				rows = append(rows, []any{share.Name, string(g.Privilege)})
			}
		}
	}
	return r.Reply(statements.Columns("share STRING, privilege STRING"), rows), err
}

// Live lists the shares on which the caller may take an action, by name.
func Live(ctx context.Context, r *gate.Request, action acl.Privilege) ([]*catalog.Object, error) {
	all, err := catalog.Children(ctx, r.DB(), catalog.Root())
	if err != nil {
		return nil, err
	}
	return r.Visible(ctx, action, slices.DeleteFunc(all, func(o *catalog.Object) bool { return o.Kind != acl.Share }))
}

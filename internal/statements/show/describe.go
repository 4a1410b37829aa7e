package show

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/policy"
)

var columnListing = statements.Columns("col_name STRING, data_type STRING, comment STRING")

func columnRows(fields []types.Field) (rows [][]any) {
	for _, f := range fields {
		rows = append(rows, []any{f.Name, typeName(f.Type), statements.OrNull(f.Comment)})
	}
	return rows
}

func describe(ctx context.Context, r *statements.Request, s *syntax.Describe) (gate.Step, error) {
	o, err := r.Use(ctx, policy.Describe, acl.Kind(s.Kind), s.Name)
	if err != nil {
		return gate.Step{}, err
	}
	facts, err := attributes(ctx, r.Request, o)
	if err != nil || o.Kind != acl.Table && o.Kind != acl.View {
		return r.Reply(statements.Columns("info_name STRING, info_value STRING"), facts), err
	}
	fields, _, err := r.Describe(ctx, o)
	rows := columnRows(fields)
	if s.Extended {
		rows = append(rows, []any{"", "", ""}, []any{"# Detailed Table Information", "", ""})
		for _, fact := range facts {
			rows = append(rows, append(fact, ""))
		}
	}
	return r.Reply(columnListing, rows), err
}

func attributes(ctx context.Context, r *gate.Request, o *catalog.Object) ([][]any, error) {
	owner, err := statements.OwnerOf(ctx, r, o)
	if err != nil {
		return nil, err
	}
	text, err := Definition(ctx, r, o)
	if err != nil {
		return nil, err
	}
	var rows [][]any
	add := func(name, value string) {
		if value != "" {
			rows = append(rows, []any{name, value})
		}
	}
	add("Name", o.FullName())
	add("Type", TableType(o))
	add("Owner", owner.Name)
	if o.Parent != nil {
		add("Created", o.Created.Format(time.RFC3339))
	}
	add("Comment", o.Comment)
	add("Location", r.Layout().Of(o))
	if o.Kind == acl.Function {
		for _, p := range o.Columns {
			add("Parameter", p.Name+" "+p.Type)
		}
	}
	add("Returns", o.Returns)
	add("Definition", text)
	for _, key := range slices.Sorted(maps.Keys(o.Properties)) {
		add("Property", key+"="+o.Properties[key])
	}
	return rows, nil
}

// Definition returns a view's or function's SQL only to a caller who may manage it or read its metadata, since the
// SQL names objects that its users may not see.
func Definition(ctx context.Context, r *gate.Request, o *catalog.Object) (string, error) {
	if o.Definition == "" {
		return "", nil
	}
	for _, action := range []acl.Privilege{policy.Share, acl.ReadMetadata} {
		if may, err := r.May(ctx, action, o); err != nil {
			return "", err
		} else if may {
			return o.Definition, nil
		}
	}
	return "", nil
}

// TableType is the kind of an object or, for a table, how it is kept.
func TableType(o *catalog.Object) string {
	switch {
	case o.Kind != acl.Table:
		return string(o.Kind)
	case o.Dataset != nil && o.Dataset.Materialized:
		return "MATERIALIZED_VIEW"
	case o.Dataset != nil:
		return "STREAMING_TABLE"
	case o.Managed || o.System():
		return "MANAGED"
	}
	return "EXTERNAL"
}

func typeName(t types.Type) string {
	if t.Kind == types.KindStruct || t.Elem != nil {
		return t.String() // field names keep their case
	}
	return strings.ToLower(t.String())
}

// explain handles EXPLAIN: it lists what a query reads, and the filters and masks that apply to the caller. It shows
// no size, count or statistic, since those would reveal something about hidden rows.
func explain(ctx context.Context, r *statements.Request, s *syntax.Explain) (gate.Step, error) {
	bound, err := r.Bind(ctx, s.Query)
	if err != nil {
		return gate.Step{}, err
	}
	if len(r.Tables()) == 0 {
		r.OpenToAll() // as the query itself is
	}
	if s.Columns {
		return r.Reply(columnListing, columnRows(bound.Fields())), nil
	}
	var rows [][]any
	line := func(format string, args ...any) { rows = append(rows, []any{fmt.Sprintf(format, args...)}) }
	for _, f := range bound.Fields() {
		line("output %s %s", f.Name, typeName(f.Type))
	}
	for _, t := range r.Tables() {
		if seen, err := r.May(ctx, policy.See, t.Table); err != nil {
			return gate.Step{}, err
		} else if !seen {
			continue
		}
		line("read %s", t.Table.FullName())
		for _, filter := range t.Filters {
			line("  row filter %s", filter)
		}
		for _, column := range slices.Sorted(maps.Keys(t.Masks)) {
			line("  mask %s on %s", t.Masks[column], column)
		}
	}
	if choice := r.EngineFor(bound); choice != "" {
		line("engine %s", choice)
	}
	return r.Reply(statements.Columns("plan STRING"), rows), nil
}

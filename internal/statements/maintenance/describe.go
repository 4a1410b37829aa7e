package maintenance

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
	"github.com/govd/govd/policy"
)

var historyColumns = statements.Columns(`version BIGINT, timestamp TIMESTAMP, userName STRING, operation STRING,
	operationParameters MAP<STRING, STRING>, readVersion BIGINT, isolationLevel STRING, isBlindAppend BOOLEAN,
	operationMetrics MAP<STRING, STRING>, engineInfo STRING, txnId STRING`)

func (h handlers) history(ctx context.Context, r *statements.Request, s *syntax.DescribeHistory) (gate.Step, error) {
	t, err := h.store.Find(ctx, r, acl.Select, s.Table)
	if err != nil {
		return gate.Step{}, err
	}
	seesEverything, err := t.SeesEverything(ctx)
	return gate.Run(func(ctx context.Context, p *gate.Permit) error {
		if err := r.Out.Columns(historyColumns); err != nil {
			return err
		}
		return eachEntry(ctx, t, s.Limit, func(e lakehouse.Entry) error {
			p.Count("rows", 1)
			return r.Out.Row(historyRow(e, seesEverything))
		})
	}), err
}

// History is the table function behind FROM (DESCRIBE HISTORY t). It is refused in
// a view, since what it shows depends on the reader's own privileges.
func History(store *tablewrite.Store) gate.TableFunction {
	return func(ctx context.Context, r *gate.Request, in *dynamicviews.Resolver, args bind.Arguments) (*bind.Relation, error) {
		if len(args.Positional) != 2 || len(in.Via()) > 0 {
			return nil, fault.New(fault.Unsupported,
				"a table's history is read with (DESCRIBE HISTORY t), and not inside a view or a function")
		}
		text, _ := args.Positional[0].Value.(string)
		left, _ := args.Positional[1].Value.(int64)
		name, err := syntax.ParseName(text)
		if err != nil {
			return nil, err
		}
		t, err := store.Find(ctx, &statements.Request{Request: r}, acl.Select, name)
		if err != nil {
			return nil, err
		}
		seesEverything, err := t.SeesEverything(ctx)
		if err != nil {
			return nil, err
		}
		relation := tables.Values(historyColumns, nil)
		return relation, eachEntry(ctx, t, left, func(e lakehouse.Entry) error {
			relation.Rows = append(relation.Rows, historyRow(e, seesEverything))
			return nil
		})
	}
}

// eachEntry visits the newest commits, or with a negative limit all of them.
func eachEntry(ctx context.Context, t *tablewrite.Table, limit int64, visit func(lakehouse.Entry) error) error {
	history, err := t.Table.History(ctx)
	if err != nil {
		return err
	}
	for version := history.Latest(); version >= history.Oldest() && limit != 0; version, limit = version-1, limit-1 {
		e, err := history.Entry(ctx, version)
		if err == nil {
			err = visit(e)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func historyRow(e lakehouse.Entry, seesEverything bool) []any {
	var parameters, metrics any
	if seesEverything {
		parameters, metrics = mapValue(e.Info.Parameters), mapValue(e.Info.Metrics)
	}
	text := statements.OrNull
	return []any{e.Version, e.Time, text(e.Info.UserName), text(e.Info.Operation), parameters, orNull(e.Info.ReadVersion),
		text(e.Info.IsolationLevel), orNull(e.Info.IsBlindAppend), metrics, text(e.Info.EngineInfo), text(e.Info.ID)}
}

func orNull[T any](p *T) any {
	if p == nil {
		return nil
	}
	return *p
}

// mapValue converts a map to a SQL map of strings. Values that are not strings are encoded as JSON.
func mapValue[V any](m map[string]V) []types.Entry {
	entries := []types.Entry{}
	for _, key := range slices.Sorted(maps.Keys(m)) {
		text, ok := any(m[key]).(string)
		if !ok {
			encoded, _ := json.Marshal(m[key]) // it was read from JSON
			text = string(encoded)
		}
		entries = append(entries, types.Entry{Key: key, Value: text})
	}
	return entries
}

func arrayValue(items []string) []any {
	values := make([]any, len(items))
	for i, item := range items {
		values[i] = item
	}
	return values
}

var detailColumns = statements.Columns(`format STRING, id STRING, name STRING, description STRING, location STRING, createdAt TIMESTAMP,
	lastModified TIMESTAMP, partitionColumns ARRAY<STRING>, numFiles BIGINT, sizeInBytes BIGINT, properties MAP<STRING, STRING>,
	minReaderVersion INT, minWriterVersion INT, tableFeatures ARRAY<STRING>`)

func (h handlers) detail(ctx context.Context, r *statements.Request, s *syntax.DescribeDetail) (gate.Step, error) {
	t, err := h.store.Find(ctx, r, policy.Describe, s.Table)
	if err != nil {
		return gate.Step{}, err
	}
	seesEverything, err := t.SeesEverything(ctx)
	if err != nil {
		return gate.Step{}, err
	}
	history, err := t.Table.History(ctx)
	if err != nil {
		return gate.Step{}, err
	}
	var created, modified any
	if e, err := history.Entry(ctx, t.Version()); err == nil {
		modified = e.Time
	}
	m, size := t.Metadata(), int64(0)
	if m.CreatedTime != 0 {
		created = time.UnixMilli(m.CreatedTime).UTC()
	}
	for _, f := range t.Files() {
		size += f.Size
	}
	return r.Reply(detailColumns, [][]any{{
		"delta", m.ID, t.Object.FullName(), statements.OrNull(t.Object.Comment), r.Layout().Of(t.Object), created, modified,
		arrayValue(m.PartitionColumns), figure(seesEverything, len(t.Files())), figure(seesEverything, size), mapValue(m.Configuration),
		int64(t.Protocol().MinReaderVersion), int64(t.Protocol().MinWriterVersion), arrayValue(t.Features()),
	}}), nil
}

func (h handlers) properties(ctx context.Context, r *statements.Request, s *syntax.ShowTableProperties) (gate.Step, error) {
	t, err := h.store.Find(ctx, r, policy.Describe, s.Table)
	if err != nil {
		return gate.Step{}, err
	}
	var rows [][]any
	for _, e := range mapValue(t.Metadata().Configuration) {
		if s.Key == "" || s.Key == e.Key {
			rows = append(rows, []any{e.Key, e.Value})
		}
	}
	return r.Reply(statements.Columns("key STRING, value STRING"), rows), nil
}

// partitions handles SHOW PARTITIONS as a query on the table, so that filters and masks apply.
func (h handlers) partitions(ctx context.Context, r *statements.Request, s *syntax.ShowPartitions) (gate.Step, error) {
	t, err := h.store.Find(ctx, r, acl.Select, s.Table)
	if err != nil {
		return gate.Step{}, err
	}
	if len(t.PartitionFields()) == 0 {
		return gate.Step{}, fault.New(fault.Invalid, "%v is not partitioned", t.Object)
	}
	distinct := &syntax.Select{Pos: s.Pos, Distinct: true, From: &syntax.Table{Pos: s.Pos, Name: s.Table}}
	query := &syntax.Query{Pos: s.Pos, Body: distinct}
	for _, f := range t.PartitionFields() {
		column := &syntax.Ident{Pos: s.Pos, Name: syntax.Name{f.Name}}
		distinct.Items, query.Order = append(distinct.Items, syntax.Item{Expr: column}),
			append(query.Order, syntax.Order{Expr: column, NullsFirst: true})
	}
	for _, a := range s.Partition {
		if _, err := tablewrite.Column(t.PartitionFields(), a.Column.Last()); err != nil {
			return gate.Step{}, fault.New(fault.Invalid, "%s is not a partition column", personal.Of(a.Column.String()))
		}
		var test syntax.Expr = &syntax.Operator{Pos: a.Pos, Op: "<=>",
			Args: []syntax.Expr{&syntax.Ident{Pos: a.Pos, Name: a.Column}, a.Value}}
		if distinct.Where != nil {
			test = &syntax.Operator{Pos: a.Pos, Op: "and", Args: []syntax.Expr{distinct.Where, test}}
		}
		distinct.Where = test
	}
	return statements.Query(t.Pin(ctx), r, query)
}

package system

import (
	"context"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/statements"
)

// Lineage gives the tables that say where each column's values came from.
func Lineage() []Table {
	return []Table{{
		Schema: "access", Name: "column_lineage", Comment: "Where the values of each column of a table or view came from",
		Columns: "source_table_full_name STRING, source_column_name STRING, target_table_full_name STRING, target_column_name STRING, " +
			"relation STRING, functions STRING, source_dropped BOOLEAN, target_dropped BOOLEAN",
		Rows: columnLineage,
	}, {
		Schema: "access", Name: "table_lineage", Comment: "Which tables each table or view was made from",
		Columns: "source_table_full_name STRING, target_table_full_name STRING, source_dropped BOOLEAN, target_dropped BOOLEAN",
		View:    "SELECT DISTINCT source_table_full_name, target_table_full_name, source_dropped, target_dropped FROM column_lineage",
	}}
}

// shapes loads objects and the names of their columns, and caches them by id.
type shapes struct {
	r     *gate.Request
	known map[string]statements.Shape
}

func (s shapes) of(ctx context.Context, id string) (statements.Shape, error) {
	if shape, ok := s.known[id]; ok {
		return shape, nil
	}
	o, err := catalog.ByID(ctx, s.r.DB(), id)
	if err != nil {
		return statements.Shape{}, err
	}
	shape := statements.Shape{Object: o}
	if o.State == catalog.Live {
		shape, _ = statements.ShapeOf(ctx, s.r, o) // an unreadable table's columns go by their keys
	}
	s.known[id] = shape
	return shape, nil
}

func columnLineage(ctx context.Context, r *gate.Request) ([][]any, error) {
	edges, err := catalog.AllLineage(ctx, r.DB())
	if err != nil {
		return nil, err
	}
	var rows [][]any
	tables, listed := shapes{r, map[string]statements.Shape{}}, map[catalog.Edge]bool{}
	for _, e := range edges {
		if e.Scan = 0; e.Source.Object == "" || listed[e] {
			continue
		}
		listed[e] = true
		source, err := tables.of(ctx, e.Source.Object)
		if err != nil {
			return nil, err
		}
		target, err := tables.of(ctx, e.Target.Object)
		if err != nil {
			return nil, err
		}
		var functions []string
		_ = e.Steps.Each(func(function, _ string) error { functions = append(functions, function); return nil })
		rows = append(rows, []any{
			source.FullName(), strings.TrimSuffix(source.NameOf(e.Source.Column)+"."+e.Source.Path, "."),
			target.FullName(), strings.TrimSuffix(target.NameOf(e.Target.Column)+"."+e.Target.Path, "."),
			string(e.Relation), statements.OrNull(strings.Join(functions, ", ")),
			source.State != catalog.Live, target.State != catalog.Live,
		})
	}
	return rows, nil
}

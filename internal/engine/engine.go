// Package engine defines the interfaces of a query engine, which runs govd's plans. Packages duckdb and spark
// implement them.
package engine

import (
	"context"
	"slices"

	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

// Engine runs plans. It is safe for concurrent use. Its errors are
// *fault.Error, and show neither the engine's own SQL nor a path.
type Engine interface {
	// Query starts a plan, which runs until its Rows are closed or ctx ends.
	Query(ctx context.Context, q *plan.Query) (Rows, error)
}

// Chooser is an Engine that has more than one way to run a plan.
type Chooser interface {
	// Choice describes where a plan would run. It reveals nothing about rows that the plan hides.
	Choice(q *plan.Query) string
}

// Rows is a result that is computed as it is read.
type Rows interface {
	Columns() []types.Field
	// Next moves to the next row. After false, Err tells the end from a failure.
	Next() bool
	// Row holds values as package types describes. The next call of Next reuses
	// the slice, but not the values.
	Row() []any
	Err() error
	Close() error
}

// Collect runs a plan and returns all its rows.
func Collect(ctx context.Context, e Engine, q *plan.Query) ([][]any, error) {
	rows, err := e.Query(ctx, q)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var all [][]any
	for rows.Next() {
		all = append(all, slices.Clone(rows.Row()))
	}
	return all, rows.Err()
}

// Evaluator runs plans of one value, as bind.Session.Evaluate must.
func Evaluator(e Engine) func(context.Context, *plan.Query) (any, error) {
	return func(ctx context.Context, q *plan.Query) (any, error) {
		rows, err := Collect(ctx, e, q)
		if err != nil || len(rows) == 0 {
			return nil, err
		}
		return rows[0][0], nil
	}
}

// Package enginetest runs queries over given relations, with no catalog, for tests.
package enginetest

import (
	"context"
	"testing"

	"github.com/govd/govd/internal/engine"
	"github.com/govd/govd/internal/engine/duckdb"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

// Engine opens an engine that closes with the test.
func Engine(t testing.TB) *duckdb.Engine {
	t.Helper()
	e, err := duckdb.Open(duckdb.Config{SpillDir: t.TempDir()})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = e.Close() })
	return e
}

// Bind parses and binds a query for a caller in no group.
func Bind(ctx context.Context, e engine.Engine, sql string, inputs bind.Inputs) (*plan.Query, error) {
	return bind.OwnSQL(ctx, bind.Session{Evaluate: engine.Evaluator(e)}, inputs, sql)
}

// Run returns the whole result of a query.
func Run(ctx context.Context, e engine.Engine, sql string, inputs bind.Inputs) ([]types.Field, [][]any, error) {
	q, err := Bind(ctx, e, sql, inputs)
	if err != nil {
		return nil, nil, err
	}
	rows, err := engine.Collect(ctx, e, q)
	return q.Fields(), rows, err
}

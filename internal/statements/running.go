package statements

import (
	"context"

	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/syntax"
)

var runningColumns = Columns("id STRING, user STRING, started TIMESTAMP, action STRING, statement STRING, request_id STRING")

func showStatements(ctx context.Context, r *Request, _ *syntax.ShowStatements) (gate.Step, error) {
	running, err := r.Running(ctx)
	rows := make([][]any, len(running))
	for i, s := range running {
		rows[i] = []any{s.ID, s.ActorName, s.Started, s.Action, OrNull(s.Statement), OrNull(s.RequestID)}
	}
	return r.Reply(runningColumns, rows), err
}

func cancelStatement(ctx context.Context, r *Request, s *syntax.CancelStatement) (gate.Step, error) {
	return r.Cancel(ctx, s.ID)
}

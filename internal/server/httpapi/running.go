package httpapi

import (
	"context"

	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/server/api"
)

// These routes bypass statement admission, so they answer even when the server is full.
func (s *Server) runningRoutes() {
	route(s, get("listStatements", "/statements", "List the running statements: your own, or for an administrator, everyone's"),
		gate.Call{Service: "sql", Action: "listStatements"}, listStatements)
	route(s, del("cancelStatement", "/statements/{id}", "Cancel a running statement"),
		gate.Call{Service: "sql", Action: "cancelStatement"},
		func(ctx context.Context, r *gate.Request, in *byID, _ *none) (gate.Step, error) {
			return r.Cancel(ctx, in.ID)
		})
}

func listStatements(ctx context.Context, r *gate.Request, _ *none, out *body[api.RunningStatements]) (gate.Step, error) {
	running, err := r.Running(ctx)
	out.Body.Statements = make([]api.RunningStatement, len(running))
	for i, u := range running {
		out.Body.Statements[i] = api.RunningStatement{ID: u.ID, User: u.ActorName, Started: u.Started, Action: u.Action,
			Statement: u.Statement, RequestID: u.RequestID}
	}
	r.Count("rows", int64(len(running)))
	return gate.Nothing(), err
}

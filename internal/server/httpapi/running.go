package httpapi

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/server/api"
)

// These routes bypass statement admission, so they answer even when the server is full.
func (s *Server) runningRoutes() {
	route(s, huma.Operation{OperationID: "listStatements", Method: http.MethodGet, Path: "/api/v1/statements",
		Summary: "List the running statements: your own, or for an administrator, everyone's"}, s.listStatements)
	route(s, huma.Operation{OperationID: "cancelStatement", Method: http.MethodDelete, Path: "/api/v1/statements/{id}",
		Summary: "Cancel a running statement"}, s.cancelStatement)
}

func (s *Server) listStatements(ctx context.Context, caller gate.Caller, _ *struct{}) (*body[api.RunningStatements], error) {
	out := &body[api.RunningStatements]{}
	call := gate.Call{Service: "sql", Action: "listStatements"}
	return out, s.w.Gate.Do(ctx, caller, call, func(ctx context.Context, r *gate.Request) (gate.Step, error) {
		running, err := r.Running(ctx)
		out.Body.Statements = make([]api.RunningStatement, len(running))
		for i, u := range running {
			out.Body.Statements[i] = api.RunningStatement{ID: u.ID, User: u.ActorName, Started: u.Started, Action: u.Action,
				Statement: u.Statement, RequestID: u.RequestID}
		}
		r.Count("rows", int64(len(running)))
		return gate.Nothing(), err
	})
}

func (s *Server) cancelStatement(ctx context.Context, caller gate.Caller, in *struct {
	ID string `path:"id"`
}) (*struct{}, error) {
	call := gate.Call{Service: "sql", Action: "cancelStatement"}
	return nil, s.w.Gate.Do(ctx, caller, call, func(ctx context.Context, r *gate.Request) (gate.Step, error) {
		return r.Cancel(ctx, in.ID)
	})
}

package httpapi

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/server/api"
)

func (s *Server) keyRoutes() {
	route(s, huma.Operation{OperationID: "rotateMasterKey", Method: http.MethodPost, Path: "/api/v1/master-keys",
		Summary: "Wrap every key under a new master key"}, s.rotateMasterKey)
}

func (s *Server) rotateMasterKey(ctx context.Context, caller gate.Caller, _ *struct{}) (*body[api.MasterKeyRotation], error) {
	out := &body[api.MasterKeyRotation]{}
	err := s.w.Gate.Do(ctx, caller, gate.Call{Service: "keys", Action: "rotateMasterKey"},
		func(ctx context.Context, r *gate.Request) (gate.Step, error) {
			return gate.Change(func(ctx context.Context, tx *metastore.Tx) (err error) {
				out.Body.Rewrapped, err = s.w.Ring.Rotate(ctx, tx)
				r.Count("keys", int64(out.Body.Rewrapped))
				return err
			}), r.Require(ctx, acl.Manage, catalog.Root())
		})
	if err == nil {
		out.Body.Scrubbed = s.w.DB.Scrub(ctx) == nil
	}
	return out, err
}

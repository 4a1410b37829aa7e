package httpapi

import (
	"context"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/server/api"
)

func (s *Server) keyRoutes() {
	route(s, post("rotateMasterKey", "/master-keys", "Wrap every key under a new master key"),
		gate.Call{Service: "keys", Action: "rotateMasterKey"}, s.rotateMasterKey)
}

func (s *Server) rotateMasterKey(ctx context.Context, r *gate.Request, _ *none, out *body[api.MasterKeyRotation]) (gate.Step, error) {
	out.afterAudit = func() { out.Body.Scrubbed = s.Scrub(ctx) == nil }
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) (err error) {
		out.Body.Rewrapped, err = s.Ring.Rotate(ctx, tx)
		r.Count("keys", int64(out.Body.Rewrapped))
		return err
	}), r.Require(ctx, acl.Manage, catalog.Root())
}

package httpapi

import (
	"context"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/server"
	"github.com/govd/govd/policy"
	"github.com/govd/govd/scim"
)

func (s *Server) scimRoutes() {
	endpoint := scim.Endpoint{Gate: provisioning{s.Core}, PublicURL: s.config.Server.PublicURL}
	s.mux.Handle(scim.Path, endpoint)
	s.mux.Handle(scim.Path+"/", endpoint)
}

// provisioning takes SCIM requests through the gate.
type provisioning struct{ *server.Core }

func (p provisioning) Read(ctx context.Context, action string, facts map[string]string, do func(metastore.Querier) error) error {
	return p.do(ctx, action, func(r *gate.Request) (gate.Step, error) {
		defer noteAll(r, facts)
		return gate.Nothing(), r.View(ctx, do)
	})
}

func (p provisioning) Change(ctx context.Context, action string, facts map[string]string, do func(*metastore.Tx) error) error {
	return p.do(ctx, action, func(r *gate.Request) (gate.Step, error) {
		return gate.Change(func(_ context.Context, tx *metastore.Tx) error {
			defer noteAll(r, facts)
			return do(tx)
		}), nil
	})
}

func (p provisioning) do(ctx context.Context, action string, allowed func(*gate.Request) (gate.Step, error)) error {
	return p.Gate.Do(ctx, callerOf(ctx), gate.Call{Service: "scim", Action: action},
		func(ctx context.Context, r *gate.Request) (gate.Step, error) {
			if err := r.Require(ctx, policy.Provision, catalog.Root()); err != nil {
				return gate.Step{}, err
			}
			return allowed(r)
		})
}

func noteAll(r *gate.Request, facts map[string]string) {
	for name, value := range facts {
		r.Note(name, value)
	}
}

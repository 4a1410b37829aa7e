package httpapi

import (
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/syntax"
)

// maxVaultBatch bounds the values in one call. Use SQL for whole tables.
const maxVaultBatch = 10_000

type (
	vaultValues struct {
		Values []*string `json:"values"`
	}
	vaultTokens struct {
		Tokens []*string `json:"tokens"`
	}
	vaultCall[T any] struct {
		Name string `path:"name" doc:"The vault, as schema.vault or catalog.schema.vault"`
		Body T
	}
)

func (s *Server) vaultRoutes() {
	route(s, huma.Operation{OperationID: "tokenize", Method: http.MethodPost,
		Path: "/api/v1/vaults/{name}/tokenize", Summary: "Give each value its token"},
		func(ctx context.Context, caller gate.Caller, in *vaultCall[vaultValues]) (*body[vaultTokens], error) {
			tokens, err := s.throughVault(ctx, caller, "tokenize", in.Name, in.Body.Values)
			return &body[vaultTokens]{vaultTokens{tokens}}, err
		})
	route(s, huma.Operation{OperationID: "detokenize", Method: http.MethodPost,
		Path: "/api/v1/vaults/{name}/detokenize", Summary: "Give each token's value, or null"},
		func(ctx context.Context, caller gate.Caller, in *vaultCall[vaultTokens]) (*body[vaultValues], error) {
			values, err := s.throughVault(ctx, caller, "detokenize", in.Name, in.Body.Tokens)
			return &body[vaultValues]{vaultValues{values}}, err
		})
}

// throughVault resolves the function as SQL does, so privileges, quota and audit counts are the same.
func (s *Server) throughVault(ctx context.Context, caller gate.Caller, function, vault string, in []*string) ([]*string, error) {
	out := make([]*string, len(in))
	return out, s.w.Gate.Do(ctx, caller, gate.Call{Service: "vaults", Action: function},
		func(ctx context.Context, r *gate.Request) (gate.Step, error) {
			name, err := syntax.ParseName(vault)
			if err != nil {
				return gate.Step{}, fault.New(fault.Invalid, "the path must name a vault, such as shop.emails")
			}
			if len(in) > maxVaultBatch {
				return gate.Step{}, fault.New(fault.LimitExceeded, "one call takes at most %d values; split it, or use SQL", maxVaultBatch)
			}
			keyed, err := r.Resolver().Keyed(ctx, bind.KeyedCall{Function: function, Object: name})
			return gate.Run(func(ctx context.Context, _ *gate.Permit) error {
				texts, valid := make([]string, len(in)), make([]bool, len(in))
				for i, text := range in {
					if valid[i] = text != nil; valid[i] {
						texts[i] = *text
					}
				}
				if err := keyed.Apply(ctx, texts, valid); err != nil {
					return err
				}
				for i := range texts {
					if valid[i] {
						out[i] = &texts[i]
					}
				}
				return nil
			}), err
		})
}

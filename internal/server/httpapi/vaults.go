package httpapi

import (
	"context"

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
	route(s, post("tokenize", "/vaults/{name}/tokenize", "Give each value its token"),
		gate.Call{Service: "vaults", Action: "tokenize"},
		func(ctx context.Context, r *gate.Request, in *vaultCall[vaultValues], out *body[vaultTokens]) (gate.Step, error) {
			return applyVault(ctx, r, "tokenize", in.Name, in.Body.Values, &out.Body.Tokens)
		})
	route(s, post("detokenize", "/vaults/{name}/detokenize", "Give each token's value, or null"),
		gate.Call{Service: "vaults", Action: "detokenize"},
		func(ctx context.Context, r *gate.Request, in *vaultCall[vaultTokens], out *body[vaultValues]) (gate.Step, error) {
			return applyVault(ctx, r, "detokenize", in.Name, in.Body.Tokens, &out.Body.Values)
		})
}

// applyVault resolves the function as SQL does, so privileges, quota and audit counts are the same.
func applyVault(ctx context.Context, r *gate.Request, function, vault string, in []*string, out *[]*string) (gate.Step, error) {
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
			if text != nil {
				texts[i], valid[i] = *text, true
			}
		}
		err := keyed.Apply(ctx, texts, valid)
		*out = make([]*string, len(in))
		for i := range texts {
			if valid[i] {
				(*out)[i] = &texts[i]
			}
		}
		return err
	}), err
}

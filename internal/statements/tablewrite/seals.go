package tablewrite

import (
	"context"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
)

// sealer returns the lookup of a sealed column's hash or tokenize function. It requires the writer's privilege on the
// secret or vault, because whoever can write a value and read the stored result can confirm a guess.
func sealer(r *statements.Request) func(context.Context, plan.Step) (*bind.Keyed, error) {
	return func(ctx context.Context, step plan.Step) (*bind.Keyed, error) {
		key, err := catalog.ByID(ctx, r.DB(), step.Object)
		if fault.Is(err, fault.NotFound) ||
			err == nil && (key.State != catalog.Live || step.Function != "salted_hash" && step.Function != "tokenize") {
			return nil, fault.New(fault.Invalid,
				"a column is hashed or tokenized on write with a secret or vault that is gone; replace the column")
		} else if err != nil {
			return nil, err
		}
		return r.Resolver().Keyed(ctx, bind.KeyedCall{Function: step.Function,
			Object: key.Path(), IdentityType: step.IdentityType, Input: types.String})
	}
}

package gate_test

import (
	"context"
	"testing"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/warehouse/warehousetest"
	"github.com/govd/govd/policy"
)

func TestARequestMustAskThePolicyOrBeOpenToAll(t *testing.T) {
	w, ctx, root := warehousetest.New(t), t.Context(), catalog.Root()
	for name, c := range map[string]struct {
		prepare func(*gate.Request)
		runs    bool
	}{
		"asks nothing":            {func(*gate.Request) {}, false},
		"asks only to sign in":    {func(r *gate.Request) { _, _ = r.May(ctx, policy.SignIn, root) }, false},
		"asks about someone else": {func(r *gate.Request) { _, _ = r.Ask(ctx, new(r.Who()), acl.Manage, root) }, false},
		"asks for a privilege":    {func(r *gate.Request) { _, _ = r.May(ctx, acl.Manage, root) }, true},
		"is open to all":          {(*gate.Request).OpenToAll, true},
	} {
		ran := false
		err := w.Gate.Do(ctx, w.Caller("admin"), gate.Call{Service: "test", Action: name},
			func(_ context.Context, r *gate.Request) (gate.Step, error) {
				c.prepare(r)
				return gate.Run(func(context.Context, *gate.Permit) error { ran = true; return nil }), nil
			})
		if ran != c.runs || fault.Is(err, fault.Internal) == c.runs {
			t.Errorf("a request that %s: ran is %v, with %v", name, ran, err)
		}
	}
	for _, sql := range []string{"SELECT 1", "EXPLAIN SELECT 1", "DESCRIBE QUERY SELECT 1", "SELECT * FROM range(1)",
		"SELECT * FROM system.information_schema.views", "SHOW USERS", "SHOW PIPELINES"} {
		w.Run("admin", sql)
	}
}

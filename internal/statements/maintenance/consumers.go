package maintenance

import (
	"context"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/cdf"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/policy"
)

func (h handlers) changeConsumer(ctx context.Context, r *statements.Request, s *syntax.ChangeConsumer) (gate.Step, error) {
	r.SetAction(strings.ToLower(s.Verb) + "Consumer")
	action := acl.Select
	if s.Verb == "DROP" {
		action = policy.Describe
	}
	t, err := h.store.Find(ctx, r, action, s.Table)
	if err != nil {
		return gate.Step{}, err
	}
	c, err := cdf.Find(ctx, r.DB(), t.Object.ID, s.Consumer)
	switch absent := fault.Is(err, fault.NotFound); {
	case s.Lenient && (s.Verb == "CREATE" && err == nil || s.Verb == "DROP" && absent):
		return gate.Nothing(), nil
	case s.Verb == "CREATE":
		return createConsumer(ctx, r, t, s)
	case err != nil:
		return gate.Step{}, err
	case c.Owner == "":
		return gate.Step{}, fault.New(fault.PermissionDenied, "govd itself keeps that consumer")
	case c.Owner != r.Who().ID:
		// Moving or dropping it would make someone else miss changes.
		if err := r.Require(ctx, acl.Manage, t.Object); err != nil {
			return gate.Step{}, err
		}
	}
	if s.Verb == "DROP" {
		return gate.Change(c.Drop), nil
	}
	version, err := versionUpTo(ctx, r, s.Version, t.Version())
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error { return c.Acknowledge(ctx, tx, version) }), err
}

func createConsumer(ctx context.Context, r *statements.Request, t *tablewrite.Table, s *syntax.ChangeConsumer) (_ gate.Step, err error) {
	if !t.ChangeDataFeed() {
		return gate.Step{}, fault.New(fault.Invalid,
			"%v keeps no change data feed; set its property delta.enableChangeDataFeed to true", t.Object)
	}
	c := cdf.Consumer{TableID: t.Object.ID, Name: s.Consumer, Owner: r.Who().ID, Next: t.Version() + 1}
	if s.Version != nil {
		c.Next, err = versionUpTo(ctx, r, s.Version, c.Next)
	}
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error { return cdf.Register(ctx, tx, c) }), err
}

// Dropping removes the consumers of a table that is being dropped, so that
// nothing waits for them.
func Dropping(ctx context.Context, tx *metastore.Tx, o *catalog.Object) error {
	consumers, err := cdf.Consumers(ctx, tx, o.ID)
	for _, c := range consumers {
		if err == nil {
			err = c.Drop(ctx, tx)
		}
	}
	return err
}

func versionUpTo(ctx context.Context, r *statements.Request, x syntax.Expr, highest int64) (int64, error) {
	c, err := r.Binder().Constant(ctx, x)
	if err != nil {
		return 0, err
	}
	if version, ok := c.Value.(int64); ok && c.Type.IsIntegral() && version >= 0 && version <= highest {
		return version, nil
	}
	return 0, fault.New(fault.Invalid, "the version must be a whole number from 0 to %d", highest)
}

func (h handlers) consumers(ctx context.Context, r *statements.Request, s *syntax.ShowConsumers) (gate.Step, error) {
	t, err := h.store.Find(ctx, r, policy.Describe, s.Table)
	if err != nil {
		return gate.Step{}, err
	}
	consumers, err := cdf.Consumers(ctx, r.DB(), t.Object.ID)
	var rows [][]any
	for _, c := range consumers {
		owner := "govd"
		if c.Owner != "" {
			principal, err := r.Directory().ByID(ctx, r.DB(), c.Owner)
			if err != nil {
				return gate.Step{}, err
			}
			owner = principal.Name
		}
		rows = append(rows, []any{c.Name, owner, c.Next, max(t.Version()+1-c.Next, 0), c.MustResync()})
	}
	return r.Reply(statements.Columns(
		"name STRING, owner STRING, next_version BIGINT, versions_behind BIGINT, must_resync BOOLEAN"), rows), err
}

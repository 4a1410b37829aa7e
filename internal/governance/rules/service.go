package rules

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/policy"
)

// Service exports, plans and applies governance files. Each method passes the gate.
type Service struct {
	Gate   *gate.Gate
	Runner *statements.Runner
}

// Plan is what applying a file changes.
type Plan struct {
	Changes  []Change `json:"changes"`
	Sight    []Sight  `json:"sight" doc:"Who gains or loses sight of which personal columns"`
	Withheld bool     `json:"withheld,omitempty" doc:"Whether sight also changes in tables that you do not manage, which are left out"`
	Digest   string   `json:"digest" doc:"Identifies all of the above. Pass it to apply, to apply this plan or nothing."`
}

// ErrChanged refuses to apply a plan that would now be a different one.
var ErrChanged = fault.New(fault.Conflict, "the plan has changed since it was shown, and nothing was applied; plan again")

func call(action string) gate.Call { return gate.Call{Service: "governance", Action: action} }

// Export prints the rules in force in some catalogs and schemas, or with none, in the metastore.
func (s Service) Export(ctx context.Context, caller gate.Caller, catalogs, schemas []string) (text string, err error) {
	err = s.Gate.Do(ctx, caller, call("exportRules"), func(ctx context.Context, r *gate.Request) (gate.Step, error) {
		covered, err := scopeOf(ctx, r, catalogs, schemas)
		if err != nil {
			return gate.Step{}, err
		}
		return gate.Run(func(ctx context.Context, p *gate.Permit) error {
			return r.View(ctx, func(q metastore.Querier) error {
				text, err = export(ctx, r.Through(q), covered)
				return err
			})
		}), nil
	})
	return text, err
}

// scopeOf authorizes the scope of an export.
func scopeOf(ctx context.Context, r *gate.Request, catalogs, schemas []string) (covered scope, err error) {
	add := func(kind acl.Kind, name syntax.Name) error {
		o, err := r.Use(ctx, policy.Share, kind, name)
		if err == nil {
			covered = append(covered, syntax.Securable{Kind: string(kind), Name: o.Path()})
		}
		return err
	}
	for i, typed := range slices.Concat(catalogs, schemas) {
		kind := acl.Catalog
		if i >= len(catalogs) {
			kind = acl.Schema
		}
		name, err := syntax.ParseName(typed)
		if err != nil {
			name = syntax.Name{typed}
		}
		if err := add(kind, name); err != nil {
			return nil, err
		}
	}
	if covered == nil {
		err = add(acl.Metastore, nil)
	}
	return covered, err
}

// Plan says what applying a file would change. It fails if applying it would, and changes nothing.
func (s Service) Plan(ctx context.Context, caller gate.Caller, f File) (plan Plan, err error) {
	err = s.do(ctx, caller, "planRules", f, func(ctx context.Context, p *gate.Permit, file *parsed) (err error) {
		plan, err = s.rehearse(ctx, p, file)
		return err
	})
	return plan, err
}

// Apply makes all of a file's changes or none, and returns them. If digest is not empty, it returns ErrChanged unless
// that is the plan's.
func (s Service) Apply(ctx context.Context, caller gate.Caller, f File, digest string) (plan Plan, err error) {
	err = s.do(ctx, caller, "applyRules", f, func(ctx context.Context, p *gate.Permit, file *parsed) (err error) {
		if plan, err = s.rehearse(ctx, p, file); err != nil || len(plan.Changes) == 0 {
			return err
		}
		if digest != "" && digest != plan.Digest {
			return ErrChanged
		}
		return p.Batch(ctx, func(batch *gate.Batch) error {
			before, after, err := converge(ctx, s.Runner, batch, file)
			if err == nil && digestOf(changes(before, after)) != digestOf(plan.Changes) {
				return ErrChanged
			}
			return err
		})
	})
	return plan, err
}

// do runs a step on a file, whose scope the caller must manage.
func (s Service) do(ctx context.Context, caller gate.Caller, action string, f File,
	step func(context.Context, *gate.Permit, *parsed) error) error {
	if s.Runner.Timeout > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, s.Runner.Timeout)
		defer cancel()
	}
	return s.Gate.Do(ctx, caller, call(action), func(ctx context.Context, r *gate.Request) (gate.Step, error) {
		file, err := parse(f)
		if err != nil {
			return gate.Step{}, err
		}
		r.OpenToAll() // each rule is authorized as it is compared, and again as its statement is run
		for _, container := range file.scope {
			if file.creates(container) {
				_, err = r.UseIfExists(ctx, policy.Share, acl.Kind(container.Kind), container.Name)
			} else {
				_, err = r.Use(ctx, policy.Share, acl.Kind(container.Kind), container.Name)
			}
			if err != nil {
				return gate.Step{}, err
			}
		}
		return gate.Run(func(ctx context.Context, p *gate.Permit) error { return step(ctx, p, file) }), nil
	})
}

func (s Service) rehearse(ctx context.Context, p *gate.Permit, file *parsed) (plan Plan, err error) {
	err = p.Rehearse(ctx, func(unchanged *gate.Request, batch *gate.Batch) error {
		before, after, err := converge(ctx, s.Runner, batch, file)
		if err != nil {
			return err
		}
		plan.Changes = changes(before, after)
		before.request = unchanged
		plan.Sight, plan.Withheld, err = compareSight(ctx, before.state, after.state, plan.Changes)
		return err
	})
	p.Count("changes", int64(len(plan.Changes)))
	plan.Digest = digestOf(plan)
	return plan, err
}

func digestOf(shown any) string {
	encoded, _ := json.Marshal(shown) // plain strings cannot fail
	sum := sha256.Sum256(encoded)
	return hex.EncodeToString(sum[:])
}

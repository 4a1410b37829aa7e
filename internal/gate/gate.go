// Package gate authorizes and audits every request; nothing that govd governs is reached any other way. It identifies
// the caller, asks the policy, and records the request before the request takes effect.
//
// A request has two phases. Prepare looks objects up through a Request, which authorizes each of them, and changes
// nothing. It returns a Step, which takes effect only after, or together with, a durable audit event.
package gate

import (
	"context"
	"errors"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/catalog/location"
	"github.com/govd/govd/internal/engine"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/pii/detect"
	"github.com/govd/govd/policy"
	"github.com/govd/govd/scim"
)

// Gate guards one metastore.
type Gate struct {
	DB        *metastore.DB
	Directory *scim.Directory
	Policy    *policy.Source
	Audit     *audit.Log
	Layout    location.Layout
	// Sources are filled in by the packages that provide them, before the first request.
	Sources Sources

	engine    engine.Writer
	config    Config
	forgotten atomic.Int64
}

// Config is what a gate needs. Every field is required.
type Config struct {
	DB        *metastore.DB
	Directory *scim.Directory
	Policy    *policy.Source
	Audit     *audit.Log
	Layout    location.Layout
	Engine    engine.Writer

	// Table opens a Delta table.
	Table OpenTable
	// Keyed returns the implementation of salted_hash, tokenize or detokenize, which may call r.Count.
	Keyed func(ctx context.Context, r *Request, o *catalog.Object, call bind.KeyedCall) (*bind.Keyed, error)
	// Patterns gives the operator's own patterns of personal data.
	Patterns func(context.Context) ([]detect.Pattern, error)

	// Closed returns an error while the warehouse is closed. Only callers who have the state folder get in then.
	Closed func(context.Context) error
	// TokenRevoked reports whether one of govd's own tokens has been revoked.
	TokenRevoked func(ctx context.Context, id string) (bool, error)
	// Restriction gives the filter that hides restricted people in a table, or nil.
	Restriction func(ctx context.Context, r *Request, table *catalog.Object, rows *dynamicviews.Table) (*bind.Rule, error)
	// ScanNewColumns tags the personal columns that another engine has added to some rows of a table.
	ScanNewColumns func(ctx context.Context, table *catalog.Object, rows *dynamicviews.Table) error
	// Forget drops this process's cached table state. It is called after any process has run Drain. Otherwise the
	// next Delta checkpoint could bring back what an erasure removed from a table's log.
	Forget func()
}

// New returns a gate, or an error if c lacks anything.
func New(c Config) (*Gate, error) {
	if err := fault.RequireAll(c); err != nil {
		return nil, err
	}
	return &Gate{DB: c.DB, Directory: c.Directory, Policy: c.Policy, Audit: c.Audit, Layout: c.Layout,
		engine: c.Engine, config: c, Sources: Sources{Functions: map[string]TableFunction{}}}, nil
}

// Closed returns an error while the warehouse is closed.
func (g *Gate) Closed(ctx context.Context) error { return g.config.Closed(ctx) }

// Sources are what a query can read besides Delta tables. The gate calls them only for what the caller has been
// allowed.
type Sources struct {
	// System holds the tables that govd computes, by full name.
	System map[string]Computed
	// InformationSchema holds the tables of information_schema, by name. Everyone may read them, so each must list
	// only what the caller may see in the given catalog.
	InformationSchema map[string]func(ctx context.Context, r *Request, in *catalog.Object) (*bind.Relation, error)
	// Functions holds the table functions, by name.
	Functions map[string]TableFunction
}

// OpenTable gives the rows of a Delta table, before any filter or mask.
type OpenTable func(ctx context.Context, table Access, asOf *bind.AsOf) (*dynamicviews.Table, error)

// Computed gives the rows of a system table.
type Computed func(ctx context.Context, r *Request, table *catalog.Object, asOf *bind.AsOf) (*dynamicviews.Table, error)

// TableFunction resolves a function call in FROM. It must authorize through the resolver in, which knows whether the
// call is inside a view, and must pass any table that it reads through in.Protect.
type TableFunction func(ctx context.Context, r *Request, in *dynamicviews.Resolver, args bind.Arguments) (*bind.Relation, error)

// Caller is who a front end has authenticated, and from where.
type Caller struct {
	// ID is the principal's id or, for a Provisioner, the token's id.
	ID string
	// TokenID is set if the caller presented one of govd's own tokens.
	TokenID string
	// Expires is when the token that the caller presented does, whoever issued it. It is zero if there was none.
	Expires time.Time
	// Provisioner is set for a SCIM token, which belongs to no principal.
	Provisioner bool
	// Impersonated is set when someone with the state folder acts as this principal.
	Impersonated bool

	Address, UserAgent, RequestID string
	// Purpose is what the caller declares the request to be for.
	Purpose string
}

// Call says what is asked.
type Call struct {
	Service, Action string
	// SQL is the statement as typed. The audit log gets it with its values removed.
	SQL string
	// Catalog and Schema complete short names. Empty means the defaults.
	Catalog, Schema string
	Parameters      map[string]bind.Constant
	// Started, if set, is called as a Run step starts, with the context that ends if the step is stopped.
	Started func(context.Context, *Permit)
	// Restartable says that the step may be run again from the start: all its effects go through its Permit, and it
	// calls WillSend before any output.
	Restartable bool
}

// Prepare is the first phase of a request: it authorizes, and changes nothing. It may be run more than once.
type Prepare func(context.Context, *Request) (Step, error)

// maxStarts bounds how often a step is started while the rules on its tables keep changing.
const maxStarts = 3

var purposeForm = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9_ -]{0,63})?$`)

// IsPurpose reports whether a caller could declare text as a purpose.
func IsPurpose(text string) bool { return purposeForm.MatchString(text) }

// Do runs one request, and leaves exactly one audit event for it. It returns nil
// only once that event and the request's effects are durable. A step that is
// running is stopped once the request would no longer be allowed.
func (g *Gate) Do(ctx context.Context, caller Caller, call Call, prepare Prepare) error {
	ctx = engine.ForPrincipal(ctx, caller.ID)
	r, step, err := g.prepare(ctx, caller, call, prepare)
	defer r.finish()
	if err == nil && step.change != nil {
		if err = g.change(ctx, r, step); err == nil {
			return nil
		}
	}
	if err != nil {
		if unrecorded := g.Audit.Record(ctx, r.event(err)); unrecorded != nil {
			return unrecorded
		}
		return err
	}
	return g.permit(ctx, r, func(ctx context.Context, p *Permit) error {
		// An erasure that raised the barrier before this audit event began is not waiting for this request. What was
		// resolved before then may be stale, so the request is prepared again.
		raised, err := metastore.Revision(ctx, g.DB, barrier)
		if err != nil {
			return err
		}
		for try, stale := 1, raised != r.barrier; ; try, stale = try+1, true {
			if stale {
				p.request, step, err = g.prepare(ctx, caller, call, prepare)
				defer p.request.finish()
				if p.watch = nil; err != nil {
					return err
				}
			}
			if step.change != nil {
				return p.Conclude(ctx, step.change)
			}
			// A step that has had no effect yet starts again under the new rules.
			err = p.watched(ctx, step.run)
			if !errors.Is(err, errRulesChanged) || !call.Restartable || p.tookEffect.Load() || try == maxStarts {
				return err
			}
		}
	})
}

// Unattended runs govd's own background work, such as part of a privacy request that was authorized when it was
// filed. describe, if not nil, adds objects and notes to the audit event.
func (g *Gate) Unattended(ctx context.Context, call Call, describe func(*Request), run func(context.Context, *Permit) error) error {
	r := g.request(Caller{}, call)
	r.who.Name, r.prepared, r.unattended = "govd", true, true
	var err error
	if r.rules, err = g.Policy.Current(ctx); err != nil {
		return err
	}
	if describe != nil {
		describe(r)
	}
	return g.permit(engine.ForOwnWork(ctx), r, run)
}

func (g *Gate) prepare(ctx context.Context, caller Caller, call Call, prepare Prepare) (*Request, Step, error) {
	r := g.request(caller, call)
	if err := r.identify(ctx); err != nil {
		return r, Step{}, err
	}
	step, err := prepare(ctx, r)
	if err == nil && caller.Provisioner && !r.provisions {
		err = r.Require(ctx, policy.SignIn, catalog.Root())
	}
	if err == nil && !r.checked {
		err = errPolicyNotAsked
	}
	r.prepared = err == nil
	return r, step, err
}

func (g *Gate) request(caller Caller, call Call) *Request {
	return &Request{gate: g, caller: caller, call: call, now: time.Now().UTC(), id: audit.NewID(),
		relies: reliances{decisions: newDecisions(), lapses: map[int64]bool{}}, authorized: map[string]authorization{},
		facts: map[string]*facts{}, owners: map[string]*scim.Identity{}, notes: map[string][]string{}, counts: map[string]int64{}}
}

func (r *Request) identify(ctx context.Context) (err error) {
	g := r.gate
	if r.changes, err = metastore.Revision(ctx, g.DB, metastore.Changes); err != nil {
		return err
	}
	if !r.caller.Impersonated {
		if err := g.Closed(ctx); err != nil {
			return err
		}
	}
	if r.caller.Provisioner {
		r.who.Principal = scim.Principal{ID: r.caller.ID, Name: "scim", Kind: "provisioner"}
	} else if r.who, err = g.Directory.Identity(ctx, g.DB, r.caller.ID); err != nil && !fault.Is(err, fault.NotFound) {
		return err
	} else if !r.who.Active || r.who.Kind == scim.Group {
		return fault.New(fault.Unauthenticated, "the caller is deactivated, or no longer exists")
	}
	if r.who.Kind == scim.Recipient {
		if err := r.identifyRecipient(ctx); err != nil {
			return err
		}
	}
	// The front end has verified the token, but the request may have queued since.
	if r.caller.TokenID != "" {
		if revoked, err := g.config.TokenRevoked(ctx, r.caller.TokenID); err != nil {
			return err
		} else if revoked {
			return fault.New(fault.Unauthenticated, "the caller's token has been revoked")
		}
	}
	if !purposeForm.MatchString(r.caller.Purpose) {
		r.caller.Purpose = ""
		return fault.New(fault.Invalid, "a purpose starts with a letter, and has at most 64 letters, digits, spaces, - and _")
	}
	if r.barrier, err = metastore.Revision(ctx, g.DB, barrier); err != nil {
		return err
	}
	if g.forgotten.Load() != r.barrier {
		g.config.Forget()
		g.forgotten.Store(r.barrier)
	}
	if r.rules, err = g.Policy.Current(ctx); err != nil || r.caller.Provisioner {
		return err
	}
	return r.Require(ctx, policy.SignIn, catalog.Root())
}

func (g *Gate) change(ctx context.Context, r *Request, step Step) error {
	return g.DB.Update(ctx, func(tx *metastore.Tx) error {
		if err := step.change(ctx, tx); err != nil {
			return err
		}
		return g.Audit.RecordIn(ctx, tx, r.event(nil))
	})
}

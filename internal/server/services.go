package server

import (
	"context"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/audit"
	"github.com/govd/govd/erasure"
	"github.com/govd/govd/internal/authn"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/governance/access"
	"github.com/govd/govd/internal/governance/governedfiles"
	"github.com/govd/govd/internal/governance/rules"
	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/privacy/requests"
	"github.com/govd/govd/internal/privacy/rights"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/load"
	"github.com/govd/govd/internal/warehouse"
)

// Services is all that a front end gets of a warehouse. It has no metastore, tables or engine: those are reached only
// through a request to the gate.
type Services struct {
	Gate interface {
		Do(context.Context, gate.Caller, gate.Call, gate.Prepare) error
		StillHolds(context.Context, gate.Caller, acl.Privilege) error
	}

	// These take a caller, and pass the gate themselves.
	Requests PrivacyRequests
	Erasure  *erasure.Service
	Privacy  *rights.Service
	Rules    rules.Service
	Files    *governedfiles.Service
	Upload   func(context.Context, gate.Caller, load.Upload, statements.Output) error

	// Access authorizes through the request to the gate that it is given.
	Access *access.Service

	// These check no privileges, so use them on a caller's behalf only inside a request to the gate.
	Tokens *authn.Authority
	Audit  *audit.Log
	Ring   *keys.Ring

	// Scrub clears deleted values out of the metastore's files.
	Scrub func(context.Context) error
	// Scratch is the folder in which uploads are saved.
	Scratch string
}

// PrivacyRequests is what front ends may do with privacy requests. It hides the metastore behind them.
type PrivacyRequests interface {
	File(context.Context, gate.Caller, ...requests.Filing) ([]requests.Request, error)
	Get(ctx context.Context, caller gate.Caller, ids ...string) ([]requests.Request, error)
	Await(ctx context.Context, caller gate.Caller, id string, limit time.Duration) (requests.Request, error)
	Act(ctx context.Context, caller gate.Caller, id, verb, text string) (requests.Request, error)
	Redact(ctx context.Context, caller gate.Caller, column syntax.Name) ([]requests.Request, error)
	IdentityTypes(context.Context, gate.Caller) ([]string, error)
	// Workload checks no privilege. It gives only the two counts that the metrics show.
	Workload(ctx context.Context, now time.Time) (open, overdue int64, err error)
}

func servicesOf(w *warehouse.Warehouse) Services {
	return Services{Gate: w.Gate, Requests: w.Requests, Erasure: w.Erasure, Privacy: w.Privacy, Upload: w.Loader.Upload,
		Rules: rules.Service{Gate: w.Gate, Runner: w.Statements}, Access: w.Access,
		Files:  w.Files,
		Tokens: w.Tokens, Audit: w.Audit, Ring: w.Ring, Scrub: w.DB.Scrub, Scratch: w.DB.Scratch()}
}

// Ready fails unless requests can be served. Its errors give no details, since /readyz needs no token.
func (s Services) Ready(ctx context.Context) error {
	switch {
	case s.Audit.Ready(ctx) != nil:
		return fault.New(fault.Unavailable, "the audit log cannot store events")
	case s.Ring.Ready(ctx) != nil:
		return fault.New(fault.Unavailable, "the metastore's keys cannot be read, or do not open with this process's master key")
	}
	return nil
}

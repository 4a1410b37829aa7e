// Package server holds what every front end does before the gate: it authenticates the caller, applies their rate
// limit, and admits only as many statements as the process can handle. It authorizes nothing.
package server

import (
	"cmp"
	"context"
	"log/slog"
	"math"
	"time"

	lru "github.com/hashicorp/golang-lru/v2"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"golang.org/x/time/rate"

	"github.com/govd/govd/internal/config"
	"github.com/govd/govd/internal/engine"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/warehouse"
	"github.com/govd/govd/scim"
)

// Core does authentication, rate limiting and admission. The front ends of one process share a Core, so that its
// limits apply to all of them together.
type Core struct {
	Services
	// Log gets a line for each request. By default it discards them.
	Log *slog.Logger
	// Metrics registers a front end's own metrics. Label values must be govd's constants, never text from a caller.
	Metrics promauto.Factory

	runner    *statements.Runner
	principal func(ctx context.Context, id string) (scim.Principal, error)
	limits    config.Limits
	rates     *lru.Cache[string, *rate.Limiter]
	refusals  *refusals
	admission *admission
	metrics   metrics
}

// New takes from a warehouse what front ends may use.
func New(w *warehouse.Warehouse, limits config.Limits) *Core {
	c := &Core{Services: servicesOf(w), Log: slog.New(slog.DiscardHandler), runner: w.Statements, limits: limits,
		refusals: newRefusals(w.Audit), admission: newAdmission(limits)}
	c.principal = func(ctx context.Context, id string) (scim.Principal, error) { return w.Directory.ByID(ctx, w.DB, id) }
	c.rates, _ = lru.New[string, *rate.Limiter](maxAccounts) // fails only for a size of zero
	c.registerMetrics()
	return c
}

// Statement is one SQL statement, with its caller and session.
type Statement struct {
	// Front names the front end, for logs and metrics.
	Front   string
	Caller  gate.Caller
	Session *statements.Session
	statements.Call
}

// Execute runs a statement through the gate, or refuses it as UNAVAILABLE if the process is too busy.
func (c *Core) Execute(ctx context.Context, s Statement, out statements.Output) error {
	return c.Admit(ctx, s, out, func(ctx context.Context, out statements.Output) error {
		return c.runner.Run(ctx, s.Caller, s.Session, s.Call, out)
	})
}

// ExecuteAll runs statements that only change the metastore, so that all of them take effect or none. compose
// authorizes the request as a whole, and returns them. Each is then authorized and audited as if it were sent alone.
func (c *Core) ExecuteAll(ctx context.Context, front string, caller gate.Caller, call gate.Call,
	compose func(context.Context, *gate.Request) ([]string, error)) error {
	return c.AdmitWork(ctx, front, caller, func(ctx context.Context) error {
		return c.Gate.Do(ctx, caller, call, func(ctx context.Context, r *gate.Request) (gate.Step, error) {
			script, err := compose(ctx, r)
			return gate.Run(func(ctx context.Context, p *gate.Permit) error {
				return p.Batch(ctx, func(batch *gate.Batch) error { return c.runner.RunAll(ctx, batch, script) })
			}), err
		})
	})
}

// Admit counts work as a statement, and runs it within the same limits. run must pass the gate.
func (c *Core) Admit(ctx context.Context, s Statement, out statements.Output,
	run func(context.Context, statements.Output) error) (err error) {
	began, counted := time.Now(), &counting{Output: out}
	defer func() {
		code := "OK"
		if err != nil {
			code = string(fault.From(err).Code)
		}
		took := time.Since(began)
		c.metrics.statements.WithLabelValues(s.Front, code).Inc()
		c.metrics.durations.WithLabelValues(s.Front).Observe(took.Seconds())
		c.Log.Info("statement", "request_id", s.Caller.RequestID, "front", s.Front, "principal_id", s.Caller.ID,
			"code", code, "rows", counted.rows, "ms", took.Milliseconds())
	}()
	ticket, err := c.admit(ctx, s.Front, s.Caller, s.SQL)
	if err != nil {
		return err
	}
	defer ticket.release()
	counted.began = ticket.releaseRunning
	return run(engine.WithPacer(ctx, ticket.work), counted)
}

// AdmitWork is Admit for work that has no rows to send, such as making governed files. It gives the work the time
// that a statement has.
func (c *Core) AdmitWork(ctx context.Context, front string, caller gate.Caller, run func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, cmp.Or(c.limits.StatementTimeout, math.MaxInt64))
	defer cancel()
	return c.Admit(ctx, Statement{Front: front, Caller: caller}, nil,
		func(ctx context.Context, _ statements.Output) error { return run(ctx) })
}

// Parse runs parse, a front end's own parsing of a script. A long script first waits for the same admission slots as
// running it would.
func (c *Core) Parse(ctx context.Context, front string, caller gate.Caller, script string, parse func()) error {
	if len(script) > maxControlBytes {
		ticket, err := c.admit(ctx, front, caller, script)
		if err != nil {
			return err
		}
		defer ticket.release()
	}
	parse()
	return nil
}

// admit gives a statement its slots, or records that the process is too busy.
func (c *Core) admit(ctx context.Context, front string, caller gate.Caller, sql string) (*ticket, error) {
	ticket, err := c.admission.admit(ctx, caller.ID, sql)
	if err != nil {
		c.Refuse(ctx, front, "busy", fault.From(err).Code.HTTPStatus(), caller)
	}
	return ticket, err
}

// Reject audits a request that is invalid whoever sends it, by failing it in the gate with cause.
func (c *Core) Reject(ctx context.Context, caller gate.Caller, call gate.Call, cause error) error {
	return c.Gate.Do(ctx, caller, call, func(context.Context, *gate.Request) (gate.Step, error) { return gate.Step{}, cause })
}

// counting counts the rows of a result, and calls began when the result starts.
type counting struct {
	statements.Output
	began func()
	rows  int64
}

func (c *counting) Columns(columns []types.Field) error {
	c.began()
	return c.Output.Columns(columns)
}

func (c *counting) Row(values []any) error {
	c.rows++
	return c.Output.Row(values)
}

// Package server holds what every front end does before the gate: it authenticates the caller, applies their rate
// limit, and admits only as many statements as the process can handle. It authorizes nothing.
package server

import (
	"context"
	"log/slog"
	"time"

	"github.com/govd/govd/internal/config"
	"github.com/govd/govd/internal/engine"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/server/metrics"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/version"
	"github.com/govd/govd/internal/warehouse"
)

// Door does authentication, rate limiting and admission. The front ends of one process share a Door, so that its
// limits apply to all of them together.
type Door struct {
	// Log gets a line for each request. By default it discards them.
	Log     *slog.Logger
	Metrics metrics.Registry

	w         *warehouse.Warehouse
	limits    config.Limits
	rates     *rates
	refusals  *refusals
	admission *admission

	countStatement, countRefusal func(...string)
	timeStatement                func(string, float64)
}

// New makes the door of a warehouse.
func New(w *warehouse.Warehouse, limits config.Limits) *Door {
	d := &Door{Log: slog.New(slog.DiscardHandler), w: w, limits: limits,
		rates: newRates(limits.RequestsPerSecond), refusals: newRefusals(w.Audit), admission: newAdmission(limits)}
	m := &d.Metrics
	m.Process()
	m.Gauge("govd_build_info", "The version that is running.", func() float64 { return 1 }, "version", version.String())
	m.Gauge("govd_statements_running", "Statements that are being prepared or computed.", d.admission.running.gauge)
	m.Gauge("govd_statements_open", "Statements that are waiting, running or being read.", d.admission.open.gauge)
	d.countStatement = m.Counter("govd_statements_total", "Statements that have ended, by front end and error code.", "front", "code")
	d.timeStatement = m.Histogram("govd_statement_duration_seconds", "From a statement's arrival to its last row.", "front")
	d.countRefusal = m.Counter("govd_refusals_total", "Requests that never reached the gate.", "front", "action")
	return d
}

// Visit is one statement, with its caller and session.
type Visit struct {
	// Front names the front end, for logs and metrics.
	Front   string
	Caller  gate.Caller
	Session *statements.Session
	statements.Call
}

// Execute runs a statement through the gate, or refuses it as UNAVAILABLE if the process is too busy.
func (d *Door) Execute(ctx context.Context, v Visit, out statements.Output) error {
	return d.Admit(ctx, v, out, func(ctx context.Context, out statements.Output) error {
		return d.w.Statements.Run(ctx, v.Caller, v.Session, v.Call, out)
	})
}

// Admit counts work as a statement, and runs it within the same limits. run must pass the gate.
func (d *Door) Admit(ctx context.Context, v Visit, out statements.Output, run func(context.Context, statements.Output) error) (err error) {
	began, counted := time.Now(), &counting{Output: out}
	defer func() {
		code := "OK"
		if err != nil {
			code = string(fault.From(err).Code)
		}
		took := time.Since(began)
		d.countStatement(v.Front, code)
		d.timeStatement(v.Front, took.Seconds())
		d.Log.Info("statement", "request_id", v.Caller.RequestID, "front", v.Front, "principal_id", v.Caller.ID,
			"code", code, "rows", counted.rows, "ms", took.Milliseconds())
	}()
	ticket, err := d.admit(ctx, v.Front, v.Caller, v.SQL)
	if err != nil {
		return err
	}
	defer ticket.release()
	counted.began = ticket.releaseRunning
	return run(engine.WithPacer(ctx, ticket.work), counted)
}

// Parse runs parse, a front end's own parsing of a script. A long script first waits for the same admission slots as
// running it would.
func (d *Door) Parse(ctx context.Context, front string, caller gate.Caller, script string, parse func()) error {
	if len(script) > maxControlBytes {
		ticket, err := d.admit(ctx, front, caller, script)
		if err != nil {
			return err
		}
		defer ticket.release()
	}
	parse()
	return nil
}

// admit gives a statement its places, or records that the process is too busy.
func (d *Door) admit(ctx context.Context, front string, caller gate.Caller, sql string) (*ticket, error) {
	ticket, err := d.admission.admit(ctx, caller.ID, sql)
	if err != nil {
		d.Refuse(ctx, front, "busy", fault.From(err).Code.HTTPStatus(), caller)
	}
	return ticket, err
}

// Reject audits a request that is invalid whoever sends it, by failing it in the gate with cause.
func (d *Door) Reject(ctx context.Context, caller gate.Caller, call gate.Call, cause error) error {
	return d.w.Gate.Do(ctx, caller, call, func(context.Context, *gate.Request) (gate.Step, error) { return gate.Step{}, cause })
}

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

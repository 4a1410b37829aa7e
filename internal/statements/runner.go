// Package statements runs SQL through the gate. Each family of statements is a
// package below this one that registers its handlers.
package statements

import (
	"cmp"
	"context"
	"reflect"
	"slices"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

// Output receives a result as it is computed. A statement with no result calls
// neither method. Rows count only once Execute has returned nil.
type Output interface {
	Columns([]types.Field) error
	// Row must not keep the slice.
	Row([]any) error
}

// Session is what lasts from one statement to the next. USE changes it.
type Session struct{ Catalog, Schema string }

// Request is a statement's request to the gate.
type Request struct {
	*gate.Request
	Out Output
	// Current is the caller's session.
	Current *Session
	// Declared is set if the statement stands for a rule in a governance file.
	Declared bool

	call Call
}

// Runner holds the handlers.
type Runner struct {
	gate *gate.Gate
	// Timeout ends a statement that runs longer. Zero is no limit.
	Timeout  time.Duration
	handlers map[reflect.Type]handler
}

type handler struct {
	action  string
	prepare func(context.Context, *Request, syntax.Statement) (gate.Step, error)
}

// NewRunner returns a runner that knows queries, SHOW STATEMENTS and CANCEL STATEMENT.
func NewRunner(g *gate.Gate) *Runner {
	r := &Runner{gate: g, handlers: map[reflect.Type]handler{}}
	Handle(r, "select", Query)
	Handle(r, "listStatements", showStatements)
	Handle(r, "cancelStatement", cancelStatement)
	return r
}

// Handle registers the handler of one type of statement, and its action in the
// audit log. prepare authorizes and changes nothing; see package gate.
func Handle[S syntax.Statement](r *Runner, action string, prepare func(context.Context, *Request, S) (gate.Step, error)) {
	r.handlers[reflect.TypeFor[S]()] = handler{action, func(ctx context.Context, r *Request, s syntax.Statement) (gate.Step, error) {
		return prepare(ctx, r, s.(S))
	}}
}

// Kinds names the types of statement that have a handler.
func (r *Runner) Kinds() []string {
	var kinds []string
	for t := range r.handlers {
		kinds = append(kinds, t.Elem().Name())
	}
	slices.Sort(kinds)
	return kinds
}

// Call is a statement, and how to run it.
type Call struct {
	SQL        string
	Parameters map[string]bind.Constant
	// Names, if set, wraps the request's own resolver for a query.
	Names func(*gate.Request) bind.Resolver
	// Describe makes a query give its columns, and read no row.
	Describe bool
	// Started is as in gate.Call.
	Started func(context.Context, *gate.Permit)
}

// Execute runs one statement.
func (r *Runner) Execute(ctx context.Context, caller gate.Caller, session *Session,
	sql string, parameters map[string]bind.Constant, out Output) error {
	return r.Run(ctx, caller, session, Call{SQL: sql, Parameters: parameters}, out)
}

// Run is Execute with every option.
func (r *Runner) Run(ctx context.Context, caller gate.Caller, session *Session, c Call, out Output) error {
	if r.Timeout > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, r.Timeout)
		defer cancel()
	}
	call := gate.Call{Service: "sql", Action: "parse", SQL: c.SQL,
		Catalog: session.Catalog, Schema: session.Schema, Parameters: c.Parameters}
	checked := &checkedOutput{Output: out}
	call.Restartable = true
	call.Started = func(ctx context.Context, p *gate.Permit) {
		if checked.ctx, checked.permit = ctx, p; c.Started != nil {
			c.Started(ctx, p)
		}
	}
	return r.gate.Do(ctx, caller, call, func(ctx context.Context, request *gate.Request) (gate.Step, error) {
		return r.prepare(ctx, &Request{Request: request, Out: checked, Current: session, call: c})
	})
}

// RunIn runs a governance file's statement as part of a batch. See gate.Batch.Do for what it returns.
func (r *Runner) RunIn(ctx context.Context, batch *gate.Batch, session Session, sql string) (refusal, failure error) {
	return r.runIn(ctx, batch, session, sql, true)
}

// RunAll runs statements that only change the metastore as part of a batch, up to the first that is refused or fails.
func (r *Runner) RunAll(ctx context.Context, batch *gate.Batch, script []string) error {
	for _, sql := range script {
		if refusal, failure := r.runIn(ctx, batch, Session{}, sql, false); refusal != nil || failure != nil {
			return cmp.Or(failure, refusal)
		}
	}
	return nil
}

func (r *Runner) runIn(ctx context.Context, batch *gate.Batch, session Session, sql string, declared bool) (refusal, failure error) {
	call := gate.Call{Service: "sql", Action: "parse", SQL: sql, Catalog: session.Catalog, Schema: session.Schema}
	return batch.Do(ctx, call, func(ctx context.Context, request *gate.Request) (gate.Step, error) {
		return r.prepare(ctx, &Request{Request: request, Current: &session, Declared: declared, call: Call{SQL: sql}})
	})
}

func (r *Runner) prepare(ctx context.Context, request *Request) (gate.Step, error) {
	statement, err := syntax.ParseWith(request.call.SQL, func(name string) (string, bool) {
		text, ok := request.call.Parameters[name].Value.(string)
		return text, ok
	})
	if err != nil {
		return gate.Step{}, err
	}
	h, ok := r.handlers[reflect.TypeOf(statement)]
	if !ok {
		return gate.Step{}, fault.New(fault.Unsupported, "%s is not supported", reflect.TypeOf(statement).Elem().Name())
	}
	request.SetAction(h.action)
	return h.prepare(ctx, request, statement)
}

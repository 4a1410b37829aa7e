package statements

import (
	"context"
	"regexp"
	"strings"

	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

// Query is the handler of a query.
func Query(ctx context.Context, r *Request, q *syntax.Query) (gate.Step, error) {
	var names bind.Resolver = r.Resolver()
	if r.call.Names != nil {
		names = r.call.Names(r.Request)
	}
	bound, err := r.Plan(ctx, names, q)
	if err != nil {
		return gate.Step{}, err
	}
	if len(r.Tables()) == 0 {
		r.OpenToAll() // such as SELECT 1; information_schema lists only what the caller may see
	}
	if r.call.Describe {
		r.SetAction("describeQuery")
		return r.Reply(bound.Fields(), nil), nil
	}
	return gate.Run(func(ctx context.Context, p *gate.Permit) error {
		rows, err := p.Query(ctx, bound)
		if err != nil {
			return err
		}
		defer rows.Close()
		var sent int64
		defer func() { p.Count("rows", sent) }()
		// The first row is awaited, so that most failures come before any output.
		more := rows.Next()
		if err := rows.Err(); err != nil {
			return err
		}
		if err := p.Check(ctx); err != nil {
			return err
		}
		if err := r.Out.Columns(rows.Columns()); err != nil {
			return err
		}
		for ; more; more = rows.Next() {
			// An aborted statement must stop at once, even if the engine has already produced more rows.
			if err := ctx.Err(); err != nil {
				return err
			}
			sent++
			if err := r.Out.Row(rows.Row()); err != nil {
				return err
			}
		}
		return rows.Err()
	}), nil
}

// batchRows is how many rows are sent between two checks that the statement is still allowed.
const batchRows = 2048

// checkedOutput has the gate check a statement before each further batch of its rows.
type checkedOutput struct {
	Output
	ctx    context.Context
	permit *gate.Permit
	rows   int
}

func (o *checkedOutput) Columns(columns []types.Field) error {
	o.permit.WillSend()
	return o.Output.Columns(columns)
}

func (o *checkedOutput) Row(values []any) error {
	if o.rows++; o.rows > batchRows {
		if err := o.permit.Check(o.ctx); err != nil {
			return err
		}
		o.rows = 1
	}
	return o.Output.Row(values)
}

// Send writes a whole result, from inside a gate.Run step.
func (r *Request) Send(columns []types.Field, rows ...[]any) error {
	err := r.Out.Columns(columns)
	for _, row := range rows {
		if err == nil {
			err = r.Out.Row(row)
		}
	}
	return err
}

// Reply is the step of a statement whose result was made while preparing it.
func (r *Request) Reply(columns []types.Field, rows [][]any) gate.Step {
	return gate.Run(func(_ context.Context, p *gate.Permit) error {
		p.Count("rows", int64(len(rows)))
		return r.Send(columns, rows...)
	})
}

// Columns reads a declaration such as "name STRING, rows BIGINT". It is for
// govd's own constant text, and panics on a mistake.
func Columns(declaration string) []types.Field {
	t, err := syntax.ParseType("STRUCT<" + declaration + ">")
	if err != nil {
		panic(err)
	}
	return t.Fields
}

// OrNull turns an empty string into NULL.
func OrNull(s string) any {
	if s == "" {
		return nil
	}
	return s
}

// Like returns a matcher for a SHOW statement's pattern, in which * or % is any text and | separates alternatives. A
// nil pattern matches everything.
func Like(pattern *string) func(name string) bool {
	if pattern == nil {
		return func(string) bool { return true }
	}
	choices := strings.NewReplacer(`\*`, ".*", "%", ".*", `\|`, "|").Replace(regexp.QuoteMeta(strings.TrimSpace(*pattern)))
	compiled, err := regexp.Compile("(?is)^(" + choices + ")$")
	return func(name string) bool { return err == nil && compiled.MatchString(name) }
}

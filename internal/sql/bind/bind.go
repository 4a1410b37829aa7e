package bind

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/functions"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

// Limits on a statement once its views and functions are expanded.
const (
	MaxNesting   = 32 // views, functions, filters and masks inside one another
	maxRelations = 5000
	maxWork      = 20_000_000 // expression nodes, counted at each level that holds them
)

// Binder binds the parts of one statement. It is not safe for concurrent use.
type Binder struct {
	session  Session
	resolver Resolver

	relations, work int
	shared          map[*plan.Query]*plan.Shared
	expansions      []expansion
	naming          naming
	// unfenced is set only by the test that shows what the fence prevents.
	unfenced bool
}

// New returns a Binder for one statement.
func New(session Session, resolver Resolver) *Binder {
	if session.Now.IsZero() {
		session.Now = time.Now()
	}
	session.Now = session.Now.UTC().Truncate(time.Microsecond)
	return &Binder{session: session, resolver: resolver, shared: map[*plan.Query]*plan.Shared{},
		naming: naming{fromValues: map[string]bool{}, chosen: map[string]bool{}}}
}

// env is the context in which SQL text is bound: the statement itself, or a view, function, filter or mask
// that it uses. Its methods report a mistake by panicking with a *fault.Error, which guard turns back into an
// error.
type env struct {
	*Binder
	ctx     context.Context
	names   Resolver
	ctes    *cte
	nesting int
	// selecting is the SELECT whose FROM is being bound.
	selecting *syntax.Select
	// site is where the statement's own text uses the definition. Errors point
	// there, since the caller cannot see the definition's lines.
	site syntax.Pos
}

func guard[T any](ctx context.Context, b *Binder, bind func(env) T) (result T, err error) {
	defer func() {
		switch r := recover().(type) {
		case nil:
		case failure:
			err = r.error
		default:
			err = fault.New(fault.Internal, "the statement could not be bound: %s", personal.Of(fmt.Sprint(r)))
		}
	}()
	return bind(env{Binder: b, ctx: ctx, names: b.resolver}), nil
}

type failure struct{ error }

// Query binds a query.
func (b *Binder) Query(ctx context.Context, q *syntax.Query) (*plan.Query, error) {
	return guard(ctx, b, func(e env) *plan.Query { return e.query(q, nil) })
}

// Expr binds an expression over the given columns. Each column's Origin.ID is its position.
func (b *Binder) Expr(ctx context.Context, x syntax.Expr, columns []types.Field) (plan.Expr, error) {
	return guard(ctx, b, func(e env) plan.Expr {
		s := &scope{}
		for i, f := range columns {
			s.add(nil, &plan.Column{Name: f.Name, Type: f.Type, Lineage: []plan.Origin{{ID: i}}})
		}
		return e.rowExpr(x, s, "this expression")
	})
}

// Constant works out an expression that uses no column.
func (b *Binder) Constant(ctx context.Context, x syntax.Expr) (Constant, error) {
	return guard(ctx, b, func(e env) Constant { return e.constant(x, nil) })
}

// AsOf works out a time travel clause. nil gives nil.
func (b *Binder) AsOf(ctx context.Context, clause *syntax.AsOf) (*AsOf, error) {
	return guard(ctx, b, func(e env) *AsOf { return e.asOf(clause) })
}

// Assign casts q's columns, by position, as storing them in the given columns
// does, and gives them those names.
func Assign(q *plan.Query, columns []types.Field) (*plan.Query, error) {
	if len(q.Columns) != len(columns) {
		return nil, fault.New(fault.Invalid, "the query gives %d columns where %d are needed", len(q.Columns), len(columns))
	}
	items := make([]plan.Item, len(columns))
	for i, f := range columns {
		value, err := functions.Assign(ref(q.Columns[i]), f.Type)
		if err != nil {
			return nil, fault.New(fault.Invalid, "column %s: %w", types.QuoteName(f.Name), err)
		}
		items[i] = define(f.Name, value)
	}
	return project(q.Root, items), nil
}

// Builtins lists the built-in functions in order.
func Builtins() []string {
	return slices.Sorted(slices.Values(slices.Concat(functions.Names(), slices.Collect(maps.Keys(sessionFunctions)),
		keyedFunctions, privacyFunctions, generators, []string{"range"})))
}

// ConstantOf converts a parameter value from JSON or Go into a typed SQL constant.
func ConstantOf(v any) (Constant, error) {
	switch v := v.(type) {
	case nil:
		return Constant{}, nil
	case bool:
		return Constant{v, types.Boolean}, nil
	case string:
		return Constant{strings.ToValidUTF8(v, "\uFFFD"), types.String}, nil
	case []byte:
		return Constant{v, types.Binary}, nil
	case time.Time:
		return Constant{v.UTC().Truncate(time.Microsecond), types.Timestamp}, nil
	case int:
		return ConstantOf(int64(v))
	case int64:
		if types.InRange(v, types.Int) {
			return Constant{v, types.Int}, nil
		}
		return Constant{v, types.BigInt}, nil
	case float64:
		if v == math.Trunc(v) && math.Abs(v) < 1<<53 {
			return ConstantOf(int64(v))
		}
		return Constant{v, types.Double}, nil
	case json.Number:
		if parsed, err := syntax.ParseExpr(v.String()); err == nil {
			if l, ok := parsed.(*syntax.Literal); ok {
				return Constant{l.Value, l.Type}, nil
			}
		}
	}
	return Constant{}, fault.New(fault.Invalid, "a parameter must be a string, a number, a boolean or null")
}

func (e env) fail(at syntax.Node, code fault.Code, format string, args ...any) {
	e.check(at, fault.New(code, format, args...))
}

func (e env) invalid(at syntax.Node, format string, args ...any) {
	e.fail(at, fault.Invalid, format, args...)
}

func (e env) unsupported(at syntax.Node, what string) {
	e.fail(at, fault.Unsupported, "%s is not supported", what)
}

// check aborts the binding if err is set. It adds the position to a bare *fault.Error, and passes any other
// error on unchanged.
func (e env) check(at syntax.Node, err error) {
	if err == nil {
		return
	}
	pos := at.Position()
	if e.nesting > 0 {
		pos = e.site
	}
	if f := (*fault.Error)(nil); errors.As(err, &f) && error(f) == err { //nolint:errorlint // only a bare one is replaced
		err = f.At(pos.Line, pos.Column)
	}
	panic(failure{err})
}

// inside returns the env for binding a definition, such as a view, that e's text uses at the given node.
func (e env) inside(at syntax.Node, names Resolver) env {
	if e.nesting == MaxNesting {
		e.fail(at, fault.LimitExceeded, "views, functions, filters and masks nest more than %d deep; one may refer to itself", MaxNesting)
	}
	if e.nesting == 0 {
		e.site = at.Position()
	}
	if names == nil {
		names = Inputs{}
	}
	e.spend(at, 1000)
	return env{Binder: e.Binder, ctx: e.ctx, names: names, nesting: e.nesting + 1, site: e.site}
}

func (e env) spend(at syntax.Node, work int) {
	if e.work += work; e.work > maxWork || e.relations > maxRelations {
		e.fail(at, fault.LimitExceeded, "the statement is too large once its views and functions are expanded")
	}
	if err := e.ctx.Err(); err != nil {
		e.check(at, fault.From(err))
	}
}

func ref(c *plan.Column) plan.Expr { return &plan.Ref{Column: c} }

func literal(v any, t types.Type) plan.Expr { return &plan.Literal{Value: v, Of: t} }

// define makes a new column for a value.
func define(name string, value plan.Expr) plan.Item {
	return plan.Item{Column: &plan.Column{Name: name, Type: value.Type(), Lineage: plan.Lineage(value)}, Expr: value}
}

func project(input plan.Node, items []plan.Item) *plan.Query {
	return &plan.Query{Root: &plan.Project{Input: input, Items: items}, Columns: plan.Defined(items)}
}

// extend adds columns to those of input.
func extend(input plan.Node, items ...plan.Item) plan.Node {
	if len(items) == 0 {
		return input
	}
	return &plan.Project{Input: input, Items: append(plan.Keep(input.Outputs()), items...)}
}

func sequence(n int) []int {
	positions := make([]int, n)
	for i := range positions {
		positions[i] = i
	}
	return positions
}

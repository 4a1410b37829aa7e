package bind

import (
	"context"
	"fmt"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

// OwnSQL parses and binds a query that govd itself composed. Nothing is authorized but what the resolver checks,
// and the caller must have quoted every name and value in the text. Errors carry no line or column, since the user
// never saw this text.
func OwnSQL(ctx context.Context, session Session, resolver Resolver, sql string) (q *plan.Query, err error) {
	parsed, err := syntax.ParseQuery(sql)
	if err == nil {
		q, err = New(session, resolver).Query(ctx, parsed)
	}
	if err != nil {
		return nil, fault.From(err).At(0, 0)
	}
	return q, nil
}

// Inputs is a Resolver that knows only the relations in it, by lower-case name.
type Inputs map[string]*Relation

// Relation implements Resolver.
func (in Inputs) Relation(_ context.Context, name syntax.Name, asOf *AsOf) (*Relation, error) {
	if r, ok := in[strings.ToLower(name.String())]; ok && asOf == nil {
		return r, nil
	}
	return nil, notFound("table", name)
}

// TableFunction implements Resolver.
func (Inputs) TableFunction(_ context.Context, name syntax.Name, _ Arguments) (*Relation, error) {
	return nil, notFound("function", name)
}

// Function implements Resolver.
func (Inputs) Function(_ context.Context, name syntax.Name) (*Function, error) {
	return nil, notFound("function", name)
}

// Keyed implements Resolver.
func (Inputs) Keyed(_ context.Context, call KeyedCall) (*Keyed, error) {
	return nil, fault.New(fault.Unsupported, "%s cannot be used here", call.Function)
}

func notFound(kind string, name syntax.Name) error {
	return fault.New(fault.NotFound, "the %s %s is not available here", kind, personal.Of(name.String()))
}

// GoFuncs is a Resolver that adds Go functions to some Inputs. Only SQL that is bound with it can call them, so
// never bind a user's text with it.
type GoFuncs struct {
	Inputs
	funcs map[string]*plan.GoFunc
}

// Add adds a function, and returns the name by which SQL calls it.
func (g *GoFuncs) Add(returns types.Type, start func() plan.RowFunc) string {
	if g.funcs == nil {
		g.funcs = map[string]*plan.GoFunc{}
	}
	name := fmt.Sprint("go_func_", len(g.funcs))
	g.funcs[name] = &plan.GoFunc{Returns: returns, Start: start}
	return name
}

// Function implements Resolver.
func (g *GoFuncs) Function(_ context.Context, name syntax.Name) (*Function, error) {
	if f := g.funcs[name.String()]; f != nil {
		return &Function{goFunc: f}, nil
	}
	return nil, notFound("function", name)
}

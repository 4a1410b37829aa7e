// Package functions is the table of built-in functions, operators and casts,
// with Spark's meaning. What is not in it cannot be called.
package functions

import (
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

// Kind says how many rows a function sees.
type Kind uint8

// The kinds. An aggregate may also be used over a window.
const (
	Scalar Kind = iota
	Aggregate
	Window
)

// Class is what a function does to lineage.
type Class uint8

// The classes. Unless it says otherwise, a function derives its result.
const (
	Derives Class = iota
	Normalizes
	Anonymizes
)

// Function is one row of the table. Rows that share a name are tried in order,
// first for an exact match of types, then with implicit casts. Every function is
// taken to be able to fail, so none is ever moved beneath a row filter.
type Function struct {
	// Names are separated by commas.
	Names string
	Kind  Kind
	// Sig is "parameter, … -> result". A parameter is "[name:][const ]type", then
	// "?" if optional, "=default", or "..." for any number. Besides SQL's own types
	// there are any, text (a string, with no implicit cast), numeric, integral, interval, array, map, struct and lambda, and
	// T for all arguments that must share a type. The result may also be T or $1.
	Sig string

	// DuckDB is a template, as plan.Impl describes. In it, $G calls Go.
	DuckDB string
	// Go computes one row, and fails by panicking with a *fault.Error.
	Go func(a Values) any
	// Macro defines the function as a SQL expression over _1, _2…
	Macro string
	// Build, if set, finishes a call whose arguments match Sig, or returns
	// another expression to stand for it.
	Build func(c *plan.Call) plan.Expr
	// Lambda gives the parameter types of a lambda that follows the given arguments.
	Lambda func(before []plan.Expr) []types.Type

	// SeesNulls passes NULL arguments to Go. Otherwise they give NULL.
	SeesNulls bool
	Volatile  bool
	// Folds lets a call on constants be computed with Go at bind time, even though the function has a DuckDB
	// template.
	Folds   bool
	Lineage Class

	signature
}

var table = map[string][]*Function{}

// add puts rows in the table. Each topic's file calls it from init.
func add(rows ...Function) {
	for _, f := range rows {
		f.signature = parseSignature(f.Sig)
		for name := range strings.SplitSeq(f.Names, ",") {
			name = strings.TrimSpace(name)
			table[name] = append(table[name], &f)
		}
	}
}

// Exists reports whether name, in lower case, is in the table.
func Exists(name string) bool { return table[name] != nil }

// KindOf is the kind of a function, and Scalar for one that is not in the table.
func KindOf(name string) Kind {
	if !Exists(name) {
		return Scalar
	}
	return table[name][0].Kind
}

// Names lists the functions that can be called by name.
func Names() []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(table)), func(name string) bool {
		return types.QuoteName(name) != name || name == "case" || slices.Contains(strings.Split(refused, ", "), name)
	})
}

// Apply checks a call and builds its expression. Calls on constants may become constants.
func Apply(name string, args ...plan.Expr) (result plan.Expr, err error) {
	defer catch(&err)
	return call(name, args...), nil
}

// catch turns a panic with a *fault.Error, which is how this package fails inside, into an error.
func catch(err *error) {
	switch r := recover().(type) {
	case nil:
	case *fault.Error:
		*err = r
	default:
		panic(r)
	}
}

func invalid(format string, args ...any) { panic(fault.New(fault.Invalid, format, args...)) }

func unsupported(format string, args ...any) {
	panic(fault.New(fault.Unsupported, format+" is not supported", args...))
}

// fail reports a value that a function cannot take.
func fail(format string, args ...any) { panic(fault.New(fault.Data, format, args...)) }

func call(name string, args ...plan.Expr) plan.Expr {
	f, args, result := resolve(name, args)
	flow := [...]plan.Flow{plan.Derived, plan.Normalized, plan.Anonymized}[f.Lineage]
	if f.Macro != "" {
		e := expand(f.Macro, args)
		if f.result != "" {
			e = cast(e, result)
		}
		if f.Lineage != Derives {
			return WithFlow(e, flow)
		}
		return e
	}
	c := &plan.Call{Name: name, Args: args, Of: result, Flow: flow, Impl: plan.Impl{
		DuckDB: f.DuckDB, SeesNulls: f.SeesNulls, Volatile: f.Volatile, Aggregates: f.Kind != Scalar,
	}}
	if f.Go != nil {
		implement(c, f.Go)
	}
	if f.Build != nil {
		if e := f.Build(c); e != plan.Expr(c) {
			return e
		}
	}
	return finish(c, f.Folds)
}

// implement gives c its Go form.
func implement(c *plan.Call, row func(Values) any) *plan.Call {
	c.Go = func(args []any) (result any, err error) {
		defer catch(&err)
		return row(args), nil
	}
	return c
}

// inGo makes c return t, computed only in Go.
func inGo(c *plan.Call, t types.Type, row func(Values) any) *plan.Call {
	c.Of, c.DuckDB = t, ""
	return implement(c, row)
}

// inDuckDB makes c return t by a template.
func inDuckDB(c *plan.Call, t types.Type, template string) *plan.Call {
	c.Of, c.DuckDB = t, template
	return c
}

// scalar starts a call that is not in the table, for Build to finish.
func scalar(name string, args ...plan.Expr) *plan.Call {
	return &plan.Call{Name: name, Args: args, Flow: plan.Derived}
}

// These limit the size of a folded constant. A larger value is left to the engine, which counts its memory. A
// statement can have a great many calls, and their constants are all kept while it runs.
const (
	maxFolded         = 4 << 10
	foldedPerArgument = 256
)

// finish folds c to a constant if it can. If folding fails, the call is kept, and fails at run time only if a
// row reaches it.
func finish(c *plan.Call, folds bool) plan.Expr {
	if c.Go != nil && (folds || c.DuckDB == "") && !c.Volatile && !slices.ContainsFunc(c.Args, varies) {
		values := make([]any, len(c.Args))
		for i, arg := range c.Args {
			if values[i] = ValueOf(arg); values[i] == nil && !c.SeesNulls {
				return constant(nil, c.Of)
			}
		}
		room := maxFolded + len(values)*foldedPerArgument
		if v, err := c.Go(values); err == nil && types.Size(v, room) <= room {
			return constant(v, c.Of)
		}
	}
	if c.Aggregates {
		return c
	}
	return once(c.Args, repeats(c.DuckDB), func(args []plan.Expr) plan.Expr {
		shared := *c
		shared.Args = args
		return &shared
	})
}

var markers = regexp.MustCompile(`\$(\d+|G)`)

// repeats reports of each argument whether a template uses it more than once.
func repeats(template string) func(i int) bool {
	uses := map[string]int{}
	for _, marker := range markers.FindAllString(template, -1) {
		uses[marker]++
	}
	return func(i int) bool { return uses["$"+strconv.Itoa(i+1)]+uses["$G"] > 1 }
}

// maxRepeated is the size of an argument that is cheaper to repeat than to name.
const maxRepeated = 32

func costly(e plan.Expr) bool {
	switch e := e.(type) {
	case *plan.Call:
		repeated := repeats(e.DuckDB)
		return e.Volatile || repeated(0) || repeated(1)
	case *plan.Keyed, *plan.GoCall:
		return true
	}
	return false
}

// once builds an expression that uses some arguments several times. It binds such an argument with Let if
// repeating it would change the result, call a keyed function again, or make nested calls grow exponentially.
func once(args []plan.Expr, repeated func(i int) bool, build func([]plan.Expr) plan.Expr) plan.Expr {
	for i, arg := range args {
		if !repeated(i) || !plan.Any(arg, costly) && plan.Size(arg) <= maxRepeated {
			continue
		}
		others := slices.Delete(slices.Clone(args), i, i+1)
		if slices.ContainsFunc(others, plan.Has[*plan.Subquery]) { // which DuckDB allows in no lambda
			if plan.IsVolatile(arg) {
				unsupported("a random value beside a subquery in one call")
			}
			continue
		}
		return Let(arg, func(named plan.Expr) plan.Expr { return once(slices.Insert(others, i, named), repeated, build) })
	}
	return build(args)
}

// Let computes value once for an expression that may use it many times.
func Let(value plan.Expr, body func(plan.Expr) plan.Expr) plan.Expr {
	param := &plan.Column{Type: value.Type(), Lineage: plan.Lineage(value)}
	lambda := &plan.Lambda{Params: []*plan.Column{param}, Body: body(&plan.Ref{Column: param})}
	return inDuckDB(&plan.Call{Name: plan.Let, Args: []plan.Expr{value, lambda}}, lambda.Type(), "list_transform([$1], $2)[1]")
}

// WithFlow declares what e as a whole does to the lineage of its arguments.
func WithFlow(e plan.Expr, flow plan.Flow) plan.Expr {
	if c, ok := e.(*plan.Call); ok && flow < c.Flow {
		changed := *c
		changed.Flow = flow
		return &changed
	}
	if !varies(e) || flow == plan.Copied {
		return e
	}
	wrapped := Opaque(e)
	wrapped.Flow = flow
	return wrapped
}

// Opaque has the value of e, but is never taken for a constant.
func Opaque(e plan.Expr) *plan.Call {
	return inDuckDB(&plan.Call{Name: "cast", Args: []plan.Expr{e}}, e.Type(), "$1")
}

// ValueOf is the value of a constant, and nil for any other expression.
func ValueOf(e plan.Expr) any {
	if l, ok := e.(*plan.Literal); ok {
		return l.Value
	}
	return nil
}

func varies(e plan.Expr) bool {
	_, fixed := e.(*plan.Literal)
	return !fixed
}

func constant(v any, t types.Type) plan.Expr { return &plan.Literal{Value: v, Of: t} }

func text(s string) plan.Expr { return constant(s, types.String) }

func integer(n int) plan.Expr { return constant(int64(n), types.Int) }

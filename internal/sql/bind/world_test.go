package bind_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/govd/govd/internal/engine"
	"github.com/govd/govd/internal/engine/enginetest"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

// world is a catalog in maps, and the caller ana of the group support.
type world struct {
	bind.Inputs
	t         testing.TB
	engine    engine.Engine
	functions map[string]*bind.Function
	session   bind.Session
	unfenced  bool
	keyed     plan.KeyedFunc
}

func newWorld(t testing.TB) *world {
	w := &world{Inputs: bind.Inputs{}, t: t, engine: enginetest.Engine(t), functions: map[string]*bind.Function{}}
	w.session = bind.Session{
		User: "ana", Groups: []string{"support", "users"}, Attributes: map[string]string{"region": "eu"},
		Catalog: "main", Schema: "shop", Evaluate: engine.Evaluator(w.engine),
	}
	w.keyed = func(_ context.Context, values []string, valid []bool) error {
		for i := range values {
			values[i], valid[i] = "<"+values[i]+">", valid[i] && values[i] != "erased"
		}
		return nil
	}
	return w
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(fault.From(err).ForCaller())
	}
	return v
}

func (w *world) Function(ctx context.Context, name syntax.Name) (*bind.Function, error) {
	if f := w.functions[name.String()]; f != nil {
		return f, nil
	}
	return w.Inputs.Function(ctx, name)
}

func (*world) TableFunction(context.Context, syntax.Name, bind.Arguments) (*bind.Relation, error) {
	return nil, nil
}

func (w *world) Keyed(_ context.Context, call bind.KeyedCall) (*bind.Keyed, error) {
	if call.Object.Last() == "denied" {
		return nil, fault.New(fault.PermissionDenied, "not yours")
	}
	return &bind.Keyed{ObjectID: call.Object.Last(), Apply: w.keyed}, nil
}

// rows adds a table whose columns have the origins table.column.
func (w *world) rows(name, schema string, rows ...[]any) *bind.Relation {
	r := &bind.Relation{Name: syntax.Name{"main", "shop", name}, Rows: rows}
	for _, f := range must(syntax.ParseSchema(schema)).Fields {
		r.Columns = append(r.Columns, bind.Column{Name: f.Name, Type: f.Type, Origin: name + "." + f.Name})
	}
	w.Inputs[name] = r
	return r
}

func (w *world) view(name, sql string) *bind.Relation {
	w.Inputs[name] = &bind.Relation{View: &bind.View{Query: must(syntax.ParseQuery(sql)), Resolver: w}}
	return w.Inputs[name]
}

func (w *world) function(name, params, body string) *bind.Function {
	f := &bind.Function{Resolver: w}
	for _, p := range must(syntax.ParseSchema(params)).Fields {
		f.Params = append(f.Params, bind.Param{Name: p.Name, Type: p.Type})
	}
	if strings.HasPrefix(body, "SELECT") {
		f.Query = must(syntax.ParseQuery(body))
	} else {
		f.Body = must(syntax.ParseExpr(body))
	}
	w.functions[name] = f
	return f
}

func (w *world) rule(expr string) bind.Rule {
	return bind.Rule{Expr: must(syntax.ParseExpr(expr)), Resolver: w}
}

func (w *world) binder() *bind.Binder {
	if w.unfenced {
		return bind.New(w.session, w).WithoutFences()
	}
	return bind.New(w.session, w)
}

func (w *world) bind(sql string) (*plan.Query, error) {
	parsed, err := syntax.ParseQuery(sql)
	if err != nil {
		return nil, err
	}
	return w.binder().Query(w.t.Context(), parsed)
}

// show is a result as "a,b;c,d", or an error as its code and what the caller reads.
func (w *world) show(q *plan.Query, err error) string {
	var rows [][]any
	if err == nil {
		rows, err = engine.Collect(w.t.Context(), w.engine, q)
	}
	if err != nil {
		return fmt.Sprintf("%s: %s", fault.From(err).Code, fault.From(err).ForCaller())
	}
	lines := make([]string, len(rows))
	for r, row := range rows {
		cells := make([]string, len(row))
		for c, v := range row {
			cells[c] = types.Text(v, q.Columns[c].Type)
		}
		lines[r] = strings.Join(cells, ",")
	}
	return strings.Join(lines, ";")
}

func (w *world) run(sql string) string { return w.show(w.bind(sql)) }

// expect takes statements and results by turns. "…" in a result stands for any text.
func (w *world) expect(pairs ...string) {
	w.t.Helper()
	for i := 0; i < len(pairs); i += 2 {
		got := w.run(pairs[i])
		start, end, open := strings.Cut(pairs[i+1], "…")
		if got != pairs[i+1] && (!open || !strings.HasPrefix(got, start) || !strings.Contains(got, end)) {
			w.t.Errorf("%.300s\n\t got %.300s\n\twant %s", pairs[i], got, pairs[i+1])
		}
	}
}

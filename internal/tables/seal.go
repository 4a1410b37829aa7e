package tables

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/lakehouse"
)

// Keys of the metadata of a sealed column: one that is hashed or tokenized on write.
const (
	// SealKey holds the function, a colon, and the id of its secret or vault.
	SealKey = "govd.onWrite"
	// SealIdentityKey holds the type of identity as which values are hashed.
	SealIdentityKey = "govd.onWrite.identity"
	// SealClauseKey holds the declaration, to show it again.
	SealClauseKey = "govd.onWrite.clause"
)

// SealOf is the keyed function of a sealed column, or the zero Step.
func SealOf(f lakehouse.Field) plan.Step {
	function, object, _ := strings.Cut(f.Text(SealKey), ":")
	return plan.Step{Function: function, Object: object, IdentityType: f.Text(SealIdentityKey)}
}

// Lineage is what the commit will record: Options.Lineage, with the hashing or tokenizing that the write has applied
// to each sealed column.
func (w *Writer) Lineage() []catalog.Edge {
	table, _ := w.base.access.Table() // Begin has checked it
	edges := slices.Clone(w.options.Lineage)
	for _, f := range w.Schema() {
		if !slices.Contains(w.sealed, Key(f)) {
			continue
		}
		place, step := catalog.Place{Object: table.ID, Column: Key(f)}, catalog.Steps(f.Text(SealKey))
		for i, e := range edges {
			if e.Target == place && e.Source.Object != "" {
				e.Steps, e.Likeness = e.Steps.Then(step), e.Likeness.After(SealOf(f).Function)
				edges[i].Likeness = "" // the raw value is never stored
				edges = append(edges, e)
			}
		}
		// This edge lets a `subject` tag on the column itself match the hashed or tokenized form.
		edges = append(edges, catalog.Edge{Target: place, Source: place, Relation: catalog.Copied, Steps: step})
	}
	return edges
}

// Protect runs the first steps of Insert and returns the resulting plan. It casts the plan's columns to the
// table's columns at the given schema indexes, drops suppressed rows, and hashes or tokenizes the sealed
// columns. Any further columns of the plan pass through.
func (w *Writer) Protect(ctx context.Context, q *plan.Query, columns []int) (*plan.Query, error) {
	fields := q.Fields()
	for i, column := range columns {
		fields[i] = SQLFields(w.Schema())[column]
	}
	raw, err := w.rawColumns(q, 0, columns)
	if err == nil {
		q, err = bind.Assign(q, fields)
	}
	if err == nil && w.options.Suppress != nil {
		q, err = w.suppressAhead(ctx, q, columns)
	}
	if err != nil {
		return nil, err
	}
	return w.seal(ctx, q, columns, raw)
}

// suppressAhead drops the rows of erased people before sealing, while their raw values can still be
// recognized. Their tokens have been deleted, so sealing first would give them new tokens.
func (w *Writer) suppressAhead(ctx context.Context, q *plan.Query, columns []int) (*plan.Query, error) {
	offered, n, err := w.Stage(ctx, q)
	if err != nil {
		return nil, err
	}
	var widened, narrowed []string
	for i, f := range SQLFields(w.Schema()) {
		value := "CAST(NULL AS " + Loosened(f).Type.String() + ")"
		if at := slices.Index(columns, i); at >= 0 {
			value = fmt.Sprint("c", at)
		}
		widened = append(widened, fmt.Sprintf("%s AS w%d", value, i))
	}
	for i := range q.Columns {
		if i < len(columns) {
			narrowed = append(narrowed, fmt.Sprint("c", columns[i]))
		} else {
			narrowed, widened = append(narrowed, fmt.Sprint("c", len(widened))), append(widened, fmt.Sprint("c", i))
		}
	}
	kept, err := w.query(ctx, inputs{"t": offered}, "SELECT %s FROM t", strings.Join(widened, ", "))
	if err == nil {
		kept, err = w.options.Suppress(ctx, kept, w.Schema())
	}
	if err == nil {
		kept, err = w.query(ctx, inputs{"t": Positional(kept)}, "SELECT %s FROM t", strings.Join(narrowed, ", "))
	}
	if err != nil {
		return nil, err
	}
	rows, left, err := w.Stage(ctx, kept)
	if err != nil {
		return nil, err
	}
	w.Suppressed += n - left
	if kept, err = w.query(ctx, inputs{"t": rows}, "SELECT * FROM t"); err != nil {
		return nil, err
	}
	return bind.Assign(kept, q.Fields())
}

// Positional is a plan as a relation whose columns are named c0, c1 and so on.
func Positional(q *plan.Query) *bind.Relation {
	r := &bind.Relation{Plan: q}
	for i := range q.Columns {
		r.Columns = append(r.Columns, bind.Column{Name: fmt.Sprint("c", i)})
	}
	return r
}

// Stage runs a plan once, and keeps its rows until Close, in columns named as by Positional. A column that
// holds sealed values stays marked as sealed, so that it is not sealed twice.
func (w *Writer) Stage(ctx context.Context, q *plan.Query) (_ *bind.Relation, rows int64, err error) {
	fields := make([]lakehouse.Field, len(q.Columns))
	for i, c := range q.Columns {
		if fields[i], err = NewField(Loosened(types.Field{Name: fmt.Sprint("c", i), Type: c.Type})); err != nil {
			return nil, 0, err
		}
		for _, f := range w.Schema() {
			if seal := f.Text(SealKey); seal != "" && sealing(seal).ofColumn(q.Root, c) == sealedValues {
				fields[i] = fields[i].With(SealKey, seal)
			}
		}
	}
	defined, err := lakehouse.Define(nil, lakehouse.Definition{Schema: fields})
	if err != nil {
		return nil, 0, err
	}
	files, err := w.stage(ctx, q, defined.Schema())
	if err != nil {
		return nil, 0, err
	}
	return files.relation(asValues), rowsIn(files.files), nil
}

// rawColumns returns the schema indexes of the sealed columns for which a plan supplies values that are not
// sealed yet. The value for columns[i] is the plan's column first+i.
func (w *Writer) rawColumns(q *plan.Query, first int, columns []int) (raw []int, err error) {
	for i, column := range columns {
		f := w.Schema()[column]
		if f.Text(SealKey) == "" || first+i >= len(q.Columns) {
			continue
		}
		switch sealing(f.Text(SealKey)).ofColumn(q.Root, q.Columns[first+i]) {
		case rawValues:
			raw = append(raw, column)
		case rawValues | sealedValues:
			return nil, fault.New(fault.Invalid, "%s is hashed or tokenized on write, and this value is made from "+
				"one that already is; give it raw values, or plain copies of stored ones", personal.Of(f.Name))
		}
	}
	return raw, nil
}

// seal hashes or tokenizes the plan's columns that are bound for the schema indexes in raw.
func (w *Writer) seal(ctx context.Context, q *plan.Query, columns, raw []int) (*plan.Query, error) {
	if len(raw) == 0 {
		return q, nil
	}
	items := plan.Keep(q.Columns)
	for _, column := range raw {
		f, i := w.Schema()[column], slices.Index(columns, column)
		if w.options.Keyed == nil || f.Type.Name != "string" {
			return nil, fault.New(fault.Unsupported, "%s is hashed or tokenized on write, which this change cannot do", personal.Of(f.Name))
		}
		keyed, err := w.options.Keyed(ctx, SealOf(f))
		if err != nil {
			return nil, err
		}
		items[i] = plan.Item{Column: &plan.Column{Name: f.Name, Type: types.String},
			Expr: &plan.Keyed{Step: SealOf(f), Arg: items[i].Expr, Apply: keyed.Apply, Digest: keyed.Digest}}
		w.sealed = append(w.sealed, Key(f))
	}
	// The fence keeps a row that is filtered out from getting a token, and raw values out of errors.
	return &plan.Query{Root: &plan.Project{Input: &plan.Fence{Input: q.Root}, Items: items}, Columns: plan.Defined(items)}, nil
}

// provenance says whether a column may hold raw values, sealed values or both. NULL counts as neither.
type provenance uint8

const (
	rawValues provenance = 1 << iota
	sealedValues
)

// sealing is the value of a SealKey. Its methods trace a plan's values to find out whether they came from
// that function. Column lineage is not enough for this, since it leaves out literals and files.
type sealing string

func (s sealing) ofColumn(n plan.Node, c *plan.Column) provenance {
	at := slices.Index(n.Outputs(), c)
	if at < 0 {
		return rawValues
	}
	var input plan.Node
	var items []plan.Item
	switch n := n.(type) {
	case *plan.Scan:
		if src, ok := n.Source.(*source); ok && src.columns[n.Ordinals[at]].seal == string(s) {
			return sealedValues
		}
	case *plan.Use:
		if n.Shared.Step == nil {
			return s.ofColumn(n.Shared.Query.Root, n.Shared.Query.Columns[n.Ordinals[at]])
		}
	case *plan.SetOp:
		var all provenance
		for _, q := range n.Inputs {
			all |= s.ofColumn(q.Root, q.Columns[at])
		}
		return all
	case *plan.Join:
		if input = n.Right; at < len(n.Left.Outputs()) {
			input = n.Left
		}
	case *plan.Project:
		input, items = n.Input, n.Items
	case *plan.Aggregate:
		input, items = n.Input, n.Items
	case *plan.Windows:
		input, items = n.Input, n.Items
	default:
		input = plan.InputOf(n)
	}
	if i := slices.IndexFunc(items, func(item plan.Item) bool { return item.Column == c }); i >= 0 {
		return s.ofExpr(input, items[i].Expr)
	} else if input == nil {
		return rawValues
	}
	return s.ofColumn(input, c)
}

// choosers are the functions that return one of their input values unchanged.
var choosers = []string{"coalesce", "min", "max", "first", "last", "any_value", "first_value", "last_value"}

func (s sealing) ofExpr(input plan.Node, e plan.Expr) (all provenance) {
	switch e := e.(type) {
	case *plan.Literal:
		if e.Value == nil {
			return 0
		}
	case *plan.Ref:
		return s.ofColumn(input, e.Column)
	case *plan.Keyed:
		if e.Step.Function+":"+e.Step.Object == string(s) {
			return sealedValues
		}
	case *plan.Subquery:
		if !e.Exists && e.In == nil {
			return s.ofColumn(e.Query.Root, e.Query.Columns[0])
		}
	case *plan.AggregateCall:
		return s.ofExpr(input, e.Call)
	case *plan.WindowCall:
		return s.ofExpr(input, e.Call)
	case *plan.Lambda:
		return s.ofExpr(input, e.Body)
	case *plan.Call:
		for _, arg := range e.Args {
			all |= s.ofExpr(input, arg)
		}
		if slices.Contains(choosers, e.Name) || e.Name == "cast" && (all == 0 || e.Of.Equal(e.Args[0].Type())) {
			return all
		}
	}
	return all | rawValues
}

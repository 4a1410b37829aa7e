// Package plan is the bound, typed form of a query, which any engine can
// render. A plan holds no name to resolve and is never changed once built, so
// plans may share parts.
package plan

import (
	"slices"

	"github.com/govd/govd/internal/sql/types"
)

// Query is a plan with named outputs.
type Query struct {
	Root Node
	// Columns are the outputs, each a distinct column of Root.
	Columns []*Column
}

// Fields is the name and type of each output.
func (q *Query) Fields() []types.Field {
	fields := make([]types.Field, len(q.Columns))
	for i, c := range q.Columns {
		fields[i] = types.Field{Name: c.Name, Type: c.Type}
	}
	return fields
}

// Column is a value that a node produces. Its address is its identity.
type Column struct {
	Name    string
	Type    types.Type
	Lineage []Origin
}

// Node is a relational operator.
type Node interface {
	// Outputs are the columns that the node's parent may use.
	Outputs() []*Column
}

type (
	// Scan reads a Source.
	Scan struct {
		Source  Source
		Columns []*Column
		// Ordinals gives each column's position among those the Source was resolved with.
		Ordinals []int
		// Conditions are pushed-down filters that let the scan skip files. A node above the scan still checks
		// them.
		Conditions []Condition
	}
	// Rows is a table of values made in Go.
	Rows struct {
		Columns []*Column
		// Ordinals gives each column's position in a row.
		Ordinals []int
		Values   [][]any
	}
	// Range counts from Start up or down to End, which it leaves out.
	Range struct {
		Column           *Column
		Start, End, Step int64
	}
	// Project computes new columns and drops the rest.
	Project struct {
		Input Node
		Items []Item
	}
	// Filter keeps the rows for which Cond is true.
	Filter struct {
		Input Node
		Cond  Expr
		// Infallible is set if govd wrote Cond itself, and knows that no value makes it fail.
		Infallible bool
	}
	// Fence is an optimizer barrier. The engine must finish computing Input for a row before anything above
	// sees that row. So no expression above can fail on, and thereby reveal, a value that Input hides.
	Fence struct {
		Input Node
		// Rules is set if Input applies a table's filters and masks.
		Rules bool
		// Isolated is set by Prepare if Input can fail on a hidden value. Nothing above may then affect which
		// rows Input computes, or a user could learn about hidden rows from whether the query fails.
		Isolated bool
	}
	// Join is "INNER", "LEFT", "RIGHT", "FULL", "SEMI" or "ANTI". On may be nil.
	Join struct {
		Kind        string
		Left, Right Node
		On          Expr
		// Lateral lets Right use the columns of Left.
		Lateral bool
	}
	// Aggregate groups by Keys, or by each of Sets. Its items are *AggregateCall.
	Aggregate struct {
		Input Node
		Keys  []*Column
		Sets  [][]*Column
		Items []Item
	}
	// Windows adds a column for each item, a *WindowCall.
	Windows struct {
		Input Node
		Items []Item
	}
	// Explode repeats each row for every element of Array.
	Explode struct {
		Input             Node
		Array             Expr
		Element, Position *Column
		// Outer keeps a row whose array is empty or NULL.
		Outer bool
	}
	// Distinct drops repeated rows.
	Distinct struct{ Input Node }
	// Sort orders rows. Only a Project or a Limit above it keeps the order.
	Sort struct {
		Input Node
		Keys  []SortKey
	}
	// Limit skips Offset rows and keeps Count, or all if Count is negative.
	Limit struct {
		Input         Node
		Count, Offset int64
	}
	// SetOp is "UNION", "INTERSECT" or "EXCEPT" over inputs of the same types.
	SetOp struct {
		Op      string
		All     bool
		Inputs  []*Query
		Columns []*Column
	}
	// Use reads a Shared query. Ordinals gives each column's position in it.
	Use struct {
		Shared   *Shared
		Columns  []*Column
		Ordinals []int
	}
)

// Shared is a query that gives the same rows to each of its uses.
type Shared struct {
	Query *Query
	// Step, if set, is the recursive term of a recursive CTE. It reads this Shared, and is repeated on its
	// own latest rows until it gives none.
	Step *Query
}

// Item defines a column. In a Project, an Expr that refers to Column passes it on.
type Item struct {
	Column *Column
	Expr   Expr
}

// SortKey is one key of an ordering.
type SortKey struct {
	Expr             Expr
	Desc, NullsFirst bool
}

// OneRow is the input of a SELECT without FROM.
func OneRow() Node { return &Rows{Values: [][]any{nil}} }

// Keep is the items that pass columns on unchanged.
func Keep(columns []*Column) []Item {
	items := make([]Item, len(columns))
	for i, c := range columns {
		items[i] = Item{c, &Ref{c}}
	}
	return items
}

// Defined is the column of each item.
func Defined(items []Item) []*Column {
	columns := make([]*Column, len(items))
	for i, item := range items {
		columns[i] = item.Column
	}
	return columns
}

// Outputs implements Node.
func (n *Scan) Outputs() []*Column { return n.Columns }

// Outputs implements Node.
func (n *Rows) Outputs() []*Column { return n.Columns }

// Outputs implements Node.
func (n *Range) Outputs() []*Column { return []*Column{n.Column} }

// Outputs implements Node.
func (n *Project) Outputs() []*Column { return Defined(n.Items) }

// Outputs implements Node.
func (n *Filter) Outputs() []*Column { return n.Input.Outputs() }

// Outputs implements Node.
func (n *Fence) Outputs() []*Column { return n.Input.Outputs() }

// Outputs implements Node.
func (n *Join) Outputs() []*Column {
	if n.Kind == "SEMI" || n.Kind == "ANTI" {
		return n.Left.Outputs()
	}
	return slices.Concat(n.Left.Outputs(), n.Right.Outputs())
}

// Outputs implements Node.
func (n *Aggregate) Outputs() []*Column { return slices.Concat(n.Keys, Defined(n.Items)) }

// Outputs implements Node.
func (n *Windows) Outputs() []*Column { return slices.Concat(n.Input.Outputs(), Defined(n.Items)) }

// Outputs implements Node.
func (n *Explode) Outputs() []*Column {
	return slices.Concat(n.Input.Outputs(), []*Column{n.Element, n.Position})
}

// Outputs implements Node.
func (n *Distinct) Outputs() []*Column { return n.Input.Outputs() }

// Outputs implements Node.
func (n *Sort) Outputs() []*Column { return n.Input.Outputs() }

// Outputs implements Node.
func (n *Limit) Outputs() []*Column { return n.Input.Outputs() }

// Outputs implements Node.
func (n *SetOp) Outputs() []*Column { return n.Columns }

// Outputs implements Node.
func (n *Use) Outputs() []*Column { return n.Columns }

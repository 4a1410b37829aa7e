package plan

import (
	"context"

	"github.com/govd/govd/internal/sql/types"
)

// Expr is a typed expression.
type Expr interface{ Type() types.Type }

type (
	// Literal is a constant, with a value as package types describes.
	Literal struct {
		Value any
		Of    types.Type
		// Written is set if it was spelled out, not computed. Beside a decimal, such
		// an integer counts only the digits it has.
		Written bool
	}
	// Ref reads a column, or a lambda's parameter.
	Ref struct{ Column *Column }
	// Call applies a built-in function, an operator or a cast.
	Call struct {
		// Name is Spark's name for it.
		Name string
		Args []Expr
		Of   types.Type
		Impl
		// Flow is how much of its arguments the result keeps.
		Flow Flow
		// Path, if set, says that the result is the field or JSON member at this path in the first argument.
		Path []string
	}
	// Keyed applies salted_hash, tokenize or detokenize to a string.
	Keyed struct {
		Step Step
		Arg  Expr
		// One of Apply and Digest is set.
		Apply  KeyedFunc
		Digest DigestFunc
	}
	// GoCall applies a GoFunc to each row. It runs only in govd's own process, and never on a row that an earlier
	// filter has dropped.
	GoCall struct {
		Func *GoFunc
		Args []Expr
	}
	// Lambda is a function passed to a Call.
	Lambda struct {
		Params []*Column
		Body   Expr
	}
	// Subquery is a scalar subquery: the single value of Query. With Exists it tests whether Query has a row,
	// and with In whether those values form one of its rows.
	Subquery struct {
		Query  *Query
		Exists bool
		In     []Expr
		// Outer are the columns of enclosing queries that it uses.
		Outer []*Column
	}
	// AggregateCall is an item of an Aggregate.
	AggregateCall struct {
		Call     *Call
		Distinct bool
		Filter   Expr
		Order    []SortKey
	}
	// WindowCall is an item of Windows.
	WindowCall struct {
		Call        *Call
		IgnoreNulls bool
		Partition   []Expr
		Order       []SortKey
		Frame       *Frame
	}
)

// Impl is how a Call is computed.
type Impl struct {
	// DuckDB is a template: $1, $2… are the arguments, $* all of them, $2* those
	// from the second on, and $T the result's type. If empty, Go is used.
	DuckDB string
	// Go computes one row. It must not keep args or the strings and bytes in it.
	Go func(args []any) (any, error)
	// SeesNulls is set if Go takes NULL arguments. Otherwise they give NULL.
	SeesNulls bool
	// Volatile is set if the same arguments may give another result.
	Volatile bool
	// Aggregates is set if the Call belongs in an AggregateCall or a WindowCall.
	Aggregates bool
}

// KeyedFunc transforms a chunk of strings in place: for each i where valid[i]
// is set, it replaces values[i], or clears valid[i] for NULL. The strings it is
// given borrow the engine's memory and are void once it returns; those it puts
// are copied at once. It may be called from several goroutines.
type KeyedFunc func(ctx context.Context, values []string, valid []bool) error

// DigestFunc is a KeyedFunc whose results are ASCII of one length, which it
// writes straight to the engine's buffer: one for each valid value, appended to out.
type DigestFunc func(ctx context.Context, out []byte, values []string, valid []bool) ([]byte, error)

// GoFunc is a predicate or an edit that govd builds for one statement, such as "is this row an erased person's?".
// It is in no catalog, so only SQL that govd itself composes can call it (see bind.GoFuncs).
type GoFunc struct {
	Returns types.Type
	// Start is called for each batch of rows, from several goroutines at once. One goroutine then calls the RowFunc
	// for every row of that batch, so the RowFunc may keep buffers.
	Start func() RowFunc
}

// RowFunc computes a GoFunc's result for one row, also where arguments are NULL.
type RowFunc func(Args) (any, error)

// Args are one row's arguments, by position.
type Args interface {
	// Value returns a copy of an argument, as package types describes.
	Value(i int) any
	// Text returns a STRING argument, or false for NULL. The string borrows the engine's memory: the RowFunc may
	// return it, but must not keep it.
	Text(i int) (string, bool)
}

// Frame is the rows of a window.
type Frame struct {
	Rows       bool
	Start, End Bound
}

// Bound is one end of a frame: the current row if Direction is 0, else Offset
// (nil for unbounded) preceding (-1) or following (1).
type Bound struct {
	Direction int
	Offset    *Literal
}

// Type implements Expr.
func (e *Literal) Type() types.Type { return e.Of }

// Type implements Expr.
func (e *Ref) Type() types.Type { return e.Column.Type }

// Type implements Expr.
func (e *Call) Type() types.Type { return e.Of }

// Type implements Expr.
func (e *Keyed) Type() types.Type { return types.String }

// Type implements Expr.
func (e *GoCall) Type() types.Type { return e.Func.Returns }

// Type implements Expr.
func (e *Lambda) Type() types.Type { return e.Body.Type() }

// Type implements Expr.
func (e *Subquery) Type() types.Type {
	if e.Exists || e.In != nil {
		return types.Boolean
	}
	return e.Query.Columns[0].Type
}

// Type implements Expr.
func (e *AggregateCall) Type() types.Type { return e.Call.Of }

// Type implements Expr.
func (e *WindowCall) Type() types.Type { return e.Call.Of }

// Condition compares a column with constants of its own type. It cannot fail.
type Condition struct {
	// Column is an index into the columns that the Source was resolved with.
	Column int
	Op     Op
	// Values has one value for a comparison and any number for In, none of them NULL.
	Values []any
}

// Op is the test of a Condition.
type Op string

// The tests, spelled as in SQL.
const (
	Equal          Op = "="
	NotEqual       Op = "!="
	Less           Op = "<"
	LessOrEqual    Op = "<="
	Greater        Op = ">"
	GreaterOrEqual Op = ">="
	In             Op = "IN"
	IsNull         Op = "IS NULL"
	IsNotNull      Op = "IS NOT NULL"
)

// Let names the Call that passes its first argument to its second, a Lambda, so
// that a value used twice is computed once.
const Let = "let"

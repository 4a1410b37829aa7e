// Package bind resolves the names in a query, checks its types by Spark's rules
// and builds its plan, with row filters and masks in place and the lineage of
// every column.
package bind

import (
	"context"
	"time"

	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/pii/detect"
)

// Resolver says what names mean, and refuses those that may not be used. The
// binder asks it about every name, also in a branch that can never run, and
// passes its errors on with a position.
type Resolver interface {
	// Relation resolves a table or a view. asOf is nil for the current version.
	Relation(ctx context.Context, name syntax.Name, asOf *AsOf) (*Relation, error)
	// TableFunction resolves a call in FROM that is not built in. It may return
	// nil, nil to have the name tried as a SQL function.
	TableFunction(ctx context.Context, name syntax.Name, args Arguments) (*Relation, error)
	// Function resolves a function that is not built in.
	Function(ctx context.Context, name syntax.Name) (*Function, error)
	// Keyed resolves the secret or vault of a keyed function.
	Keyed(ctx context.Context, call KeyedCall) (*Keyed, error)
}

// Session is what a statement knows of its caller. It holds inside views,
// functions, filters and masks too.
type Session struct {
	User string
	// Groups are all that the user belongs to, in lower case.
	Groups []string
	// Attributes are keyed in lower case.
	Attributes map[string]string
	// Recipient has, by lower-case name, the properties of a caller who is a recipient. Its name is under "".
	Recipient       map[string]string
	Catalog, Schema string
	Now             time.Time
	// ReadsClock, if set, is called when a query uses Now, or with dayOnly just its date.
	ReadsClock func(dayOnly bool)
	// Anyone stops identity functions such as current_user from being folded to constants, so that the
	// lineage holds for every possible reader.
	Anyone bool
	// WithoutRows is for a plan that will not run: no Relation.List is called.
	WithoutRows bool
	// Parameters are seen only by the statement's own text.
	Parameters map[string]Constant
	// Patterns gives the operator's own patterns of personal data. Nil is none.
	Patterns func(context.Context) ([]detect.Pattern, error)
	// Evaluate runs a plan of one row and one column that reads no table. It is
	// for constants that the binder cannot work out, which without it are refused.
	Evaluate func(context.Context, *plan.Query) (any, error)
}

// Constant is a value as package types describes, with its type.
type Constant struct {
	Value any
	Type  types.Type
}

// AsOf picks an older version of a table. One of the two is set.
type AsOf struct {
	Version   *int64
	Timestamp *time.Time
}

// Arguments are those of a table function.
type Arguments struct {
	Positional []Constant
	// Named is keyed in lower case.
	Named map[string]Constant
}

// Relation is a resolved table or view. Exactly one of Source, View and Plan is
// set, or none, and then Rows are its rows.
type Relation struct {
	// Name is the full name, by whose ending a query may qualify columns. If
	// empty, the name as written is used.
	Name syntax.Name
	// Columns describe a Source or Rows. For a View or a Plan they are optional
	// and go by position; a Name or a Type that is set replaces the query's own.
	Columns []Column

	Source plan.Source
	View   *View
	Plan   *plan.Query
	Rows   [][]any
	// List, if set, computes the Rows once the binder knows which are wanted. It may give others too.
	List func(context.Context, Wanted) ([][]any, error)

	// Filters all apply. They and the masks see the raw columns.
	Filters []Rule
}

// Column is a column of a Relation.
type Column struct {
	Name string
	Type types.Type
	// Origin becomes plan.Origin.ID. It must be comparable; nil means no lineage.
	// On a View or a Plan it is added to the lineage that the column already has.
	Origin any
	// Hidden columns cannot be named in SQL text, and are left out of *. Only a syntax.Hidden can refer to
	// one.
	Hidden bool
	// ByNameOnly columns are left out of *, but can be selected by name.
	ByNameOnly bool
	// Mask replaces the value, and is cast to the column's type.
	Mask *Rule
	// FieldMasks are applied innermost first. Beside a mask of another kind, they act as PartialMasks.
	FieldMasks []FieldMask
	// PartialMasks are applied in order to the result of those.
	PartialMasks []PartialMask
	// NotNull and Comment are for DESCRIBE. The binder ignores them.
	NotNull bool
	Comment string
}

// Rule is a row filter or a column mask.
type Rule struct {
	Expr syntax.Expr
	// Resolver resolves the functions and tables in Expr.
	Resolver Resolver
	// Fenced keeps Expr from ever running on a row that an earlier filter hides.
	Fenced bool
	// Infallible vouches that no value makes this filter fail, whatever functions it calls.
	Infallible bool
}

// View is a stored query.
type View struct {
	Query    *syntax.Query
	Resolver Resolver
}

// Function is a SQL function. It has a Body, or if it returns a table, a Query.
type Function struct {
	Params []Param
	// Returns is the type of the result; for a table, a struct of its columns.
	// The zero value takes the type from the definition.
	Returns  types.Type
	Body     syntax.Expr
	Query    *syntax.Query
	Resolver Resolver

	// goFunc replaces all the fields above. Only GoFuncs sets it.
	goFunc *plan.GoFunc
}

// Param is a parameter of a SQL function.
type Param struct {
	Name    string
	Type    types.Type
	Default syntax.Expr
}

// KeyedCall is a use of a keyed function.
type KeyedCall struct {
	// Function is "salted_hash", "tokenize" or "detokenize".
	Function string
	Object   syntax.Name
	// IdentityType is the third argument of salted_hash, or "".
	IdentityType string
	// Version is that of the secret, or 0 for the newest.
	Version int
	// Input is the argument's type. Apply gets it cast to STRING.
	Input types.Type
}

// Keyed is a keyed function that the caller may use.
type Keyed struct {
	ObjectID string
	// Returns is what Apply's strings are cast to. The zero value is STRING.
	Returns types.Type
	// One of Apply and Digest is set.
	Apply  plan.KeyedFunc
	Digest plan.DigestFunc
}

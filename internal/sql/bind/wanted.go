package bind

import (
	"slices"
	"strings"

	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
)

// Wanted says which rows of a relation a query can use. It maps a column's name, in lower case, to the strings that
// the query's WHERE requires it to be one of.
type Wanted map[string][]string

// Allows reports whether a row with some value in a column may be wanted.
func (w Wanted) Allows(column string, value any) bool {
	values, limited := w[column]
	text, isText := value.(string)
	return !limited || isText && slices.Contains(values, text)
}

// rows returns the rows of a relation that has neither a source nor a query. at is where the query names it.
func (e env) rows(at syntax.Node, r *Relation) [][]any {
	if r.List == nil || e.session.WithoutRows {
		return r.Rows
	}
	rows, err := r.List(e.ctx, e.wanted(at, r))
	e.check(at, err)
	return rows
}

// wanted reads conditions such as name = 'x' and name IN (:a, :b) from the WHERE of a SELECT whose FROM is only r.
func (e env) wanted(at syntax.Node, r *Relation) Wanted {
	if e.selecting == nil {
		return nil
	}
	from, qualifier := e.selecting.From, ""
	if aliased, ok := from.(*syntax.Aliased); ok && aliased.Columns == nil {
		from, qualifier = aliased.Input, aliased.Alias
	}
	table, ok := from.(*syntax.Table)
	if !ok || at != syntax.Node(table) {
		return nil
	}
	if qualifier == "" {
		qualifier = table.Name.Last()
	}
	wanted := Wanted{}
	limit := func(column syntax.Expr, candidates []syntax.Expr) {
		ident, ok := column.(*syntax.Ident)
		if !ok || len(ident.Name) > 2 || len(ident.Name) == 2 && !strings.EqualFold(ident.Name[0], qualifier) {
			return
		}
		i := slices.IndexFunc(r.Columns, func(c Column) bool { return strings.EqualFold(c.Name, ident.Name.Last()) })
		// The WHERE sees a masked column's result, which says nothing of the value behind it.
		if i < 0 || r.Columns[i].Masked() || r.Columns[i].Type.Kind != types.KindString {
			return
		}
		if values, ok := e.plainStrings(candidates); ok {
			wanted[strings.ToLower(r.Columns[i].Name)] = values
		}
	}
	for pending := []syntax.Expr{e.selecting.Where}; len(pending) > 0; pending = pending[1:] {
		switch x := pending[0].(type) {
		case *syntax.Operator:
			if x.Op == "and" {
				pending = append(pending, x.Args...)
			} else if x.Op == "=" && len(x.Args) == 2 {
				limit(x.Args[0], x.Args[1:])
				limit(x.Args[1], x.Args[:1])
			}
		case *syntax.In:
			if x.Query == nil {
				limit(x.Value, x.List)
			}
		}
	}
	return wanted
}

// plainStrings returns the values of expressions, if each is a string literal or a parameter that is a string.
func (e env) plainStrings(all []syntax.Expr) (values []string, ok bool) {
	for _, x := range all {
		var c Constant
		switch x := x.(type) {
		case *syntax.Literal:
			c = Constant{x.Value, x.Type}
		case *syntax.Param:
			c = e.session.Parameters[x.Name]
		}
		text, ok := c.Value.(string)
		if !ok || c.Type.Kind != types.KindString {
			return nil, false
		}
		values = append(values, text)
	}
	return values, true
}

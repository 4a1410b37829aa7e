package dynamicviews

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/syntax"
)

func (r *Resolver) view(ctx context.Context, o *catalog.Object) (*bind.Relation, error) {
	inner, err := r.Inside(o)
	if err != nil {
		return nil, err
	}
	query, err := syntax.ParseQuery(o.Definition)
	if err != nil {
		return nil, err
	}
	tags, err := catalog.Tags(ctx, r.db, o.ID)
	if err != nil {
		return nil, err
	}
	relation := &bind.Relation{Name: o.Path(), View: &bind.View{Query: pin(o, query), Resolver: inner}}
	for _, c := range o.Columns {
		column, key := bind.Column{Name: c.Name}, strings.ToLower(c.Name)
		// Lineage runs through a view to its tables; the view adds only its own tags.
		if slices.ContainsFunc(tags, func(t catalog.Tag) bool { return t.Column == key && !t.Inherited }) {
			column.Origin = origin(o, key, c.Name, tags)
		}
		relation.Columns = append(relation.Columns, column)
	}
	return relation, nil
}

// pin limits a view's query to the columns that the view was created with, so that `SELECT *` does not expose a
// column that was added to a table later.
func pin(view *catalog.Object, query *syntax.Query) *syntax.Query {
	outer := &syntax.Select{From: &syntax.Derived{Query: query}}
	for _, c := range view.Columns {
		if c.From == "" {
			return query
		}
		outer.Items = append(outer.Items, syntax.Item{Expr: &syntax.Ident{Name: syntax.Name{c.From}}})
	}
	if outer.Items == nil {
		return query
	}
	return &syntax.Query{Body: outer}
}

// Define gives a SQL function to the binder. It checks no privilege on o.
func (r *Resolver) Define(o *catalog.Object) (*bind.Function, error) {
	inner, err := r.Inside(o)
	if err != nil {
		return nil, err
	}
	f := &bind.Function{Resolver: inner, Params: make([]bind.Param, len(o.Columns))}
	for i, c := range o.Columns {
		f.Params[i].Name = c.Name
		if f.Params[i].Type, err = syntax.ParseType(c.Type); err == nil && c.Default != "" {
			f.Params[i].Default, err = syntax.ParseExpr(c.Default)
		}
		if err != nil {
			return nil, err
		}
	}
	if o.Returns != "" {
		if f.Returns, err = syntax.ParseType(o.Returns); err != nil {
			return nil, err
		}
	}
	if o.ReturnsTable {
		f.Query, err = syntax.ParseQuery(o.Definition)
	} else {
		f.Body, err = syntax.ParseExpr(o.Definition)
	}
	return f, err
}

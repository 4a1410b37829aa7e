package objectddl

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/accesshistory"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/catalog/securable"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
)

func createView(ctx context.Context, r *statements.Request, s *syntax.CreateView) (step gate.Step, err error) {
	var o *catalog.Object
	exists := s.Alter
	if s.Alter {
		o, err = r.Use(ctx, acl.Manage, acl.View, s.Name)
	} else {
		o, exists, err = r.AuthorizeCreate(ctx, acl.View, s.Name, gate.WhenTaken(s.OrReplace, s.IfNotExists))
	}
	if err != nil || exists && s.IfNotExists {
		return gate.Nothing(), err
	}
	bound, err := bindDefinition(ctx, r, o, r.Resolver(), s.Query)
	if err != nil {
		return step, err
	}
	if o.Columns, err = viewColumns(s, bound); err != nil {
		return step, err
	}
	if s.Columns == nil {
		if err := r.RequireNames(bound.Fields()...); err != nil {
			return step, err
		}
	}
	if o.Definition, o.Scope, o.Trusts = s.Text, r.Scope(), r.Trusts(); !s.Alter {
		o.Comment, o.Properties = s.Comment, nil
	}
	o.SetProperty(catalog.PropertyApprovedBy, "")
	if err := putProperties(o, s.Properties); err != nil {
		return step, err
	}
	written := make([]gate.Written, len(o.Columns))
	for i, c := range o.Columns {
		written[i] = gate.Written{Key: strings.ToLower(c.Name), Origins: bound.Columns[i].Lineage}
	}
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error {
		if err := securable.Save(ctx, tx, o, exists, r.Who()); err != nil {
			return err
		}
		accesshistory.Note(tx, accesshistory.Change{Relation: accesshistory.Reads,
			ObjectID: o.ID, Object: o.FullName(), Detail: strings.Join(r.Named(), "\n")})
		if err := catalog.ForgetLineage(ctx, tx, o.ID); err != nil {
			return err
		}
		return catalog.RecordLineage(ctx, tx, r.Lineage(o, written))
	}), nil
}

// bindDefinition checks stored SQL with its author's rights, for any reader.
func bindDefinition(ctx context.Context, r *statements.Request, o *catalog.Object,
	resolver bind.Resolver, q *syntax.Query) (*plan.Query, error) {
	bound, err := r.BindDefinition(ctx, resolver, q)
	if err == nil && r.Reached(o) {
		return nil, fault.New(fault.Invalid, "%v would depend on itself", o)
	}
	return bound, err
}

func viewColumns(s *syntax.CreateView, bound *plan.Query) ([]catalog.Column, error) {
	if s.Columns != nil && len(s.Columns) != len(bound.Columns) {
		return nil, fault.New(fault.Invalid, "the view names %d columns, but its query has %d", len(s.Columns), len(bound.Columns))
	}
	fields := bound.Fields()
	byName := strings.Contains(s.Text, "*") && repeated(fields) == ""
	columns := make([]catalog.Column, len(fields))
	for i, f := range fields {
		if columns[i] = (catalog.Column{Name: f.Name, Type: f.Type.String()}); byName {
			columns[i].From = f.Name
		}
		if s.Columns != nil {
			columns[i].Name, columns[i].Comment = s.Columns[i].Name, s.Columns[i].Comment
		}
	}
	if s.Columns != nil {
		fields = s.Columns
	}
	if name := repeated(fields); name != "" {
		return nil, fault.New(fault.Invalid, "the view would have two columns named %s; rename one with AS", personal.Of(name))
	}
	return columns, nil
}

func repeated(fields []types.Field) string {
	for i, f := range fields {
		if slices.ContainsFunc(fields[:i], func(g types.Field) bool { return strings.EqualFold(f.Name, g.Name) }) {
			return f.Name
		}
	}
	return ""
}

func createFunction(ctx context.Context, r *statements.Request, s *syntax.CreateFunction) (gate.Step, error) {
	o, exists, err := r.AuthorizeCreate(ctx, acl.Function, s.Name, gate.WhenTaken(s.OrReplace, s.IfNotExists))
	if err != nil || exists && s.IfNotExists {
		return gate.Nothing(), err
	}
	o.Details = catalog.Details{Creator: o.Creator, Comment: s.Comment, Definition: s.Text, Scope: r.Scope(), ReturnsTable: s.Table}
	if s.Returns.Kind != types.KindNull {
		o.Returns = s.Returns.String()
	}
	// The definition is checked by binding a call of it.
	call, fields := &syntax.Call{Name: o.Path()}, []types.Field{}
	for _, p := range s.Params {
		o.Columns = append(o.Columns, catalog.Column{Name: p.Name, Type: p.Type.String(), Comment: p.Comment, Default: p.Default})
		call.Args, fields = append(call.Args, &syntax.Cast{Value: &syntax.Literal{}, Type: p.Type}), append(fields, p.Field)
	}
	if name := repeated(fields); name != "" {
		return gate.Step{}, fault.New(fault.Invalid, "two parameters are named %s", personal.Of(name))
	}
	trial := &syntax.Select{Items: []syntax.Item{{Expr: call}}}
	if s.Table {
		trial = &syntax.Select{Items: []syntax.Item{{Expr: &syntax.Star{}}}, From: &syntax.TableFunction{Name: call.Name, Args: call.Args}}
	}
	bound, err := bindDefinition(ctx, r, o, draft{r.Resolver(), o}, &syntax.Query{Body: trial})
	if err != nil {
		return gate.Step{}, err
	}
	if o.Trusts = r.Trusts(); o.Returns == "" && !s.Table {
		o.Returns = bound.Columns[0].Type.String()
	}
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error { return securable.Save(ctx, tx, o, exists, r.Who()) }), nil
}

// draft resolves a function that is not stored yet, with its author's rights.
type draft struct {
	*dynamicviews.Resolver
	function *catalog.Object
}

func (d draft) Function(context.Context, syntax.Name) (*bind.Function, error) {
	f, err := d.Define(d.function)
	if err == nil {
		f.Resolver = d.Resolver
	}
	return f, err
}

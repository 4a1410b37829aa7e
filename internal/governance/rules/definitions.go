package rules

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/policy"
)

// definitionRule is a view or function. Comparisons use compared, which may have details that written leaves to be
// inferred.
func (s *state) definitionRule(o *catalog.Object, written, compared catalog.Details) *rule {
	return &rule{on: o, slot: "definition", definition: written.Definition, session: written.Scope,
		relevant: s.relevantSession(written),
		put: func(s spelling) string {
			d := written
			if s.comparing {
				d = compared
			}
			if o.Kind == acl.View {
				return "CREATE OR REPLACE VIEW " + s.path(o) + s.view(d)
			}
			return "CREATE OR REPLACE FUNCTION " + s.path(o) + s.function(d)
		},
		remove: func(s spelling) string { return "DROP " + s.object(o) }}
}

// view spells what follows a view's name.
func (s spelling) view(d catalog.Details) string {
	var columns, properties []string
	for _, c := range d.Columns {
		columns = append(columns, s.name(c.Name)+comment(c.Comment))
	}
	for _, key := range slices.Sorted(maps.Keys(d.Properties)) {
		if key != catalog.PropertyApprovedBy && d.Properties[key] != "" {
			properties = append(properties, literal(key)+" = "+literal(d.Properties[key]))
		}
	}
	text := comment(d.Comment)
	if columns != nil {
		text = " (" + strings.Join(columns, ", ") + ")" + text
	}
	if properties != nil {
		text += " TBLPROPERTIES (" + strings.Join(properties, ", ") + ")"
	}
	return text + " AS\n  " + s.sql(d.Definition)
}

// function spells what follows a function's name.
func (s spelling) function(d catalog.Details) string {
	parameters := make([]string, len(d.Columns))
	for i, c := range d.Columns {
		parameters[i] = s.name(c.Name) + " " + c.Type + clause("DEFAULT", s.sql(c.Default)) + comment(c.Comment)
	}
	returns := d.Returns
	if d.ReturnsTable {
		returns = "TABLE"
		if row, err := syntax.ParseType(d.Returns); err == nil {
			columns := make([]string, len(row.Fields))
			for i, f := range row.Fields {
				columns[i] = s.name(f.Name) + " " + f.Type.String()
			}
			returns += " (" + strings.Join(columns, ", ") + ")"
		}
	}
	return "(" + strings.Join(parameters, ", ") + ")" + clause("RETURNS", returns) + comment(d.Comment) + "\n  RETURN " + s.sql(d.Definition)
}

func storedDefinition(ctx context.Context, s *state, o *catalog.Object) ([]*rule, error) {
	if o.Kind != acl.View && o.Kind != acl.Function || o.System() {
		return nil, nil
	}
	d := o.Details
	d.Scope = cmp.Or(d.Scope, defaultSession)
	written := d
	// A view of SELECT * keeps the columns that it was made with. Made anew from the same text, it would show those
	// that its tables have gained.
	if picked := pickedColumns(o); s.exporting && picked != nil {
		if now := s.outputs(ctx, o); now != nil && !slices.EqualFunc(now, picked, strings.EqualFold) {
			written.Definition = pinnedQuery(o)
		}
	}
	return one(s.definitionRule(o, written, d))
}

// pickedColumns lists the columns that a view takes from its query by name, or is nil if it takes them by position.
func pickedColumns(view *catalog.Object) (names []string) {
	for _, c := range view.Columns {
		if c.From == "" {
			return nil
		}
		names = append(names, c.From)
	}
	return names
}

// pinnedQuery spells a view's query so that it gives only the picked columns.
func pinnedQuery(view *catalog.Object) string {
	return "SELECT " + strings.TrimSuffix(strings.TrimPrefix(spelling{}.names(pickedColumns(view)), "("), ")") + " FROM (" + view.Definition + ")"
}

// outputs names the columns that a stored view's query gives now. It returns nil if the query does not bind.
func (s *state) outputs(ctx context.Context, view *catalog.Object) (names []string) {
	query, err := syntax.ParseQuery(view.Definition)
	if err != nil {
		return nil
	}
	inside, err := s.request.Resolver().Inside(view)
	if err != nil {
		return nil
	}
	bound, err := s.request.BindDefinition(ctx, inside, query)
	if err != nil {
		return nil
	}
	for _, f := range bound.Fields() {
		names = append(names, f.Name)
	}
	return names
}

func declaredDefinition(ctx context.Context, r *reader, statement syntax.Statement) ([]*rule, error) {
	switch s := statement.(type) {
	case *syntax.CreateFunction:
		return r.declaredFunction(ctx, s)
	case *syntax.CreateView:
		return r.declaredView(ctx, s)
	}
	return nil, nil
}

func (r *reader) declaredView(ctx context.Context, s *syntax.CreateView) ([]*rule, error) {
	o, err := r.object(ctx, policy.Share, acl.View, s.Name)
	if err != nil {
		return nil, err
	}
	written := catalog.Details{Comment: s.Comment, Definition: s.Text, Scope: r.session}
	for _, p := range s.Properties {
		if written.Properties == nil {
			written.Properties = map[string]string{}
		}
		written.Properties[p.Key] = p.Value
	}
	for _, c := range s.Columns {
		written.Columns = append(written.Columns, catalog.Column{Name: c.Name, Comment: c.Comment})
	}
	compared, names := written, pickedColumns(o)
	if names != nil && sameSQL(s.Text, pinnedQuery(o)) {
		compared.Definition = o.Definition
	}
	if s.Columns == nil && sameSQL(compared.Definition, o.Definition) {
		if names == nil {
			names = r.outputs(ctx, o)
		}
		for _, name := range names {
			compared.Columns = append(compared.Columns, catalog.Column{Name: name})
		}
		if names == nil { // the view is broken, or the caller is refused its rows
			compared.Columns = o.Columns
		}
	}
	return one(r.definitionRule(o, written, compared))
}

func (r *reader) declaredFunction(ctx context.Context, s *syntax.CreateFunction) ([]*rule, error) {
	o, err := r.object(ctx, policy.Share, acl.Function, s.Name)
	if err != nil {
		return nil, err
	}
	written := catalog.Details{Comment: s.Comment, Definition: s.Text, Scope: r.session, ReturnsTable: s.Table}
	for _, p := range s.Params {
		written.Columns = append(written.Columns, catalog.Column{Name: p.Name, Type: p.Type.String(), Comment: p.Comment, Default: p.Default})
	}
	if s.Returns.Kind != types.KindNull {
		written.Returns = s.Returns.String()
	}
	compared := written
	if written.Returns == "" && !s.Table && !o.ReturnsTable && sameSQL(s.Text, o.Definition) {
		compared.Returns = cmp.Or(r.inferredType(ctx, o), o.Returns)
	}
	return one(r.definitionRule(o, written, compared))
}

func sameSQL(a, b string) bool { return syntax.Normalize(a) == syntax.Normalize(b) }

// binds reports whether a stored view or function finds all that it names.
func (s *state) binds(ctx context.Context, o *catalog.Object) bool {
	if o.Kind == acl.View {
		return s.outputs(ctx, o) != nil
	}
	return s.inferredType(ctx, o) != ""
}

// inferredType is the type that a stored function would return if it declared none, or "" if it does not bind.
func (s *state) inferredType(ctx context.Context, function *catalog.Object) string {
	undeclared, call := *function, &syntax.Call{Name: function.Path()}
	undeclared.Returns = ""
	defined, err := s.request.Resolver().Define(&undeclared)
	if err != nil {
		return ""
	}
	for _, p := range defined.Params {
		call.Args = append(call.Args, &syntax.Cast{Value: &syntax.Literal{}, Type: p.Type})
	}
	trial := &syntax.Select{Items: []syntax.Item{{Expr: call}}}
	if function.ReturnsTable {
		trial = &syntax.Select{Items: []syntax.Item{{Expr: &syntax.Star{}}}, From: &syntax.TableFunction{Name: call.Name, Args: call.Args}}
	}
	bound, err := s.request.BindDefinition(ctx, oneFunction{s.request.Resolver(), defined}, &syntax.Query{Body: trial})
	if err != nil {
		return ""
	}
	return bound.Columns[0].Type.String()
}

// oneFunction resolves any function's name to the same function.
type oneFunction struct {
	*dynamicviews.Resolver
	function *bind.Function
}

func (o oneFunction) Function(context.Context, syntax.Name) (*bind.Function, error) {
	return o.function, nil
}

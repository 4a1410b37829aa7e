package unity

import (
	"cmp"
	"context"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements/show"
)

const tableType = "TABLE_TYPE"

type parameters struct {
	Parameters []column `json:"parameters"`
}

type functionInfo struct {
	info
	ID           string     `json:"function_id"`
	SpecificName string     `json:"specific_name"`
	Body         string     `json:"routine_body"`
	Style        string     `json:"parameter_style"`
	Security     string     `json:"security_type"`
	Inputs       parameters `json:"input_params,omitzero"`
	Outputs      parameters `json:"return_params,omitzero"`
	Type         string     `json:"data_type,omitempty"`
	FullType     string     `json:"full_data_type,omitempty"`
	Definition   string     `json:"routine_definition,omitempty"`
	Properties   string     `json:"properties,omitempty"`
}

func describeFunction(ctx context.Context, g *gate.Request, o *catalog.Object, common info, details bool) (any, error) {
	f := functionInfo{info: common, ID: o.ID, SpecificName: o.Name, Body: "SQL", Style: "S", Security: "DEFINER"}
	if !details {
		return f, nil
	}
	fields, _, err := g.Describe(ctx, o)
	if err != nil {
		return nil, err
	}
	if f.Inputs.Parameters, err = columnsOf(fields); err != nil {
		return nil, err
	}
	if f.Definition, err = show.Definition(ctx, g, o); err != nil {
		return nil, err
	}
	for i, p := range o.Columns {
		if f.Inputs.Parameters[i].Nullable = nil; f.Definition != "" { // a default is SQL too, and as private
			f.Inputs.Parameters[i].Default = p.Default
		}
	}
	if o.ReturnsTable {
		f.Type = tableType
	}
	if f.FullType = o.Returns; o.Returns == "" {
		return f, nil
	}
	returns, err := syntax.ParseType(o.Returns)
	if f.Type = cmp.Or(f.Type, typeName(returns)); err == nil && o.ReturnsTable {
		f.Outputs.Parameters, err = columnsOf(returns.Fields)
	}
	return f, err
}

func (s *Server) createFunction(r request) (any, error) {
	var body struct {
		Info functionInfo `json:"function_info"`
	}
	if err := r.decode(&body); err != nil {
		return nil, err
	}
	f := body.Info
	name, err := f.full(r.kind)
	switch {
	case err != nil:
		return nil, err
	case f.Body != "SQL":
		return nil, reject(fault.Unsupported, "govd runs only functions whose routine_body is SQL")
	case cmp.Or(f.Properties, "{}") != "{}":
		return nil, reject(fault.Unsupported, "govd's functions have no properties")
	}
	inputs, err := declare(f.Inputs.Parameters)
	if err != nil {
		return nil, err
	}
	returns, err := f.returnsClause()
	if err != nil {
		return nil, err
	}
	return s.create(r, name, "CREATE FUNCTION "+name.Quoted()+inputs+returns+commentClause(f.Comment)+" RETURN "+f.Definition)
}

func (f functionInfo) returnsClause() (string, error) {
	if f.Type != tableType {
		sql, err := fragment(f.FullType, syntax.ParseType)
		return " RETURNS " + sql, err
	} else if len(f.Outputs.Parameters) == 0 {
		return " RETURNS TABLE", nil
	}
	sql, err := declare(f.Outputs.Parameters)
	return " RETURNS TABLE " + sql, err
}

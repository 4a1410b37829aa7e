package pgcatalog

import (
	"context"
	"strconv"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/version"
)

// ServerVersion is the PostgreSQL whose catalog this one follows.
const ServerVersion = "14.0"

// function is a pg_catalog function, written in govd's SQL. Every parameter is optional. The body may read `known`, a
// map of strings that facts fills.
type function struct {
	params, body string
	facts        func(ctx context.Context, r *resolver, put func(key, value string)) error
}

func (f function) define(ctx context.Context, r *resolver) (*bind.Function, error) {
	body, err := syntax.ParseExpr(f.body)
	defined := &bind.Function{Body: body, Resolver: bind.Inputs{}}
	if f.params != "" {
		for _, p := range statements.Columns(f.params) {
			defined.Params = append(defined.Params, bind.Param{Name: p.Name, Type: p.Type, Default: &syntax.Literal{}})
		}
	}
	if f.facts == nil || err != nil {
		return defined, err
	}
	entries, seen := []types.Entry{}, map[string]bool{}
	err = f.facts(ctx, r, func(key, value string) {
		if !seen[key] {
			entries, seen[key] = append(entries, types.Entry{Key: key, Value: value}), true
		}
	})
	t := types.MapOf(types.String, types.String)
	defined.Params = append(defined.Params, bind.Param{Name: "known", Type: t, Default: &syntax.Literal{Value: entries, Type: t}})
	return defined, err
}

func digits[N int64 | uint32](n N) string { return strconv.FormatInt(int64(n), 10) }

// ofEach returns a facts function that calls fact for each object that the caller may see.
func ofEach(fact func(r *resolver, e entry, put func(key, value string))) func(context.Context, *resolver,
	func(key, value string)) error {
	return func(ctx context.Context, r *resolver, put func(key, value string)) error {
		all, err := r.entries(ctx, acl.Catalog, acl.Schema, acl.Table, acl.View)
		for _, e := range all {
			fact(r, e, put)
		}
		return err
	}
}

func ofTypes(fact func(b baseType, put func(key, value string))) func(context.Context, *resolver, func(key, value string)) error {
	return func(_ context.Context, _ *resolver, put func(key, value string)) error {
		for _, b := range baseTypes {
			fact(b, put)
		}
		return nil
	}
}

func ofConnection(_ context.Context, r *resolver, put func(key, value string)) error {
	for name, value := range r.connection.Settings {
		put(name, value)
	}
	put("pid", digits(r.connection.ProcessID))
	return nil
}

const byOID = "try_element_at(known, string(oid))"

var functions = map[string]function{
	"pg_version":      {body: syntax.QuoteString("PostgreSQL " + ServerVersion + " (govd " + version.String() + ")")},
	"pg_backend_pid":  {"", "int(known['pid'])", ofConnection},
	"current_setting": {"name STRING, missing_ok BOOLEAN", "try_element_at(known, lower(name))", ofConnection},
	"current_schemas": {params: "implicit BOOLEAN",
		body: "if(implicit, array('pg_catalog', current_schema()), array(current_schema()))"},
	"array_to_string":         {params: "items ARRAY<STRING>, separator STRING", body: "array_join(items, separator)"},
	"array_length":            {params: "items ARRAY<STRING>, dimension INT", body: "nullif(array_size(items), 0)"},
	"pg_collation_is_visible": {params: "oid BIGINT", body: "true"},
	"pg_get_constraintdef":    {params: "oid BIGINT, pretty BOOLEAN", body: "string(NULL)"},
	"quote_ident": {params: "name STRING",
		body: `if(name RLIKE '^[a-z_][a-z0-9_]*$', name, '"' || replace(name, '"', '""') || '"')`},
	"pg_encoding_to_char": {params: "encoding INT", body: "'UTF8'"},
	"pg_type_is_visible":  {params: "oid BIGINT", body: "true"},
	"pg_get_expr":         {params: "expression STRING, oid BIGINT, pretty BOOLEAN", body: "expression"},
	"pg_get_viewdef":      {params: "oid BIGINT, pretty BOOLEAN", body: "'-- See SHOW CREATE TABLE.'"},
	"pg_table_size":       {params: "oid BIGINT", body: "bigint(NULL)"},
	"pg_size_pretty":      {params: "size BIGINT", body: "size || ' bytes'"},
	"pg_get_userbyid": {"oid BIGINT", byOID,
		ofEach(func(_ *resolver, e entry, put func(key, value string)) { put(digits(e.owner), e.ownerName) })},
	"pg_table_is_visible": {"oid BIGINT", byOID + " IS NOT NULL", ofEach(func(r *resolver, e entry, put func(key, value string)) {
		if r.connection.Schema == "" || strings.EqualFold(e.schema, r.connection.Schema) {
			put(digits(e.oid), "")
		}
	})},
	"obj_description": {"oid BIGINT, class STRING", "nullif(" + byOID + ", '')",
		ofEach(func(_ *resolver, e entry, put func(key, value string)) { put(digits(e.oid), e.Comment) })},
	"col_description": {"oid BIGINT, number INT", "try_element_at(known, oid || '.' || number)",
		func(ctx context.Context, r *resolver, put func(key, value string)) error {
			return r.eachColumn(ctx, func(table entry, number int64, c types.Field) {
				if c.Comment != "" {
					put(digits(table.oid)+"."+digits(number), c.Comment)
				}
			})
		}},
	"to_regclass": {"name STRING",
		`coalesce(try_cast(name AS BIGINT), bigint(try_element_at(known, lower(replace(replace(name, '"', ''), 'pg_catalog.', '')))))`,
		ofEach(func(r *resolver, e entry, put func(key, value string)) {
			put("pg_class", digits(pgClassOID))
			put("pg_namespace", digits(pgNamespaceOID))
			if e.Kind != acl.Table && e.Kind != acl.View {
				return
			}
			if put(strings.ToLower(e.schema+"."+e.Name), digits(e.oid)); strings.EqualFold(e.schema, r.request.Scope()[1]) {
				put(strings.ToLower(e.Name), digits(e.oid))
			}
		})},
	"to_regtype": {"name STRING", "bigint(try_element_at(known, name))", ofTypes(func(b baseType, put func(key, value string)) {
		put(b.name, digits(b.oid))
		put(b.spelled, digits(b.oid))
	})},
	"format_type": {"oid BIGINT, modifier INT", byOID +
		" || if(oid = 1700 AND modifier >= 4, '(' || (modifier - 4) DIV 65536 || ',' || (modifier - 4) % 65536 || ')', '')",
		ofTypes(func(b baseType, put func(key, value string)) {
			put(digits(b.oid), b.spelled)
			put(digits(b.arrayOID), b.spelled+"[]")
		})},
}

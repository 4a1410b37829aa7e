package show

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/policy"
)

// listing is one table of information_schema. It has rows for each object of the given kinds on which the caller may
// take action. Each row begins with the parts of the object's name.
type listing struct {
	kinds   []acl.Kind
	action  acl.Privilege
	columns string
	rows    func(ctx context.Context, r *gate.Request, o *catalog.Object) ([][]any, error)
}

const (
	ofCatalog = "catalog_name STRING, "
	ofSchema  = ofCatalog + "schema_name STRING, "
	ofTable   = "table_catalog STRING, table_schema STRING, table_name STRING, "
	tagged    = "tag_name STRING, tag_value STRING"
	granted   = "grantee STRING, privilege_type STRING, is_denied BOOLEAN, inherited_from STRING, until TIMESTAMP"
)

var (
	catalogs, schemas = []acl.Kind{acl.Catalog}, []acl.Kind{acl.Schema}
	relations         = []acl.Kind{acl.Table, acl.View}
)

var information = map[string]listing{
	"catalogs": {catalogs, policy.See, ofCatalog + "catalog_owner STRING, comment STRING, created TIMESTAMP", summary},
	"schemata": {schemas, policy.See, ofSchema + "schema_owner STRING, comment STRING, created TIMESTAMP", summary},
	"tables":   {relations, policy.See, ofTable + "table_type STRING, table_owner STRING, comment STRING, created TIMESTAMP", summary},
	"views":    {[]acl.Kind{acl.View}, policy.See, ofTable + "view_definition STRING", text},
	"routines": {[]acl.Kind{acl.Function}, policy.See,
		"routine_catalog STRING, routine_schema STRING, routine_name STRING, routine_definition STRING", text},
	"columns": {relations, policy.Describe, ofTable +
		"column_name STRING, ordinal_position INT, is_nullable STRING, full_data_type STRING, data_type STRING, comment STRING", columns},

	"catalog_tags": {catalogs, policy.Describe, ofCatalog + tagged, objectTags},
	"schema_tags":  {schemas, policy.Describe, ofSchema + tagged, objectTags},
	"table_tags":   {relations, policy.Describe, ofSchema + "table_name STRING, " + tagged, objectTags},
	"column_tags": {relations, policy.Describe,
		ofSchema + "table_name STRING, column_name STRING, " + tagged + ", path STRING, inherited BOOLEAN", columnTags},

	"catalog_privileges": {catalogs, policy.See, ofCatalog + granted, privileges},
	"schema_privileges":  {schemas, policy.See, ofSchema + granted, privileges},
	"table_privileges":   {relations, policy.See, ofTable + granted, privileges},

	"table_lineage": {relations, policy.Describe, ofTable + "source_table STRING", sources},
	"row_filters":   {relations, policy.Describe, ofTable + "filter_name STRING, target_columns STRING", rules(false)},
	"column_masks":  {relations, policy.Describe, ofTable + "column_name STRING, mask_name STRING, using_columns STRING", rules(true)},
	"table_constraints": {relations, policy.Describe, ofTable +
		"constraint_name STRING, constraint_type STRING, column_names STRING, referenced_table STRING, on_erase STRING", constraints},
}

// InformationSchema gives the tables of information_schema.
func InformationSchema() map[string]func(context.Context, *gate.Request, *catalog.Object) (*bind.Relation, error) {
	all := map[string]func(context.Context, *gate.Request, *catalog.Object) (*bind.Relation, error){}
	for name, l := range information {
		all[name] = l.relation
	}
	return all
}

func (l listing) relation(_ context.Context, r *gate.Request, in *catalog.Object) (*bind.Relation, error) {
	relation := tables.Values(statements.Columns(l.columns), nil)
	relation.List = func(ctx context.Context, wanted bind.Wanted) ([][]any, error) { return l.list(ctx, r, in, wanted) }
	return relation, nil
}

func (l listing) list(ctx context.Context, r *gate.Request, in *catalog.Object, wanted bind.Wanted) (listed [][]any, err error) {
	all, err := l.objects(ctx, r.DB(), in, wanted)
	if err != nil {
		return nil, err
	}
	if all, err = r.Visible(ctx, l.action, all); err != nil {
		return nil, err
	}
	for _, o := range all {
		rows, err := l.rows(ctx, r, o)
		if fault.Is(err, fault.Corrupt) || fault.Is(err, fault.Unsupported) || fault.Is(err, fault.NotFound) {
			continue // one unreadable table must not hide the others; DESCRIBE tells its cause
		} else if err != nil {
			return nil, err
		}
		for _, row := range rows {
			var name []any
			for _, part := range o.Path() {
				name = append(name, part)
			}
			listed = append(listed, append(name, row...))
		}
	}
	return listed, nil
}

func summary(ctx context.Context, r *gate.Request, o *catalog.Object) ([][]any, error) {
	owner, err := statements.OwnerOf(ctx, r, o)
	row := []any{owner.Name, statements.OrNull(o.Comment), o.Created}
	if slices.Contains(relations, o.Kind) {
		row = append([]any{TableType(o)}, row...)
	}
	return [][]any{row}, err
}

func text(ctx context.Context, r *gate.Request, o *catalog.Object) ([][]any, error) {
	sql, err := Definition(ctx, r, o)
	return [][]any{{statements.OrNull(sql)}}, err
}

func columns(ctx context.Context, r *gate.Request, o *catalog.Object) (rows [][]any, err error) {
	fields, _, err := r.Describe(ctx, o)
	for i, f := range fields {
		nullable := "YES"
		if f.NotNull {
			nullable = "NO"
		}
		base := strings.FieldsFunc(strings.ToUpper(f.Type.String()), func(r rune) bool { return r == '(' || r == '<' })[0]
		rows = append(rows, []any{f.Name, int64(i), nullable, typeName(f.Type), base, statements.OrNull(f.Comment)})
	}
	return rows, err
}

func objectTags(ctx context.Context, r *gate.Request, o *catalog.Object) (rows [][]any, err error) {
	tags, err := catalog.Tags(ctx, r.DB(), o.ID)
	for _, t := range tags {
		if t.Column == "" {
			rows = append(rows, []any{t.Name, t.Value})
		}
	}
	return rows, err
}

func columnTags(ctx context.Context, r *gate.Request, o *catalog.Object) (rows [][]any, err error) {
	tags, err := catalog.Tags(ctx, r.DB(), o.ID)
	if len(tags) == 0 {
		return nil, err
	}
	shape, err := statements.ShapeOf(ctx, r, o)
	for _, t := range tags {
		if slices.Contains(shape.Keys, t.Column) {
			rows = append(rows, []any{shape.NameOf(t.Column), t.Name, t.Value, statements.OrNull(t.Path), t.Inherited})
		}
	}
	return rows, err
}

func privileges(ctx context.Context, r *gate.Request, o *catalog.Object) (rows [][]any, err error) {
	manages, err := r.May(ctx, policy.Share, o)
	if err != nil {
		return nil, err
	}
	held, err := statements.GrantsOn(ctx, r, o, nil)
	for _, g := range held {
		row := []any{g.To.Name, string(g.Privilege), g.Deny, nil, nil}
		if g.On.ID != o.ID {
			row[3] = g.On.String()
		}
		if !g.Until.IsZero() {
			row[4] = g.Until
		}
		if manages || r.ActsAs(g.Principal) {
			rows = append(rows, row)
		}
	}
	return rows, err
}

func rules(masks bool) func(context.Context, *gate.Request, *catalog.Object) ([][]any, error) {
	return func(ctx context.Context, r *gate.Request, o *catalog.Object) (rows [][]any, err error) {
		all, err := ownAndInheritedRules(ctx, r, o)
		if all = slices.DeleteFunc(all, func(rule catalog.Rule) bool { return rule.Name != "" || rule.Mask != masks }); len(all) == 0 {
			return nil, err
		}
		shape, err := statements.ShapeOf(ctx, r, o)
		if err != nil {
			return nil, err
		}
		for _, rule := range all {
			function, err := catalog.ByID(ctx, r.DB(), rule.Function)
			if err != nil {
				return nil, err
			}
			var using []string
			for _, a := range rule.Using {
				using = append(using, cmp.Or(shape.NameOf(a.Column)+a.Constant, "?")) // a copy may lack the column
			}
			row := []any{function.FullName(), strings.Join(using, ", ")}
			if masks {
				row = append([]any{shape.NameOfMasked(rule)}, row...)
			}
			rows = append(rows, row)
		}
		return rows, nil
	}
}

func ownAndInheritedRules(ctx context.Context, r *gate.Request, o *catalog.Object) ([]catalog.Rule, error) {
	all, err := catalog.Rules(ctx, r.DB(), o.ID)
	if err != nil {
		return nil, err
	}
	inherited, err := catalog.InheritedRules(ctx, r.DB(), o, "")
	for _, rule := range inherited {
		if !slices.ContainsFunc(all, func(other catalog.Rule) bool {
			return other.ID() == rule.ID() && slices.Equal(other.Using, rule.Using)
		}) {
			all = append(all, rule.Rule)
		}
	}
	return all, err
}

func constraints(ctx context.Context, r *gate.Request, o *catalog.Object) (rows [][]any, err error) {
	keys, err := catalog.Keys(ctx, r.DB(), o.ID)
	if len(keys) == 0 {
		return nil, err
	}
	shape, err := statements.ShapeOf(ctx, r, o)
	if err != nil {
		return nil, err
	}
	for _, k := range keys {
		names := make([]string, len(k.Columns))
		for i, key := range k.Columns {
			names[i] = shape.NameOf(key)
		}
		row := []any{k.Name, "PRIMARY KEY", strings.Join(names, ", "), nil, statements.OrNull(string(k.OnErase))}
		if k.Parent != "" {
			parent, err := catalog.ByID(ctx, r.DB(), k.Parent)
			if err != nil {
				return nil, err
			}
			seen, err := r.May(ctx, policy.See, parent)
			if err != nil {
				return nil, err
			}
			if row[1] = "FOREIGN KEY"; seen {
				row[3] = parent.FullName()
			}
		}
		rows = append(rows, row)
	}
	return rows, nil
}

// sources lists the tables that o was made from, leaving out those that the caller may not describe.
func sources(ctx context.Context, r *gate.Request, o *catalog.Object) (rows [][]any, err error) {
	edges, err := catalog.Lineage(ctx, r.DB(), o.ID)
	listed := map[string]bool{"": true, o.ID: true}
	for _, e := range edges {
		if listed[e.Source.Object] {
			continue
		}
		listed[e.Source.Object] = true
		source, err := catalog.ByID(ctx, r.DB(), e.Source.Object)
		if err != nil {
			return nil, err
		}
		if source.State != catalog.Live {
			continue
		}
		if seen, err := r.May(ctx, policy.Describe, source); err != nil {
			return nil, err
		} else if seen {
			rows = append(rows, []any{source.FullName()})
		}
	}
	return rows, err
}

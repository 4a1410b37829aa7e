package pgcatalog

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
)

// PostgreSQL's own OIDs for pg_catalog, pg_class and pg_namespace.
const pgCatalogOID, pgClassOID, pgNamespaceOID int64 = 11, 1259, 2615

// table is a table of pg_catalog.
type table struct {
	// columns declares the columns that rows fills. fixed declares those that are the same in every row: false, zero
	// or NULL, unless the declaration's COMMENT gives a value.
	columns, fixed string
	rows           func(ctx context.Context, r *resolver, add func(...any)) error
}

func (t table) relation(ctx context.Context, r *resolver) (*bind.Relation, error) {
	relation := &bind.Relation{}
	var fixed []any
	for _, f := range statements.Columns(t.columns) {
		relation.Columns = append(relation.Columns, bind.Column{Name: f.Name, Type: f.Type})
	}
	if t.fixed != "" {
		for _, f := range statements.Columns(t.fixed) {
			relation.Columns, fixed = append(relation.Columns, bind.Column{Name: f.Name, Type: f.Type}), append(fixed, fixedValue(f))
		}
	}
	if t.rows == nil {
		return relation, nil
	}
	return relation, t.rows(ctx, r, func(row ...any) { relation.Rows = append(relation.Rows, append(row, fixed...)) })
}

func fixedValue(f types.Field) any {
	switch {
	case f.Comment != "" || f.NotNull:
		return types.TryCast(f.Comment, types.String, f.Type)
	case f.Type.Kind == types.KindBoolean:
		return false
	case f.Type.IsIntegral():
		return int64(0)
	}
	return nil
}

// listing makes a table with a row for each visible object of some kinds.
func listing(columns, fixed string, row func(entry) []any, kinds ...acl.Kind) table {
	return table{columns, fixed, func(ctx context.Context, r *resolver, add func(...any)) error {
		all, err := r.entries(ctx, kinds...)
		for _, e := range all {
			add(row(e)...)
		}
		return err
	}}
}

var tables = map[string]table{
	"pg_database": listing("oid BIGINT, datname STRING, datdba BIGINT",
		`encoding INT COMMENT '6', datcollate STRING COMMENT 'C', datctype STRING COMMENT 'C', datistemplate BOOLEAN,
		datallowconn BOOLEAN COMMENT 'true', datconnlimit INT COMMENT '-1', dattablespace BIGINT, datacl ARRAY<STRING>`,
		func(e entry) []any { return []any{e.oid, e.Name, e.owner} }, acl.Catalog),
	"pg_namespace": {"oid BIGINT, nspname STRING, nspowner BIGINT", "nspacl ARRAY<STRING>",
		func(ctx context.Context, r *resolver, add func(...any)) error {
			all, err := r.entries(ctx, acl.Schema)
			add(pgCatalogOID, "pg_catalog", int64(0))
			for _, e := range all {
				add(e.oid, e.Name, e.owner)
			}
			return err
		}},
	"pg_class": listing("oid BIGINT, relname STRING, relnamespace BIGINT, relowner BIGINT, relkind STRING",
		`reltype BIGINT, reloftype BIGINT, relam BIGINT, reltablespace BIGINT, reltoastrelid BIGINT, relpages INT, reltuples FLOAT COMMENT '-1',
		relchecks SMALLINT, relhasindex BOOLEAN, relhasrules BOOLEAN, relhastriggers BOOLEAN, relhassubclass BOOLEAN, relrowsecurity BOOLEAN,
		relforcerowsecurity BOOLEAN, relispartition BOOLEAN, relisshared BOOLEAN, relpersistence STRING COMMENT 'p', relreplident STRING COMMENT 'd',
		relacl ARRAY<STRING>, reloptions ARRAY<STRING>, relpartbound STRING`,
		func(e entry) []any {
			return []any{e.oid, e.Name, e.parent, e.owner, map[acl.Kind]string{acl.Table: "r", acl.View: "v"}[e.Kind]}
		}, acl.Table, acl.View),
	"pg_tables": listing("schemaname STRING, tablename STRING, tableowner STRING",
		"tablespace STRING, hasindexes BOOLEAN, hasrules BOOLEAN, hastriggers BOOLEAN, rowsecurity BOOLEAN", named, acl.Table),
	"pg_views": listing("schemaname STRING, viewname STRING, viewowner STRING", "definition STRING", named, acl.View),
	"pg_attribute": {"attrelid BIGINT, attnum SMALLINT, attname STRING, " +
		"atttypid BIGINT, attlen SMALLINT, atttypmod INT, attnotnull BOOLEAN",
		`attndims INT, atthasdef BOOLEAN, attisdropped BOOLEAN, attislocal BOOLEAN COMMENT 'true', attinhcount INT, attcollation BIGINT,
		attidentity STRING NOT NULL, attgenerated STRING NOT NULL, attcompression STRING NOT NULL, attstorage STRING COMMENT 'p',
		attstattarget INT COMMENT '-1', attacl ARRAY<STRING>, attoptions ARRAY<STRING>`,
		func(ctx context.Context, r *resolver, add func(...any)) error {
			return r.eachColumn(ctx, func(table entry, number int64, c types.Field) {
				t := TypeOf(c.Type)
				add(table.oid, number, c.Name, int64(t.OID), int64(t.Size), int64(t.Modifier), c.NotNull)
			})
		}},
	"pg_description": {"objoid BIGINT, classoid BIGINT, objsubid INT, description STRING", "", descriptions},
	"pg_type": {"oid BIGINT, typname STRING, typlen SMALLINT, typcategory STRING, typelem BIGINT, typarray BIGINT, typinput STRING",
		`typnamespace BIGINT COMMENT '11', typowner BIGINT, typtype STRING COMMENT 'b', typdelim STRING COMMENT ',', typrelid BIGINT,
		typnotnull BOOLEAN, typbasetype BIGINT, typtypmod INT COMMENT '-1', typndims INT, typcollation BIGINT, typdefault STRING`,
		func(_ context.Context, _ *resolver, add func(...any)) error {
			for _, b := range baseTypes {
				add(int64(b.oid), b.name, int64(b.size), b.category, int64(0), int64(b.arrayOID), b.name+"in")
				add(int64(b.arrayOID), "_"+b.name, int64(-1), "A", int64(b.oid), int64(0), "pg_catalog.array_in")
			}
			return nil
		}},
	"pg_settings": {"name STRING, setting STRING", "", func(_ context.Context, r *resolver, add func(...any)) error {
		for _, name := range slices.Sorted(maps.Keys(r.connection.Settings)) {
			add(name, r.connection.Settings[name])
		}
		return nil
	}},
	"pg_am":         {columns: "oid BIGINT, amname STRING"},
	"pg_index":      {columns: "indexrelid BIGINT, indrelid BIGINT"},
	"pg_attrdef":    {columns: "oid BIGINT, adrelid BIGINT, adnum SMALLINT, adbin STRING"},
	"pg_collation":  {columns: "oid BIGINT, collname STRING, collnamespace BIGINT"},
	"pg_constraint": {columns: "oid BIGINT, conname STRING, contype STRING, conrelid BIGINT, confrelid BIGINT"},
	"pg_tablespace": {columns: "oid BIGINT, spcname STRING"},
}

func named(e entry) []any { return []any{e.schema, e.Name, e.ownerName} }

func descriptions(ctx context.Context, r *resolver, add func(...any)) error {
	all, err := r.entries(ctx, acl.Schema, acl.Table, acl.View)
	if err != nil {
		return err
	}
	for _, e := range all {
		if e.Comment != "" && e.Kind == acl.Schema {
			add(e.oid, pgNamespaceOID, int64(0), e.Comment)
		} else if e.Comment != "" {
			add(e.oid, pgClassOID, int64(0), e.Comment)
		}
	}
	return r.eachColumn(ctx, func(table entry, number int64, c types.Field) {
		if c.Comment != "" {
			add(table.oid, pgClassOID, number, c.Comment)
		}
	})
}

var keywords = table{"word STRING", "", func(_ context.Context, _ *resolver, add func(...any)) error {
	for _, word := range syntax.Keywords() {
		add(strings.ToLower(word))
	}
	return nil
}}

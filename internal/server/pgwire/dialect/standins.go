package dialect

import (
	"slices"
	"strings"
)

// unlisted are the PostgreSQL system catalogs that govd always treats as empty.
var unlisted = strings.Fields(`pg_policy pg_statistic_ext pg_publication pg_inherits pg_trigger pg_rewrite pg_index pg_indexes
	pg_constraint pg_proc pg_extension pg_sequence pg_enum pg_range pg_matviews pg_foreign_table pg_partitioned_table
	pg_attrdef pg_collation pg_opclass`)

// standIn replaces the few catalog queries that drivers send in PostgreSQL-only syntax with queries that govd can
// run. Any other statement is returned unchanged.
func standIn(statement []token) []token {
	if starts(statement, "select result . table_cat") &&
		slices.ContainsFunc(flatten(statement), func(t token) bool { return t.is("_pg_expandarray") }) {
		return primaryKeys(flatten(statement))
	}
	if !selectsNothing(statement) {
		return statement
	}
	var columns []token
	for _, item := range split(statement[1:fromIn(statement)], ",") {
		name := at(item, len(item)-1)
		if name.kind > quoted {
			name.value = "?column?"
		}
		columns = append(columns, fill(", cast(null as string) as $1", []token{{kind: quoted, value: name.value}})...)
	}
	return fill("select $1 where false", columns[1:])
}

func fromIn(query []token) int {
	return slices.IndexFunc(query, func(t token) bool { return t.is("from") })
}

// selectsNothing reports whether a query selects columns from an always empty catalog, and so has no rows.
func selectsNothing(query []token) bool {
	from := fromIn(query)
	return from > 0 && query[0].is("select") && joinsUnlisted(unqualified(query[from:])) &&
		!slices.ContainsFunc(query[:from], func(t token) bool { return t.is("count", "*") })
}

// joinsUnlisted reports whether a FROM clause is sure to be empty, because it reads or inner-joins an unlisted
// catalog.
func joinsUnlisted(from []token) bool {
	for i, t := range from {
		if t.is("where", "group", "order", "union") {
			break
		}
		inner := t.is("from", ",") || t.is("join") && !at(from, i-1).is("left", "right", "full", "outer")
		if next := at(from, i+1); inner && (next.is(unlisted...) && !at(from, i+2).is(".") || selectsNothing(next.inside)) {
			return true
		}
	}
	return false
}

// primaryKeys returns the replacement for the query of JDBC's getPrimaryKeys.
func primaryKeys(all []token) []token {
	compared := func(column, otherwise string) []token {
		for i := range all {
			if starts(all[i:], column+" =") && at(all, i+2).kind == text {
				return []token{at(all, i+2)}
			}
		}
		return fill(otherwise)
	}
	return fill(`select cast(null as string) as table_cat, table_schema as table_schem, table_name, col as column_name, pos + 1 as key_seq,
		constraint_name as pk_name from information_schema.table_constraints lateral view posexplode(split(column_names, ', ')) k as pos, col
		where constraint_type = 'PRIMARY KEY' and table_schema = $1 and table_name = $2 order by table_name, pk_name, key_seq`,
		compared("nspname", "table_schema"), compared("relname", "table_name"))
}

// standInGroup is standIn for the tokens inside parentheses.
func standInGroup(inside []token) []token {
	switch {
	case starts(inside, "select ns . oid as nspoid , ns . nspname , r . r"): // JDBC orders types by the search path
		return fill("select oid as nspoid, nspname, 1 as r from pg_namespace")
	case starts(inside, "c . reloptions || array ("): // psql's \d+ lists storage options
		return fill("c.reloptions, ', '")
	}
	return standIn(inside)
}

func flatten(tokens []token) (all []token) {
	for _, t := range tokens {
		all = append(append(all, t), flatten(t.inside)...)
	}
	return all
}

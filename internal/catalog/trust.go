package catalog

import (
	"context"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/metastore"
)

// Nameable is a list of the live objects that stored SQL can refer to.
type Nameable []*Object

// AllNameable lists every live table, view, function, secret and vault.
func AllNameable(ctx context.Context, q metastore.Querier) (Nameable, error) {
	kinds, args := metastore.In([]acl.Kind{acl.Table, acl.View, acl.Function, acl.Secret, acl.Vault})
	return load(ctx, q, Root(), "name_key IS NOT NULL AND kind IN "+kinds, args...)
}

// CreatorsIn computes Details.Trusts for SQL that cannot be bound now. It returns the author, and the creator of each
// object whose name appears in the SQL. The object's catalog and schema must appear too, unless they are the scope.
func (all Nameable) CreatorsIn(sql string, scope [2]string, author string) []string {
	creators, sql := []string{author}, strings.ToLower(sql)
	for _, o := range all {
		path := o.Path()
		if !slices.Contains(creators, o.Creator) && spells(sql, o.Name) &&
			(strings.EqualFold(path[0], scope[0]) || spells(sql, path[0])) &&
			(strings.EqualFold(path[1], scope[1]) || spells(sql, path[1])) {
			creators = append(creators, o.Creator)
		}
	}
	return creators
}

// spells reports whether name appears as a whole word in text, which must be in lower case. A match inside a string
// literal counts, because table_changes and salted_hash take names as strings.
func spells(text, name string) bool {
	inWord := func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }
	name = strings.ReplaceAll(strings.ToLower(name), "`", "``")
	for from := 0; ; from++ {
		i := strings.Index(text[from:], name)
		if i < 0 {
			return false
		}
		from += i
		before, _ := utf8.DecodeLastRuneInString(text[:from])
		after, _ := utf8.DecodeRuneInString(text[from+len(name):])
		if !inWord(before) && !inWord(after) {
			return true
		}
	}
}

// trustPresentSources fills in Trusts for the views and datasets of an earlier release, which recorded none. It uses
// the creators of their current sources.
func trustPresentSources(ctx context.Context, db *metastore.DB) error {
	const lacking = `name_key IS NOT NULL AND (kind = ? OR kind = ? AND details LIKE '%"dataset":{%') AND details NOT LIKE '%"trusts":[%'`
	if found, err := load(ctx, db, Root(), lacking, acl.View, acl.Table); len(found) == 0 {
		return err
	}
	return db.Update(ctx, func(tx *metastore.Tx) error {
		nameable, err := AllNameable(ctx, tx)
		for _, o := range nameable {
			if err != nil || o.Trusts != nil || o.Kind != acl.View && o.Dataset == nil {
				continue
			}
			sql := o.Definition
			if o.Dataset != nil {
				sql = strings.Join(o.Dataset.Statements, "\n")
			}
			err = Modify(ctx, tx, o.ID, func(o *Object) { o.Trusts = nameable.CreatorsIn(sql, o.Scope, o.Creator) })
		}
		return err
	})
}

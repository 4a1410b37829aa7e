// Package store keeps principals and memberships in the metastore. It enforces the rules that SQL and SCIM
// share: one name space, no cycles of groups, and no reuse of an id.
package store

import (
	"context"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/google/uuid"

	"github.com/govd/govd/internal/accesshistory"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/personal"
)

// The kinds of principal.
const (
	User             = "user"
	Group            = "group"
	ServicePrincipal = "service principal"
	Recipient        = "recipient"
)

const (
	// Revision names the metastore counter that every change bumps.
	Revision = "directory"
	// EveryoneID is the id of the built-in group, whose members are not stored.
	EveryoneID = "00000000-0000-0000-0000-000000000001"
	// EveryoneName is its name.
	EveryoneName = "users"

	everyoneAlias = "account users"
	maxNameLength = 320
)

// Row is one principal. A deleted one keeps its id, kind and last name.
type Row struct {
	ID, Kind, Name string
	Local, Active  bool
	// Attributes is a JSON object of what the provider sent, less the name,
	// `active` and members.
	Attributes string
	Version    int64
	// Times are Unix milliseconds; Deleted is 0 while the principal exists.
	Created, Modified, Deleted int64
}

// Migrate creates or upgrades the tables.
func Migrate(ctx context.Context, db *metastore.DB) error {
	return db.Migrate(ctx, "directory", `
		CREATE TABLE principals (
			id TEXT PRIMARY KEY, kind TEXT NOT NULL, name TEXT NOT NULL, folded TEXT UNIQUE,
			is_local BIGINT NOT NULL, active BIGINT NOT NULL, attributes TEXT NOT NULL, version BIGINT NOT NULL,
			created BIGINT NOT NULL, modified BIGINT NOT NULL, deleted BIGINT NOT NULL);
		CREATE INDEX principals_in_order ON principals (kind, is_local, deleted, id);
		CREATE TABLE principal_keys (
			attribute TEXT NOT NULL, value TEXT NOT NULL, id TEXT NOT NULL, PRIMARY KEY (attribute, value, id));
		CREATE INDEX principal_keys_by_id ON principal_keys (id);
		CREATE TABLE memberships (group_id TEXT NOT NULL, member_id TEXT NOT NULL, PRIMARY KEY (group_id, member_id));
		CREATE INDEX memberships_by_member ON memberships (member_id, group_id);
		INSERT INTO principals VALUES ('`+EveryoneID+`', 'group', 'users', 'users', 1, 1, '{}', 1, 0, 0, 0);`)
}

// Select returns the principals `p` that a SQL tail (joins, WHERE, ORDER BY) picks.
func Select(ctx context.Context, q metastore.Querier, tail string, args ...any) ([]Row, error) {
	return metastore.Select(ctx, q, func(r *Row) []any {
		return []any{&r.ID, &r.Kind, &r.Name, &r.Local, &r.Active, &r.Attributes, &r.Version, &r.Created, &r.Modified, &r.Deleted}
	}, `SELECT p.id, p.kind, p.name, p.is_local, p.active, p.attributes, p.version, p.created, p.modified, p.deleted
		FROM principals p `+tail, args...)
}

// ByID finds a principal, deleted or not.
func ByID(ctx context.Context, q metastore.Querier, id string) (Row, error) {
	rows, err := Select(ctx, q, "WHERE p.id = ?", id)
	if err == nil && len(rows) == 0 {
		err = fault.New(fault.NotFound, "no principal has the id %s", personal.Of(id))
	}
	if err != nil {
		return Row{}, err
	}
	return rows[0], nil
}

// Live finds a principal that has not been deleted.
func Live(ctx context.Context, q metastore.Querier, id string) (Row, error) {
	row, err := ByID(ctx, q, id)
	if err == nil && row.Deleted != 0 {
		return Row{}, fault.New(fault.NotFound, "the %s with the id %s was deleted", row.Kind, row.ID)
	}
	return row, err
}

// ByName finds the principal that bears a name now.
func ByName(ctx context.Context, q metastore.Querier, name string) (Row, error) {
	rows, err := Select(ctx, q, "WHERE p.folded = ?", Fold(name))
	if err == nil && len(rows) == 0 {
		err = fault.New(fault.NotFound, "no user, group or service principal is named `%s`", personal.Of(name))
	}
	if err != nil {
		return Row{}, err
	}
	return rows[0], nil
}

// Fold is the form in which names are compared.
func Fold(name string) string {
	if name = strings.ToLower(name); name == everyoneAlias {
		return EveryoneName
	}
	return name
}

// Create stores a new principal, and fills in its id, version and times.
func Create(ctx context.Context, tx *metastore.Tx, r *Row) error {
	// Version 7 ids sort by creation, so a new principal never shifts a page already read.
	id, err := uuid.NewV7()
	if err != nil {
		return err
	}
	r.ID, r.Version, r.Created = id.String(), 1, time.Now().UnixMilli()
	r.Modified = r.Created
	if err := claimName(ctx, tx, r); err != nil {
		return err
	}
	tx.Touch(metastore.Principal, r.ID)
	_, err = tx.Exec(ctx, "INSERT INTO principals VALUES (?, ?, ?, ?, ?, ?, ?, 1, ?, ?, 0)",
		r.ID, r.Kind, r.Name, Fold(r.Name), bit(r.Local), bit(r.Active), r.Attributes, r.Created, r.Modified)
	if err != nil {
		return err
	}
	note(tx, accesshistory.Principal, r, false)
	if r.Active && r.Kind != Group {
		note(tx, accesshistory.Active, r, false)
	}
	return bump(ctx, tx)
}

// Save stores r's name, state and attributes as its next version.
func Save(ctx context.Context, tx *metastore.Tx, r *Row) error {
	old, err := Live(ctx, tx, r.ID)
	if err != nil {
		return err
	}
	if r.Name != old.Name {
		if err := claimName(ctx, tx, r); err != nil {
			return err
		}
		note(tx, accesshistory.Principal, r, false)
	}
	if r.Active != old.Active {
		note(tx, accesshistory.Active, r, !r.Active)
	}
	r.Version, r.Modified = old.Version+1, time.Now().UnixMilli()
	tx.Touch(metastore.Principal, r.ID)
	_, err = tx.Exec(ctx, "UPDATE principals SET name = ?, folded = ?, active = ?, attributes = ?, version = ?, modified = ? WHERE id = ?",
		r.Name, Fold(r.Name), bit(r.Active), r.Attributes, r.Version, r.Modified, r.ID)
	if err != nil {
		return err
	}
	return bump(ctx, tx)
}

// Delete frees r's name, and forgets its attributes and memberships.
func Delete(ctx context.Context, tx *metastore.Tx, r Row) error {
	now := time.Now().UnixMilli()
	steps := []struct {
		query string
		args  []any
	}{
		{`UPDATE principals SET version = version + 1, modified = ?
			WHERE id IN (SELECT group_id FROM memberships WHERE member_id = ?
				UNION ALL SELECT member_id FROM memberships WHERE group_id = ?)`, []any{now, r.ID, r.ID}},
		{"DELETE FROM memberships WHERE member_id = ? OR group_id = ?", []any{r.ID, r.ID}},
		{"DELETE FROM principal_keys WHERE id = ?", []any{r.ID}},
		{"UPDATE principals SET folded = NULL, active = 0, attributes = '{}', deleted = ? WHERE id = ?", []any{now, r.ID}},
	}
	for _, step := range steps {
		if _, err := tx.Exec(ctx, step.query, step.args...); err != nil {
			return err
		}
	}
	tx.Touch(metastore.Principal, r.ID)
	note(tx, accesshistory.Principal, &r, true)
	return bump(ctx, tx)
}

// Key is a value by which a principal can be found quickly. The value is in lower case.
type Key struct{ Attribute, Value string }

// SetKeys replaces a principal's keys.
func SetKeys(ctx context.Context, tx *metastore.Tx, id string, keys []Key) error {
	tx.Touch(metastore.Principal, id)
	if _, err := tx.Exec(ctx, "DELETE FROM principal_keys WHERE id = ?", id); err != nil {
		return err
	}
	for _, k := range keys {
		if _, err := tx.Exec(ctx, "INSERT INTO principal_keys VALUES (?, ?, ?) ON CONFLICT DO NOTHING", k.Attribute,
			k.Value, id); err != nil {
			return err
		}
	}
	return nil
}

// ByKey finds the principals that have a key.
func ByKey(ctx context.Context, q metastore.Querier, k Key) ([]Row, error) {
	return Select(ctx, q, "JOIN principal_keys k ON k.id = p.id WHERE k.attribute = ? AND k.value = ?", k.Attribute, k.Value)
}

func claimName(ctx context.Context, q metastore.Querier, r *Row) error {
	if r.Name == "" || r.Name != strings.TrimSpace(r.Name) || !utf8.ValidString(r.Name) ||
		utf8.RuneCountInString(r.Name) > maxNameLength || strings.ContainsFunc(r.Name, unicode.IsControl) {
		return fault.New(fault.Invalid, "the name of a %s has 1 to %d characters, no control character, and no space at either end",
			r.Kind, maxNameLength)
	}
	if name := Fold(r.Name); r.Kind != Group && (name == "govd" || name == "scim") {
		return fault.New(fault.AlreadyExists, "the audit log keeps the name `%s` for govd's own work", name)
	}
	holder, err := ByName(ctx, q, r.Name)
	switch {
	case fault.Is(err, fault.NotFound) || err == nil && holder.ID == r.ID:
		return nil
	case err != nil:
		return err
	}
	origin := "provisioned"
	if holder.Local {
		origin = "local"
	}
	return fault.New(fault.AlreadyExists, "the name `%s` is taken by a %s %s; users, groups and service principals share one name space",
		holder.Name, origin, holder.Kind)
}

func note(tx *metastore.Tx, relation accesshistory.Relation, r *Row, removed bool) {
	accesshistory.Note(tx, accesshistory.Change{Relation: relation, Removed: removed, SubjectID: r.ID, Subject: r.Name, Detail: r.Kind})
}

func bump(ctx context.Context, tx *metastore.Tx) error {
	_, err := tx.Bump(ctx, Revision)
	return err
}

func bit(b bool) int {
	if b {
		return 1
	}
	return 0
}

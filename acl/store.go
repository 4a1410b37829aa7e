package acl

import (
	"context"

	"github.com/govd/govd/internal/metastore"
)

// Migrate creates or upgrades the package's tables.
func Migrate(ctx context.Context, db *metastore.DB) error {
	return db.Migrate(ctx, "acl", `
		CREATE TABLE owners (securable TEXT PRIMARY KEY, principal TEXT NOT NULL);
		CREATE INDEX owners_by_principal ON owners (principal);
		CREATE TABLE grants (
			securable TEXT NOT NULL, principal TEXT NOT NULL, privilege TEXT NOT NULL,
			deny BIGINT NOT NULL, until BIGINT NOT NULL,
			PRIMARY KEY (securable, principal, privilege, deny));`, `
		ALTER TABLE grants ADD COLUMN requested BIGINT NOT NULL DEFAULT 0;
		ALTER TABLE grants ADD COLUMN standing BIGINT NOT NULL DEFAULT 0;`)
}

// Put stores a grant. If the grant exists already, its expiry time is replaced.
func Put(ctx context.Context, tx *metastore.Tx, g Grant) error {
	var deny int64
	if g.Deny {
		deny = 1
	}
	tx.Touch(metastore.Securable, g.Securable)
	_, err := tx.Exec(ctx, `INSERT INTO grants VALUES (?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (securable, principal, privilege, deny)
		DO UPDATE SET until = excluded.until, requested = excluded.requested, standing = excluded.standing`,
		g.Securable, g.Principal, g.Privilege, deny, millis(g.Until), g.requested, g.standing)
	return err
}

// Remove removes one grant, and leaves any denial of its privilege.
func Remove(ctx context.Context, tx *metastore.Tx, securable, principal string, p Privilege) error {
	tx.Touch(metastore.Securable, securable)
	_, err := tx.Exec(ctx, "DELETE FROM grants WHERE securable = ? AND principal = ? AND privilege = ? AND deny = 0",
		securable, principal, p)
	return err
}

// Revoke removes the grant and the denial of a privilege. Revoking All removes
// everything that the principal was granted or denied on the securable.
func Revoke(ctx context.Context, tx *metastore.Tx, securable, principal string, p Privilege) error {
	tx.Touch(metastore.Securable, securable)
	_, err := tx.Exec(ctx, "DELETE FROM grants WHERE securable = ? AND principal = ? AND (privilege = ? OR ? = ?)",
		securable, principal, p, p, All)
	return err
}

// Clear removes every grant on a securable.
func Clear(ctx context.Context, tx *metastore.Tx, securable string) error {
	tx.Touch(metastore.Securable, securable)
	_, err := tx.Exec(ctx, "DELETE FROM grants WHERE securable = ?", securable)
	return err
}

// Grants returns the grants on the securables to the given principals, or to anyone if principals is nil. Expired
// grants are included.
func Grants(ctx context.Context, q metastore.Querier, securables, principals []string) ([]Grant, error) {
	list, args := metastore.In(securables)
	query := "SELECT securable, principal, privilege, deny, until, requested, standing FROM grants WHERE securable IN " + list
	if principals != nil {
		list, more := metastore.In(principals)
		query, args = query+" AND principal IN "+list, append(args, more...)
	}
	type row struct {
		Grant
		until int64
	}
	rows, err := metastore.Select(ctx, q, func(r *row) []any {
		return []any{&r.Securable, &r.Principal, &r.Privilege, &r.Deny, &r.until, &r.requested, &r.standing}
	}, query, args...)
	grants := make([]Grant, len(rows))
	for i, r := range rows {
		grants[i] = r.Grant
		grants[i].Until = timeOf(r.until)
	}
	return grants, err
}

// SetOwner makes a principal the one owner of a securable.
func SetOwner(ctx context.Context, tx *metastore.Tx, securable, principal string) error {
	tx.Touch(metastore.Securable, securable)
	_, err := tx.Exec(ctx, `INSERT INTO owners VALUES (?, ?)
		ON CONFLICT (securable) DO UPDATE SET principal = excluded.principal`, securable, principal)
	return err
}

// Owners maps each of the securables to its owner.
func Owners(ctx context.Context, q metastore.Querier, securables ...string) (map[string]string, error) {
	list, args := metastore.In(securables)
	rows, err := metastore.Select(ctx, q, func(r *[2]string) []any { return []any{&r[0], &r[1]} },
		"SELECT securable, principal FROM owners WHERE securable IN "+list, args...)
	owners := make(map[string]string, len(rows))
	for _, r := range rows {
		owners[r[0]] = r[1]
	}
	return owners, err
}

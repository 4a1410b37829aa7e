package statements_test

import (
	"testing"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/warehouse"
	"github.com/govd/govd/internal/warehouse/warehousetest"
)

// asFirstReleased takes out of the catalog what the first release did not record, and migrates it again.
func asFirstReleased(t *testing.T, w *warehousetest.Warehouse) {
	ctx := t.Context()
	err := w.DB.Update(ctx, func(tx *metastore.Tx) error {
		objects, err := catalog.AllNameable(ctx, tx)
		for _, o := range objects {
			if err == nil && o.Trusts != nil {
				err = catalog.Modify(ctx, tx, o.ID, func(o *catalog.Object) { o.Trusts = nil })
			}
		}
		return err
	})
	for _, sql := range []string{"DROP TABLE copies", "DROP TABLE lifted_rules", "UPDATE migrations SET version = 1 WHERE component = 'catalog'"} {
		if err == nil {
			err = w.DB.Update(ctx, func(tx *metastore.Tx) error {
				_, err := tx.Exec(ctx, sql)
				return err
			})
		}
	}
	if err == nil {
		err = catalog.Migrate(ctx, w.DB)
	}
	if err != nil {
		t.Fatal(err)
	}
}

func TestEarlierCopiesAndViewsAreGuardedAfterAnUpgrade(t *testing.T) {
	t.Parallel()
	w := warehousetest.New(t)
	w.Run("admin", `CREATE USER ana; CREATE USER bo; CREATE USER etl; GRANT USAGE, SELECT, CREATE ON SCHEMA default TO users;
		CREATE TABLE people AS SELECT * FROM VALUES ('eu', 'a@x.org'), ('us', 'b@x.org') t (region, email); CREATE SECRET salt;
		CREATE TABLE copied AS SELECT *, salted_hash(email, 'salt') AS hashed FROM people;
		CREATE FUNCTION stars(v STRING) RETURN '***'; ALTER TABLE people ALTER COLUMN email SET MASK stars;
		CREATE FUNCTION european(r STRING) RETURN r = 'eu'; ALTER TABLE people SET ROW FILTER european ON (region)`)
	w.Run("etl", "CREATE TABLE rates AS SELECT 1 AS rate")
	w.Run("bo", "CREATE VIEW seen AS SELECT count(*) AS n FROM rates; CREATE OR REFRESH MATERIALIZED VIEW kept AS SELECT * FROM rates")
	asFirstReleased(t, w)

	w.Expect("ana", "SELECT region, email, length(hashed) > 9 FROM copied", "eu | *** | true")
	w.Run("etl", "DROP TABLE rates; CREATE TABLE rates AS SELECT 2 AS rate")
	w.Expect("bo", "REFRESH MATERIALIZED VIEW kept; SELECT * FROM seen, kept", "1 | 2")
	w.Run("etl", "DROP TABLE rates")
	w.Run("ana", "CREATE TABLE rates AS SELECT 3 AS rate")
	for _, sql := range []string{"SELECT * FROM seen", "REFRESH MATERIALIZED VIEW kept"} {
		w.Refuses("bo", sql, fault.PermissionDenied, "")
	}
}

func TestOpeningACurrentStateUpgradesNothing(t *testing.T) {
	t.Parallel()
	w := warehousetest.New(t)
	sure(0, sure(warehouse.Open(t.Context(), warehouse.Options{Dir: w.Dir})).Close())
	w.Expect("admin", "SELECT count(*) FROM system.access.audit WHERE action_name = 'upgrade'", "0")
}

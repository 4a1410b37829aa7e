package statements_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/catalog/securable"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/warehouse/warehousetest"
	"github.com/govd/govd/scim"
)

// BenchmarkColumnReaders lists the readers of a table that every user may read, behind a mask by group and a row
// filter by name.
func BenchmarkColumnReaders(b *testing.B) {
	among := func(users int) func() time.Duration {
		w := warehousetest.New(b)
		w.Run("admin", `CREATE GROUP hr; GRANT USAGE, SELECT ON SCHEMA default TO users;
			CREATE FUNCTION own(name STRING) RETURN name = current_user();
			CREATE FUNCTION last4(v STRING) RETURN if(is_member('hr'), v, right(v, 4));
			CREATE TABLE staff (id BIGINT, name STRING, ssn STRING MASK last4) WITH ROW FILTER own ON (name)`)
		list := func() {
			w.Expect("admin", "SELECT count(*) FROM system.access.column_readers", fmt.Sprint(3*(users+1)))
		}
		return sure(timed(list), w.DB.Update(b.Context(), func(tx *metastore.Tx) (err error) {
			for i := 0; i < users && err == nil; i++ {
				_, err = w.Directory.Create(b.Context(), tx, scim.User, fmt.Sprint("user", i))
			}
			return err
		}))
	}
	compare(b, among(20_000), among(2_000))
}

// BenchmarkListings asks about a schema of many tables, as a user with a grant on the schema. Only one table has
// files, since no other is opened.
func BenchmarkListings(b *testing.B) {
	among := func(tables int) *warehousetest.Warehouse {
		w, ctx := warehousetest.New(b), b.Context()
		w.Run("admin", "CREATE USER ana; GRANT USAGE, SELECT ON SCHEMA default TO ana; CREATE TABLE t0 (id INT, name STRING)")
		schema := sure(catalog.Child(ctx, w.DB, sure(catalog.Child(ctx, w.DB, catalog.Root(), acl.Catalog, "main")), acl.Schema, "default"))
		owner := sure(w.Directory.ByID(ctx, w.DB, w.Caller("admin").ID))
		return sure(w, w.DB.Update(ctx, func(tx *metastore.Tx) (err error) {
			for i := 1; i < tables && err == nil; i++ {
				err = securable.Create(ctx, tx, catalog.New(schema, acl.Table, fmt.Sprint("t", i)), owner)
			}
			return err
		}))
	}
	large, small := among(10_000), among(1_000)
	b.Run("columns", func(b *testing.B) {
		describe := func(w *warehousetest.Warehouse) func() time.Duration {
			return timed(func() {
				w.Expect("ana", "SELECT column_name FROM information_schema.columns WHERE table_name = 't0' ORDER BY 1", "id", "name")
			})
		}
		compare(b, describe(large), describe(small))
	})
	b.Run("show-tables", func(b *testing.B) {
		show := func(w *warehousetest.Warehouse, tables int) func() time.Duration {
			return timed(func() {
				if n := len(sure(w.Try("ana", "SHOW TABLES")).Rows); n != tables {
					b.Fatalf("%d tables", n)
				}
			})
		}
		compare(b, show(large, 10_000), show(small, 1_000))
	})
}

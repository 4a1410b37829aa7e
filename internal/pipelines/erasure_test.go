package pipelines_test

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/govd/govd/erasure"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/testenv"
	"github.com/govd/govd/internal/warehouse"
)

const people = `
	CREATE TABLE t (email STRING, city STRING, n INT) TBLPROPERTIES ('govd.erasure.history' = '%s');
	ALTER TABLE t ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email');
	INSERT INTO t VALUES ('ana@example.com', 'Oslo', 1), ('bo@example.com', 'Oslo', 10);
	CREATE STREAMING TABLE copy AS SELECT * FROM STREAM t;
	CREATE MATERIALIZED VIEW totals AS SELECT city, sum(n) AS n FROM copy GROUP BY city;
	CREATE MATERIALIZED VIEW direct AS SELECT count(*) AS n FROM t;
	CREATE MATERIALIZED VIEW listed AS SELECT email, n FROM t;
	INSERT INTO t VALUES ('ana@example.com', 'Oslo', 100), ('cy@example.com', 'Oslo', 1000)`

// The last file of t holds Ana and Cy, and no stream has read it when she is erased.
func TestErasureNeitherLosesNorDoublesOthersRows(t *testing.T) {
	for _, mode := range []string{"stand-ins", "vacuum", "keep"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			l := newLake(t)
			l.run(people, mode)
			l.erase("ana@example.com", "erased")
			l.expect("SELECT (SELECT n FROM totals), (SELECT n FROM direct), (SELECT sum(n) FROM listed), (SELECT sum(n) FROM copy)", "1010 | 2 | 1010 | 1010")
			l.run("INSERT INTO t VALUES ('di@example.com', 'Oslo', 10000)")
			for _, table := range []string{"copy", "totals", "direct"} {
				if mode, reason := l.refresh(table); mode != "incremental" || reason != "NULL" {
					t.Errorf("%s went on %s, since %s", table, mode, reason)
				}
			}
			l.expect("SELECT (SELECT n FROM totals), (SELECT n FROM direct)", "11010 | 3")
			if found := testenv.Residue(t, l.Dir, "ana@example.com"); found != "" {
				t.Error(found)
			}
		})
	}
}

func TestWhatAnErasureCouldNotRefreshFindsItsWayOn(t *testing.T) {
	for _, mode := range []string{"vacuum", "keep"} {
		t.Run(mode, func(t *testing.T) {
			t.Parallel()
			l := newLake(t)
			l.run(people+"; CREATE USER eve; GRANT USAGE, SELECT, CREATE TABLE ON SCHEMA default TO eve", mode)
			l.Run("eve", `CREATE STREAMING TABLE hers AS SELECT n FROM STREAM t WITH (ignoreDeletes); CREATE MATERIALIZED VIEW total AS SELECT sum(n) AS n FROM t`)
			l.run("INSERT INTO t VALUES ('ana@example.com', 'Oslo', 2), ('di@example.com', 'Oslo', 10000); DENY SELECT ON TABLE t TO eve")
			l.run("DELETE FROM t WHERE email LIKE 'ana%'")
			obstacles := fmt.Sprint(l.erase("ana@example.com", "partial").Obstacles)
			if !strings.Contains(obstacles, "main.default.total it may still count the person") {
				t.Error(obstacles)
			}
			l.run("REVOKE SELECT ON TABLE t FROM eve")
			l.Expect("eve", "REFRESH MATERIALIZED VIEW total; SELECT n FROM total", "11010")
			// It may hold rows that its source has deleted, so only its owner may start it anew.
			if _, err := l.Try("eve", "REFRESH STREAMING TABLE hers"); !strings.Contains(fmt.Sprint(err), "with FULL") {
				t.Errorf("a stream over purged files gave %v", err)
			}
		})
	}
}

func TestAStreamStartsAnewWhenUnreadFilesAreGone(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.run(people+"; OPTIMIZE t; ALTER TABLE t SET TBLPROPERTIES ('delta.deletedFileRetentionDuration' = 'interval 0 hours'); VACUUM t", "vacuum")
	for _, table := range []string{"copy", "totals", "direct"} {
		l.refresh(table)
	}
	l.expect("SELECT (SELECT n FROM totals), (SELECT n FROM direct), (SELECT count(*) FROM copy)", "1111 | 4 | 4")
}

func TestARestrictionHidesRowsOnlyWhileItLasts(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.run(people, "vacuum")
	l.request("RESTRICTION FOR (email = 'cy@example.com') OPTIONS (id = 'cy')", "fulfilled")
	for _, table := range []string{"copy", "listed"} {
		if mode, reason := l.refresh(table); mode != "full" || !strings.Contains(reason, "restriction") {
			t.Errorf("%s: %s, since %s", table, mode, reason)
		}
	}
	l.expect("SELECT (SELECT sum(n) FROM copy), (SELECT sum(n) FROM listed)", "111 | 111")
	l.run("ALTER REQUEST 'cy' LIFT")
	l.expect("REFRESH STREAMING TABLE copy; REFRESH MATERIALIZED VIEW listed; SELECT (SELECT sum(n) FROM copy), (SELECT sum(n) FROM listed)", "1111 | 1111")
}

func TestReloadedFilesBringNobodyBack(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.WriteFile("customers/1.csv", "id,email\n1,ana@example.com\n2,bo@example.com\n")
	l.WriteFile("customers/2.csv", "id,email\n3,cy@example.com\n")
	l.WriteFile("invoices/1.csv", "customer,address,total\n1,Rua das Amendoeiras,5\n2,Storgatan,7\n")
	l.run(`CREATE VAULT safe;
		CREATE STREAMING TABLE customers (email STRING TOKENIZED WITH safe, PRIMARY KEY (id)) AS SELECT * FROM STREAM read_files('$LANDING/customers');
		ALTER TABLE customers ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email');
		CREATE STREAMING TABLE invoices AS SELECT * FROM STREAM read_files('$LANDING/invoices');
		ALTER TABLE invoices ALTER COLUMN address SET TAGS ('pii' = 'address');
		ALTER TABLE invoices ADD FOREIGN KEY (customer) REFERENCES customers (id) ON ERASE REDACT;
		CREATE TABLE visits (customer BIGINT REFERENCES customers (id) ON ERASE DELETE, total INT);
		COPY INTO visits FROM (SELECT customer, total FROM '$LANDING/invoices')`)
	if found := testenv.Residue(t, l.Dir, "ana@example.com"); found != "" {
		t.Errorf("a raw value is stored: %s", found)
	}
	kept := fmt.Sprint(l.erase("ana@example.com", "erased").Kept)
	if !strings.Contains(kept, "customers/1.csv this source file still holds the person") || strings.Contains(kept, "2.csv") {
		t.Error(kept)
	}
	l.run(`REFRESH STREAMING TABLE customers FULL; REFRESH STREAMING TABLE invoices FULL; TRUNCATE TABLE visits;
		COPY INTO visits FROM (SELECT customer, total FROM '$LANDING/invoices') COPY_OPTIONS ('force' = 'true')`)
	l.expect("SELECT detokenize(email, 'safe') FROM customers ORDER BY id", "bo@example.com", "cy@example.com")
	l.expect("SELECT * FROM invoices ORDER BY total", "NULL | NULL | 5", "2 | Storgatan | 7")
	l.expect("SELECT * FROM visits", "2 | 7")
	if found := testenv.Residue(t, l.Dir, "ana@example.com", "Rua das Amendoeiras"); found != "" {
		t.Error(found)
	}
	// No new token was made for her on the way.
	l.erase("ana@example.com", "not_found")
}

func TestARectificationStoresNoRawValueInASealedColumn(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.run(`CREATE SECRET salt; CREATE VAULT safe;
		CREATE TABLE t (email STRING, phone STRING HASHED WITH salt, city STRING, card STRING TOKENIZED WITH safe);
		ALTER TABLE t ALTER COLUMN email SET TAGS ('subject' = 'email');
		INSERT INTO t VALUES ('ana@example.com', 'old phone', 'Oslo', 'old card');
		CREATE STREAMING TABLE copy (city STRING HASHED WITH salt) AS SELECT * FROM STREAM t;
		CREATE MATERIALIZED VIEW cities AS SELECT length(city) AS letters FROM t;
		INSERT INTO t VALUES ('ana@example.com', 'old phone', 'Oslo', 'old card')`)
	l.request("RECTIFICATION FOR (email = 'ana@example.com') SET (t.phone = 'phone of hers', t.city = 'Porto', t.card = 'card of hers')", "fulfilled")
	l.expect("SELECT DISTINCT phone = salted_hash('phone of hers', 'salt'), detokenize(card, 'safe') FROM t", "true | card of hers")
	l.expect("REFRESH STREAMING TABLE copy; SELECT count(*), bool_and(phone = salted_hash('phone of hers', 'salt') AND city = salted_hash('Porto', 'salt')) FROM copy", "2 | true")
	l.expect("SELECT DISTINCT letters FROM cities", "5")
	if found := testenv.Residue(t, l.Dir, "phone of hers", "card of hers", "old phone"); found != "" {
		t.Error(found)
	}
}

func TestAnErasureOutlastsAFullDiskInARefresh(t *testing.T) {
	t.Parallel()
	full := true
	failOnce := func(refresh erasure.Refresher) erasure.Refresher {
		return func(ctx context.Context, tables []string) (bool, map[string]error, error) {
			if !full {
				return refresh(ctx, tables)
			}
			full = false
			return false, map[string]error{"a view": fault.New(fault.Unavailable, "the disk is full")}, nil
		}
	}
	l, ctx := newLake(t, func(o *warehouse.Options) { o.Wrap.Refresher = failOnce }), t.Context()
	l.run(people, "vacuum")
	id, _, _ := strings.Cut(l.run("CREATE REQUEST ERASURE FOR (email = 'ana@example.com')")[0], " | ")
	if err := l.Erasure.Work(ctx); !fault.Is(err, fault.Unavailable) {
		t.Fatalf("the first attempt: %v", err)
	}
	sure(0, l.Erasure.Work(ctx))
	if got := sure(l.Requests.Get(ctx, l.Caller("admin"), id))[0]; got.Outcome != "erased" {
		t.Errorf("%+v", got)
	}
}

// Nothing but KEYS says that the old address and the event with none are Ana's.
func TestErasureFollowsTheKeysOfAppliedChanges(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.run(`CREATE TABLE events (id INT, email STRING, city STRING, n INT);
		ALTER TABLE events ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email');
		INSERT INTO events VALUES (1, 'old@example.com', 'Faro', 1), (1, NULL, 'Beja', 2), (1, 'ana@example.com', 'Porto', 4), (2, 'bo@example.com', 'Oslo', 1);
		CREATE STREAMING TABLE history; APPLY CHANGES INTO history FROM STREAM events KEYS (id) SEQUENCE BY n STORED AS SCD TYPE 2;
		CREATE STREAMING TABLE latest; APPLY CHANGES INTO latest FROM STREAM events KEYS (id) SEQUENCE BY n`)
	l.erase("ana@example.com", "erased")
	const cities = "SELECT city FROM history UNION ALL SELECT city FROM latest"
	l.expect(cities, "Oslo", "Oslo")
	l.run("INSERT INTO events VALUES (1, NULL, 'Late', 3), (2, 'bo@example.com', 'Oslo', 1); REFRESH STREAMING TABLE history; REFRESH STREAMING TABLE latest")
	l.expect(cities, "Oslo", "Oslo")
	l.run("REFRESH STREAMING TABLE history FULL; REFRESH STREAMING TABLE latest FULL")
	l.expect(cities, "Oslo", "Oslo")
}

func TestAFullRefreshFromAnUntaggedTableBringsNobodyBack(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.run(`CREATE TABLE customers (id INT PRIMARY KEY, email STRING);
		ALTER TABLE customers ALTER COLUMN email SET TAGS ('subject' = 'email');
		INSERT INTO customers VALUES (1, 'ana@example.com'), (2, 'bo@example.com');
		CREATE TABLE raw AS SELECT * FROM VALUES (1, 5), (1, -5), (2, 7), (2, -7) v(customer, total);
		CREATE STREAMING TABLE orders (CONSTRAINT positive EXPECT (total > 0) ON VIOLATION QUARANTINE) AS SELECT * FROM STREAM raw;
		ALTER TABLE orders ADD FOREIGN KEY (customer) REFERENCES customers (id) ON ERASE DELETE`)
	l.erase("ana@example.com", "erased")
	const totals = "SELECT total FROM orders UNION ALL SELECT total FROM orders_quarantine ORDER BY 1"
	l.expect(totals, "-7", "7")
	l.run("REFRESH STREAMING TABLE orders FULL")
	l.expect(totals, "-7", "7")
}

// Her rows were deleted before, so the erasure commits nothing that would warn the view.
func TestAViewIsNotRefreshedFromABlankedFeed(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.run(people+"; CREATE USER eve; GRANT USAGE, SELECT, CREATE TABLE ON SCHEMA default TO eve", "keep")
	l.Run("eve", "CREATE MATERIALIZED VIEW total AS SELECT sum(n) AS n FROM t")
	l.run("DENY SELECT ON TABLE t TO eve; DELETE FROM t WHERE email LIKE 'ana%'")
	l.erase("ana@example.com", "partial")
	l.run("REVOKE SELECT ON TABLE t FROM eve")
	if _, reason := l.refresh("total"); !strings.Contains(reason, "blanked") {
		t.Errorf("the reason is %s", reason)
	}
	l.Expect("eve", "SELECT n FROM total", "1010")
}

func TestACertificateNamesTheSourcesThatItDidNotSearch(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	const text = "email\nana@example.com\n"
	var zipped, columnar bytes.Buffer
	z := gzip.NewWriter(&zipped)
	sure(z.Write([]byte(text)))
	sure(0, z.Close())
	sure(0, parquet.Write(&columnar, []struct {
		Email string `parquet:"email"`
	}{{"ana@example.com"}}))
	l.WriteFile("zipped/1.csv.gz", zipped.String())
	l.WriteFile("columnar/1.parquet", columnar.String())
	l.WriteFile("elsewhere/1.csv", text)
	l.WriteFile("linked/0.csv", "email\nbo@example.com\n")
	sure(0, os.Symlink(filepath.Join(l.Landing, "elsewhere/1.csv"), filepath.Join(l.Landing, "linked/1.csv")))
	l.run(`CREATE TABLE t (email STRING); ALTER TABLE t ALTER COLUMN email SET TAGS ('subject' = 'email');
		COPY INTO t FROM '$LANDING/zipped'; COPY INTO t FROM '$LANDING/columnar'; COPY INTO t FROM '$LANDING/linked'`)
	kept := fmt.Sprint(l.erase("ana@example.com", "erased").Kept)
	for _, want := range []string{"zipped/1.csv.gz this source file still holds", "columnar/1.parquet this source file still holds", "linked some source files there"} {
		if !strings.Contains(kept, want) {
			t.Errorf("%q is not in %s", want, kept)
		}
	}
}

func TestErasureReachesTheSourceOfAppliedChanges(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.run(`CREATE TABLE events (id INT, email STRING, city STRING, n INT);
		ALTER TABLE events ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email');
		INSERT INTO events VALUES (1, 'old@example.com', 'Faro', 1), (1, NULL, 'Beja', 2), (1, 'ana@example.com', 'Porto', 4), (2, 'bo@example.com', 'Oslo', 1);
		CREATE STREAMING TABLE cleaned AS SELECT id AS who, email, city, n FROM STREAM events;
		CREATE STREAMING TABLE latest; APPLY CHANGES INTO latest FROM STREAM cleaned KEYS (who) SEQUENCE BY n`)
	l.erase("ana@example.com", "erased")
	l.expect("SELECT city FROM events UNION ALL SELECT city FROM cleaned UNION ALL SELECT city FROM latest", "Oslo", "Oslo", "Oslo")
}

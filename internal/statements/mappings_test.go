package statements_test

import (
	"testing"

	"github.com/govd/govd/internal/config"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/server"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/warehouse/warehousetest"
)

const anasRegions = "INSERT OVERWRITE regions VALUES ('ana', 0), ('ana', 1), ('bo', 0)"

func mappedSite(t *testing.T) *warehousetest.Warehouse {
	w := warehousetest.New(t)
	w.Run("admin", `CREATE USER ana; GRANT USAGE, SELECT, MODIFY ON SCHEMA default TO ana;
		CREATE TABLE regions (who STRING, region BIGINT); CREATE TABLE barred (who STRING); CREATE TABLE target (id BIGINT);
		CREATE TABLE sales AS SELECT id, id % 3 AS region FROM range(30);
		CREATE TABLE pay AS SELECT id, id % 3 AS region FROM range(30); CREATE VIEW v AS SELECT id FROM sales;
		CREATE FUNCTION mine(r BIGINT) RETURN r IN (SELECT region FROM regions WHERE who = current_user())
			AND NOT EXISTS (SELECT 1 FROM barred WHERE who = current_user());
		CREATE FUNCTION if_mine(n BIGINT, r BIGINT) RETURN CASE WHEN mine(r) THEN n END;
		ALTER TABLE sales SET ROW FILTER mine ON (region);
		ALTER TABLE pay ALTER COLUMN id SET MASK if_mine USING COLUMNS (region); `+anasRegions)
	return w
}

func TestACommitToAMappingTableStopsOnlyThoseFromWhomItHidesMore(t *testing.T) {
	t.Parallel()
	w := mappedSite(t)
	d := server.New(w.Warehouse, config.Default().Limits)
	for _, c := range []struct {
		table, change string
		want          fault.Code
	}{
		{"sales", "DELETE FROM regions WHERE who = 'ana' AND region = 1", fault.Conflict},
		{"v", "UPDATE regions SET region = 2 WHERE region = 1", fault.Conflict},
		{"pay", "DELETE FROM regions WHERE who = 'ana'", fault.Conflict},
		{"sales", "DELETE FROM regions WHERE who = 'bo'; INSERT INTO regions VALUES ('ana', 2)", ""},
		{"pay", "DELETE FROM regions WHERE who = 'bo'; INSERT INTO pay VALUES (99, 0)", ""},
		{"regions", "DELETE FROM regions", ""},
		{"sales", "INSERT INTO barred VALUES ('ana')", fault.Conflict},
	} {
		cursor := d.Open(t.Context(), server.Statement{Caller: w.Caller("ana"), Session: &statements.Session{},
			Call: statements.Call{SQL: "SELECT * FROM " + c.table}})
		if more, err := cursor.Fetch(t.Context(), &warehousetest.Result{}, 1); !more {
			t.Fatalf("%s: the first page was the last: %v", c.table, err)
		}
		w.Run("admin", c.change)
		rest := &warehousetest.Result{}
		if _, err := cursor.Fetch(t.Context(), rest, 0); codeOf(err) != c.want || (err == nil) != (len(rest.Rows) > 0) {
			t.Errorf("%s, then %s: %d more rows and %v, want %q", c.table, c.change, len(rest.Rows), err, c.want)
		}
		cursor.Close()
		w.Run("admin", anasRegions)
	}
}

func TestAWriteCommitsOnlyWhatItsMappingTablesStillShow(t *testing.T) {
	t.Parallel()
	w := mappedSite(t)
	err := runAfter(w, w.Caller("ana"), "INSERT INTO target SELECT id FROM sales", func(string) {
		w.Run("admin", "DELETE FROM regions WHERE region = 1")
	})
	if w.Expect("admin", "SELECT count(*) FROM target", "10"); err != nil {
		t.Error(err)
	}
	w.Run("ana", "INSERT INTO barred SELECT DISTINCT 'ana' FROM sales") // its own commit does not stop it
}

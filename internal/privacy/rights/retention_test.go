package rights_test

import (
	"testing"
	"time"
)

func TestRetentionPurgesATableAndItsCopies(t *testing.T) {
	for _, mode := range []string{"stand-ins", "vacuum", "keep"} {
		t.Run(mode, func(t *testing.T) {
			s := newSite(t)
			s.SQL(`ALTER TABLE orders SET TBLPROPERTIES ('govd.erasure.history' = '` + mode + `');
				ALTER TABLE orders ALTER COLUMN note SET TAGS ('pii' = 'note');
				INSERT INTO orders VALUES (30, 2, date_sub(current_date(), 30), 'last day'), (31, 2, date_sub(current_date(), 31), 'just over'), (32, 2, NULL, 'undated');
				CREATE VAULT safe; CREATE TABLE copy AS SELECT placed AS day, tokenize(note, 'safe') AS t FROM orders;
				CREATE TABLE second PARTITIONED BY (day) AS SELECT * FROM copy;
				CREATE TABLE totals AS SELECT placed, count(*) AS n FROM orders GROUP BY 1; ALTER TABLE totals SET RETENTION NONE;
				CREATE TABLE mixed AS SELECT placed FROM orders; INSERT INTO mixed VALUES (DATE'1999-01-01');
				CREATE TABLE undated AS SELECT upper(note) AS note FROM orders WHERE id = 30;
				ALTER TABLE orders SET RETENTION 30 DAYS ON placed`)
			token := s.SQL("SELECT t FROM copy WHERE day = '2019-01-01'")[0]
			s.refused("a date or a timestamp", "ALTER TABLE orders SET RETENTION 1 DAY ON note")
			s.ExpectRows("SELECT substr(table_name, 14), column_name, status FROM system.privacy.retention ORDER BY 1", "copy | day | enforced",
				"mixed | NULL | unenforceable", "orders | placed | enforced", "second | day | enforced", "totals | NULL | exempt", "undated | NULL | unenforceable")
			id := s.do("APPLY RETENTION", "erased", "main.default.undated", `"history":"`+mode+`"`)
			s.ExpectRows("SELECT id FROM orders ORDER BY 1", "11", "30", "32")
			s.ExpectRows("SELECT (SELECT count(*) FROM second), (SELECT count(*) FROM totals), (SELECT count(*) FROM mixed), (SELECT count(*) FROM lines)", "3 | 6 | 7 | 3")
			s.ExpectRows("SELECT detokenize('"+token+"', 'safe')", "NULL")
			s.ExpectRows("APPLY RETENTION")
			_, err := s.Erasure.Certificate(t.Context(), s.Caller("admin"), id)
			s.Must(err)
			s.keyless()
			s.onDisk(false, "leap day gift", "oldest of all", "just over", token)
		})
	}
}

func TestRetentionRunsByItselfAndSparesWhatIsHeld(t *testing.T) {
	s := newSite(t)
	s.SQL(`CREATE TABLE visits (PLACED TIMESTAMP); INSERT INTO visits VALUES (TIMESTAMP'2020-01-01 10:00:00'), (now());
		CREATE HOLD logs ON TABLE visits REASON 'a breach'; CREATE HOLD suit` + forAnn + ` REASON 'a suit'; ALTER SCHEMA default SET RETENTION 1 YEAR ON placed`)
	restriction := s.do("CREATE REQUEST RESTRICTION FOR (email = 'bo@example.org')", "fulfilled")
	s.ExpectRows("APPLY RETENTION")
	s.SQL("ALTER REQUEST '" + restriction + "' LIFT")
	run := func(days int, want string) {
		t.Helper()
		s.Must(s.Privacy.Maintain(t.Context(), time.Now().AddDate(0, 0, days)))
		s.Must(s.Erasure.Work(t.Context()))
		s.ExpectRows("SELECT count(*), (SELECT count(*) FROM visits) FROM orders", want)
	}
	run(0, "3 | 2")
	run(2, "2 | 2")
	s.SQL("DROP HOLD logs; DROP HOLD suit")
	run(4, "1 | 1")
	s.ExpectRows("SELECT DISTINCT outcome FROM system.privacy.requests WHERE subject_request_type = 'retention'", "erased")
}

func TestATableWithRowsOfItsOwnInheritsNoRule(t *testing.T) {
	s := newSite(t)
	s.SQL(`ALTER TABLE orders SET RETENTION 1 YEAR ON placed; ALTER TABLE people ADD COLUMN last_order DATE;
		MERGE INTO people USING (SELECT * FROM orders WHERE id = 20) o ON people.id = person WHEN MATCHED THEN UPDATE SET last_order = placed;
		CREATE TABLE copy (placed DATE); INSERT INTO copy SELECT placed FROM orders; INSERT INTO copy SELECT placed FROM orders`)
	s.do("APPLY RETENTION", "erased", "rows of its own")
	s.ExpectRows("SELECT count(*), (SELECT count(*) FROM copy) FROM people", "2 | 2")
}

package rights_test

import (
	"strings"
	"testing"
)

func TestARestrictedPersonVanishesAndComesBackUnchanged(t *testing.T) {
	s := newSite(t)
	s.SQL(`CREATE VIEW contacts AS SELECT id, email FROM people; CREATE SECRET salt; CREATE VAULT safe;
		CREATE TABLE hashed AS SELECT salted_hash(email, 'salt') AS h FROM people;
		CREATE TABLE tokens AS SELECT tokenize(email, 'safe') AS t FROM people;
		CREATE TABLE phones AS SELECT phone FROM people;
		CREATE TABLE raw (payload STRING, s STRUCT<who: STRING>);
		ALTER TABLE raw ALTER COLUMN payload.user.email SET TAGS ('subject' = 'email');
		ALTER TABLE raw ALTER COLUMN s.who SET TAGS ('subject' = 'email');
		INSERT INTO raw VALUES ('{"user": {"email": "` + ann + `"}}', NULL), ('{}', named_struct('who', upper('` + ann + `'))), ('{"user": {"email": "bo@example.org"}}', NULL);
		CREATE TABLE payments (person INT, sale INT, FOREIGN KEY (person) REFERENCES people (id) ON ERASE DELETE, FOREIGN KEY (sale) REFERENCES orders (id) ON ERASE DELETE);
		INSERT INTO payments VALUES (1, 10), (2, 10);
		UPDATE people SET street = upper(street)`)
	const everything = "SELECT * FROM people p JOIN orders o ON o.person = p.id JOIN lines ON sale = o.id ORDER BY o.id"
	before := s.SQL(everything)
	id := s.do("CREATE REQUEST RESTRICTION"+forAnn, "partial", `"in_force":true`, "main.default.phones.phone")
	s.Must(second(s.Requests.Act(t.Context(), s.Caller("admin"), id, "exclude", "phones")))
	s.ends(id, "fulfilled")

	s.SQL("CREATE TABLE copied AS SELECT * FROM people; CREATE TABLE cloned DEEP CLONE people")
	for _, source := range []string{"people", "contacts", "people VERSION AS OF 1", "table_changes('people', 0)", "copied", "cloned"} {
		s.ExpectRows("SELECT DISTINCT id FROM "+source, "2")
	}
	for _, table := range []string{"orders", "lines", "hashed", "tokens", "raw", "agents", "payments"} {
		s.ExpectRows("SELECT count(*) FROM "+table, "1")
	}
	s.ExpectRows("SELECT count(*) FROM phones", "2") // the number is Bo's too
	s.ExpectRows("SELECT CAST(street AS INT) FROM people WHERE id = 1")

	s.SQL("UPDATE people SET street = 'x' WHERE id = 1; DELETE FROM orders WHERE person = 1")
	s.refused("a restriction of processing", "TRUNCATE TABLE people", "INSERT OVERWRITE lines VALUES (1, 'x')", "DROP TABLE lines",
		"RESTORE people VERSION AS OF 0", "CREATE OR REPLACE TABLE orders AS SELECT 1 AS id", "DROP VAULT safe")
	s.SQL("TRUNCATE TABLE copied; INSERT INTO orders VALUES (12, 1, current_date(), NULL); INSERT INTO lines VALUES (12, 'figs')")
	s.ExpectRows("SELECT id FROM orders", "20")
	s.ExpectRows("SELECT item FROM lines", "oats")

	s.SQL("ALTER REQUEST '" + id + "' LIFT; DELETE FROM lines WHERE sale = 12")
	s.ExpectRows(everything, before...)
	s.keyless()
}

func TestAnObjectionBindsOnePurpose(t *testing.T) {
	s := newSite(t)
	s.SQL("CREATE SCHEMA ads; ALTER SCHEMA ads SET TAGS ('purpose' = 'research, Marketing')")
	s.refused("takes a purpose", "CREATE REQUEST OBJECTION"+forAnn)
	s.do("CREATE REQUEST OBJECTION"+forAnn+" OPTIONS (purpose = 'marketing')", "fulfilled")
	s.SQL("CREATE TABLE ads.list AS SELECT email FROM people")
	s.expectFor("MARKETING", "SELECT id FROM people", "2")
	s.expectFor("billing", "SELECT count(*) FROM people", "2")
	s.expectFor("billing", "SELECT email FROM ads.list", "bo@example.org")
	s.SQL("CREATE USER owner; GRANT USAGE, MANAGE ON SCHEMA ads TO owner")
	if _, err := s.Try("owner", "ALTER SCHEMA ads UNSET TAGS ('purpose')"); err == nil {
		t.Error("an owner took a schema out from under an objection")
	}
}

func TestARestrictionFollowsKeysOfEveryType(t *testing.T) {
	s := newSite(t)
	s.SQL(`CREATE TABLE cards AS SELECT id, CAST(id AS DECIMAL(9, 2)) AS a, id * 1e10 AS b, unhex('ff0' || id) AS c, timestamp_millis(id * 120) AS d FROM people;
		CREATE TABLE nested AS SELECT named_struct('n', CAST(n AS DECIMAL(9, 2))) AS s FROM VALUES (41), (42) AS t (n);
		ALTER TABLE nested ALTER COLUMN s.n SET TAGS ('subject' = 'member')`)
	for _, key := range []string{"a", "b", "c", "d"} {
		s.SQL(strings.ReplaceAll("CREATE TABLE by_$ AS SELECT $ FROM cards; ALTER TABLE by_$ ADD FOREIGN KEY ($) REFERENCES cards ($) ON ERASE DELETE", "$", key))
	}
	s.do("CREATE REQUEST RESTRICTION FOR (email = '"+ann+"', member = '42')", "fulfilled")
	for _, table := range []string{"by_a", "by_b", "by_c", "by_d", "nested"} {
		s.ExpectRows("SELECT count(*) FROM "+table, "1")
	}
}

func TestARestrictionSaysWhatItCannotHide(t *testing.T) {
	s := newSite(t)
	s.SQL(`CREATE TABLE cut TBLPROPERTIES ('delta.columnMapping.mode' = 'name') AS SELECT email, street FROM people; ALTER TABLE cut DROP COLUMN email;
		CREATE TABLE keyed TBLPROPERTIES ('delta.columnMapping.mode' = 'name') AS SELECT id, email FROM people; ALTER TABLE keyed DROP COLUMN email`)
	token := s.SQL("CREATE VAULT safe FORMAT integer; SELECT tokenize('" + ann + "', 'safe')")[0]
	s.SQL("CREATE TABLE app AS SELECT " + token + " AS who; ALTER TABLE app ALTER COLUMN who SET TAGS ('subject' = 'email')")
	s.do("CREATE REQUEST RESTRICTION"+forAnn, "partial", `"place":"main.default.cut"`, "dropped column", `!"place":"main.default.keyed"`, "main.default.app.who")
	s.ExpectRows("SELECT id FROM keyed", "2")
}

func TestARestrictionOutlastsTheErasureOfSomeOfItsIdentities(t *testing.T) {
	s := newSite(t)
	s.SQL("CREATE TABLE club AS SELECT 'm-42' AS member; ALTER TABLE club ALTER COLUMN member SET TAGS ('subject' = 'member')")
	const both = " FOR (email = '" + ann + "', member = 'm-42')"
	restriction := s.do("CREATE REQUEST RESTRICTION"+both, "fulfilled")
	s.do("CREATE REQUEST ERASURE"+forAnn, "erased", restriction, "stays in force")
	s.ExpectRows("SELECT * FROM club")
	s.do("CREATE REQUEST ERASURE"+both, "erased", "!stays in force")
	s.keyless()
}

func TestAMergeDoesNotInsertARestrictedPersonAgain(t *testing.T) {
	s := newSite(t)
	s.SQL("CREATE TABLE visits (n BIGINT, email STRING, city STRING); ALTER TABLE visits ALTER COLUMN email SET TAGS ('subject' = 'email')")
	merge := func(on, rows string) string {
		return "MERGE INTO visits t USING (SELECT * FROM VALUES " + rows + " v(n, email, city)) s ON " + on +
			" WHEN MATCHED THEN UPDATE SET * WHEN NOT MATCHED THEN INSERT *"
	}
	s.SQL(merge("t.n = s.n", "(1, '"+ann+"', 'Faro'), (2, 'bo@example.org', 'Oslo')"))
	id := s.do("CREATE REQUEST RESTRICTION"+forAnn, "fulfilled")
	for range 2 {
		s.SQL(merge("t.n = s.n", "(1, '"+ann+"', 'Beja'), (2, 'bo@example.org', 'Bodø'), (3, '"+ann+"', 'Porto')"))
		s.SQL(merge("lower(t.email) = lower(s.email)", "(4, upper('"+ann+"'), 'Braga')"))
	}
	// Neither the counts nor the version say whether a guess at a hidden value was right.
	for _, guess := range []string{"Faro", "Evora"} {
		before := len(s.SQL("DESCRIBE HISTORY visits"))
		s.ExpectRows(merge("t.n = s.n AND t.city = s.city", "(1, '"+ann+"', '"+guess+"')"), "1 | 0 | 0 | 1")
		if len(s.SQL("DESCRIBE HISTORY visits")) != before+1 {
			t.Error("no commit for " + guess)
		}
	}
	// A row that is not hers is inserted, whatever is hidden.
	s.SQL(merge("t.n = s.n", "(1, 'cy@example.org', 'Cork')"))
	s.SQL("ALTER REQUEST '" + id + "' LIFT")
	s.ExpectRows("SELECT n, city FROM visits ORDER BY 1, 2", "1 | Cork", "1 | Evora", "1 | Faro", "2 | Bodø", "3 | Porto")
}

func TestAConstraintTellsNothingOfHiddenRows(t *testing.T) {
	s := newSite(t)
	s.do("CREATE REQUEST RESTRICTION"+forAnn, "fulfilled")
	s.refused("a restriction of processing hides", "ALTER TABLE people ADD CONSTRAINT c CHECK (street NOT LIKE 'Z%')",
		"ALTER TABLE people ADD CONSTRAINT c CHECK (street NOT LIKE 'Y%')", "ALTER TABLE orders ALTER COLUMN note SET NOT NULL")
	s.SQL("ALTER TABLE agents ADD CONSTRAINT c CHECK (id > 0)")
}

func TestAnErasureUncoversNoRowThatItKeeps(t *testing.T) {
	s := newSite(t)
	id := s.do("CREATE REQUEST RESTRICTION"+forAnn, "fulfilled")
	s.do("CREATE REQUEST ERASURE"+forAnn, "erased", "by their keys alone")
	s.ExpectRows("SELECT item FROM lines", "oats")
	record, err := s.Requests.Store.SubjectRecord(t.Context(), s.DB, id)
	if s.Must(err); len(record.Given)+len(record.Person.Identifiers)+len(record.Person.Identities) > 0 {
		t.Error("the restriction still knows who she is")
	}
	s.SQL("ALTER REQUEST '" + id + "' LIFT")
	s.ExpectRows("SELECT count(*) FROM lines", "3")
}

func TestARestrictionOfNobodyIsNotFulfilled(t *testing.T) {
	s := newSite(t)
	s.do("CREATE REQUEST RESTRICTION FOR (email = 'later@example.org')", "not_found", `"in_force":true`)
	s.SQL("INSERT INTO people VALUES (3, 'later@example.org', NULL, NULL, NULL); INSERT INTO orders VALUES (30, 3, NULL, NULL)")
	s.ExpectRows("SELECT count(*) FROM orders", "3")
}

func TestARestrictionHidesNoNewcomerWithHerPhone(t *testing.T) {
	s := newSite(t)
	s.SQL("UPDATE people SET phone = '+44 20 7946 0951' WHERE id = 1; DELETE FROM orders")
	s.do("CREATE REQUEST RESTRICTION"+forAnn, "fulfilled")
	s.SQL("INSERT INTO people VALUES (3, 'cy@example.org', '020 7946 0951', NULL, NULL)")
	s.ExpectRows("SELECT id FROM people ORDER BY 1", "2", "3")
}

package erasure_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Each case starts from s.people, and ends with Zoë erased and no trace of her.
func TestWhatLeadsToAPerson(t *testing.T) {
	for _, c := range []struct {
		name, setup, query string
		want, gone         []string
	}{
		{name: "an address that she has changed",
			setup: "UPDATE s.people SET email = 'new.zoe@example.org' WHERE id = 1",
			query: "SELECT id FROM s.people ORDER BY 1", want: []string{"2", "3"}, gone: []string{"new.zoe@"}},
		{name: "children of a row deleted earlier",
			setup: `CREATE TABLE s.orders (person INT, note STRING, FOREIGN KEY (person) REFERENCES s.people ON ERASE DELETE);
				INSERT INTO s.orders VALUES (1, 'her secret order'), (2, 'b'); DELETE FROM s.people WHERE id = 1`,
			query: "SELECT * FROM s.orders", want: []string{"2 | b"}, gone: []string{"her secret order"}},
		{name: "a composite key",
			setup: `CREATE TABLE s.cards (person INT, shop STRING, n INT, FOREIGN KEY (person) REFERENCES s.people ON ERASE DELETE);
				CREATE TABLE s.stamps (shop STRING, n INT, FOREIGN KEY (shop, n) REFERENCES s.cards (shop, n) ON ERASE DELETE);
				INSERT INTO s.cards VALUES (1, 'a', 1), (2, 'a', 2), (3, 'b', 1); INSERT INTO s.stamps VALUES ('a', 1), ('a', 2), ('b', 1)`,
			query: "SELECT * FROM s.stamps ORDER BY 1, 2", want: []string{"a | 2", "b | 1"}},
		{name: "a cycle of keys",
			setup: `CREATE TABLE s.posts (id INT PRIMARY KEY, author INT, parent INT);
				ALTER TABLE s.posts ADD FOREIGN KEY (author) REFERENCES s.people ON ERASE DELETE;
				ALTER TABLE s.posts ADD FOREIGN KEY (parent) REFERENCES s.posts ON ERASE DELETE;
				INSERT INTO s.posts VALUES (10, 1, 12), (11, NULL, 10), (12, NULL, 11), (13, 2, 10), (14, NULL, 13)`,
			query: "SELECT * FROM s.posts ORDER BY 1", want: []string{"13 | 2 | NULL", "14 | NULL | 13"}},
		{name: "a nested field",
			setup: `CREATE TABLE s.n (id INT, who STRUCT<contact: STRUCT<email: STRING>, city: STRING>);
				ALTER TABLE s.n ALTER COLUMN who.contact.email SET TAGS ('subject' = 'email');
				INSERT INTO s.n SELECT id + 10, named_struct('contact', named_struct('email', upper(email) || ''), 'city', 'x') FROM s.people`,
			query: "SELECT id FROM s.n ORDER BY 1", want: []string{"12", "13"}},
		{name: "a path in raw JSON",
			setup: `CREATE TABLE s.raw (n INT, body STRING); ALTER TABLE s.raw ALTER COLUMN body.user.email SET TAGS ('subject' = 'email');
				INSERT INTO s.raw VALUES (1, '{"user": {"email": "ZO\\u00cb.quillfeather.vandersloot@example.org"}}'), (2, '{"user": {"email": "bo@example.org"}}'), (3, 'not JSON')`,
			query: "SELECT n FROM s.raw ORDER BY 1", want: []string{"2", "3"}},
		{name: "a redacted field of a struct",
			setup: `CREATE TABLE s.parcels (person INT, label STRUCT<street: STRING, kg: INT>, FOREIGN KEY (person) REFERENCES s.people ON ERASE REDACT);
				ALTER TABLE s.parcels ALTER COLUMN label.street SET TAGS ('pii' = 'address');
				INSERT INTO s.parcels VALUES (1, named_struct('street', '` + zoeStreet + `', 'kg', 4)), (2, named_struct('street', 'Birch Lane 2', 'kg', 5))`,
			query: "SELECT person, label.street, label.kg FROM s.parcels ORDER BY 3", want: []string{"NULL | NULL | 4", "2 | Birch Lane 2 | 5"}},
		{name: "renames, a clone and a merge",
			setup: `CREATE TABLE s.a TBLPROPERTIES ('delta.columnMapping.mode' = 'name') AS SELECT lower(trim(email)) AS e, street FROM s.people;
				ALTER TABLE s.a RENAME COLUMN e TO mail; ALTER TABLE s.a RENAME TO s.b; CREATE TABLE s.c DEEP CLONE s.b;
				CREATE TABLE s.d (m STRING, st STRING); MERGE INTO s.d USING s.c ON m = mail WHEN NOT MATCHED THEN INSERT (m, st) VALUES (mail, street)`,
			query: "SELECT m FROM s.d ORDER BY 1", want: []string{"bo@example.org", "cy@example.org"}},
		{name: "a copy with only her key",
			setup: "CREATE TABLE s.streets AS SELECT id, upper(street) AS street FROM s.people",
			query: "SELECT id FROM s.streets ORDER BY 1", want: []string{"2", "3"}},
		{name: "a hash of a token, through a view",
			setup: `CREATE SECRET s.salt; CREATE VAULT s.v; CREATE VIEW s.safe AS SELECT tokenize(email, 's.v') AS t, street FROM s.people;
				CREATE TABLE s.h AS SELECT salted_hash(t, 's.salt') AS h, street FROM s.safe`,
			query: "SELECT street FROM s.h ORDER BY 1", want: []string{"Birch Lane 2", "Cedar Row 3"}},
		{name: "a dropped table whose files remain",
			setup: "CREATE TABLE s.old LOCATION '$LANDING/old' AS SELECT * FROM s.people; DROP TABLE s.old",
			query: "CREATE TABLE s.again LOCATION '$LANDING/old'; SELECT id FROM s.again ORDER BY 1", want: []string{"2", "3"}},
		{name: "a row that is also someone else's",
			setup: `CREATE TABLE s.mail (sender STRING, recipient STRING);
				ALTER TABLE s.mail ALTER COLUMN sender SET TAGS ('subject' = 'email'); ALTER TABLE s.mail ALTER COLUMN recipient SET TAGS ('subject' = 'email');
				INSERT INTO s.mail VALUES ('` + zoe + `', 'bo@example.org'), ('cy@example.org', '` + zoe + `'), ('` + zoe + `', '` + zoe + `')`,
			query: "SELECT * FROM s.mail ORDER BY 1", want: []string{"NULL | bo@example.org", "cy@example.org | NULL"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			everyMode(t, func(t *testing.T, mode string) {
				s := newSite(t).people()
				s.SQL(strings.ReplaceAll(c.setup, "$LANDING", s.Landing))
				for _, table := range s.SQL("SELECT table_name FROM information_schema.tables WHERE table_schema = 's' AND table_type <> 'VIEW'") {
					s.SQL("ALTER TABLE s." + table + " SET TBLPROPERTIES (" + history(mode) + ")")
				}
				s.erase(" " + strings.ToUpper(zoe))
				s.ExpectRows(strings.ReplaceAll(c.query, "$LANDING", s.Landing), c.want...)
				s.clean(append(c.gone, zoe, zoeStreet)...)
			})
		})
	}
}

func TestSeveralIdentitiesAreOnePerson(t *testing.T) {
	s := newSite(t).people()
	s.SQL(`CREATE TABLE s.calls (phone STRING, minutes INT); ALTER TABLE s.calls ALTER COLUMN phone SET TAGS ('subject' = 'phone');
		INSERT INTO s.calls VALUES ('+1 (403) 262-3443', 1), ('+1 403 262 3444', 2)`)
	s.mentions(s.plan(zoe).Kept, "main.s.calls", "the request gave none")
	s.erase(zoe, "phone=+14032623443")
	s.ExpectRows("SELECT minutes FROM s.calls", "2")
}

func TestAnAddressThatEndsLikeHersStays(t *testing.T) {
	s := newSite(t).people()
	s.SQL("INSERT INTO s.people VALUES (4, 'al@example.com', 'A'), (5, 'sal@example.com', 'B'), (6, 'al@example.com.au', 'C')")
	s.erase("al@example.com")
	s.ExpectRows("SELECT id FROM s.people WHERE id > 3 ORDER BY 1", "5", "6")
}

func TestNoMatchIsNotFound(t *testing.T) {
	s := newSite(t).people()
	version := s.version("s.people")
	if r := s.ends(s.file("nobody@example.org"), "not_found"); r.HoldsIdentities || s.version("s.people") != version {
		t.Error(show(r))
	}
}

// Each case ends partial, names the place, and ends erased once its remedy is applied.
func TestWhatMakesAnErasurePartial(t *testing.T) {
	for _, c := range []struct{ name, setup, place, cause, remedy string }{
		{"free text", "CREATE TABLE s.tickets AS SELECT 1 AS n, 'Call " + zoe + ", please' AS body", "main.s.tickets.body", "mentions the person",
			"UPDATE s.tickets SET body = 'Call her'"},
		{"an unkeyed hash", "CREATE TABLE s.ads AS SELECT sha2('" + zoe + "', 256) AS h", "main.s.ads.h", "mentions the person", "DELETE FROM s.ads"},
		{"no link", "CREATE TABLE s.streets AS SELECT street FROM s.people WHERE id = 2", "main.s.streets.street", "nothing links",
			"ALTER TABLE s.streets ALTER COLUMN street SET TAGS ('erasure_exempt' = 'only delivery routes')"},
		{"a view's text", "CREATE VIEW s.vip AS SELECT id FROM s.people WHERE email = '" + zoe + "'", "main.s.vip", "definition", "DROP VIEW s.vip"},
		{"a NOT NULL key", `CREATE TABLE s.bills (person INT NOT NULL, FOREIGN KEY (person) REFERENCES s.people ON ERASE REDACT); INSERT INTO s.bills VALUES (1)`,
			"main.s.bills", "NOT NULL", "ALTER TABLE s.bills ALTER COLUMN person DROP NOT NULL"},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newSite(t).people()
			s.SQL(c.setup)
			s.mentions(s.plan(zoe).Obstacles, c.place, c.cause)
			r := s.ends(s.file(zoe), "partial")
			s.mentions(r.Report.Obstacles, c.place, c.cause, "remedy")
			s.ExpectRows("SELECT count(*) FROM s.people", "2")
			s.SQL(c.remedy)
			_, err := s.Requests.Act(t.Context(), s.Caller("admin"), r.ID, "retry", "")
			s.Must(err)
			if s.ends(r.ID, "erased").HoldsIdentities {
				t.Error("the request still holds her identities")
			}
			s.clean(zoe, zoeStreet)
		})
	}
}

func TestAnUnreadableFileMakesItPartial(t *testing.T) {
	for name, content := range map[string]string{"torn.parquet": "PAR1 and no more", "copy.zip": "PK\x03\x04...."} {
		s := newSite(t).people()
		s.Must(os.WriteFile(filepath.Join(s.location("s.people"), name), []byte(content), 0o600))
		s.mentions(s.ends(s.file(zoe), "partial").Report.Obstacles, name, "cannot be read")
	}
}

func TestFindSweepsWhatNobodyTagged(t *testing.T) {
	s := newSite(t).people()
	s.SQL("CREATE TABLE s.notes AS SELECT array('mail " + zoe + "') AS lines; DELETE FROM s.people WHERE id = 1")
	found, err := s.Erasure.Find(t.Context(), s.Caller("admin"), filing(zoe).Identities)
	s.Must(err)
	s.mentions(found, "main.s.notes.lines", "latest version", "main.s.people.email", "older files")
}

func TestCoverageSaysWhatErasureCanReach(t *testing.T) {
	s := newSite(t).people()
	s.SQL(`CREATE TABLE s.a AS SELECT street FROM s.people; CREATE TABLE s.b AS SELECT street FROM s.people;
		ALTER TABLE s.b ALTER COLUMN street SET TAGS ('erasure_exempt' = 'routes')`)
	s.ExpectRows("SELECT table_name, column_name, status FROM system.privacy.coverage ORDER BY 1, 2",
		"main.s.a | street | unreachable", "main.s.b | street | exempt", "main.s.people | email | reachable", "main.s.people | street | reachable")
}

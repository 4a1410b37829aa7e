package rights_test

import (
	"fmt"
	"testing"
)

const vacuumable = " SET TBLPROPERTIES ('delta.deletedFileRetentionDuration' = 'interval 0 hours')"

func TestAHeldTableKeepsItsRowsAndTokens(t *testing.T) {
	s := newSite(t)
	s.SQL(`CREATE VAULT safe; CREATE TABLE tokens AS SELECT tokenize(email, 'safe') AS t FROM people; ALTER TABLE orders` + vacuumable + `;
		CREATE HOLD tax ON TABLE orders REASON 'an audit'; CREATE HOLD mail ON TABLE tokens REASON 'a claim'`)
	s.refused("the legal hold tax", "VACUUM orders", "DROP TABLE orders", "TRUNCATE TABLE orders")
	s.refused("the legal hold mail", "DROP VAULT safe")
	s.ExpectRows("SELECT name, table_name, reason FROM system.privacy.holds", "mail | main.default.tokens | a claim", "tax | main.default.orders | an audit")
	id := s.do("CREATE REQUEST ERASURE"+forAnn, "partial", "the legal hold tax", "!an audit")
	s.ExpectRows("SELECT (SELECT count(*) FROM people), count(*) FROM orders", "1 | 3")
	s.SQL("DROP HOLD tax")
	s.ends(id, "partial", "!hold tax", "hold mail")
	s.ExpectRows("SELECT detokenize(t, 'safe') FROM tokens ORDER BY 1", ann, "bo@example.org")
	s.SQL("DROP HOLD mail")
	s.ends(id, "erased", `"vault_entries":1`)
	s.keyless()
	s.onDisk(false, ann, "leap day gift")
}

func TestAHeldPersonIsKeptWhileOthersAreErased(t *testing.T) {
	s := newSite(t)
	s.SQL("ALTER TABLE orders" + vacuumable + "; INSERT INTO people VALUES (3, 'cy@example.org', NULL, NULL, NULL); OPTIMIZE people")
	s.refused("must not identify", "CREATE HOLD `"+ann+"`"+forAnn+" REASON 'x'")
	s.SQL("CREATE HOLD suit" + forAnn + " REASON 'a suit'")
	hers, his := s.file("CREATE REQUEST ERASURE"+forAnn), s.file("CREATE REQUEST ERASURE FOR (email = 'cy@example.org')")
	s.ends(hers, "partial", "the legal hold suit")
	s.ends(his, "erased")
	s.ExpectRows("SELECT id FROM people ORDER BY 1", "1", "2")
	s.refused("the legal hold suit", "DROP TABLE lines")

	// Her deleted order is now in an old file alone, beside Bo's, and that file would get no stand-in.
	s.SQL("ALTER TABLE orders SET TBLPROPERTIES ('govd.erasure.history' = 'vacuum')")
	s.SQL("DELETE FROM orders WHERE id = 10; VACUUM orders")
	bo := s.do("CREATE REQUEST ERASURE FOR (email = 'bo@example.org')", "partial", "the legal hold suit")
	s.ExpectRows("SELECT note FROM orders VERSION AS OF 1 WHERE id = 10", "leap day gift")
	s.SQL("DROP HOLD suit")
	s.ends(hers, "erased")
	s.ends(bo, "erased")
	s.keyless()
	s.onDisk(false, ann, "leap day gift", "oldest of all")
}

func TestAHoldSaysWhatItCovers(t *testing.T) {
	s := newSite(t)
	s.SQL(`CREATE TABLE cards (email STRING, mobile STRING); INSERT INTO cards VALUES ('` + ann + `', '07700 900123');
		ALTER TABLE cards ALTER COLUMN email SET TAGS ('subject' = 'email'); ALTER TABLE cards ALTER COLUMN mobile SET TAGS ('pii' = 'phone')`)
	s.ExpectRows("CREATE HOLD typo FOR (email = 'ann.quilfeather@example.org') REASON 'x'", "typo | covers_nobody | 0 | 0 | 0")
	s.ExpectRows("CREATE HOLD tax ON TABLE agents REASON 'x'", "tax | in_force | 1 | NULL | 1")
	s.ExpectRows("CREATE HOLD suit FOR (phone = '+447700900123') REASON 'a secret inquiry'", "suit | in_force | 6 | 0 | 4")
	s.ExpectRows("SELECT name, status, rows_covered FROM system.privacy.holds", "suit | in_force | 6", "tax | in_force | 1", "typo | covers_nobody | 0")
	id := s.do("CREATE REQUEST ERASURE"+forAnn, "partial", "the legal hold suit", `"rows_held":2`)
	signed, err := s.Erasure.Certificate(t.Context(), s.Caller("admin"), id)
	s.Must(err)
	s.has(string(signed), "the legal hold suit", "!secret inquiry")
}

func TestHeldRowsStayReadable(t *testing.T) {
	const forgetful = " SET TBLPROPERTIES ('delta.deletedFileRetentionDuration' = 'interval 0 hours', " +
		"'delta.logRetentionDuration' = 'interval 0 seconds', 'delta.checkpointInterval' = '1')"
	for name, on := range map[string][2]string{"a table": {" ON TABLE orders", " ON TABLE notes"}, "a person": {forAnn, forAnn}} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			// Her order shares its last version with a file that has nothing of hers.
			s.SQL(`INSERT INTO orders VALUES (21, 2, NULL, 'apart'); CREATE MATERIALIZED VIEW notes AS SELECT id, person, note FROM orders;
				CREATE HOLD a` + on[0] + ` REASON 'x'; CREATE HOLD b` + on[1] + ` REASON 'x'`)
			version := len(s.SQL("DESCRIBE HISTORY notes")) - 1
			s.SQL("DELETE FROM orders; ALTER TABLE orders" + forgetful + "; ALTER TABLE notes" + forgetful)
			churn := func() {
				for range 3 {
					s.SQL("INSERT INTO orders VALUES (22, 2, NULL, NULL); REFRESH MATERIALIZED VIEW notes")
					_, _ = s.Try("admin", "VACUUM orders") // which a hold on the table refuses
					_, _ = s.Try("admin", "VACUUM notes")
				}
			}
			churn()
			s.ExpectRows("SELECT count(*), min(note) FROM orders VERSION AS OF 2", "4 | =1+cmd|x")
			s.ExpectRows(fmt.Sprint("SELECT count(*), min(note) FROM notes VERSION AS OF ", version), "4 | =1+cmd|x")
			s.SQL("DROP HOLD a; DROP HOLD b")
			churn()
			s.refused("version", "SELECT * FROM orders VERSION AS OF 2")
		})
	}
}

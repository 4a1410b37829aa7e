package rights_test

import (
	"testing"
	"time"
)

func TestARequestToKnowWithholdsIDsAndAccountNumbers(t *testing.T) {
	s := newSite(t)
	s.SQL(`CREATE TABLE secrets (email STRING, ssn BIGINT, pay STRUCT<card: STRING, brand: STRING>, raw STRING, passport STRING, note STRING);
		ALTER TABLE secrets ALTER COLUMN email SET TAGS ('subject' = 'email'); ALTER TABLE secrets ALTER COLUMN ssn SET TAGS ('pii' = 'national_id');
		ALTER TABLE secrets ALTER COLUMN pay.card SET TAGS ('pii' = 'credit_card'); ALTER TABLE secrets ALTER COLUMN raw.iban SET TAGS ('pii' = 'iban');
		ALTER TABLE secrets ALTER COLUMN passport SET TAGS ('pii' = 'passport_number');
		INSERT INTO secrets VALUES ('` + ann + `', 219099999, named_struct('card', '4111111111111111', 'brand', 'Visa'),
			'{"iban": "DE89370400440532013000", "bank": "Nordbank"}', 'X1234567', 'gave 219-09-9999, then 5555 5555 5555 4444, by phone');
		CREATE TABLE copied AS SELECT email, ssn FROM secrets; UPDATE secrets SET pay.card = '4012888888881881'`)
	files := s.archive(s.do("CREATE REQUEST ACCESS"+forAnn+" OPTIONS (regulation = 'ccpa')", "fulfilled"))
	s.has(files[""], "Visa", "Nordbank", "by phone", "!219099999", "!219-09-9999", "!41111111", "!40128888", "!DE8937", "!X1234567", "!5555 4444")
	s.has(files["index.html"], "credit_card, iban, national_id, passport_number")
	s.has(s.archive(s.do("CREATE REQUEST ACCESS"+forAnn, "fulfilled"))[""], "219099999", "4111111111111111", "DE8937", "X1234567")
}

func TestAccessCoversRowsThatOnlyOldVersionsHold(t *testing.T) {
	s := newSite(t)
	s.SQL("UPDATE people SET street = 'New Street 1' WHERE id = 1; UPDATE people SET street = 'Elm Row' WHERE id = 2; DELETE FROM orders WHERE id = 10")
	files := s.archive(s.do("CREATE REQUEST ACCESS"+forAnn, "fulfilled"))
	s.has(files["earlier/main.default.people.json"], annStreet, "!New Street", "!Birch", "!Elm")
	s.has(files["earlier/main.default.orders.csv"], "id,person,placed,note\r\n10,1,2020-02-29,leap day gift\r\n", "!cmd")
	s.SQL("DELETE FROM lines; DELETE FROM orders; DELETE FROM people")
	s.has(s.archive(s.do("CREATE REQUEST ACCESS"+forAnn, "fulfilled", `"rows_old":2`))[""], "New Street 1", "tea", "!oats")
}

func TestDeadlinesGoByTheLawAndTheZoneOfReceipt(t *testing.T) {
	s := newSite(t)
	for _, c := range []struct{ kind, options, due string }{
		{"OBJECTION", "received = '2026-01-30', purpose = 'sale'", "2026-02-20"}, // a Friday
		{"RESTRICTION", "received = '2026-01-31'", "2026-02-20"},
		{"ERASURE", "received = '2026-01-31T17:00:00-08:00'", "2026-03-17"},
		{"ERASURE", "received = '2026-02-01T01:00:00+09:00'", "2026-03-18"},
	} {
		id := s.file("CREATE REQUEST " + c.kind + forAnn + " OPTIONS (regulation = 'ccpa', await_approval = 'true', " + c.options + ")")
		s.ExpectRows("SELECT due_date FROM system.privacy.requests WHERE subject_request_id = '"+id+"'", c.due)
	}
	// The third is overdue only once 17 March has ended in California.
	for at, want := range map[string]int64{"2026-03-18T07:59:00Z": 2, "2026-03-18T08:00:00Z": 3} {
		now, _ := time.Parse(time.RFC3339, at)
		if _, overdue, err := s.Requests.Workload(t.Context(), now); err != nil || overdue != want {
			t.Errorf("%d are overdue at %s: %v", overdue, at, err)
		}
	}
	id := s.file("CREATE REQUEST RESTRICTION" + forAnn + " OPTIONS (regulation = 'ccpa')")
	s.refused("no extension", "ALTER REQUEST '"+id+"' EXTEND REASON 'busy'")
}

func TestABlankCorrectionIsRefused(t *testing.T) {
	s := newSite(t)
	for _, blank := range []string{"", " \t", "\u200b"} {
		s.refused("is blank", "CREATE REQUEST RECTIFICATION"+forAnn+" SET (people.street = '"+blank+"')")
	}
	s.do("CREATE REQUEST RECTIFICATION"+forAnn+" SET (people.street = NULL)", "fulfilled")
}

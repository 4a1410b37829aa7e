package erasure_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/privacy/requests"
)

// table makes one in the schema s. In its columns, "!type" tags a subject and "?type" only `pii`.
func (s site) table(name, columns, rows string) {
	s.T.Helper()
	var plain, tags []string
	for column := range strings.SplitSeq(columns, ", ") {
		if i := strings.IndexAny(column, "!?"); i >= 0 {
			tags = append(tags, name+"."+strings.Fields(column)[0]+"="+strings.TrimPrefix(column[i:], "?"))
			column = column[:i]
		}
		plain = append(plain, column)
	}
	s.SQL(fmt.Sprintf("CREATE TABLE s.%s (%s)", name, strings.Join(plain, ", ")))
	s.tag(strings.Join(tags, " "))
	s.SQL(fmt.Sprintf("INSERT INTO s.%s VALUES %s", name, rows))
}

func (s site) steer(id, verb, text string) {
	s.T.Helper()
	s.Must(second(s.Requests.Act(s.T.Context(), s.Caller("admin"), id, verb, text)))
}

// waits works on a request, which must then await approval.
func (s site) waits(id string, reason string) requests.Request {
	s.T.Helper()
	s.work()
	r := s.requests(id)[0]
	if !r.AwaitsApproval() || !strings.Contains(r.Report.Approval, reason) {
		s.T.Fatalf("want it to wait, since %q: %s", reason, show(r))
	}
	return r
}

const (
	kai, bo, mia, uta = "kai@example.org", "bo@example.org", "mia@example.org", "uta@example.org"

	customers = "id INT PRIMARY KEY, email STRING !email, phone STRING !phone"
	// Mia and Uta share a phone.
	household = "(1, '" + kai + "', '+44 20 7946 0951'), (2, '" + bo + "', '+44 20 7946 0952'), " +
		"(3, '" + mia + "', '+44 20 7946 0953'), (4, '" + uta + "', '020 7946 0953')"
	calls = "n INT, phone STRING !phone"
)

// In each case the column n numbers the rows of the table t. left are those that must stay.
func TestWhoThePersonIs(t *testing.T) {
	type table struct{ name, columns, rows string }
	people := table{"c", customers, household}
	for _, c := range []struct {
		name         string
		tables       []table
		then         string
		ask          []string
		outcome, why string
		left         string
	}{
		{name: "her phone, in any spelling", ask: []string{kai}, outcome: "erased", left: "3",
			tables: []table{people, {"t", calls, "(1, '020 7946 0951'), (2, '+442079460951'), (3, '020 7946 0952')"}}},
		{name: "a chain of identities", ask: []string{"phone=020 7946 0951"}, outcome: "erased", left: "3",
			tables: []table{people, {"logins", "email STRING !email, cid BIGINT !customer_id", "('KAI@example.org', 1001), ('" + bo + "', 1002)"},
				{"devices", "cid STRING !customer_id, device STRING !device_id", "('1001.0', 'a1'), ('1001.0', 'a2'), ('1002.0', 'b1')"},
				{"t", "n INT, device STRING !device_id", "(1, 'a1'), (2, 'a2'), (3, 'b1')"}}},
		{name: "an earlier address", ask: []string{"new@example.org"}, outcome: "erased", left: "2",
			tables: []table{people, {"t", "n INT, email STRING !email", "(1, '" + kai + "'), (2, '" + bo + "')"}},
			then:   "UPDATE s.c SET email = 'new@example.org' WHERE id = 1"},
		{name: "a later address", ask: []string{kai}, outcome: "erased", left: "2",
			tables: []table{people, {"t", "n INT, email STRING !email", "(1, 'new@example.org'), (2, '" + bo + "')"}},
			then:   "UPDATE s.c SET email = 'new@example.org' WHERE id = 1"},
		{name: "events with keys of their own", ask: []string{kai}, outcome: "erased", left: "3",
			tables: []table{people, {"t", "n INT PRIMARY KEY, phone STRING !phone", "(1, '02079460951'), (2, '02079460951'), (3, '02079460952')"}}},
		{name: "two phones of one person's", ask: []string{kai}, outcome: "erased", left: "3",
			tables: []table{{"c", "email STRING !email, home_phone STRING !phone, mobile STRING !phone", "('" + kai + "', '020 7946 0951', '07700 900123')"},
				{"t", calls, "(1, '+442079460951'), (2, '+447700900123'), (3, '+447700900124')"}}},
		{name: "a household's phone that reaches nothing more", ask: []string{mia}, outcome: "erased", why: "someone else's too", left: "1 2 4",
			tables: []table{{"t", strings.Replace(customers, "id", "n", 1), household}}},
		{name: "a household's phone that reaches calls", ask: []string{mia}, outcome: "partial", why: "request include ID --table main.s.t", left: "1",
			tables: []table{people, {"t", calls, "(1, '+442079460953')"}}},
		{name: "a housemate with no email", ask: []string{mia}, outcome: "partial", why: "may be someone else's too", left: "4",
			tables: []table{{"t", strings.Replace(customers, "id", "n", 1), "(3, '" + mia + "', '020 7946 0953'), (4, NULL, '020 7946 0953')"}}},
		{name: "a household known only elsewhere", ask: []string{kai}, outcome: "partial", why: "may be someone else's too", left: "1 2",
			tables: []table{people, {"t", calls + ", who STRING ?name", "(1, '02079460951', 'Kai Lund'), (2, '02079460951', 'Eva Lund')"}}},
		{name: "a household's phone in a note", ask: []string{mia}, outcome: "partial", why: "shares with someone else", left: "1",
			tables: []table{people, {"t", "n INT, note STRING ?text", "(1, 'rang (020) 7946-0953 twice')"}}},
		{name: "a phone that her row has only as pii, in an untagged note", ask: []string{kai}, outcome: "partial", why: "main.s.t.note", left: "1",
			tables: []table{{"c", "email STRING !email, phone STRING ?phone", "('" + kai + "', '020 7946 0951')"}, {"t", "n INT, note STRING", "(1, 'rang +442079460951')"}}},
		{name: "an id in another case", ask: []string{"customer_id=c-1001"}, outcome: "erased", left: "2",
			tables: []table{{"t", "n INT, code STRING !customer_id", "(1, 'C-1001'), (2, 'C-1002')"}}},
		{name: "a national phone that another engine hashed in full", ask: []string{"phone=020 7946 0951"}, outcome: "erased", left: "2",
			tables: []table{{"t", calls, "(1, sha2('+442079460951', 256)), (2, sha2('+442079460952', 256))"}}},
		{name: "a number with and without its zeros", ask: []string{"customer_id=1001"}, outcome: "erased", left: "3",
			tables: []table{{"c", "id INT !customer_id", "(1001)"}, {"t", "n INT, id STRING !customer_id", "(1, '001001'), (2, '1001'), (3, '1002')"}}},
		{name: "a key that stays by ON ERASE KEEP", ask: []string{kai}, outcome: "erased", why: "ON ERASE KEEP", left: "1",
			tables: []table{{"c", "id STRING PRIMARY KEY !customer_id, email STRING !email", "('CUST-900017', '" + kai + "')"}, {"t", "n INT, c STRING", "(1, 'CUST-900017')"}},
			then:   "ALTER TABLE s.t ADD FOREIGN KEY (c) REFERENCES s.c ON ERASE KEEP"},
		{name: "a placeholder", ask: []string{kai}, outcome: "erased", why: "placeholder", left: "1 2",
			tables: []table{{"c", customers, "(1, '" + kai + "', '000-000-0000')"}, {"t", calls, "(1, '000-000-0000'), (2, 'n/a')"}}},
		{name: "a recycled address", ask: []string{"new@example.org"}, outcome: "partial", why: "may be someone else's too", left: "1",
			tables: []table{people, {"t", "n INT, email STRING !email", "(1, '" + kai + "')"}},
			then:   "UPDATE s.c SET email = 'new@example.org' WHERE id = 1; INSERT INTO s.c VALUES (5, '" + kai + "', NULL)"},
		{name: "a ticket that went to someone else", ask: []string{kai}, outcome: "erased", left: "1",
			tables: []table{{"customers", customers, household}, {"tickets", "n INT PRIMARY KEY, email STRING !email", "(1, '" + kai + "')"}},
			then:   "UPDATE s.tickets SET email = '" + bo + "'; CREATE VIEW s.t AS SELECT n FROM s.tickets"},
		{name: "a key that may have gone to someone else", ask: []string{kai}, outcome: "partial", why: "another email", left: "1",
			tables: []table{{"customers", customers, household}, {"t", "n INT PRIMARY KEY, email STRING !email", "(1, '" + kai + "')"}},
			then:   "UPDATE s.t SET email = '" + bo + "'"},
		{name: "her order under an unknown address", ask: []string{kai}, outcome: "partial", why: "a key of the person's, but another email", left: "2",
			tables: []table{people, {"t", "n INT, c INT, email STRING !email", "(1, 1, '" + kai + "'), (2, 1, 'gift@example.org')"}},
			then:   "ALTER TABLE s.t ADD FOREIGN KEY (c) REFERENCES s.c ON ERASE DELETE"},
		{name: "a phone that her row has only as pii", ask: []string{kai}, outcome: "partial", why: "not tagged `subject`", left: "1",
			tables: []table{{"c", "email STRING !email, phone STRING ?phone", "('" + kai + "', '020 7946 0951')"}, {"t", calls, "(1, '+442079460951')"}}},
		{name: "a row that pairs her with another's number", ask: []string{"customer_id=1001"}, why: "differ in crm_id", left: "1 2",
			tables: []table{{"t", "n INT, cid INT !customer_id, crm STRING !crm_id", "(1, 1001, 'a-17'), (2, 1002, 'b-18')"},
				{"links", "cid INT !customer_id, crm STRING !crm_id", "(1001, 'b-18'), (NULL, 'b-18')"}}},
		{name: "a copy that someone filled with another's phone", ask: []string{kai}, outcome: "partial", left: "1",
			tables: []table{{"c", customers, "(1, '" + kai + "', NULL)"}, {"t", calls, "(1, '+442079460952')"}},
			then:   "CREATE TABLE s.sandbox AS SELECT email, phone FROM s.c; INSERT INTO s.sandbox VALUES ('" + kai + "', '+442079460952')"},
		{name: "two emails that the request gives as hers", ask: []string{kai, "kai@work.example"}, outcome: "erased", left: "3",
			tables: []table{{"t", "n INT, email STRING !email", "(1, '" + kai + "'), (2, 'kai@work.example'), (3, '" + bo + "')"}}},
		{name: "an id that counts from 0", ask: []string{kai}, outcome: "partial", why: "main.s.t.c", left: "1 2",
			tables: []table{{"customers", "id INT !customer_id, email STRING !email", "(0, '" + kai + "'), (1, '" + bo + "')"}, {"t", "n INT, c INT !customer_id", "(1, 0), (2, 1)"}}},
		{name: "a contact entered twice", ask: []string{kai}, outcome: "partial", why: "main.s.contacts.phone", left: "2",
			tables: []table{people, {"contacts", customers, "(1, '" + kai + "', NULL), (2, NULL, '020 7946 0951')"}}, then: "CREATE VIEW s.t AS SELECT id AS n FROM s.contacts"},
		{name: "a stranger at her IP address", ask: []string{kai}, outcome: "partial", why: "beside another phone", left: "1",
			tables: []table{{"sessions", "email STRING !email, ip STRING !ip", "('" + kai + "', '81.2.69.160')"},
				{"dials", "phone STRING !phone, ip STRING !ip", "('020 7946 0444', '81.2.69.160')"}, {"t", calls, "(1, '020 7946 0444')"}}},
		{name: "the recipient of her gift", ask: []string{kai}, outcome: "partial", why: "may be about someone else", left: "1",
			tables: []table{{"orders", "email STRING !email, recipient_phone STRING !phone", "('" + kai + "', '020 7946 0444')"}, {"t", calls, "(1, '020 7946 0444')"}}},
		{name: "the buyer of her gift", ask: []string{"phone=020 7946 0444"}, outcome: "erased", left: "1",
			tables: []table{{"orders", "email STRING !email, recipient_phone STRING !phone", "('" + kai + "', '020 7946 0444')"}, {"t", "n INT, email STRING !email", "(1, '" + kai + "')"}}},
		{name: "an agent in a table of agents", ask: []string{kai}, outcome: "erased", left: "2",
			tables: []table{{"agents", "email STRING !email, agent_phone STRING !phone", "('" + kai + "', '020 7946 0444')"}, {"t", calls, "(1, '020 7946 0444'), (2, '020 7946 0445')"}}},
		{name: "an old phone with her email", ask: []string{kai, "phone=020 7946 0951"}, outcome: "erased", left: "2 3 4",
			tables: []table{{"t", strings.Replace(customers, "id", "n", 1), household}}, then: "UPDATE s.t SET phone = '020 7946 0222' WHERE n = 1"},

		{name: "a phone that its holder has given up", ask: []string{"phone=020 7946 0951"}, why: "has been replaced", left: "1 2 3 4",
			tables: []table{{"t", strings.Replace(customers, "id", "n", 1), household}}, then: "UPDATE s.t SET phone = '020 7946 0222' WHERE n = 1"},
		{name: "one's email and another's phone", ask: []string{kai, "phone=+442079460952"}, why: "2 people", left: "1 2 3 4",
			tables: []table{{"t", strings.Replace(customers, "id", "n", 1), household}}},
		{name: "the same without a key", ask: []string{kai, "phone=+442079460952"}, why: "2 people", left: "1 2 3 4",
			tables: []table{{"t", "n INT, email STRING !email, phone STRING !phone", household}}},
		{name: "her email and the household's phone", ask: []string{mia, "phone=+442079460953"}, why: "2 people", left: "1 2 3 4",
			tables: []table{{"t", strings.Replace(customers, "id", "n", 1), household}}},
		{name: "two emails of one household", ask: []string{mia, uta}, why: "2 people", left: "1 2 3 4",
			tables: []table{{"t", strings.Replace(customers, "id", "n", 1), household}}},
		{name: "a recycled address, as asked", ask: []string{kai}, why: "2 people", left: "1 2",
			tables: []table{{"t", "n INT PRIMARY KEY, email STRING !email", "(1, '" + kai + "')"}},
			then:   "UPDATE s.t SET email = 'new@example.org'; INSERT INTO s.t VALUES (2, '" + kai + "')"},
		{name: "a national number of two countries", ask: []string{"phone=2079460951"}, why: "2 people", left: "1 2",
			tables: []table{{"t", calls, "(1, '+44 20 7946 0951'), (2, '+1 207 946 0951')"}}},
		{name: "codes that differ in their zeros", ask: []string{"member_no=7"}, why: "2 people", left: "1 2",
			tables: []table{{"t", "n INT, code STRING !member_no", "(1, '7'), (2, '007')"}}},
		{name: "a phone that only a pii column holds", ask: []string{"phone=+442079460951"}, why: "only in main.s.t.phone", left: "1 2 3 4",
			tables: []table{{"t", "n INT, email STRING !email, phone STRING ?phone", household}}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s := newSite(t)
			for _, table := range c.tables {
				s.table(table.name, table.columns, table.rows)
			}
			if c.then != "" {
				s.SQL(c.then)
			}
			plan, id := s.plan(c.ask...), s.file(c.ask...)
			if c.outcome == "" {
				s.waits(id, c.why)
				s.mentions(plan.Approval, c.why)
			} else if s.mentions(s.ends(id, c.outcome).Report, c.why); plan.Expected != c.outcome || plan.Approval != "" {
				t.Errorf("the plan was %s", show(plan))
			}
			s.ExpectRows("SELECT n FROM s.t ORDER BY 1", strings.Fields(c.left)...)
		})
	}
}

func TestColumnsGoWithThePartyTheyAreNamedFor(t *testing.T) {
	s := newSite(t)
	s.table("transfers", "n INT, from_email STRING !email, from_phone STRING !phone, to_email STRING !email, to_name STRING ?name",
		"(1, '"+kai+"', '020 7946 0951', '"+bo+"', 'Bo Berg'), (2, '"+mia+"', '020 7946 0953', '"+kai+"', 'Kai Lund')")
	s.erase(kai)
	s.ExpectRows("SELECT concat_ws(' ', n, from_email, from_phone, to_email, to_name) FROM s.transfers ORDER BY 1", "1 "+bo+" Bo Berg", "2 "+mia+" 020 7946 0953")
	s.clean(kai, "Kai Lund", "7946 0951")
}

func TestAnOfficerDecidesTheRowsInDoubt(t *testing.T) {
	s := newSite(t)
	s.table("c", customers, household)
	s.table("calls", calls, "(1, '+442079460953')")
	s.table("texts", calls, "(2, '+442079460953')")
	id := s.file(mia)
	s.ends(id, "partial")
	s.refused(fault.NotFound, second(s.Requests.Act(t.Context(), s.Caller("admin"), id, "include", "s.c")))
	s.steer(id, "include", "s.calls")
	s.ends(id, "partial")
	s.steer(id, "exclude", "TEXTS")
	s.mentions(s.ends(id, "erased").Report.Kept, "main.s.texts", "an officer decided")
	s.ExpectRows("SELECT n FROM s.calls UNION ALL SELECT n FROM s.texts", "2")
	s.ExpectRows("SELECT id, phone FROM s.c WHERE id > 2", "4 | 020 7946 0953")
	s.ExpectRows("INSERT INTO s.calls VALUES (3, '+442079460953')", "1 | 1")
}

func TestApprovingAPiiMatchTakesTheWholePerson(t *testing.T) {
	s := newSite(t)
	s.table("c", "id INT, email STRING !email, phone STRING ?phone", household)
	s.table("t", "n INT, email STRING !email", "(1, '"+kai+"'), (2, '"+bo+"')")
	id := s.file("phone=020 7946 0951")
	s.mentions(s.waits(id, "not tagged `subject`").Report, `"email": 1`, "main.s.t")
	s.steer(id, "approve", "")
	s.ends(id, "erased")
	s.ExpectRows("SELECT count(*) FROM s.c UNION ALL SELECT n FROM s.t", "3", "2")
	s.clean(kai, "7946 0951")
}

func TestApprovalOfAPlanThatHasGrownAsksAgain(t *testing.T) {
	s := newSite(t)
	s.table("c", customers, household)
	id := s.file("phone=+442079460953")
	s.waits(id, "2 people")
	s.SQL("INSERT INTO s.c VALUES (5, 'lodger@example.org', '+442079460953')")
	s.steer(id, "approve", "")
	s.mentions(s.waits(id, "has grown"), "3 people")
	s.ExpectRows("SELECT count(*) FROM s.c", "5")
	s.SQL("OPTIMIZE s.c")
	s.steer(id, "approve", "")
	s.ends(id, "erased")
	s.ExpectRows("SELECT count(*) FROM s.c", "2")
}

func TestARetryDoesNotTakeANewcomer(t *testing.T) {
	s := newSite(t)
	s.table("customers", "id INT PRIMARY KEY, email STRING !email, phone STRING !phone", "(1, '"+kai+"', '+442079460951')")
	s.SQL("CREATE TABLE s.notes AS SELECT 'ask " + kai + "' AS text")
	id := s.file("phone=+442079460951")
	s.ends(id, "partial")
	// Another engine's write, which suppression does not see.
	s.SQL(`ALTER TABLE s.customers ALTER COLUMN phone UNSET TAGS ('subject'); INSERT INTO s.customers VALUES (2, '` + bo + `', '+442079460951');
		ALTER TABLE s.customers ALTER COLUMN phone SET TAGS ('subject' = 'phone'); DELETE FROM s.notes`)
	s.steer(id, "retry", "")
	s.ends(id, "erased")
	s.ExpectRows("SELECT id, phone FROM s.customers", "2 | +442079460951")
}

func TestAListLosesOnlyThePersonsElement(t *testing.T) {
	const both, alone = "array('" + kai + "', '" + bo + "')", "array('" + kai + "')"
	for _, c := range []struct{ name, column, setup, outcome string }{
		{"by its name", "recipients", "", "erased"},
		{"by its tag", "list", "ALTER TABLE s.t ALTER COLUMN list SET TAGS ('subject_list' = 'people')", "erased"},
		{"by who else is in it", "list", "ALTER TABLE s.c RENAME TO s.customers", "erased"},
		{"unless nothing tells", "list", "DROP TABLE s.c; VACUUM s.t", "partial"},
	} {
		t.Run(c.name, func(t *testing.T) {
			everyMode(t, func(t *testing.T, mode string) {
				s := newSite(t)
				if c.outcome == "erased" {
					s.table("c", customers, household)
				} else {
					c.setup = ""
				}
				s.table("t", "n INT PRIMARY KEY, "+c.column+" ARRAY<STRING> !email", "(1, "+both+"), (2, "+alone+"), (3, "+alone+")")
				s.SQL("UPDATE s.t SET " + c.column + " = " + both + " WHERE n = 3; ALTER TABLE s.t SET TBLPROPERTIES (" + history(mode) + "); " + c.setup)
				r := s.ends(s.file(kai), c.outcome)
				if c.outcome == "partial" {
					s.mentions(r.Report.Obstacles, "subject_list")
					s.ExpectRows("SELECT n, size(list) FROM s.t ORDER BY 1", "1 | 2", "3 | 2")
					s.SQL("ALTER TABLE s.t ALTER COLUMN list SET TAGS ('subject_list' = 'people')")
					s.steer(r.ID, "retry", "")
					s.ends(r.ID, "erased")
				}
				s.ExpectRows("SELECT n, array_join("+c.column+", ',') FROM s.t ORDER BY 1", "1 | "+bo, "3 | "+bo)
				s.clean(kai)
			})
		})
	}
}

func TestAListOfOnePersonsAddressesIsFollowed(t *testing.T) {
	s := newSite(t)
	s.table("cards", "n INT, list ARRAY<STRING> !email", "(1, array('"+kai+"', 'kai@work.example')), (2, array('"+bo+"'))")
	s.table("t", "n INT, email STRING !email", "(3, 'kai@work.example')")
	s.SQL("ALTER TABLE s.cards ALTER COLUMN list SET TAGS ('subject_list' = 'one_person')")
	s.erase(kai)
	s.ExpectRows("SELECT n FROM s.cards UNION ALL SELECT n FROM s.t", "2")
}

func TestRowsWhoseParentHasGoneAreAnObstacle(t *testing.T) {
	s := newSite(t)
	s.table("customers", customers, household)
	s.table("orders", "c INT, street STRING ?address", "(1, 'One Street'), (2, 'Two Road'), (4, 'Four Lane')")
	s.SQL(`ALTER TABLE s.orders ADD FOREIGN KEY (c) REFERENCES s.customers ON ERASE DELETE; DELETE FROM s.customers WHERE id = 1;
		ALTER TABLE s.customers SET TBLPROPERTIES ('delta.deletedFileRetentionDuration' = 'interval 0 seconds'); VACUUM s.customers RETAIN 0 HOURS`)
	s.erase(bo) // who has a row of his own, so they are not his
	s.mentions(s.plan(kai).Obstacles, "main.s.orders.c", "1 row points to rows of main.s.customers that are gone")
	id := s.file(kai)
	s.ends(id, "partial")
	s.refused(fault.Invalid, second(s.Requests.Act(t.Context(), s.Caller("admin"), id, "include", "orders")))
	s.SQL(`DELETE FROM s.orders WHERE c = 1; ALTER TABLE s.orders SET TBLPROPERTIES ('delta.deletedFileRetentionDuration' = 'interval 0 seconds');
		VACUUM s.orders RETAIN 0 HOURS`)
	s.steer(id, "retry", "")
	s.ends(id, "not_found")
}

func TestAPlanCountsHeldRowsAndNamesWhatItEnds(t *testing.T) {
	s := newSite(t)
	s.table("c", customers, household)
	s.table("calls", calls, "(1, '+442079460951'), (2, '+442079460951')")
	access := s.SQL("CREATE REQUEST ACCESS FOR (phone = '020 7946 0951')")[0][:36]
	s.Must(s.Privacy.Work(t.Context()))
	if plan := s.plan(kai); len(plan.Ends) != 1 || plan.Ends[0].ID != access || !plan.Ends[0].Archive {
		t.Error(show(plan))
	}
	if plan := s.plan(bo); plan.Ends != nil {
		t.Error(show(plan))
	}
	for _, hold := range []string{"ON TABLE s.calls", "FOR (phone = '+442079460951')"} {
		s.SQL("CREATE HOLD h " + hold + " REASON 'a claim'")
		s.mentions(s.plan(kai), `"rows_held": 2`, `"expected_outcome": "partial"`)
		s.SQL("DROP HOLD h")
	}
}

func TestAHousematesOwnPhoneIsNoMention(t *testing.T) {
	s := newSite(t)
	s.table("customers", "id INT PRIMARY KEY, email STRING !email, phone STRING ?phone", household)
	id := s.file(mia, "phone=+442079460953")
	s.mentions(s.ends(id, "partial").Report.Obstacles, "as their own")
	s.steer(id, "exclude", "customers")
	s.ends(id, "erased")
	s.ExpectRows("SELECT id, phone FROM s.customers WHERE id > 2", "4 | 020 7946 0953")
}

func TestAPhoneStaysSharedWhileOneHoldersErasureIsOpen(t *testing.T) {
	s := newSite(t)
	s.table("c", customers, household)
	s.table("t", calls, "(1, '+442079460953')")
	s.ends(s.file(mia), "partial")
	byPhone := s.file("phone=020 7946 0953")
	s.waits(byPhone, "erasure is still open")
	s.steer(byPhone, "cancel", "")
	s.mentions(s.ends(s.file(uta), "partial").Report, "may be someone else's too")
	s.ExpectRows("SELECT n FROM s.t", "1")
}

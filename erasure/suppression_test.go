package erasure_test

import (
	"testing"

	"github.com/govd/govd/internal/fault"
)

func TestAPhoneStaysOutInEveryFormUntilReadmitted(t *testing.T) {
	s := newSite(t)
	s.SQL("CREATE TABLE s.calls (id INT, phone STRING)")
	s.tag("calls.phone=!phone")
	s.SQL("INSERT INTO s.calls VALUES (1, '+44 20 7946 0958')")
	s.erase("phone=+442079460958")
	s.SQL("INSERT INTO s.calls VALUES (2, '020 7946 0958'), (3, '+1 207 946 0958'), (4, 'tel:+44-20-7946-0958'), (5, NULL)")
	s.ExpectRows("SELECT id FROM s.calls ORDER BY 1", "3", "5")
	if filed, err := s.Erasure.Recheck(t.Context(), s.Caller("admin")); filed != 0 || err != nil {
		t.Errorf("a recheck filed %d: %v", filed, err)
	}
	for _, c := range []struct {
		phone  string
		lifted int
	}{{"+1 207 946 0958", 0}, {"020 7946 0958", 1}} {
		if lifted, err := s.Erasure.Lift(t.Context(), s.Caller("admin"), filing("phone="+c.phone).Identities); len(lifted) != c.lifted || err != nil {
			t.Errorf("%s lifted %v: %v", c.phone, lifted, err)
		}
	}
	s.ExpectRows("INSERT INTO s.calls VALUES (6, '+442079460958')", "1 | 1")
}

func TestARowThatIsAlsoSomeoneElsesLosesOnlyTheErasedPerson(t *testing.T) {
	s := newSite(t).people()
	s.erase(zoe)
	const her = "'" + zoe + "'"
	s.SQL(`CREATE TABLE s.mail (id INT, sender STRING NOT NULL, sender_name STRING, recipients ARRAY<STRING>, cc STRUCT<n: INT, people: ARRAY<STRUCT<email: STRING, name: STRING>>>);
		INSERT INTO s.mail VALUES
			(1, ` + her + `, 'Zoë', array('bo@example.org'), NULL),
			(2, 'bo@example.org', 'Bo', array('cy@example.org', upper(` + her + `), concat(` + her + `, char(0)), NULL), NULL),
			(4, 'bo@example.org', 'Bo', NULL, named_struct('n', 2, 'people', array(named_struct('email', ` + her + `, 'name', 'Zoë'), named_struct('email', 'cy@example.org', 'name', 'Cy'))));
		INSERT INTO s.mail VALUES (3, ` + her + `, 'Zoë', array(` + her + `), NULL);
		CREATE TABLE s.source AS SELECT * FROM s.mail;
		DELETE FROM s.mail;
		ALTER TABLE s.mail ALTER COLUMN sender SET TAGS ('subject' = 'email', 'subject_role' = 'sender');
		ALTER TABLE s.mail ALTER COLUMN sender_name SET TAGS ('pii' = 'name', 'subject_role' = 'sender');
		ALTER TABLE s.mail ALTER COLUMN recipients SET TAGS ('subject' = 'email', 'subject_role' = 'to');
		ALTER TABLE s.mail ALTER COLUMN cc.people.email SET TAGS ('subject' = 'email', 'subject_role' = 'cc')`)
	for _, write := range []string{"RESTORE s.mail TO VERSION AS OF 2", "INSERT OVERWRITE s.mail SELECT * FROM s.source"} {
		s.SQL(write)
		s.ExpectRows("SELECT id, sender, sender_name, to_json(recipients), to_json(cc) FROM s.mail ORDER BY 1",
			`1 | [erased] | NULL | ["bo@example.org"] | NULL`,
			`2 | bo@example.org | Bo | ["cy@example.org",null] | NULL`,
			`4 | bo@example.org | Bo | NULL | {"n":2,"people":[{"email":"cy@example.org","name":"Cy"}]}`)
	}
	s.refused(fault.Data, second(s.Try("admin", "UPDATE s.mail SET sender = "+her+" WHERE id = 2")))

	s.SQL(`CREATE TABLE s.hooks (body STRING);
		ALTER TABLE s.hooks ALTER COLUMN body.author SET TAGS ('subject' = 'email', 'subject_role' = 'author');
		ALTER TABLE s.hooks ALTER COLUMN body.readers SET TAGS ('subject' = 'email', 'subject_role' = 'readers');
		INSERT INTO s.hooks VALUES ('{"author": "` + zoe + `","readers":["bo@example.org"]}'), (NULL), ('no JSON'),
			('{"author":"bo@example.org","readers":["` + zoe + `","cy@example.org"]}')`)
	s.ExpectRows("SELECT body FROM s.hooks ORDER BY 1", "NULL", "no JSON", `{"author": null,"readers":["bo@example.org"]}`, `{"author":"bo@example.org","readers":["cy@example.org"]}`)

	s.SQL(`CREATE TABLE s.inbox (sender STRING, recipient STRING) PARTITIONED BY (recipient);
		INSERT INTO s.inbox VALUES ('bo@example.org', ` + her + `); DELETE FROM s.inbox`)
	s.tag("inbox.sender=!email inbox.recipient=!email")
	s.refused(fault.Unsupported, second(s.Try("admin", "RESTORE s.inbox TO VERSION AS OF 1")))

	s.SQL("CREATE TABLE s.events (seen MAP<STRING, STRING>); ALTER TABLE s.events ALTER COLUMN seen SET TAGS ('subject' = 'email')")
	s.refused(fault.Unsupported, second(s.Try("admin", "INSERT INTO s.events VALUES (map('a', "+her+", 'b', 'bo@example.org'))")))
}

func TestASourceKeepsAPhoneThatARemainingRowSpellsOtherwise(t *testing.T) {
	s := newSite(t)
	s.SQL(`CREATE TABLE s.members (id INT PRIMARY KEY, phone STRING) TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true'); CREATE TABLE s.calls (id INT, phone STRING)`)
	s.tag("members.phone=!phone calls.phone=!phone")
	s.SQL(`INSERT INTO s.members VALUES (1, '+44 20 7946 0958'), (2, '020 7946 0958'), (3, '000-000-0000');
		INSERT INTO s.calls VALUES (1, '+44 20 7946 0958'), (2, '000-000-0000');
		ALTER TABLE s.members SET TBLPROPERTIES ('govd.erasure.source' = 'true');
		DELETE FROM s.members WHERE id <> 2`)
	s.work()
	s.ExpectRows("SELECT (SELECT count(*) FROM s.calls), (SELECT count(*) FROM s.members)", "2 | 1")
}

func TestANewcomerWithAFollowedPhoneIsLetIn(t *testing.T) {
	s := newSite(t)
	s.SQL("CREATE TABLE s.members (id INT PRIMARY KEY, email STRING, phone STRING)")
	s.tag("members.email=!email members.phone=!phone")
	s.SQL("INSERT INTO s.members VALUES (1, '" + zoe + "', '+44 20 7946 0958')")
	s.erase(zoe)
	s.SQL("INSERT INTO s.members VALUES (2, NULL, '020 7946 0958'), (3, 'bo@example.org', '020 7946 0958'), (4, '" + zoe + "', '0161 496 0753')")
	s.ExpectRows("SELECT id FROM s.members", "3")
	if filed, err := s.Erasure.Recheck(t.Context(), s.Caller("admin")); filed != 0 || err != nil {
		t.Errorf("a recheck filed %d: %v", filed, err)
	}
}

func TestARetryKeepsOutTheIdentitiesThatItFinds(t *testing.T) {
	s := newSite(t).people()
	// Nothing links this column to a subject, so the request is partial.
	s.SQL("CREATE TABLE s.cards (email STRING, phone STRING); INSERT INTO s.cards VALUES ('" + zoe + "', '+442079460958')")
	s.tag("cards.phone=phone")
	id := s.file(zoe)
	s.ends(id, "partial")
	s.tag("cards.email=!email cards.phone=!phone")
	s.Must(second(s.Requests.Act(t.Context(), s.Caller("admin"), id, "retry", "")))
	s.ends(id, "erased")
	s.SQL("INSERT INTO s.cards VALUES (NULL, '020 7946 0958'), ('" + zoe + "', NULL)")
	s.ExpectRows("SELECT count(*) FROM s.cards", "0")
}

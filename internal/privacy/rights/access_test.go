package rights_test

import (
	"testing"
	"time"

	"github.com/govd/govd/internal/fault"
)

func TestAnArchiveHoldsNothingOfAnyoneElse(t *testing.T) {
	s := newSite(t)
	s.SQL(`CREATE TABLE served AS SELECT p.id, p.street, a.email AS agent_email, concat(p.street, a.email) AS mixed FROM people p JOIN agents a ON p.agent = a.id;
		CREATE TABLE mail (sender STRING, recipient STRING, body STRING);
		ALTER TABLE mail ALTER COLUMN sender SET TAGS ('pii' = 'email', 'subject' = 'email');
		ALTER TABLE mail ALTER COLUMN recipient SET TAGS ('pii' = 'email', 'subject' = 'email');
		INSERT INTO mail VALUES ('` + ann + `', 'bo@example.org', 'hello'), ('bo@example.org', '` + ann + `', 'hi'), ('bo@example.org', 'agent@example.org', 'private');
		ALTER SCHEMA default SET TAGS ('purpose' = 'billing, <b>support', 'recipients' = 'the tax office');
		ALTER TABLE orders SET RETENTION 10 YEARS ON placed;
		CREATE GROUP support; CREATE USER carol; GRANT SELECT ON people TO support; GRANT SELECT ON people TO carol`)
	files := s.archive(s.do("CREATE REQUEST ACCESS"+forAnn, "fulfilled", "!"+ann))
	s.has(files[""], ann, annStreet, "hello", `"hi"`, "tea", "jam", "!bo@", "!agent@", "!Birch", "!oats", "!private", "!carol")
	s.has(files["data/main.default.served.json"], `{"id": 1, "street": "`+annStreet+`"}`)
	s.has(files["data/main.default.orders.csv"], ",'=1+cmd|x\r\n")
	s.has(files["data/main.default.people.csv"], ",'+1 555 010 0100,")
	s.has(files["data/main.default.orders.json"], `"=1+cmd|x"`)
	s.has(files["index.html"], "billing", "&lt;b&gt;support", "the tax office", "the group support", "10 years from placed", "main.default.people")

	agents := s.archive(s.do("CREATE REQUEST PORTABILITY FOR (email = 'agent@example.org')", "fulfilled"))
	s.has(agents[""], "agent@example.org", "!"+ann, "!"+annStreet, "!Birch", "!bo@")
	s.do("CREATE REQUEST ACCESS FOR (email = 'nobody@example.org')", "not_found", `"holds_identities":false`)
}

func TestAnIdentityOfTwoPeopleWaitsForApproval(t *testing.T) {
	s := newSite(t)
	id := s.do("CREATE REQUEST ACCESS FOR (phone = '+15550100100')", "", "awaiting_approval", "more than one person")
	if _, err := s.Privacy.Export(t.Context(), s.Caller("admin"), id); !fault.Is(err, fault.Conflict) {
		t.Error(err)
	}
}

func TestAnArchiveExpiresAndGoesWithAnErasure(t *testing.T) {
	s := newSite(t)
	gone := func(id string) {
		t.Helper()
		if _, err := s.Privacy.Export(t.Context(), s.Caller("admin"), id); !fault.Is(err, fault.NotFound) {
			t.Errorf("the archive is still there: %v", err)
		}
	}
	first := s.do("CREATE REQUEST ACCESS"+forAnn, "fulfilled")
	s.Must(s.Privacy.Maintain(t.Context(), time.Now().AddDate(0, 0, 29)))
	s.archive(first)
	s.Must(s.Privacy.Maintain(t.Context(), time.Now().AddDate(0, 0, 31)))
	gone(first)

	s.SQL("CREATE USER clerk; GRANT ERASE ON METASTORE TO clerk; UPDATE orders SET note = 'for " + ann + "' WHERE id = 20")
	hers, mentioning := s.do("CREATE REQUEST ACCESS"+forAnn, "fulfilled"), s.do("CREATE REQUEST ACCESS FOR (email = 'bo@example.org')", "fulfilled")
	s.SQL("UPDATE orders SET note = NULL WHERE id = 20")
	unrelated := s.do("CREATE REQUEST ACCESS FOR (email = 'agent@example.org')", "fulfilled")
	if _, err := s.Privacy.Export(t.Context(), s.Caller("clerk"), hers); !fault.Is(err, fault.PermissionDenied) {
		t.Error(err)
	}
	s.SQL("UPDATE people SET email = 'new@example.org' WHERE id = 1; DROP TABLE lines")
	byKey := s.do("CREATE REQUEST RESTRICTION FOR (email = 'new@example.org')", "fulfilled")
	s.do("CREATE REQUEST ERASURE"+forAnn, "erased")
	gone(hers)
	gone(mentioning)
	s.ends(byKey, "fulfilled", "!in_force")
	s.archive(unrelated)
	s.SQL("ALTER REQUEST '" + unrelated + "' CLOSE")
	s.keyless()
}

func TestTheRecordOfProcessing(t *testing.T) {
	s := newSite(t)
	s.SQL(`ALTER CATALOG main SET TAGS ('controller' = 'Example Ltd');
		ALTER TABLE people SET TAGS ('purpose' = 'Billing', 'legal_basis' = 'contract', 'data_subjects' = 'customers');
		CREATE SECRET salt; CREATE TABLE hashed AS SELECT salted_hash(email, 'salt') AS h FROM people; CREATE TABLE impersonal (x INT);
		CREATE GROUP support; CREATE VIEW contacts AS SELECT email FROM people; GRANT SELECT ON VIEW contacts TO support`)
	s.ExpectRows(`SELECT controller, array_join(purposes, ','), array_join(data_categories, ','), array_join(readers, ','), array_join(copies, ','), array_join(missing, ',')
		FROM system.privacy.processing WHERE table_name = 'main.default.people'`, "Example Ltd | billing | address,email,phone | admin,support | main.default.hashed | transfers,retention")
	s.ExpectRows("SELECT sources[0], safeguards[0] FROM system.privacy.processing WHERE table_name LIKE '%hashed' OR table_name LIKE '%impersonal'", "main.default.people | pseudonymized by salted_hash")
}

func TestAnArchiveLeavesOutAListThatNamesOthers(t *testing.T) {
	s := newSite(t)
	s.SQL(`CREATE TABLE mail (recipients ARRAY<STRING>, topic STRING); ALTER TABLE mail ALTER COLUMN recipients SET TAGS ('subject' = 'email');
		INSERT INTO mail VALUES (array('` + ann + `', 'bo@example.org'), 'to both'), (array('` + ann + `'), 'to her')`)
	s.has(s.archive(s.do("CREATE REQUEST ACCESS"+forAnn, "fulfilled"))["data/main.default.mail.json"], "to both", "to her", ann, "!bo@example.org")
}

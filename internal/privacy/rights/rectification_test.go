package rights_test

import (
	"strings"
	"testing"
)

func TestARectificationReachesCopies(t *testing.T) {
	s := newSite(t)
	s.SQL(`CREATE SECRET salt; CREATE VAULT safe;
		CREATE TABLE copy AS SELECT email AS mail, upper(email) AS loud, street FROM people;
		CREATE TABLE hashed AS SELECT salted_hash(mail, 'salt') AS h, tokenize(mail, 'safe') AS t FROM copy;
		CREATE TABLE served AS SELECT p.email, a.email AS agent FROM people p JOIN agents a ON p.agent = a.id`)
	hash := s.SQL("SELECT salted_hash('Ann@example.net', 'salt')")[0]
	s.SQL("ALTER SECRET salt ROTATE")
	bo := s.SQL("SELECT * FROM hashed WHERE detokenize(t, 'safe') = 'bo@example.org'")
	restriction := s.do("CREATE REQUEST RESTRICTION"+forAnn, "fulfilled")
	s.do("CREATE REQUEST RECTIFICATION"+forAnn+" SET (people.email = 'Ann@example.net', people.street = NULL)", "fulfilled", `"values_corrected":3`, `"holds_identities":false`)
	s.ExpectRows("SELECT mail FROM copy", "bo@example.org")
	s.SQL("ALTER REQUEST '" + restriction + "' LIFT")
	s.ExpectRows("SELECT email, street FROM people ORDER BY id", "Ann@example.net | NULL", "bo@example.org | Birch Lane 2")
	s.ExpectRows("SELECT * FROM copy ORDER BY 1", "Ann@example.net | ANN@EXAMPLE.NET | NULL", "bo@example.org | BO@EXAMPLE.ORG | Birch Lane 2")
	s.ExpectRows("SELECT * FROM served ORDER BY 1", "Ann@example.net | agent@example.org", "bo@example.org | agent@example.org")
	s.ExpectRows("SELECT detokenize(t, 'safe') FROM hashed WHERE h = '"+hash+"'", "Ann@example.net")
	s.ExpectRows("SELECT * FROM hashed WHERE detokenize(t, 'safe') = 'bo@example.org'", bo...)
	s.do("CREATE REQUEST ERASURE FOR (email = 'ann@example.net')", "erased")
	s.onDisk(false, ann, annStreet)
}

func TestARectificationSaysWhatItCannotReach(t *testing.T) {
	s := newSite(t)
	s.SQL("CREATE TABLE labels AS SELECT id, concat('To: ', street) AS label FROM people; ALTER TABLE people ADD CONSTRAINT some CHECK (street <> 'nowhere')")
	s.refused("is no int", "CREATE REQUEST RECTIFICATION"+forAnn+" SET (people.agent = 'seven')")
	s.refused("no column", "CREATE REQUEST RECTIFICATION"+forAnn+" SET (people.town = 'x')")
	s.do("CREATE REQUEST RECTIFICATION"+forAnn+" SET (people.street = 'nowhere')", "partial", "cannot be changed")
	s.do("CREATE REQUEST RECTIFICATION"+forAnn+" SET (agents.email = 'x@example.org')", "partial", "no row of the person's")
	s.do("CREATE REQUEST RECTIFICATION"+forAnn+" SET (people.street = 'Elm 1')", "partial", "main.default.labels.label", "computed")
	s.ExpectRows("SELECT street FROM people ORDER BY id", "Elm 1", "Birch Lane 2")
	s.ExpectRows("SELECT email FROM agents", "agent@example.org")
}

func TestCorrectingTheOnlyIdentityLosesNoOtherCorrectionAndNoHold(t *testing.T) {
	s := newSite(t)
	s.SQL(`CREATE TABLE list AS SELECT 'cy@example.org' AS email, 'Oslo' AS city; ALTER TABLE list ALTER COLUMN email SET TAGS ('subject' = 'email');
		CREATE HOLD suit FOR (email = 'cy@example.org') REASON 'a suit'`)
	s.do("CREATE REQUEST RECTIFICATION FOR (email = 'cy@example.org') SET (list.email = 'cy@example.net', list.city = 'Porto')", "fulfilled", `"values_corrected":2`)
	s.do("CREATE REQUEST ERASURE FOR (email = 'cy@example.net')", "partial", "the legal hold suit")
	s.ExpectRows("SELECT * FROM list", "cy@example.net | Porto")
}

func TestACorrectionReachesIntoNestedValuesAndTheirCopies(t *testing.T) {
	s := newSite(t)
	s.SQL(`CREATE TABLE profiles (person INT, home STRUCT<town: STRING, since: DATE>, prefs STRING, extra VARIANT, pets ARRAY<STRUCT<name: STRING, age: INT>>,
			FOREIGN KEY (person) REFERENCES people (id) ON ERASE DELETE);
		INSERT INTO profiles SELECT id, named_struct('town', 'Oslo', 'since', DATE'2020-01-01'), '{"Size" : 38, "tags": ["a", "b"], "x": 1.50}',
			parse_json('{"car": {"seats": 4}, "y": "z"}'), array(named_struct('name', 'Rex', 'age', 3), named_struct('name', 'Tib', 'age', 3)) FROM people;
		CREATE TABLE flat AS SELECT person, home.town, home AS place FROM profiles`)
	const correct = "CREATE REQUEST RECTIFICATION" + forAnn + " SET "
	s.refused("give the old value", correct+"(profiles.pets.name = 'Max')")
	s.refused("name one of its fields", correct+"(profiles.home = 'x')")
	s.refused("has no field", correct+"(profiles.home.street = 'x')")
	s.refused("is no date", correct+"(main.default.profiles.home.since = 'x')")
	s.do(correct+"(profiles.prefs.tags = 'c')", "partial", "several values")
	s.do(correct+"(profiles.prefs.colour = 'red')", "partial", "holds the value to correct")
	s.do(correct+`(profiles.home.town = 'Porto', default.profiles.prefs.size = 40, profiles.prefs.tags = 'c' REPLACING 'b',
		profiles.extra.car.seats = 5, profiles.pets.name = 'Max' REPLACING 'Tib')`, "fulfilled", `"values_corrected":5`)
	s.ExpectRows("SELECT home, prefs, to_json(extra), pets FROM profiles ORDER BY person",
		`{"town":"Porto","since":"2020-01-01"} | {"Size" : 40, "tags": ["a", "c"], "x": 1.50} | {"car":{"seats":5},"y":"z"} | [{"name":"Rex","age":3},{"name":"Max","age":3}]`,
		`{"town":"Oslo","since":"2020-01-01"} | {"Size" : 38, "tags": ["a", "b"], "x": 1.50} | {"car":{"seats":4},"y":"z"} | [{"name":"Rex","age":3},{"name":"Tib","age":3}]`)
	s.ExpectRows("SELECT town, place.town FROM flat ORDER BY person", "Porto | Porto", "Oslo | Oslo")
}

func TestACorrectionReachesCopiesThatOnlyTagsSuggest(t *testing.T) {
	s := newSite(t)
	s.SQL(`CREATE TABLE crm (mail STRING, backup STRING, billing STRING, shipping STRING);
		INSERT INTO crm VALUES (upper('` + ann + `'), 'ann@work.example', '` + annStreet + `', 'Depot 1'), ('bo@example.org', NULL, '` + annStreet + `', NULL);
		CREATE TABLE events (person INT, payload STRING, FOREIGN KEY (person) REFERENCES people (id) ON ERASE DELETE);
		INSERT INTO events VALUES (1, '{"user": {"email": "` + ann + `"},  "n": 1}');
		CREATE TABLE mail AS SELECT array('bo@example.org', '` + ann + `') AS recipients;
		ALTER TABLE crm ALTER COLUMN mail SET TAGS ('subject' = 'email'); ALTER TABLE crm ALTER COLUMN backup SET TAGS ('pii' = 'email');
		ALTER TABLE crm ALTER COLUMN billing SET TAGS ('pii' = 'address'); ALTER TABLE crm ALTER COLUMN shipping SET TAGS ('pii' = 'address');
		ALTER TABLE events ALTER COLUMN payload.user.email SET TAGS ('pii' = 'email');
		ALTER TABLE mail ALTER COLUMN recipients SET TAGS ('subject' = 'email', 'subject_list' = 'people');
		CREATE TABLE digest AS SELECT lower(mail) AS m FROM crm`)
	s.do("CREATE REQUEST RECTIFICATION"+forAnn+" SET (people.email = 'ann@example.net', people.street = 'Elm 1')", "fulfilled")
	s.ExpectRows("SELECT * FROM crm ORDER BY 1", "ann@example.net | ann@work.example | Elm 1 | Depot 1", "bo@example.org | NULL | "+annStreet+" | NULL")
	s.ExpectRows("SELECT payload FROM events", `{"user": {"email": "ann@example.net"},  "n": 1}`)
	s.ExpectRows("SELECT recipients FROM mail", `["bo@example.org","ann@example.net"]`)
	s.ExpectRows("SELECT m FROM digest ORDER BY 1", "ann@example.net", "bo@example.org")
}

func TestTheSameWordWithAnotherMeaningIsNotCorrected(t *testing.T) {
	s := newSite(t)
	for _, table := range []string{"names", "badges"} {
		s.SQL(strings.ReplaceAll(`CREATE TABLE $T AS SELECT 'cy@example.org' AS email, 'Lee' AS first_name, 'Lee' AS last_name, 'n/a' AS phone;
			ALTER TABLE $T ALTER COLUMN email SET TAGS ('subject' = 'email'); ALTER TABLE $T ALTER COLUMN phone SET TAGS ('pii' = 'phone');
			ALTER TABLE $T ALTER COLUMN first_name SET TAGS ('pii' = 'name'); ALTER TABLE $T ALTER COLUMN last_name SET TAGS ('pii' = 'name')`, "$T", table))
	}
	s.do("CREATE REQUEST RECTIFICATION FOR (email = 'cy@example.org') SET (names.first_name = 'Leigh', names.phone = '+44 20 7946 0958')", "fulfilled")
	s.ExpectRows("SELECT first_name, last_name, phone FROM names", "Leigh | Lee | +44 20 7946 0958")
	s.ExpectRows("SELECT first_name, last_name, phone FROM badges", "Leigh | Lee | n/a")
}

func TestWhatIsLeftOfACorrectedIdentityIsReported(t *testing.T) {
	s := newSite(t)
	s.SQL("INSERT INTO orders VALUES (21, 2, NULL, 'a gift for " + ann + "'); CREATE TABLE ads AS SELECT sha2('" + ann + "', 256) AS h")
	id := s.do("CREATE REQUEST RECTIFICATION"+forAnn+" SET (people.email = 'ann@example.net')", "partial", "main.default.orders.note", "main.default.ads.h", "still hold")
	s.SQL("UPDATE orders SET note = 'a gift' WHERE id = 21; DELETE FROM ads; ALTER REQUEST '" + id + "' RETRY")
	s.ends(id, "fulfilled")

	s.do("CREATE REQUEST RECTIFICATION FOR (email = 'ann@example.net') SET (people.phone = '+44 20 7946 0958')", "fulfilled", "other people's rows")
	s.ExpectRows("SELECT phone FROM people ORDER BY id", "+44 20 7946 0958", "+1 555 010 0100")
}

// Nothing but the rectification ties the old address, which old versions keep, to the new one.
func TestErasureReachesAnAddressThatWasRectified(t *testing.T) {
	s := newSite(t)
	const old, now = "cy.old@example.org", "cy.new@example.org"
	s.SQL(`CREATE TABLE letters (email STRING); ALTER TABLE letters ALTER COLUMN email SET TAGS ('subject' = 'email');
		INSERT INTO letters VALUES ('` + old + `'), ('bo@example.org')`)
	s.do("CREATE REQUEST RECTIFICATION FOR (email = '"+old+"') SET (letters.email = '"+now+"')", "fulfilled")
	s.onDisk(true, old)
	s.do("CREATE REQUEST ERASURE FOR (email = '"+now+"')", "erased")
	s.onDisk(false, old, now)
	if left, err := s.Requests.Store.Successions(t.Context()); err != nil || len(left) > 0 {
		t.Errorf("%d links outlive her: %v", len(left), err)
	}
}

func TestCorrectingToAnAddressThatOthersHoldAwaitsApproval(t *testing.T) {
	s := newSite(t)
	s.SQL(`CREATE TABLE letters (email STRING); ALTER TABLE letters ALTER COLUMN email SET TAGS ('subject' = 'email');
		INSERT INTO letters VALUES ('zed@example.org')`)
	id := s.file("CREATE REQUEST RECTIFICATION" + forAnn + " SET (people.email = 'ZED@example.org')")
	if r := s.get(id); !r.AwaitsApproval() || !strings.Contains(r.Report.Approval, "1 rows of main.default.letters") {
		t.Fatalf("want it to wait: %+v", r.Report)
	}
	s.ExpectRows("SELECT email FROM people WHERE id = 1", ann)
	s.SQL("ALTER REQUEST '" + id + "' APPROVE")
	s.ends(id, "fulfilled")
	s.ExpectRows("SELECT email FROM people WHERE id = 1", "ZED@example.org")
}

// The address may have been typed in the wrong row, and be someone else's.
func TestWhoeverComesWithARectifiedAddressLaterIsNotTaken(t *testing.T) {
	for name, table := range map[string]string{"in a table that held it": "letters", "in another": "alerts"} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t)
			s.SQL(`CREATE TABLE letters (email STRING); ALTER TABLE letters ALTER COLUMN email SET TAGS ('subject' = 'email');
				CREATE TABLE alerts (email STRING); ALTER TABLE alerts ALTER COLUMN email SET TAGS ('subject' = 'email');
				INSERT INTO letters VALUES ('` + ann + `')`)
			s.do("CREATE REQUEST RECTIFICATION"+forAnn+" SET (people.email = 'ann@example.net')", "fulfilled")
			s.SQL("INSERT INTO " + table + " VALUES ('" + ann + "')")
			s.do("CREATE REQUEST ERASURE FOR (email = 'ann@example.net')", "partial", "may be someone else's too")
			s.ExpectRows("SELECT email FROM "+table, ann)
		})
	}
}

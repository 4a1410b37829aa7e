package e2e

import (
	"fmt"
	"strings"
	"testing"
)

func TestAMonthOfRequestsIsSummedUpAndOneCommandClearsItsObstacle(t *testing.T) {
	s := newSite(t)
	s.admin(`CREATE TABLE people AS SELECT concat('p', id, '@example.org') AS email FROM range(30);
		ALTER TABLE people ALTER COLUMN email SET TAGS ('subject' = 'email');
		CREATE TABLE visits AS SELECT concat('https://shop.example/?u=p', id % 12, '%40example.org&page=2') AS url FROM range(20)`)
	file := "email,case\n"
	for i := range 32 {
		file += fmt.Sprintf("p%d@example.org,#%d\n", i, 4700+i)
	}
	ids := s.file(file)
	says := func(got outcome, status int, parts ...string) {
		t.Helper()
		for _, part := range parts {
			if got.status != status || !strings.Contains(got.stdout, part) || strings.Count(got.stdout, "\n") > 25 {
				t.Fatalf("want the status %d and %q in a few lines, got %+v", status, part, got)
			}
		}
	}
	const outcomes, obstacle = "18 erased; 12 partial; 2 not_found.", "main.default.visits.url: some stored values mention the person.\n" +
		"  Remedy: replace just the mentions with `govd request redact main.default.visits.url`"
	says(s.try("erase", "--dir", s.dir, "--ids", ids, "--dry-run"), 0, outcomes, "(12 of 32, such as line 2)", obstacle)
	says(s.try("erase", "--dir", s.dir, "--ids", ids, "--wait"), 3, "32 requests: "+outcomes, "(12 of 32, such as ", obstacle, "govd request show ID")
	s.gives("SELECT obstacles[0].place AS p FROM system.privacy.requests WHERE case_reference = '#4703'", "main.default.visits.url")
	if list := s.govd("request", "list", "--dir", s.dir); !strings.Contains(list, "#4731") {
		t.Error(list)
	}

	s.fails(1, "has no column", "request", "redact", "visits.uri", "--dir", s.dir)
	says(s.try("request", "redact", "visits.url", "--dir", s.dir, "--wait"), 0, "12 requests: 12 erased.", ", case #4703")
	s.gives("SELECT url, count(*) AS n FROM visits GROUP BY 1", "https://shop.example/?u=%5Berased%5D&page=2,20")
	if whole := s.govd("erase", "--dir", s.dir, "--ids", ids, "--wait", "--format", "json"); strings.Count(whole, `"case_reference":"#47`) != 32 {
		t.Error(whole)
	}
}

func TestASummaryDoesNotCountThePlanOfAWaitingErasureAsDone(t *testing.T) {
	s := newSite(t)
	s.admin(`CREATE TABLE people AS SELECT concat('p', id, '@example.org') AS email, concat('name', id) AS username FROM range(3);
		ALTER TABLE people ALTER COLUMN email SET TAGS ('subject' = 'email');
		ALTER TABLE people ALTER COLUMN username SET TAGS ('subject' = 'username')`)
	got := s.try("erase", "--dir", s.dir, "--wait", "--ids", s.file("email,username\np0@example.org,\np1@example.org,name2\n"))
	if words := strings.Join(strings.Fields(got.stdout), " "); !strings.Contains(words, "main.default.people 1 1 0") ||
		!strings.Contains(words, "Needs approval (1 of 2") {
		t.Errorf("%+v", got)
	}
}

func TestACaseReferenceCannotNameThePerson(t *testing.T) {
	s := newSite(t)
	for _, reference := range []string{"re_Ana@Example.com", "call +44 20 7946 0958", "ana"} {
		s.fails(1, "must not hold the person's identities", "erase", "--dir", s.dir, "--case", reference,
			"--id", "email=ana@example.com", "--id", "phone=+44 20 7946 0958", "--id", "username=Ana")
	}
	s.admin("CREATE REQUEST ACCESS FOR (email = 'ana@example.com') OPTIONS (case = 'DSR-7')")
	id := strings.Fields(s.admin("SELECT subject_request_id FROM system.privacy.requests WHERE case_reference = 'DSR-7' AND obstacles IS NULL"))[1]
	if shown := s.govd("request", "show", id, "--dir", s.dir); !strings.Contains(shown, "case DSR-7") {
		t.Error(shown)
	}
}

func TestACorrectionOfAListNamesTheOldValue(t *testing.T) {
	s := newSite(t)
	s.admin(`CREATE TABLE people AS SELECT 'ana@example.com' AS email, array('Oslo', 'Prto') AS towns;
		ALTER TABLE people ALTER COLUMN email SET TAGS ('subject' = 'email')`)
	call := []string{"request", "file", "rectification", "--dir", s.dir, "--id", "email=ana@example.com", "--set", "people.towns=Porto", "--wait"}
	s.fails(1, "give the old value", call...)
	s.fails(2, "--old takes", append(call, "--old", "people.town=Prto")...)
	s.govd(append(call, "--old", "people.towns=Prto")...)
	s.gives("SELECT array_join(towns, ' ') AS t FROM people", "Oslo Porto")
}

package erasure_test

import (
	"fmt"
	"testing"
)

func TestEveryTokenFormatLosesThePersonAndNobodyElse(t *testing.T) {
	for format, c := range map[string]struct{ kind, hers, spelled, other string }{
		"opaque":  {"email", "zoe@example.org", " ZOE@example.org", "bo@example.org"},
		"email":   {"email", "zoe@example.org", "Zoe@Example.org", "bo@example.org"},
		"integer": {"phone", "+47 22 44 55 66", "004722445566", "+47 22 44 55 77"},
		"shape":   {"phone", "+47 22 44 55 66", "+47 (0)22-44-55-66", "+47 22 44 55 77"},
		"card":    {"credit_card", "4111 1111 1111 1111", "4111111111111111", "4012 8888 8888 1111"},
	} {
		t.Run(format, func(t *testing.T) {
			t.Parallel()
			s := newSite(t)
			s.SQL(fmt.Sprintf(`CREATE VAULT s.v FORMAT %s; CREATE TABLE s.raw AS SELECT * FROM VALUES (1, '%s'), (2, '%s'), (3, '%s') AS t (id, who);
				ALTER TABLE s.raw ALTER COLUMN who SET TAGS ('subject' = '%s');
				CREATE TABLE s.tokens AS SELECT id, tokenize(who, 's.v') AS who FROM s.raw`, format, c.hers, c.spelled, c.other, c.kind))
			tokens := s.SQL("SELECT who FROM s.tokens ORDER BY id")
			// An application stored tokens in one table. In the other, someone really has the value that her token spells.
			s.SQL(fmt.Sprintf(`CREATE TABLE s.app AS SELECT * FROM VALUES (1, '%[1]s'), (3, '%[2]s') AS t (id, who);
				ALTER TABLE s.app ALTER COLUMN who SET TAGS ('subject' = '%[3]s', 'subject_tokens' = 'true');
				CREATE TABLE s.real AS SELECT '%[1]s' AS who; ALTER TABLE s.real ALTER COLUMN who SET TAGS ('subject' = '%[3]s')`, tokens[0], tokens[2], c.kind))
			id := s.file(c.kind + "=" + c.hers)
			if c.kind != "email" {
				s.mentions(s.ends(id, "partial").Report.Obstacles, "main.s.real.who", "subject_tokens")
				s.SQL("ALTER TABLE s.real ALTER COLUMN who SET TAGS ('subject_tokens' = 'false'); ALTER REQUEST '" + id + "' RETRY")
			}
			s.ends(id, "erased")
			s.ExpectRows("SELECT id, detokenize(who, 's.v') FROM s.tokens", "3 | "+c.other)
			s.ExpectRows("SELECT id FROM s.app", "3")
			s.ExpectRows("SELECT count(*) FROM s.real", map[bool]string{true: "0", false: "1"}[c.kind == "email"])
			s.ExpectRows(fmt.Sprintf("SELECT detokenize('%s', 's.v'), detokenize('%s', 's.v')", tokens[0], tokens[1]), "NULL | NULL")
		})
	}
}

func TestHashesOfEveryVersionAndModeAreErased(t *testing.T) {
	s := newSite(t).people()
	const hashes = "SELECT id, salted_hash(email, 's.salt') AS h FROM s.people UNION ALL SELECT id, salted_hash(upper(email), 's.salt', 'email') FROM s.people"
	s.SQL("CREATE SECRET s.salt IMPORT 'pepper' MODE CONCAT; CREATE TABLE s.hashed AS " + hashes)
	s.SQL("ALTER SECRET s.salt ROTATE; INSERT INTO s.hashed " + hashes + "; ALTER SECRET s.salt ROTATE; DROP SECRET s.salt")
	s.erase(zoe)
	s.ExpectRows("SELECT id, count(*) FROM s.hashed GROUP BY 1 ORDER BY 1", "2 | 4", "3 | 4")
}

func TestAValueThatSpellsSomeoneElsesTokenLeavesTheirEntry(t *testing.T) {
	s := newSite(t)
	token := s.SQL("CREATE VAULT s.v FORMAT shape; SELECT tokenize('078-05-1120', 's.v')")[0]
	s.SQL("CREATE TABLE s.t AS SELECT '" + token + "' AS ssn; ALTER TABLE s.t ALTER COLUMN ssn SET TAGS ('pii' = 'national_id', 'subject' = 'national_id')")
	s.erase("national_id=" + token)
	s.ExpectRows("SELECT count(*), detokenize('"+token+"', 's.v') FROM s.t", "0 | 078-05-1120")
}

func TestARecheckClearsVaultsOfErasedIdentitiesButNotOfEqualNumbers(t *testing.T) {
	s := newSite(t).people()
	s.SQL("CREATE VAULT s.v; ALTER TABLE s.people ALTER COLUMN id SET TAGS ('subject' = 'customer_id')")
	s.erase(zoe, "customer_id=1")
	s.SQL("CREATE TABLE s.later AS SELECT tokenize('" + zoe + "', 's.v') AS her, tokenize(1, 's.v') AS an_order")
	s.Must(second(s.Erasure.Recheck(t.Context(), s.Caller("admin"))))
	s.ExpectRows("SELECT detokenize(her, 's.v'), detokenize(an_order, 's.v') FROM s.later", "NULL | 1")
}

func TestTokensThatNobodyDeclaredMakeItPartialUntilSomeoneDoes(t *testing.T) {
	s := newSite(t)
	hers := s.SQL("CREATE VAULT s.v FORMAT integer; SELECT tokenize('" + zoe + "', 's.v')")[0]
	s.SQL("CREATE TABLE s.app AS SELECT * FROM VALUES (" + hers + "), (7) AS t (who); ALTER TABLE s.app ALTER COLUMN who SET TAGS ('subject' = 'email')")
	id := s.file(zoe)
	s.mentions(s.ends(id, "partial").Report.Obstacles, "main.s.app.who", "subject_tokens")
	s.SQL("ALTER TABLE s.app ALTER COLUMN who SET TAGS ('subject_tokens' = 'true'); ALTER REQUEST '" + id + "' RETRY")
	s.ends(id, "erased")
	s.ExpectRows("SELECT * FROM s.app", "7")
}

func TestAValueThatMayBeATokenLeavesTheEntryUntilATagSays(t *testing.T) {
	for holdsTokens, left := range map[string]string{"true": "NULL", "false": "078-05-1120"} {
		s := newSite(t).people()
		token := s.SQL("CREATE VAULT s.v FORMAT shape; SELECT tokenize('078-05-1120', 's.v')")[0]
		s.SQL("UPDATE s.people SET street = '" + token + "' WHERE id = 1")
		copied := s.SQL(`CREATE TABLE s.a AS SELECT id, tokenize(street || 'x', 's.v') AS t FROM s.people WHERE id = 1;
			CREATE TABLE s.b AS SELECT * FROM s.a; SELECT t FROM s.b`)[0]
		id := s.file(zoe)
		s.mentions(s.ends(id, "partial").Report.Obstacles, "main.s.people.street", "subject_tokens")
		s.ExpectRows("SELECT detokenize('"+token+"', 's.v'), detokenize('"+copied+"', 's.v')", "078-05-1120 | NULL")
		s.SQL("ALTER TABLE s.people ALTER COLUMN street SET TAGS ('subject_tokens' = '" + holdsTokens + "'); ALTER REQUEST '" + id + "' RETRY")
		s.ends(id, "erased")
		s.ExpectRows("SELECT detokenize('"+token+"', 's.v')", left)
	}
}

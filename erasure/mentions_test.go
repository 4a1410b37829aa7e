package erasure_test

import (
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/govd/govd/erasure"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/testenv"
)

const (
	boEmail = "bo@example.org"
	cyEmail = "cy@example.org"
)

// notes makes s.notes, whose rows are tied to s.people, and whose body is tagged `pii`.
func (s site) notes(bodyType, more string) site {
	s.T.Helper()
	s.SQL(`CREATE TABLE s.notes (n INT, author INT, body ` + bodyType + `, FOREIGN KEY (author) REFERENCES s.people ON ERASE DELETE) ` + more + `;
		ALTER TABLE s.notes ALTER COLUMN body SET TAGS ('pii' = 'text')`)
	return s
}

// asPlanned runs an erasure, which must do what its plan said.
func (s site) asPlanned(outcome string, identities ...string) *erasure.Report {
	s.T.Helper()
	effects := func(r *erasure.Report) (text string) {
		for _, t := range r.Tables {
			text += fmt.Sprintln(t.Name, t.Deleted, t.Redacted, t.Shared, t.Unlinked, t.Edited, t.Mode)
		}
		return text + show(r.Obstacles)
	}
	plan := s.plan(identities...)
	done := s.ends(s.file(identities...), outcome).Report
	if effects(plan) != effects(done) {
		s.T.Errorf("planned:\n%s\ndone:\n%s", effects(plan), effects(done))
	}
	return done
}

func edited(r *erasure.Report) (n int64) {
	for _, t := range r.Tables {
		n += t.Edited
	}
	return n
}

func TestAMentionIsReplacedInEveryKindOfValueAndEveryVersion(t *testing.T) {
	columns := [][3]string{
		{"STRING", "'Call @, then @.'", "c"},
		{"STRING", `'{"a" : 1.50, "to": ["@", "bo"]}'`, "c"},
		{"BINARY", "CAST('ask @' AS BINARY)", "CAST(c AS STRING)"},
		{"ARRAY<STRING>", "array('x @', NULL, 'it''s', '@ y')", "c"},
		{"ARRAY<STRUCT<t: STRING, d: DATE>>", "array(named_struct('t', 'to @', 'd', DATE'2020-02-02'), NULL)", "c"},
		{"MAP<STRING, STRING>", "map('by @', 'k', 'v', 'to @')", "c"},
		{"STRUCT<a: STRUCT<t: STRING>, b: BINARY, f: DOUBLE>", "named_struct('a', named_struct('t', 'to @'), 'b', X'00FF27', 'f', double('NaN'))", "c"},
		{"VARIANT", `parse_json('{"by @": [1, "to @"], "n": 2.5}')`, "to_json(c)"},
	}
	var types, values, shown []string
	for i, c := range columns {
		name := fmt.Sprint("c", i)
		types, values = append(types, name+" "+c[0]), append(values, c[1])
		shown = append(shown, strings.NewReplacer("(c", "("+name).Replace("("+c[2]+")"))
	}
	row := func(n int, who string) string {
		return fmt.Sprintf("(%d, 2, %s)", n, strings.ReplaceAll(strings.Join(values, ", "), "@", who))
	}
	everyMode(t, func(t *testing.T, mode string) {
		s := newSite(t).people()
		s.SQL("CREATE TABLE s.t (n INT, author INT, " + strings.Join(types, ", ") + ", FOREIGN KEY (author) REFERENCES s.people ON ERASE DELETE)" +
			" TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true', " + history(mode) + ")")
		for i := range columns {
			s.SQL(fmt.Sprintf("ALTER TABLE s.t ALTER COLUMN c%d SET TAGS ('pii' = 'text')", i))
		}
		s.SQL("INSERT INTO s.t VALUES " + row(1, zoe) + ", " + row(2, "[erased]") + ", " + row(3, cyEmail))
		first := s.version("s.t")
		s.SQL("UPDATE s.t SET author = 3 WHERE n = 1")
		query := "SELECT " + strings.Join(shown, ", ") + " FROM "
		want, others := s.SQL(query+"s.t WHERE n = 2"), s.SQL(query+"s.t WHERE n = 3")

		if r := s.asPlanned("erased", zoe); edited(r) != 1 {
			t.Error(show(r))
		}
		s.clean(zoe)
		s.ExpectRows(query+"s.t WHERE n = 1", want...)
		s.ExpectRows(query+"s.t WHERE n = 3", others...)
		if mode == "keep" {
			s.ExpectRows(query+fmt.Sprint("s.t VERSION AS OF ", first, " WHERE n = 1"), want...)
			s.ExpectRows(query+fmt.Sprintf("table_changes('s.t', %d) WHERE n = 1", first), slices.Repeat(want, 5)...)
		}
	})
}

func TestAMentionIsReplacedInEveryKindOfTable(t *testing.T) {
	for name, definition := range map[string]string{
		"append-only":      "TBLPROPERTIES ('delta.appendOnly' = 'true', ",
		"partitioned":      "PARTITIONED BY (n) TBLPROPERTIES (",
		"in the partition": "PARTITIONED BY (body) TBLPROPERTIES (",
		"column mapping":   "TBLPROPERTIES ('delta.columnMapping.mode' = 'name', ",
		"deletion vectors": "TBLPROPERTIES ('delta.enableDeletionVectors' = 'true', 'delta.enableChangeDataFeed' = 'true', ",
	} {
		t.Run(name, func(t *testing.T) {
			everyMode(t, func(t *testing.T, mode string) {
				s := newSite(t).people().notes("STRING", definition+history(mode)+")")
				s.SQL("INSERT INTO s.notes VALUES (1, 1, 'I am " + zoe + "'), (1, 2, 'ask " + zoe + "'), (1, 3, 'ask " + boEmail + "'), (2, 3, 'or " + zoe + "')")
				if name == "deletion vectors" {
					s.SQL("INSERT INTO s.notes VALUES (3, 2, 'gone " + zoe + "'), (4, 2, 'x'), (4, 2, 'y'); DELETE FROM s.notes WHERE n = 3")
				}
				if r := s.asPlanned("erased", zoe); edited(r) != 2 {
					t.Error(show(r))
				}
				s.clean(zoe)
				s.ExpectRows("SELECT author, body FROM s.notes WHERE n < 4 ORDER BY 1, 2", "2 | ask [erased]", "3 | ask "+boEmail, "3 | or [erased]")
			})
		})
	}
}

func TestKeptHistoryOfAnotherEnginesTableStillAnswersFilters(t *testing.T) {
	s := newSite(t).people()
	path := filepath.Join(s.Landing, "t")
	testenv.Peer(t, `import deltalake, pyarrow
deltalake.write_deltalake(args[0], pyarrow.table({'author': [2, 2, 3], 'body': ['a', args[1] + ' called', 'zz']}))`, path, boEmail+".uk")
	s.SQL(`CREATE TABLE s.t LOCATION '` + path + `'; ALTER TABLE s.t ALTER COLUMN body SET TAGS ('pii' = 'text');
		ALTER TABLE s.t ADD FOREIGN KEY (author) REFERENCES s.people ON ERASE DELETE; ALTER TABLE s.t SET TBLPROPERTIES (` + history("keep") + ")")
	s.asPlanned("erased", boEmail+".uk") // although nothing but a mention is found
	s.clean(boEmail + ".uk")
	s.ExpectRows("SELECT author FROM s.t VERSION AS OF 0 WHERE body = '[erased] called'", "2")
	got := testenv.Peer(t, `import deltalake
print(deltalake.DeltaTable(args[0], version=0).to_pyarrow_table().column('body').to_pylist())`, path)
	if got != "['a', '[erased] called', 'zz']" {
		t.Error(got)
	}
}

func TestSeveralPeoplesEditsOfOneRowAddUp(t *testing.T) {
	everyMode(t, func(t *testing.T, mode string) {
		s := newSite(t).people().notes("MAP<STRING, STRING>", "TBLPROPERTIES ("+history(mode)+")")
		s.SQL("INSERT INTO s.notes VALUES (1, 3, map('cc " + zoe + "', 'a', 'cc " + boEmail + "', '" + boEmail + " and " + cyEmail + " and " + zoe + "'))")
		hers, his := s.file(zoe), s.file(boEmail)
		if edited(s.ends(hers, "erased").Report) != 1 || edited(s.ends(his, "erased").Report) != 1 {
			t.Error(show(s.requests()))
		}
		s.clean(zoe, boEmail)
		s.ExpectRows("SELECT array_sort(map_keys(body)), map_values(body) FROM s.notes", `["cc [erased]","cc [erased]-2"] | ["a","[erased] and `+cyEmail+` and [erased]"]`)
	})
}

func TestOnlyATaggedPathLosesItsMentions(t *testing.T) {
	s := newSite(t).people()
	s.SQL(`CREATE TABLE s.events (payload STRING); ALTER TABLE s.events ALTER COLUMN payload.who SET TAGS ('subject' = 'email');
		ALTER TABLE s.events ALTER COLUMN payload.note SET TAGS ('pii' = 'text');
		INSERT INTO s.events VALUES ('{"who": "` + zoe + `", "note": "I am ` + zoe + `"}'), ('{"who": "` + boEmail + `",  "note": "ask ` + zoe + `"}'),
			('{"who": "` + cyEmail + `", "note": "ask ` + zoe + `", "url": "/?u=` + zoe + `"}')`)
	s.mentions(s.asPlanned("partial", zoe).Obstacles, "1 stored value", "govd request redact main.s.events.payload")
	s.ExpectRows("SELECT payload FROM s.events ORDER BY 1", `{"who": "`+boEmail+`",  "note": "ask [erased]"}`,
		`{"who": "`+cyEmail+`", "note": "ask [erased]", "url": "/?u=`+zoe+`"}`)
}

func TestARowThatGoesExplainsAllItsMentions(t *testing.T) {
	s := newSite(t).people()
	s.SQL(`CREATE TABLE s.mail (sender STRING, lines ARRAY<STRUCT<a: STRING, b: STRING>>); ALTER TABLE s.mail ALTER COLUMN sender SET TAGS ('subject' = 'email');
		INSERT INTO s.mail VALUES ('` + zoe + `', array(named_struct('a', '` + zoe + `', 'b', 'by ` + zoe + `'), named_struct('a', 'to ` + zoe + `', 'b', '')))`)
	s.asPlanned("erased", zoe)
}

func TestMentionsThatStayAreObstacles(t *testing.T) {
	for name, c := range map[string]struct{ setup, says string }{
		"exempt":           {"ALTER TABLE s.notes ALTER COLUMN body SET TAGS ('erasure_exempt' = 'evidence')", "exempt: evidence"},
		"a subject column": {"ALTER TABLE s.notes ALTER COLUMN body SET TAGS ('subject' = 'username')", "govd request redact main.s.notes.body"},
		"a held row":       {"CREATE HOLD suit FOR (email = '" + boEmail + "') REASON 'a suit'", "held"},
		"a held table":     {"CREATE HOLD suit ON TABLE s.notes REASON 'a suit'", "legal hold suit"},
		"an untagged column of a kept row": {`ALTER TABLE s.notes ADD COLUMN payer INT; UPDATE s.notes SET payer = 1, author = NULL;
			ALTER TABLE s.notes ALTER COLUMN body UNSET TAGS ('pii');
			ALTER TABLE s.notes ADD FOREIGN KEY (payer) REFERENCES s.people ON ERASE KEEP`, "mentions the person"},
	} {
		t.Run(name, func(t *testing.T) {
			s := newSite(t).people().notes("STRING", "")
			s.SQL("INSERT INTO s.notes VALUES (1, 2, 'ask " + zoe + "');" + c.setup)
			s.mentions(s.asPlanned("partial", zoe).Obstacles, "main.s.notes", c.says)
			s.ExpectRows("SELECT body FROM s.notes", "ask "+zoe)
		})
	}
}

func TestAnEditThatAConstraintRefusesIsAnObstacle(t *testing.T) {
	s := newSite(t).people().notes("STRING", "TBLPROPERTIES ('delta.appendOnly' = 'true')")
	s.SQL("INSERT INTO s.notes VALUES (1, 2, 'ask " + zoe + "'); ALTER TABLE s.notes ADD CONSTRAINT addressed CHECK (body LIKE '%@%')")
	s.mentions(s.ends(s.file(zoe), "partial").Report.Obstacles, "main.s.notes", "cannot be changed")
	s.ExpectRows("SHOW TBLPROPERTIES s.notes ('delta.appendOnly')", "delta.appendOnly | true")
}

func TestAReplacementThatIsItselfAMentionEnds(t *testing.T) {
	s := newSite(t).people().notes("STRING", "")
	s.SQL("INSERT INTO s.notes VALUES (1, 2, 'ask erased')")
	s.mentions(s.asPlanned("partial", "username=erased").Obstacles, "main.s.notes.body")
}

func TestOneStatementRedactsAColumnForAllWhomItHeldUp(t *testing.T) {
	everyMode(t, func(t *testing.T, mode string) {
		s := newSite(t).people()
		s.SQL(`CREATE TABLE s.visits (n INT, url STRING, referrer STRING) TBLPROPERTIES ('delta.enableChangeDataFeed' = 'true', ` + history(mode) + `);
			INSERT INTO s.visits VALUES (1, 'hi ` + zoe + `', ''), (2, 'hi ` + boEmail + `', ''), (3, 'hi dee@example.org', 'from ` + cyEmail + `');
			UPDATE s.visits SET n = n + 10`)
		s.mentions(s.asPlanned("partial", zoe).Obstacles, "govd request redact main.s.visits.url")
		his, theirs := s.file(boEmail), s.file(cyEmail)
		s.work()
		s.ExpectRows("SELECT o.place, count(*) FROM (SELECT explode(obstacles) AS o FROM system.privacy.requests) GROUP BY 1 ORDER BY 1",
			"main.s.visits.referrer | 1", "main.s.visits.url | 2")

		if reopened := s.SQL("REDACT MENTIONS IN s.visits.URL"); len(reopened) != 2 {
			t.Errorf("reopened %q", reopened)
		}
		if edited(s.ends(his, "erased").Report) != 1 || s.requests(theirs)[0].Outcome != "partial" {
			t.Error(show(s.requests()))
		}
		s.clean(zoe, boEmail)
		s.ExpectRows("SELECT url, referrer FROM s.visits ORDER BY n", "hi [erased] | ", "hi [erased] | ", "hi dee@example.org | from "+cyEmail)
		s.ExpectRows("SELECT count(*) FROM system.access.audit WHERE action_name = 'redactMentions'", "1")
	})
}

func TestARequestReopenedWhileItsCertificateIsSignedStillRuns(t *testing.T) {
	s := newSite(t).people()
	s.SQL("CREATE TABLE s.visits AS SELECT 'hi " + zoe + "' AS url")
	id, db := s.ends(s.file(zoe), "partial").ID, s.Requests.Gate.DB
	certified, err := store.Get(t.Context(), db, id)
	s.Must(err)
	s.SQL("REDACT MENTIONS IN s.visits.url")
	s.Must(db.Update(t.Context(), func(tx *metastore.Tx) error { return store.SetCertificate(t.Context(), tx, certified, []byte("{}")) }))
	s.ends(id, "erased")
}

func TestAListLosesAnElementWithAllItsFields(t *testing.T) {
	everyMode(t, func(t *testing.T, mode string) {
		s := newSite(t)
		s.SQL(`CREATE TABLE s.mail (recipients ARRAY<STRUCT<email: STRING, shown: STRING>>) TBLPROPERTIES (` + history(mode) + `);
			ALTER TABLE s.mail ALTER COLUMN recipients.email SET TAGS ('subject' = 'email', 'subject_list' = 'people');
			INSERT INTO s.mail VALUES (array(named_struct('email', '` + zoe + `', 'shown', 'Z <` + zoe + `>'), named_struct('email', '` + boEmail + `', 'shown', 'Bo')))`)
		s.asPlanned("erased", zoe)
		s.clean(zoe)
		const want = `[{"email":"` + boEmail + `","shown":"Bo"}]`
		if s.ExpectRows("SELECT recipients FROM s.mail", want); mode == "keep" {
			s.ExpectRows("SELECT recipients FROM s.mail VERSION AS OF 1", want)
		}
	})
}

func TestSomeoneElsesOwnValueIsNoMentionToReplace(t *testing.T) {
	s := newSite(t)
	s.table("c", "id INT PRIMARY KEY, email STRING !email, phone STRING ?phone", household)
	id := s.file(mia, "phone=+44 20 7946 0953")
	if s.work(); s.requests(id)[0].AwaitsApproval() {
		s.steer(id, "approve", "")
	}
	s.ends(id, "partial")
	s.steer(id, "exclude", "s.c")
	s.work()
	s.ExpectRows("SELECT id, phone FROM s.c WHERE id > 2", "4 | 020 7946 0953")
}

func TestWhatAScanFindsEncodedOrHashedIsErased(t *testing.T) {
	b64 := func(of string) string { return "base64(CAST(" + of + " AS BINARY))" }
	document := `concat('{"to": "', m, '", "cc": "` + boEmail + `", "note": "long enough for its base64 to be wrapped"}')`
	// Each has the column's value for the address m, and what must be left of zoe's.
	columns := [][2]string{
		{"base64(unhex(sha2(m, 256)))", "'[erased]'"},
		{"replace(translate(base64(unhex(md5(m))), '+/', '-_'), '=', '')", "'[erased]'"},
		{"concat('0x', sha1(m))", "'[erased]'"},
		{"unhex(md5(m))", "CAST('[erased]' AS BINARY)"},
		{"hex(m)", "'[erased]'"},
		{"lower(hex(" + document + "))", ""},
		{b64(document), ""},
		{"concat('sent ', " + b64(b64("concat('to ', m)")) + ", ' today')", ""},
	}
	var selected, same []string
	for i, c := range columns {
		selected = append(selected, fmt.Sprintf("%s AS c%d", c[0], i))
		if c[1] == "" {
			c[1] = c[0]
		}
		if i == 6 {
			c[1] = `replace(` + c[1] + `, '\r\n', '')`
		}
		same = append(same, fmt.Sprintf("c%d = %s", i, c[1]))
	}
	for _, tagged := range []bool{true, false} {
		s := newSite(t).people()
		s.SQL("CREATE TABLE s.t AS SELECT n, " + strings.Join(selected, ", ") + " FROM VALUES (1, '" + zoe + "'), (2, '" + cyEmail + "') v(n, m)")
		if found := s.SQL("SCAN TABLE s.t FOR PII"); len(found) != len(columns) {
			t.Fatalf("the scan found %q", found)
		}
		if !tagged {
			if obstacles := s.asPlanned("partial", zoe).Obstacles; len(obstacles) != len(columns) {
				t.Error(show(obstacles))
			}
			continue
		}
		for i := range columns {
			s.SQL(fmt.Sprintf("ALTER TABLE s.t ALTER COLUMN c%d SET TAGS ('pii' = 'text')", i))
		}
		others := s.SQL("SELECT * FROM s.t WHERE n = 2")
		s.asPlanned("erased", zoe)
		s.ExpectRows("SELECT * FROM s.t WHERE n = 2", others...)
		s.ExpectRows("SELECT "+strings.Join(same, ", ")+" FROM s.t, (SELECT '[erased]' AS m) WHERE n = 1",
			strings.Join(slices.Repeat([]string{"true"}, len(columns)), " | "))
	}
}

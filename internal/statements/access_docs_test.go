package statements_test

import (
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/warehouse/warehousetest"
)

// codeIn joins a text's blocks of one language.
func codeIn(text, language string) (code string) {
	for _, block := range regexp.MustCompile("(?s)```"+language+"\n(.*?)```").FindAllStringSubmatch(text, -1) {
		code += block[1]
	}
	return code
}

func TestTheAccessGuideRunsAsWritten(t *testing.T) {
	t.Parallel()
	setUps := strings.Split(string(sure(os.ReadFile("../../docs/guides/access-guide.md"))), "\n## ")[1:]
	if len(setUps) != 3 {
		t.Fatalf("%d set-ups", len(setUps))
	}
	for _, setUp := range setUps {
		title, _, _ := strings.Cut(setUp, "\n")
		t.Run(title, func(t *testing.T) {
			w := warehousetest.New(t)
			w.Script(w.WriteFile("guide.sql", strings.NewReplacer("-- as ", "@", "-- >", ">", "-- !", "!").Replace(codeIn(setUp, "sql"))))
		})
	}
}

func TestTheManualsRegoBindsEveryRoute(t *testing.T) {
	t.Parallel()
	w := warehousetest.New(t)
	w.Run("admin", `CREATE USER ana; CREATE GROUP auditors WITH USER admin; GRANT USAGE, SELECT, MODIFY, EXECUTE ON CATALOG main TO users;
		CREATE SCHEMA clinic; ALTER SCHEMA clinic SET TAGS ('domain' = 'health');
		CREATE TABLE clinic.visits AS SELECT 1 AS id;
		CREATE VIEW seen AS SELECT * FROM clinic.visits;
		CREATE FUNCTION visits() RETURN (SELECT count(*) FROM clinic.visits);
		CREATE TABLE staff AS SELECT 1 AS id, '078' AS ssn, 'hr' AS `+"`a``b`"+`;
		ALTER TABLE staff ALTER COLUMN ssn SET TAGS ('pii' = 'national_id');
		ALTER TABLE staff ALTER COLUMN `+"`a``b`"+` SET TAGS ('department' = '');
		CREATE VIEW numbers AS SELECT ssn FROM staff`)
	install := func(rego string) {
		if err := os.WriteFile(filepath.Join(w.Dir, "policies", "rules.rego"), []byte(rego), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	w.Expect("ana", "SELECT * FROM numbers", "078")
	install(codeIn(string(sure(os.ReadFile("../../docs/guides/policies.md"))), "rego"))

	for _, sql := range []string{"SELECT * FROM clinic.visits", "SELECT * FROM seen", "SELECT visits()", "SELECT * FROM table_changes('clinic.visits', 0)",
		"DELETE FROM clinic.visits WHERE id = 2", "DESCRIBE HISTORY clinic.visits"} {
		for from, refusal := range map[[2]string]string{{"care", "10.0.0.1"}: "", {"care", ""}: "", {"ads", "10.0.0.1"}: "purpose", {"care", "192.0.2.1"}: "network", {"care", "::2"}: "network"} {
			caller := w.Caller("ana")
			caller.Purpose, caller.Address = from[0], from[1]
			err := w.Statements.Execute(t.Context(), caller, &statements.Session{}, sql, nil, &warehousetest.Result{})
			if (err == nil) != (refusal == "") || err != nil && (!fault.Is(err, fault.PermissionDenied) || !strings.Contains(err.Error(), refusal)) {
				t.Errorf("%s with %q: %v", sql, from, err)
			}
		}
	}
	if why := w.Run("admin", "EXPLAIN ACCESS SELECT ON TABLE clinic.visits FOR ana"); why[len(why)-1] != "deny | rule | SELECT | TABLE main.clinic.visits | NULL | health data needs the purpose 'care'" {
		t.Errorf("explained as %q", why)
	}
	for range 2 { // a broken edit changes nothing
		w.Expect("ana", "SELECT * FROM numbers")
		w.Expect("ana", "DELETE FROM staff", "0")
		w.Expect("admin", "SELECT id, ssn FROM staff", "1 | NULL")
		w.Expect("admin", "SELECT ssn FROM numbers UNION SELECT ssn FROM table_changes('staff', 0)", "NULL")
		install("package govd.rules\ndeny contains")
	}
	for _, mistake := range []string{`row_filters contains "id = = 1"`, `row_filters contains "nothing = 1"`, `masks contains {"column": "nothing", "expression": "1"}`} {
		install("package govd.rules\n" + mistake)
		if result, err := w.Try("admin", "SELECT * FROM clinic.visits"); err == nil || strings.Contains(err.Error(), "care") {
			t.Errorf("%s: %v, %v", mistake, result.Lines(), err)
		}
	}
}

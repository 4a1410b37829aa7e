package statements_test

import (
	"fmt"
	"maps"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/warehouse/warehousetest"
)

// matrixFixture is made again after each statement that may have changed it.
const matrixFixture = `
	DROP SCHEMA IF EXISTS s CASCADE; CREATE SCHEMA s; USE s;
	CREATE TABLE t PARTITIONED BY (part) TBLPROPERTIES ('delta.columnMapping.mode' = 'name') AS SELECT 1 AS id, 'a' AS name, 1 AS part;
	ALTER TABLE t ALTER COLUMN name SET TAGS ('pii' = 'name');
	CREATE VIEW v AS SELECT id FROM t;
	CREATE VIEW personal AS SELECT name FROM t;
	CREATE FUNCTION f(a INT) RETURN true;
	CREATE SECRET salt; CREATE VAULT safe`

// matrixDatasets is added for the statements that name them.
const matrixDatasets = `;
	CREATE STREAMING TABLE flowing; CREATE FLOW first AS INSERT INTO flowing BY NAME SELECT id FROM STREAM t;
	SCAN TABLE flowing FOR PII SCHEDULE EVERY 1 DAY;
	DROP SHARE IF EXISTS outward; CREATE SHARE outward; CREATE RECIPIENT IF NOT EXISTS outsider;
	CREATE PIPELINE line AS 'CREATE VIEW one AS SELECT 1 AS n';
	CREATE POLICY standing ON SCHEMA s ROW FILTER f TO users FOR TABLES WHEN has_tag('none') USING COLUMNS (1)`

var (
	namesDatasets   = regexp.MustCompile(`\b(outward|outsider|flowing|line|standing)\b`)
	matrixShorthand = strings.NewReplacer("USE SECRET", "EXECUTE+BY NAME",
		"ANY(TABLE)", "SELECT | MODIFY | APPLY TAG | READ METADATA | BROWSE | APPROVE SHARING | MANAGE PRIVACY")
	changesNothing = regexp.MustCompile(`^(SELECT|SHOW|DESCRIBE|EXPLAIN|USE|CONVERT) |DRY RUN$|FOR GOVERNANCE`)
	takesSchemaUse = regexp.MustCompile(`^(SELECT|MODIFY|EXECUTE|(DE)?TOKENIZE|CREATE (TABLE|FUNCTION|SECRET|VAULT))\b[^|]*$`)
)

// matrixGrants maps each privilege to the statements that grant it, as high up as it goes.
func matrixGrants() map[string][]string {
	grants := map[string][]string{"ADMIN": {"GRANT MANAGE ON METASTORE"}}
	for kind, on := range map[acl.Kind]string{acl.Metastore: "METASTORE", acl.Catalog: "CATALOG main", acl.ExternalLocation: "EXTERNAL LOCATION landing"} {
		for _, p := range kind.Privileges() {
			if p != acl.UseCatalog && p != acl.UseSchema && (kind != acl.Metastore || p != acl.Manage) {
				grants[string(p)] = append(grants[string(p)], fmt.Sprintf("GRANT %s ON %s", p, on))
			}
		}
	}
	return grants
}

// holding is a set of privileges, and a user who has just those.
type holding []string

func (h holding) has(p string) bool {
	special := []string{"MANAGE", "ADMIN", "MANAGE PRIVACY", "ERASE", "APPROVE SHARING", "TOKENIZE", "DETOKENIZE", "CREATE CATALOG",
		"CREATE EXTERNAL LOCATION", "CREATE SHARE", "CREATE RECIPIENT"}
	switch {
	case p == "OWNER":
		return false
	case p == "-" || slices.Contains(h, p):
		return true
	case p == "BY NAME": // EXECUTE on a secret is not part of ALL PRIVILEGES
		return slices.Contains(h, "EXECUTE")
	case p == "MANAGE" && h.has("ADMIN"), (p == "APPLY TAG" || p == "APPROVE SHARING") && h.has("MANAGE"), p == "ERASE" && h.has("MANAGE PRIVACY"):
		return true
	}
	return slices.Contains(h, "ALL PRIVILEGES") && !slices.Contains(special, p)
}

func (h holding) meets(alternatives []holding) bool {
	return slices.ContainsFunc(alternatives, func(all holding) bool {
		return !slices.ContainsFunc(all, func(p string) bool { return !h.has(p) })
	})
}

type matrixRow struct{ needs, sql string }

func matrixRows(t *testing.T) (rows []matrixRow) {
	for line := range strings.Lines(string(sure(os.ReadFile("testdata/matrix.txt")))) {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		needs, sql, ok := strings.Cut(line, " :: ")
		if !ok {
			t.Fatalf("not a row: %s", line)
		}
		rows = append(rows, matrixRow{matrixShorthand.Replace(needs), sql})
	}
	return rows
}

func TestEveryKindOfStatementIsInTheMatrix(t *testing.T) {
	t.Parallel()
	listed := map[string]bool{"CancelStatement": true} // it needs a running statement, so running_test.go has it
	for _, row := range matrixRows(t) {
		s, err := syntax.Parse(strings.ReplaceAll(row.sql, "$N", "1"))
		if err != nil {
			t.Fatalf("%s: %v", row.sql, err)
		}
		listed[reflect.TypeOf(s).Elem().Name()] = true
	}
	for _, kind := range warehousetest.New(t).Statements.Kinds() {
		if !listed[kind] {
			t.Errorf("testdata/matrix.txt has no row for %s", kind)
		}
	}
}

// Each row is tried by a user with no privilege, with each one alone, with just
// what the row names, and with everything but a part of that.
func TestPrivilegeMatrix(t *testing.T) {
	t.Parallel()
	w, grants := warehousetest.New(t), matrixGrants()
	w.WriteFile("a.csv", "a\n1\n")
	w.WriteFile("delta/_delta_log/00000000000000000000.json", "{}")
	w.Run("admin", fmt.Sprintf(`CREATE EXTERNAL LOCATION landing URL '%s'; GRANT USAGE ON CATALOG main TO users;
		CREATE REQUEST ACCESS FOR (email = 'someone@example.org') OPTIONS (id = 'filed');
		ALTER CATALOG main SET PROPERTIES ('govd.sharing.requireApproval' = 'true');
		CREATE USER no_schema; GRANT ALL PRIVILEGES, TOKENIZE, DETOKENIZE ON CATALOG main TO no_schema; DENY USE SCHEMA ON CATALOG main TO no_schema;
		CREATE USER no_catalog; GRANT ALL PRIVILEGES, TOKENIZE, DETOKENIZE ON CATALOG main TO no_catalog; DENY USE CATALOG ON CATALOG main TO no_catalog;`,
		w.Landing)+matrixFixture)
	users := map[string]string{}
	userWith := func(h holding) string {
		key := strings.Join(h, "+")
		if users[key] == "" {
			users[key] = fmt.Sprint("user", len(users))
			w.Run("admin", "CREATE USER "+users[key])
			for _, p := range h {
				for _, grant := range grants[p] {
					w.Run("admin", grant+" TO "+users[key])
				}
			}
		}
		return users[key]
	}
	tried, fixture := 0, matrixFixture
	// begun has, by placeholder, the id of a request or review that no statement has changed yet.
	begun := map[string]string{}
	begin := map[string]func() []string{
		"$REQUEST": func() []string {
			asker := fmt.Sprint("asker", tried)
			w.Run("admin", "CREATE USER "+asker+"; GRANT BROWSE ON TABLE s.t TO "+asker)
			return w.Run(asker, "REQUEST SELECT ON TABLE s.t UNTIL now() + INTERVAL 1 DAY REASON 'a report'")
		},
		"$REVIEW": func() []string { return w.Run("admin", "CREATE ACCESS REVIEW ON TABLE s.t") },
	}
	try := func(user string, holds any, sql string, allowed bool) {
		tried++
		sql = strings.NewReplacer("$N", fmt.Sprint(tried), "$LANDING", w.Landing).Replace(sql)
		for placeholder, run := range begin {
			if strings.Contains(sql, placeholder) && begun[placeholder] == "" {
				begun[placeholder], _, _ = strings.Cut(run()[0], " ")
			}
			sql = strings.ReplaceAll(sql, placeholder, begun[placeholder])
		}
		err := w.Statements.Execute(t.Context(), w.Caller(user), &statements.Session{Catalog: "main", Schema: "s"}, sql, nil, &warehousetest.Result{})
		if allowed && err != nil || !allowed && !fault.Is(err, fault.PermissionDenied) {
			t.Errorf("%s with %q: should be allowed: %v; got %v", sql, holds, allowed, err)
		}
		if err == nil && !changesNothing.MatchString(sql) {
			w.Run("admin", fixture)
			clear(begun)
		}
	}
	every := slices.Sorted(maps.Keys(grants))
	for _, row := range matrixRows(t) {
		if fixture = matrixFixture; namesDatasets.MatchString(row.sql) {
			fixture += matrixDatasets
			w.Run("admin", fixture)
		}
		var alternatives []holding
		holdings := []holding{{}}
		for _, p := range every {
			holdings = append(holdings, holding{p})
		}
		for text := range strings.SplitSeq(row.needs, " | ") {
			alternatives = append(alternatives, strings.Split(text, "+"))
		}
		for _, all := range alternatives {
			if len(all) > 1 {
				holdings = append(holdings, all)
			}
			for _, p := range all {
				rest := holding(slices.DeleteFunc(slices.Clone(every), func(q string) bool { return holding{q}.has(p) }))
				if !rest.meets(alternatives) {
					holdings = append(holdings, rest)
				}
			}
		}
		for _, h := range holdings {
			try(userWith(h), h, row.sql, h.meets(alternatives))
		}
		if takesSchemaUse.MatchString(row.needs) && !strings.Contains(row.needs, "MANAGE") {
			try("no_schema", "all but USE SCHEMA", row.sql, false)
			try("no_catalog", "all but USE CATALOG", row.sql, false)
		}
	}
	t.Logf("%d cells", tried)
}

package rules_test

import (
	"fmt"
	"math/rand/v2"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/govd/govd/internal/fault"
)

// grammar makes statements that add, change and remove every kind of rule. <name> stands for one of name's choices.
var grammar = map[string][]string{
	"statement": {
		"GRANT <use> ON <container> TO <who>", "GRANT USAGE, SELECT ON <container> TO <who>, <who>",
		"GRANT <privilege> ON <securable> TO <who> <until>", "GRANT SELECT ON <readable> TO <who>",
		"DENY <privilege> ON <securable> TO <who> <until>", "REVOKE <privilege> ON <securable> FROM <who>",
		"GRANT EXECUTE ON SECRET shop.salt TO <who>", "GRANT MANAGE PRIVACY ON METASTORE TO <who>",
		"GRANT SELECT ON system.access.grants TO <who>", "ALTER <securable> OWNER TO <who>",
		"ALTER TABLE <table> ALTER COLUMN <path> SET TAGS (<tag>)", "ALTER TABLE <table> ALTER COLUMN email SET TAGS ('pii' = 'email')",
		"ALTER TABLE <table> ALTER COLUMN <path> UNSET TAGS ('pii', 'area')", "ALTER <securable> SET TAGS (<tag>)",
		"ALTER TABLE <table> ALTER COLUMN email SET TAGS ('subject' = 'email')", "ALTER <securable> UNSET TAGS ('area')",
		"ALTER TABLE <table> ADD PRIMARY KEY (id)", "ALTER TABLE <table> DROP PRIMARY KEY",
		"ALTER TABLE <table> ADD CONSTRAINT `a link` FOREIGN KEY (email) REFERENCES <table> (email) <erase>",
		"ALTER TABLE <table> DROP CONSTRAINT `a link`",
		"CREATE OR REPLACE FUNCTION <mask>(v STRING, r STRING DEFAULT 'eu' COMMENT 'it\\'s') RETURN <masked>",
		"CREATE OR REPLACE FUNCTION <filter>(r STRING) RETURNS BOOLEAN COMMENT 'two\\nlines' RETURN <condition>",
		"USE shop; CREATE OR REPLACE FUNCTION shop.regions() RETURNS TABLE (r STRING) RETURN SELECT <region>",
		"DROP FUNCTION <mask>", "DROP VIEW <view>",
		"USE shop; CREATE OR REPLACE VIEW <view> AS SELECT * FROM customer WHERE region = <region>",
		"CREATE OR REPLACE VIEW <view> (id, mail COMMENT 'x') AS SELECT id, if(is_member(<group>), email, NULL) FROM <table>",
		"ALTER TABLE <table> ALTER COLUMN <text> SET MASK <mask> <using>", "ALTER TABLE <table> ALTER COLUMN <text> DROP MASK",
		"ALTER TABLE <table> SET ROW FILTER <filter> ON (region)", "ALTER TABLE <table> DROP ROW FILTER",
		"ALTER TABLE shop.copied ALTER COLUMN email DROP MASK", "ALTER TABLE shop.copied INHERIT ROW FILTER",
		"CREATE OR REPLACE POLICY <policy> ON <holder> COLUMN MASK <mask> TO <who> <except> FOR TABLES <when> " +
			"MATCH COLUMNS <test> AS c ON COLUMN c",
		"CREATE OR REPLACE POLICY <policy> ON <holder> COMMENT 'rows' ROW FILTER <filter> TO <who>, <who> <except> FOR TABLES <when> " +
			"MATCH COLUMNS has_tag('area') AS `end`, <test> USING COLUMNS (`end`)",
		"DROP POLICY <policy> ON <holder>",
		"ALTER TABLE <table> SET RETENTION <period>", "ALTER SCHEMA shop SET RETENTION <period>", "ALTER TABLE <table> UNSET RETENTION",
		"CREATE OR REPLACE PII PATTERN badge TYPE place MATCHING <pattern>", "DROP PII PATTERN badge",
		"ALTER CATALOG main SET PROPERTIES ('govd.sharing.requireApproval' = <boolean>)",
		"ALTER <readable> APPROVE SHARING", "ALTER <readable> WITHDRAW SHARING",
		"CREATE SHARE <share>", "CREATE RECIPIENT <recipient> PROPERTIES (Region = <region>)",
		"ALTER SHARE <share> ADD <readable> <shared>", "ALTER SHARE <share> REMOVE <readable>",
		"ALTER SHARE <share> ALTER TABLE <table> <shared>", "ALTER SHARE <share> ADD TABLE shop.parted PARTITION <partitions> <shared>",
		"GRANT SELECT ON SHARE <share> TO RECIPIENT <recipient> <until>", "REVOKE SELECT ON SHARE <share> FROM RECIPIENT <recipient>",
		"ALTER RECIPIENT <recipient> SET PROPERTIES ('tier' = 'it\\'s', region = <region>)",
		"ALTER RECIPIENT <recipient> UNSET PROPERTIES (region)", "ALTER SHARE <share> OWNER TO <who>",
	},
	"share":      {"partners", "`select`"},
	"recipient":  {"acme", "`Big Corp`"},
	"shared":     {"AS sales.lines", "AS other.lines WITH HISTORY", "COMMENT 'two\\nlines' AS one", ""},
	"partitions": {"(REGION = <region>)", "(region LIKE 'e%'), (region = CURRENT_RECIPIENT('Region'))"},
	"who":        {"ana", "BOB", "`o'neil@example.com`", "support", "`hr admins`", "users", "`account users`"},
	"group":      {"'support'", "'HR Admins'"},
	"table":      {"shop.customer", "shop.copied", "other.default.`order lines`"},
	"view":       {"main.shop.few", "main.gov.`select`"},
	"readable":   {"TABLE <table>", "VIEW <view>"},
	"container":  {"CATALOG main", "CATALOG other", "SCHEMA shop", "SCHEMA gov", "DATABASE other.default"},
	"holder":     {"<container>", "TABLE <table>"},
	"securable":  {"<container>", "<readable>", "FUNCTION <mask>"},
	"use":        {"USAGE", "ALL PRIVILEGES", "BROWSE"},
	"privilege":  {"SELECT", "SELECT", "ALL PRIVILEGES", "MANAGE", "READ_METADATA", "EXECUTE", "APPLY TAG"},
	"until":      {"", "", "UNTIL '2131-01-01'", "UNTIL TIMESTAMP'2131-06-01 12:30:00.25+02:00'"},
	"text":       {"email", "REGION"},
	"path":       {"<text>", "addr", "addr.city"},
	"tag":        {"'pii' = 'Email'", "'pii' = 'address'", "'area'", "'area' = 'it\\'s \\\\ odd\\n'", "'public' = 'yes'"},
	"erase":      {"", "ON ERASE DELETE", "ON ERASE SET NULL", "ON ERASE KEEP"},
	"mask":       {"gov.hide", "shop.`hide too`"},
	"filter":     {"gov.only", "other.default.only"},
	"masked": {"'***'", "left(v, 2) -- the start\n|| r", "if(is_member(<group>), v, NULL)", "redact_pii(v)",
		"salted_hash(v, 'shop.salt')", "if(gov.only(r), v, 'x')"},
	"condition": {"r = <region>", "is_member(<group>) OR r = <region>", "current_user() = 'ana'", "r IN (SELECT r FROM shop.regions())"},
	"region":    {"'eu'", "'us'"},
	"using":     {"", "USING COLUMNS (region)", "USING COLUMNS ('us')"},
	"policy":    {"one", "`The Other`"},
	"except":    {"", "EXCEPT <who>"},
	"when":      {"", "", "WHEN NOT has_tag('public')", "WHEN NOT (has_tag('public') AND has_tag('area')) OR has_tag('pii')"},
	"test":      {"has_tag('pii')", "has_tag_value('pii', 'email')", "hasTag('pii') AND NOT hasTag('area')"},
	"period":    {"NONE", "100 YEARS ON created", "1200 MONTHS ON CREATED"},
	"pattern":   {`'example\\.org'`, "'^eu$'"},
	"boolean":   {"'true'", "'false'"},
}

var choice = regexp.MustCompile(`<\w+>`)

func generate(random *rand.Rand, name string) string {
	return choice.ReplaceAllStringFunc(grammar[name][random.IntN(len(grammar[name]))], func(inner string) string {
		return generate(random, strings.Trim(inner, "<>"))
	})
}

// start lets most generated statements succeed, and most users read something.
const start = "CREATE SCHEMA gov; GRANT USAGE, SELECT ON CATALOG main TO support; GRANT USAGE, SELECT ON CATALOG other TO `HR Admins`;" +
	"CREATE FUNCTION gov.hide(v STRING, r STRING DEFAULT '') RETURN '***'; CREATE FUNCTION gov.only(r STRING) RETURN r = 'eu';" +
	"CREATE SHARE partners; CREATE RECIPIENT acme; GRANT SELECT ON SHARE partners TO RECIPIENT acme"

const parted = "CREATE TABLE shop.parted PARTITIONED BY (region) AS SELECT 'di@example.org' AS email, 'eu' AS region"

// answers asks what each user can read and see, and what is known of the rules, without the package under test.
func (s site) answers() (all []string) {
	ask := func(user, sql string) {
		result, err := s.Try(user, sql)
		if strings.Contains(sql, "system.") {
			s.must(err, sql)
		}
		if err != nil {
			all = append(all, fmt.Sprint(user, ": ", sql, ": ", fault.From(err).Code))
			return
		}
		for _, line := range slices.Sorted(slices.Values(result.Lines())) {
			all = append(all, user+": "+sql+": "+digests.ReplaceAllString(line, "a hash"))
		}
	}
	for _, user := range []string{"admin", "ana", "bob", "o'neil@example.com"} {
		for _, name := range slices.Concat(grammar["table"], grammar["view"]) {
			ask(user, "SELECT * FROM "+name)
		}
		ask(user, "SELECT table_schema, table_name FROM system.information_schema.tables WHERE table_catalog <> 'system'")
	}
	for _, listing := range []string{"table_tags", "schema_tags", "catalog_tags", "table_constraints", "row_filters",
		"column_masks"} {
		ask("admin", "SELECT * FROM system.information_schema."+listing)
	}
	// A tag that a copy inherits counts the same if it is also set there.
	ask("admin", "SELECT * EXCEPT (inherited) FROM system.information_schema.column_tags")
	ask("admin", "SELECT principal, privilege, object_name FROM system.access.grants")
	ask("admin", "SELECT * FROM system.privacy.retention")
	ask("admin", "SHOW PII PATTERNS")
	ask("admin", "SELECT * FROM system.access.column_readers WHERE principal IN ('acme', 'Big Corp')")
	for _, share := range grammar["share"] {
		ask("admin", "SHOW ALL IN SHARE "+share)
	}
	return all
}

// Each installation has a secret of its own.
var digests = regexp.MustCompile(`[0-9a-f]{64}`)

func difference(a, b []string) string {
	only := func(these, those []string) []string {
		return slices.DeleteFunc(slices.Clone(these), func(line string) bool { return slices.Contains(those, line) })
	}
	return strings.TrimSpace(strings.Join(only(a, b), "\n") + "\n\n" + strings.Join(only(b, a), "\n"))
}

func TestExportedRulesGiveTheSameAnswersElsewhere(t *testing.T) {
	seeds, drifts := uint64(3), 6
	if os.Getenv("GOVD_TEST_EXHAUSTIVE") != "" {
		seeds, drifts = 40, 12
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 22))
			source, target := newSite(t, lake, parted, start), newSite(t, lake, parted)
			// change runs generated statements until one succeeds.
			change := func(s site) string {
				for {
					sql := generate(random, "statement")
					if _, err := s.Try("admin", sql); err == nil {
						return sql
					} else if fault.Is(err, fault.Syntax) {
						t.Fatal(sql, err)
					}
				}
			}
			for range 70 {
				change(source)
			}
			file, want := source.export(), source.answers()
			source.expectPlan(file)
			target.apply(file)
			if got := target.export(); got != file {
				t.Fatalf("the exports differ:\n%s", difference(strings.Split(file, "\n"), strings.Split(got, "\n")))
			}
			if differs := difference(want, target.answers()); differs != "" {
				t.Fatalf("the answers differ:\n%s\n%s", differs, file)
			}
			for range drifts {
				drift := change(target)
				for strings.HasPrefix(drift, "CREATE SHARE") || strings.HasPrefix(drift, "CREATE RECIPIENT") { // no file drops these
					target.SQL("DROP " + strings.Split(strings.TrimPrefix(drift, "CREATE "), " PROPERTIES")[0])
					drift = change(target)
				}
				drifted := target.export() != file || difference(want, target.answers()) != ""
				if shown := len(target.plan(file).Changes) > 0; shown != drifted {
					t.Fatalf("after %s, the plan has changes: %t\n%s", drift, shown, file)
				}
				// Applying may be refused, if admin has given away what a definition reads.
				if _, err := target.tryApply("admin", file); fault.Is(err, fault.PermissionDenied) {
					return
				}
				if got := target.export(); got != file {
					t.Fatalf("after %s, applying left:\n%s", drift, difference(strings.Split(file, "\n"), strings.Split(got, "\n")))
				}
			}
		})
	}
}

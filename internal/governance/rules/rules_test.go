package rules_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/governance/rules"
)

const (
	hide      = "CREATE FUNCTION shop.hide(v STRING) RETURN '***';"
	tagEmail  = "ALTER TABLE shop.customer ALTER COLUMN email SET TAGS ('pii' = 'email');"
	maskEmail = "ALTER TABLE shop.customer ALTER COLUMN email SET MASK shop.hide;"
	openShop  = "GRANT USE SCHEMA, SELECT ON SCHEMA shop TO support;"
	shop      = "GOVERN SCHEMA shop;"
)

func TestAFileThatSaysNothingIsRefused(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	for _, file := range []string{"", "\ufeff \n;", "-- GOVERN METASTORE;\n/* later */", "USE CATALOG main"} {
		s.refuses("admin", file, fault.Invalid, "no rule")
	}
}

func TestAHandWrittenFile(t *testing.T) {
	t.Parallel()
	s := newSite(t, lake)
	file := "\ufeff" + strings.ReplaceAll(`/* Everything is used before it is defined. */ govern catalog MAIN;
		grant usage, select on database Shop to "Account Users";  -- older spellings
		GRANT SELECT ON shop.outer_view TO ana UNTIL DATE '2131-01-01';
		GRANT MODIFY ON shop.customer TO ana UNTIL '2001-01-01'; -- which has lapsed
		use shop;
		ALTER TABLE copied ADD FOREIGN KEY (ID) REFERENCES customer NOT ENFORCED ON ERASE DELETE;
		ALTER TABLE customer CHANGE COLUMN EMAIL SET MASK gov.hide USING COLUMNS (Region);
		SET TAG ON COLUMN customer.email PII = Email; SET TAG ON COLUMN customer.email pii = email;
		CREATE VIEW outer_view AS SELECT * FROM inner_view;
		CREATE VIEW inner_view AS SELECT id, email FROM customer;
		CREATE FUNCTION gov.hide(v STRING, region STRING)
			RETURN if(gov.trusted(region),
				v, '***');
		CREATE FUNCTION IF NOT EXISTS gov.trusted(region STRING) RETURN region = 'eu' AND is_member('support');
		ALTER TABLE customer ADD PRIMARY KEY (id);
		CREATE SCHEMA gov COMMENT 'Rules';
		GRANT USE CATALOG ON CATALOG TO users`, "\n", "\r\n")
	s.apply(file)
	s.Expect("ana", "SELECT email FROM shop.outer_view ORDER BY id", "ana@example.org", "***")
	s.Expect("bob", "SELECT email FROM shop.copied ORDER BY id", "***", "***")
	s.Refuses("ana", "DELETE FROM shop.customer", fault.PermissionDenied, "MODIFY")
	s.expectPlan(strings.ReplaceAll(file, "\r\n", " \n"))

	// What the file leaves to be inferred can drift too.
	for drift, statement := range map[string]string{
		"CREATE OR REPLACE FUNCTION shop.n() RETURNS STRING RETURN 1":                   "CREATE FUNCTION shop.n() RETURN 1",
		"CREATE OR REPLACE VIEW shop.v (b, a) AS SELECT 1 AS a, 2 AS b":                 "CREATE VIEW shop.v AS SELECT 1 AS a, 2 AS b",
		"CREATE TABLE customer (id INT); CREATE VIEW shop.w AS SELECT id FROM customer": "USE shop; CREATE VIEW w AS SELECT id FROM customer",
	} {
		if s.SQL(drift); len(s.apply(statement).Changes) != 1 {
			t.Errorf("%s does not show", drift)
		}
	}
	s.expectPlan("USE CATALOG other; CREATE FUNCTION main.shop.n() RETURN 1")
}

func TestOnlyADeclaredScopeLosesRules(t *testing.T) {
	t.Parallel()
	s := newSite(t, lake, hide+maskEmail+openShop+`DENY SELECT ON SCHEMA shop TO bob; GRANT SELECT ON SCHEMA shop TO bob;
		GRANT BROWSE ON CATALOG other TO ana; CREATE VIEW shop.v AS SELECT 1 AS n; GRANT SELECT ON shop.v TO bob`)
	s.expectPlan(openShop)
	s.expectPlan("GRANT SELECT ON SCHEMA shop TO support UNTIL '2131-01-01'",
		"- GRANT SELECT ON SCHEMA main.shop TO `support`", "+ GRANT SELECT ON SCHEMA main.shop TO `support` UNTIL '2131-01-01 00:00:00Z'")
	s.refuses("admin", "ALTER TABLE shop.customer ALTER COLUMN email DROP MASK", fault.Invalid, "removes nothing")
	s.refuses("admin", "ALTER TABLE shop.customer ALTER COLUMN email UNSET TAGS ('pii')", fault.Invalid, "removes nothing")
	s.refuses("admin", shop+"\nGRANT BROWSE ON CATALOG other TO bob", fault.Invalid, "outside the file's scope; add a GOVERN statement for it (line 2")
	s.refuses("admin", shop+maskEmail, fault.Invalid, "does not define FUNCTION main.shop.hide")

	// Revoking bob's grant takes the denial with it, which must come back.
	s.apply(shop + "DENY SELECT ON SCHEMA shop TO bob")
	s.ExpectRows("SHOW GRANTS ON SCHEMA shop", "bob | DENIED_SELECT | SCHEMA | main.shop")
	s.ExpectRows("SHOW GRANTS ON CATALOG other", "ana | BROWSE | CATALOG | other")
	s.ExpectRows("SHOW FUNCTIONS IN shop")
	s.ExpectRows("SELECT table_name FROM information_schema.tables WHERE table_schema = 'shop' ORDER BY 1", "copied", "customer")

	inner, outer := "CREATE FUNCTION shop.one() RETURN 1;", "CREATE FUNCTION shop.two() RETURN shop.one() + 1;"
	s.apply(shop + inner + outer)
	s.refuses("admin", shop+outer, fault.Invalid, "needs FUNCTION main.shop.one")
	s.SQL(hide + "ALTER TABLE other.default.`order lines` ALTER COLUMN email SET MASK shop.hide")
	s.refuses("admin", shop, fault.Invalid, "the file calls for DROP FUNCTION main.shop.hide, which fails")
}

func TestMistakesAreRefusedWithTheirLine(t *testing.T) {
	t.Parallel()
	s := newSite(t, lake)
	for statement, cause := range map[string]string{
		"DELETE FROM shop.customer":                                       "does not belong in a governance file",
		"REVOKE SELECT ON shop.customer FROM ana":                         "leave it out",
		"CREATE USER eve":                                                 "govd sql",
		"ALTER TABLE shop.customer ADD CONSTRAINT c CHECK (1)":            "Delta log",
		"GOVERN METASTORE":                                                "must come before",
		"GRANT SELECT ON SCHEMA shop TO :team":                            "the variable team has no value",
		"GRANT SELECT ON SCHEMA shop TO ana UNTIL now() + INTERVAL 1 DAY": "a fixed time",
		"GRANT SELECT ON SCHEMA shop TO support UNTIL '2131-01-01'":       "contradicts the statement at line 1",
		"GRANT SELECT ON SCHEMA shop TO nobody":                           "`nobody`",
		"GRANT SELECT ON shop.missing TO ana":                             "no table or view named main.shop.missing",
		"ALTER TABLE shop.customer ALTER COLUMN missing SET TAGS ('pii')": "has no column missing",
		"CREATE FUNCTION shop.f() RETURN missing":                         "missing",
		"GRANT SELECT ON SCHEMA shop":                                     "expected TO",
	} {
		_, err := s.tryApply("admin", openShop+"\n\n"+statement)
		if err == nil || !strings.Contains(fault.From(err).ForCaller(), cause) || fault.From(err).Line != 3 {
			t.Errorf("%s: %v", statement, err)
		}
	}
	s.ExpectRows("SHOW GRANTS ON SCHEMA shop")
}

func TestOneFileServesTwoCatalogs(t *testing.T) {
	t.Parallel()
	s := newSite(t, lake)
	const file = `GOVERN CATALOG IDENTIFIER(:env || '_lake'); CREATE CATALOG IF NOT EXISTS IDENTIFIER(:env '_lake');
		GRANT USAGE, EXECUTE ON CATALOG TO :team;
		CREATE FUNCTION default.banner(j STRING) RETURN :banner || j:env`
	for env, team := range map[string]string{"dev": "support", "prod": "HR Admins"} {
		f := rules.File{Text: file, Variables: map[string]string{"env": env, "team": team, "banner": env + "'); --\\"}}
		_, err := s.service.Apply(t.Context(), s.Caller("admin"), f, "")
		s.Must(err)
		if plan, err := s.service.Plan(t.Context(), s.Caller("admin"), f); err != nil || len(plan.Changes) > 0 {
			t.Errorf("a second plan has %v: %v", plan.Changes, err)
		}
	}
	s.Expect("bob", `SELECT prod_lake.default.banner('{"env": 1}')`, `prod'); --\1`)
	s.Refuses("bob", "SELECT dev_lake.default.banner('')", fault.PermissionDenied, "")
}

func TestEachChangeTakesWhatItsStatementDoes(t *testing.T) {
	t.Parallel()
	s := newSite(t, lake, hide+tagEmail+"GRANT MANAGE, USE SCHEMA ON SCHEMA shop TO bob; GRANT MANAGE PRIVACY ON METASTORE TO ci")
	file := s.export()
	file = shop + file[strings.Index(file, "CREATE SCHEMA IF NOT EXISTS shop"):strings.Index(file, "CREATE CATALOG IF NOT EXISTS other")]
	s.refuses("bob", file+openShop+maskEmail, fault.PermissionDenied, "lacks EXECUTE")
	s.refuses("bob", strings.Replace(file, tagEmail, openShop, 1), fault.PermissionDenied, "UNSET TAGS ('pii'), which fails: `bob` lacks MANAGE PRIVACY")
	s.refuses("bob", "ALTER FUNCTION shop.hide OWNER TO ana", fault.PermissionDenied, "runs with its owner's rights")

	// An officer needs no MANAGE for what is theirs, and is told no more than they could ask.
	plan, err := s.tryApply("ci", "ALTER TABLE shop.customer ALTER COLUMN id SET TAGS ('subject' = 'customer')")
	if s.Must(err); len(plan.Changes) != 1 {
		t.Errorf("the plan has %v", plan.Changes)
	}
	s.SQL("CREATE POLICY p ON CATALOG main COLUMN MASK shop.hide TO users FOR TABLES MATCH COLUMNS has_tag('pii') AS c ON COLUMN c")
	plan, err = s.tryPlan("ci", "ALTER TABLE shop.customer ALTER COLUMN region SET TAGS ('pii' = 'address')")
	if s.Must(err); len(plan.Sight) > 0 || !plan.Withheld {
		t.Errorf("the plan has %v", plan)
	}

	// Whoever hands over their own privileges does so last.
	handover := strings.Replace(s.export("main"), "GRANT MANAGE ON SCHEMA shop TO `bob`", "ALTER TABLE shop.copied SET TAGS ('a')", 1)
	handover = shop + strings.ReplaceAll(handover[strings.Index(handover, "CREATE SCHEMA IF NOT EXISTS shop"):],
		"customer OWNER TO `admin`", "customer OWNER TO ana")
	_, err = s.tryApply("bob", handover)
	s.must(err, handover)
	s.expectPlan(handover)
}

func TestNobodyLearnsOfRulesThatTheyMayNotSee(t *testing.T) {
	t.Parallel()
	s := newSite(t, lake, hide+maskEmail+openShop+"GRANT MANAGE ON SCHEMA shop TO bob; GRANT MANAGE ON METASTORE TO ci")
	refusesExport := func(user, cause string, schemas ...string) {
		t.Helper()
		text, err := s.service.Export(t.Context(), s.Caller(user), nil, schemas)
		if !fault.Is(err, fault.PermissionDenied) || !strings.Contains(err.Error(), cause) || text != "" {
			t.Errorf("%s exported %q: %v", user, text, err)
		}
	}
	refusesExport("ana", "lacks MANAGE", "shop")
	refusesExport("bob", "lacks MANAGE")
	refusesExport("ci", "lacks MANAGE PRIVACY")
	// A right guess would otherwise give an empty plan.
	for _, guess := range []string{shop, maskEmail, openShop, "ALTER TABLE shop.customer OWNER TO admin",
		"ALTER TABLE shop.customer SET RETENTION NONE", "CREATE PII PATTERN p MATCHING 'a'"} {
		s.refuses("ana", guess, fault.PermissionDenied, "lacks MANAGE")
	}
	var errs []string
	for _, name := range []string{"default", "missing"} {
		_, err := s.tryPlan("ana", "GRANT SELECT ON shop.customer TO ana; CREATE SCHEMA IF NOT EXISTS other."+name)
		errs = append(errs, strings.ReplaceAll(fault.From(err).ForCaller(), name, ""))
	}
	if errs[0] != errs[1] || !strings.Contains(errs[0], "no catalog") {
		t.Errorf("a hidden schema and a missing one give %q", errs)
	}

	s.SQL("ALTER TABLE shop.copied ADD CONSTRAINT k FOREIGN KEY (id) REFERENCES other.default.`order lines` (id)")
	refusesExport("bob", "may not see all the rules", "shop")
	s.refuses("bob", shop, fault.PermissionDenied, "may not see all the rules")
	s.SQL("ALTER TABLE shop.copied DROP CONSTRAINT k; DENY MANAGE ON shop.copied TO bob")
	refusesExport("bob", "may not see all the rules", "shop")
	s.refuses("bob", shop, fault.PermissionDenied, "may not see all the rules")
}

func TestAnExportHoldsNoOnesIdentity(t *testing.T) {
	t.Parallel()
	s := newSite(t, lake, `ALTER TABLE shop.customer ALTER COLUMN email SET TAGS ('subject' = 'email');
		CREATE HOLD suit FOR (email = 'ana@example.org') REASON 'Ana sued';
		CREATE REQUEST RESTRICTION FOR (email = 'bob@example.org')`)
	if file := s.export(); strings.Contains(file, "example.org") || strings.Contains(file, "sued") {
		t.Error(file)
	}
	// Nor does a file lift a hold. Defining a view reads no rows, and does not wait for the audit log.
	s.apply("GOVERN METASTORE; CREATE VIEW shop.v AS SELECT email FROM shop.customer, system.access.audit, system.access.grants;" +
		"ALTER TABLE shop.customer ALTER COLUMN email SET TAGS ('subject' = 'email')")
	s.Refuses("admin", "TRUNCATE TABLE shop.customer", fault.Conflict, "suit")
}

func TestSight(t *testing.T) {
	t.Parallel()
	s := newSite(t, lake, "DROP TABLE shop.copied; CREATE USER al; ALTER GROUP support ADD USER al;"+hide+tagEmail+openShop)
	const email = " main.shop.customer.email: "
	s.expectSight("GRANT USE SCHEMA, SELECT ON SCHEMA shop TO bob; DENY SELECT ON shop.customer TO al",
		"gain bob"+email+"no access -> in clear", "lose al"+email+"in clear -> no access")
	s.expectSight("GRANT SELECT ON SCHEMA shop TO bob") // who cannot use the schema
	s.expectSight(maskEmail, "lose admin,al,ana"+email+"in clear -> masked by main.shop.hide")
	s.expectSight("CREATE VIEW shop.v AS SELECT upper(email) AS e FROM shop.customer; GRANT USE SCHEMA ON SCHEMA shop TO bob;"+
		"GRANT SELECT ON shop.v TO bob", "gain bob"+email+"no access -> in clear, through main.shop.v")

	s.SQL(maskEmail + "CREATE FUNCTION shop.n() RETURN 1")
	s.expectSight("CREATE FUNCTION shop.hide(v STRING) RETURN if(current_user() = 'ana', v, '***')",
		"gain ana"+email+"masked by main.shop.hide -> in clear",
		"change admin,al"+email+"masked by main.shop.hide -> masked by main.shop.hide, redefined")
	s.SQL("CREATE OR REPLACE FUNCTION shop.hide(v STRING) RETURN left(v, shop.n())")
	s.expectSight("CREATE FUNCTION shop.n() RETURN 99",
		"change admin,al,ana"+email+"masked by main.shop.hide -> masked by main.shop.hide, redefined")

	s.SQL("CREATE OR REPLACE FUNCTION shop.hide(v STRING, n INT DEFAULT 1) RETURN redact_pii(left(v, n))")
	for _, file := range []string{"CREATE FUNCTION shop.hide(v STRING, n INT DEFAULT 99) RETURN redact_pii(left(v, n))",
		"CREATE PII PATTERN p MATCHING 'a'"} {
		s.expectSight(file, "change admin,al,ana"+email+"masked by main.shop.hide -> masked by main.shop.hide, redefined")
	}
	s.expectSight("CREATE FUNCTION shop.eu(r STRING) RETURN r = 'eu'; ALTER TABLE shop.customer SET ROW FILTER shop.eu ON (region)",
		"lose admin,al,ana"+email+"masked by main.shop.hide -> masked by main.shop.hide, filtered by main.shop.eu")

	// A copy elsewhere inherits what its source loses.
	s.SQL(`ALTER TABLE shop.customer ALTER COLUMN email DROP MASK; CREATE TABLE other.default.kept AS SELECT email FROM shop.customer;
		ALTER TABLE other.default.kept OWNER TO ci; GRANT USAGE ON CATALOG other TO ci;` + maskEmail)
	s.expectSight(shop+tagEmail+openShop, "gain admin,al,ana"+email+"masked by main.shop.hide -> in clear",
		"gain ci other.default.kept.email: masked by main.shop.hide (inherited) -> in clear")
}

func TestCopiesKeepWhatTheyInheritUnlessTheFileSaysOtherwise(t *testing.T) {
	t.Parallel()
	s := newSite(t, lake)
	const tags = "SELECT table_name, tag_value FROM information_schema.column_tags ORDER BY 1, 2"
	file := shop + hide + maskEmail + tagEmail
	s.apply(file)
	s.ExpectRows(tags, "copied | email", "customer | email")

	s.SQL("ALTER TABLE shop.copied ALTER COLUMN email DROP MASK; ALTER TABLE shop.copied ALTER COLUMN email UNSET TAGS ('pii')")
	lifted := s.export("main")
	s.expectPlan(file, "- ALTER TABLE main.shop.copied ALTER COLUMN email UNSET TAGS ('pii')",
		"+ ALTER TABLE main.shop.copied ALTER COLUMN email SET TAGS ('pii' = 'email')",
		"- ALTER TABLE main.shop.copied ALTER COLUMN email DROP MASK")
	s.apply(file)
	s.ExpectRows("SELECT DISTINCT email FROM shop.copied", "***")
	s.apply(lifted)
	s.ExpectRows("SELECT max(email) FROM shop.copied", "bob@example.org")
	s.ExpectRows(tags, "customer | email")

	s.apply(file)
	s.apply(strings.Replace(file, "'email')", "'contact')", 1))
	s.ExpectRows(tags, "copied | contact", "customer | contact")
	s.SQL("ALTER TABLE shop.customer ALTER COLUMN email DROP MASK; INSERT INTO shop.customer SELECT * FROM shop.copied")
	s.apply(shop)
	s.ExpectRows(tags)
}

func TestAViewOfEveryColumnGainsNoneByBeingExported(t *testing.T) {
	t.Parallel()
	const view, grown = "CREATE VIEW shop.v AS SELECT * FROM shop.customer", "ALTER TABLE shop.customer ADD COLUMN salary INT"
	source, target := newSite(t, lake, view, grown), newSite(t, lake, grown)
	source.expectPlan(view)
	source.expectPlan(source.export())
	target.apply(source.export())
	target.ExpectRows("SHOW COLUMNS IN shop.v", "id", "email", "region", "created", "addr")
}

func TestRulesOfWhatIsGoneSurviveARoundTrip(t *testing.T) {
	t.Parallel()
	const lines = "other.default.`order lines`"
	s := newSite(t, lake, hide+"ALTER TABLE "+lines+" ALTER COLUMN email SET TAGS ('pii'); ALTER TABLE "+lines+
		" ALTER COLUMN email SET MASK shop.hide; ALTER TABLE "+lines+" DROP COLUMN email;"+`
		CREATE POLICY p ON SCHEMA shop COLUMN MASK shop.hide TO bob FOR TABLES MATCH COLUMNS has_tag('pii') AS c ON COLUMN c;
		ALTER TABLE shop.customer ADD FOREIGN KEY (id) REFERENCES shop.copied (id); DROP TABLE shop.copied;
		GRANT SELECT ON shop.customer TO bob; ALTER SCHEMA shop OWNER TO bob; DROP USER bob`)
	file := s.export()
	if s.expectPlan(file); strings.Count(file, "\n-- The ") != 3 || strings.Contains(file, "bob") {
		t.Error(file)
	}
	s.ExpectRows("SELECT mail FROM "+lines+" VERSION AS OF 0", "***")
}

func TestApplyDoesOnlyWhatWasShown(t *testing.T) {
	t.Parallel()
	s := newSite(t, lake, tagEmail)
	apply := func(shown rules.Plan) error {
		_, err := s.service.Apply(t.Context(), s.Caller("admin"), rules.File{Text: shop + tagEmail + openShop}, shown.Digest)
		return err
	}
	for _, meanwhile := range []string{"GRANT MODIFY ON shop.customer TO bob", "ALTER GROUP support ADD USER bob"} {
		shown := s.plan(shop + tagEmail + openShop)
		if s.SQL(meanwhile); !errors.Is(apply(shown), rules.ErrChanged) {
			t.Errorf("after %s, the earlier plan was applied", meanwhile)
		}
	}
	s.ExpectRows("SHOW GRANTS ON SCHEMA shop")
	shown := s.plan(shop + tagEmail + openShop)
	s.SQL("GRANT BROWSE ON CATALOG other TO bob")
	s.Must(apply(shown))
}

func TestEachChangeIsAudited(t *testing.T) {
	t.Parallel()
	s := newSite(t, lake)
	file := "GRANT SELECT ON SCHEMA shop TO ana; CREATE FUNCTION shop.f() RETURN 'a literal'"
	s.plan(file)
	_, err := s.tryApply("admin", file)
	s.Must(err)
	_, _ = s.tryApply("ana", file)
	s.ExpectRows(`SELECT a.action_name, a.decision, a.request_params['changes'], p.statement FROM system.access.audit a
		LEFT JOIN system.access.audit p ON p.request_params['part_of'] = a.event_id WHERE a.service_name = 'governance' ORDER BY a.seq, p.seq`,
		"planRules | allow | 3 | NULL",
		"applyRules | allow | 3 | CREATE OR REPLACE FUNCTION main.shop.f() RETURN ?",
		"applyRules | allow | 3 | GRANT SELECT ON SCHEMA main.shop TO `ana`",
		"applyRules | deny | 0 | NULL")
	s.ExpectRows("SELECT changed_by, change, privilege FROM system.access.grant_history WHERE principal = 'ana'", "admin | GRANT | SELECT")
}

// Between these files, the statements pass through a state with a grant and no mask.
func TestNoReaderSeesAStateInBetween(t *testing.T) {
	t.Parallel()
	s := newSite(t, lake)
	files := []string{shop + hide + tagEmail + openShop + maskEmail, shop + hide + tagEmail + openShop +
		"CREATE POLICY p ON SCHEMA shop COLUMN MASK shop.hide TO users FOR TABLES MATCH COLUMNS has_tag('pii') AS c ON COLUMN c", shop}
	ctx, stop := context.WithCancel(t.Context())
	seen := make(chan []string)
	go func() {
		var all []string
		for ctx.Err() == nil {
			if result, err := s.Try("ana", "SELECT max(email) FROM shop.customer"); err == nil {
				all = append(all, result.Lines()...)
			}
		}
		seen <- all
	}()
	for i := range 9 {
		_, err := s.tryApply("admin", files[i%len(files)])
		s.Must(err)
	}
	stop()
	if all := <-seen; slices.ContainsFunc(all, func(value string) bool { return value != "***" }) {
		t.Errorf("ana read %q", slices.Compact(all))
	}
}

// BenchmarkThousandTables times each command on 1,000 tables with six rules each, for 200 users in ten groups.
func BenchmarkThousandTables(b *testing.B) {
	s := newSite(b, "CREATE SCHEMA shop")
	file := "GOVERN CATALOG main; GRANT USAGE ON CATALOG TO users;" + hide +
		"CREATE POLICY p ON SCHEMA shop COLUMN MASK shop.hide TO users EXCEPT g0 FOR TABLES MATCH COLUMNS has_tag('pii') AS c ON COLUMN c;"
	for i := range 200 {
		s.SQL(fmt.Sprintf("CREATE GROUP IF NOT EXISTS g%d; CREATE USER u%d; ALTER GROUP g%[1]d ADD USER u%d", i%10, i))
	}
	for i := range 1000 {
		s.SQL(fmt.Sprintf("CREATE TABLE shop.t%d (id INT, email STRING, name STRING)", i))
		file += strings.ReplaceAll(`ALTER TABLE T ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email');
			ALTER TABLE T ALTER COLUMN name SET TAGS ('pii' = 'name'); ALTER TABLE T ADD PRIMARY KEY (id);
			ALTER TABLE T ADD FOREIGN KEY (id) REFERENCES shop.t0 ON ERASE DELETE;`, " T ", fmt.Sprintf(" shop.t%d ", i)) +
			fmt.Sprintf("GRANT SELECT ON shop.t%d TO g%d;", i, i%10)
	}
	b.Run("first apply", func(b *testing.B) {
		_, err := s.tryApply("admin", file)
		s.Must(err)
	})
	b.Run("export", func(*testing.B) { s.export() })
	b.Run("empty plan", func(*testing.B) { s.plan(file) })
	b.Run("plan of one grant", func(*testing.B) { s.plan(file + "GRANT SELECT ON shop.t7 TO g0") })
	b.Run("plan of a grant to all", func(*testing.B) { s.plan(file + "GRANT SELECT ON SCHEMA shop TO users") })
}

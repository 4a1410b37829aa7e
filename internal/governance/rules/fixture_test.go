package rules_test

import (
	"strings"
	"testing"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/governance/rules"
	"github.com/govd/govd/internal/warehouse/warehousetest"
)

// lake has tables, users and a secret, and no rules.
const lake = "CREATE USER ana; CREATE USER bob; CREATE USER `o'neil@example.com`; CREATE SERVICE PRINCIPAL ci;" +
	"CREATE GROUP support WITH USER ana; CREATE GROUP `HR Admins` WITH USER bob GROUP support;" + `
	CREATE SCHEMA shop; CREATE CATALOG other; CREATE SECRET shop.salt;
	CREATE TABLE shop.customer AS SELECT * FROM VALUES
		(1, 'ana@example.org', 'eu', DATE'2024-01-01', named_struct('city', 'Oslo', 'zip', '0150')),
		(2, 'bob@example.org', 'us', DATE'2025-01-01', named_struct('city', 'Reno', 'zip', '89501')) AS v(id, email, region, created, addr);
	CREATE TABLE shop.copied AS SELECT * FROM shop.customer;
	CREATE TABLE other.default.` + "`order lines`" + ` TBLPROPERTIES ('delta.columnMapping.mode' = 'name') AS SELECT * FROM VALUES
		(1, 'cy@example.org', 'eu', DATE'2024-06-01', '{"city": "Bern"}') AS v(id, mail, region, created, addr);
	ALTER TABLE other.default.` + "`order lines`" + ` RENAME COLUMN mail TO Email`

// site is a warehouse, and its rules as code.
type site struct {
	*warehousetest.Warehouse
	service rules.Service
}

func newSite(t testing.TB, scripts ...string) site {
	t.Helper()
	w := warehousetest.New(t)
	for _, script := range scripts {
		w.SQL(script)
	}
	return site{w, rules.Service{Gate: w.Gate, Runner: w.Statements}}
}

func (s site) export(catalogs ...string) string {
	s.T.Helper()
	text, err := s.service.Export(s.T.Context(), s.Caller("admin"), catalogs, nil)
	s.Must(err)
	return text
}

func (s site) tryPlan(user, file string) (rules.Plan, error) {
	return s.service.Plan(s.T.Context(), s.Caller(user), rules.File{Text: file})
}

func (s site) tryApply(user, file string) (rules.Plan, error) {
	return s.service.Apply(s.T.Context(), s.Caller(user), rules.File{Text: file}, "")
}

func (s site) plan(file string) rules.Plan {
	s.T.Helper()
	plan, err := s.tryPlan("admin", file)
	s.must(err, file)
	return plan
}

// apply applies a file, after which a plan must be empty.
func (s site) apply(file string) rules.Plan {
	s.T.Helper()
	plan, err := s.tryApply("admin", file)
	s.must(err, file)
	s.expectPlan(file)
	return plan
}

func (s site) must(err error, file string) {
	s.T.Helper()
	if err != nil {
		s.T.Fatalf("%s\n%s", fault.From(err).ForCaller(), file)
	}
}

// expectPlan compares a plan's changes with lines that begin with + or -.
func (s site) expectPlan(file string, want ...string) {
	s.T.Helper()
	var got []string
	for _, c := range s.plan(file).Changes {
		if c.Before != "" {
			got = append(got, "- "+c.Before)
		}
		if c.After != "" {
			got = append(got, "+ "+c.After)
		}
	}
	s.expectLines("the plan of\n"+file, got, want)
}

func (s site) expectSight(file string, want ...string) {
	s.T.Helper()
	var got []string
	for _, sight := range s.plan(file).Sight {
		got = append(got, sight.Effect+" "+strings.Join(sight.Principals, ",")+" "+strings.Join(sight.Columns, ",")+": "+
			sight.Before+" -> "+sight.After)
	}
	s.expectLines("the sight after\n"+file, got, want)
}

func (s site) expectLines(what string, got, want []string) {
	s.T.Helper()
	if strings.Join(got, "\n") != strings.Join(want, "\n") {
		s.T.Errorf("%s\nis:\n%s\nwant:\n%s", what, strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

// refuses requires that a file is neither planned nor applied, with a message that contains cause.
func (s site) refuses(user, file string, code fault.Code, cause string) {
	s.T.Helper()
	before := s.export()
	for _, try := range []func(string, string) (rules.Plan, error){s.tryPlan, s.tryApply} {
		if _, err := try(user, file); !fault.Is(err, code) || !strings.Contains(fault.From(err).ForCaller(), cause) {
			s.T.Errorf("%s: %s\n got %v\nwant %s with %q", user, file, err, code, cause)
		}
	}
	if after := s.export(); after != before {
		s.T.Errorf("%s\nwas refused, but the rules are now\n%s", file, after)
	}
}

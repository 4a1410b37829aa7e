package gate_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/warehouse"
	"github.com/govd/govd/internal/warehouse/warehousetest"
	"github.com/govd/govd/policy"
	"github.com/govd/govd/scim"
)

func sure[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// prepare runs fn as the first half of a user's request. objects are the tables and views of the default catalog.
func prepare(t *testing.T, w *warehousetest.Warehouse, user string, fn func(r *gate.Request, objects []*catalog.Object)) {
	main := sure(catalog.Child(t.Context(), w.DB, catalog.Root(), acl.Catalog, "main"))
	objects := slices.DeleteFunc(sure(catalog.Descendants(t.Context(), w.DB, main)),
		func(o *catalog.Object) bool { return o.Kind != acl.Table && o.Kind != acl.View })
	sure(0, w.Gate.Do(t.Context(), w.Caller(user), gate.Call{Service: "sql", Action: "list"},
		func(_ context.Context, r *gate.Request) (gate.Step, error) {
			r.OpenToAll()
			fn(r, objects)
			return gate.Nothing(), nil
		}))
}

func everyone(t *testing.T, r *gate.Request) (all []*scim.Identity) {
	for _, p := range sure(r.Directory().List(t.Context(), r.DB(), scim.User)) {
		all = append(all, sure(r.IdentityOf(t.Context(), p.ID)))
	}
	return all
}

const rulesByAttribute = `package govd.rules

deny contains "not for bo" if {
	input.caller.name == "bo"
	input.object.name == "main.default.plain"
}

deny contains "secret" if {
	input.object.tags.secret
	input.caller.name != "admin"
}

masks contains {"column": "id", "expression": "0"} if {
	input.caller.attributes.username == "cy"
	input.object.name == "main.default.plain"
}

masks contains {"column": "table_name", "expression": "'hidden'"} if {
	input.caller.name == "di"
	input.object.name == "system.access.column_readers"
}
`

// varied makes a warehouse in which hardly two users have the same access, for reasons of every kind.
func varied(t *testing.T, rego string) *warehousetest.Warehouse {
	w := warehousetest.New(t)
	w.Run("admin", `CREATE USER ana; CREATE USER bo; CREATE USER cy; CREATE USER di; CREATE USER ed; CREATE GROUP hr WITH USER ana;
		GRANT USAGE, SELECT ON SCHEMA default TO users; CREATE SCHEMA closed;
		GRANT USE CATALOG, USE SCHEMA, SELECT ON CATALOG system TO di;
		CREATE TABLE plain (id INT); CREATE TABLE tagged (id INT); CREATE TABLE closed.plain (id INT); CREATE TABLE Codes (code STRING);
		ALTER TABLE tagged SET TAGS ('secret' = ''); DENY SELECT ON TABLE Codes TO ed; ALTER TABLE closed.plain OWNER TO cy;
		CREATE FUNCTION own(name STRING) RETURN name = current_user();
		CREATE FUNCTION coded(v STRING) RETURN if(is_member('hr'), v, (SELECT max(code) FROM codes));
		CREATE TABLE staff (name STRING, ssn STRING MASK coded) WITH ROW FILTER own ON (name);
		CREATE TABLE copied AS SELECT * FROM staff;
		CREATE VIEW for_bo AS SELECT if(current_user() = 'bo', name, '') AS name FROM staff;
		CREATE VIEW readers AS SELECT principal FROM system.access.column_readers`)
	if rego != "" {
		sure(0, os.WriteFile(filepath.Join(w.Dir, "policies", "rules.rego"), []byte(rego), 0o600))
	}
	return w
}

func TestAskingAboutManyGivesWhatAskingAboutEachDoes(t *testing.T) {
	w, ctx := varied(t, rulesByAttribute), t.Context()
	describe := func(r gate.Preview, err error) string {
		text := fmt.Sprint(r.Columns, r.Masked, r.Outputs, err)
		for _, table := range r.Tables {
			text += fmt.Sprint(table.Table, table.Filters, table.Masks)
		}
		return text
	}
	alone := map[string]string{}
	prepare(t, w, "admin", func(r *gate.Request, objects []*catalog.Object) {
		for _, who := range everyone(t, r) {
			for _, o := range objects {
				alone[who.Name+o.ID] = describe(r.PreviewAs(ctx, who, o))
			}
		}
	})
	prepare(t, w, "admin", func(r *gate.Request, objects []*catalog.Object) {
		series := r.Previews()
		for _, who := range everyone(t, r) {
			for _, o := range objects {
				if got, want := describe(series.PreviewAs(ctx, who, o)), alone[who.Name+o.ID]; got != want {
					t.Errorf("%s on %v:\n got %s\nwant %s", who.Name, o, got, want)
				}
			}
		}
	})
	for _, user := range []string{"admin", "ana", "bo", "cy", "ed"} {
		for _, action := range []acl.Privilege{policy.See, policy.Describe, acl.Select} {
			var want []*catalog.Object
			prepare(t, w, user, func(r *gate.Request, objects []*catalog.Object) {
				want = slices.DeleteFunc(objects, func(o *catalog.Object) bool { return !sure(r.May(ctx, action, o)) })
			})
			prepare(t, w, user, func(r *gate.Request, objects []*catalog.Object) {
				if got := sure(r.Visible(ctx, action, objects)); fmt.Sprint(got) != fmt.Sprint(want) {
					t.Errorf("%s may %s %v, not %v", user, action, want, got)
				}
			})
		}
	}
	w.Expect("bo", "SELECT table_name FROM information_schema.tables WHERE table_name IN ('plain', 'tagged', 'staff')", "staff")
}

// Each condition is also asked as "… OR false", from which the binder learns nothing.
func TestNamingWhatIsWantedChangesNoAnswer(t *testing.T) {
	const columns, readers = "system.information_schema.columns", "system.access.column_readers"
	for _, rego := range []string{"", rulesByAttribute} {
		w := varied(t, rego)
		for _, c := range []struct {
			user, from, where string
			some              bool
		}{
			{"ana", columns, "table_name = 'plain'", true},
			{"admin", columns + " c", "'plain' = c.table_name AND table_schema IN ('closed', 'closed', 'none')", true},
			{"ana", columns, "table_name IN ('Codes', 'codes', 'for_bo') AND table_catalog = 'main'", true},
			{"ana", columns, "table_name = 'PLAIN'", false},
			{"ana", columns, "table_name = 'none' OR table_name = 'staff'", true},
			{"ana", columns, "table_name NOT IN ('staff')", true},
			{"ana", columns + " c (a, table_name, b, d, e, f, g, h, i)", "table_name = 'default'", true},
			{"ana", "(SELECT 'x' AS table_name) o", "EXISTS (SELECT 1 FROM " + columns + " WHERE o.table_name = 'x'%s)", true},
			{"ana", "information_schema.catalogs", "catalog_name = 'main'", true},
			{"ana", "system.information_schema.schemata", "schema_name = 'default' AND catalog_name = 'main'", true},
			{"admin", "information_schema.routines", "routine_name = 'own'", true},
			{"admin", "information_schema.views", "table_name IN ('for_bo', 'plain')", true},
			{"admin", readers, "table_name = 'main.default.Codes' AND principal = 'ed'", true}, // only through the mask
			{"admin", readers, "table_name = 'main.default.staff' AND column_name = 'name'", true},
			{"admin", readers, "through_view = 'main.default.for_bo' AND principal IN ('bo', 'cy')", true},
			{"di", readers, "table_name = 'hidden'", rego != ""},
		} {
			query := "SELECT * FROM " + c.from + " WHERE " + c.where
			if !strings.Contains(query, "%s") {
				query += "%s"
			}
			got, want := w.Run(c.user, fmt.Sprintf(query, "")), w.Run(c.user, fmt.Sprintf(query, " OR false"))
			slices.Sort(got)
			if slices.Sort(want); !slices.Equal(got, want) || len(want) > 0 != c.some {
				t.Errorf("%s:\n got %q\nwant %q", query, got, want)
			}
		}
	}
}

func TestWorkFollowsWhatIsAskedFor(t *testing.T) {
	var options warehouse.Options
	w, ctx := warehousetest.New(t, func(o *warehouse.Options) { options = *o }), t.Context()
	w.Run("admin", "GRANT USAGE, SELECT ON SCHEMA default TO users")
	for i := range 20 {
		w.Run("admin", fmt.Sprintf("CREATE USER u%d; CREATE TABLE t%[1]d (id INT); GRANT SELECT ON TABLE t0 TO u%[1]d", i))
	}
	prepare(t, w, "u0", func(r *gate.Request, tables []*catalog.Object) {
		if seen := sure(r.Visible(ctx, policy.See, tables)); len(seen) != 20 || r.SharedDecisions() != 2 {
			t.Errorf("%d decisions to see %d tables, of which one has a grant of its own", r.SharedDecisions(), len(seen))
		}
	})
	prepare(t, w, "admin", func(r *gate.Request, tables []*catalog.Object) {
		series := r.Previews()
		for _, who := range everyone(t, r) {
			sure(series.PreviewAs(ctx, who, tables[0]))
		}
		if r.SharedDecisions() > 3 { // the owner, and the users, whose ids sort before or after their group's
			t.Errorf("%d decisions for an owner and 20 users with like grants", r.SharedDecisions())
		}
	})
	for query, want := range map[string]int{
		"SHOW TABLES": 0,
		"SELECT * FROM information_schema.columns WHERE table_name = 't7'":                1,
		"SELECT * FROM system.access.column_readers WHERE table_name = 'main.default.t7'": 1,
		"SELECT * FROM system.access.column_readers":                                      20,
	} {
		fresh := warehousetest.Open(t, options, "")
		var opened sync.Map
		stores := fresh.TableStores
		fresh.TableStores = func(location string) (storage.Store, error) {
			opened.Store(location, true)
			return stores(location)
		}
		fresh.Run("admin", query)
		n := 0
		for range opened.Range {
			n++
		}
		if n != want {
			t.Errorf("%s opened %d tables, not %d", query, n, want)
		}
	}
}

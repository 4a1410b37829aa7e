package tables_test

import (
	"context"
	"errors"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/catalog/location"
	"github.com/govd/govd/internal/engine"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/internal/warehouse/warehousetest"
	"github.com/govd/govd/policy"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func errorOf[T any](_ T, err error) error { return err }

func TestAPermitCoversOnlyWhatWasAuthorized(t *testing.T) {
	w, ctx := warehousetest.New(t), t.Context()
	w.Run("admin", "CREATE TABLE written (a INT); CREATE TABLE readable (a INT); CREATE TABLE seen (a INT)")
	request := func(prepare func(*gate.Request), run func(*gate.Permit)) {
		must(0, w.Gate.Do(ctx, w.Caller("admin"), gate.Call{}, func(_ context.Context, r *gate.Request) (gate.Step, error) {
			prepare(r)
			return gate.Run(func(_ context.Context, p *gate.Permit) error { run(p); return nil }), nil
		}))
	}
	check := func(allowed bool, attempts map[string]error) {
		for name, err := range attempts {
			if allowed && err != nil || !allowed && !errors.Is(err, gate.ErrNoPermit) {
				t.Errorf("%s: %v", name, err)
			}
		}
	}
	open := func(a gate.Access) error { return errorOf(w.Tables.Snapshot(ctx, a, nil)) }
	begin := func(p *gate.Permit, s *tables.Snapshot) error { return errorOf(tables.Begin(p, s, tables.Options{})) }

	var seen *catalog.Object
	var written, readable *tables.Snapshot
	var plan gate.Plan
	request(func(r *gate.Request) {
		seen = must(r.UseTable(ctx, policy.See, syntax.Name{"seen"}))
		written = must(w.Tables.Snapshot(ctx, r.Access(must(r.UseTable(ctx, acl.Modify, syntax.Name{"written"}))), nil))
		readable = must(w.Tables.Snapshot(ctx, r.Access(must(r.UseTable(ctx, acl.Select, syntax.Name{"readable"}))), nil))
		plan = must(r.Plan(ctx, r.Resolver(), must(syntax.ParseQuery("SELECT 1"))))
		must(r.May(ctx, acl.Select, seen))
		check(false, map[string]error{"opening a table that was only seen and asked about": open(r.Access(seen))})
	}, func(p *gate.Permit) {
		check(true, map[string]error{"writing": begin(p, written), "querying": must(p.Query(ctx, plan)).Close()})
		check(false, map[string]error{
			"writing to a table that may be read": begin(p, readable),
			"deleting its files":                  readable.DeleteFiles(ctx, p, []string{"x"}),
			"dropping its log":                    readable.DropLog(ctx, p, 1, nil),
			"a raw read":                          open(p.Raw().Access(seen)),
			"a raw query":                         errorOf(p.Raw().Query(ctx, nil)),
			"a zero Plan":                         errorOf(p.Query(ctx, gate.Plan{})),
			"a zero Snapshot":                     begin(p, &tables.Snapshot{}),
		})
	})
	request(func(r *gate.Request) { must(0, r.Require(ctx, acl.ManagePrivacy, catalog.Root())) }, func(p *gate.Permit) {
		check(true, map[string]error{"a privacy officer's raw read": open(p.Raw().Access(seen))})
		check(false, map[string]error{
			"writing to another request's table": begin(p, written),
			"running another request's plan":     errorOf(p.Query(ctx, plan)),
		})
	})
	must(0, w.Gate.Unattended(ctx, gate.Call{}, nil, func(_ context.Context, p *gate.Permit) error {
		check(true, map[string]error{"govd's own read": open(p.Raw().Access(seen)), "its own write": begin(p, readable)})
		return nil
	}))
	check(false, map[string]error{"a zero Access": open(gate.Access{}), "a zero RawPermit": open(gate.RawPermit{}.Access(seen))})
	for _, p := range []*gate.Permit{nil, {}} {
		check(false, map[string]error{"a forged permit's write": begin(p, written),
			"its query": errorOf(p.Query(ctx, plan)), "its raw read": open(p.Raw().Access(seen))})
	}
}

func TestTheWrongWaysDoNotCompile(t *testing.T) {
	listed := must(exec.CommandContext(t.Context(), "go", "list", "-export", "-deps", "-f", "{{.ImportPath}}={{.Export}}").Output())
	exports := map[string]string{}
	for line := range strings.Lines(string(listed)) {
		path, file, _ := strings.Cut(strings.TrimSpace(line), "=")
		exports[path] = file
	}
	files := token.NewFileSet()
	config := types.Config{Importer: importer.ForCompiler(files, "gc",
		func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })}
	for code, complaint := range map[string]string{
		`ts.Snapshot(nil, r.Access(o), nil); tables.Begin(p, s, tables.Options{}); p.Raw().Query(nil, q)`: "",

		`ts.Snapshot(nil, o, nil)`:                 "as gate.Access",
		`ts.Open(o.Location)`:                      "as gate.Access",
		`ts.Open(gate.Access{o})`:                  "unexported field",
		`tables.Begin(r, s, tables.Options{})`:     "as *gate.Permit",
		`s.DeleteFiles(nil, r, nil)`:               "as *gate.Permit",
		`p.Query(nil, q)`:                          "as gate.Plan",
		`p.Query(nil, gate.Plan{q, r})`:            "unexported field",
		`gate.RawPermit{new(gate.Gate)}.Access(o)`: "unexported field",
		`new(gate.Gate).Engine.Query(nil, q)`:      "undefined",
	} {
		source := `package p
			import ("github.com/govd/govd/internal/catalog"; "github.com/govd/govd/internal/gate"
				"github.com/govd/govd/internal/sql/plan"; "github.com/govd/govd/internal/tables")
			func _(ts *tables.Tables, s *tables.Snapshot, r *gate.Request, p *gate.Permit, o *catalog.Object, q *plan.Query) {` +
			code + "}"
		_, err := config.Check("p", files, []*ast.File{must(parser.ParseFile(files, "", source, 0))}, nil)
		if (err == nil) != (complaint == "") || err != nil && !strings.Contains(err.Error(), complaint) {
			t.Errorf("%s: %v", code, err)
		}
	}
}

// reservedCalls are the ways to a table's files that bypass the permits, each with the only paths that may use it.
var reservedCalls = map[string][]string{
	`\.ForWriting\(|lakehouse\.(Open|OpenFolder|Commit)[({]|Store\(\)\.(Delete|Replace)\(|` +
		`\.(Discard\(ctx|DropLogBefore|DropCopiedLog)`: {},
	// These open any folder: govd's own, an external location, or that of a dropped table, to delete it.
	`Stores\.At\b|storage\.(At|Folder)\(`: {"internal/storage/", "internal/warehouse/", "internal/gate/objects.go",
		"internal/catalog/securable/folders.go", "internal/privacy/outside/", "erasure/internal/purge/standins.go",
		"internal/catalog/location/explore.go", "internal/statements/adopt/convert.go"},
	// Erasure adds files and checkpoints, and removes empty folders and unfinished uploads. No row is lost by those.
	`Store\(\)\.(Create|Adopt|Prune)\(|[tT]able\.(Checkpoint|RepairCheckpoints)\(|\.AbortUploads\(`: {"internal/storage/",
		"erasure/internal/purge/", "erasure/internal/workflow/", "erasure/internal/overwrite/"},
	// Unattended work may read and write any table, so a handler must not start it.
	`\.Unattended\(`: {"erasure/", "internal/privacy/", "internal/warehouse/", "internal/webhooks/",
		"internal/governance/follow/columns.go"},
}

// Go cannot keep an exported name for one package, so this test does.
func TestOnlyThisPackageOpensAndWritesTables(t *testing.T) {
	module := os.DirFS("../..")
	for pattern, allowed := range reservedCalls {
		reserved, allowed := regexp.MustCompile(pattern), append(allowed, "internal/tables/")
		for _, root := range []string{"internal", "erasure", "cmd"} {
			must(0, fs.WalkDir(module, root, func(name string, _ fs.DirEntry, err error) error {
				if !strings.HasSuffix(name, ".go") || strings.HasSuffix(name, "_test.go") ||
					slices.ContainsFunc(allowed, func(prefix string) bool { return strings.HasPrefix(name, prefix) }) {
					return err
				}
				if call := reserved.Find(must(fs.ReadFile(module, name))); call != nil {
					t.Errorf("%s has %s; go through the gate and package tables", name, call)
				}
				return err
			}))
		}
	}
}

// refusesEachOmission fills every field of a constructor's argument, then leaves out one at a time.
func refusesEachOmission[C, T any](t *testing.T, complete C, construct func(C) (T, error)) {
	for _, value := range reflect.ValueOf(&complete).Elem().Fields() {
		switch value.Kind() {
		case reflect.Func:
			value.Set(reflect.MakeFunc(value.Type(), nil))
		case reflect.Pointer:
			value.Set(reflect.New(value.Type().Elem()))
		}
	}
	must(construct(complete))
	for field := range reflect.TypeFor[C]().Fields() {
		lacking := complete
		reflect.ValueOf(&lacking).Elem().FieldByIndex(field.Index).SetZero()
		if _, err := construct(lacking); err == nil || !strings.Contains(err.Error(), "."+field.Name+" is required") {
			t.Errorf("%T without %s: %v", lacking, field.Name, err)
		}
	}
}

func TestAMissingGuardFailsAtStart(t *testing.T) {
	layout := location.Layout{StateDir: t.TempDir()}
	refusesEachOmission(t, gate.Config{Layout: layout, Engine: struct{ engine.Writer }{}}, gate.New)
	refusesEachOmission(t, tables.Config{Layout: layout, Scratch: t.TempDir()}, tables.New)
	refusesEachOmission(t, tablewrite.Guards{}, func(g tablewrite.Guards) (*tablewrite.Store, error) {
		return tablewrite.NewStore(nil, g)
	})
}

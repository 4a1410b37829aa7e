package erasure_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/govd/govd/erasure"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/privacy/requests"
	"github.com/govd/govd/internal/testenv"
	"github.com/govd/govd/internal/warehouse"
	"github.com/govd/govd/internal/warehouse/warehousetest"
)

// The person whom most tests erase. Her email is longer than a statistic keeps,
// and her values sort last, so that they are their files' maximums.
const (
	zoe       = "zoë.quillfeather.vandersloot@example.org"
	zoeStreet = "Zyzzyva Crescent 9"
)

type site struct{ *warehousetest.Warehouse }

func quick(o *warehouse.Options) {
	o.Erasure.StrayWait, o.Threads, o.SmallestIndexed = time.Millisecond, 1, 1
}

func newSite(t testing.TB, configure ...func(*warehouse.Options)) site {
	t.Helper()
	s := site{warehousetest.New(t, append([]func(*warehouse.Options){quick}, configure...)...)}
	s.SQL("CREATE SCHEMA s; CREATE EXTERNAL LOCATION landing URL '" + s.Landing + "'")
	return s
}

// people makes s.people, with Zoë as number 1.
func (s site) people(properties ...string) site {
	s.T.Helper()
	s.SQL(`CREATE TABLE s.people (id INT PRIMARY KEY, email STRING, street STRING);
		ALTER TABLE s.people ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email');
		ALTER TABLE s.people ALTER COLUMN street SET TAGS ('pii' = 'address');
		INSERT INTO s.people VALUES (1, '` + zoe + `', '` + zoeStreet + `'), (2, 'bo@example.org', 'Birch Lane 2'), (3, 'cy@example.org', 'Cedar Row 3')`)
	for _, p := range properties {
		s.SQL("ALTER TABLE s.people SET TBLPROPERTIES (" + p + ")")
	}
	return s
}

// copy opens a copy of the state folder as it is now.
func (s site) copy(t testing.TB, configure ...func(*warehouse.Options)) site {
	t.Helper()
	options := warehouse.Options{Dir: filepath.Join(t.TempDir(), "state")}
	for _, change := range append(configure, quick) {
		change(&options)
	}
	s.Must(os.CopyFS(options.Dir, os.DirFS(s.Dir)))
	// A commit's time is its file's.
	s.Must(filepath.Walk(s.Dir, func(path string, info os.FileInfo, _ error) error {
		if filepath.Base(filepath.Dir(path)) != "_delta_log" {
			return nil
		}
		return os.Chtimes(options.Dir+strings.TrimPrefix(path, s.Dir), time.Time{}, info.ModTime())
	}))
	s.Must(os.Chmod(filepath.Join(options.Dir, "master.key"), 0o600))
	return site{warehousetest.Open(t, options, s.Landing)}
}

func (s site) location(table string) string {
	s.T.Helper()
	result, err := s.Try("admin", "DESCRIBE DETAIL "+table)
	s.Must(err)
	for i, f := range result.Fields {
		if f.Name == "location" {
			return result.Rows[0][i].(string)
		}
	}
	panic("no location")
}

// filing takes identities as TYPE=VALUE, or a bare email.
func filing(identities ...string) (f erasure.Filing) {
	for _, id := range identities {
		kind, value, typed := strings.Cut(id, "=")
		if !typed {
			kind, value = "email", id
		}
		f.Identities = append(f.Identities, erasure.Identity{Type: kind, Value: personal.Of(value)})
	}
	return f
}

func (s site) file(identities ...string) string {
	s.T.Helper()
	filed, err := s.Requests.File(s.T.Context(), s.Caller("admin"), filing(identities...))
	s.Must(err)
	return filed[0].ID
}

func (s site) work() {
	s.T.Helper()
	s.Must(s.Erasure.Work(s.T.Context()))
}

// requests returns some requests, or all.
func (s site) requests(ids ...string) []requests.Request {
	s.T.Helper()
	found, err := s.Requests.Get(s.T.Context(), s.Caller("admin"), ids...)
	s.Must(err)
	return found
}

// ends works on a request, which must have an outcome.
func (s site) ends(id, outcome string) requests.Request {
	s.T.Helper()
	s.work()
	r := s.requests(id)[0]
	if r.Outcome != outcome {
		s.T.Fatalf("want the outcome %s, got %s", outcome, show(r))
	}
	return r
}

func (s site) erase(identities ...string) *erasure.Report {
	s.T.Helper()
	return s.ends(s.file(identities...), "erased").Report
}

func (s site) plan(identities ...string) *erasure.Report {
	s.T.Helper()
	plan, err := s.Erasure.Plan(s.T.Context(), s.Caller("admin"), filing(identities...))
	s.Must(err)
	return plan
}

func (s site) residue(values ...string) string {
	s.T.Helper()
	return testenv.Residue(s.T, s.Dir, values...) + testenv.Residue(s.T, s.Landing, values...)
}

func (s site) holds(values ...string) {
	s.T.Helper()
	found := s.residue(values...)
	for i := range values {
		if !strings.Contains(found, fmt.Sprint("value#", i+1)) {
			s.T.Fatalf("%q is not on disk to begin with", values[i])
		}
	}
}

func (s site) clean(values ...string) {
	s.T.Helper()
	if found := s.residue(values...); found != "" {
		s.T.Errorf("residue of %q:\n%s", values, found)
	}
}

// mentions fails the test unless something, as JSON, holds each part.
func (s site) mentions(v any, parts ...string) {
	s.T.Helper()
	text := show(v)
	if slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(text, part) }) {
		s.T.Errorf("want %q in %s", parts, text)
	}
}

func show(v any) string {
	text, _ := json.MarshalIndent(v, "", " ")
	return string(text)
}

func everyMode(t *testing.T, test func(t *testing.T, mode string)) {
	for _, mode := range []string{standIns, "vacuum", "keep"} {
		t.Run(mode, func(t *testing.T) { test(t, mode) })
	}
}

const standIns = "stand-ins"

// history is the property that picks a mode. For the default it is one that means nothing.
func history(mode string) string {
	if mode == standIns {
		return "'history' = 'default'"
	}
	return "'govd.erasure.history' = '" + mode + "'"
}

package rights_test

import (
	"archive/zip"
	"bytes"
	"encoding/json"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/privacy/requests"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/testenv"
	"github.com/govd/govd/internal/warehouse"
	"github.com/govd/govd/internal/warehouse/warehousetest"
)

const (
	ann       = "ann.quillfeather@example.org"
	annStreet = "Zyzzyva Crescent 9"
	forAnn    = " FOR (email = '" + ann + "')"
)

type site struct{ *warehousetest.Warehouse }

// newSite has Ann (1) and Bo (2), who share a phone and an agent, with two orders and one.
func newSite(t *testing.T, configure ...func(*warehouse.Options)) site {
	t.Parallel()
	s := site{warehousetest.New(t, append(configure, func(o *warehouse.Options) { o.Erasure.StrayWait, o.Threads = time.Millisecond, 1 })...)}
	s.SQL(`CREATE TABLE agents (id INT PRIMARY KEY, email STRING);
		CREATE TABLE people (id INT PRIMARY KEY, email STRING, phone STRING, street STRING, agent INT, FOREIGN KEY (agent) REFERENCES agents (id) ON ERASE SET NULL);
		CREATE TABLE orders (id INT PRIMARY KEY, person INT, placed DATE, note STRING, FOREIGN KEY (person) REFERENCES people (id) ON ERASE DELETE);
		CREATE TABLE lines (sale INT, item STRING, FOREIGN KEY (sale) REFERENCES orders (id) ON ERASE KEEP);
		ALTER TABLE agents ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email');
		ALTER TABLE people ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email');
		ALTER TABLE people ALTER COLUMN phone SET TAGS ('pii' = 'phone', 'subject' = 'phone');
		ALTER TABLE people ALTER COLUMN street SET TAGS ('pii' = 'address');
		INSERT INTO agents VALUES (7, 'agent@example.org');
		INSERT INTO people VALUES (1, '` + ann + `', '+1 555 010 0100', '` + annStreet + `', 7), (2, 'bo@example.org', '+1 555 010 0100', 'Birch Lane 2', 7);
		INSERT INTO orders VALUES (10, 1, DATE'2020-02-29', 'leap day gift'), (11, 1, current_date(), '=1+cmd|x'), (20, 2, DATE'2019-01-01', 'oldest of all');
		INSERT INTO lines VALUES (10, 'tea'), (11, 'jam'), (20, 'oats')`)
	return s
}

// expectFor runs a query with a declared purpose.
func (s site) expectFor(purpose, query, want string) {
	s.T.Helper()
	caller, result := s.Caller("admin"), &warehousetest.Result{}
	caller.Purpose = purpose
	s.Must(s.Statements.Execute(s.T.Context(), caller, &statements.Session{}, query, nil, result))
	if got := strings.Join(result.Lines(), ","); got != want {
		s.T.Errorf("for %s, %s: got %s, want %s", purpose, query, got, want)
	}
}

func (s site) refused(saying string, statements ...string) {
	s.T.Helper()
	for _, statement := range statements {
		if _, err := s.Try("admin", statement); err == nil || !strings.Contains(fault.From(err).ForCaller(), saying) {
			s.T.Errorf("%s: got %v, want %q", statement, err, saying)
		}
	}
}

// file runs a statement that files a request, and gives its id.
func (s site) file(statement string) string {
	s.T.Helper()
	lines := s.SQL(statement)
	if len(lines) != 1 {
		s.T.Fatalf("%s filed %q", statement, lines)
	}
	return strings.Fields(lines[0])[0]
}

// get works on every request, and returns one.
func (s site) get(id string) requests.Request {
	s.T.Helper()
	s.Must(s.Privacy.Work(s.T.Context()))
	s.Must(s.Erasure.Work(s.T.Context()))
	found, err := s.Requests.Get(s.T.Context(), s.Caller("admin"), id)
	s.Must(err)
	return found[0]
}

// ends fails the test unless a request has an outcome, and says each of the parts.
func (s site) ends(id, outcome string, parts ...string) string {
	s.T.Helper()
	r := s.get(id)
	text, _ := json.Marshal(r)
	if r.Outcome != outcome {
		s.T.Fatalf("want the outcome %s, got %s", outcome, text)
	}
	s.has(string(text), parts...)
	return id
}

func (s site) do(statement, outcome string, parts ...string) string {
	s.T.Helper()
	return s.ends(s.file(statement), outcome, parts...)
}

// has fails the test unless text holds each part, and none that starts with !.
func (s site) has(text string, parts ...string) {
	s.T.Helper()
	for _, part := range parts {
		if part, absent := strings.CutPrefix(part, "!"); strings.Contains(text, part) == absent {
			s.T.Errorf("%q should be absent: %v, in %s", part, absent, text)
		}
	}
}

// archive gives each file's text, and under "" all of it.
func (s site) archive(id string) map[string]string {
	s.T.Helper()
	zipped, err := s.Privacy.Export(s.T.Context(), s.Caller("admin"), id)
	s.Must(err)
	z, err := zip.NewReader(bytes.NewReader(zipped), int64(len(zipped)))
	s.Must(err)
	files := map[string]string{}
	for _, f := range z.File {
		r, err := f.Open()
		s.Must(err)
		content, err := io.ReadAll(r)
		s.Must(err)
		files[f.Name], files[""] = string(content), files[""]+string(content)
	}
	return files
}

func (s site) onDisk(want bool, values ...string) {
	s.T.Helper()
	for _, value := range values {
		if found := testenv.Residue(s.T, s.Dir, value); (found != "") != want {
			s.T.Errorf("%q should be on disk: %v\n%s", value, want, found)
		}
	}
}

// keyless fails the test if any request or hold still has its key.
func (s site) keyless() {
	s.T.Helper()
	var n int
	s.Must(s.DB.QueryRowContext(s.T.Context(), "SELECT (SELECT count(*) FROM requests WHERE trail IS NOT NULL) + (SELECT count(*) FROM keys WHERE name LIKE 'request/%' OR name LIKE 'hold/%')").Scan(&n))
	if n > 0 {
		s.T.Errorf("%d sealed records or keys remain", n)
	}
}

func second[T any](_ T, err error) error { return err }

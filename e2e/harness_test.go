package e2e

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/govd/govd/internal/storage/s3/s3test"
	"github.com/govd/govd/internal/testenv"
)

// binary is built once for all tests.
var binary string

// givenBinary names a binary to test in place of a new one: the same again for a test that runs itself, or one that
// has the race detector.
const givenBinary = "GOVD_TEST_BINARY"

func TestMain(m *testing.M) {
	if binary = os.Getenv(givenBinary); binary != "" {
		os.Exit(m.Run())
	}
	dir, err := os.MkdirTemp("", "govd-e2e-")
	if err != nil {
		panic(err)
	}
	binary = filepath.Join(dir, "govd")
	status := 1
	if out, err := exec.Command("go", "build", "-o", binary, "../cmd/govd").CombinedOutput(); err != nil {
		fmt.Fprintf(os.Stderr, "cannot build govd: %v\n%s", err, out)
	} else {
		status = m.Run()
	}
	_ = os.RemoveAll(dir)
	os.Exit(status)
}

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

type object = map[string]any

// eventually reports whether a condition comes to hold within a minute.
func eventually(holds func() bool) bool {
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(20 * time.Millisecond) {
		if time.Now().After(deadline) {
			return false
		}
	}
	return true
}

func await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	if !eventually(holds) {
		t.Fatal("waited in vain for", what)
	}
}

// site is a state folder, and perhaps a server on it.
type site struct {
	t   testing.TB
	dir string
	// bucket is set if the tables are in one.
	bucket *s3test.Bucket
	// env is added to every command's environment.
	env []string

	url string
	// pg and s3 are the HOST:PORT of the wire protocol and of the S3 endpoint, if serve was asked for them.
	pg, s3 string
	server *exec.Cmd
	// output is all that servers have printed. Read it only while none runs.
	output  bytes.Buffer
	printed sync.WaitGroup
}

func newSite(t testing.TB) *site {
	t.Helper()
	s := &site{t: t, dir: filepath.Join(t.TempDir(), "state")}
	s.govd("init", "--dir", s.dir)
	t.Cleanup(func() { s.signal(syscall.SIGKILL) })
	return s
}

// newServer is a new site that is serving, with admin's token.
func newServer(t testing.TB, env ...string) (s *site, admin string) {
	t.Helper()
	s = newSite(t)
	s.env = env
	s.serve()
	return s, s.token("admin")
}

func (s *site) command(args ...string) *exec.Cmd {
	cmd := exec.Command(binary, args...)
	for _, variable := range os.Environ() {
		if !strings.HasPrefix(variable, "GOVD_") {
			cmd.Env = append(cmd.Env, variable)
		}
	}
	cmd.Env = append(cmd.Env, s.env...)
	return cmd
}

// outcome is how a command ended.
type outcome struct {
	status         int
	stdout, stderr string
}

func (s *site) try(args ...string) outcome {
	s.t.Helper()
	var stdout, stderr strings.Builder
	cmd := s.command(args...)
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	if err, exited := cmd.Run(), (*exec.ExitError)(nil); err != nil && !errors.As(err, &exited) {
		s.t.Fatal(err)
	}
	s.expectNoPanic(stderr.String())
	return outcome{cmd.ProcessState.ExitCode(), stdout.String(), stderr.String()}
}

func (s *site) expectNoPanic(output string) {
	if strings.Contains(output, "panic") {
		s.t.Errorf("govd panicked:\n%s", output)
	}
}

// govd runs a command that must succeed, and returns its output without the last newline.
func (s *site) govd(args ...string) string {
	s.t.Helper()
	o := s.try(args...)
	if o.status != 0 {
		s.t.Fatalf("govd %.300q: status %d\n%s%s", args, o.status, o.stdout, o.stderr)
	}
	return strings.TrimSuffix(o.stdout, "\n")
}

// fails runs a command that must end with a status, and say something.
func (s *site) fails(status int, saying string, args ...string) {
	s.t.Helper()
	if o := s.try(args...); o.status != status || !strings.Contains(o.stdout+o.stderr, saying) {
		s.t.Errorf("govd %.300q: %+v, want status %d and %q", args, o, status, saying)
	}
}

// admin runs a script in process, and returns what it printed as CSV.
func (s *site) admin(script string) string {
	s.t.Helper()
	return s.govd("sql", "--dir", s.dir, "--format", "csv", "-e", script)
}

// gives fails the test unless a query, run in process, prints these lines of CSV under its heading.
func (s *site) gives(query, want string) {
	s.t.Helper()
	if _, got, _ := strings.Cut(s.admin(query), "\n"); got != want {
		s.t.Errorf("%s\n got %q\nwant %q", query, got, want)
	}
}

// token makes one for a user, or for "scim".
func (s *site) token(user string) string {
	s.t.Helper()
	if user == "scim" {
		return s.govd("token", "create", "--dir", s.dir, "--scim")
	}
	return s.govd("token", "create", "--dir", s.dir, "--user", user)
}

// serve starts a server on a free port, and returns once it listens.
func (s *site) serve(args ...string) {
	s.t.Helper()
	s.start(append([]string{"serve", "--dir", s.dir, "--listen", "127.0.0.1:0"}, args...)...)
}

// start runs a command that serves, and returns what it printed before it listened.
func (s *site) start(args ...string) string {
	s.t.Helper()
	r, w, err := os.Pipe()
	s.server = s.command(args...)
	s.server.Stdout, s.server.Stderr = w, w
	if err := errors.Join(err, s.server.Start(), w.Close()); err != nil {
		s.t.Fatal(err)
	}
	lines := bufio.NewReader(io.TeeReader(r, &s.output))
	for listening := false; !listening; {
		line, err := lines.ReadString('\n')
		if err != nil {
			s.t.Fatalf("the server did not start:\n%s", &s.output)
		}
		s.url, listening = strings.CutPrefix(strings.TrimSpace(line), "listening on ")
	}
	for s.pg = ""; slices.Contains(args, "--pg-listen") && s.pg == ""; {
		_, s.pg, _ = strings.Cut(strings.TrimSpace(must(lines.ReadString('\n'))), "listening on postgres://")
	}
	for s.s3 = ""; slices.Contains(args, "--s3-listen") && s.s3 == ""; {
		_, s.s3, _ = strings.Cut(strings.TrimSpace(must(lines.ReadString('\n'))), "listening on s3://")
	}
	printed := s.output.String()
	s.printed.Go(func() { _, _ = io.Copy(io.Discard, lines); _ = r.Close() })
	return printed
}

// signal ends the server, if there is one, and returns its exit status.
func (s *site) signal(signal syscall.Signal) int {
	if s.server == nil {
		return 0
	}
	defer func() { s.server = nil }()
	_ = s.server.Process.Signal(signal)
	_ = s.server.Wait()
	s.printed.Wait()
	s.expectNoPanic(s.output.String())
	return s.server.ProcessState.ExitCode()
}

// answer is an HTTP reply. Its status is 0 if it did not arrive whole.
type answer struct {
	status int
	header http.Header
	body   string
}

// field is one at the top of the JSON body: a string as it is, anything else as JSON.
func (a answer) field(name string) string {
	var fields map[string]json.RawMessage
	var text string
	if _ = json.Unmarshal([]byte(a.body), &fields); json.Unmarshal(fields[name], &text) == nil {
		return text
	}
	return string(fields[name])
}

func (s *site) call(token, method, path, body string, headers ...string) answer {
	request := must(http.NewRequest(method, s.url+path, strings.NewReader(body)))
	request.Header.Set("Content-Type", "application/json")
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		return answer{body: err.Error()}
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil {
		response.StatusCode = 0
	}
	return answer{response.StatusCode, response.Header, string(content)}
}

func statementBody(statement string) string {
	return string(must(json.Marshal(map[string]string{"statement": statement})))
}

// sql sends one statement to the server.
func (s *site) sql(token, statement string) answer {
	return s.call(token, "POST", "/api/v1/sql", statementBody(statement))
}

// expect fails the test unless an answer has a status, and holds each of the parts.
func (s *site) expect(a answer, status int, parts ...string) answer {
	s.t.Helper()
	ok := a.status == status
	for _, part := range parts {
		ok = ok && strings.Contains(a.body, part)
	}
	if !ok {
		s.t.Errorf("got %d %.1000s\nwant %d with %q", a.status, a.body, status, parts)
	}
	return a
}

// rows fails the test unless a query gives exactly this JSON.
func (s *site) rows(token, query, want string) {
	s.t.Helper()
	if a := s.sql(token, query); a.status != 200 || a.field("rows") != want {
		s.t.Errorf("%s\n got %d %.1000s\nwant %s", query, a.status, a.body, want)
	}
}

// check runs one of the shared checks, and returns its exit status and output.
func (s *site) check(name string, args ...string) (int, string) {
	s.t.Helper()
	cmd := exec.Command(testenv.Python(s.t), append([]string{testenv.Shared(s.t, "checks/"+name)}, args...)...)
	out, _ := cmd.CombinedOutput()
	return cmd.ProcessState.ExitCode(), string(out)
}

// expectNoResidue fails the test if any file under a folder holds one of the values.
func (s *site) expectNoResidue(dir string, values ...string) {
	s.t.Helper()
	if status, found := s.check("residue.py", append([]string{dir}, values...)...); status != 0 {
		s.t.Error(found)
	}
}

// file writes one outside the state folder, and returns its path.
func (s *site) file(content string) string {
	path := filepath.Join(s.t.TempDir(), "file")
	must(0, os.WriteFile(path, []byte(content), 0o600))
	return path
}

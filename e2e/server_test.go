package e2e

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

func TestProblems(t *testing.T) {
	s, admin := newServer(t, "GOVD_LIMITS_BODY_BYTES=1KB", "GOVD_LIMITS_HEADER_TIMEOUT=200ms", "GOVD_SERVER_TRUSTED_PROXIES=[127.0.0.0/8]")
	s.expect(s.call("", "GET", "/healthz", ""), 200)
	s.expect(s.call("", "GET", "/readyz", ""), 200)
	s.expect(s.call(admin, "GET", "/openapi.json", ""), 200, `"/api/v1/sql"`, `"Problem"`,
		`"DocketNote"`, `"HistoryChange"`, `"PassMention"`, `"ServerVaultTokens"`)
	s.expect(s.call(admin, "POST", "/api/v1/sql", `{"statement":"SELECT :a, :b","parameters":{"a":9007199254740993,"b":"x"}}`,
		"Content-Type", "application/x-www-form-urlencoded"), 200, `[[9007199254740993,"x"]]`)
	for _, c := range []struct {
		answer
		want int
		code string
	}{
		{s.sql("", "SELECT 1"), 401, "UNAUTHENTICATED"},
		{s.sql(admin, "SELEC 1"), 400, "SYNTAX_ERROR"},
		{s.sql(admin, "SELECT * FROM nothing"), 404, "NOT_FOUND"},
		{s.sql(admin, strings.Repeat(" ", 2000)), 413, "LIMIT_EXCEEDED"},
		{s.call(admin, "POST", "/api/v1/sql", "{"), 400, "INVALID_ARGUMENT"},
		{s.call(admin, "GET", "/api/v1/sql", ""), 405, "UNSUPPORTED"},
		{s.call(admin, "GET", "/nothing", "", "X-Forwarded-For", "192.0.2.1, 198.51.100.7, 127.0.0.2"), 404, "NOT_FOUND"},
	} {
		if s.expect(c.answer, c.want); c.field("code") != c.code || c.header.Get("Content-Type") != "application/problem+json" {
			t.Errorf("want the problem %s: %v %s", c.code, c.header, c.body)
		}
	}
	s.rows(admin, "SELECT response.status_code, source_ip_address FROM system.access.audit WHERE service_name = 'http' ORDER BY seq",
		`[[401,"127.0.0.1"],[413,"127.0.0.1"],[400,"127.0.0.1"],[405,"127.0.0.1"],[404,"198.51.100.7"]]`)

	slow := must(net.Dial("tcp", strings.TrimPrefix(s.url, "http://")))
	defer slow.Close()
	fmt.Fprint(slow, "GET /healthz HTTP/1.1\r\n")
	_ = slow.SetReadDeadline(time.Now().Add(30 * time.Second))
	if _, err := io.ReadAll(slow); err != nil {
		t.Errorf("a client that never finishes its headers was not dropped: %v", err)
	}
}

func TestAResultThatFailsLateNeverLooksWhole(t *testing.T) {
	s, admin := newServer(t)
	const late = "SELECT id, 1 / (id - 3000000) FROM range(3000001)"
	if a := s.sql(admin, late); a.status != 0 || !strings.Contains(a.body[len(a.body)-1000:], `"error":{`) || a.field("rows") != "" {
		t.Errorf("status %d, and a body that ends in %s", a.status, a.body[max(len(a.body)-300, 0):])
	}
	s.fails(1, "DATA_ERROR", "sql", "--dir", s.dir, "--format", "csv", "-e", strings.ReplaceAll(late, "3000", "600"))
}

func TestAFloodIsLimitedAndFolded(t *testing.T) {
	s, admin := newServer(t, "GOVD_LIMITS_REQUESTS_PER_SECOND=5")
	var wg sync.WaitGroup
	var limited atomic.Int32
	for range 4 {
		wg.Go(func() {
			for range 250 {
				if a := s.call("wrong", "GET", "/scim/v2/Users", "", "X-Forwarded-For", "192.0.2.1"); a.status == 429 && a.header.Get("Retry-After") != "" {
					limited.Add(1)
				}
			}
		})
	}
	wg.Wait()
	s.rows(admin, "SELECT 1", "[[1]]")
	a := answer{status: 200}
	for i := 0; i < 1000 && a.status == 200; i++ {
		a = s.call(admin, "GET", "/api/v1/tokens", "")
	}
	if s.expect(a, 429, "RATE_LIMITED"); limited.Load() == 0 || a.header.Get("Retry-After") == "" {
		t.Error("no 429 with Retry-After")
	}
	if status := s.signal(syscall.SIGTERM); status != 0 {
		t.Errorf("the server stopped with status %d", status)
	}
	got := s.admin(`SELECT sum(CAST(request_params['count'] AS INT)) AS n, count(*) < 200 AS folded, max(source_ip_address) AS ip
		FROM system.access.audit WHERE action_name = 'signIn'`)
	if got != "n,folded,ip\n1000,true,127.0.0.1" {
		t.Error(got)
	}
}

// certificate writes a self-signed one for loopback, and its key.
func (s *site) certificate() (cert, key string) {
	public, private, _ := ed25519.GenerateKey(nil)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	write := func(kind string, der []byte) string {
		return s.file(string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})))
	}
	return write("CERTIFICATE", must(x509.CreateCertificate(rand.Reader, template, template, public, private))),
		write("PRIVATE KEY", must(x509.MarshalPKCS8PrivateKey(private)))
}

func TestTLS(t *testing.T) {
	s := newSite(t)
	cert, key := s.certificate()
	s.fails(1, "cannot load the TLS certificate", "serve", "--dir", s.dir, "--listen", "127.0.0.1:0", "--tls-cert", cert, "--tls-key", cert)
	s.serve("--tls-cert", cert, "--tls-key", key)
	s.env = []string{"GOVD_TOKEN=" + s.token("admin")}
	s.fails(1, "certificate", "sql", "--url", s.url, "-e", "SELECT 1")
	s.env = append(s.env, "SSL_CERT_FILE="+cert)
	if s.govd("sql", "--url", s.url, "-e", "SELECT 1"); !strings.HasPrefix(s.url, "https://") {
		t.Error(s.url)
	}
}

func TestStoppingRecordsWhatItCancels(t *testing.T) {
	s := newSite(t)
	s.env = []string{"GOVD_SERVER_STOP_TIMEOUT=100ms"}
	s.serve()
	request := must(http.NewRequest("POST", s.url+"/api/v1/sql", strings.NewReader(`{"statement":"SELECT * FROM range(1000000000)"}`)))
	request.Header.Set("Authorization", "Bearer "+s.token("admin"))
	unread, err := http.DefaultTransport.RoundTrip(request)
	if err != nil {
		t.Fatal(err)
	}
	defer unread.Body.Close()
	if status := s.signal(syscall.SIGTERM); status != 0 {
		t.Errorf("status %d: %s", status, &s.output)
	}
	s.gives("SELECT status_code, row_count > 0 AS sent FROM system.access.query_history", "408,true")
}

func TestTheAddressBehindATrustedProxy(t *testing.T) {
	s, admin := newServer(t, "GOVD_SERVER_TRUSTED_PROXIES=[127.0.0.1/32]")
	for _, hops := range []string{"198.51.100.1, 192.0.2.7", "192.0.2.7:5512, 127.0.0.1", "[2001:db8::1]:443"} {
		s.expect(s.call(admin, "POST", "/api/v1/sql", `{"statement":"SELECT 1"}`, "X-Forwarded-For", hops), 200)
	}
	s.rows(admin, "SELECT source_ip_address FROM system.access.audit WHERE service_name = 'sql' ORDER BY seq", `[["192.0.2.7"],["192.0.2.7"],["2001:db8::1"]]`)
}

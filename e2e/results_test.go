package e2e

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/govd/govd/internal/testenv"
)

func TestPagesCSVAndArrow(t *testing.T) {
	s := shop(t)
	s.serve()
	ana, admin := s.token("ana"), s.token("admin")
	post := func(sql, more, accept string) answer {
		return s.call(ana, "POST", "/api/v1/sql", fmt.Sprintf(`{"statement": %s%s}`, must(json.Marshal(sql)), more), "Accept", accept)
	}
	const pages, arrow = "/api/v1/sql/pages/", "application/vnd.apache.arrow.stream"

	first := s.expect(post("SELECT id FROM shop.items ORDER BY id", `, "page_size": 1`, "*/*"), 200, `"rows":[[1]]`).field("next_page")
	s.admin("DELETE FROM shop.items")
	s.expect(s.call(admin, "GET", pages+first, ""), 404)
	second := s.expect(s.call(ana, "GET", pages+first, ""), 200, `"name":"id"`, `"rows":[[2]]`).field("next_page")
	s.expect(s.call(ana, "GET", pages+first, ""), 404)
	s.expect(s.call(ana, "GET", pages+second, ""), 200, `"rows":[[3]]}`)
	unwanted := post("SELECT * FROM range(10)", `, "page_size": 4`, "").field("next_page")
	s.expect(s.call(ana, "DELETE", pages+unwanted, ""), 204)
	s.rows(admin, "SELECT status_code, row_count FROM system.access.query_history WHERE principal = 'ana' AND action_name = 'select' ORDER BY seq", "[[200,3],[408,5]]")
	s.expect(post("SELECT 1", `, "page_size": 1`, "text/csv"), 400, "page_size")

	if got := post(`SELECT -1 AS n, '=x' AS `+"`a,b`"+`, '' AS e, NULL AS z, 'q"\n' AS q`, "", "text/csv"); got.body != "n,\"a,b\",e,z,q\n-1,'=x,\"\",,\"q\"\"\n\"\n" || got.header.Get("Content-Type") != "text/csv; charset=utf-8" {
		t.Errorf("%q, %v", got.body, got.header)
	}
	for _, accept := range []string{"text/csv", arrow} {
		s.expect(post("SELECT * FROM shop.secrets", "", accept), 403, "PERMISSION_DENIED")
		if late := post("SELECT id, 1 / (id - 3000000) FROM range(3000001)", "", accept); late.status == 200 {
			t.Errorf("%s that failed late looks whole", accept)
		}
	}

	every := post(`SELECT true a, 1Y b, 2S c, 3 d, 4L e, 1.5F f, 2.5D g, -1.25 h, 'é' i, X'00' j, DATE '1969-12-31' k, TIMESTAMP '2024-03-05 01:02:03.5' l,
		TIMESTAMP_NTZ '2024-03-05 00:00:00' m, INTERVAL '2' SECOND n, INTERVAL '1' YEAR o, array(1, NULL) p, map('k', struct(1 AS x)) q, NULL r, CAST(NULL AS STRUCT<x INT>) s`, "", arrow)
	expectLines(t, testenv.Peer(t, `
import pyarrow.ipc
every, many, none = (pyarrow.ipc.open_stream(path).read_all() for path in args)
every.validate(full=True)
print(*every.schema.types[:13], *every.to_pylist()[0].values())
print(many.num_rows, sum(many["id"].to_pylist()), many["id"].num_chunks > 1, none.num_rows, none.column_names)`,
		s.file(every.body), s.file(post("SELECT id FROM range(300000)", "", arrow).body), s.file(post("SELECT 1 AS n WHERE false", "", arrow).body)),
		`bool int8 int16 int32 int64 float double decimal128(3, 2) string binary date32[day] timestamp[us, tz=UTC] timestamp[us]
		True 1 2 3 4 1.5 2.5 -1.25 é b'\x00' 1969-12-31 2024-03-05 01:02:03.500000+00:00 2024-03-05 00:00:00 0:00:02
		MonthDayNano(months=12, days=0, nanoseconds=0) [1, None] [('k', {'x': 1})] None None
		300000 44999850000 True 0 ['n']`)
	s.expect(s.call(ana, "GET", "/openapi.json", ""), 200, arrow, "next_page", "/api/v1/sql/pages/{page}")
}

// An erasure waits for older statements, so none may stay open for ever.
func TestAResultThatNobodyTakesEnds(t *testing.T) {
	s := shop(t, "GOVD_LIMITS_TRANSFER_TIMEOUT=300ms")
	s.serveWire()
	ana := s.token("ana")
	page := s.expect(s.call(ana, "POST", "/api/v1/sql", `{"statement": "SELECT * FROM shop.items", "page_size": 1}`), 200).field("next_page")
	fetch := s.portal(ana, "SELECT * FROM shop.items")
	fetch()
	await(t, "both results to end", func() bool { return s.metric(ana, "govd_statements_open") == 0 })
	s.expect(s.call(ana, "GET", "/api/v1/sql/pages/"+page, ""), 404)
	if got := fetch(); got != "57014" {
		t.Errorf("the portal gave %s", got)
	}
}

func (s *site) metric(token, series string) (value float64) {
	s.t.Helper()
	_, rest, _ := strings.Cut(s.expect(s.call(token, "GET", "/metrics", ""), 200).body, "\n"+series+" ")
	_, _ = fmt.Sscan(rest, &value)
	return value
}

func TestLogsAndMetrics(t *testing.T) {
	s := shop(t)
	s.serveWire()
	ana := s.token("ana")
	id := s.expect(s.sql(ana, "SELECT 'Marker' FROM shop.secrets"), 403).header.Get("X-Request-Id")
	s.expect(s.call(ana, "GET", "/api/v1/requests/Marker", ""), 403)
	s.expect(s.call(ana, "MARKER", "/api/v1//Marker", ""), 404)
	expectAnswer(t, s.connect(ana), "22000", "SELECT 'Marker'::int", pgx.QueryExecModeExec)
	s.expect(s.call("", "GET", "/metrics", ""), 401)
	s.expect(s.call(ana, "GET", "/metrics", ""), 200, `govd_statements_total{code="PERMISSION_DENIED",front="http"} 1`,
		`govd_statements_total{code="DATA_ERROR",front="postgres"} 1`, `govd_http_requests_total{route="GET /api/v1/requests/{id}",status="403"} 1`, "govd_postgres_connections 1")
	scraped := s.call(ana, "GET", "/metrics", "").body
	s.rows(s.token("admin"), "SELECT decision FROM system.access.audit WHERE request_id = '"+id+"'", `[["deny"]]`)
	s.signal(syscall.SIGTERM)

	var about []string
	for line := range strings.Lines(s.output.String()) {
		var entry map[string]any
		if err := json.Unmarshal([]byte(line), &entry); err != nil && !strings.HasPrefix(line, "listening on") {
			t.Errorf("not JSON: %s", line)
		} else if entry["request_id"] == id {
			about = append(about, fmt.Sprint(entry["msg"], " ", entry["code"], " ", entry["status"]))
		}
	}
	if all := s.output.String() + scraped; fmt.Sprint(about) != "[statement PERMISSION_DENIED <nil> request <nil> 403]" || strings.Contains(strings.ToLower(all), "marker") || strings.Contains(all, ana) {
		t.Errorf("%q in:\n%s", about, all)
	}

	testenv.PythonWith(t, "prometheus_client")
	expectLines(t, testenv.Peer(t, `
from prometheus_client.parser import text_string_to_metric_families as parse
kinds = {family.name: family.type for family in parse(open(args[0]).read())}
print(kinds["govd_statement_duration_seconds"], kinds["govd_statements"], "unknown" in kinds.values())`, s.file(scraped)), "histogram counter False")
}

func TestMetricsCountRequestsThatAreOpenAndLate(t *testing.T) {
	s := newSite(t)
	for _, received := range []time.Time{time.Now().AddDate(0, -2, 0), time.Now().AddDate(0, 0, -1)} {
		s.govd("request", "file", "access", "--dir", s.dir, "--id", "email=ana@example.com", "--await-approval", "--received", received.Format(time.DateOnly))
	}
	admin := s.token("admin")
	s.serve()
	s.expect(s.call(admin, "GET", "/metrics", ""), 200, "\ngovd_privacy_requests_open 2\n", "\ngovd_privacy_requests_overdue 1\n", "\ngovd_audit_backlog ")
}

func TestEveryCommandHasHelpAndJSON(t *testing.T) {
	s := newSite(t)
	for _, command := range []string{"version", "token create --scim --dir DIR", "token rotate-key --dir DIR", "key generate", "key rotate --dir DIR", "audit verify --dir DIR",
		"audit checkpoint --dir DIR", "certificate key --dir DIR", "request recheck --dir DIR", "policy test DIR/policies", "demo", "backup --dir DIR DIR.backup"} {
		if out := s.govd(strings.Fields(strings.ReplaceAll(command, "DIR", s.dir) + " --format json")...); !json.Valid([]byte(out)) {
			t.Errorf("govd %s: %q", command, out)
		}
	}
	if got := s.govd("__complete", "sql", "--format", ""); !strings.HasPrefix(got, "table\ncsv\njson\n") || !strings.Contains(s.govd("completion", "bash"), "govd") {
		t.Error(got)
	}
	// Each example's flags must exist.
	var visit func(path ...string)
	visit = func(path ...string) {
		help := s.govd(append(path, "--help")...)
		_, commands, _ := strings.Cut(help, "Available Commands:\n")
		commands, _, _ = strings.Cut(commands, "\n\n")
		for line := range strings.Lines(commands) {
			if name := strings.Fields(line)[0]; name != "help" && name != "completion" {
				visit(append(path[:len(path):len(path)], name)...)
			}
		}
		_, examples, _ := strings.Cut(help, "Examples:\n")
		examples, flags, _ := strings.Cut(examples, "\nFlags:")
		for word := range strings.FieldsSeq(examples) {
			if strings.HasPrefix(word, "--") && !slices.Contains(strings.Fields(strings.ReplaceAll(flags, "[", " ")), word) {
				t.Errorf("govd %s has no %s", path, word)
			}
		}
	}
	visit()
	if help := s.govd("token", "create", "--help"); !strings.Contains(help, "Examples:\n  govd token create --dir") {
		t.Error(help)
	}
}

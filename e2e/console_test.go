package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"
)

func TestADayInTheConsole(t *testing.T) {
	b := newBrowser(t)
	s := &site{t: t, dir: filepath.Join(t.TempDir(), "state")}
	t.Cleanup(func() { s.signal(syscall.SIGTERM) })
	printed := s.start("demo", "--dir", s.dir, "--serve", "--pg-listen", "127.0.0.1:0")
	enterAs := func(part string) {
		b.open(regexp.MustCompile(`(?m)^  ` + part + ` .* (http\S+)$`).FindStringSubmatch(printed)[1])
	}
	b.open(s.url)
	b.fill("[name=token]", "wrong")
	b.enter()
	b.shoot("sign-in", "the token was refused")

	// An officer files, approves and completes an erasure.
	const person = "tomas.okafor@example.org"
	enterAs("privacy officer")
	b.shoot("requests", "olga@example.com", "overdue", "Erased")
	b.press("New request")
	b.shoot("filing-empty", "See the plan first")
	b.fill("[name=identity]", person)
	b.press("Preview plan")
	b.shoot("filing", "In 4 tables", "main.shop.orders 5 to redact")
	b.press("File request")
	b.shoot("request", "Awaiting approval")
	if left := s.admin("SELECT count(*) AS n FROM shop.customers WHERE email = '" + person + "'"); left != "n\n1" {
		t.Errorf("before approval: %s", left)
	}
	b.press("Approve")
	b.shoot("approval", "destroyed for good")
	b.press("Approve")
	b.shoot("erased", "Erased", "What was done")
	b.press("Download certificate")
	id := b.eval(`$(".page-head code").textContent`).(string)
	key := s.file(s.govd("certificate", "key", "--dir", s.dir))
	if got := s.govd("certificate", "verify", b.downloaded("certificate-*.json"), "--key", key); !strings.Contains(got, id+" ended erased") {
		t.Error(got)
	}
	if found := s.govd("find", "--dir", s.dir, "--id", "email="+person); found != "No file mentions the person." {
		t.Error(found)
	}

	// Another kind of request has no plan, and ends in an archive.
	b.press("Privacy")
	b.press("New request")
	b.until(`($("[name=type]").value = "access", $("[name=wait]").click(), true)`)
	b.fill("[name=identity]", "kofi.okafor@example.org")
	b.press("File request")
	b.shoot("fulfilled", "Fulfilled", "main.shop.orders 5 found")
	b.press("Download archive")
	b.downloaded("export-*.zip")

	b.press("Privacy")
	b.press("Legal holds")
	b.press("Place a hold")
	b.fill("[name=name]", "case_9")
	b.fill("[name=value]", "yuki.okafor@example.org")
	b.fill("[name=reason]", `The court's order \`)
	b.press("Place hold")
	b.shoot("holds", `case_9 A person, by email The court's order \`, "dispute_17")
	b.press("Release")
	b.press("Release")
	b.until(`!$("strong", "case_9") && !document.querySelector("dialog")`)
	b.press("Discovery")
	b.press("Scan")
	b.shoot("discovery", "main.shop.customers.name", "main.shop.tickets.contact")
	b.press("Reject")
	b.see("Rejected")
	b.press("Accept")
	b.see("contact is tagged as email")
	if scan := s.admin("SCAN SCHEMA shop FOR PII APPLY"); !regexp.MustCompile(`customers,name,.*,rejected`).MatchString(scan) {
		t.Errorf("the rejection did not last:\n%s", scan)
	}
	b.press("Coverage")
	b.shoot("coverage", "main.shop.tickets.contact email Unreachable")
	b.press("Audit")
	b.shoot("denied", "You do not have access to this")

	// An owner grants access.
	ben := s.token("ben@example.com")
	s.expect(s.sql(ben, "SELECT count(*) FROM shop.customers"), 403)
	enterAs("owner")
	b.shoot("catalog", "Everyone who has an account")
	b.press("main.shop.customers")
	b.shoot("columns", "subject = email", "Which team serves them")
	b.press("Access")
	b.press("Grant access")
	b.fill("[name=principal]", "ben@example.com")
	b.shoot("grant", "Grant access to customers")
	b.press("Grant")
	b.see("ben@example.com SELECT")
	s.rows(ben, "SELECT count(*), max(street) FROM shop.customers", `[[38,"***"]]`)
	b.fill("[name=principal]", "ben@example.com")
	b.press("Explain")
	b.shoot("access", "ben@example.com has SELECT on customers", "hide_street")
	b.press("Filters and masks")
	b.shoot("rules", "Column mask street main.shop.hide_street")
	b.press("History")
	b.shoot("history", "ERASE")
	b.press("Lineage")
	b.shoot("lineage", "region_sizes", "View in main.shop")
	b.press("People")
	b.press("Groups")
	b.press("Uusers") // its initial, and its name
	b.shoot("people", "Members of users", "ali@example.com")
	b.press("SQL editor")
	b.shoot("editor-empty", "Results appear here")
	b.run("SELECT nothing FROM shop.orders")
	b.shoot("editor-error", "UNRESOLVED_COLUMN")
	b.run("SELECT id, 9007199254740993 AS big, '=1+1' AS formula FROM range(1500) ORDER BY id")
	b.see("The first 1,000 rows", "9007199254740993")
	b.press("Download CSV")
	if csv := string(must(os.ReadFile(b.downloaded("result.csv")))); strings.Count(csv, "\n") != 1501 || !strings.HasSuffix(csv, "\n1499,9007199254740993,'=1+1\n") {
		t.Errorf("%.200s", csv)
	}
	b.press("customers")
	b.run("SELECT c.name, c.street, count(*) AS orders, sum(o.total) AS spent\nFROM shop.customers c JOIN shop.orders o ON o.customer_id = c.id\nWHERE c.region = 'north' -- streets are masked\nGROUP BY ALL ORDER BY spent DESC")
	b.shoot("editor", "19 rows", "***")

	// An auditor finds both.
	enterAs("auditor")
	b.press("Audit")
	b.press("Verify now")
	b.shoot("audit", "The log was verified up to seq", "Activity")
	b.press("Show older events")
	b.until(`document.querySelectorAll(".events tbody tr").length > 50`)
	b.fill("[name=text]", id)
	b.enter()
	b.see("olga@example.com fileRequest", "olga@example.com approveRequest", "erasure.certify")
	b.fill("[name=text]", "ben@example.com")
	b.enter()
	b.press("GRANT SELECT ON TABLE")
	b.shoot("audit-found", "admin grant Allowed GRANT SELECT ON TABLE `main`.`shop`.`customers`", "ben@example.com select Denied")
	b.press("Sign out")
	b.see("Access token")
}

func TestMarkupStaysText(t *testing.T) {
	const markup = `<img src=x onerror=alert(1)><b>'"`
	b, s := newBrowser(t), newSite(t)
	s.admin(strings.NewReplacer("NAME", "`"+markup+"`", "TEXT", "'"+strings.ReplaceAll(markup, "'", `\'`)+"'").Replace(`CREATE USER NAME; CREATE SCHEMA s;
		CREATE TABLE s.NAME (c STRING COMMENT TEXT) COMMENT TEXT; INSERT INTO s.NAME VALUES (TEXT); ALTER TABLE s.NAME SET TAGS (TEXT = TEXT);
		CREATE TABLE s.copy AS SELECT * FROM s.NAME; GRANT USAGE, SELECT ON CATALOG main TO NAME; GRANT USAGE, SELECT ON CATALOG system TO NAME`))
	s.serve()
	token := s.token(markup)
	b.signIn(s, token)
	expectText := func(times int) {
		t.Helper()
		b.until(`document.body.textContent.split(args[0]).length > args[1]`, markup, times)
		if made := b.eval(`document.querySelectorAll("b, img[onerror]").length`); made != 0.0 {
			t.Errorf("markup became %v elements", made)
		}
	}
	expectText(3)
	b.press("main.s.<img")
	expectText(6)
	for _, page := range []string{"Access", "Lineage", "People", "Audit"} {
		b.press(page)
		expectText(2)
	}
	b.press("SQL editor")
	b.run("SELECT c AS `" + markup + "` FROM s.copy")
	expectText(6)
	b.run("SELECT `" + markup + "`")
	expectText(5)
	if cookies := b.eval("document.cookie"); cookies != "" {
		t.Errorf("a script can read %q", cookies)
	}

	// Another port is the same site, so the browser sends even a strict cookie.
	other := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprintf(w, `<!doctype html><form method=post enctype=text/plain action="%s/console/api/v1/sql"><input name='{"statement":"SELECT 1","purpose":"' value='"}'><button>Win</button>`, s.url)
	}))
	defer other.Close()
	b.open(other.URL)
	b.press("Win")
	b.see("only the console's own pages")
}

func TestTheConsolesHeadersAndCookies(t *testing.T) {
	s := newSite(t)
	s.env = []string{"GOVD_SERVER_PUBLIC_URL=https://govd.example.com"}
	s.serve()
	policy := s.expect(s.call("", "GET", "/console/", ""), 200, "app.js").header.Get("Content-Security-Policy")
	if !strings.HasPrefix(policy, "default-src 'none'; script-src 'self';") || strings.Contains(policy, "unsafe") || !strings.Contains(policy, "frame-ancestors 'none'") {
		t.Error(policy)
	}
	const query = `{"statement": "SELECT 1"}`
	signIn := `{"token": "` + s.token("admin") + `"}`
	cookie, attributes, _ := strings.Cut(s.expect(s.call("", "POST", "/console/session", signIn, "Govd-Console", "1"), 200).header.Get("Set-Cookie"), "; ")
	if attributes != "Path=/console/; HttpOnly; Secure; SameSite=Strict" {
		t.Error(attributes)
	}
	s.expect(s.call("", "POST", "/console/api/v1/sql", query, "Cookie", cookie, "Govd-Console", "1"), 200)
	s.expect(s.call("", "POST", "/console/api/v1/sql", query, "Cookie", cookie), 403)
	s.expect(s.call("", "POST", "/console/api/v1/sql", query, "Cookie", cookie, "Govd-Console", "1", "Sec-Fetch-Site", "cross-site"), 403)
	s.expect(s.call("", "POST", "/console/api/v1/sql", query, "Cookie", cookie, "Govd-Console", "1", "Origin", "https://other.example"), 403)
	s.expect(s.call("", "POST", "/console/session", signIn, "Origin", "https://other.example"), 403)
	s.expect(s.call("", "POST", "/api/v1/sql", query, "Cookie", cookie), 401)
	s.expect(s.call("", "POST", "/console/api/v1/tokens", `{"scim": true}`, "Cookie", cookie, "Govd-Console", "1"), 404)
	s.expect(s.call("", "POST", "/console/session", `{"token": "`+s.token("scim")+`"}`, "Govd-Console", "1"), 403)
}

package e2e

import (
	"strings"
	"testing"
)

func TestCommandLine(t *testing.T) {
	s := newSite(t)
	sql := func(args ...string) []string { return append([]string{"sql", "--dir", s.dir}, args...) }
	const values = `SELECT * FROM VALUES (1, '=1+A1'), (-20, '+55 (12) 3923'), (NULL, ''), (3, 'a,"b"\n\u001b') AS t(n, s)`
	for format, want := range map[string]string{
		"table": "   n  s\n----  -------------\n   1  =1+A1\n -20  +55 (12) 3923\nNULL  \n   3  a,\"b\"\\n\\x1b",
		"csv":   "n,s\n1,'=1+A1\n-20,+55 (12) 3923\n,\"\"\n3,\"a,\"\"b\"\"\n\x1b\"",
		"json": `{"columns":[],"rows":[]}` + "\n" + `{"columns":[{"name":"n","type":"int"},{"name":"s","type":"string"}],` +
			`"rows":[[1,"=1+A1"],[-20,"+55 (12) 3923"],[null,""],[3,"a,\"b\"\n\u001B"]]}`,
	} {
		if got := s.govd(sql("--format", format, "-e", "USE main.default; "+values)...); got != want {
			t.Errorf("%s:\n%s\nwant:\n%s", format, got, want)
		}
	}
	// A CJK character and an emoji of several code points each take two cells of a terminal.
	if got := s.govd(sql("-e", "SELECT '東👍🏽' AS s, 1 AS n")...); got != "s     n\n----  -\n東👍🏽  1" {
		t.Errorf("wide characters:\n%s", got)
	}
	script := s.file("\ufeffCREATE USER ana; CREATE SCHEMA a; USE a;\nSELECT current_schema() AS s, :p AS p;\n  SELEC; CREATE USER bo")
	if o := s.try(sql("--format", "csv", "--param", "p=x;y", "-f", script)...); o.status != 1 || o.stdout != "s,p\na,x;y\n" || !strings.Contains(o.stderr, "(line 3, column 3)") {
		t.Errorf("%+v", o)
	}
	s.fails(1, "NOT_FOUND", sql("--as", "bo", "-e", "SELECT 1")...)
	s.fails(1, "PERMISSION_DENIED", sql("--as", "ana", "-e", "CREATE USER bo")...)
	s.fails(1, "not UTF-8", sql("-f", s.file("SELECT '\xe9'"))...)
	s.fails(1, "already", "init", "--dir", s.dir)
	s.fails(1, "govd init", "sql", "--dir", t.TempDir(), "-e", "SELECT 1")
	s.fails(1, ":2: limits.rate is not a setting", sql("--config", s.file("limits:\n  rate: 1"), "-e", "SELECT 1")...)
	for _, wrong := range [][]string{{}, {"nothing"}, {"token"}, {"token", "nothing"}, {"sql", "-e", "SELECT 1"}, {"init"}, sql("extra"),
		sql("--format", "xml"), sql("--url", "http://127.0.0.1:1"), {"token", "create", "--dir", s.dir}, {"token", "create", "--dir", s.dir, "--scim", "--ttl", "0"}} {
		s.fails(2, "--help", wrong...)
	}
	s.gives("SELECT request_params['as'] AS who FROM system.access.audit WHERE decision = 'deny'", "ana")
}

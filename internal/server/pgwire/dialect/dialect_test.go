package dialect

import (
	"strings"
	"testing"

	"github.com/govd/govd/internal/sql/syntax"
)

func TestRespelling(t *testing.T) {
	for sent, want := range map[string]string{
		`SELECT "a""b", "c` + "`" + `" FROM t`:         "SELECT `a\"b`, `c``` FROM t",
		`SELECT 'a\', 'it''s', E'\n\x41\'', $q$'$$$q$`: `SELECT 'a\\', 'it\'s', '` + "\n" + `A\'', '\'$$'`,
		`SELECT xr'\', x'0a', x'\'`:                    `SELECT xr '\\', x'0a', x '\\'`,
		`SELECT $1::int8, CAST(a AS text), b AS text`:  `SELECT (:p1)::bigint, CAST(a AS string), b AS text`,
		`SELECT ~a, a~b, ''~'x', a::text[]`:            `SELECT ~a, a rlike b, '' rlike 'x', a::array<string>`,
		`SELECT 1e-3 /* ; /* ' */ */ -- ;` + "\n; ;":   `SELECT 1e-3`,
		`SELECT 1 WHERE a = ANY('{x,NULL}')`:           `SELECT 1 WHERE a in ('x', null)`,
	} {
		if got, err := Split(sent); err != nil || len(got) != 1 || got[0].SQL != want {
			t.Errorf("%s\n got %v, %v\nwant %s", sent, got, err, want)
		}
	}
}

// A value that a driver quotes by PostgreSQL's rules must reach govd's parser as that one string.
func FuzzAQuotedValueStaysOne(f *testing.F) {
	for _, seed := range []string{"", `\`, `\'`, "'; DROP TABLE t; --", "$$", "`", `"`, "/*", `\u0027`, "\x00"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, value string) {
		_, _ = Split(value) // which must not panic
		value = strings.ToValidUTF8(value, "")
		all, err := Split("'" + strings.ReplaceAll(value, "'", "''") + "'")
		if err != nil || len(all) != 1 {
			t.Fatal(all, err)
		}
		parsed, err := syntax.ParseExpr(all[0].SQL)
		if literal, ok := parsed.(*syntax.Literal); !ok || literal.Value != value {
			t.Fatalf("%q became %#v, %v", value, parsed, err)
		}
	})
}

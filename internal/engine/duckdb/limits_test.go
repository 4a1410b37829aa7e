package duckdb_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/govd/govd/internal/engine/duckdb"
	"github.com/govd/govd/internal/engine/enginetest"
	"github.com/govd/govd/internal/fault"
)

// series joins n copies of a pattern, in which # is the copy's number.
func series(n int, pattern, separator string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = strings.ReplaceAll(pattern, "#", fmt.Sprint(i))
	}
	return strings.Join(parts, separator)
}

// Each statement would take a gigabyte or so, which a test machine survives if the guard is gone.
func TestValuesTakeNoMoreThanTheBudget(t *testing.T) {
	e := openWith(t, duckdb.Config{MemoryLimit: 64 << 20})
	before := duckdb.ValueMemory()
	for _, sql := range []string{
		"SELECT max(length(concat(s, id))) FROM (SELECT repeat('x', 500000) AS s), range(2048)",
		"SELECT max(length(lpad(cast(id AS STRING), 500000, 'x'))) FROM range(2048)",
		"SELECT length(aggregate(sequence(1, 30), 'a', (s, x) -> concat(s, s)))",
		"SELECT transform(sequence(1, 2000), x -> s) FROM (SELECT max(repeat('a', 500000)) AS s FROM range(2))",
		"SELECT size(reverse(transform(sequence(1, 2000), x -> s))) FROM (SELECT max(repeat('a', 500000)) AS s FROM range(2))",
		"SELECT length(format_string(repeat('%1$s', 1000), repeat('a', 500000)))",
		"SELECT length(regexp_replace(repeat('a', 50000), 'a+', repeat('$0', 10000)))",
		"SELECT length(array_join(array_repeat(cast(NULL AS STRING), 1000), '', repeat('a', 500000)))",
		"SELECT json_array_length(concat('[', repeat('1,', 3000000), '1]'))",
	} {
		if _, _, err := enginetest.Run(t.Context(), e, sql, nil); !fault.Is(err, fault.LimitExceeded) {
			t.Errorf("%s: %v", sql, err)
		}
	}
	if left := duckdb.ValueMemory() - before; left > 32<<20 {
		t.Errorf("%d bytes of the budget were not given back", left)
	}
	const honest = "SELECT length(concat(repeat('a', 16000000), max(id))), sum(length(repeat(cast(id % 10 AS STRING), 10000))) FROM range(4096)"
	if _, rows, err := enginetest.Run(t.Context(), e, honest, nil); fmt.Sprint(rows, err) != "[[16000004 40960000]] <nil>" {
		t.Error(rows, err)
	}
	// The rows of a chunk share this value, and are copied a few at a time.
	rows, bytes := begin(t.Context(), t, e, "SELECT repeat('a', 40000) FROM range(2048)"), 0
	defer rows.Close()
	for rows.Next() {
		bytes += len(rows.Row()[0].(string))
	}
	if bytes != 2048*40000 || rows.Err() != nil {
		t.Error(bytes, rows.Err())
	}
}

func TestLongListsAndChainsGiveTheSameAnswers(t *testing.T) {
	e := enginetest.Engine(t)
	const from = " FROM (SELECT nullif(id, 7) AS id, cast(id AS STRING) AS s, cast(id AS DOUBLE) AS d FROM range(3000))"
	where := func(condition string) string { return "SELECT count(*)" + from + " WHERE " + condition }
	tally := func(value string) string {
		return "SELECT concat(count_if(v), '/', count_if(NOT v), '/', count_if(v IS NULL)) FROM (SELECT " + value + " AS v" + from + ")"
	}
	for sql, want := range map[string]string{
		tally("id IN (" + series(2000, "#", ",") + ")"):                          "1999/1000/1",
		tally("id IN (NULL," + series(2000, "#", ",") + ")"):                     "1999/0/1001",
		tally("s NOT IN (" + series(2000, "'#'", ",") + ")"):                     "1000/2000/0",
		tally("d IN (-0.0D," + series(2000, "#.5D", ",") + ")"):                  "1/2999/0",
		tally("(id, s) IN (" + series(1100, "(#L, '#')", ",") + ")"):             "1099/1901/0",
		where(series(60000, "id = #", " OR ")):                                   "2999",
		where(series(2000, "id != #", " AND ")):                                  "1000",
		tally(series(100, "# = id", " OR ") + " OR s = '200'"):                   "100/2899/1",
		where(series(300, "(id = # AND s = '#')", " OR ")):                       "299",
		where(series(300, "id + 1 != #", " AND ") + " AND s = '500'"):            "1",
		where("id = 0 OR " + series(100, "100 DIV id = 1#000", " OR ")):          "1",
		tally(series(100, "(id + 1 != # OR s = '3')", " AND ")):                  "2902/97/1",
		"SELECT count(*) FROM (" + series(1000, "SELECT #", " UNION ALL ") + ")": "1000",
	} {
		if _, rows, err := enginetest.Run(t.Context(), e, sql, nil); err != nil || fmt.Sprint(rows[0][0]) != want {
			t.Errorf("%.150s: got %v and %v, want %s", sql, rows, err, want)
		}
	}
}

func TestAPlanPastALimitIsRefused(t *testing.T) {
	e := enginetest.Engine(t)
	for limit, sql := range map[string]string{
		"1000 branches":   series(1001, "SELECT #", " UNION ALL "),
		"128 joins":       "SELECT " + series(129, "(SELECT max(id) + # FROM range(3))", ","),
		"200 window":      "SELECT " + series(201, "sum(id + #) OVER ()", ",") + " FROM range(3)",
		"250 aggregates":  "SELECT " + series(251, "count(DISTINCT id + #)", ",") + " FROM range(3)",
		"50000 operators": "SELECT * FROM range(3) WHERE " + series(26000, "id + 1 = #", " OR "),
		"2000 keys":       "SELECT * FROM range(3) ORDER BY " + series(2001, "id + #", ","),
	} {
		if _, _, err := enginetest.Run(t.Context(), e, sql, nil); !fault.Is(err, fault.LimitExceeded) || !strings.Contains(err.Error(), limit) {
			t.Errorf("%s: %v", limit, err)
		}
	}
}

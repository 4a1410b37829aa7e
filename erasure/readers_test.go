package erasure_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/govd/govd/internal/statements/tableddl"
	"github.com/govd/govd/internal/testenv"
	"github.com/govd/govd/lakehouse"
)

// probedColumn is a column, or a struct's field, with the values that it takes as text.
type probedColumn struct {
	name, typ string
	values    []string
}

var probedColumns = []probedColumn{
	{"tiny", "TINYINT", []string{"-128", "0", "7", "127"}},
	{"num", "INT", []string{"-5", "0", "1", "2147483647"}},
	{"big", "BIGINT", []string{"-9007199254740993", "3", "9007199254740993"}},
	{"ratio", "FLOAT", []string{"-1.5", "0.25", "3"}},
	{"score", "DOUBLE", []string{"-1e300", "0.1", "2.5"}},
	{"price", "DECIMAL(38, 2)", []string{"-0.01", "12.50", "123456789012345678901234567890.12"}},
	{"label", "STRING", []string{"", "apple", "émile", strings.Repeat("long ", 9) + "a", strings.Repeat("long ", 900)}},
	{"born", "DATE", []string{"1931-05-06", "1970-01-01", "2024-02-29"}},
	{"seen", "TIMESTAMP", []string{"1969-12-31 23:59:59.999999", "2024-01-01 00:00:00", "2024-06-01 10:00:00.000501"}},
	{"active", "BOOLEAN", []string{"false", "true"}},
	{"raw", "BINARY", []string{"a", "zz"}},
	{"home.city", "STRING", []string{"Aachen", "Zwolle"}},
	{"home.zip", "INT", []string{"10115", "99998"}},
}

// probe is a filter, and the ids of the rows that govd gives for it.
type probe struct {
	Column, Type, Op, SQL string
	Values, IDs           []string
}

// readersCase is a copy of a table, with govd's answers.
type readersCase struct {
	Label, Dir string
	Probes     []probe
	// Totals has the minimum, maximum and count of each column, as text.
	Totals map[string][]any
}

// walk is a table that random statements change.
type walk struct {
	site
	random  *rand.Rand
	columns []probedColumn
	// gaps says how rare NULL is, and is zero for never.
	gaps, nextID int
	cases        []readersCase
}

func oneOf[T any](r *rand.Rand, items []T) T { return items[r.IntN(len(items))] }

func (c probedColumn) literal(value string) string {
	return fmt.Sprintf("CAST('%s' AS %s)", value, c.typ)
}

func (w *walk) value(c probedColumn) string {
	if w.gaps > 0 && w.random.IntN(w.gaps) == 0 {
		return "CAST(NULL AS " + c.typ + ")"
	}
	return c.literal(oneOf(w.random, c.values))
}

func (w *walk) rows() string {
	w.gaps = oneOf(w.random, []int{0, 0, 2, 6})
	var rows []string
	for range 2 + w.random.IntN(4) {
		w.nextID++
		row := []string{fmt.Sprint(w.nextID), fmt.Sprintf("'person%d@example.org'", w.nextID)}
		for _, c := range w.columns {
			switch value := w.value(c); c.name {
			case "home.city":
				row = append(row, "named_struct('city', "+value)
			case "home.zip":
				row = append(row, "'zip', "+value+")")
			default:
				row = append(row, value)
			}
		}
		rows = append(rows, "("+strings.Join(row, ", ")+")")
	}
	return "VALUES " + strings.Join(rows, ", ")
}

func (w *walk) create(mode string, properties ...string) {
	var declared []string
	for _, c := range w.columns[:len(w.columns)-2] {
		declared = append(declared, c.name+" "+c.typ)
	}
	w.SQL(fmt.Sprintf(`CREATE TABLE s.t (id BIGINT, email STRING, %s, home STRUCT<city: STRING, zip: INT>)
		TBLPROPERTIES ('govd.erasure.history' = '%s', delta.checkpointInterval = 3%s);
		ALTER TABLE s.t ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email')`,
		strings.Join(declared, ", "), mode, strings.Join(properties, "")))
	for range w.random.IntN(6) {
		w.tag()
	}
	w.SQL("INSERT INTO s.t " + w.rows() + "; INSERT INTO s.t " + w.rows())
}

func (w *walk) tag() {
	w.SQL("ALTER TABLE s.t ALTER COLUMN " + oneOf(w.random, w.columns).name + " SET TAGS ('pii' = 'other')")
}

// change takes one of several steps, and gives the table to check after it.
func (w *walk) change(step string) (table string) {
	c := oneOf(w.random, w.columns[:10])
	switch step {
	case "insert":
		w.tag()
		w.SQL("INSERT INTO s.t " + w.rows())
	case "update":
		w.SQL(fmt.Sprintf("UPDATE s.t SET %s = %s WHERE id %% 3 = %d", c.name, w.value(c), w.random.IntN(3)))
	case "merge":
		w.SQL(fmt.Sprintf(`MERGE INTO s.t t USING (SELECT id * 4 AS id FROM range(9)) u ON t.id = u.id
			WHEN MATCHED AND u.id = 4 THEN DELETE WHEN MATCHED THEN UPDATE SET %s = %s`, c.name, w.value(c)))
	case "erase":
		w.SQL("INSERT INTO s.t " + w.rows())
		w.erase(fmt.Sprintf("person%d@example.org", w.nextID))
	case "restore":
		version := w.SQL("SELECT max(version) FROM (DESCRIBE HISTORY s.t)")[0]
		w.tag()
		w.SQL("DELETE FROM s.t WHERE id % 2 = 0; RESTORE TABLE s.t TO VERSION AS OF " + version)
	case "add a column":
		w.SQL("ALTER TABLE s.t ADD COLUMNS (late INT)")
		w.columns = append(slices.Clip(w.columns), probedColumn{"late", "INT", []string{"1", "2"}})
	case "index every column":
		w.SQL(`ALTER TABLE s.t UNSET TBLPROPERTIES IF EXISTS (delta.dataSkippingStatsColumns, delta.dataSkippingNumIndexedCols)`)
	case "optimize":
		w.SQL("OPTIMIZE s.t")
	case "clone":
		w.SQL("CREATE TABLE s.copy CLONE s.t")
		return "s.copy"
	}
	return "s.t"
}

func (w *walk) probe(c probedColumn) probe {
	p := probe{Column: c.name, Type: c.typ, Values: []string{oneOf(w.random, c.values), oneOf(w.random, c.values)}}
	p.Op = oneOf(w.random, []string{"=", "!=", "<", ">=", "IN", "BETWEEN", "IS NULL", "IS NOT NULL"})
	first, second := c.literal(p.Values[0]), c.literal(p.Values[1])
	operand, special := map[string]string{
		"IN": "(" + first + ", " + second + ")", "BETWEEN": first + " AND " + second, "IS NULL": "", "IS NOT NULL": "",
	}[p.Op]
	if !special {
		operand = first
	}
	p.SQL = c.name + " " + p.Op + " " + operand
	return p
}

// record copies a table, since a later erasure would take this version away.
func (w *walk) record(label, table string) {
	kept := readersCase{Label: label, Dir: filepath.Join(w.T.TempDir(), "table"), Totals: map[string][]any{}}
	w.Must(os.CopyFS(kept.Dir, os.DirFS(w.location(table))))
	emails := probedColumn{"email", "STRING", []string{"person1@example.org", "person3@example.org"}}
	var totals []string
	columns := append(slices.Clone(w.columns), emails, probedColumn{"id", "BIGINT", []string{"2", "5"}})
	// The readers are slow to start a query, so a quick run takes the newest column and a few others each time.
	if os.Getenv("GOVD_TEST_EXHAUSTIVE") == "" {
		newest := w.columns[len(w.columns)-1]
		w.random.Shuffle(len(columns), func(i, j int) { columns[i], columns[j] = columns[j], columns[i] })
		columns = append(columns[:3], newest)
	}
	for _, c := range columns {
		p := w.probe(c)
		p.IDs = w.SQL("SELECT id FROM " + table + " WHERE " + p.SQL)
		kept.Probes = append(kept.Probes, p)
		totals = append(totals, fmt.Sprintf("string(min(%[1]s)), string(max(%[1]s)), count(%[1]s)", c.name))
	}
	result, err := w.Try("admin", "SELECT "+strings.Join(totals, ", ")+" FROM "+table)
	w.Must(err)
	for i, c := range columns {
		kept.Totals[c.name] = result.Rows[0][3*i : 3*i+3]
	}
	w.cases = append(w.cases, kept)
}

func checkWithReaders(s site, cases []readersCase) {
	s.T.Helper()
	content, err := json.Marshal(cases)
	s.Must(err)
	program, err := os.ReadFile("testdata/compare_filters.py")
	s.Must(err)
	if out := testenv.RunPython(s.T, string(program), s.WriteFile("cases.json", string(content))); out != "" {
		s.T.Error(out)
	}
}

func TestOtherReadersAgreeOnFiltersAfterAnyWritesAndErasures(t *testing.T) {
	t.Parallel()
	testenv.PythonWith(t, "polars")
	modes := tableddl.OwnProperties["govd.erasure.history"]
	properties := []string{
		"", ", delta.checkpoint.writeStatsAsStruct = true, delta.checkpoint.writeStatsAsJson = false",
		", delta.dataSkippingStatsColumns = 'id, email, num, home.zip, born'", ", delta.dataSkippingNumIndexedCols = 5",
	}
	seeds := len(properties)
	if os.Getenv("GOVD_TEST_EXHAUSTIVE") != "" {
		seeds *= 3
	}
	for seed := range seeds {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			t.Parallel()
			w := &walk{site: newSite(t), random: rand.New(rand.NewPCG(uint64(seed), 17)), columns: probedColumns}
			w.create(modes[seed%len(modes)], properties[seed%len(properties)])
			steps := []string{"insert", "update", "merge", "erase", "erase", "restore", "add a column", "index every column", "optimize", "clone"}
			w.random.Shuffle(len(steps), func(i, j int) { steps[i], steps[j] = steps[j], steps[i] })
			for i, step := range steps {
				w.record(strings.Join(steps[:i+1], ", "), w.change(step))
			}
			checkWithReaders(w.site, w.cases)
		})
	}
}

// The first release left a personal column's bounds out, and kept the others.
func TestOptimizeMendsTheBoundsOfAnEarlierRelease(t *testing.T) {
	t.Parallel()
	testenv.PythonWith(t, "polars")
	w := &walk{site: newSite(t).people(), random: rand.New(rand.NewPCG(1, 1))}
	table := lakehouse.OpenFolder(w.location("s.people"))
	base, err := table.Latest(t.Context())
	w.Must(err)
	old := *base.Files()[0]
	old.Stats = `{"numRecords":3,"minValues":{"id":1},"maxValues":{"id":3},"nullCount":{"id":0,"email":0,"street":0}}`
	_, err = table.Commit(t.Context(), base, lakehouse.Commit{Operation: "WRITE", Restated: []*lakehouse.Add{&old}})
	w.Must(err)

	w.SQL("OPTIMIZE s.people")
	mended, err := table.Latest(t.Context())
	w.Must(err)
	if f := mended.Files()[0]; f.Path != old.Path || !strings.Contains(f.Stats, `"minValues":{"email":"","id":1,"street":""}`) {
		t.Errorf("want the same file, with its ids' bounds and no others; got %+v", f)
	}
	checkWithReaders(w.site, []readersCase{{Dir: w.location("s.people"), Totals: map[string][]any{}, Probes: []probe{
		{Column: "email", Type: "STRING", Op: "=", SQL: "email = 'bo@example.org'", Values: []string{"bo@example.org", ""}, IDs: []string{"2"}},
	}}})
}

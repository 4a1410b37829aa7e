package adopt_test

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/storage/s3/s3test"
	"github.com/govd/govd/internal/testenv"
	"github.com/govd/govd/internal/warehouse"
	"github.com/govd/govd/internal/warehouse/warehousetest"
)

const writeParquet = `
import datetime, decimal, pathlib, pyarrow as pa, pyarrow.parquet as pq
def write(name, options={}, **columns):
    path = pathlib.Path(args[0], name)
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(pa.table(columns), path, **options)
`

const visits = writeParquet + `
at = datetime.datetime(2024, 3, 5, 14, 7, 9)
write("visits/city=Oslo/month=01/a.parquet", id=[1, 2], email=["ana@example.com", None], note=[None, None],
      home=[{"zip": "0171"}, None], at=pa.array([at, None], pa.timestamp("ms", "UTC")))
write("visits/city=a%2Fb 5%25:+é/month=2/000000_0", id=[3], email=["bo@example.com"], note=["x"],
      home=[{"zip": "1", "floor": 2}], tags=[["a"]], fee=[decimal.Decimal("1.50")], local=[at], city=["a/b 5%:+é"])
write("visits/city=__HIVE_DEFAULT_PARTITION__/month=2/c.parquet", {"use_deprecated_int96_timestamps": True}, id=[4], at=[at])
write("visits/_temporary/0/d.parquet", id=[5])
pathlib.Path(args[0], "visits/_SUCCESS").touch()
`

func TestConvertKeepsEveryRowForEveryReader(t *testing.T) {
	t.Parallel()
	w := newLake(t)
	testenv.Peer(t, visits, w.Landing)
	convert := fmt.Sprintf("CONVERT TO DELTA parquet.`%s/visits`", w.Landing)
	w.Refuses("admin", convert, fault.Invalid, "(city, month); PARTITIONED BY")
	w.Refuses("admin", convert+" PARTITIONED BY (city INT, month INT)", fault.Data, "does not give a value")
	w.ExpectRows(convert+" PARTITIONED BY (city STRING, month INT)", "converted | 3")
	w.ExpectRows(convert, "already a Delta table | NULL")
	w.SQL(fmt.Sprintf("SYNC SCHEMA s FROM '%s'", w.Landing))
	w.ExpectRows(convert, "already a Delta table | NULL")
	w.ExpectRows("SELECT id, city, month, email, note, home.zip, home.floor, at, fee FROM s.visits ORDER BY id",
		"1 | Oslo | 1 | ana@example.com | NULL | 0171 | NULL | 2024-03-05 14:07:09 | NULL",
		"2 | Oslo | 1 | NULL | NULL | NULL | NULL | NULL | NULL",
		"3 | a/b 5%:+é | 2 | bo@example.com | x | 1 | 2 | NULL | 1.50",
		"4 | NULL | 2 | NULL | NULL | NULL | NULL | 2024-03-05 14:07:09 | NULL")

	conditions := []string{"month = 1", "city IS NULL", "city = 'a/b 5%:+é'", "email = 'bo@example.com'", "email IS NULL",
		"id > 2", "note = 'x'", "at IS NOT NULL", "fee > 1"}
	const want = "1 2|4|3|3|2 4|3 4|3|1 4|3"
	var own []string
	for _, condition := range conditions {
		own = append(own, strings.Join(w.SQL("SELECT id FROM s.visits WHERE "+condition+" ORDER BY id"), " "))
	}
	theirs := testenv.Peer(t, `
from deltalake import DeltaTable, QueryBuilder
table = DeltaTable(args[0])
ids = lambda rows: " ".join(map(str, sorted(rows["id"].to_pylist())))
print("|".join(ids(pa.table(QueryBuilder().register("t", table).execute('SELECT id FROM t WHERE ' + c.replace("at ", '"at" ')).read_all()))
               for c in args[1:]))
assert ids(table.to_pyarrow_table(filters=[("email", "=", "bo@example.com"), ("id", ">", 2)])) == "3"
`, append([]string{w.Landing + "/visits"}, conditions...)...)
	if strings.Join(own, "|") != want || theirs != want {
		t.Errorf("govd gives %q, and deltalake %q; want %q", own, theirs, want)
	}

	log, err := os.ReadFile(filepath.Join(w.Landing, "visits/_delta_log/00000000000000000000.json"))
	if w.Must(err); strings.Contains(string(log), "example.com") {
		t.Errorf("the log has a value: %s", log)
	}
	w.ExpectRows(`ALTER TABLE s.visits SET TBLPROPERTIES ('delta.deletedFileRetentionDuration' = 'interval 0 hours');
		DELETE FROM s.visits WHERE id = 1; VACUUM s.visits; SELECT id FROM s.visits ORDER BY id`, "2", "3", "4")
}

func TestConvertRefusesWhatWouldReadWrongly(t *testing.T) {
	t.Parallel()
	w := newLake(t, "delta", "outer/inner")
	testenv.Peer(t, writeParquet+`
write("widths/a.parquet", n=pa.array([1], pa.int32())); write("widths/b.parquet", n=[1])
write("shapes/a.parquet", n=[[{"a": 1}]]); write("shapes/b.parquet", n=[[{"a": "x"}]])
write("cases/a.parquet", n=[1]); write("cases/b.parquet", N=[1])
write("unsigned/a.parquet", n=pa.array([1], pa.uint32()))
write("nanos/a.parquet", n=pa.array([1], pa.timestamp("ns")))
write("times/a.parquet", n=[datetime.time(1)])
write("untyped/a.parquet", n=[None])
for folder in "two/orders two/people stray stream stream/_spark_metadata delta/p=1 outer own/p=1".split():
    write(folder + "/a.parquet", n=[1])
`, w.Landing)
	w.WriteFile("stray/notes.txt", "keep this")
	w.WriteFile("own/_delta_log/00000000000000000000.json", firstCommit)
	w.SQL(fmt.Sprintf("CREATE TABLE s.own LOCATION '%s/own'", w.Landing))
	for folder, cause := range map[string]string{
		"widths": "n is bigint, but int", "shapes": "n.a is string", "cases": "another case", "unsigned": "unsigned integers",
		"nanos": "nanoseconds", "times": "times of day", "untyped": "no file gives", "two": "may be another table",
		"stray": "notes.txt is cut short or is not Parquet", "stream": "Spark stream", "delta/p=1": "lies in the Delta table",
		"outer": "another Delta table", "nothing": "no Parquet file", "own/p=1": "overlaps", "../elsewhere": "no external location",
	} {
		_, err := w.Try("admin", fmt.Sprintf("CONVERT TO DELTA parquet.`%s/%s`", w.Landing, folder))
		if err == nil || !strings.Contains(fault.From(err).ForCaller(), cause) {
			t.Errorf("%s: got %v, want %q", folder, err, cause)
		}
		if _, err := os.Stat(filepath.Join(w.Landing, folder, "_delta_log")); err == nil {
			t.Errorf("%s got a log", folder)
		}
	}
}

func TestConvertRoundsNoFoldersValue(t *testing.T) {
	t.Parallel()
	w := newLake(t)
	var file bytes.Buffer
	w.Must(parquet.Write(&file, []struct{ N int64 }{{1}}))
	for i, c := range []struct{ value, typ, want string }{
		{"1.250", "DECIMAL(5,2)", "1.25"}, {"1.255", "DECIMAL(5,2)", ""},
		{"2020-01-02", "DATE", "2020-01-02"}, {"2020-01-02 05%3A00%3A00", "DATE", ""},
		{"2020-01-02 05%3A00%3A00+02%3A00", "TIMESTAMP", "2020-01-02 03:00:00"}, {"2020-01-02 05%3A00%3A00+02%3A00", "TIMESTAMP_NTZ", ""},
		{"2020-01-02 05%3A00%3A00.1234567", "TIMESTAMP", ""},
	} {
		w.WriteFile(fmt.Sprintf("t%d/p=%s/a.parquet", i, c.value), file.String())
		_, err := w.Try("admin", fmt.Sprintf("CONVERT TO DELTA parquet.`%s/t%d` PARTITIONED BY (p %s)", w.Landing, i, c.typ))
		if c.want == "" {
			if !fault.Is(err, fault.Data) {
				t.Errorf("%v: got %v", c, err)
			}
			continue
		}
		w.Must(err)
		w.SQL(fmt.Sprintf("CREATE TABLE s.t%d LOCATION '%s/t%[1]d'", i, w.Landing))
		w.ExpectRows(fmt.Sprint("SELECT string(p) FROM s.t", i), c.want)
	}
}

func TestAdoptingABucket(t *testing.T) {
	t.Parallel()
	bucket := s3test.New(t)
	w := warehousetest.New(t, func(o *warehouse.Options) { o.S3.Endpoint = bucket.Endpoint })
	testenv.Peer(t, visits, w.Landing)
	w.WriteFile("eu/orders/_delta_log/00000000000000000000.json", firstCommit)
	bucket.Upload(w.Landing, "lake")
	w.SQL(fmt.Sprintf("CREATE EXTERNAL LOCATION lake URL '%s/lake'; CREATE SCHEMA s", bucket.URL))
	w.ExpectRows(fmt.Sprintf("CONVERT TO DELTA parquet.`%s/lake/visits` PARTITIONED BY (city STRING, month INT)", bucket.URL), "converted | 3")
	w.ExpectRows(fmt.Sprintf("SYNC SCHEMA s FROM '%s/lake'", bucket.URL),
		"main.s.eu_orders | registered | "+bucket.URL+"/lake/eu/orders | NULL", "main.s.visits | registered | "+bucket.URL+"/lake/visits | NULL")
	w.ExpectRows("SELECT id FROM s.visits WHERE month = 2 ORDER BY id", "3", "4")
}

package statements_test

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/privacy/requests"
	"github.com/govd/govd/internal/warehouse"
	"github.com/govd/govd/internal/warehouse/warehousetest"
	"github.com/govd/govd/lakehouse"
)

func withLanding(t *testing.T) *warehousetest.Warehouse {
	w := warehousetest.New(t, func(o *warehouse.Options) { o.Erasure.StrayWait = time.Millisecond })
	w.Run("admin", "CREATE EXTERNAL LOCATION landing URL '"+w.Landing+"'")
	return w
}

func refuses(t *testing.T, w *warehousetest.Warehouse, sql, cause string) {
	t.Helper()
	if _, err := w.Try("admin", sql); err == nil || !strings.Contains(fault.From(err).ForCaller(), cause) {
		t.Errorf("%s: want a refusal with %q, got %v", sql, cause, err)
	}
}

// commitAsAnother writes a table's next version as another engine would.
func commitAsAnother(t *testing.T, dir string, actions ...lakehouse.Action) {
	var lines []byte
	for _, a := range actions {
		lines = append(append(lines, sure(json.Marshal(a))...), '\n')
	}
	name := fmt.Sprintf("%s/_delta_log/%020d.json", dir, latest(t, dir).Version()+1)
	if err := os.WriteFile(name, lines, 0o600); err != nil {
		t.Fatal(err)
	}
}

func adopt(t *testing.T, dir string, content []byte) {
	if err := os.WriteFile(filepath.Join(dir, "spark.parquet"), content, 0o600); err != nil {
		t.Fatal(err)
	}
	commitAsAnother(t, dir, lakehouse.Action{Add: &lakehouse.Add{Path: "spark.parquet", Size: int64(len(content)), DataChange: true}})
}

// Spark 4.1.2 wrote the files with both rebase modes LEGACY, and read these microseconds back from them.
func TestSparksLegacyCalendarIsConvertedAndSurvivesChanges(t *testing.T) {
	t.Parallel()
	local := []string{
		"0001-01-01 00:00:00", "1000-03-01 12:30:00.123456", "1582-10-04 23:59:59", "1582-10-15 00:00:00",
		"1850-06-01 08:00:00", "1890-01-01 00:00:00", "1899-12-31 10:00:00", "2024-02-29 10:00:00",
	}
	for name, micros := range map[string][]int64{
		"los_angeles_int96": {-62135568422000000, -30605053021876544, -12220128423000000, -12219264422000000,
			-3773722022000000, -2524492800000000, -2209010400000000, 1709229600000000},
		"kolkata_micros": {-62135618008000000, -30605102607876544, -12220178009000000, -12219314008000000,
			-3773771608000000, -2524540870000000, -2209058470000000, 1709181000000000},
		"paris_int96": {-62135597361000000, -30605081960876544, -12220157362000000, -12219293361000000,
			-3773750961000000, -2524522161000000, -2209039761000000, 1709197200000000},
	} {
		t.Run(name, func(t *testing.T) {
			w, content := withLanding(t), sure(os.ReadFile("testdata/legacy_calendar/"+name+".parquet"))
			check := func(from string, rows int) {
				t.Helper()
				var want []string
				for i, at := range local[:rows] {
					want = append(want, fmt.Sprintf("%[1]s %[1]s %[2]d %[2]d %[3]s", at[:10], micros[i], at))
				}
				w.Expect("admin", "SELECT concat_ws(' ', string(d), string(n.m['k']), string(unix_micros(ts)), string(unix_micros(n.a[0])), "+
					"string(ntz)) FROM "+from+" ORDER BY id", want...)
				w.Expect("admin", "SELECT id FROM "+from+" WHERE d = DATE'0001-01-01'", "0")
			}
			files := "read_files('" + w.WriteFile("spark.parquet", string(content)) + "')"
			check(files, 8)
			w.Run("admin", `CREATE TABLE t (id INT, d DATE, ts TIMESTAMP, ntz TIMESTAMP_NTZ, n STRUCT<a: ARRAY<TIMESTAMP>, m: MAP<STRING, DATE>>);
				ALTER TABLE t ALTER COLUMN id SET TAGS ('subject' = 'customer_id')`)
			adopt(t, locationOf(w, "t"), content)
			w.Run("admin", "CREATE TABLE copy CLONE t")
			check("copy", 8)

			filing := requests.Filing{Identities: []requests.Identity{{Type: "customer_id", Value: personal.Of("7")}}}
			sure(w.Requests.File(t.Context(), w.Caller("admin"), filing))
			if err := w.Erasure.Work(t.Context()); err != nil {
				t.Fatal(err)
			}
			check("t", 7)
			w.Run("admin", "DELETE FROM t WHERE id = 6")
			check("t", 6)
		})
	}
}

func TestTheCalendarFollowsTheNotesOfEachFile(t *testing.T) {
	t.Parallel()
	w := withLanding(t)
	type row struct {
		Day int32 `parquet:"day,date"`
		At  int64 `parquet:"at,timestamp(microsecond)"`
	}
	write := func(name string, notes ...string) string {
		var options []parquet.WriterOption
		for _, note := range notes {
			key, value, _ := strings.Cut(note, "=")
			options = append(options, parquet.KeyValueMetadata("org.apache.spark."+key, value))
		}
		var content strings.Builder
		if err := parquet.Write(&content, []row{{-719164, -719164 * 86400e6}}, options...); err != nil {
			t.Fatal(err)
		}
		return w.WriteFile(name, content.String())
	}
	write("mixed/a.parquet", "version=2.4.8")
	write("mixed/b.parquet", "version=3.5.1")
	write("mixed/c.parquet", "sql.parquet.row.metadata={}")
	write("mixed/d.parquet")
	w.Expect("admin", "SELECT concat(string(unix_date(day)), ' ', string(at)) FROM read_files('"+w.Landing+"/mixed') ORDER BY 1",
		"-719162 0001-01-01 00:00:00", "-719162 0001-01-01 00:00:00", "-719164 0000-12-30 00:00:00", "-719164 0000-12-30 00:00:00")
	refuses(t, w, "SELECT at FROM read_files('"+write("mars.parquet", "version=3.5.1", "legacyDateTime=", "timeZone=Mars/Olympus")+"')", "unknown time zone")
}

func TestAClusteredTableKeepsTheProtocolsRules(t *testing.T) {
	t.Parallel()
	w := withLanding(t)
	w.Run("admin", `CREATE TABLE t (x INT, id BIGINT, home STRUCT<city: STRING, zip: INT>)
		TBLPROPERTIES (delta.columnMapping.mode = 'name', delta.dataSkippingNumIndexedCols = 0)`)
	dir := locationOf(w, "t")
	fields := latest(t, dir).Schema()
	id, home := fields[1].Physical, fields[2]
	commitAsAnother(t, dir,
		lakehouse.Action{Protocol: &lakehouse.Protocol{MinReaderVersion: 2, MinWriterVersion: 7,
			WriterFeatures: []string{"changeDataFeed", "columnMapping", "clustering", "domainMetadata"}}},
		lakehouse.Action{Domain: &lakehouse.Domain{Domain: "acme.notes", Configuration: "kept"}},
		lakehouse.Action{Domain: &lakehouse.Domain{Domain: "delta.clustering",
			Configuration: fmt.Sprintf(`{"clusteringColumns":[[%q],[%q,%q]]}`, id, home.Physical, home.Type.Fields[1].Physical)}})
	clusteredBy := func(table, want string) {
		t.Helper()
		if got := fmt.Sprint(latest(t, locationOf(w, table)).ClusteringNames()); got != want {
			t.Errorf("%s is clustered by %s, want %s", table, got, want)
		}
	}

	w.Run("admin", "INSERT INTO t VALUES (1, 2, named_struct('city', 'Ulm', 'zip', 3))")
	bounds := lakehouse.ParseStats(latest(t, dir).Files()[0].Stats).MinValues
	if want := fmt.Sprint(map[string]any{id: 2, home.Physical: map[string]int{home.Type.Fields[1].Physical: 3}}); fmt.Sprint(bounds) != want {
		t.Errorf("got the bounds %v, want those of the clustering columns: %s", bounds, want)
	}
	for _, column := range []string{"id", "home", "home.zip"} {
		refuses(t, w, "ALTER TABLE t DROP COLUMN "+column, "clustered by")
	}
	refuses(t, w, "CREATE OR REPLACE TABLE t (k INT, p STRING) PARTITIONED BY (p)", "cannot be partitioned")
	w.Run("admin", "ALTER TABLE t DROP COLUMN x; ALTER TABLE t RENAME COLUMN id TO key; CREATE TABLE copy CLONE t")
	clusteredBy("copy", "[[key] [home zip]]")

	version := latest(t, dir).Version()
	w.Run("admin", "CREATE OR REPLACE TABLE t (key BIGINT)")
	if got := latest(t, dir).Domain("delta.clustering"); got != `{"clusteringColumns":[]}` {
		t.Errorf("a replacement has the clustering %s", got)
	}
	w.Run("admin", fmt.Sprint("RESTORE TABLE t TO VERSION AS OF ", version))
	clusteredBy("t", "[[key] [home zip]]")
	if got := latest(t, dir).Domain("acme.notes"); got != "kept" {
		t.Errorf("another application's domain became %q", got)
	}
}

func TestTheValuesOfDeltaPropertiesAreChecked(t *testing.T) {
	t.Parallel()
	w := withLanding(t)
	w.Run("admin", "CREATE TABLE t (a INT, b STRUCT<`c d`: INT>, p INT, ok BOOLEAN) PARTITIONED BY (p) TBLPROPERTIES (delta.columnMapping.mode = 'name')")
	for property, values := range map[string][]string{
		"appendOnly": {"yes"}, "checkpointPolicy": {"v3", "V2"}, "dataSkippingNumIndexedCols": {"-2", "all"}, "isolationLevel": {"Snapshot"},
		"dataSkippingStatsColumns": {"nowhere", "p", "ok", "a,,b", "a,A", "b.x"}, "targetFileSize": {"big", "0"}, "randomPrefixLength": {"0"},
		"parquet.compression.codec": {"zip"}, "setTransactionRetentionDuration": {"1 month"}, "autoOptimize.autoCompact": {"2"},
		"minReaderVersion": {"9", "x"}, "checkpointInterval": {"4294967296"},
	} {
		for _, value := range values {
			refuses(t, w, fmt.Sprintf("ALTER TABLE t SET TBLPROPERTIES ('delta.%s' = '%s')", property, value), "property delta."+property)
		}
	}

	w.Run("admin", "ALTER TABLE t SET TBLPROPERTIES (delta.dataSkippingStatsColumns = 'a, b.`c d`'); ALTER TABLE t RENAME COLUMN b TO e; ALTER TABLE t DROP COLUMN a")
	dir := locationOf(w, "t")
	m := *latest(t, dir).Metadata()
	if got := m.Configuration["delta.dataSkippingStatsColumns"]; got != "e.`c d`" {
		t.Errorf("the columns for statistics became %s", got)
	}

	m.Configuration["delta.appendOnly"] = "yes"
	commitAsAnother(t, dir, lakehouse.Action{Metadata: &m})
	w.Expect("admin", "SELECT count(*) FROM t", "0")
	refuses(t, w, "INSERT INTO t (p) VALUES (1)", "delta.appendOnly is neither true nor false")
	w.Run("admin", "ALTER TABLE t SET TBLPROPERTIES (delta.appendOnly = true); INSERT INTO t (p) VALUES (1)")
}

package lakehouse_test

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/govd/govd/lakehouse"
)

func TestUnknownFeaturesAreRefusedByName(t *testing.T) {
	f := newFixture(t)
	f.write(commitName(1), `{"protocol":{"minReaderVersion":1,"minWriterVersion":7,"writerFeatures":["icebergCompatV2"]}}`)
	_, err := f.Commit(t.Context(), f.fresh(), lakehouse.Commit{})
	failsWith(t, err, `write to this table: it does not support the table feature "icebergCompatV2"`)
	_, err = f.Vacuum(t.Context(), 0)
	failsWith(t, err, "icebergCompatV2")
	f.write(commitName(2), `{"protocol":{"minReaderVersion":3,"minWriterVersion":7,"readerFeatures":["catalogManaged"],"writerFeatures":["catalogManaged"]}}`)
	_, err = f.Latest(t.Context())
	failsWith(t, err, `read this table: it does not support the table feature "catalogManaged"`)
}

func TestDamageIsNamed(t *testing.T) {
	f := newFixture(t)
	must(t, f.Checkpoint(t.Context(), f.commit(lakehouse.Commit{Adds: f.file("a", 0)}), nil))
	f.commit(lakehouse.Commit{Adds: append(f.file("b", 0), f.file("c", 0)...)})
	f.commit(lakehouse.Commit{})
	open := func() error { _, err := lakehouse.OpenFolder(f.dir).Latest(t.Context()); return err }
	for _, name := range []string{commitName(2), strings.Replace(commitName(1), "json", "checkpoint.parquet", 1)} {
		whole := string(get(os.ReadFile(filepath.Join(f.dir, name))))
		for size := 1; size < len(whole)-1; size += 1 + len(whole)/1000*50 {
			f.write(name, whole[:size])
			failsWith(t, open(), name)
		}
		f.write(name, whole)
	}
	must(t, open())
	must(t, os.Remove(filepath.Join(f.dir, commitName(2))))
	failsWith(t, open(), commitName(2))
}

func TestAWrongCheckpointHintDoesNoHarm(t *testing.T) {
	f := newFixture(t)
	f.commit(lakehouse.Commit{Adds: f.file("a", 0)})
	f.write(strings.Replace(commitName(1), "json", "checkpoint.0000000001.0000000002.parquet", 1), "half of a checkpoint")
	for _, hint := range []string{`{"version":1}`, `{"version":99}`, `{"version":-4}`, `{"vers`} {
		f.write("_delta_log/_last_checkpoint", hint)
		equal(t, paths(f.fresh()), "[a]")
	}
}

func TestRefreshReadsOnlyWhatIsNew(t *testing.T) {
	f := newFixture(t)
	other := fixture{TB: t, Table: lakehouse.OpenFolder(f.dir), dir: f.dir}
	other.commit(lakehouse.Commit{Adds: f.file("a", 0)})
	f.faults.FailAt(0, 0)
	equal(t, []any{paths(get(f.Latest(t.Context()))), f.faults.Calls()}, "[[a] 3]")

	other.commit(lakehouse.Commit{Adds: f.file("b", 0)})
	must(t, other.Checkpoint(t.Context(), other.commit(lakehouse.Commit{Adds: f.file("c", 0)}), nil))
	must(t, other.DropLogBefore(t.Context(), 3))
	equal(t, paths(get(f.Latest(t.Context()))), "[a b c]")
	_, err := f.At(t.Context(), 2)
	is(t, err, lakehouse.ErrVersionGone)
}

func TestCheckpointsAndCleanup(t *testing.T) {
	f := newFixture(t, "delta.checkpointInterval", "2")
	for i := range 5 {
		f.commit(lakehouse.Commit{Adds: f.file(fmt.Sprint(i), 0), Txns: []lakehouse.Txn{{AppID: "app", Version: int64(i)}}})
	}
	must(t, f.CleanLog(t.Context()))
	equal(t, f.onDisk("_delta_log"), "[00.json 01.json 02.checkpoint.parquet 02.json 03.json 04.checkpoint.parquet 04.json 05.json _last_checkpoint]")
	old := time.Now().AddDate(0, 0, -31)
	for version := range 4 {
		must(t, os.Chtimes(filepath.Join(f.dir, commitName(version)), old, old))
	}
	must(t, f.CleanLog(t.Context()))
	equal(t, f.onDisk("_delta_log"), "[02.checkpoint.parquet 02.json 03.json 04.checkpoint.parquet 04.json 05.json _last_checkpoint]")
	equal(t, fmt.Sprint(get(f.At(t.Context(), 2)).Txn("app")), "1 true")
	history := get(f.History(t.Context()))
	equal(t, get(history.VersionAt(t.Context(), old.Add(time.Hour))), "3")
	_, err := history.VersionAt(t.Context(), old.Add(-time.Hour))
	is(t, err, lakehouse.ErrVersionGone)
	failsWith(t, f.DropLogBefore(t.Context(), 3), "no checkpoint")
}

func TestAValueCanBeClearedFromTheLog(t *testing.T) {
	f := newFixture(t)
	s := f.commit(lakehouse.Commit{Adds: append(f.file("secret", 0), append(f.file("other", 0), f.file("kept", 7770)...)...)})
	f.commit(lakehouse.Commit{Removes: s.Files()[:2]})
	f.write("_delta_log/00000000000000000001.crc", "secret")
	f.write("_delta_log/.00000000000000000001.json.crc", "")
	f.commit(lakehouse.Commit{Adds: []*lakehouse.Add{{Path: "kept"}}, Rearranges: true})
	must(t, f.Checkpoint(t.Context(), f.fresh(), nil))
	must(t, f.Checkpoint(t.Context(), f.fresh(), func(r *lakehouse.Remove) bool { return r.Path == "secret" }))
	must(t, f.DropLogBefore(t.Context(), 3))
	equal(t, f.onDisk("_delta_log"), "[03.checkpoint.parquet 03.json _last_checkpoint]")
	var left []string
	for _, named := range get(f.Inventory(t.Context())) {
		left = append(left, fmt.Sprint(named.Name, named.Live, named.Add != nil && named.Add.Stats != ""))
	}
	equal(t, left, "[kept[{3 3}] false other[] false]")
}

func TestPathsStayInTheTable(t *testing.T) {
	table := lakehouse.OpenFolder("/data/t")
	for uri, want := range map[string]string{
		"x=a%2520b/f": "x=a%20b/f", "ts=2020%3A01/f": "ts=2020:01/f", "./f": "f", "/data/t/f": "f", "file:/data/t/a%20b": "a b", "file:///data/t/f": "f",
		"../u/f": "", "a/%2E%2E/%2E%2E/f": "", "/data/tt/f": "", "/data/t/../u/f": "", "file:///data/u/f": "", "file://host/data/t/f": "", "s3://bucket/data/t/f": "",
	} {
		if got, err := table.FileName(uri); got != want || (err == nil) != (want != "") {
			t.Errorf("FileName(%q) = %q, %v; want %q", uri, got, err, want)
		}
	}
}

func TestVacuum(t *testing.T) {
	f := newFixture(t, "delta.checkpointInterval", "1", "delta.deletedFileRetentionDuration", "interval 0 hours")
	const vector = "ab/deletion_vector_d2c639aa-8816-431a-aaf6-d3fe2512ff61.bin"
	written, awaited := lakehouse.NewFileName(false), lakehouse.NewFileName(false)
	old := time.Now().Add(-30 * time.Minute)
	for _, name := range []string{"x=a b/live", "x=c%3A/dead", vector, "orphan", "_change_data/c", "_hidden/f", "inner/_delta_log/f", "inner/f", written, awaited} {
		f.write(name, "")
		must(t, os.Chtimes(filepath.Join(f.dir, name), old, old))
	}
	s := f.commit(lakehouse.Commit{Adds: []*lakehouse.Add{
		{Path: "x=a%20b/live", DeletionVector: &lakehouse.DeletionVector{StorageType: "u", PathOrInlineDV: "ab^-aqEH.-t@S}K{vb[*k^"}},
		{Path: "x=c%253A/dead"}, {Path: written}, {Path: "../outside"},
	}})
	_, err := f.Vacuum(t.Context(), 0)
	failsWith(t, err, "outside the table's folder")
	f.commit(lakehouse.Commit{Removes: s.Files()[1:], ChangeFiles: []*lakehouse.ChangeFile{{Path: "_change_data/c"}}})
	f.Forget()
	equal(t, len(get(f.Vacuum(t.Context(), time.Hour))), "0")
	equal(t, get(f.Vacuum(t.Context(), time.Minute))[0].Name, "orphan")
	equal(t, len(get(f.Vacuum(t.Context(), 0))), "3")
	equal(t, f.onDisk(""), fmt.Sprint([]string{"_hidden/f", vector, "inner/_delta_log/f", "inner/f", awaited, "x=a b/live"}))
	if _, err := os.Stat(filepath.Join(f.dir, "x=c%3A")); err == nil {
		t.Error("an empty partition folder is left")
	}
}

func TestVacuumDoesNotGuessBehindLinks(t *testing.T) {
	f := newFixture(t)
	f.write("real/f", "")
	must(t, os.Symlink("real", filepath.Join(f.dir, "link")))
	f.commit(lakehouse.Commit{Adds: []*lakehouse.Add{{Path: "link/f"}}})
	_, err := f.Vacuum(t.Context(), 0)
	failsWith(t, err, "through the link")
}

func TestSkippingNeverDropsAFileThatMayMatch(t *testing.T) {
	money := lakehouse.Field{Name: "m", Type: lakehouse.Type{Name: "decimal", Precision: 30, Scale: 2}}
	s := get(lakehouse.Define(nil, lakehouse.Definition{PartitionColumns: []string{"p", "q"}, Schema: []lakehouse.Field{
		field("n", "long"), field("s", "string"), field("t", "timestamp"), field("f", "double"), field("z", "long"), field("u", "long"), money, field("p", "date"), field("q", "string"),
	}}))
	file := &lakehouse.Add{PartitionValues: map[string]string{"p": "2024-02-01", "q": ""}, Stats: `{"numRecords":3,"nullCount":{"n":0,"z":3},
		"minValues":{"n":9007199254740993,"s":"b","t":"2024-01-01T01:00:00.000+01:00","f":1,"m":1.2345678901234568e19},
		"maxValues":{"n":9007199254740995,"s":"dd\ufffd","t":"2024-01-01T00:00:01.000Z","f":2,"m":1.2345678901234568e19}}`}
	for _, line := range []string{
		"n,in,9007199254740993,keep", "n,in,9007199254740992,skip", "n,>,9007199254740995,skip", "n,>=,9007199254740995,keep", "n,<,9007199254740993,skip", "n,<=,9007199254740993,keep",
		"n,is null,,skip", "z,is null,,keep", "z,is not null,,skip", "z,in,1,skip", "u,in,1,keep", "u,is null,,keep", "n,in,junk,keep",
		"s,in,a,skip", "s,in,dd😀,keep", "s,>,ddz,keep", "s,in,de,skip", "f,>,5,keep", "m,in,12345678901234567890.12,keep",
		"t,in,2024-01-01 00:00:01.0009,keep", "t,>,2024-01-01 00:00:02,skip", "t,<,2024-01-01 00:30:00,keep",
		"p,in,2024-02-01,keep", "p,<,2024-02-01,skip", "p,is null,,skip", "q,is null,,keep", "q,in,x,skip",
	} {
		c := strings.Split(line, ",")
		if s.Matcher([]lakehouse.Condition{{Column: c[0], Op: c[1], Values: c[2:3]}})(file) != (c[3] == "keep") {
			t.Errorf("wrong for %s", line)
		}
	}
}

func TestALogThatWasReplacedByOneOfTheSameSizeAndTimeIsNoticed(t *testing.T) {
	f := newFixture(t)
	stale := get(f.Latest(t.Context()))
	name := filepath.Join(f.Store().Location(), commitName(0))
	content, written := string(get(os.ReadFile(name))), get(os.Stat(name)).ModTime()
	replace := func(content string) {
		must(t, os.WriteFile(name+".new", []byte(content), 0o600))
		must(t, os.Chtimes(name+".new", written, written))
		must(t, os.Rename(name+".new", name))
	}
	other := strings.Repeat("0", len(stale.Metadata().ID))
	replace(strings.Replace(content, stale.Metadata().ID, other, 1))
	equal(t, get(f.Latest(t.Context())).Metadata().ID, other)
	_, err := f.Commit(t.Context(), stale, lakehouse.Commit{Operation: "WRITE"})
	is(t, err, lakehouse.ErrConflict)
	// A new stamp alone fails no commit.
	replace(content)
	_, err = f.Commit(t.Context(), stale, lakehouse.Commit{Operation: "WRITE"})
	must(t, err)
}

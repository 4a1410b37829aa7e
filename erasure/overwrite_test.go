package erasure_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/testenv"
	"github.com/govd/govd/lakehouse"
)

// overwriteCommit does what a writer without conditional puts can: it replaces a version with its own commit.
func (s site) overwriteCommit(table string, version int64, actions string) {
	s.T.Helper()
	name := filepath.Join(s.location(table), "_delta_log", fmt.Sprintf("%020d.json", version))
	s.Must(os.WriteFile(name, []byte(`{"commitInfo":{"operation":"WRITE","engineInfo":"another engine"}}`+"\n"+actions), 0o600))
}

func (s site) latest(table string) *lakehouse.Snapshot {
	s.T.Helper()
	snapshot, err := lakehouse.OpenFolder(s.location(table)).Latest(s.T.Context())
	s.Must(err)
	return snapshot
}

func (s site) recheck() {
	s.T.Helper()
	s.Must(second(s.Erasure.Recheck(s.T.Context(), s.Caller("admin"))))
	s.work()
}

// Bo's values are in no file's bounds, so erasing him leaves the log uncut, with no checkpoint that would outweigh a commit.
func (s site) customersAndVisits(mode string) site {
	s.table("c", customers, household)
	s.SQL(`CREATE TABLE s.visits (customer INT, day STRING, note STRING, FOREIGN KEY (customer) REFERENCES s.c (id) ON ERASE DELETE)
		PARTITIONED BY (day) TBLPROPERTIES (` + history(mode) + `);
		INSERT INTO s.visits VALUES (2, 'mon', 'bos-visit'), (1, 'mon', 'a'), (3, 'mon', 'c'), (1, 'tue', 'd')`)
	return s
}

const overwrites = `SELECT objects[0], request_params['operation'], request_params['redone'] FROM system.access.audit
	WHERE action_name = 'commitOverwritten'`

func TestAnErasureWhoseCommitWasOverwrittenIsMadeAgain(t *testing.T) {
	everyMode(t, func(t *testing.T, mode string) {
		s := newSite(t).customersAndVisits(mode)
		version := s.latest("s.visits").Version() + 1
		s.erase(bo)
		s.overwriteCommit("s.visits", version, "")
		s.recheck()
		s.ExpectRows("SELECT * FROM s.visits ORDER BY note", "1 | mon | a", "3 | mon | c", "1 | tue | d")
		s.clean("bos-visit")
		s.recheck()
		s.ExpectRows(overwrites, "main.s.visits | ERASE | true")
		const read = `import sys, deltalake
print(deltalake.DeltaTable(sys.argv[1]).to_pyarrow_table(filters=[("customer", "=", 1)]).num_rows, end="")`
		if got := testenv.RunPython(t, read, s.location("s.visits")); got != "2" {
			t.Errorf("deltalake reads %s rows", got)
		}
	})
}

// The other engine's commit is a compaction, so the person's rows are back in a file of its own.
func TestRowsThatAnOverwritingCommitMovedAreErasedAgain(t *testing.T) {
	s := newSite(t).customersAndVisits("vacuum")
	before, actions, moved := s.latest("s.visits"), "", map[string][]byte{}
	for i, f := range before.Files() {
		content, err := os.ReadFile(filepath.Join(s.location("s.visits"), f.Path))
		s.Must(err)
		name := fmt.Sprintf("compacted-%d.parquet", i)
		actions += fmt.Sprintf(`{"remove":{"path":%q,"dataChange":false}}`+"\n"+
			`{"add":{"path":%q,"partitionValues":{"day":%q},"size":%d,"modificationTime":1,"dataChange":false}}`+"\n",
			f.Path, name, f.PartitionValues["day"], f.Size)
		moved[name] = content
	}
	s.erase(bo)
	for name, content := range moved {
		s.Must(os.WriteFile(filepath.Join(s.location("s.visits"), name), content, 0o600))
	}
	s.overwriteCommit("s.visits", before.Version()+1, actions)
	s.recheck()
	s.ExpectRows("SELECT * FROM s.visits ORDER BY note", "1 | mon | a", "3 | mon | c", "1 | tue | d")
	s.clean("bos-visit")
	s.ExpectRows(overwrites, "main.s.visits | ERASE | false")
}

func TestAnOverwrittenInsertIsReported(t *testing.T) {
	s := newSite(t).customersAndVisits("vacuum")
	s.recheck()
	s.ExpectRows(overwrites)
	folder := s.location("s.visits")
	s.overwriteCommit("s.visits", s.latest("s.visits").Version(), "")
	s.Must(s.DB.Update(t.Context(), func(tx *metastore.Tx) error {
		return second(tx.Exec(t.Context(), "UPDATE recent_commits SET due = 0, made = 0"))
	}))
	// While the table cannot be read, even old commits stay on record.
	s.Must(errors.Join(os.Rename(folder, folder+".away"), os.WriteFile(folder, nil, 0o600)))
	if s.Erasure.WatchCommits(t.Context()) == nil {
		t.Error("a table that cannot be read was not reported")
	}
	s.Must(errors.Join(os.Remove(folder), os.Rename(folder+".away", folder)))
	s.Must(s.Erasure.WatchCommits(t.Context()))
	s.ExpectRows(overwrites, "main.s.visits | WRITE | NULL")
	var watched int
	if s.Must(s.DB.QueryRowContext(t.Context(), "SELECT count(*) FROM recent_commits").Scan(&watched)); watched > 0 {
		t.Errorf("%d old commits are still watched", watched)
	}
}

// Later commits, and with a short interval a checkpoint, were built on the lost one before its loss was noticed.
func TestReadsFollowTheLogOnceACommitIsOverwritten(t *testing.T) {
	for _, interval := range []string{"100", "2"} {
		s := newSite(t)
		s.SQL(`CREATE TABLE s.t TBLPROPERTIES ('delta.checkpointInterval' = '` + interval + `') AS SELECT 'first' AS v;
			CREATE TABLE s.theirs AS SELECT 'theirs' AS v; INSERT INTO s.t VALUES ('lost'); INSERT INTO s.t VALUES ('later')`)
		s.ExpectRows("SELECT count(*) FROM s.t WHERE v = 'lost'", "1")
		content, err := os.ReadFile(filepath.Join(s.location("s.theirs"), s.latest("s.theirs").Files()[0].Path))
		s.Must(err)
		s.Must(os.WriteFile(filepath.Join(s.location("s.t"), "theirs.parquet"), content, 0o600))
		s.overwriteCommit("s.t", 1, fmt.Sprintf(
			`{"add":{"path":"theirs.parquet","partitionValues":{},"size":%d,"modificationTime":1,"dataChange":true}}`+"\n", len(content)))
		s.recheck()
		s.ExpectRows("SELECT v FROM s.t ORDER BY v", "first", "later", "theirs")
		s.SQL("INSERT INTO s.t VALUES ('lost'); INSERT INTO s.t VALUES ('new')")
		const read = `import sys, deltalake
print(*sorted(deltalake.DeltaTable(sys.argv[1]).to_pyarrow_table()["v"].to_pylist()), end="")`
		if got := testenv.RunPython(t, read, s.location("s.t")); got != "first later lost new theirs" {
			t.Errorf("with a checkpoint every %s versions, deltalake reads %s", interval, got)
		}
	}
}

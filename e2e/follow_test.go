package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/govd/govd/internal/testenv"
)

// outsideJob appends with deltalake. "replay" adds a column of phone numbers, and writes Bo again.
const outsideJob = `import sys, deltalake, pyarrow as pa
def append(ids, emails, **more):
    table = pa.table({"id": ids, "email": emails, **more})
    deltalake.write_deltalake(sys.argv[1], table, mode="append", schema_mode="merge")
if sys.argv[2] == "first":
    append([1, 2], ["ana@example.org", "bo.lund@example.org"])
else:
    append([3], ["cy@example.org"])
    append([4], ["di@example.org"], c7=["n/a"])
    append([2, 5], [" Bo.Lund@Example.org", "ed@example.org"], c7=["+44 20 7946 0952", "+44 20 7946 0955"])
    append([6], ["fi@example.org"], c7=["+44 20 7946 0956"])`

func TestALakeStaysGovernedWhileAnotherEngineWritesIt(t *testing.T) {
	t.Parallel()
	lake := t.TempDir()
	testenv.RunPython(t, outsideJob, lake+"/people", "first")
	s := newSite(t)
	s.admin("CREATE EXTERNAL LOCATION lake URL '" + lake + "'; SYNC SCHEMA default FROM '" + lake + `';
		ALTER TABLE people ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email');
		CREATE USER ana; GRANT USAGE, SELECT ON CATALOG main TO ana; CREATE FUNCTION hide(v STRING) RETURN '***';
		CREATE POLICY personal ON CATALOG main COLUMN MASK hide TO users EXCEPT admin FOR TABLES MATCH COLUMNS has_tag('pii') AS p ON COLUMN p`)
	s.govd("erase", "--dir", s.dir, "--wait", "--id", "email=bo.lund@example.org")
	s.serve()
	ana, admin := s.token("ana"), s.token("admin")

	done := make(chan struct{})
	go func() {
		defer close(done)
		testenv.RunPython(t, outsideJob, lake+"/people", "replay")
	}()
	for writing := true; writing; {
		select {
		case <-done:
			writing = false
		default:
		}
		// A read that is under way as the tag is set may be refused, but shows nothing.
		if a := s.sql(ana, "SELECT * FROM people"); strings.Contains(a.body, "7946") {
			t.Fatal(a.body)
		}
	}
	s.rows(ana, "SELECT c7 FROM people WHERE id = 6", `[["***"]]`)
	replayed := time.Now()
	await(t, "the second erasure", func() bool {
		return s.sql(admin, "SELECT count(*) FROM system.privacy.requests WHERE outcome = 'erased'").field("rows") == "[[2]]"
	})
	t.Log("erased again after", time.Since(replayed).Round(time.Second))
	s.rows(admin, "SELECT id FROM people ORDER BY id", "[[1],[3],[4],[5],[6]]")
	s.expectNoResidue(lake, "Bo.Lund@Example.org", "+44 20 7946 0952")
}

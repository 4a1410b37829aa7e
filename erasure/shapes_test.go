package erasure_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/testenv"
)

// deltalakeShapes are the functions of testdata/shapes.py that write a table.
var deltalakeShapes = strings.Fields(`statistics predicate deleted_before usual_recipe commit_note checkpoint
	checkpoint_with_parsed_statistics sidecar compacted_log checksum_file partition_value partition_value_with_spaces
	shared_partition empty_folder change_files optimized append_only under_deletion_vector beside_deletion_vector
	orphans page_index unused_dictionary_entry footer`)

const govdRows = `INSERT INTO s.t VALUES (4, 'p4@example.org', 'Elm Road 4', 'r0');
	INSERT INTO s.t VALUES (2, 'p2@example.org', 'Elm Road 2', 'r0'), (1, '` + zoe + `', '` + zoeStreet + `', 'r1'), (3, 'p3@example.org', 'Elm Road 3', 'r1');`

// govdShapes are how a table is created, and what is then done to it.
var govdShapes = map[string][2]string{
	"govd_history":    {"", "UPDATE s.t SET region = 'r9' WHERE id < 3; DELETE FROM s.t WHERE id = 3; OPTIMIZE s.t; RESTORE s.t TO VERSION AS OF 2"},
	"govd_checkpoint": {"TBLPROPERTIES ('delta.checkpointInterval' = '2')", "INSERT INTO s.t VALUES (5, 'p5@example.org', 'Elm Road 5', 'r1')"},
	"govd_partition":  {"PARTITIONED BY (street)", "UPDATE s.t SET region = 'r9'"},
	"govd_dropped_column": {"TBLPROPERTIES ('delta.columnMapping.mode' = 'name')", `ALTER TABLE s.t ADD COLUMN old STRING; UPDATE s.t SET old = email;
		ALTER TABLE s.t ALTER COLUMN old SET TAGS ('subject' = 'email'); UPDATE s.t SET email = NULL WHERE id = 1; ALTER TABLE s.t DROP COLUMN old`},
}

// historyIsLost lists the shapes for which `keep` falls back, and says so first.
var historyIsLost = []string{"partition_value", "partition_value_with_spaces", "empty_folder", "govd_partition"}

func loadShapes(t testing.TB) {
	t.Helper()
	program, err := os.ReadFile("testdata/shapes.py")
	if err != nil {
		t.Fatal(err)
	}
	testenv.Peer(t, string(program), zoe, zoeStreet)
}

// others gives everyone else's rows, or nil if they cannot be read.
func (s site) others(from, more string) []string {
	result, err := s.Try("admin", "SELECT id, email, street, region"+more+" FROM "+from+" WHERE id <> 1 OR id IS NULL")
	if err != nil {
		return nil
	}
	lines := result.Lines()
	slices.Sort(lines)
	return lines
}

// peerRows is others by deltalake.
func (s site) peerRows(call, path string) string {
	s.T.Helper()
	return testenv.Peer(s.T, "try:\n print('\\n'.join("+call+"))\nexcept Exception as e:\n print('unreadable', e)", path)
}

func (s site) version(table string) (v int64) {
	s.T.Helper()
	_, _ = fmt.Sscan(s.SQL("DESCRIBE HISTORY " + table + " LIMIT 1")[0], &v)
	return v
}

func TestEveryShapeLosesThePersonAndNobodyElse(t *testing.T) {
	loadShapes(t)
	everyMode(t, func(t *testing.T, mode string) {
		for i, shape := range deltalakeShapes {
			// The default removes old files as vacuum does, so a short run gives that mode every third shape.
			if mode == "vacuum" && i%3 != 0 && os.Getenv("GOVD_TEST_EXHAUSTIVE") == "" {
				continue
			}
			t.Run(shape, func(t *testing.T) {
				s := newSite(t)
				path := filepath.Join(s.Landing, "t")
				testenv.Peer(t, shape+"(args[0])", path)
				s.SQL("CREATE TABLE s.t LOCATION '" + path + "'")
				s.eraseFromShape(shape, mode)
			})
		}
		for shape, steps := range govdShapes {
			t.Run(shape, func(t *testing.T) {
				s := newSite(t)
				s.SQL("CREATE TABLE s.t (id BIGINT, email STRING, street STRING, region STRING) " + steps[0] + ";" + govdRows + steps[1])
				s.eraseFromShape(shape, mode)
			})
		}
	})
}

// keptByStandIns checks s.t after Zoë's erasure, and after all that should leave its past as it is.
func (s site) keptByStandIns(done report.Table, past past, stored map[string][32]byte) {
	s.T.Helper()
	path := s.location("s.t")
	if done.Mode != standIns || len(done.VersionsLost)+len(done.ChangesLost) > 0 {
		s.T.Errorf("history was lost: %s", show(done))
	}
	s.notOverwritten(path, stored)
	s.still(past)

	s.SQL("VACUUM s.t")
	testenv.Peer(s.T, "try:\n DeltaTable(args[0]).vacuum(dry_run=False, full=True)\nexcept Exception as e:\n assert 'feature' in str(e).lower(), e", path)
	s.still(past)

	// The next person is in the stand-ins, and often in the cleaned commits' statistics.
	past = s.past("s.t", "id <> 2")
	s.erase("p2@example.org")
	s.clean("p2@example.org")
	s.still(past)

	for _, v := range past.readable[:min(4, len(past.readable))] {
		old := fmt.Sprint("s.t VERSION AS OF ", v)
		want := s.rows("SELECT * FROM " + old)
		if got := s.rows(fmt.Sprintf("CREATE TABLE s.clone%d CLONE %s; SELECT * FROM s.clone%[1]d", v, old)); got != want {
			s.T.Errorf("a clone of version %d has\n%s\nwant\n%s", v, got, want)
		}
		if slices.Contains(s.SQL("SHOW TBLPROPERTIES s.t"), "delta.appendOnly | true") {
			continue
		}
		if got := s.rows("RESTORE s.t TO" + strings.TrimPrefix(old, "s.t") + "; SELECT * FROM s.t"); got != want {
			s.T.Errorf("restored, version %d has\n%s\nwant\n%s", v, got, want)
		}
		if got, want := s.peerRows("read(args[0])", path), strings.Join(s.others("s.t", ""), "\n"); got != want {
			s.T.Errorf("restored, version %d has for deltalake\n%s\nwant\n%s", v, got, want)
		}
	}
	if found := testenv.Residue(s.T, filepath.Join(path, "_delta_log"), "_govd/"); found != "" {
		s.T.Errorf("the log names a stand-in: %s", found)
	}
}

func (s site) eraseFromShape(shape, mode string) {
	t, path := s.T, s.location("s.t")
	s.SQL(`ALTER TABLE s.t ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email');
		ALTER TABLE s.t ALTER COLUMN street SET TAGS ('pii' = 'address'); ALTER TABLE s.t SET TBLPROPERTIES (` + history(mode) + ")")
	values := []string{zoe, zoeStreet}
	s.holds(zoe)
	latest := s.version("s.t")
	var before [][]string
	var peerBefore []string
	for v := range latest + 1 {
		before = append(before, s.others(fmt.Sprint("s.t VERSION AS OF ", v), ""))
		peerBefore = append(peerBefore, s.peerRows(fmt.Sprintf("read(args[0], %d)", v), path))
	}
	feedOf := fmt.Sprintf("table_changes('s.t', 0, %d)", latest)
	feed, peerFeed := s.others(feedOf, ", _change_type, _commit_version"), s.peerRows("feed(args[0])", path)
	rows := strings.Join(before[latest], "\n")
	if rows == "" || peerBefore[latest] != rows {
		t.Fatalf("to begin with, govd reads\n%s\nand deltalake\n%s", rows, peerBefore[latest])
	}

	past, stored := s.past("s.t", "id <> 1 OR id IS NULL"), s.digests(path)
	plan := s.plan(zoe)
	if len(plan.Tables) != 1 || len(plan.Obstacles) > 0 {
		t.Fatalf("the plan: %s", show(plan))
	}
	planned, done := plan.Tables[0], s.erase(zoe).Tables[0]
	s.clean(values...)
	if got := strings.Join(s.others("s.t", ""), "\n"); got != rows || s.peerRows("read(args[0])", path) != rows {
		t.Errorf("govd reads\n%s\ndeltalake\n%s\nwant\n%s", got, s.peerRows("read(args[0])", path), rows)
	}
	if kept := mode == "keep" && !slices.Contains(historyIsLost, shape); kept != (planned.Mode == "keep") || done.Mode != planned.Mode {
		t.Errorf("planned %s\ndone %s", show(planned), show(done))
	}

	if mode == standIns {
		s.keptByStandIns(done, past, stored)
		return
	}

	var lost, named []int64
	for v := range latest + 1 {
		after := s.others(fmt.Sprint("s.t VERSION AS OF ", v), "")
		_, err := s.Try("admin", fmt.Sprint("SELECT max(email) FROM s.t VERSION AS OF ", v))
		if before[v] != nil && err != nil {
			lost = append(lost, v)
		} else if !slices.Equal(after, before[v]) {
			t.Errorf("version %d has %q, and had %q", v, after, before[v])
		} else if got := s.peerRows(fmt.Sprintf("read(args[0], %d)", v), path); err == nil && got != peerBefore[v] && !strings.HasPrefix(peerBefore[v], "unreadable") {
			t.Errorf("for deltalake, version %d has\n%s\nand had\n%s", v, got, peerBefore[v])
		}
		for _, span := range planned.VersionsLost {
			if span.From <= v && v <= span.Through && (before[v] != nil || err == nil) {
				named = append(named, v)
			}
		}
	}
	if !slices.Equal(lost, named) || planned.Mode == "keep" && lost != nil {
		t.Errorf("the versions %v are lost; the plan said %s", lost, show(planned))
	}
	if planned.Mode == "keep" && feed != nil {
		if got := s.others(feedOf, ", _change_type, _commit_version"); !slices.Equal(got, feed) {
			t.Errorf("the feed has %q, and had %q", got, feed)
		}
		if got := s.peerRows("feed(args[0])", path); got != peerFeed && !strings.HasPrefix(peerFeed, "unreadable") {
			t.Errorf("for deltalake, the feed has\n%s\nand had\n%s", got, peerFeed)
		}
	}

	if shape == "govd_dropped_column" || shape == "sidecar" {
		return // deltalake writes to no table with column mapping or v2 checkpoints
	}
	testenv.Peer(t, "write_deltalake(args[0], rows(999), mode='append')", path)
	s.ExpectRows("SELECT email FROM s.t WHERE id = 999", "p999@example.org")
	if shape == "append_only" {
		s.ExpectRows("SHOW TBLPROPERTIES s.t ('delta.appendOnly')", "delta.appendOnly | true")
	}
}

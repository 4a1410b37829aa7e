package audit

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/govd/govd/audit/internal/table"
	"github.com/govd/govd/internal/accesshistory"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/testenv"
	"github.com/govd/govd/lakehouse"
)

func expect(t *testing.T, what string, report Report, want string) {
	t.Helper()
	if got := fmt.Sprint(report.Problems); want == "" && got != "[]" || !strings.Contains(got, want) {
		t.Errorf("%s: %s, want %q", what, got, want)
	}
}

func threeBatches(t *testing.T) fixture {
	f := open(t, t.TempDir())
	for range 3 {
		f.batch(5, accesshistory.Change{Relation: accesshistory.Grant, Detail: "SELECT"})
	}
	return f
}

func TestTamperingIsLocated(t *testing.T) {
	f := threeBatches(t)
	cases := map[string]string{
		"optimize":            "",
		"shuffle":             "",
		"edit":                "[seq 7: the event does not match its hash: it was edited, moved or inserted]",
		"newer-format":        "seq 7 was altered, or was written by a newer govd",
		"edit-nested":         "[seq 6: the event does not match",
		"null-for-false":      "changes.removed has a null",
		"repeat-key":          "request_params.key has a null or a repeat",
		"edit-and-rehash":     "[seq 6 to 10: this batch is not what was signed",
		"delete":              "[seq 7: missing: deleted, or given another seq]",
		"delete-batch":        "[seq 6 to 10: missing",
		"delete-and-renumber": "[seq 6 to 8: no checkpoint signs this",
		"insert":              "[seq 7: more than one event has this seq: one was inserted]",
		"append":              "[seq 16: no checkpoint signs this",
		"reorder":             "[seq 7: the event does not match its hash: it was edited, moved or inserted seq 8: the event does not match",
		"redate":              "the date or statistics",
		"cut":                 "[seq 11 to 15: missing, though a checkpoint signed 15 events",
		"restore":             "[seq 11 to 15: missing, though a checkpoint signed 15 events",
	}
	var args []string
	for action := range cases {
		args = append(args, action, filepath.Join(f.copy(), "audit"))
	}
	testenv.RunPython(t, string(must(os.ReadFile("testdata/peer.py"))), args...)
	for i := 0; i < len(args); i += 2 {
		expect(t, args[i], must(Verify(f.ctx, args[i+1], f.PublicKey(), must(f.Checkpoint(f.ctx)))), cases[args[i]])
		if cases[args[i]] != "" {
			live := open(t, filepath.Dir(args[i+1]))
			for range 8 {
				live.batch(5)
			}
			_ = live.Compact(f.ctx)
			if len(must(live.Verify(f.ctx)).Problems) == 0 {
				t.Errorf("%s: later events and compaction covered it up", args[i])
			}
		}
	}
}

func TestTamperingWithTheDeltaLog(t *testing.T) {
	f := threeBatches(t)
	for _, c := range []struct{ file, old, new, want string }{
		{"2.json", `\"seq\":10`, `\"seq\":8`, "statistics"},
		{"2.json", `\"minValues\":{`, `\"minValues\":{\"user_identity\":{\"email\":\"zz\"},`, "statistics"},
		{"2.json", `\"nullCount\":{`, `\"nullCount\":{\"decision\":5,`, "statistics"},
		{"2.json", `\"numRecords\":5`, `\"numRecords\":0`, "statistics"},
		{"2.json", `.govd.parquet`, `.gone.parquet`, "seq 6 to 10: missing"},
		{"2.json", `"stats":`, `"deletionVector":{"storageType":"i","pathOrInlineDv":"x","sizeInBytes":1,"cardinality":1},"stats":`, "deletion vector"},
		{"0.json", `\"decision\"`, `\"verdict\"`, "schema"},
	} {
		dir := filepath.Join(f.copy(), "audit")
		path := filepath.Join(dir, "_delta_log", strings.Repeat("0", 19)+c.file)
		check(os.WriteFile(path, bytes.Replace(must(os.ReadFile(path)), []byte(c.old), []byte(c.new), 1), 0o600))
		expect(t, c.new, must(Verify(f.ctx, dir, f.PublicKey())), c.want)
	}
	expect(t, "wrong key", must(Verify(f.ctx, f.options.Location, open(t, t.TempDir()).PublicKey())), "another log's key")
}

func TestARolledBackStateFolder(t *testing.T) {
	f := threeBatches(t)
	old := open(t, f.copy())
	f.options.Checkpoints = t.TempDir()
	f.batch(5)
	check(f.Publish(f.ctx))
	checkpoint := must(f.Checkpoint(f.ctx))
	expect(t, "with no checkpoint", must(old.Verify(f.ctx)), "")
	expect(t, "shorter", must(old.Verify(f.ctx, checkpoint)), "seq 16 to 20: missing")
	old.batch(9)
	old.options.Checkpoints = f.options.Checkpoints
	expect(t, "grown again", must(old.Verify(f.ctx)), "not the events that the checkpoint of size 20 signed")
	if _, err := old.ProveExtension(f.ctx, checkpoint); !fault.Is(err, fault.Corrupt) {
		t.Errorf("proof of extension: %v", err)
	}
}

func TestCompaction(t *testing.T) {
	f := open(t, t.TempDir())
	for range 60 {
		f.batch(2)
		check(f.Compact(f.ctx))
	}
	f.intact(120)
	if n := len(table.Files(must(f.table.Latest(f.ctx)))); n > 12 {
		t.Errorf("%d files", n)
	}
}

// dated appends n events as of a day in January 2020.
func (f fixture) dated(day, n int, changes ...accesshistory.Change) {
	check(f.db.Update(f.ctx, func(tx *metastore.Tx) error {
		for _, c := range changes {
			accesshistory.Note(tx, c)
		}
		for i := range n {
			check(f.RecordIn(f.ctx, tx, sample(i)))
		}
		_, err := tx.Exec(f.ctx, "UPDATE audit_queue SET micros = ?", january(day).Add(time.Hour).UnixMicro())
		return err
	}))
	check(f.Flush(f.ctx))
}

func january(day int) time.Time { return time.Date(2020, 1, day, 0, 0, 0, 0, time.UTC) }

func TestRetention(t *testing.T) {
	f := open(t, t.TempDir())
	grant := func(to string, removed bool) accesshistory.Change {
		return accesshistory.Change{Relation: accesshistory.Grant, SubjectID: to, Removed: removed}
	}
	f.dated(1, 100, grant("a", false), grant("b", false))
	first := must(f.Checkpoint(f.ctx))
	f.dated(2, 100, grant("a", true))
	f.dated(3, 100, grant("c", false))
	f.dated(5, 100, grant("b", true))

	damaged := open(t, f.copy())
	check(os.Remove(filepath.Join(damaged.options.Location, table.Files(must(f.table.Latest(f.ctx)))[0].Path)))
	if err := damaged.retire(f.ctx, january(3)); !fault.Is(err, fault.Corrupt) {
		t.Errorf("retention of a damaged log: %v", err)
	}

	for _, day := range []int{2, 3, 3} {
		check(f.retire(f.ctx, january(day)))
	}
	events := f.intact(202, first)
	must(f.Prove(f.ctx, events[0].ID))
	must(f.ProveExtension(f.ctx, first))
	for day, want := range map[int]string{3: "b", 4: "bc", 6: "c"} {
		got := ""
		for _, c := range must(f.FactsAt(f.ctx, january(day))).Changes() {
			got += c.SubjectID
		}
		if got != want {
			t.Errorf("grants on day %d: %q, want %q", day, got, want)
		}
	}
	if _, err := f.FactsAt(f.ctx, january(2)); !fault.Is(err, fault.NotFound) {
		t.Errorf("facts from before retention: %v", err)
	}

	retired := filepath.Join(f.options.Location, "_retired", fmt.Sprintf("%020d", 200))
	check(os.WriteFile(retired+".hashes", make([]byte, 3200), 0o600))
	expect(t, "other hashes", must(f.Verify(f.ctx)), "seq 101 to 200: this batch is not what was signed")
	check(os.WriteFile(retired+".checkpoint", []byte(first), 0o600))
	expect(t, "a batch's checkpoint as the statement", must(f.Verify(f.ctx)), "not a statement of retention")
	check(os.Remove(retired + ".checkpoint"))
	expect(t, "no statement", must(f.Verify(f.ctx)), "seq 101 to 200: missing")
}

func TestVerifyTables(t *testing.T) {
	f, dir := open(t, t.TempDir()), t.TempDir()
	problems := func(want string) {
		t.Helper()
		got := must(f.VerifyTables(f.ctx, []Table{{ID: "t", Name: "t", Location: dir, Since: time.Now()}}))
		if want == "" && len(got) > 0 || want != "" && (len(got) != 1 || !strings.Contains(got[0].Message, want)) {
			t.Errorf("%v, want %q", got, want)
		}
	}
	during := func(status int, do func(*Pending)) {
		p := must(f.Begin(f.ctx, Event{}))
		do(p)
		problems("")
		check(p.Finish(f.ctx, status, "", nil))
		problems("")
	}
	write := func(path, content string) { check(os.WriteFile(path, []byte(content), 0o600)) }
	f.commit(nil, dir, true)
	time.Sleep(5 * time.Millisecond)
	var path string
	during(200, func(p *Pending) { path = f.commit(p, dir, true) })
	name := filepath.Base(path)
	write(path, "blanked")
	problems("was altered")
	write(path, name)

	replace := func(p *Pending) { check(p.WillReplace(f.ctx, "t", []File{{name, digest([]byte("blanked"))}})) }
	during(500, replace)
	during(200, func(p *Pending) { replace(p); write(path, "blanked") })
	write(path, name)
	problems("was altered")
	check(os.Remove(path))
	problems("is missing")
	write(path, "blanked")

	commit := filepath.Join(dir, "_delta_log", fmt.Sprintf("%020d.json", 1))
	content := string(must(os.ReadFile(commit)))
	write(commit, strings.Replace(content, "WRITE", "MERGE", 1))
	problems(`.json" was altered`)
	check(os.Remove(commit))
	problems("the log ends at 0")
	write(commit, content)
	f.commit(nil, dir, true)
	problems("version 2")
	// Cleaning the log does not hide it.
	p, cleaned := must(f.Begin(f.ctx, Event{})), lakehouse.OpenFolder(dir)
	f.commit(p, dir, true)
	check(cleaned.Checkpoint(f.ctx, must(cleaned.Latest(f.ctx)), nil))
	check(p.Finish(f.ctx, 200, "", nil))
	check(cleaned.DropLogBefore(f.ctx, 3))
	problems("version 2")
}

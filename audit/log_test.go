package audit

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/govd/govd/internal/accesshistory"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/metastore/metastoretest"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/testenv"
	"github.com/govd/govd/lakehouse"
)

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(fault.From(err).ForCaller())
	}
}

// fixture is one process's view of the log in dir.
type fixture struct {
	*Log
	t   testing.TB
	ctx context.Context
	dir string
}

func open(t testing.TB, dir string) fixture {
	db, master := metastoretest.Open(t, dir), keys.Master{File: filepath.Join(dir, "key")}
	check(master.Generate())
	ring := must(keys.Open(t.Context(), db, master))
	return fixture{must(Open(t.Context(), db, ring, Options{Location: filepath.Join(dir, "audit")})), t, t.Context(), dir}
}

func (f fixture) copy() string {
	dir := f.t.TempDir()
	check(os.CopyFS(dir, os.DirFS(f.dir)))
	return dir
}

func sample(i int) Event {
	return Event{Service: "sql", Action: "select", ActorID: "id", ActorName: fmt.Sprint("user", i%7), RequestID: fmt.Sprint("r", i),
		SourceIP: "127.0.0.1", UserAgent: "test", Params: map[string]string{"rows": fmt.Sprint(i), "masks": ""},
		Objects: []string{"main.a.b", "main.a.c"}, Statement: "SELECT * FROM b WHERE x = ?", PolicyVersion: "v"}
}

// batch appends n events as one batch. The first carries the changes.
func (f fixture) batch(n int, changes ...accesshistory.Change) {
	check(f.db.UpdateUnsynced(f.ctx, func(tx *metastore.Tx) error {
		for _, c := range changes {
			accesshistory.Note(tx, c)
		}
		for i := range n {
			check(f.RecordIn(f.ctx, tx, sample(i)))
		}
		return nil
	}))
	check(f.Flush(f.ctx))
}

// intact verifies the log, and returns its n events.
func (f fixture) intact(n int, earlier ...string) []Record {
	f.t.Helper()
	if report := must(f.Verify(f.ctx, earlier...)); len(report.Problems) > 0 || report.Events != int64(n) {
		f.t.Fatalf("want %d events and no problem: %+v", n, report)
	}
	events, ids := must(f.After(f.ctx, 0, n+1)), map[string]bool{}
	for _, e := range events {
		ids[e.ID] = true
	}
	if len(ids) != n {
		f.t.Fatalf("%d distinct events, want %d", len(ids), n)
	}
	return events
}

func (f fixture) exec(query string) {
	check(f.db.Update(f.ctx, func(tx *metastore.Tx) error { _, err := tx.Exec(f.ctx, query); return err }))
}

// commit adds a file to a table, as p.
func (f fixture) commit(p *Pending, dir string, really bool) string {
	t := lakehouse.OpenFolder(dir)
	c := lakehouse.Commit{ID: NewID(), Operation: "WRITE"}
	base, err := t.Latest(f.ctx)
	if errors.Is(err, lakehouse.ErrNoTable) {
		c.Redefined = must(lakehouse.Define(nil, lakehouse.Definition{Schema: []lakehouse.Field{{Name: "x", Type: lakehouse.Type{Name: "long"}}}}))
	}
	name := lakehouse.NewFileName(false)
	check(t.Store().Create(f.ctx, name, strings.NewReader(name)))
	c.Adds = []*lakehouse.Add{{Path: name, Size: int64(len(name))}}
	c.Before = func(ctx context.Context, version int64) error {
		if p != nil {
			check(p.WillCommit(ctx, TableCommit{TableID: "t", Name: "main.a.t", Location: dir, Version: version, CommitID: c.ID,
				Files: []File{{Path: name, SHA256: digest([]byte(name))}}}, nil))
		}
		if !really {
			return storage.ErrExists
		}
		return nil
	}
	if _, err := t.Commit(f.ctx, base, c); really {
		check(err)
	}
	return filepath.Join(dir, name)
}

func TestProcessesShareOneSequence(t *testing.T) {
	dir := t.TempDir()
	a, b := open(t, dir), open(t, dir)
	slow := must(a.Begin(a.ctx, Event{Action: "slow"}))
	var wg sync.WaitGroup
	for i := range 8 {
		f := []fixture{a, b}[i%2]
		wg.Go(func() {
			for range 5 {
				p := must(f.Begin(f.ctx, sample(i)))
				check(p.Finish(f.ctx, 200, "", nil))
				check(p.Finish(f.ctx, 500, "twice", nil))
				if _, err := f.Prove(f.ctx, p.ID()); err != nil {
					t.Error(err)
				}
			}
		})
	}
	wg.Wait()
	if running := must(b.Running(b.ctx)); len(running) != 1 || running[0] != slow.ID() {
		t.Errorf("running: %v", running)
	}
	b.intact(40)
	check(slow.Finish(a.ctx, 403, "no", map[string]string{"rows": "0"}))
	if slow.WillReplace(a.ctx, "t", nil) == nil {
		t.Error("a finished event was amended")
	}
	if last := b.intact(41)[40]; last.Action != "slow" || last.Decision != Deny || last.Params["rows"] != "0" {
		t.Errorf("last event: %+v", last)
	}
}

func TestARolledBackChangeHasNoEvent(t *testing.T) {
	f := open(t, t.TempDir())
	p := must(f.Begin(f.ctx, sample(0)))
	_ = f.db.Update(f.ctx, func(tx *metastore.Tx) error {
		accesshistory.Note(tx, accesshistory.Change{Relation: accesshistory.Grant})
		check(p.FinishIn(f.ctx, tx, 200, "", nil))
		check(f.RecordIn(f.ctx, tx, sample(1)))
		return errors.New("fails")
	})
	check(p.Finish(f.ctx, 500, "failed", nil))
	if e := f.intact(1)[0]; e.Response.Status != 500 || len(e.Changes) != 0 {
		t.Errorf("%+v", e)
	}
}

func TestACrashIsSettledFromTheTablesLog(t *testing.T) {
	dir, tableDir := t.TempDir(), t.TempDir()
	dead, f := open(t, dir), open(t, dir)
	begin := func() *Pending { return must(dead.Begin(dead.ctx, sample(0))) }
	begin()
	dead.commit(begin(), tableDir, false) // and another takes its version
	dead.commit(begin(), tableDir, true)
	dead.commit(begin(), tableDir, false)
	f.intact(0)
	check(dead.db.Close())
	var got []string
	for _, e := range f.intact(4) {
		got = append(got, fmt.Sprint(e.Response.Status, len(e.Commits), len(e.Files)))
	}
	if want := "[500 0 0 500 0 0 200 1 3 500 0 0]"; fmt.Sprint(got) != want {
		t.Errorf("status, commits, files: %v, want %v", got, want)
	}
}

func TestTheMetastoreCatchesUpWithTheTable(t *testing.T) {
	f := open(t, t.TempDir())
	f.batch(300)
	p := must(f.Begin(f.ctx, sample(0)))
	check(f.Record(f.ctx, sample(1)))
	backup := f.copy()
	check(p.Finish(f.ctx, 200, "", nil))
	f.batch(300)

	f.exec("CREATE TRIGGER crash BEFORE UPDATE ON audit_head BEGIN SELECT raise(ABORT, 'crash'); END")
	check(f.Record(f.ctx, sample(2)))
	if f.Flush(f.ctx) == nil {
		t.Fatal("the drainer did not fail after its commit")
	}
	f.exec("DROP TRIGGER crash")
	f.intact(603)

	check(os.RemoveAll(filepath.Join(backup, "audit")))
	check(os.CopyFS(filepath.Join(backup, "audit"), os.DirFS(f.options.Location)))
	restored := open(t, backup)
	restored.batch(1)
	must(restored.Prove(f.ctx, restored.intact(604, must(f.Checkpoint(f.ctx)))[0].ID))
}

func TestForgedEventsAreNotAdopted(t *testing.T) {
	f := open(t, t.TempDir())
	f.batch(2)
	forged := f.intact(2)[1]
	forged.Seq++
	forged.Hash = forged.Leaf().String()
	check(f.table.Append(f.ctx, must(f.table.Latest(f.ctx)), []Record{forged}))
	check(f.Record(f.ctx, sample(0)))
	if err := f.Flush(f.ctx); !fault.Is(err, fault.Corrupt) {
		t.Errorf("flush: %v", err)
	}
}

func TestFailuresRefuseEventsAndPass(t *testing.T) {
	f := open(t, t.TempDir())
	refused := func(when string) {
		t.Helper()
		_, err := f.Begin(f.ctx, sample(0))
		for _, err := range []error{err, f.Record(f.ctx, sample(0)), f.Ready(f.ctx)} {
			if !fault.Is(err, fault.Unavailable) {
				t.Errorf("%s: %v", when, err)
			}
		}
	}
	p := must(f.Begin(f.ctx, sample(0)))
	f.exec("ALTER TABLE audit_begun RENAME TO a; ALTER TABLE audit_queue RENAME TO b")
	if p.Finish(f.ctx, 200, "", nil) == nil {
		t.Error("an outcome was stored nowhere")
	}
	refused("without an outbox")
	f.exec("ALTER TABLE a RENAME TO audit_begun; ALTER TABLE b RENAME TO audit_queue")
	f.intact(1)

	f.options.MaxBacklog = 2
	check(os.Rename(f.options.Location, f.options.Location+".away"))
	for range 2 {
		check(f.Record(f.ctx, sample(0)))
		_ = f.Flush(f.ctx)
	}
	refused("with a full backlog")
	if waiting := must(f.Backlog(f.ctx)); waiting != 2 {
		t.Errorf("a backlog of %d", waiting)
	}
	check(os.Rename(f.options.Location+".away", f.options.Location))
	f.intact(3)
	check(f.Ready(f.ctx))
}

func TestProofs(t *testing.T) {
	f, other := open(t, t.TempDir()), open(t, t.TempDir())
	checkpoints := []string{must(f.Checkpoint(f.ctx))}
	for _, n := range []int{1, 255, 300, 477} {
		f.batch(n, accesshistory.Change{Relation: accesshistory.Grant})
		checkpoints = append(checkpoints, must(f.Checkpoint(f.ctx)))
	}
	events := f.intact(1033, checkpoints...)
	for _, i := range []int{0, 255, 256, 700, 1032} {
		var p Proof
		check(json.Unmarshal(must(json.Marshal(must(f.Prove(f.ctx, events[i].ID)))), &p))
		check(p.Verify(f.PublicKey()))
		if p.Verify(other.PublicKey()) == nil {
			t.Error("another log's key passed")
		}
		if p.Event.User.Email = "else"; p.Verify(f.PublicKey()) == nil {
			t.Error("an edited event passed")
		}
	}
	for _, c := range checkpoints {
		e := must(f.ProveExtension(f.ctx, c))
		if len(e.Path) > 0 {
			if e.Path[0][0]++; e.Verify(f.PublicKey()) == nil {
				t.Error("a wrong path passed")
			}
		}
	}
}

// The leaf encoding is a promise to auditors, so a second implementation, written
// from the manual, must arrive at the signed root from what deltalake reads.
func TestAnotherReaderGetsTheSignedRoot(t *testing.T) {
	f := open(t, t.TempDir())
	f.batch(3, accesshistory.Change{Relation: accesshistory.Grant, SubjectID: "s", Detail: "SÉLECT", Removed: true}, accesshistory.Change{Relation: accesshistory.Owner})
	p := must(f.Begin(f.ctx, Event{UserAgent: "\xff\x00"}))
	f.commit(p, t.TempDir(), true)
	check(p.Finish(f.ctx, 400, "bad", nil))
	root := strings.Split(must(f.Checkpoint(f.ctx)), "\n")[2]
	got := testenv.RunPython(t, string(must(os.ReadFile("testdata/peer.py"))), "root", f.options.Location, "filter", f.options.Location)
	if want := root + "\n[3, 3, 4]\n"; got != want {
		t.Errorf("root and counts under filters = %s, want %s", got, want)
	}
}

package metastore_test

import (
	"bytes"
	"context"
	"os"
	"path/filepath"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/metastore/metastoretest"
)

func exec(t *testing.T, db *metastore.DB, query string) {
	t.Helper()
	err := db.Update(t.Context(), func(tx *metastore.Tx) error { _, err := tx.Exec(t.Context(), query); return err })
	if err != nil {
		t.Fatal(err)
	}
}

func TestMigrations(t *testing.T) {
	db, ctx := metastoretest.New(t), t.Context()
	one, two := "CREATE TABLE a (x TEXT)", "ALTER TABLE a ADD y TEXT"
	if err := db.Migrate(ctx, "c", one, "NONSENSE"); err == nil {
		t.Fatal("a broken step passed")
	}
	for _, steps := range [][]string{{one}, {one, two}, {one, two}} {
		if err := db.Migrate(ctx, "c", steps...); err != nil {
			t.Fatal(err)
		}
	}
	exec(t, db, "INSERT INTO a VALUES ('x', 'y')")
	if err := db.Migrate(ctx, "c", one); !fault.Is(err, fault.Unsupported) {
		t.Fatalf("newer state: %v", err)
	}
}

func TestLeaseIsExclusiveAndFenced(t *testing.T) {
	dir := t.TempDir()
	a, b := metastoretest.Open(t, dir), metastoretest.Open(t, dir)
	try := func(db *metastore.DB) bool {
		got, err := db.WithLease(t.Context(), "job", func(context.Context) error { return nil })
		if err != nil {
			t.Fatal(err)
		}
		return got
	}
	_, err := a.WithLease(t.Context(), "job", func(ctx context.Context) error {
		if try(a) || try(b) {
			t.Error("a held lease was taken")
		}
		exec(t, b, "UPDATE leases SET expires = 1")
		if !try(b) {
			t.Error("a lapsed lease was not taken")
		}
		write := func(*metastore.Tx) error { return nil }
		if err := a.Update(metastore.Detach(ctx), write); err != nil {
			t.Errorf("a detached write: %v", err)
		}
		if held, _ := a.WithLease(ctx, "inner", func(context.Context) error { return nil }); held {
			t.Error("the deposed holder took another lease")
		}
		return a.Update(ctx, write)
	})
	if !fault.Is(err, fault.Conflict) {
		t.Errorf("the deposed holder was not fenced off: %v", err)
	}
	_, _ = a.WithLease(t.Context(), "job", func(context.Context) error {
		_ = a.Close()
		if !try(b) {
			t.Error("a dead holder kept its lease")
		}
		return nil
	})
}

func TestSweepSparesTheLiving(t *testing.T) {
	dir := t.TempDir()
	a, b := metastoretest.Open(t, dir), metastoretest.Open(t, dir)
	dead := filepath.Join(dir, "run", "dead")
	if err := os.Mkdir(dead, 0o700); err != nil {
		t.Fatal(err)
	}
	if err := a.Sweep(); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]bool{dead: false, a.Scratch(): true, b.Scratch(): true} {
		if _, err := os.Stat(path); (err == nil) != want {
			t.Errorf("%s: exists = %v", path, !want)
		}
	}
}

func TestScrubLeavesNoDeletedRow(t *testing.T) {
	t.Setenv("GOVD_TEST_METASTORE", "sqlite")
	dir := t.TempDir()
	db := metastoretest.Open(t, dir)
	found := func() bool {
		main, _ := os.ReadFile(filepath.Join(dir, metastore.FileName))
		wal, _ := os.ReadFile(filepath.Join(dir, metastore.FileName+"-wal"))
		return bytes.Contains(append(main, wal...), []byte("marker-value"))
	}
	exec(t, db, "CREATE TABLE a (x TEXT); INSERT INTO a VALUES ('marker-value'), ('other')")
	exec(t, db, "DELETE FROM a WHERE x <> 'other'")
	if !found() {
		t.Fatal("the log should still hold the row")
	}
	if err := db.Scrub(t.Context()); err != nil || found() {
		t.Fatalf("the row survives (%v)", err)
	}
}

func TestScrubsThatMeetTakeTurns(t *testing.T) {
	db := metastoretest.New(t)
	exec(t, db, "CREATE TABLE a (x TEXT)")
	var scrubs errgroup.Group
	for range 20 {
		exec(t, db, "INSERT INTO a VALUES ('x')")
		for range 4 {
			scrubs.Go(func() error { return db.Scrub(t.Context()) })
		}
	}
	if err := scrubs.Wait(); err != nil {
		t.Fatal(err)
	}
}

package warehouse

import (
	"context"
	"crypto/sha256"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/internal/catalog/location"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/storage"
)

// Migrate moves a SQLite installation, which no process may have open, to where the options say: its files to Root,
// and its metastore to PostgreSQL. Nothing is removed until its copy has been checked, and an interrupted run can be
// repeated.
func Migrate(ctx context.Context, options Options) (err error) {
	if options.Root == "" {
		return fault.New(fault.Invalid, "set storage.root, and for PostgreSQL metastore.url, to say where to move")
	}
	if _, err := os.Stat(filepath.Join(options.Dir, metastore.FileName)); err != nil {
		return fault.New(fault.NotFound, "%s has no SQLite metastore to move", options.Dir)
	}
	to, err := options.resolve()
	if err != nil {
		return err
	}
	from := options
	from.moving = true
	if from.MetastoreURL = ""; !hasLocalTables(ctx, to.Dir) {
		from.Root = to.Root
	} else {
		from.Root = ""
	}
	w, err := Open(ctx, from)
	if err != nil {
		return err
	}
	err = w.DB.Alone(func() error { return w.moveTo(ctx, to) })
	if err = errors.Join(err, w.Close()); err != nil || to.MetastoreURL == "" {
		return err
	}
	return to.remove(metastore.FileName+"-wal", metastore.FileName+"-shm", metastore.FileName)
}

// remove deletes from the state folder the originals of what has moved, since erasure no longer looks there.
func (o Options) remove(names ...string) (err error) {
	for _, name := range names {
		if path := filepath.Join(o.Dir, name); err == nil && path != o.Erasure.Ledger {
			err = os.RemoveAll(path)
		}
	}
	return err
}

// requireMoved fails if the tables have moved but the state folder still has a copy of them, which erasure would
// miss.
func (w *Warehouse) requireMoved() error {
	left := filepath.Join(w.options.Dir, location.ManagedFolder)
	if _, err := os.Stat(left); err != nil || w.options.Root == "" || w.options.moving {
		return nil //nolint:nilerr // there is no copy
	}
	return fault.New(fault.Conflict, "the tables are in %s, but %s still has a copy, which erasure cannot reach; "+
		"finish with `govd migrate`, or delete it", w.options.Root, left)
}

func hasLocalTables(ctx context.Context, dir string) bool {
	db, err := metastore.Open(ctx, dir)
	if err != nil {
		return true // the caller's own Open reports the error
	}
	defer db.Close()
	root, err := storedRoot(ctx, db)
	return err != nil || len(root) == 0 || root[0] == ""
}

func (w *Warehouse) moveTo(ctx context.Context, to Options) (err error) {
	if err := w.Audit.Flush(ctx); err != nil {
		return err
	}
	// Connect first, so that a wrong URL fails before anything has moved.
	var target *metastore.DB
	if to.MetastoreURL != "" {
		if target, err = metastore.OpenPostgres(ctx, w.DB.Scratch(), to.MetastoreURL); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, target.Close()) }()
	}
	if w.options.Root == "" {
		if err := w.moveFiles(ctx, to); err != nil {
			return err
		}
	}
	// The record of protections, the index and the governed files are not copied: they are built again under the root.
	if err := os.RemoveAll(to.localProtections()); err != nil {
		return err
	}
	if err := to.remove(auditFolder, indexFolder, governedFolder, ledgerFile, location.ManagedFolder); err != nil || target == nil {
		return err
	}
	err = w.DB.CopyTo(ctx, target)
	if fault.Is(err, fault.AlreadyExists) {
		err = fault.New(fault.AlreadyExists, "the PostgreSQL schema already holds a metastore, so only the files have moved. "+
			"Name an empty one; or if an earlier run filled this one, delete %s* from the state folder", metastore.FileName)
	}
	return err
}

func (w *Warehouse) moveFiles(ctx context.Context, to Options) error {
	target, err := w.layout.Stores.At(to.Root)
	if err != nil {
		return err
	}
	source := storage.Folder(to.Dir)
	for _, folder := range []string{location.ManagedFolder, auditFolder} {
		files, err := source.Walk(ctx, folder)
		for _, f := range files {
			if err == nil {
				err = copyFile(ctx, source, target, f.Name, f.Name)
			}
		}
		if err != nil {
			return err
		}
	}
	if _, err := source.Stat(ctx, ledgerFile); err == nil && to.Erasure.Ledger == "" {
		if err := copyFile(ctx, source, target, ledgerFile, ledgerFolder+"/0.jsonl"); err != nil {
			return err
		}
	}
	return w.DB.Update(ctx, func(tx *metastore.Tx) error {
		if _, err := tx.Exec(ctx, "UPDATE storage_root SET root = ?", to.Root); err != nil {
			return err
		}
		return w.Audit.RecordIn(ctx, tx, audit.Event{Service: "metastore", Action: "migrate", ActorName: "govd"})
	})
}

// copyFile copies a file and verifies the copy by its digest. The only file that it overwrites is _last_checkpoint.
func copyFile(ctx context.Context, source, target storage.Store, name, to string) error {
	local := filepath.Join(source.Location(), name)
	err := target.Adopt(ctx, to, local)
	if errors.Is(err, storage.ErrExists) && filepath.Base(name) == "_last_checkpoint" {
		err = errors.Join(target.Delete(ctx, to), target.Adopt(ctx, to, local))
	}
	if err != nil && !errors.Is(err, storage.ErrExists) {
		return err
	}
	want, err := digestOf(ctx, source, name)
	if err != nil {
		return err
	}
	if got, err := digestOf(ctx, target, to); err != nil || got == want {
		return err
	}
	return fault.New(fault.Conflict, "%s already has a different %s; "+
		"storage.root must be a place of this installation's own", target.Location(), personal.Of(to))
}

func digestOf(ctx context.Context, s storage.Store, name string) (string, error) {
	f, err := s.Open(ctx, name)
	if err != nil {
		return "", err
	}
	defer f.Close()
	digest := sha256.New()
	_, err = io.Copy(digest, io.NewSectionReader(f, 0, f.Info().Size))
	return string(digest.Sum(nil)), err
}

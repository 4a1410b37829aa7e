package metastore

import (
	"context"
	"errors"
	"os"
	"path/filepath"

	"github.com/govd/govd/internal/fault"
)

// Snapshot writes one consistent state of the database, with no deleted row in
// it, to a new SQLite file. Writers carry on meanwhile.
func (db *DB) Snapshot(ctx context.Context, path string) error {
	if s, ok := db.backend.(*sqlite); ok {
		_, err := s.synced.ExecContext(ctx, "VACUUM INTO ?", path)
		return explain(err)
	}
	dir, err := os.MkdirTemp(db.Scratch(), "snapshot-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	copied, err := Open(ctx, dir)
	if err != nil {
		return err
	}
	if err = db.CopyTo(ctx, copied); err == nil {
		err = copied.Snapshot(ctx, path)
	}
	return errors.Join(err, copied.Close())
}

// Replace swaps a state folder's metastore for a new one, which stage must build in a scratch folder and
// close. It refuses while any process has the state folder open, makes new processes wait, and changes
// nothing if stage fails.
func Replace(dir string, stage func(scratch string) error) (err error) {
	p, err := register(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.close()) }()
	self := &DB{process: p}
	return p.alone(func() error {
		if err := stage(self.Scratch()); err != nil {
			return err
		}
		staged, path := filepath.Join(self.Scratch(), FileName), filepath.Join(dir, FileName)
		if _, err := os.Stat(staged + "-wal"); err == nil {
			return fault.New(fault.Internal, "the new metastore was not closed")
		}
		// The old write-ahead log must be durably gone before the new database is in place, or SQLite would
		// apply it to the new database.
		for _, suffix := range []string{"-wal", "-shm"} {
			if err := os.Remove(path + suffix); err != nil && !errors.Is(err, os.ErrNotExist) {
				return err
			}
		}
		if err := errors.Join(syncPath(staged), syncPath(dir)); err != nil {
			return err
		}
		if err := os.Rename(staged, path); err != nil {
			return err
		}
		return syncPath(dir)
	})
}

func syncPath(path string) error {
	f, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(f.Sync(), f.Close())
}

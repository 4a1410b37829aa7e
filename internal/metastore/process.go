package metastore

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/google/uuid"

	"github.com/govd/govd/internal/fault"
)

// A process is one opening of the metastore. It owns a folder under run/ and holds a lock on it. The kernel
// drops the lock when the process dies, so other processes need not wait for a time-out.
type process struct {
	id   string
	run  string
	lock *os.File
	// shared are folders on other file systems, in which each process has its own subfolder.
	shared []string
}

func register(dir string) (*process, error) {
	p := &process{id: uuid.NewString(), run: filepath.Join(dir, "run")}
	// The lock on run/ keeps a sweep from seeing the folder before it is locked.
	err := p.exclusively(func() (err error) {
		if err = os.Mkdir(filepath.Join(p.run, p.id), 0o700); err == nil {
			p.lock, err = lockFolder(filepath.Join(p.run, p.id), syscall.LOCK_EX)
		}
		return err
	})
	if err != nil {
		return nil, fault.New(fault.Unavailable, "cannot write to the state folder: %w", err)
	}
	return p, nil
}

func (p *process) exclusively(fn func() error) error {
	if err := os.MkdirAll(p.run, 0o700); err != nil {
		return err
	}
	guard, err := lockFolder(p.run, syscall.LOCK_EX)
	if err != nil {
		return err
	}
	defer guard.Close()
	return fn()
}

func lockFolder(path string, how int) (*os.File, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	if err := syscall.Flock(int(f.Fd()), how); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (p *process) close() error {
	if p == nil {
		return nil
	}
	return errors.Join(os.RemoveAll(filepath.Join(p.run, p.id)), p.lock.Close())
}

// Process identifies this opening of the metastore.
func (db *DB) Process() string { return db.process.id }

// Scratch is a folder private to this process, for spills and staged files. It
// is removed on Close, or by Sweep after a crash.
func (db *DB) Scratch() string { return filepath.Join(db.process.run, db.process.id) }

// Alive reports whether a process still has the metastore open. If it cannot tell, it returns true.
func (db *DB) Alive(process string) bool { return db.backend.alive(process) }

// local reports whether a process on this machine still has its folder.
func (p *process) local(id string) bool {
	f, err := lockFolder(filepath.Join(p.run, id), syscall.LOCK_SH|syscall.LOCK_NB)
	if err != nil {
		return !errors.Is(err, os.ErrNotExist)
	}
	_ = f.Close()
	return false
}

// Sweep removes the scratch folders of dead processes, which may hold values in clear.
func (db *DB) Sweep() error {
	return db.process.exclusively(func() error {
		entries, err := os.ReadDir(db.process.run)
		for _, entry := range entries {
			if !db.process.local(entry.Name()) {
				err = errors.Join(err, os.RemoveAll(filepath.Join(db.process.run, entry.Name())))
			}
		}
		for _, folder := range db.process.shared {
			entries, unread := os.ReadDir(folder)
			for _, entry := range entries {
				if id, ours := strings.CutPrefix(entry.Name(), sharedPrefix); ours && !db.Alive(id) {
					unread = errors.Join(unread, os.RemoveAll(filepath.Join(folder, entry.Name())))
				}
			}
			err = errors.Join(err, unread)
		}
		return err
	})
}

const sharedPrefix = "govd-"

// ScratchIn returns the path of this process's scratch folder inside shared, a folder that only this
// metastore's processes use. It also makes Sweep clean that folder, so call it before any Sweep.
func (db *DB) ScratchIn(shared string) string {
	db.process.shared = append(db.process.shared, shared)
	return filepath.Join(shared, sharedPrefix+db.process.id)
}

// alone runs fn, unless another process has the state folder open. New processes wait until fn returns.
func (p *process) alone(fn func() error) error {
	return p.exclusively(func() error {
		others, err := os.ReadDir(p.run)
		if err != nil {
			return err
		}
		for _, other := range others {
			if other.Name() != p.id && p.local(other.Name()) {
				return fault.New(fault.Conflict, "a govd process has %s open; stop it first", filepath.Dir(p.run))
			}
		}
		return fn()
	})
}

// Alone runs fn while no other process has the state folder open, or refuses.
func (db *DB) Alone(fn func() error) error { return db.process.alone(fn) }

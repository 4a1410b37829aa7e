// Package storagetest holds the suite that every Store must pass, and a Store
// that fails on cue.
package storagetest

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/govd/govd/internal/storage"
)

// ErrInjected is the failure that a Faulty store reports.
var ErrInjected = errors.New("injected storage fault")

// Mode is how a call fails.
type Mode int

// The ways to fail.
const (
	Refuse         Mode = iota // the call does nothing; later calls work
	LoseReply                  // the call takes effect but reports failure; later calls work
	Crash                      // this call and all later ones do nothing
	CrashAfterward             // the call takes effect but reports failure; later ones do nothing
)

// Modes lists every Mode.
var Modes = []Mode{Refuse, LoseReply, Crash, CrashAfterward}

// Faulty wraps a store, counts its calls, and fails the one it is told to.
type Faulty struct {
	storage.Store
	// Before, if set, runs ahead of each call with the method and file name.
	Before func(method, name string)

	mu            sync.Mutex
	calls, failAt int
	mode          Mode
}

// FailAt restarts the count and makes call n, counted from 1, fail. With n zero, no call fails.
func (f *Faulty) FailAt(n int, mode Mode) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.calls, f.failAt, f.mode = 0, n, mode
}

// Calls is the number of calls since FailAt.
func (f *Faulty) Calls() int {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.calls
}

func (f *Faulty) call(method, name string, writes bool, do func() error) error {
	if f.Before != nil {
		f.Before(method, name)
	}
	f.mu.Lock()
	f.calls++
	n, at, mode := f.calls, f.failAt, f.mode
	f.mu.Unlock()
	switch {
	case at == 0 || n < at || n > at && (mode == Refuse || mode == LoseReply):
		return do()
	case n == at && writes && (mode == LoseReply || mode == CrashAfterward):
		_ = do()
		return errors.Join(ErrInjected, storage.ErrMaybeWritten)
	}
	return ErrInjected
}

// Open implements storage.Store.
func (f *Faulty) Open(ctx context.Context, name string) (file storage.File, err error) {
	err = f.call("Open", name, false, func() error { file, err = f.Store.Open(ctx, name); return err })
	return file, err
}

// Stat implements storage.Store.
func (f *Faulty) Stat(ctx context.Context, name string) (info storage.Info, err error) {
	err = f.call("Stat", name, false, func() error { info, err = f.Store.Stat(ctx, name); return err })
	return info, err
}

// List implements storage.Store.
func (f *Faulty) List(ctx context.Context, folder, from string) (files []storage.Info, err error) {
	err = f.call("List", folder, false, func() error { files, err = f.Store.List(ctx, folder, from); return err })
	return files, err
}

// Walk implements storage.Store.
func (f *Faulty) Walk(ctx context.Context, folder string) (files []storage.Info, err error) {
	err = f.call("Walk", folder, false, func() error { files, err = f.Store.Walk(ctx, folder); return err })
	return files, err
}

// Local implements storage.Store.
func (f *Faulty) Local(ctx context.Context, names []string) (paths []string, release func(), err error) {
	err = f.call("Local", "", false, func() error { paths, release, err = f.Store.Local(ctx, names); return err })
	return paths, release, err
}

// Create implements storage.Store.
func (f *Faulty) Create(ctx context.Context, name string, content io.Reader) error {
	return f.call("Create", name, true, func() error { return f.Store.Create(ctx, name, content) })
}

// Replace implements storage.Store.
func (f *Faulty) Replace(ctx context.Context, name string, content io.Reader, modified time.Time) error {
	return f.call("Replace", name, true, func() error { return f.Store.Replace(ctx, name, content, modified) })
}

// Adopt implements storage.Store.
func (f *Faulty) Adopt(ctx context.Context, name, local string) error {
	return f.call("Adopt", name, true, func() error { return f.Store.Adopt(ctx, name, local) })
}

// Delete implements storage.Store. Each file counts as a call, so that a fault
// can fall between two of them.
func (f *Faulty) Delete(ctx context.Context, names ...string) error {
	for _, name := range names {
		if err := f.call("Delete", name, true, func() error { return f.Store.Delete(ctx, name) }); err != nil {
			return err
		}
	}
	return nil
}

// Prune implements storage.Store.
func (f *Faulty) Prune(ctx context.Context, chosen func(string) bool) error {
	return f.call("Prune", "", true, func() error { return f.Store.Prune(ctx, chosen) })
}

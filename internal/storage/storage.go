// Package storage keeps named files under one location, with the few guarantees
// that the Delta protocol needs: whole writes, and creation only if absent.
package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"strings"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
)

// A Store's errors wrap these, and name files only as personal text, since a
// path can hold a partition value.
var (
	// ErrNotFound says that there is no such file.
	ErrNotFound = errors.New("no such file")
	// ErrExists says that a file of that name was there first.
	ErrExists = errors.New("the file already exists")
	// ErrMaybeWritten says that a write's reply was lost: the file may be there
	// now, or arrive later.
	ErrMaybeWritten = errors.New("the write may have happened")
	// ErrNotDurable says that a file was written and is visible, but may not
	// survive a loss of power.
	ErrNotDurable = errors.New("the write could not be synced")
)

// Info describes a file.
type Info struct {
	Name     string // from the store's root
	Size     int64
	Modified time.Time
	// Stamp changes whenever the file may have, even if its size and time are kept: it is an ETag, or an inode's
	// number and change time.
	Stamp string
	// Irregular marks a link, a pipe or the like. Listings never follow one.
	Irregular bool
}

// File is an open file, safe for concurrent ranged reads.
type File interface {
	io.ReaderAt
	io.Closer
	Info() Info
}

// Store holds files by name. Names are relative, separated by slashes, and
// free of "." and ".." elements. Nothing outside the location is ever reached.
//
// A write is seen whole or not at all, and is durable once it returns nil. A
// failed write changed nothing, unless its error wraps ErrMaybeWritten or
// ErrNotDurable.
type Store interface {
	// Location is the root: an absolute path or a URL, with no trailing slash.
	Location() string
	Open(ctx context.Context, name string) (File, error)
	Stat(ctx context.Context, name string) (Info, error)
	// List returns the files directly in folder whose base names sort at or
	// after from, in order. A missing folder is empty.
	List(ctx context.Context, folder, from string) ([]Info, error)
	// Walk returns every file at any depth under folder ("" is the root),
	// hidden ones too, in order.
	Walk(ctx context.Context, folder string) ([]Info, error)

	// Create writes a file unless one with that name exists. Of several concurrent calls, only one succeeds.
	Create(ctx context.Context, name string, content io.Reader) error
	// Replace writes a file over any of that name. A store that can set the
	// file's time uses modified, unless it is zero.
	Replace(ctx context.Context, name string, content io.Reader, modified time.Time) error
	// Adopt is Create from a local file, which the caller must not change
	// afterwards and still has to remove.
	Adopt(ctx context.Context, name, local string) error
	// Delete durably removes files in the order given, and the folders that
	// this leaves empty. A missing file is not an error.
	Delete(ctx context.Context, names ...string) error
	// Prune removes the empty folders for which chosen returns true, or all empty folders if chosen is nil.
	Prune(ctx context.Context, chosen func(folder string) bool) error

	// Local gives a path on this machine for each name, readable until release
	// is called. It fails on a missing file.
	Local(ctx context.Context, names []string) (paths []string, release func(), err error)
}

// ValidName reports whether name can be that of a file in a store.
func ValidName(name string) bool {
	return name != "." && fs.ValidPath(name) && !strings.ContainsRune(name, 0)
}

// ReadAll returns a whole file.
func ReadAll(ctx context.Context, s Store, name string) ([]byte, Info, error) {
	f, err := s.Open(ctx, name)
	if err != nil {
		return nil, Info{}, err
	}
	defer f.Close()
	content := make([]byte, f.Info().Size)
	if _, err := io.ReadFull(io.NewSectionReader(f, 0, f.Info().Size), content); err != nil {
		return nil, Info{}, failure("read", name, err)
	}
	return content, f.Info(), nil
}

// readFailure is failure for a read. A permission error becomes a Refused error, since retrying will not fix
// it.
func readFailure(verb, name string, err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return Refused(verb, name, "its permissions keep govd out", "let the user that govd runs as read it, or delete it")
	}
	return failure(verb, name, err)
}

// failure keeps the operating system's reason but not its copy of the path.
func failure(verb, name string, err error) error {
	code := fault.Unavailable
	switch {
	case errors.Is(err, context.Canceled), errors.Is(err, context.DeadlineExceeded):
		return err
	case errors.Is(err, fs.ErrNotExist):
		code, err = fault.NotFound, ErrNotFound
	case errors.Is(err, fs.ErrExist):
		code, err = fault.AlreadyExists, ErrExists
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err)
	}
	return fault.New(code, "cannot %s %s: %w", verb, personal.Of(name), err)
}

package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/govd/govd/internal/fault"
)

// Entry is a file or a folder.
type Entry struct {
	Name   string // from the store's root
	Folder bool
	// Irregular marks a link, a pipe or the like.
	Irregular bool
}

// Browser is a store that can be explored a folder at a time, at a bounded cost.
type Browser interface {
	Store
	// Browse returns what lies directly in a folder ("" is the root), in order. It fails with
	// ErrTooMany as soon as that is more than limit. A missing folder is empty.
	Browse(ctx context.Context, folder string, limit int) ([]Entry, error)
}

// ErrTooMany says that a listing was given up.
var ErrTooMany = fault.New(fault.LimitExceeded, "there are too many files to list")

// Browse implements Browser.
func (f folder) Browse(ctx context.Context, dir string, limit int) (entries []Entry, err error) {
	err = f.within(ctx, func(root *os.Root) error {
		if dir != "" && !ValidName(dir) {
			return errBadName
		}
		// Opening it as a root refuses anything but a folder: a pipe would keep Open waiting.
		sub, err := root.OpenRoot(path.Join(".", dir))
		if err != nil {
			return err
		}
		defer sub.Close()
		handle, err := sub.Open(".")
		if err != nil {
			return err
		}
		defer handle.Close()
		for err == nil && len(entries) <= limit {
			var found []fs.DirEntry
			found, err = handle.ReadDir(1000)
			for _, e := range found {
				entries = append(entries, Entry{Name: path.Join(dir, e.Name()), Folder: e.IsDir(),
					Irregular: !e.IsDir() && !e.Type().IsRegular()})
			}
		}
		return err
	})
	switch {
	case err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, fs.ErrNotExist):
		return nil, readFailure("list", path.Join(f.dir, dir), err)
	case len(entries) > limit:
		return nil, ErrTooMany
	}
	slices.SortFunc(entries, func(a, b Entry) int { return strings.Compare(a.Name, b.Name) })
	return entries, nil
}

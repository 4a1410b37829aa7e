package storage

import (
	"context"
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"
)

// Other engines run as other users, so the umask and the location's own mode
// decide who reads.
const (
	fileMode   = 0o666
	folderMode = 0o777
)

func (f folder) Create(ctx context.Context, name string, content io.Reader) error {
	return f.write(ctx, name, func(root *os.Root) error {
		return viaTemporary(root, name, content, time.Time{}, root.Link)
	})
}

func (f folder) Replace(ctx context.Context, name string, content io.Reader, modified time.Time) error {
	return f.write(ctx, name, func(root *os.Root) error {
		return viaTemporary(root, name, content, modified, root.Rename)
	})
}

func (f folder) Adopt(ctx context.Context, name, local string) error {
	source, err := os.Open(local)
	if err != nil {
		return failure("read", local, err)
	}
	defer source.Close()
	return f.write(ctx, name, func(root *os.Root) error {
		if err := linkInto(root, name, source); err == nil || errors.Is(err, fs.ErrExist) {
			return err
		}
		if info, err := source.Stat(); err == nil && !HasRoom(ctx, root.Name(), info.Size()) {
			return NoRoom(info.Size())
		}
		return viaTemporary(root, name, source, time.Time{}, root.Link)
	})
}

// linkInto saves a copy when both files are on one file system. It links into
// the root itself, where no link can redirect it, and from there to the name.
func linkInto(root *os.Root, name string, source *os.File) error {
	temporary := temporaryName(".")
	if err := os.Link(source.Name(), filepath.Join(root.Name(), temporary)); err != nil {
		return err
	}
	defer func() { _ = root.Remove(temporary) }()
	now := time.Now()
	if err := errors.Join(root.Chtimes(temporary, now, now), source.Sync()); err != nil {
		return err
	}
	return root.Link(temporary, name)
}

func temporaryName(dir string) string { return path.Join(dir, "."+rand.Text()+".tmp") }

// viaTemporary writes and syncs content under a hidden name, then publishes it.
func viaTemporary(root *os.Root, name string, content io.Reader, modified time.Time, publish func(from, to string) error) error {
	temporary := temporaryName(path.Dir(name))
	file, err := root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
	if err != nil {
		return err
	}
	defer func() { _ = root.Remove(temporary) }()
	defer file.Close()
	if _, err := io.Copy(file, content); err != nil {
		return err
	}
	if !modified.IsZero() {
		if err := root.Chtimes(temporary, modified, modified); err != nil {
			return err
		}
	}
	if err := file.Sync(); err != nil {
		return err
	}
	return publish(temporary, name)
}

// write makes the file's folders, runs put, and syncs the folder that names it.
func (f folder) write(ctx context.Context, name string, put func(*os.Root) error) error {
	if !ValidName(name) {
		return failure("write", name, errBadName)
	}
	var err error
	// A concurrent Delete may remove a new folder before its first file is in.
	for range 5 {
		if err = makeDurably(f.dir); err != nil {
			break
		}
		err = f.within(ctx, func(root *os.Root) error {
			if err := makeFolders(root, path.Dir(name)); err != nil {
				return err
			}
			if err := put(root); err != nil {
				return err
			}
			if syncFolder(root.Open(path.Dir(name))) != nil {
				return ErrNotDurable
			}
			return nil
		})
		if !errors.Is(err, fs.ErrNotExist) || errors.As(err, new(*os.LinkError)) {
			break
		}
	}
	if err != nil {
		return failure("write", name, err)
	}
	return nil
}

func makeDurably(dir string) error {
	if _, err := os.Stat(dir); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := filepath.Dir(dir)
	if err := makeDurably(parent); err != nil {
		return err
	}
	if err := os.Mkdir(dir, folderMode); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(os.Open(parent))
}

func makeFolders(root *os.Root, dir string) error {
	if _, err := root.Stat(dir); dir == "." || !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	if err := makeFolders(root, path.Dir(dir)); err != nil {
		return err
	}
	if err := root.Mkdir(dir, folderMode); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	return syncFolder(root.Open(path.Dir(dir)))
}

func syncFolder(dir *os.File, err error) error {
	if err != nil {
		return err
	}
	defer dir.Close()
	return dir.Sync()
}

func (f folder) Delete(ctx context.Context, names ...string) error {
	at := f.dir
	err := f.within(ctx, func(root *os.Root) error {
		changed := map[string]bool{}
		for _, at = range names {
			if !ValidName(at) {
				return errBadName
			}
			if err := root.Remove(at); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			dir := path.Dir(at)
			for dir != "." && removeIfEmpty(root, dir) {
				dir = path.Dir(dir)
			}
			changed[dir] = true
		}
		for dir := range changed {
			if err := syncFolder(root.Open(dir)); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
		return nil
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return failure("delete", at, err)
	}
	return nil
}

func removeIfEmpty(root *os.Root, dir string) bool {
	stat, err := root.Lstat(dir)
	return err == nil && stat.IsDir() && root.Remove(dir) == nil
}

func (f folder) Prune(ctx context.Context, chosen func(string) bool) error {
	var prune func(root *os.Root, dir string) error
	prune = func(root *os.Root, dir string) error {
		_, folders, err := readFolder(root, dir, "")
		if err != nil {
			return err
		}
		removed := false
		for _, sub := range folders {
			if err := prune(root, sub); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			removed = (chosen == nil || chosen(sub)) && removeIfEmpty(root, sub) || removed
		}
		if !removed {
			return nil
		}
		return syncFolder(root.Open(dir))
	}
	err := f.within(ctx, func(root *os.Root) error { return prune(root, ".") })
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return failure("remove empty folders from", f.dir, err)
	}
	return nil
}

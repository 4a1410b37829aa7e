package storage

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"
)

var (
	errBadName   = errors.New("the name is not inside the location")
	errIrregular = errors.New("it is not a regular file")
)

// Folder returns the store kept in a local folder, which the first write makes.
// Links that lead out of the folder are not followed.
func Folder(dir string) Store {
	if abs, err := filepath.Abs(dir); err == nil {
		dir = abs
	}
	return folder{dir}
}

type folder struct{ dir string }

func (f folder) Location() string { return f.dir }

// within opens the root for one call, so that a store needs no closing and
// follows a folder that is removed and made again.
func (f folder) within(ctx context.Context, do func(*os.Root) error) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return err
	}
	defer root.Close()
	return do(root)
}

func infoOf(name string, stat fs.FileInfo) Info {
	inode := stat.Sys().(*syscall.Stat_t)
	return Info{Name: name, Size: stat.Size(), Modified: stat.ModTime(), Irregular: !stat.Mode().IsRegular(),
		Stamp: strconv.FormatUint(inode.Ino, 36) + "." + strconv.FormatInt(changeTime(inode), 36)}
}

func regular(root *os.Root, name string) (Info, error) {
	if !ValidName(name) {
		return Info{}, errBadName
	}
	stat, err := root.Stat(name)
	if err != nil {
		return Info{}, err
	}
	if !stat.Mode().IsRegular() {
		return Info{}, errIrregular
	}
	return infoOf(name, stat), nil
}

type localFile struct {
	*os.File
	info Info
}

func (l localFile) Info() Info { return l.info }

func (f folder) Open(ctx context.Context, name string) (File, error) {
	var opened localFile
	err := f.within(ctx, func(root *os.Root) error {
		if !ValidName(name) {
			return errBadName
		}
		// Without O_NONBLOCK, opening a pipe would wait for ever.
		file, err := root.OpenFile(name, os.O_RDONLY|syscall.O_NONBLOCK, 0)
		if err != nil {
			return err
		}
		stat, err := file.Stat()
		if err == nil && !stat.Mode().IsRegular() {
			err = errIrregular
		}
		if err != nil {
			_ = file.Close()
			return err
		}
		opened = localFile{file, infoOf(name, stat)}
		return nil
	})
	if err != nil {
		return nil, readFailure("open", name, err)
	}
	return opened, nil
}

func (f folder) Stat(ctx context.Context, name string) (info Info, err error) {
	err = f.within(ctx, func(root *os.Root) error {
		info, err = regular(root, name)
		return err
	})
	if err != nil {
		return Info{}, failure("find", name, err)
	}
	return info, nil
}

func (f folder) Local(ctx context.Context, names []string) ([]string, func(), error) {
	paths := make([]string, len(names))
	if len(names) == 0 {
		return paths, func() {}, nil
	}
	at := names[0]
	err := f.within(ctx, func(root *os.Root) error {
		for i, name := range names {
			at = name
			if _, err := regular(root, name); err != nil {
				return err
			}
			paths[i] = filepath.Join(f.dir, filepath.FromSlash(name))
		}
		return nil
	})
	if err != nil {
		return nil, nil, readFailure("read", at, err)
	}
	return paths, func() {}, nil
}

func (f folder) List(ctx context.Context, dir, from string) ([]Info, error) {
	return f.list(ctx, dir, from, false)
}

func (f folder) Walk(ctx context.Context, dir string) ([]Info, error) {
	return f.list(ctx, dir, "", true)
}

func (f folder) list(ctx context.Context, dir, from string, deep bool) ([]Info, error) {
	var files []Info
	err := f.within(ctx, func(root *os.Root) error {
		if dir != "" && !ValidName(dir) {
			return errBadName
		}
		for queue := []string{dir}; len(queue) > 0 && ctx.Err() == nil; queue = queue[1:] {
			found, folders, err := readFolder(root, queue[0], from)
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
			files = append(files, found...)
			if deep {
				queue = append(queue, folders...)
			}
		}
		return ctx.Err()
	})
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, readFailure("list", path.Join(f.dir, dir), err)
	}
	slices.SortFunc(files, func(a, b Info) int { return strings.Compare(a.Name, b.Name) })
	return files, nil
}

func readFolder(root *os.Root, dir, from string) (files []Info, folders []string, err error) {
	sub, err := root.OpenRoot(path.Join(".", dir))
	if err != nil {
		return nil, nil, err
	}
	defer sub.Close()
	handle, err := sub.Open(".")
	if err != nil {
		return nil, nil, err
	}
	defer handle.Close()
	names, err := handle.Readdirnames(-1)
	if err != nil {
		return nil, nil, err
	}
	for _, base := range names {
		if base < from {
			continue
		}
		stat, err := sub.Lstat(base)
		switch {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, nil, err
		case stat.IsDir():
			folders = append(folders, path.Join(dir, base))
		default:
			files = append(files, infoOf(path.Join(dir, base), stat))
		}
	}
	return files, folders, nil
}

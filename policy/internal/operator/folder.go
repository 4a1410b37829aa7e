package operator

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"github.com/govd/govd/internal/fault"
)

const maxBytes = 1 << 20

// Read returns the .rego files in a folder and its subfolders, by name.
func Read(folder string) (map[string]string, error) {
	modules, total := map[string]string{}, int64(0)
	err := walk(folder, func(name string, info fs.FileInfo) error {
		if total += info.Size(); total > maxBytes {
			return fmt.Errorf("it holds more than %d bytes of Rego", maxBytes)
		}
		text, err := fs.ReadFile(os.DirFS(folder), name)
		modules[name] = strings.TrimPrefix(string(text), "\ufeff")
		return err
	})
	if err != nil {
		return nil, fault.New(fault.Invalid, "cannot read the policy folder %s: %w", folder, err)
	}
	return modules, nil
}

// Stamp returns a cheap fingerprint of a folder, which changes whenever Read's result may have changed.
func Stamp(folder string) string {
	var stamp strings.Builder
	err := walk(folder, func(name string, info fs.FileInfo) error {
		fmt.Fprintln(&stamp, name, info.Size(), info.ModTime().UnixNano())
		return nil
	})
	return fmt.Sprint(stamp.String(), err)
}

// walk follows links and skips hidden names, as a Kubernetes volume needs. A loop
// of links ends in the system's own error.
func walk(folder string, visit func(name string, info fs.FileInfo) error) error {
	root := os.DirFS(folder)
	var step fs.WalkDirFunc
	step = func(name string, entry fs.DirEntry, err error) error {
		hidden := err == nil && name != "." && strings.HasPrefix(entry.Name(), ".")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if err != nil || hidden || entry.IsDir() {
			return err
		}
		isRego := strings.EqualFold(path.Ext(name), ".rego")
		if !isRego && entry.Type()&fs.ModeSymlink == 0 {
			return nil
		}
		switch info, err := fs.Stat(root, name); {
		case err != nil:
			return err
		case info.IsDir():
			return fs.WalkDir(root, name, step)
		case isRego && !info.Mode().IsRegular():
			return fmt.Errorf("%s is not a regular file", name)
		case isRego:
			return visit(name, info)
		}
		return nil
	}
	return fs.WalkDir(root, ".", step)
}

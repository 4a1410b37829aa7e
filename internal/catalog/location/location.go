// Package location knows where things are stored, and which paths a statement
// may name: those inside an external location and outside every table's folder.
package location

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/storage"
)

// Layout says where govd keeps its own files. Its paths contain no symbolic links.
type Layout struct {
	StateDir string
	// Root, if set, holds the tables that would otherwise be in StateDir.
	Root string
	// Stores finds the store for any location.
	Stores storage.Registry
	// Private are other files and folders of govd's, such as a key file.
	Private []string
}

// ManagedFolder holds, inside the state folder, the tables that govd placed itself.
const ManagedFolder = "tables"

// Manage gives a new table a folder inside the state folder.
func Manage(table *catalog.Object) { table.Location, table.Managed = ManagedFolder+"/"+table.ID, true }

// Own is the location of one of govd's own folders.
func (l Layout) Own(name string) string {
	return strings.TrimSuffix(cmp.Or(l.Root, l.StateDir)+"/"+name, "/")
}

// Of is the absolute location of a table or an external location.
func (l Layout) Of(o *catalog.Object) string {
	if o.Managed {
		return l.Own(o.Location)
	}
	return o.Location
}

// Resolve follows the symbolic links in a clean path. The last parts of the path need not exist yet.
func Resolve(path string) (string, error) {
	if storage.IsURL(path) {
		return path, nil
	}
	resolved, err := filepath.EvalSymlinks(path)
	if err == nil {
		return resolved, nil
	}
	if _, dangling := os.Lstat(path); dangling == nil || !errors.Is(err, fs.ErrNotExist) || path == filepath.Dir(path) {
		return "", fault.New(fault.Invalid, "the path %s cannot be followed", personal.Of(path))
	}
	parent, err := Resolve(filepath.Dir(path))
	return filepath.Join(parent, filepath.Base(path)), err
}

// Inside reports whether path is folder, or lies in it.
func Inside(path, folder string) bool {
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}

// Overlap reports whether either folder lies in the other.
func Overlap(a, b string) bool { return Inside(a, b) || Inside(b, a) }

// OverlapsOwnFiles reports whether a folder overlaps any of govd's own files.
func (l Layout) OverlapsOwnFiles(folder string) bool {
	return Overlap(folder, l.StateDir) || Overlap(folder, l.Own("")) ||
		slices.ContainsFunc(l.Private, func(p string) bool { return Overlap(folder, p) })
}

// CheckNoLinks fails if a part of the path to an external table's folder has become a symbolic link since the table was
// registered. Such a link could lead to any other table.
func (l Layout) CheckNoLinks(folder string) error {
	if !filepath.IsAbs(folder) || Inside(folder, l.Own("")) {
		return nil
	}
	if resolved, err := Resolve(folder); err != nil || resolved != folder {
		return fault.New(fault.Corrupt, "the table's folder cannot be reached without following a link; move it back, or register it again")
	}
	return nil
}

// Enclosing finds the external location that contains a path, or returns nil. within is the path rewritten to start
// with the location's real folder rather than its alias. No file is touched, so changing a symbolic link after the
// location was created gives access to nothing new.
func Enclosing(ctx context.Context, q metastore.Querier, path string) (area *catalog.Object, within string, err error) {
	all, err := catalog.OfKind(ctx, q, acl.ExternalLocation)
	longest := 0 // an alias may lie inside another location
	for _, o := range all {
		for _, folder := range []string{o.Location, o.Alias} {
			if o.State == catalog.Live && len(folder) > longest && Inside(path, folder) {
				area, within, longest = o, join(o.Location, path[len(folder):]), len(folder)
			}
		}
	}
	return area, within, err
}

// ExternalTables lists the tables whose folders govd does not manage. Dropped tables are included, because their
// files remain and still need protection.
func ExternalTables(ctx context.Context, q metastore.Querier) ([]*catalog.Object, error) {
	all, err := catalog.OfKind(ctx, q, acl.Table)
	return slices.DeleteFunc(all, func(o *catalog.Object) bool { return o.Managed || o.Location == "" }), err
}

func join(folder, rest string) string {
	if storage.IsURL(folder) {
		return folder + rest
	}
	return filepath.Join(folder, rest)
}

package gate

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/catalog/location"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/policy"
)

// maxFiles bounds the files that one path may name.
const maxFiles = 100_000

// authorizeLocation authorizes the external location that contains a clean path, before any file is touched. It returns
// the location, and the path rewritten to start with the location's real folder rather than its alias.
func (r *Request) authorizeLocation(ctx context.Context, via dynamicviews.Via, p acl.Privilege, path string) (*catalog.Object, string, error) {
	area, within, err := location.Enclosing(ctx, r.gate.DB, path)
	if err != nil {
		return nil, "", err
	}
	if len(via) > 0 {
		return area, within, r.requireBehind(ctx, via, p, area)
	}
	seen := false
	if area != nil {
		if seen, err = r.May(ctx, policy.See, area); err != nil {
			return nil, "", err
		}
	}
	if !seen {
		return nil, "", r.outside(path)
	}
	return area, within, r.Require(ctx, p, area)
}

func (r *Request) outside(path string) error {
	return r.refuse("%s is in no external location that `%s` may use", personal.Of(path), r.who.Name)
}

// resolveInside resolves the symbolic links in a path. It refuses a path that then leaves its external location or
// overlaps govd's own files.
func (r *Request) resolveInside(area *catalog.Object, path string) (string, error) {
	resolved, err := location.Resolve(path)
	if err != nil || !location.Inside(resolved, area.Location) || r.gate.Layout.OverlapsOwnFiles(resolved) {
		return "", r.outside(path)
	}
	return resolved, nil
}

// FileFilter reports whether a file is wanted. It is called once for each file, with its path or its object URL.
type FileFilter func(origin string, size int64) bool

// Files authorizes reading a file, the files under a folder, or those that a pattern matches, and returns their paths
// with links resolved. Names that start with "." or "_" are passed over unless they are spelled out. The files that
// wanted rejects are left out, and never fetched.
func (r *Request) Files(ctx context.Context, via dynamicviews.Via, text string, wanted FileFilter) ([]string, error) {
	pattern, err := r.gate.Layout.Stores.Clean(text)
	if err != nil {
		return nil, err
	}
	area, pattern, err := r.authorizeLocation(ctx, via, acl.ReadFiles, pattern)
	if err != nil {
		return nil, err
	}
	tables, err := location.ExternalTables(ctx, r.gate.DB)
	if err != nil {
		return nil, err
	}
	if storage.IsURL(pattern) {
		return r.objectFiles(ctx, area, pattern, tables, wanted)
	}
	sizes := map[string]int64{}
	var visit func(path string, rest storage.Pattern) error
	visit = func(path string, rest storage.Pattern) error {
		path, err := r.resolveInside(area, path)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(tables, func(t *catalog.Object) bool { return location.Inside(path, t.Location) }) {
			return r.refuse("%s reaches into a table's folder; read the table by its name", personal.Of(pattern))
		}
		info, err := os.Stat(path)
		if os.IsNotExist(err) {
			return nil
		} else if err != nil {
			return fault.New(fault.Unavailable, "cannot read %s", personal.Of(path))
		}
		if !info.IsDir() {
			if len(rest) == 0 && info.Mode().IsRegular() {
				sizes[path] = info.Size()
			}
			if len(sizes) > maxFiles {
				return fault.New(fault.LimitExceeded, "%s names more than %d files", personal.Of(pattern), maxFiles)
			}
			return nil
		}
		part, below := rest.Next()
		if _, err := os.Lstat(filepath.Join(path, part)); len(rest) > 0 && err == nil {
			return visit(filepath.Join(path, part), below)
		}
		entries, err := os.ReadDir(path)
		if err != nil {
			return fault.New(fault.Unavailable, "cannot list %s", personal.Of(path))
		}
		for _, entry := range entries {
			if !storage.MatchPart(part, entry.Name()) {
				continue
			}
			child := filepath.Join(path, entry.Name())
			if target, err := os.Stat(child); entry.Type()&fs.ModeSymlink != 0 && err == nil && target.IsDir() {
				return r.refuse("%s is a link to a folder, which is followed only where a path spells it out", personal.Of(child))
			}
			if err := visit(child, below); err != nil {
				return err
			}
		}
		return ctx.Err()
	}
	if err := visit(area.Location, storage.ParsePattern(pattern[len(area.Location):])); err != nil {
		return nil, err
	}
	if len(sizes) == 0 {
		return nil, fault.New(fault.NotFound, "there is no file at %s", personal.Of(pattern))
	}
	r.paths = append(r.paths, pattern)
	return slices.DeleteFunc(slices.Sorted(maps.Keys(sizes)), func(path string) bool { return !wanted(path, sizes[path]) }), nil
}

// TablesFolder authorizes creating or registering tables under a folder, and so listing it. It returns the folder with
// links resolved. Each table still needs TableFolder.
func (r *Request) TablesFolder(ctx context.Context, text string) (string, error) {
	path, err := r.gate.Layout.Stores.Clean(text)
	if err != nil {
		return "", err
	}
	area, path, err := r.authorizeLocation(ctx, nil, acl.CreateExternalTable, path)
	if err != nil {
		return "", err
	}
	return r.resolveInside(area, path)
}

// TableFolder authorizes creating a table in a folder, or registering the table that is there, and sets
// table.Location. A dropped table's folder may be reused only by someone who could have managed that table and
// removed its filters and masks.
func (r *Request) TableFolder(ctx context.Context, table *catalog.Object, text string) error {
	path, err := r.TablesFolder(ctx, text)
	if err != nil {
		return err
	}
	others, err := location.ExternalTables(ctx, r.gate.DB)
	if err != nil {
		return err
	}
	for _, other := range others {
		if other.ID == table.ID || !location.Overlap(path, other.Location) {
			continue
		}
		heir := other.State == catalog.Dropped && other.Location == path
		if heir {
			if heir, err = r.mayInherit(ctx, table, other); err != nil {
				return err
			}
		}
		if !heir {
			return r.refuse("%s overlaps the folder of another table", personal.Of(path))
		}
	}
	table.Location, table.Managed = path, false
	return nil
}

func (r *Request) mayInherit(ctx context.Context, heir, dropped *catalog.Object) (bool, error) {
	for _, holder := range dropped.Parent.Chain() {
		if slices.Contains(heir.ChainIDs(), holder.ID) {
			continue
		}
		if policies, err := catalog.Rules(ctx, r.gate.DB, holder.ID); err != nil {
			return false, err
		} else if len(policies) > 0 {
			return r.May(ctx, acl.Manage, holder)
		}
	}
	return r.May(ctx, acl.Manage, dropped)
}

package location

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/storage"
)

const (
	// maxListed bounds the entries that one Explorer lists.
	maxListed = 500_000
	// folderCost is how many entries a folder counts as: in a bucket, it takes a request.
	folderCost = 100
)

// Explorer lists a folder of an external location, within a budget, and without following a link.
type Explorer struct {
	Store  storage.Browser
	budget int
	// closed has the folders that are not entered: govd's own, and those that Explore was given.
	closed map[string]bool
}

// Explore starts on a folder. It will enter neither govd's own folders nor those in closed.
func (l Layout) Explore(folder string, closed []string) (*Explorer, error) {
	if err := l.CheckNoLinks(folder); err != nil {
		return nil, err
	}
	store, err := l.Stores.At(folder)
	if err != nil {
		return nil, err
	}
	browser, ok := store.(storage.Browser)
	if !ok {
		return nil, fault.New(fault.Unsupported, "its folders cannot be listed")
	}
	e := &Explorer{Store: browser, budget: maxListed, closed: map[string]bool{}}
	for _, folder := range slices.Concat(closed, l.Private, []string{l.StateDir, l.Own("")}) {
		e.closed[strings.TrimSuffix(folder, "/")] = true
	}
	return e, nil
}

// List returns a folder's entries, or none for a folder that is closed.
func (e *Explorer) List(ctx context.Context, folder string) ([]storage.Entry, error) {
	if e.Closed(folder) {
		return nil, nil
	}
	if e.budget -= folderCost; e.budget < 0 {
		return nil, storage.ErrTooMany
	}
	entries, err := e.Store.Browse(ctx, folder, e.budget)
	if e.budget -= len(entries); errors.Is(err, storage.ErrTooMany) {
		e.budget = 0
	}
	return entries, err
}

// Closed reports whether a name lies in a folder that is not entered.
func (e *Explorer) Closed(name string) bool {
	for at := e.Path(name); at != ""; at = at[:max(strings.LastIndex(at, "/"), 0)] {
		if e.closed[at] {
			return true
		}
	}
	return false
}

// Path is the absolute path or the URL of a name in the folder.
func (e *Explorer) Path(name string) string {
	if name == "" {
		return e.Store.Location()
	}
	return strings.TrimSuffix(e.Store.Location(), "/") + "/" + name
}

// Content is what a survey found in a folder.
type Content int

// The kinds of content.
const (
	DeltaTable   Content = iota
	ParquetFiles         // outside any Delta table; directly, or in folders named column=value
	Link                 // a link or the like, which was not followed
	Unlisted             // unknown, since the folder could not be listed
)

// Folder is one finding of a survey.
type Folder struct {
	// Name is the way from the explorer's folder, or "" for that folder itself.
	Name    string
	Content Content
	// Within is set for a Delta table in the folder of another.
	Within bool
	// Err says why the folder is Unlisted. After storage.ErrTooMany, the survey has ended early.
	Err error
}

// Survey finds the Delta tables, and what else may be a table, the shallowest first. It goes on past a folder that it
// cannot list.
func (e *Explorer) Survey(ctx context.Context) (found []Folder) {
	parquet := map[string]bool{}
	for queue := []Folder{{}}; len(queue) > 0 && ctx.Err() == nil; queue = queue[1:] {
		at := queue[0]
		entries, err := e.List(ctx, at.Name)
		if errors.Is(err, storage.ErrTooMany) {
			return append(found, Folder{Content: Unlisted, Err: err})
		} else if err != nil {
			found = append(found, Folder{Name: at.Name, Content: Unlisted, Err: err})
		}
		if slices.ContainsFunc(entries, func(entry storage.Entry) bool { return path.Base(entry.Name) == "_delta_log" }) {
			found, at.Within = append(found, at), true
			// The folders of its partitions hold no other table, and may be very many.
			entries = slices.DeleteFunc(entries, func(entry storage.Entry) bool {
				base := path.Base(entry.Name)
				return base[0] == '_' || strings.Contains(base, "=")
			})
		}
		for _, entry := range entries {
			switch {
			case entry.Folder:
				queue = append(queue, Folder{Name: entry.Name, Within: at.Within})
			case at.Within:
			case entry.Irregular:
				found = append(found, Folder{Name: entry.Name, Content: Link})
			case strings.HasSuffix(entry.Name, ".parquet") && !parquet[abovePartitions(at.Name)]:
				parquet[abovePartitions(at.Name)] = true
				found = append(found, Folder{Name: abovePartitions(at.Name), Content: ParquetFiles})
			}
		}
	}
	return found
}

// abovePartitions drops the folders named column=value from the end of a name.
func abovePartitions(name string) string {
	for strings.Contains(path.Base(name), "=") {
		name = name[:max(strings.LastIndex(name, "/"), 0)]
	}
	return name
}

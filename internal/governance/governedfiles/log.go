package governedfiles

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// On the S3 endpoint a table looks like a plain Delta table. Each caller has a log of their own, which gets a version
// whenever their list of files is found to have changed: by a commit, a rule or an eviction. So a version's files never
// change, whatever an engine caches. Each version has a checkpoint, and a commit with its difference from the one
// before. The numbers start at the time in microseconds, so that none is mistaken for the stored table's, or for one of
// another caller's.

const (
	logFolder      = "_delta_log/"
	lastCheckpoint = logFolder + "_last_checkpoint"
	// A version has three files in the cache. The one with its data files' names is not served.
	commitSuffix, checkpointSuffix, namesSuffix = ".json", ".checkpoint.parquet", ".names"
	// listedVersions is how many versions a listing shows, for an engine that has just been told of an earlier one.
	listedVersions = 3
)

var logFileName = regexp.MustCompile(`^_delta_log/(\d{20})(\.json|\.checkpoint\.parquet)$`)

// Object is a file in a table's folder on the S3 endpoint.
type Object struct {
	// Path starts at the folder. Name is that of the file's Content.
	Path, Name string
	Size       int64
	Made       time.Time
}

// Folder lists what a table's folder holds for a caller now, by path.
func (s *Service) Folder(ctx context.Context, caller gate.Caller, t Target) ([]Object, error) {
	objects, _, err := s.folder(ctx, caller, t)
	return objects, err
}

func (s *Service) folder(ctx context.Context, caller gate.Caller, t Target) (objects []Object, hint []byte, err error) {
	err = s.gate.Do(ctx, caller, t.call("queryTable"), func(ctx context.Context, r *gate.Request) (gate.Step, error) {
		d, err := s.read(ctx, r, t, Span{})
		return gate.Run(func(ctx context.Context, p *gate.Permit) error {
			l, err := s.list(ctx, p, d, Query{})
			if err != nil {
				return err
			}
			log := &callersLog{Service: s, reading: d, principal: caller.ID}
			version, err := log.publish(ctx, l)
			if err != nil {
				return err
			}
			if objects, err = log.objects(ctx, version); err != nil {
				return err
			}
			hint = fmt.Appendf(nil, `{"version":%d,"size":%d}`, version, len(l.Files)+2)
			objects = append(objects, Object{lastCheckpoint, digest(hint), int64(len(hint)), objects[len(objects)-1].Made})
			for _, f := range l.Files {
				objects = append(objects, Object{l.pathOf(f), f.Name, f.Size, f.Made})
			}
			slices.SortFunc(objects, func(a, b Object) int { return strings.Compare(a.Path, b.Path) })
			return nil
		}), err
	})
	return objects, hint, err
}

// OpenPath opens a file in a table's folder. admit runs, within the server's limits, any work that lists the folder.
func (s *Service) OpenPath(ctx context.Context, caller gate.Caller, t Target, name string, admit func(func(context.Context) error) error) (*Content, error) {
	var objects []Object
	var hint []byte
	list := func(ctx context.Context) (err error) {
		objects, hint, err = s.folder(ctx, caller, t)
		return err
	}
	parts := logFileName.FindStringSubmatch(name)
	switch {
	case name == lastCheckpoint:
		if err := admit(list); err != nil {
			return nil, err
		}
		o := objects[slices.IndexFunc(objects, func(o Object) bool { return o.Path == lastCheckpoint })]
		return &Content{io.NewSectionReader(bytes.NewReader(hint), 0, o.Size), io.NopCloser(nil), o.Name, o.Made}, nil
	case parts == nil && path.Ext(name) == ".parquet" && !strings.HasSuffix(name, checkpointSuffix):
		return s.Open(ctx, caller, Link{Target: t, File: path.Base(name)})
	}
	v, err := s.decide(ctx, caller, t, nil, func(v verdict) bool { return v.object != "" },
		func(context.Context, *reading, verdict) error { return nil })
	if err != nil || parts == nil {
		return nil, cmp.Or(err, error(errGone))
	}
	version, _ := strconv.ParseInt(parts[1], 10, 64) // one that is too large is not found
	// Some engines never list the log, and ask for the next commit until there is none. A table that differs at each
	// reading would always have one.
	for mayPublish := !v.volatile && parts[2] == commitSuffix; ; mayPublish = false {
		found, err := s.cache.use(ctx, []string{logKey(caller.ID, v.object, version)})
		if err != nil {
			return nil, err
		}
		for _, e := range found[logKey(caller.ID, v.object, version)] {
			if !strings.HasSuffix(e.name, parts[2]) {
				continue
			}
			// Open decides afresh where v is older than the file, as it is just after a commit that changes the columns.
			if content, err := s.Open(ctx, caller, Link{Target: t, File: e.name}); !errors.Is(err, errStale) {
				return content, err
			}
		}
		if !mayPublish {
			return nil, errGone
		} else if err := admit(list); err != nil {
			return nil, err
		}
	}
}

func logKey(principal, object string, version int64) string {
	return digest("log", principal, object, version)
}

// callersLog is one principal's log of one table or view.
type callersLog struct {
	*Service
	*reading
	principal string
}

type logHead struct {
	version int64
	digest  string
}

func (l *callersLog) head(ctx context.Context, q metastore.Querier) (logHead, error) {
	heads, err := metastore.Select(ctx, q, func(h *logHead) []any { return []any{&h.version, &h.digest} },
		"SELECT version, digest FROM governed_logs WHERE principal = ? AND object = ?", l.principal, l.object.ID)
	return append(heads, logHead{})[0], err
}

func (l *callersLog) entries(ctx context.Context, version int64) ([]entry, error) {
	key := logKey(l.principal, l.object.ID, version)
	found, err := l.cache.use(ctx, []string{key})
	return found[key], err
}

var errOvertaken = errors.New("another request has added a version")

// publish gives the version that has a listing's files, and adds one if the latest does not.
func (l *callersLog) publish(ctx context.Context, listing *Listing) (int64, error) {
	var names []string
	for _, f := range listing.Files {
		names = append(names, asURI(listing.pathOf(f)))
	}
	next := logHead{digest: digest(l.basis.Rules, names, listing.Metadata.Name)}
	for range 10 {
		head, err := l.head(ctx, l.gate.DB)
		if err != nil {
			return 0, err
		}
		entries, err := l.entries(ctx, head.version)
		if err != nil || entries != nil && head.digest == next.digest {
			return head.version, err
		}
		// Without the version before, no commit could lead from it to this one. The gap makes an engine start afresh.
		before, err := l.namesIn(ctx, entries)
		if next.version = head.version + 1; before == nil {
			next.version = max(head.version+2, time.Now().UnixMicro())
		}
		if err == nil {
			err = l.add(ctx, head, next, listing, names, before)
		}
		if !errors.Is(err, errOvertaken) {
			return next.version, err
		}
	}
	return 0, fault.New(fault.Unavailable, "too many requests are listing the table at once; try again")
}

// namesIn gives the data files of a version, or nil if the cache has lost it.
func (l *callersLog) namesIn(ctx context.Context, version []entry) (map[string]bool, error) {
	i := slices.IndexFunc(version, func(e entry) bool { return strings.HasSuffix(e.name, namesSuffix) })
	if i < 0 {
		return nil, nil
	}
	text, _, err := storage.ReadAll(ctx, l.cache.store, version[i].name)
	if errors.Is(err, storage.ErrNotFound) {
		return nil, nil
	}
	names := map[string]bool{}
	for name := range strings.FieldsSeq(string(text)) {
		names[name] = true
	}
	return names, err
}

func (l *callersLog) add(ctx context.Context, head, next logHead, listing *Listing, names []string, before map[string]bool) error {
	dir, err := os.MkdirTemp(l.request.Scratch(), "governed-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	checkpoint, err := tables.CheckpointOf(ctx, dir, bytes.NewReader(commitOf(listing, nil)))
	paths := []string{checkpoint, filepath.Join(dir, "commit"), filepath.Join(dir, "names")}
	err = errors.Join(err, l.cache.willFill(ctx), os.WriteFile(paths[1], commitOf(listing, before), 0o600),
		os.WriteFile(paths[2], []byte(strings.Join(names, "\n")+"\n"), 0o600))
	if err != nil {
		return err
	}
	var entries []entry
	for i, suffix := range []string{checkpointSuffix, commitSuffix, namesSuffix} {
		info, err := os.Stat(paths[i])
		if err != nil {
			return err
		}
		entries = append(entries, entry{name: newName(suffix), key: logKey(l.principal, l.object.ID, next.version),
			object: l.object.ID, rules: l.basis.Rules, kind: derived, size: info.Size()})
	}
	if err := l.cache.makeRoom(ctx, cachedBytes(entries), listing.uses); err != nil {
		return err
	}
	stored := false
	_, err = l.cache.add(ctx, entries, paths, func(tx *metastore.Tx) error {
		if now, err := l.head(ctx, tx); err != nil || now != head {
			return cmp.Or(err, errOvertaken)
		}
		_, err := tx.Exec(ctx, `INSERT INTO governed_logs VALUES (?, ?, ?, ?) ON CONFLICT (principal, object)
			DO UPDATE SET version = excluded.version, digest = excluded.digest`, l.principal, l.object.ID, next.version, next.digest)
		stored = true
		return err
	})
	if err == nil && !stored {
		return errOvertaken
	}
	return err
}

// commitOf spells the commit that leads from some files to those of a listing.
func commitOf(l *Listing, before map[string]bool) []byte {
	now := time.Now().UnixMilli()
	actions := []lakehouse.Action{{CommitInfo: &lakehouse.CommitInfo{Timestamp: now, Operation: "WRITE"}},
		{Protocol: l.Protocol}, {Metadata: l.Metadata}}
	gone := maps.Clone(before)
	for _, f := range l.Files {
		name := asURI(l.pathOf(f))
		if delete(gone, name); !before[name] {
			actions = append(actions, lakehouse.Action{Add: f.Add(name)})
		}
	}
	for _, name := range slices.Sorted(maps.Keys(gone)) {
		actions = append(actions, lakehouse.Action{Remove: &lakehouse.Remove{Path: name, DeletionTimestamp: now, DataChange: true}})
	}
	var text bytes.Buffer
	for _, a := range actions {
		_ = json.NewEncoder(&text).Encode(a) // strings and numbers always encode
	}
	return text.Bytes()
}

// Add is the Delta action that adds the file under a path.
func (f File) Add(path string) *lakehouse.Add {
	return &lakehouse.Add{Path: path, PartitionValues: f.Partition, Size: f.Size, ModificationTime: f.Made.UnixMilli(),
		DataChange: true, Stats: f.Stats}
}

// objects lists the log's files up to a version, which come last.
func (l *callersLog) objects(ctx context.Context, through int64) (objects []Object, err error) {
	for version := through; version > through-listedVersions; version-- {
		entries, err := l.entries(ctx, version)
		if err != nil {
			return nil, err
		} else if entries == nil || entries[0].rules != l.basis.Rules {
			break
		}
		for _, e := range entries {
			if suffix := e.name[strings.Index(e.name, "."):]; suffix != namesSuffix {
				objects = slices.Insert(objects, 0,
					Object{fmt.Sprintf("%s%020d%s", logFolder, version, suffix), e.name, e.size, time.UnixMilli(e.created).UTC()})
			}
		}
	}
	if objects == nil {
		return nil, fault.New(fault.Unavailable, "the table's log was purged as it was made; try again")
	}
	return objects, nil
}

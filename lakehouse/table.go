package lakehouse

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strconv"
	"sync"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/lakehouse/internal/logfile"
)

// Table is a Delta table, which need not exist yet. It is safe for concurrent use. It caches its newest
// snapshot, so that loading the next one reads only the new commits.
type Table struct {
	store storage.Store
	// keepsLog, if set, can stop the log from expiring.
	keepsLog *func(context.Context) (bool, error) // a pointer, so that Table stays comparable
	// committed, if set, is called after each successful commit.
	committed *func(ctx context.Context, version int64, c *Commit)

	mu        sync.Mutex
	newest    *Snapshot
	cleanedAt time.Time
	// generation counts the calls of Forget.
	generation int
}

// Open returns the table in a store. It reads nothing yet.
func Open(store storage.Store) *Table { return &Table{store: store} }

// OpenFolder returns the table in a local folder. It reads nothing yet.
func OpenFolder(dir string) *Table { return Open(storage.Folder(dir)) }

// Store is where the table's files are.
func (t *Table) Store() storage.Store { return t.store }

// Forget drops the cached snapshot. Call it after rewriting log files. A snapshot from before the call still
// works, but no snapshot derived from it is cached or written to a checkpoint.
func (t *Table) Forget() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.newest = nil
	t.generation++
}

func (t *Table) currentGeneration() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.generation
}

func (t *Table) remembered() *Snapshot {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.newest
}

func (t *Table) remember(s *Snapshot) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s.generation == t.generation && (t.newest == nil || s.version >= t.newest.version) {
		t.newest = s
	}
}

// Latest returns a snapshot that has every commit made before the call.
func (t *Table) Latest(ctx context.Context) (*Snapshot, error) {
	if known := t.remembered(); known != nil {
		s, err := t.refresh(ctx, known)
		if err != nil {
			return nil, err
		}
		if s != nil {
			t.remember(s)
			return s, nil
		}
		t.Forget()
	}
	s, err := t.load(ctx, -1)
	if err != nil {
		return nil, err
	}
	t.remember(s)
	return s, nil
}

// At returns the snapshot at a version.
func (t *Table) At(ctx context.Context, version int64) (*Snapshot, error) {
	if version < 0 {
		return nil, fault.New(fault.Invalid, "a table's version cannot be negative")
	}
	if known := t.remembered(); known != nil && known.version == version {
		if ok, err := t.stands(ctx, known.anchor); ok || err != nil {
			return known, err
		}
	}
	return t.load(ctx, version)
}

// stands reports whether a log file is as it was when it was read.
func (t *Table) stands(ctx context.Context, was storage.Info) (bool, error) {
	now, err := t.store.Stat(ctx, was.Name)
	if errors.Is(err, storage.ErrNotFound) {
		return false, nil
	}
	return err == nil && looksAlike(now, was) && now.Stamp == was.Stamp, err
}

func looksAlike(a, b storage.Info) bool { return a.Size == b.Size && a.Modified.Equal(b.Modified) }

// holds reports whether the log still has a snapshot's version. A file's stamp also changes when a link to it is made
// or removed, as its writer does, and that must not fail a commit.
func (t *Table) holds(ctx context.Context, s *Snapshot) (bool, error) {
	now, err := t.store.Stat(ctx, s.anchor.Name)
	switch {
	case errors.Is(err, storage.ErrNotFound):
		return false, nil
	case err != nil || !looksAlike(now, s.anchor):
		return false, err
	case now.Stamp == s.anchor.Stamp:
		return true, nil
	}
	again, err := t.load(ctx, s.version)
	return err == nil && again.Metadata().ID == s.Metadata().ID, err
}

// refresh applies the commits after known, or returns nil if it is better to load afresh. Logs are cleaned
// oldest first. So if a commit is absent and known's anchor file is still unchanged afterwards, that commit
// was never made, rather than cleaned away.
func (t *Table) refresh(ctx context.Context, known *Snapshot) (*Snapshot, error) {
	var commits [][]Action
	anchor := known.anchor
	for {
		actions, info, err := t.readJSON(ctx, logfile.CommitName(known.version+1+int64(len(commits))))
		if errors.Is(err, storage.ErrNotFound) {
			break
		}
		if err != nil || len(commits) == maxPending {
			return nil, err
		}
		commits, anchor = append(commits, actions), info
	}
	if ok, err := t.stands(ctx, known.anchor); !ok {
		return nil, err
	}
	if len(commits) == 0 {
		return known, nil
	}
	return known.after(known.version+int64(len(commits)), anchor, commits...)
}

// load builds a version, or the latest if it is -1, from the log alone.
func (t *Table) load(ctx context.Context, version int64) (s *Snapshot, err error) {
	generation := t.currentGeneration()
	// Try the _last_checkpoint hint first, which only saves listing the older files. Then try the whole log
	// twice, since a listing can miss a file that is being created, or name one that cleanup then deletes.
	for _, from := range []int64{t.checkpointHint(ctx, version), 0, 0} {
		var listing logfile.Listing
		if from == 0 && version >= 0 {
			listing, err = t.listWithCopies(ctx)
		} else {
			listing, err = t.list(ctx, from)
		}
		if err != nil {
			return nil, err
		}
		s, err = t.loadFrom(ctx, listing, version)
		raced := errors.Is(err, storage.ErrNotFound)
		if err == nil || !raced &&
			(from == 0 || !errors.Is(err, ErrNoTable) && !errors.Is(err, ErrVersionGone) && !fault.Is(err, fault.NotFound)) {
			break
		}
	}
	if err == nil {
		s.generation = generation
	}
	return s, err
}

type lastCheckpoint struct {
	Version       int64 `json:"version"`
	Size          int   `json:"size"`
	SizeInBytes   int   `json:"sizeInBytes"`
	NumOfAddFiles int   `json:"numOfAddFiles"`
}

// checkpointHint is the version in _last_checkpoint if that is of use for
// building version, and otherwise zero.
func (t *Table) checkpointHint(ctx context.Context, version int64) int64 {
	var hint lastCheckpoint
	content, _, err := storage.ReadAll(ctx, t.store, logfile.LastCheckpoint)
	if err != nil || json.Unmarshal(content, &hint) != nil || version >= 0 && hint.Version > version {
		return 0
	}
	return max(hint.Version, 0)
}

func (t *Table) list(ctx context.Context, from int64) (logfile.Listing, error) {
	files, err := t.store.List(ctx, logfile.Folder, logfile.Prefix(from))
	return logfile.Sort(files), err
}

func (t *Table) noTable() error {
	return fault.New(fault.NotFound, "%w at %s", ErrNoTable, personal.Of(t.store.Location()))
}

func versionGone(version, earliest int64) error {
	return fault.New(fault.NotFound, "version %s is %w; the earliest available is %d",
		personal.Of(strconv.FormatInt(version, 10)), ErrVersionGone, earliest)
}

func versionAhead(version, latest int64) error {
	return fault.New(fault.NotFound, "the table has no version %s; the latest is %d", personal.Of(strconv.FormatInt(version, 10)), latest)
}

func commitMissing(version int64) error {
	return fault.New(fault.Corrupt, "the table's log lacks %s: %w", logfile.CommitName(version), storage.ErrNotFound)
}

func (t *Table) loadFrom(ctx context.Context, listing logfile.Listing, version int64) (*Snapshot, error) {
	switch latest := listing.Latest(); {
	case latest < 0:
		return nil, t.noTable()
	case version > latest:
		return nil, versionAhead(version, latest)
	case version < 0:
		version = latest
	}
	files, missing := listing.Segment(version)
	switch earliest := listing.Earliest(); {
	case missing >= 0 && version < earliest:
		return nil, versionGone(version, earliest)
	case missing >= 0:
		return nil, commitMissing(missing)
	}
	contents, err := t.readAll(ctx, files)
	if err != nil {
		return nil, err
	}
	anchor, ok := listing.Commit(version)
	if !ok {
		anchor = files[len(files)-1]
	}
	parts := 0
	for parts < len(files) && files[parts].Kind == logfile.Checkpoint {
		parts++
	}
	start := emptySnapshot()
	start.files = checkpointed(contents[:parts])
	var commits [][]Action
	for i, f := range files {
		switch f.Kind {
		case logfile.Checkpoint:
			commits = append(commits, withoutFiles(contents[i]))
		case logfile.Compacted:
			commits = append(commits, splitCompacted(contents[i])...)
		default:
			commits = append(commits, contents[i])
		}
	}
	return start.after(version, anchor.Info, commits...)
}

// splitCompacted gives each action of a compacted log file a commit of its own, oldest first. Where such a file
// repeats an action, it has the newest first.
func splitCompacted(actions []Action) [][]Action {
	slices.Reverse(actions)
	return slices.Collect(slices.Chunk(actions, 1))
}

func withoutFiles(actions []Action) (rest []Action) {
	for _, a := range actions {
		if a.Add == nil && a.Remove == nil {
			rest = append(rest, a)
		}
	}
	return rest
}

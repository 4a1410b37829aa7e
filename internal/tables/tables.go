// Package tables connects Delta tables to the SQL engine. It presents snapshots and change data feeds as
// relations, and its Writer is the one place that commits rows.
package tables

import (
	"context"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/govd/govd/internal/engine"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/lakehouse"
)

// maxRemembered bounds the tables whose newest snapshot stays in memory.
const maxRemembered = 256

// Tables opens tables by location. It is safe for concurrent use.
type Tables struct {
	// Stores finds the store for a location. Change it only before the first use.
	Stores func(location string) (storage.Store, error)
	// Admit, if set, is called each time a location is opened. Its error refuses the location.
	Admit func(location string) error
	// KeepsLog, if set, says whether the log at a location must not expire.
	KeepsLog func(ctx context.Context, location string) (bool, error)
	// Committed, if set, is called after each successful commit.
	Committed func(ctx context.Context, location string, version int64, c *lakehouse.Commit)

	engine  engine.Writer
	scratch string

	mu   sync.Mutex // makes Open give all callers the same Table
	open *lru.Cache[string, *lakehouse.Table]
}

// New returns Tables that stage rows under scratch, a private folder.
func New(e engine.Writer, scratch string) *Tables {
	open, _ := lru.New[string, *lakehouse.Table](maxRemembered) // It fails only on a size below 1.
	return &Tables{Stores: storage.At, engine: e, scratch: scratch, open: open}
}

// Open returns the table at a location, which need not exist yet.
func (ts *Tables) Open(location string) (*lakehouse.Table, error) {
	if ts.Admit != nil {
		if err := ts.Admit(location); err != nil {
			return nil, err
		}
	}
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if table, ok := ts.open.Get(location); ok {
		return table, nil
	}
	store, err := ts.Stores(location)
	if err != nil {
		return nil, err
	}
	table := lakehouse.Open(store)
	if ts.KeepsLog != nil {
		table.KeepLogWhile(func(ctx context.Context) (bool, error) { return ts.KeepsLog(ctx, location) })
	}
	if ts.Committed != nil {
		table.AfterCommit(func(ctx context.Context, version int64, c *lakehouse.Commit) { ts.Committed(ctx, location, version, c) })
	}
	ts.open.Add(location, table)
	return table, nil
}

// Forget drops every remembered snapshot, and the statistics in them.
func (ts *Tables) Forget() {
	for _, table := range ts.open.Values() {
		table.Forget()
	}
}

// Snapshot is a version of a table as one statement uses it. It records the scans made through it, so that a
// write based on it can detect a concurrent commit that changed what the statement read.
type Snapshot struct {
	// Snapshot is nil for a table that does not exist yet.
	*lakehouse.Snapshot
	Table *lakehouse.Table

	tables   *Tables
	location string
	// past is set if a version or a time was asked for.
	past  bool
	mu    sync.Mutex
	scans []func(*lakehouse.Add) bool
}

// Snapshot returns a table's latest version, or the one that asOf picks.
func (ts *Tables) Snapshot(ctx context.Context, location string, asOf *bind.AsOf) (*Snapshot, error) {
	if s, ok := ctx.Value(pinned{}).(*Snapshot); ok && asOf == nil && s.location == location {
		return s, nil
	}
	s, err := ts.Absent(location)
	if err != nil {
		return nil, err
	}
	switch s.past = asOf != nil; {
	case asOf == nil:
		s.Snapshot, err = s.Table.Latest(ctx)
	case asOf.Version != nil:
		s.Snapshot, err = s.Table.At(ctx, *asOf.Version)
	default:
		s.Snapshot, err = atTime(ctx, s.Table, asOf)
	}
	if s.past && err == nil {
		s.Snapshot, err = s.Table.Readable(ctx, s.Snapshot)
	}
	switch {
	case s.past && err != nil:
		return nil, versionGone(ctx, s.Table, err)
	case err != nil:
		return nil, err
	}
	return s, nil
}

type pinned struct{}

// Pin returns a context in which Tables.Snapshot returns s as the latest version of its table. A write that
// reads its own table then sees one version throughout, and those reads are recorded for conflict detection.
func (s *Snapshot) Pin(ctx context.Context) context.Context {
	return context.WithValue(ctx, pinned{}, s)
}

func atTime(ctx context.Context, table *lakehouse.Table, asOf *bind.AsOf) (*lakehouse.Snapshot, error) {
	history, err := table.History(ctx)
	if err != nil {
		return nil, err
	}
	version, err := history.VersionAt(ctx, *asOf.Timestamp)
	if err != nil {
		return nil, err
	}
	return table.At(ctx, version)
}

// Absent returns the snapshot of a table that does not exist yet, as the base for the write that creates it.
func (ts *Tables) Absent(location string) (*Snapshot, error) {
	table, err := ts.Open(location)
	return &Snapshot{Table: table, tables: ts, location: location}, err
}

// Key identifies a column across renames and versions, so that what is attached to the column, such as a tag,
// follows it.
func Key(f lakehouse.Field) string { return strings.ToLower(f.Physical) }

func (s *Snapshot) noteScan(matches func(*lakehouse.Add) bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.scans = append(s.scans, matches)
}

func everyFile(*lakehouse.Add) bool { return true }

// reads returns a predicate that matches the files that any scan so far would have read, or nil if nothing
// was scanned.
func (s *Snapshot) reads() func(*lakehouse.Add) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	scans := s.scans
	if len(scans) == 0 {
		return nil
	}
	return func(f *lakehouse.Add) bool {
		for _, matches := range scans {
			if matches(f) {
				return true
			}
		}
		return false
	}
}

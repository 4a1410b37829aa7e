// Package tables connects Delta tables to the SQL engine. It presents snapshots and change data feeds as
// relations, and its Writer is the one place that commits rows.
package tables

import (
	"context"
	"slices"
	"strings"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/govd/govd/internal/catalog/location"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/lakehouse"
)

const (
	// maxRemembered bounds the tables whose newest snapshot stays in memory.
	maxRemembered = 256
	maxOutlines   = 20_000
)

// Tables opens the tables that the gate gives access to. It is safe for concurrent use.
type Tables struct {
	config Config

	mu     sync.Mutex // makes open give all callers the same Table
	recent *lru.Cache[string, *lakehouse.Table]

	outlines *lru.Cache[string, Outline]
}

// Config is what Tables needs. Every field is required.
type Config struct {
	Layout location.Layout
	// Stores finds the store for a location.
	Stores storage.Opener
	// Scratch is a private folder for staged rows.
	Scratch string
	// KeepsLog says whether the log at a location must not expire.
	KeepsLog func(ctx context.Context, location string) (bool, error)
	// Committed is called after each successful commit.
	Committed func(ctx context.Context, location string, version int64, c *lakehouse.Commit)
}

// New returns Tables, or an error if c lacks anything.
func New(c Config) (*Tables, error) {
	if err := fault.RequireAll(c); err != nil {
		return nil, err
	}
	recent, err := lru.New[string, *lakehouse.Table](maxRemembered)
	if err != nil {
		return nil, err
	}
	outlines, err := lru.New[string, Outline](maxOutlines)
	return &Tables{config: c, recent: recent, outlines: outlines}, err
}

// open returns the table at a location, which need not exist yet.
func (ts *Tables) open(location string) (*lakehouse.Table, error) {
	if err := ts.config.Layout.CheckNoLinks(location); err != nil {
		return nil, err
	}
	ts.mu.Lock()
	defer ts.mu.Unlock()
	if table, ok := ts.recent.Get(location); ok {
		return table, nil
	}
	store, err := ts.config.Stores(location)
	if err != nil {
		return nil, err
	}
	table := lakehouse.Open(store)
	table.KeepLogWhile(func(ctx context.Context) (bool, error) { return ts.config.KeepsLog(ctx, location) })
	table.AfterCommit(func(ctx context.Context, version int64, c *lakehouse.Commit) {
		ts.config.Committed(ctx, location, version, c)
	})
	ts.recent.Add(location, table)
	return table, nil
}

// Forget drops every remembered snapshot, and the statistics in them.
func (ts *Tables) Forget() {
	ts.outlines.Purge()
	for _, table := range ts.recent.Values() {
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
	access   gate.Access
	location string
	// past is set if a version or a time was asked for.
	past  bool
	mu    sync.Mutex
	scans []func(*lakehouse.Add) bool
}

// Snapshot returns a table's latest version, or the one that asOf picks.
func (ts *Tables) Snapshot(ctx context.Context, table gate.Access, asOf *bind.AsOf) (*Snapshot, error) {
	s, err := ts.Open(table)
	if err != nil {
		return nil, err
	}
	if pin, ok := ctx.Value(pinned{}).(*Snapshot); ok && asOf == nil && pin.location == s.location {
		return pin, nil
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

// Open returns a table without reading its log, so the result has no version. That makes it the base for the write
// that creates the table.
func (ts *Tables) Open(table gate.Access) (*Snapshot, error) {
	s := &Snapshot{tables: ts, access: table}
	o, err := table.Table()
	if err == nil {
		s.location = ts.config.Layout.Of(o)
		s.Table, err = ts.open(s.location)
	}
	return s, err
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
		return slices.ContainsFunc(scans, func(matches func(*lakehouse.Add) bool) bool { return matches(f) })
	}
}

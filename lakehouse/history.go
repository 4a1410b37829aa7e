package lakehouse

import (
	"context"
	"iter"
	"slices"
	"sort"
	"strconv"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/lakehouse/internal/logfile"
)

// Entry is one commit in the log.
type Entry struct {
	Version int64
	// Time is the in-commit timestamp if there is one. Otherwise it is the commit file's modification time,
	// adjusted if necessary so that times increase with versions.
	Time    time.Time
	Info    CommitInfo // zero if the writer left none
	Actions []Action
}

// History is the commits that were in the log at one moment.
type History struct {
	table   *Table
	listing logfile.Listing
	times   []time.Time // of listing.Commits, from their files
}

// History lists the log, including the cleaned copies of the log files that erasures have removed. Commits
// are read only when asked for.
func (t *Table) History(ctx context.Context) (*History, error) {
	h := &History{table: t}
	// A listing taken during concurrent commits can include a later commit but miss an earlier one, so list
	// again if there is a gap.
	for range 2 {
		var err error
		if h.listing, err = t.listWithCopies(ctx); err != nil {
			return nil, err
		}
		if h.Latest() < 0 {
			return nil, t.noTable()
		}
		if h.Latest()-h.Oldest() < int64(len(h.listing.Commits)) {
			break
		}
	}
	previous := int64(0)
	for _, f := range h.listing.Commits {
		previous = max(f.Modified.UnixMilli(), previous+1)
		h.times = append(h.times, time.UnixMilli(previous).UTC())
	}
	return h, nil
}

// Latest is the newest version.
func (h *History) Latest() int64 { return h.listing.Latest() }

// Earliest is the oldest version that has a snapshot.
func (h *History) Earliest() int64 { return h.listing.Earliest() }

// Oldest is the version of the oldest commit, or one past Latest if there is none.
func (h *History) Oldest() int64 {
	if len(h.listing.Commits) == 0 {
		return h.Latest() + 1
	}
	return h.listing.Commits[0].Version
}

// Entry reads one commit.
func (h *History) Entry(ctx context.Context, version int64) (Entry, error) {
	i, ok := slices.BinarySearchFunc(h.listing.Commits, version, func(f logfile.File, v int64) int { return int(f.Version - v) })
	switch {
	case version < h.Oldest():
		return Entry{}, versionGone(version, h.Oldest())
	case version > h.Latest():
		return Entry{}, versionAhead(version, h.Latest())
	case !ok:
		return Entry{}, commitMissing(version)
	}
	actions, _, err := h.table.readJSON(ctx, h.listing.Commits[i].Name)
	e := Entry{Version: version, Time: h.times[i], Info: infoOf(actions), Actions: actions}
	if e.Info.InCommitTimestamp != 0 {
		e.Time = time.UnixMilli(e.Info.InCommitTimestamp).UTC()
	}
	return e, err
}

func infoOf(actions []Action) CommitInfo {
	for _, a := range actions {
		if a.CommitInfo != nil {
			return *a.CommitInfo
		}
	}
	return CommitInfo{}
}

// Entries reads the commits from one version through another, oldest first. It
// stops after an error.
func (h *History) Entries(ctx context.Context, from, through int64) iter.Seq2[Entry, error] {
	return func(yield func(Entry, error) bool) {
		for version := from; version <= through; version++ {
			if e, err := h.Entry(ctx, version); !yield(e, err) || err != nil {
				return
			}
		}
	}
}

// VersionAt is the version that was current at a time. A time after the last
// commit gives the last commit.
func (h *History) VersionAt(ctx context.Context, at time.Time) (int64, error) {
	after, err := h.FirstSince(ctx, at.Truncate(time.Millisecond).Add(time.Millisecond))
	if err == nil && after <= max(h.Oldest(), h.Earliest()) {
		err = fault.New(fault.NotFound, "that time is before the table was made, or its version is %w; "+
			"the earliest available is %d", ErrVersionGone, h.Earliest())
	}
	return after - 1, err
}

// FirstSince is the first version committed at or after a time, or one past
// Latest if there is none.
func (h *History) FirstSince(ctx context.Context, at time.Time) (int64, error) {
	s, err := h.table.Latest(ctx)
	if err != nil {
		return 0, err
	}
	// File times and in-commit timestamps need not agree, as after a copy, so
	// the search stays on one side of the commit that switched between them.
	low, high := h.Oldest(), h.Latest()+1
	properties := s.metadata.Configuration
	if since, err := strconv.ParseInt(properties[timestampsSinceVersion], 10, 64); err == nil && s.inCommitTimestamps() {
		since = min(max(since, low), high)
		if millis, _ := strconv.ParseInt(properties[timestampsSinceTime], 10, 64); at.UnixMilli() >= millis {
			low = since
		} else {
			high = since
		}
	}
	found := sort.Search(int(high-low), func(i int) bool {
		e, readErr := h.Entry(ctx, low+int64(i))
		if readErr != nil {
			err = readErr
		}
		return !e.Time.Before(at)
	})
	return low + int64(found), err
}

package tables

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/govd/govd/cdf"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/lakehouse"
)

// Part is the rows that one stored file gives to a version, a commit or the change feed. A query is bound once over
// a relation of parts, and run for each of them.
type Part struct {
	// Name is the file's name in the table's folder.
	Name string
	// Key differs between any two parts whose rows may differ.
	Key string
	// Add is set if the part has every row of its file.
	Add *lakehouse.Add
	// Version and Time are those of the commit, for a part of a commit or of the feed.
	Version int64
	Time    time.Time
	// Removed is set for a file that its commit removes.
	Removed bool

	file sourceFile
}

type chosenPart struct{}

// Choose returns a context in which a relation of parts has the rows of this one.
func (p Part) Choose(ctx context.Context) context.Context {
	return context.WithValue(ctx, chosenPart{}, p)
}

// Partition is the text of the part's value in a partition column, or "" for NULL.
func (p Part) Partition(f lakehouse.Field) string {
	for name, value := range p.file.values {
		if strings.EqualFold(name, f.Physical) {
			return value
		}
	}
	return ""
}

// PartRelation is the Relation of one Part at a time.
func (s *Snapshot) PartRelation() *bind.Relation {
	return s.parted(s.source(s.Snapshot, asValues, true))
}

func (s *Snapshot) parted(src *source) *bind.Relation {
	src.parted, src.files = true, func([]plan.Condition) []sourceFile { return nil }
	return s.hidingState(src.relation())
}

// Parts lists the files that may have rows which meet some conditions, by name.
func (s *Snapshot) Parts(ctx context.Context, conditions []lakehouse.Condition) ([]Part, error) {
	matches := s.Matcher(conditions)
	return s.partsOf(ctx, slices.DeleteFunc(slices.Clone(s.Files()), func(f *lakehouse.Add) bool { return !matches(f) }))
}

func (s *Snapshot) partsOf(ctx context.Context, adds []*lakehouse.Add) (parts []Part, err error) {
	blanked, err := Blanked(ctx, s.Table)
	for _, f := range adds {
		p := Part{file: s.sourceFile(0, f)}
		if p.Name, err = s.Table.FileName(f.Path); err != nil {
			return nil, err
		}
		p.Key = partKey(p, blanked, vectorID(f.DeletionVector))
		if f.DeletionVector == nil && blanked[p.Name] == nil {
			p.Add = f
		}
		parts = append(parts, p)
	}
	slices.SortFunc(parts, func(a, b Part) int { return strings.Compare(a.Key, b.Key) })
	return parts, err
}

func partKey(p Part, blanked map[string][]int64, more ...string) string {
	return fmt.Sprintf("%q %d %q %d %q", p.Name, p.file.size, p.file.values, len(blanked[p.Name]), more)
}

func vectorID(v *lakehouse.DeletionVector) string {
	if v == nil {
		return ""
	}
	return v.ID()
}

// Commits is a run of commits as parts. Snapshot is the last one's.
type Commits struct {
	*Snapshot
	From     int64
	Relation *bind.Relation
	Parts    []Part
}

// ChangeParts is Changes in parts.
func (ts *Tables) ChangeParts(ctx context.Context, table gate.Access, r cdf.Range) (*Commits, error) {
	s, feed, err := ts.openFeed(ctx, table, r)
	if err != nil {
		return nil, err
	}
	src := s.feedSource()
	src.addPosition(true)
	c := &Commits{Snapshot: s, From: feed.From, Relation: s.parted(src)}
	blanked, err := Blanked(ctx, s.Table)
	for _, f := range feed.Files {
		p := Part{Version: f.Version, Time: f.Time, file: s.changeFile(f)}
		if p.Name, err = s.Table.FileName(f.Path); err != nil {
			return nil, err
		}
		p.Key = partKey(p, blanked, "changes", f.ChangeType, vectorID(f.Within), vectorID(f.Without))
		c.Parts = append(c.Parts, p)
	}
	return c, err
}

// maxCommitsInParts bounds CommitParts, each of whose commits costs as much as listing the table.
const maxCommitsInParts = 1000

// CommitParts lists the files that some commits added and removed, but for commits that only rearranged rows. It
// compares versions as time travel shows them, so a file that an erasure has removed gives way to its stand-in.
func (ts *Tables) CommitParts(ctx context.Context, table gate.Access, from, through int64) (*Commits, error) {
	latest, err := ts.Snapshot(ctx, table, nil)
	if err != nil {
		return nil, err
	}
	history, err := latest.Table.History(ctx)
	switch through = min(through, latest.Version()); {
	case err != nil:
		return nil, err
	case from < 0 || from > through:
		return nil, fault.New(fault.Invalid, "the versions cannot start at %d and end at %d", from, through)
	case through-from >= maxCommitsInParts:
		return nil, fault.New(fault.LimitExceeded, "one request covers at most %d versions; give the last", maxCommitsInParts)
	}
	c := &Commits{From: from}
	for version := max(from-1, 0); version <= through; version++ {
		before := c.Snapshot
		if c.Snapshot, err = ts.Snapshot(ctx, table, &bind.AsOf{Version: &version}); err != nil {
			return nil, err
		}
		if version >= from {
			if err := c.add(ctx, history, before); err != nil {
				return nil, err
			}
		}
	}
	c.Relation = c.PartRelation()
	return c, nil
}

// add lists what the latest commit so far has changed. before is nil for a table's first.
func (c *Commits) add(ctx context.Context, history *lakehouse.History, before *Snapshot) error {
	entry, err := history.Entry(ctx, c.Version())
	if !slices.ContainsFunc(entry.Actions, func(a lakehouse.Action) bool {
		return a.Add != nil && a.Add.DataChange || a.Remove != nil && a.Remove.DataChange
	}) {
		return err
	}
	var old []*lakehouse.Add
	if before != nil {
		old = before.Files()
	}
	for i, adds := range [][]*lakehouse.Add{filesNotIn(old, c.Files()), filesNotIn(c.Files(), old)} {
		parts, err := c.partsOf(ctx, adds)
		if err != nil {
			return err
		}
		for _, p := range parts {
			p.Version, p.Time, p.Removed = entry.Version, entry.Time, i == 0
			c.Parts = append(c.Parts, p)
		}
	}
	return nil
}

func filesNotIn(files, others []*lakehouse.Add) []*lakehouse.Add {
	there := make(map[[2]string]bool, len(others))
	for _, f := range others {
		there[[2]string{f.Path, vectorID(f.DeletionVector)}] = true
	}
	return slices.DeleteFunc(slices.Clone(files), func(f *lakehouse.Add) bool { return there[[2]string{f.Path, vectorID(f.DeletionVector)}] })
}

// PartGone explains a failure to find a part's file.
func PartGone(err error) error {
	if errors.Is(err, storage.ErrNotFound) {
		return fault.New(fault.NotFound, "a file of that version has been vacuumed or erased; read the latest version")
	}
	return err
}

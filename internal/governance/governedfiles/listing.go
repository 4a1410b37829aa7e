package governedfiles

import (
	"context"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// Query asks for files.
type Query struct {
	Span
	// Hints may leave out files with no row that meets them.
	Hints []Hint
	// Rows, if not zero, lets the listing stop once it has that many.
	Rows int64
	// Files, if not zero, ends a page at about that many. After is the Next of the page before.
	Files int
	After Position
}

// Hint is a condition whose Column is a name in any case.
type Hint struct {
	lakehouse.Condition
	// ValueType is the type in which the client compares, as Delta Sharing names it.
	ValueType string
}

// comparedAs has, for a column's type, the value types that compare as the column's own would. Under any other, such
// as a number for a column of text, a hint could skip a file that the client needs.
var comparedAs = map[string][]string{"byte": {"int", "long"}, "short": {"int", "long"}, "integer": {"int", "long"},
	"long": {"int", "long"}, "string": {"string"}, "date": {"date", "string"}, "boolean": {"bool"}}

// Position is where a page starts. It must not be shown to a caller, since it counts files that they may not see.
type Position struct {
	Part int `json:"part,omitempty"`
	// Of identifies the table, its rules and the list in which Part counts. Even one version's list can change, as when
	// an erasure replaces a file.
	Of string `json:"of,omitempty"`
}

// Table describes what a caller gets.
type Table struct {
	// Version is that of the stored table, or 0 for a view. First is the first version of a span of commits, or else
	// Version.
	Version, First int64
	// Versioned is set if there is a stored table, and ChangeFeed if it records changes that the caller may read.
	Versioned, ChangeFeed bool
	Protocol              *lakehouse.Protocol
	Metadata              *lakehouse.Metadata
}

// Listing is a page of files.
type Listing struct {
	Table
	Files []File
	// Start is where the first page starts. Next is zero on the last page.
	Start, Next Position
	// uses reports whether the listing has the files of a key in the cache.
	uses func(key string) bool
}

// File is a Parquet file, with at least one row.
type File struct {
	// Name is unique, and says nothing about the rows.
	Name      string
	Size      int64
	Partition map[string]string
	Stats     string
	Made      time.Time
	// Version and Time are those of the commit, in a span of commits. Removed is set if that removes the file.
	Version int64
	Time    time.Time
	Removed bool
}

func (d *reading) table() Table {
	t := Table{Protocol: d.served.Protocol(), Metadata: d.served.Metadata(), Versioned: d.snapshot != nil}
	if t.Versioned {
		t.Version, t.First, t.ChangeFeed = d.snapshot.Version(), d.snapshot.Version(), d.shared.History && d.snapshot.ChangeDataFeed()
	}
	if d.commits != nil {
		t.First = d.commits.From
	}
	return t
}

// Describe says what a caller would get, and reads no rows.
func (s *Service) Describe(ctx context.Context, caller gate.Caller, t Target, span Span) (table Table, err error) {
	err = s.gate.Do(ctx, caller, t.call("describeTable"), func(ctx context.Context, r *gate.Request) (gate.Step, error) {
		d, err := s.read(ctx, r, t, span)
		if err == nil {
			table = d.table()
		}
		return gate.Nothing(), err
	})
	return table, err
}

// FirstSince gives the first version of a table that was committed at or after a time.
func (s *Service) FirstSince(ctx context.Context, caller gate.Caller, t Target, at time.Time) (version int64, err error) {
	err = s.gate.Do(ctx, caller, t.call("describeTable"), func(ctx context.Context, r *gate.Request) (gate.Step, error) {
		d, err := s.read(ctx, r, t, Span{})
		if err != nil {
			return gate.Step{}, err
		} else if !d.shared.History || d.snapshot == nil {
			return gate.Step{}, errNoHistory
		}
		history, err := d.snapshot.Table.History(ctx)
		if err != nil {
			return gate.Step{}, err
		}
		if version, err = history.FirstSince(ctx, at); err == nil && version > history.Latest() {
			err = fault.New(fault.Invalid, "the table has no version since that time")
		}
		return gate.Nothing(), err
	})
	return version, err
}

// List gives a caller's files, and makes those that are not there yet.
func (s *Service) List(ctx context.Context, caller gate.Caller, t Target, q Query) (l *Listing, err error) {
	err = s.gate.Do(ctx, caller, t.call("queryTable"), func(ctx context.Context, r *gate.Request) (gate.Step, error) {
		d, err := s.read(ctx, r, t, q.Span)
		if err == nil && t.Share != "" {
			err = d.trace(ctx)
		}
		return gate.Run(func(ctx context.Context, p *gate.Permit) (err error) {
			l, err = s.list(ctx, p, d, q)
			return err
		}), err
	})
	return l, err
}

func (s *Service) list(ctx context.Context, p *gate.Permit, d *reading, q Query) (*Listing, error) {
	parts, err := d.parts(ctx, q.Hints)
	if err != nil {
		return nil, err
	}
	keys := make([]string, len(parts))
	for i, part := range parts {
		keys[i] = part.Key
	}
	start := Position{Of: digest(d.basis.Rules, keys)}
	if q.After != (Position{}) && q.After.Of != start.Of {
		return nil, errStale
	}
	m := s.newMaker(p, d)
	l, rows, next := &Listing{Table: d.table(), Start: start, uses: m.uses}, int64(0), q.After.Part
	for next < len(parts) && (q.Rows == 0 || rows < q.Rows) {
		window := len(parts) - next
		if q.Files > 0 && len(l.Files) >= q.Files {
			l.Next = Position{next, start.Of}
			break
		} else if q.Files > 0 {
			window = min(window, q.Files-len(l.Files))
		}
		if q.Rows > 0 { // it doubles, so that little is made for a few rows
			window = min(window, next-q.After.Part+1)
		}
		entries, err := m.entries(ctx, parts[next:next+window])
		if err == nil {
			err = m.describe(ctx, parts[next:next+window], entries)
		}
		if err != nil {
			return nil, err
		}
		for i, ofPart := range entries {
			for _, e := range ofPart {
				if rows += e.rows; e.rows > 0 {
					l.Files = append(l.Files, d.file(parts[next+i], e))
				}
			}
		}
		next += window
	}
	p.Count("files", int64(len(l.Files)))
	p.Count("rows", rows)
	if err := m.finish(ctx); err != nil {
		return nil, err
	}
	return l, p.Check(ctx)
}

// parts lists what to make files of. A view is one part.
func (d *reading) parts(ctx context.Context, hints []Hint) ([]tables.Part, error) {
	switch {
	case d.snapshot == nil:
		return []tables.Part{{}}, nil
	case d.commits != nil:
		return d.commits.Parts, nil
	}
	// A file's statistics cover its hidden rows and masked values too, so whether it is skipped would tell of them.
	usable := d.partitions
	if !d.protection.Any() && !d.snapshot.Supports("deletionVectors") {
		usable = d.snapshot.Schema()
	}
	var conditions []lakehouse.Condition
	for _, c := range hints {
		if i := slices.IndexFunc(usable, func(f lakehouse.Field) bool { return strings.EqualFold(f.Name, c.Column) }); i >= 0 &&
			(c.Values == nil || slices.Contains(comparedAs[usable[i].Type.Name], c.ValueType)) {
			c.Column = usable[i].Physical
			conditions = append(conditions, c.Condition)
		}
	}
	return d.snapshot.Parts(ctx, conditions)
}

func (d *reading) file(part tables.Part, e entry) File {
	f := File{Name: e.name, Size: e.size, Partition: map[string]string{}, Made: time.UnixMilli(e.created).UTC(),
		Stats: `{"numRecords":` + strconv.FormatInt(e.rows, 10) + "}", Version: part.Version, Time: part.Time, Removed: part.Removed}
	for _, column := range d.partitions {
		f.Partition[column.Name] = part.Partition(column)
	}
	if e.kind == passed {
		columns := slices.DeleteFunc(slices.Clone(d.served.Schema()), func(c lakehouse.Field) bool { return d.served.Partitioned(c.Physical) })
		if stats := lakehouse.ParseStats(part.Add.Stats); stats.NumRecords != nil && !stats.Misleads(columns) {
			f.Stats = part.Add.Stats
		}
	}
	return f
}

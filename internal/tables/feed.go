package tables

import (
	"context"
	"time"

	"github.com/govd/govd/cdf"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

// ChangeTypeColumn is the column of the change data feed that says what happened to a row, such as "insert".
const ChangeTypeColumn = "_change_type"

// Changes is a table's change data feed, and the snapshot whose schema it has.
// The relation has a column for each field of that schema, then _change_type,
// _commit_version and _commit_timestamp.
func (ts *Tables) Changes(ctx context.Context, table gate.Access, r cdf.Range) (*Snapshot, *bind.Relation, error) {
	s, feed, err := ts.openFeed(ctx, table, r)
	if err != nil {
		return nil, nil, err
	}
	src := s.feedSource()
	src.files = func([]plan.Condition) (files []sourceFile) {
		for _, f := range feed.Files {
			files = append(files, s.changeFile(f))
		}
		return files
	}
	return s, s.hidingState(src.relation()), nil
}

func (ts *Tables) openFeed(ctx context.Context, table gate.Access, r cdf.Range) (*Snapshot, *cdf.Feed, error) {
	s, err := ts.Open(table)
	if err != nil {
		return nil, nil, err
	}
	feed, err := cdf.Read(ctx, s.Table, r)
	if err != nil {
		return nil, nil, changesGone(ctx, s.Table, err)
	}
	s.Snapshot = feed.Snapshot
	return s, feed, nil
}

func (s *Snapshot) feedSource() *source {
	src := &source{tables: s.tables, table: s.Table, feed: true, byID: s.ColumnMapping() == "id"}
	src.addFields(s.Schema(), s.Partitioned, asValues)
	src.addFact(ChangeTypeColumn, types.String, 0).stored = &plan.Stored{Name: ChangeTypeColumn}
	src.addFact("_commit_version", types.BigInt, 1)
	src.addFact("_commit_timestamp", types.Timestamp, 2)
	return src
}

func (s *Snapshot) changeFile(f cdf.File) sourceFile {
	file := sourceFile{uri: f.Path, size: f.Size, values: f.PartitionValues, facts: []any{nil, f.Version, f.Time}}
	if f.ChangeType != "" {
		file.facts[0] = f.ChangeType
	}
	if f.Within != nil || f.Without != nil {
		file.marked = func(ctx context.Context) ([]int64, bool, error) { return f.Rows(ctx, s.Table) }
	}
	return file
}

// FeedRange reads the arguments of table_changes that follow the table's name.
func FeedRange(bounds []bind.Constant) (r cdf.Range, err error) {
	if len(bounds) < 1 || len(bounds) > 2 {
		return r, fault.New(fault.Invalid, "table_changes takes a table's name, a first version or time, and optionally a last")
	}
	if r.From, err = feedBound(bounds[0]); err == nil && len(bounds) == 2 {
		r.Through, err = feedBound(bounds[1])
	}
	return r, err
}

func feedBound(c bind.Constant) (cdf.Bound, error) {
	switch v := c.Value.(type) {
	case int64:
		if c.Type.IsIntegral() {
			return cdf.Bound{Version: &v}, nil
		}
	case time.Time:
		return cdf.Bound{Time: &v}, nil
	case string:
		if at, ok := types.ParseTimestamp(v, true); ok {
			return cdf.Bound{Time: &at}, nil
		}
	}
	return cdf.Bound{}, fault.New(fault.Invalid, "a bound of table_changes is a version, or a time such as '2025-01-31 08:00:00'")
}

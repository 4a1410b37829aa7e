package follow

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements/scan"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// These bound how long a reader waits for a scan.
const (
	maxValues  = 10_000
	maxCommits = 100
	maxFiles   = 1000
	maxBytes   = 4 << 30
)

// sampler reads the values of new fields in one version of a table, past filters and masks.
type sampler struct {
	permit   *gate.Permit
	snapshot *tables.Snapshot
	// files has the result of filesSince for each version.
	files map[int64][]*lakehouse.Add
}

// mayIdentify reports whether a scan looks at the values of a type. It judges the other types by name.
func mayIdentify(t types.Type) bool {
	return slices.ContainsFunc([]types.Kind{types.KindString, types.KindBinary, types.KindVariant, types.KindInt,
		types.KindBigInt, types.KindDecimal}, t.Contains)
}

// feed gives a column the field's values in the files that came after a version, or for -1 in all. It takes different
// values where it can, so that one placeholder in a million rows does not crowd out the rest.
func (s *sampler) feed(ctx context.Context, f field, since int64, column scan.Column) (values int, err error) {
	if !mayIdentify(f.typ) {
		return 0, nil
	}
	if _, listed := s.files[since]; !listed {
		if s.files == nil {
			s.files = map[int64][]*lakehouse.Add{}
		}
		if s.files[since], err = s.filesSince(ctx, since); err != nil {
			return 0, err
		}
	}
	if len(s.files[since]) == 0 {
		return 0, nil
	}
	value := fmt.Sprint("t.c", f.column)
	for _, name := range f.names[1:] {
		value += "." + types.QuoteName(name)
	}
	sql := "SELECT DISTINCT %[1]s FROM t WHERE %[1]s IS NOT NULL LIMIT %d"
	if f.typ.Contains(types.KindMap) || f.typ.Contains(types.KindVariant) {
		sql = "SELECT %[1]s FROM t WHERE %[1]s IS NOT NULL ORDER BY rand() LIMIT %d"
	}
	inputs := bind.Inputs{"t": tables.Numbered(s.snapshot.FilesRelation(s.files[since]))}
	q, err := bind.OwnSQL(ctx, bind.Session{}, inputs, fmt.Sprintf(sql, value, maxValues))
	if err != nil {
		return 0, err
	}
	rows, err := s.permit.Raw().Query(ctx, q)
	if err != nil {
		return 0, err
	}
	defer rows.Close()
	for ; rows.Next(); values++ {
		if v := rows.Row()[0]; len(f.names) > 1 && q.Fields()[0].Type.Kind == types.KindArray && !q.Fields()[0].Type.Equal(f.typ) {
			for _, element := range v.([]any) { // the way to the field leads through an array
				column.Add(element)
			}
		} else {
			column.Add(v)
		}
	}
	s.permit.Count("rows_sampled", int64(values))
	return values, rows.Err()
}

// filesSince lists the files that came after a version, newest first. It has those that later commits removed too,
// and no deletion vectors, because time travel and the change feed show such rows.
func (s *sampler) filesSince(ctx context.Context, since int64) (files []*lakehouse.Add, err error) {
	added, complete, err := s.addedSince(ctx, since)
	if err != nil {
		return nil, err
	}
	live := map[string]*lakehouse.Add{}
	for _, f := range s.snapshot.Files() {
		live[f.Path] = f
	}
	if !complete {
		others := slices.Clone(s.snapshot.Files())
		slices.SortStableFunc(others, func(a, b *lakehouse.Add) int { return int(b.ModificationTime - a.ModificationTime) })
		added = append(added, others...)
	}
	seen, size := map[string]bool{}, int64(0)
	for _, f := range added {
		if seen[f.Path] || len(files) == maxFiles || size > maxBytes {
			continue
		}
		if seen[f.Path] = true; live[f.Path] == nil {
			if exists, err := s.exists(ctx, f); err != nil {
				return nil, err
			} else if !exists {
				continue
			}
		}
		whole := *f
		whole.DeletionVector = nil
		files, size = append(files, &whole), size+f.Size
	}
	return files, nil
}

// addedSince reads the commits after a version, newest first, and reports whether it read them all. It stops at a
// change of schema, since older files may have the same name for a column of another type.
func (s *sampler) addedSince(ctx context.Context, since int64) (added []*lakehouse.Add, complete bool, err error) {
	history, err := s.snapshot.Table.History(ctx)
	if err != nil {
		return nil, false, err
	}
	for version := s.snapshot.Version(); version > since; version-- {
		if version < history.Oldest() || version <= s.snapshot.Version()-maxCommits {
			return added, false, nil
		}
		entry, err := history.Entry(ctx, version)
		if err != nil {
			return nil, false, err
		}
		for _, a := range entry.Actions {
			if a.Add != nil {
				added = append(added, a.Add)
			}
		}
		if slices.ContainsFunc(entry.Actions, func(a lakehouse.Action) bool { return a.Metadata != nil }) {
			return added, false, nil
		}
	}
	return added, true, nil
}

func (s *sampler) exists(ctx context.Context, f *lakehouse.Add) (bool, error) {
	name, err := s.snapshot.Table.FileName(f.Path)
	if err == nil {
		_, err = s.snapshot.Table.Store().Stat(ctx, name)
	}
	if errors.Is(err, storage.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

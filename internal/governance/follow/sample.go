package follow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/govd/govd/internal/fault"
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
	// spans has the result of spansSince for each version.
	spans map[int64][]span
	// stored says, by path, whether a file is still in storage.
	stored map[string]bool
}

// span is some files that were written under one schema.
type span struct {
	fields []field
	files  []*lakehouse.Add
}

// has reports whether a field is in the span's files, in a column that can be read as it is now.
func (s span) has(f field, now []field) bool {
	isIn := func(f field, all []field) bool {
		return slices.ContainsFunc(all, func(other field) bool {
			return other.key == f.key && slices.Equal(other.names[1:], f.names[1:]) && other.typ.Equal(f.typ)
		})
	}
	return isIn(f, s.fields) && !slices.ContainsFunc(s.fields, func(old field) bool { return old.key == f.key && !isIn(old, now) })
}

func newSampler(p *gate.Permit, snapshot *tables.Snapshot) *sampler {
	s := &sampler{permit: p, snapshot: snapshot, spans: map[int64][]span{}, stored: map[string]bool{}}
	for _, f := range snapshot.Files() {
		s.stored[f.Path] = true
	}
	return s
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
	files, err := s.filesSince(ctx, f, since)
	if len(files) == 0 {
		return 0, err
	}
	value := fmt.Sprint("t.c", f.column)
	for _, name := range f.names[1:] {
		value += "." + types.QuoteName(name)
	}
	sql := "SELECT DISTINCT %[1]s FROM t WHERE %[1]s IS NOT NULL LIMIT %d"
	if f.typ.Contains(types.KindMap) || f.typ.Contains(types.KindVariant) {
		sql = "SELECT %[1]s FROM t WHERE %[1]s IS NOT NULL ORDER BY rand() LIMIT %d"
	}
	inputs := bind.Inputs{"t": tables.Numbered(s.snapshot.FilesRelation(files))}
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

// filesSince lists the files with a field that came after a version, newest first. It has those that later commits
// removed too, and no deletion vectors, because time travel and the change feed show such rows.
func (s *sampler) filesSince(ctx context.Context, f field, since int64) (files []*lakehouse.Add, err error) {
	if s.spans[since] == nil {
		if s.spans[since], err = s.spansSince(ctx, since); err != nil {
			return nil, err
		}
	}
	spans, seen, size := s.spans[since], map[string]bool{}, int64(0)
	for _, span := range spans {
		if !span.has(f, spans[0].fields) {
			continue
		}
		for _, file := range span.files {
			if len(files) == maxFiles || size > maxBytes {
				return files, nil
			}
			if stored, err := s.isStored(ctx, file); err != nil {
				return nil, err
			} else if stored && !seen[file.Path] {
				whole := *file
				whole.DeletionVector = nil
				seen[file.Path], files, size = true, append(files, &whole), size+file.Size
			}
		}
	}
	return files, nil
}

// spansSince reads the commits after a version, newest first. Unless one span has them all, a last span has the
// current files.
func (s *sampler) spansSince(ctx context.Context, since int64) ([]span, error) {
	history, err := s.snapshot.Table.History(ctx)
	if err != nil {
		return nil, err
	}
	spans, version := []span{{fields: fieldsIn(s.snapshot.Schema())}}, s.snapshot.Version()
	for oldest := max(since+1, history.Oldest(), version-maxCommits+1); version >= oldest; version-- {
		entry, err := history.Entry(ctx, version)
		if err != nil {
			return nil, err
		}
		for _, a := range entry.Actions {
			if last := &spans[len(spans)-1]; a.Add != nil {
				last.files = append(last.files, a.Add)
			}
		}
		if !slices.ContainsFunc(entry.Actions, func(a lakehouse.Action) bool { return a.Metadata != nil }) {
			continue
		}
		// A version that cannot be read gets no fields, since nobody can travel to it either.
		if spans = append(spans, span{}); version > max(oldest, history.Earliest()) {
			if before, err := s.snapshot.Table.At(ctx, version-1); err == nil {
				spans[len(spans)-1].fields = fieldsIn(before.Schema())
			} else if !fault.Is(err, fault.Unsupported) {
				return nil, err
			}
		}
	}
	if version > since || len(spans) > 1 {
		current := slices.SortedStableFunc(slices.Values(s.snapshot.Files()),
			func(a, b *lakehouse.Add) int { return cmp.Compare(b.ModificationTime, a.ModificationTime) })
		spans = append(spans, span{spans[0].fields, current})
	}
	return spans, nil
}

func (s *sampler) isStored(ctx context.Context, f *lakehouse.Add) (bool, error) {
	if stored, known := s.stored[f.Path]; known {
		return stored, nil
	}
	name, err := s.snapshot.Table.FileName(f.Path)
	if err == nil {
		_, err = s.snapshot.Table.Store().Stat(ctx, name)
	}
	if err != nil && !errors.Is(err, storage.ErrNotFound) {
		return false, err
	}
	s.stored[f.Path] = err == nil
	return err == nil, nil
}

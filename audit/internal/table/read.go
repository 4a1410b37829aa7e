package table

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/govd/govd/audit/internal/event"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/lakehouse"
)

// File is a data file, with what the log claims of it.
type File struct {
	*lakehouse.Add
	Date              string
	First, Last, Rows int64
}

// Files lists a snapshot's files in the order of their events. A file without statistics is assumed to hold any
// seq.
func Files(s *lakehouse.Snapshot) []File {
	var files []File
	for _, add := range s.Files() {
		stats := lakehouse.ParseStats(add.Stats)
		seq := func(values map[string]any, otherwise int64) int64 {
			text, _ := values["seq"].(json.Number)
			if n, err := text.Int64(); err == nil {
				return n
			}
			return otherwise
		}
		f := File{Add: add, Date: add.PartitionValues[dateColumn], First: seq(stats.MinValues, 0),
			Last: seq(stats.MaxValues, math.MaxInt64)}
		if stats.NumRecords != nil {
			f.Rows = *stats.NumRecords
		}
		files = append(files, f)
	}
	slices.SortFunc(files, func(a, b File) int { return cmp.Compare(a.First, b.First) })
	return files
}

// Read yields a file's rows a chunk at a time, and stops after an error. T is
// event.Row, or a struct of some of its columns.
func Read[T any](ctx context.Context, t Table, f File) iter.Seq2[[]T, error] {
	return read[T](ctx, t, f, func(parquet.RowGroup) bool { return true })
}

func read[T any](ctx context.Context, t Table, f File, wanted func(parquet.RowGroup) bool) iter.Seq2[[]T, error] {
	return func(yield func([]T, error) bool) {
		name, err := t.FileName(f.Path)
		if err != nil {
			yield(nil, err)
			return
		}
		stored, err := t.Store().Open(ctx, name)
		if err != nil {
			yield(nil, err)
			return
		}
		defer stored.Close()
		var groups []parquet.RowGroup
		err = guarded(name, func() error {
			file, err := parquet.OpenFile(stored, stored.Info().Size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
			if err == nil {
				groups, err = file.RowGroups(), checkColumns(file.Schema())
			}
			return err
		})
		for _, group := range groups {
			if err == nil && wanted(group) {
				err = readGroup(ctx, name, group, yield)
			}
		}
		if err != nil && !errors.Is(err, errStopped) {
			yield(nil, err)
		}
	}
}

var errStopped = errors.New("the reader has had enough")

func readGroup[T any](ctx context.Context, name string, group parquet.RowGroup, yield func([]T, error) bool) error {
	var reader *parquet.GenericReader[T]
	if err := guarded(name, func() error { reader = parquet.NewGenericRowGroupReader[T](group); return nil }); err != nil {
		return err
	}
	defer reader.Close()
	var decoded tally
	for left := group.NumRows(); left > 0; {
		rows := make([]T, min(left, 256))
		err := guarded(name, func() error {
			n, err := reader.Read(rows)
			if rows = rows[:n]; n > 0 && errors.Is(err, io.EOF) {
				return nil
			}
			return err
		})
		if err = cmp.Or(err, ctx.Err()); err != nil {
			return err
		}
		if events, whole := any(rows).([]event.Row); whole {
			if i := slices.IndexFunc(events, func(r event.Row) bool { return r.Format > event.Format }); i >= 0 {
				return fault.New(fault.Corrupt, "the audit event with seq %d was altered, or was written by a newer govd", events[i].Seq)
			}
			decoded.add(events)
		}
		if left -= int64(len(rows)); !yield(rows, nil) {
			return errStopped
		}
	}
	if _, whole := any([]T{}).([]event.Row); !whole {
		return nil
	}
	return guarded(name, func() error { return decoded.check(group) })
}

// guarded turns the decoder's errors, and its panics on a malformed file, into CORRUPT.
func guarded(name string, decode func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("%v", cause)
		}
		if err != nil {
			err = fault.New(fault.Corrupt, "the audit table's file %s cannot be read: %w", name, err)
		}
	}()
	return decode()
}

var rowSchema = parquet.SchemaOf(event.Row{})

// checkColumns refuses a file whose columns differ from an event's, since another engine might then read a
// different column than the verifier does.
func checkColumns(schema *parquet.Schema) error {
	names := func(s *parquet.Schema) (all []string) {
		for _, path := range s.Columns() {
			all = append(all, fmt.Sprint(path[0], len(path)))
		}
		return slices.Sorted(slices.Values(all))
	}
	if !slices.Equal(names(schema), names(rowSchema)) {
		return errors.New("its columns are not those of an event")
	}
	return nil
}

// Range returns the rows whose seq is from first through last, in order.
func (t Table) Range(ctx context.Context, files []File, first, last int64) ([]event.Row, error) {
	overlaps := func(group parquet.RowGroup) bool {
		column, _ := group.Schema().Lookup("seq")
		low, high, known := group.ColumnChunks()[column.ColumnIndex].(*parquet.FileColumnChunk).Bounds()
		return !known || low.Int64() <= last && high.Int64() >= first
	}
	var found []event.Row
	for _, f := range files {
		if f.First > last || f.Last < first {
			continue
		}
		for rows, err := range read[event.Row](ctx, t, f, overlaps) {
			if err != nil {
				return nil, err
			}
			found = append(found, slices.DeleteFunc(rows, func(r event.Row) bool { return r.Seq < first || r.Seq > last })...)
		}
	}
	slices.SortStableFunc(found, func(a, b event.Row) int { return cmp.Compare(a.Seq, b.Seq) })
	return found, nil
}

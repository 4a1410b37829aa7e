package infer

import (
	"context"
	"errors"
	"io"
	"slices"

	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/format"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/parquet/fileschema"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/types"
)

// requireMicroseconds refuses a Parquet file with times that a TIMESTAMP would cut,
// unless schemaHints gives their column a type with timestamps.
func requireMicroseconds(ctx context.Context, file io.ReaderAt, size int64, path string, o *options) (err error) {
	damaged := fault.New(fault.Data, "%s is damaged", nameOf(path))
	defer func() {
		if recover() != nil { // parquet-go panics on some malformed pages
			err = damaged
		}
	}()
	f, err := parquet.OpenFile(file, size, parquet.SkipPageIndex(true), parquet.SkipBloomFilters(true))
	if err != nil {
		return damaged
	}
	columns := f.Schema().Columns()
	for _, group := range f.RowGroups() {
		for i, chunk := range group.ColumnChunks() {
			hint, _ := o.asked(columns[i][0])
			if hint.Contains(types.KindTimestamp) || hint.Contains(types.KindTimestampNTZ) || !inNanoseconds(chunk.Type()) {
				continue
			}
			switch finer, err := hasNanoseconds(ctx, chunk); {
			case ctx.Err() != nil:
				return ctx.Err()
			case err != nil:
				return damaged
			case finer:
				return fault.New(fault.Data, "the column %s of %s has times finer than a microsecond; "+
					"to cut them, give its type in the option schemaHints",
					personal.Of(columns[i][0]), nameOf(path))
			}
		}
	}
	return nil
}

func inNanoseconds(t parquet.Type) bool {
	if t.LogicalType() == nil {
		return t.Kind() == parquet.Int96
	}
	timestamp, ok := t.LogicalType().Value.(*format.TimestampType)
	if ok {
		_, ok = timestamp.Unit.Value.(*format.NanoSeconds)
	}
	return ok
}

func hasNanoseconds(ctx context.Context, chunk parquet.ColumnChunk) (bool, error) {
	values, batch := parquet.NewColumnChunkValueReader(chunk), make([]parquet.Value, 4096)
	defer values.Close()
	for ctx.Err() == nil {
		n, err := values.ReadValues(batch)
		for _, v := range batch[:n] {
			if !v.IsNull() && nanosecondsOf(v)%1000 != 0 {
				return true, nil
			}
		}
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return false, err
		}
	}
	return false, nil
}

// nanosecondsOf counts from 1970, or for an INT96 from the start of its day.
func nanosecondsOf(v parquet.Value) int64 {
	if v.Kind() == parquet.Int96 {
		return v.Int96().Int64() // the lower 64 bits
	}
	return v.Int64()
}

func hasLeaf(n *fileschema.Node, test func(parquet.Type) bool) bool {
	if n == nil || n.Leaf != nil {
		return n != nil && test(n.Leaf)
	}
	return hasLeaf(n.Key, test) || hasLeaf(n.Element, test) ||
		slices.ContainsFunc(n.Fields, func(f *fileschema.Node) bool { return hasLeaf(f, test) })
}

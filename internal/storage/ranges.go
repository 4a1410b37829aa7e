package storage

import (
	"context"
	"io"
)

// Range is the bytes of a file from Start up to, but not including, End.
type Range struct{ Start, End int64 }

// FirstRange is the part of an object that is fetched when it is opened: its first bytes or, if FromEnd is set, its
// last. An object that is no longer than this takes one request.
type FirstRange struct {
	Bytes   int64
	FromEnd bool
}

type rangesKey struct{}

// ByRanges returns a context in which an object store's Open fetches only the first range, and the File fetches the
// rest as it is read. The context must therefore last until the File is closed. It has no effect on local folders, or
// on Store.Local.
//
// All that the File gives comes from one version of the object. If the object is replaced or deleted meanwhile, a read
// fails with fault.Unavailable, so that the caller's work is tried again from a new listing.
func ByRanges(ctx context.Context, first FirstRange) context.Context {
	return context.WithValue(ctx, rangesKey{}, first)
}

// FirstRangeOf reports whether a context comes from ByRanges, and with what range.
func FirstRangeOf(ctx context.Context) (FirstRange, bool) {
	first, ok := ctx.Value(rangesKey{}).(FirstRange)
	return first, ok
}

// RangedFile is a File that fetches its bytes as they are read.
type RangedFile interface {
	File
	// Expect says that some ranges are about to be read. The first read in a run of adjacent ones fetches the whole run.
	Expect(ranges ...Range)
	// FetchError is the error of the first fetch that failed. Every read after it fails too.
	FetchError() error
}

// Expect is RangedFile.Expect, and does nothing to any other file.
func Expect(file io.ReaderAt, ranges ...Range) {
	if ranged, ok := file.(RangedFile); ok {
		ranged.Expect(ranges...)
	}
}

// FetchError is RangedFile.FetchError, and nil for any other file. Decoders tend to report a failed read as damage, so
// ask this before believing one.
func FetchError(file io.ReaderAt) error {
	if ranged, ok := file.(RangedFile); ok {
		return ranged.FetchError()
	}
	return nil
}

package objectcache

import (
	"context"
	"io"
	"io/fs"
	"os"
	"sync"

	"github.com/govd/govd/internal/storage"
)

const (
	// joinGap is the widest gap between two expected ranges that is fetched with them, to save a request.
	joinGap = 32 << 10
	// The first exactFetches reads that nobody expected fetch only their own bytes. The next fetches a block of
	// firstBlock bytes, and each after it twice as much. So a few probes cost few bytes, and any number few requests.
	exactFetches = 32
	firstBlock   = 1 << 10
)

// rangedFile is a partial copy of an object: a sparse file in the cache's folder, which is filled as it is read and
// deleted when it is closed. Until then it counts as a copy in use, so Cache.Forget waits for it.
type rangedFile struct {
	// local gives Info and Close.
	local file
	// fetch writes a range of the object to the local file.
	fetch func(storage.Range) (Reply, error)

	mu                sync.Mutex
	present, expected rangeSet
	// unexpected counts the fetches outside the expected ranges.
	unexpected int
	failure    error
}

func (r Reader) newRangedFile(ctx context.Context, name string, local file, present storage.Range) *rangedFile {
	return &rangedFile{local: local, present: rangeSet{present}, fetch: func(wanted storage.Range) (Reply, error) {
		return r.Download(ctx, Request{Name: name, Range: wanted, IfMatch: local.info.Stamp}, local.File)
	}}
}

func (f *rangedFile) Info() storage.Info { return f.local.info }

func (f *rangedFile) Close() error { return f.local.Close() }

func (f *rangedFile) Expect(ranges ...storage.Range) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, r := range ranges {
		// The ranges come from the file's own footer, which may be damaged.
		if r = f.clip(r); r.Start < r.End {
			f.expected.add(r, joinGap)
		}
	}
}

func (f *rangedFile) FetchError() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.failure
}

func (f *rangedFile) clip(r storage.Range) storage.Range {
	return storage.Range{Start: max(r.Start, 0), End: min(r.End, f.local.info.Size)}
}

func (f *rangedFile) ReadAt(into []byte, offset int64) (int, error) {
	if offset < 0 {
		return 0, &os.PathError{Op: "read", Err: fs.ErrInvalid}
	} else if offset >= f.local.info.Size {
		return 0, io.EOF
	}
	wanted := f.clip(storage.Range{Start: offset, End: offset + int64(len(into))})
	if err := f.fill(wanted); err != nil {
		return 0, err
	}
	n, err := f.local.ReadAt(into[:wanted.End-offset], offset)
	if err != nil {
		return n, Failure(err)
	} else if n < len(into) {
		return n, io.EOF
	}
	return n, nil
}

// fill makes sure that the local file has a range, with at most one fetch.
func (f *rangedFile) fill(wanted storage.Range) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	wanted, lacks := f.present.lacking(wanted)
	if !lacks || f.failure != nil {
		return f.failure
	}
	wanted, _ = f.present.lacking(f.widen(wanted))
	var reply Reply
	if reply, f.failure = f.fetch(wanted); f.failure == nil {
		f.present.add(reply.Range, 0)
	}
	return f.failure
}

// widen adds to a range what is likely to be read next.
func (f *rangedFile) widen(r storage.Range) storage.Range {
	if from, to := f.expected.overlapping(r); from < to {
		return storage.Range{Start: min(r.Start, f.expected[from].Start), End: max(r.End, f.expected[to-1].End)}
	}
	if f.unexpected++; f.unexpected <= exactFetches {
		return r
	}
	block := int64(firstBlock) << min(f.unexpected-exactFetches-1, 40)
	return f.clip(storage.Range{Start: r.Start / block * block, End: (r.End + block - 1) / block * block})
}

package objectcache

import (
	"context"
	"errors"
	"os"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/storage"
)

// parallel bounds the downloads that one call makes at a time.
const parallel = 16

// ErrUnchanged is Download's answer when the object still has the ETag in Request.IfNoneMatch.
var ErrUnchanged = errors.New("the object has not changed")

// Request asks for an object, or for a part of one.
type Request struct {
	Name string
	// First, unless it is zero, asks for one end of the object. IfNoneMatch, if set, is the ETag of a cached copy.
	First       storage.FirstRange
	IfNoneMatch string
	// Range asks for more of an object that was opened when its ETag was IfMatch. The two are set together.
	Range   storage.Range
	IfMatch string
}

// Reply describes an object, and says which of its bytes were downloaded: at least those that were asked for.
type Reply struct {
	Info  storage.Info
	Range storage.Range
}

// Reader gives one folder of an object store the Open and Local of storage.Store, through the cache.
type Reader struct {
	Cache *Cache
	// Folder is the folder's URL, with a slash at its end.
	Folder string
	// Download writes bytes of an object to a file, at the offsets that they have in the object.
	Download func(ctx context.Context, request Request, to *os.File) (Reply, error)
}

// fetch returns a local copy of an object, which the caller must release. It asks the store whether a cached
// copy is current, since erasure may overwrite any file. Unless first is zero, a new copy may have only that range.
func (r Reader) fetch(ctx context.Context, name string, first storage.FirstRange) (*copied, error) {
	cached, confirmed := r.Cache.take(r.Folder + name)
	if cached == nil {
		return r.download(ctx, Request{Name: name, First: first})
	}
	if storage.IsFresh(ctx, confirmed) {
		return cached, nil
	}
	began := time.Now()
	fresh, err := r.download(ctx, Request{Name: name, First: first, IfNoneMatch: cached.info.Stamp})
	if errors.Is(err, ErrUnchanged) {
		r.Confirm(map[string]string{name: cached.info.Stamp}, began, false)
		return cached, nil
	}
	if r.Cache.release(cached); errors.Is(err, storage.ErrNotFound) || err == nil && !worthKeeping(ctx, fresh) {
		r.Drop(name)
	}
	return fresh, err
}

func (r Reader) download(ctx context.Context, request Request) (*copied, error) {
	e, f, err := r.Cache.begin(r.Folder + request.Name)
	if err != nil {
		return nil, Failure(err)
	}
	reply, err := r.Download(ctx, request, f)
	if unwritten := f.Close(); err == nil && unwritten != nil {
		err = Failure(unwritten)
	}
	if err != nil {
		r.Cache.release(e)
		return nil, err
	}
	if e.info, e.present = reply.Info, reply.Range; worthKeeping(ctx, e) {
		r.Cache.keep(e)
	}
	return e, nil
}

func worthKeeping(ctx context.Context, e *copied) bool { return e.whole() && storage.MayCache(ctx) }

// Failure is the error for a local copy that cannot be written.
func Failure(err error) error {
	return fault.New(fault.Unavailable, "cannot write to the local cache: %s", personal.Of(err.Error()))
}

// Drop evicts the copy of an object that has been replaced or deleted.
func (r Reader) Drop(name string) { r.Cache.drop(r.Folder + name) }

// Confirm checks the copies against a listing's ETags, by name, and evicts those that have changed. If the listing
// is of the whole folder, it also evicts those that were not listed.
func (r Reader) Confirm(etags map[string]string, began time.Time, whole bool) {
	r.Cache.confirm(r.Folder, etags, began, whole)
}

type file struct {
	*os.File
	info    storage.Info
	release func()
}

func (f file) Info() storage.Info { return f.info }

func (f file) Close() error {
	defer f.release()
	return f.File.Close()
}

// Open implements storage.Store.
func (r Reader) Open(ctx context.Context, name string) (storage.File, error) {
	first, _ := storage.FirstRangeOf(ctx)
	e, err := r.fetch(ctx, name, first)
	if err != nil {
		return nil, err
	}
	mode := os.O_RDONLY
	if !e.whole() {
		mode = os.O_RDWR
	}
	f, err := os.OpenFile(e.path, mode, 0)
	if err != nil {
		r.Cache.release(e)
		return nil, Failure(err)
	}
	local := file{f, e.info, sync.OnceFunc(func() { r.Cache.release(e) })}
	if e.whole() {
		return local, nil
	}
	return r.newRangedFile(ctx, name, local, e.present), nil
}

// Local implements storage.Store.
func (r Reader) Local(ctx context.Context, names []string) ([]string, func(), error) {
	paths, copies := make([]string, len(names)), make([]*copied, len(names))
	release := sync.OnceFunc(func() {
		for _, e := range copies {
			if e != nil {
				r.Cache.release(e)
			}
		}
	})
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(parallel)
	for i, name := range names {
		group.Go(func() (err error) {
			if copies[i], err = r.fetch(ctx, name, storage.FirstRange{}); err == nil {
				paths[i] = copies[i].path
			}
			return err
		})
	}
	if err := group.Wait(); err != nil {
		release()
		return nil, nil, err
	}
	return paths, release, nil
}

// Package objectcache keeps local copies of the objects in object stores, since the engine reads only local files.
package objectcache

import (
	"context"
	"math"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"github.com/govd/govd/internal/storage"
)

// blockSize is the least that a copy counts for, so that the cache's entries are bounded too.
const blockSize = 4096

// Cache holds local copies of objects, by URL. It evicts the least recently used first. A copy
// that is in use is deleted only once it is released.
type Cache struct {
	dir   string
	limit int64

	mu     sync.Mutex
	size   int64
	copies *simplelru.LRU[string, *copied]
	// era counts the calls of clear, and busy has, by era, the copies in use or being made.
	era  int
	busy map[int]int
}

type copied struct {
	key, path string
	info      storage.Info
	// confirmed is when a request began that found the object unchanged.
	confirmed time.Time
	era, uses int
	// present is the part of the object that was downloaded. The cache keeps only whole copies.
	present storage.Range
	// kept is set while the copy is in Cache.copies.
	kept bool
}

func (e *copied) whole() bool { return e.present == storage.Range{End: e.info.Size} }

// New makes a cache in a private folder, which holds about limit bytes besides the files in use.
func New(dir string, limit int64) *Cache {
	c := &Cache{dir: dir, limit: limit, busy: map[int]int{}}
	// The cache is bounded by bytes, so the number of entries is not. Only a size below 1 is an error.
	c.copies, _ = simplelru.NewLRU(math.MaxInt, func(_ string, e *copied) {
		if e.kept, c.size = false, c.size-max(e.info.Size, blockSize); e.uses == 0 {
			_ = os.Remove(e.path)
		}
	})
	return c
}

// Forget evicts every copy whose object has not been seen to exist since the given time. It returns
// once those copies are off the disk, which may mean waiting for their readers.
func (c *Cache) Forget(ctx context.Context, since time.Time) error {
	for c.clear(since); !c.quiet() && ctx.Err() == nil; {
		time.Sleep(20 * time.Millisecond)
	}
	return ctx.Err()
}

// begin starts a copy, which is in use until it is released.
func (c *Cache) begin(key string) (*copied, *os.File, error) {
	if err := os.MkdirAll(c.dir, 0o700); err != nil {
		return nil, nil, err
	}
	f, err := os.CreateTemp(c.dir, "")
	if err != nil {
		return nil, nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.use(c.era, 1)
	return &copied{key: key, path: f.Name(), era: c.era, uses: 1, confirmed: time.Now()}, f, nil
}

// keep adds a finished copy, unless the cache was cleared while it was made.
func (c *Cache) keep(e *copied) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.copies.Remove(e.key); e.era != c.era {
		return
	}
	c.copies.Add(e.key, e)
	e.kept, c.size = true, c.size+max(e.info.Size, blockSize)
	for c.size > c.limit {
		c.copies.RemoveOldest()
	}
}

// take puts a copy in use, and says when it was confirmed. It is nil if there is none.
func (c *Cache) take(key string) (*copied, time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e, ok := c.copies.Get(key)
	if !ok {
		return nil, time.Time{}
	}
	e.uses++
	c.use(e.era, 1)
	return e, e.confirmed
}

func (c *Cache) release(e *copied) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.use(e.era, -1)
	if e.uses--; e.uses == 0 && !e.kept {
		_ = os.Remove(e.path)
	}
}

func (c *Cache) use(era, n int) {
	if c.busy[era] += n; c.busy[era] == 0 {
		delete(c.busy, era)
	}
}

func (c *Cache) drop(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.copies.Remove(key)
}

func (c *Cache) confirm(folder string, etags map[string]string, began time.Time, whole bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for name, etag := range etags {
		if e, ok := c.copies.Peek(folder + name); ok && e.info.Stamp != etag {
			c.copies.Remove(e.key)
		} else if ok && e.confirmed.Before(began) {
			e.confirmed = began
		}
	}
	if !whole {
		return
	}
	for _, key := range c.copies.Keys() {
		name, inside := strings.CutPrefix(key, folder)
		if _, listed := etags[name]; inside && !listed {
			c.copies.Remove(key)
		}
	}
}

// clear removes the copies that were last confirmed before a time.
func (c *Cache) clear(before time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.era++
	for _, e := range c.copies.Values() {
		if e.confirmed.Before(before) {
			c.copies.Remove(e.key)
			continue
		}
		c.use(e.era, -e.uses)
		e.era = c.era
		c.use(e.era, e.uses)
	}
}

// quiet reports whether no copy from before the last clear is still in use.
func (c *Cache) quiet() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.busy) == 0 || len(c.busy) == 1 && c.busy[c.era] > 0
}

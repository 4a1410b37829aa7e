package s3

import (
	"container/list"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/govd/govd/internal/storage"
)

// blockSize is the least that a copy counts for, so that the cache's entries are bounded too.
const blockSize = 4096

// cache holds local copies of objects, by location and name. It evicts the least recently used first. A copy
// that is in use is deleted only once it is released.
type cache struct {
	dir   string
	limit int64

	mu     sync.Mutex
	size   int64
	copies map[string]*copied
	order  list.List
	// era counts the calls of clear, and busy has, by era, the copies in use or being made.
	era  int
	busy map[int]int
}

type copied struct {
	key, path, etag string
	info            storage.Info
	// confirmed is when a request began that found the object unchanged.
	confirmed time.Time
	era, uses int
	place     *list.Element
}

func newCache(dir string, limit int64) *cache {
	return &cache{dir: dir, limit: limit, copies: map[string]*copied{}, busy: map[int]int{}}
}

// begin starts a copy, which is in use until it is released.
func (c *cache) begin(key string) (*copied, *os.File, error) {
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
func (c *cache) keep(e *copied) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.remove(c.copies[e.key]); e.era != c.era {
		return
	}
	c.copies[e.key], e.place, c.size = e, c.order.PushBack(e), c.size+max(e.info.Size, blockSize)
	for c.size > c.limit {
		c.remove(c.order.Front().Value.(*copied))
	}
}

// take puts a copy in use, and says when it was confirmed. It is nil if there is none.
func (c *cache) take(key string) (*copied, time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	e := c.copies[key]
	if e == nil {
		return nil, time.Time{}
	}
	e.uses++
	c.use(e.era, 1)
	c.order.MoveToBack(e.place)
	return e, e.confirmed
}

func (c *cache) release(e *copied) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.use(e.era, -1)
	if e.uses--; e.uses == 0 && e.place == nil {
		_ = os.Remove(e.path)
	}
}

func (c *cache) use(era, n int) {
	if c.busy[era] += n; c.busy[era] == 0 {
		delete(c.busy, era)
	}
}

func (c *cache) remove(e *copied) {
	if e == nil {
		return
	}
	c.order.Remove(e.place)
	delete(c.copies, e.key)
	if e.place, c.size = nil, c.size-max(e.info.Size, blockSize); e.uses == 0 {
		_ = os.Remove(e.path)
	}
}

func (c *cache) drop(key string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.remove(c.copies[key])
}

// confirm checks the cached copies against the ETags from a listing, and evicts those that changed. If the
// listing covered a whole folder, whole is that folder's key prefix, and copies under it that were not listed
// are evicted too.
func (c *cache) confirm(etags map[string]string, began time.Time, whole string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for key, etag := range etags {
		if e := c.copies[key]; e != nil && e.etag != etag {
			c.remove(e)
		} else if e != nil && e.confirmed.Before(began) {
			e.confirmed = began
		}
	}
	if whole == "" {
		return
	}
	for key, e := range c.copies {
		if _, listed := etags[key]; !listed && strings.HasPrefix(key, whole) {
			c.remove(e)
		}
	}
}

// clear removes the copies that were last confirmed before a time.
func (c *cache) clear(before time.Time) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.era++
	for _, e := range c.copies {
		if e.confirmed.Before(before) {
			c.remove(e)
			continue
		}
		c.use(e.era, -e.uses)
		e.era = c.era
		c.use(e.era, e.uses)
	}
}

// quiet reports whether no copy from before the last clear is still in use.
func (c *cache) quiet() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return len(c.busy) == 0 || len(c.busy) == 1 && c.busy[c.era] > 0
}

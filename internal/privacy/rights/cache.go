package rights

import (
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"sync"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/privacy/subjects/graph"
)

// maxCachedPeople bounds the cache's memory. A person counts once for each table that they are hidden in.
const maxCachedPeople = 50_000

// restrictionCache spares a query the decrypting and indexing of every restriction. It lives in memory only. Each use
// first reads the metastore's revisions, so it is never stale, whichever process made a change.
type restrictionCache struct {
	// listing guards inForce.
	listing sync.Mutex
	inForce *inForce

	// mu guards the rest.
	mu sync.Mutex
	// entries are by table and purposes. Each is made from data that is no older than state.
	entries map[string]*cacheEntry
	state   cacheState
}

// inForce sums up the restrictions and objections in force at one revision. It identifies nobody, and never changes.
type inForce struct {
	revision int64
	// purposes has each one's purpose, which is "" for a restriction of all processing.
	purposes map[string]bool
	// digest is that of their ids.
	digest string
}

// cacheState has the revisions of all that a matcher is made from.
type cacheState struct {
	restrictions int64
	// catalog covers tags, keys, lineage, and the versions of secrets.
	catalog int64
	// vaults is there because a restricted person may be given a new token at any time.
	vaults string
}

type cacheEntry struct {
	// building guards hidden, so that queries which miss together build it once.
	building sync.Mutex
	hidden   *hidden
	// people is the entry's size. The cache's mu guards it.
	people int
}

// hidden says which rows of one table some restrictions hide. It never changes.
type hidden struct {
	// matcher is nil if they hide none.
	matcher *subjects.Matcher
	// fingerprints has one for each restriction, as gate.Request.NoteRestriction takes them.
	fingerprints []string
}

func digestOf(ids []string) string {
	return fmt.Sprintf("%x", sha256.Sum256(fmt.Append(nil, ids)))
}

// restrictionsInForce sums up the restrictions as they are now.
func (s *Service) restrictionsInForce(ctx context.Context) (*inForce, error) {
	revision, err := store.RestrictionsRevision(ctx, s.gate.DB)
	if err != nil {
		return nil, err
	}
	c := &s.cache
	c.listing.Lock()
	defer c.listing.Unlock()
	if c.inForce != nil && c.inForce.revision == revision {
		return c.inForce, nil
	}
	open, err := store.Opened(ctx, s.gate.DB, store.Restriction, store.Objection)
	if err != nil {
		return nil, err
	}
	var ids []string
	purposes := map[string]bool{}
	for _, r := range open {
		if r.InForce() {
			ids, purposes[r.Purpose] = append(ids, r.ID), true
		}
	}
	c.inForce = &inForce{revision, purposes, digestOf(ids)}
	return c.inForce, nil
}

// hiddenIn returns what the restrictions for some purposes hide in a table now.
func (s *Service) hiddenIn(ctx context.Context, table *catalog.Object, purposes []string) (*hidden, error) {
	state, err := s.cacheState(ctx)
	if err != nil {
		return nil, err
	}
	e := s.cache.entry(state, fmt.Sprintf("%s %q", table.ID, purposes))
	e.building.Lock()
	defer e.building.Unlock()
	if e.hidden == nil {
		if e.hidden, err = s.findHidden(ctx, table, purposes); err != nil {
			return nil, err
		}
		s.cache.makeRoom(e, len(e.hidden.fingerprints))
	}
	return e.hidden, nil
}

func (s *Service) cacheState(ctx context.Context) (state cacheState, err error) {
	if state.restrictions, err = store.RestrictionsRevision(ctx, s.gate.DB); err != nil {
		return state, err
	}
	if state.catalog, err = metastore.Revision(ctx, s.gate.DB, metastore.Changes); err != nil {
		return state, err
	}
	vaults, err := s.holds.PII.VaultRevisions(ctx)
	state.vaults = fmt.Sprint(vaults)
	return state, err
}

// findHidden reads everything afresh, so that the result is no older than the state under which it is cached. The
// people are not shared between tables either, since making a matcher adds to them.
func (s *Service) findHidden(ctx context.Context, table *catalog.Object, purposes []string) (*hidden, error) {
	g, err := graph.Load(ctx, s.gate.DB)
	if err != nil {
		return nil, err
	}
	if g.Table(table.ID) == nil {
		return nil, fault.New(fault.Conflict, "%v was dropped meanwhile", table)
	}
	h, search := &hidden{}, s.newSearch()
	err = s.gate.DB.View(ctx, func(q metastore.Querier) error {
		cases, err := s.requests.Store.Restrictions(ctx, q)
		for _, c := range cases {
			if err == nil && slices.Contains(purposes, c.Purpose) {
				search.People = append(search.People, c.Record.Person)
				h.fingerprints = append(h.fingerprints, fmt.Sprint(c.ID, "/", len(c.Record.Person.Identifiers)))
			}
		}
		return err
	})
	if err == nil && len(search.People) > 0 {
		h.matcher, err = search.Matcher(ctx, g, g.Table(table.ID))
	}
	if err != nil {
		return nil, err
	}
	if h.matcher != nil && len(h.matcher.Probes) == 0 {
		h.matcher = &subjects.Matcher{} // no row can match, so the people need not be kept
	}
	return h, nil
}

// entry finds or adds an entry. It first empties a cache that was filled in another state.
func (c *restrictionCache) entry(state cacheState, key string) *cacheEntry {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.entries == nil || c.state != state {
		c.entries, c.state = map[string]*cacheEntry{}, state
	}
	if c.entries[key] == nil {
		c.entries[key] = &cacheEntry{}
	}
	return c.entries[key]
}

// makeRoom records an entry's size, and evicts others, at random, to stay within maxCachedPeople.
func (c *restrictionCache) makeRoom(added *cacheEntry, people int) {
	c.mu.Lock()
	defer c.mu.Unlock()
	added.people = people
	for key, e := range c.entries {
		if e == added {
			continue
		}
		if people+e.people > maxCachedPeople {
			delete(c.entries, key)
		} else {
			people += e.people
		}
	}
}

// forgetOutdated drops the people from memory if any restriction has changed or ended since they were read, so that
// they do not stay until the next query.
func (s *Service) forgetOutdated(ctx context.Context) error {
	revision, err := store.RestrictionsRevision(ctx, s.gate.DB)
	if err != nil {
		return err
	}
	s.follower.forgetOutdated(revision)
	s.cache.mu.Lock()
	defer s.cache.mu.Unlock()
	if s.cache.state.restrictions != revision {
		s.cache.entries = nil
	}
	return nil
}

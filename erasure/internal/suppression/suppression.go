// Package suppression keeps erased people out of later writes. It remembers them only as fingerprints: keyed hashes
// of their identities.
//
// The fingerprints are stored in the metastore and in an append-only ledger. A metastore restored from a backup
// catches up from the ledger.
package suppression

import (
	"context"
	"encoding/hex"
	"fmt"
	"hash"
	"sync"

	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/pii/identifier"
)

const revision = "erasure.fingerprints"

// Fingerprint is the fingerprint of one value of one type of identity.
type Fingerprint [16]byte

func (p Fingerprint) String() string { return hex.EncodeToString(p[:]) }

// Registry is the fingerprints of one metastore.
type Registry struct {
	db     *metastore.DB
	key    *keys.Key
	ledger Journal

	mu    sync.Mutex
	known snapshot
}

// snapshot is the fingerprints in force at one time, and the requests that left each. It never changes.
type snapshot struct {
	fingerprints map[Fingerprint]bool
	requests     map[Fingerprint][]string
	revision     int64
}

func (s snapshot) matcher(r *Registry) *Matcher {
	return &Matcher{Hasher: r.Hasher(), requests: s.requests, revision: s.revision}
}

// Open opens the registry, and reconciles it with the ledger.
func Open(ctx context.Context, db *metastore.DB, ring *keys.Ring, ledger Journal) (*Registry, error) {
	err := db.Migrate(ctx, "erasure.fingerprints", `
		CREATE TABLE erasure_fingerprints (print TEXT NOT NULL, request TEXT NOT NULL, PRIMARY KEY (print, request));
		CREATE INDEX erasure_fingerprints_by_request ON erasure_fingerprints (request);
		CREATE TABLE erasure_ledger (id BIGINT PRIMARY KEY, size BIGINT NOT NULL, recheck BIGINT NOT NULL);
		INSERT INTO erasure_ledger VALUES (1, 0, 0);`)
	if err != nil {
		return nil, err
	}
	r := &Registry{db: db, ledger: ledger}
	if r.key, err = ring.Ensure(ctx, "erasure.fingerprint"); err != nil {
		return nil, err
	}
	return r, r.reconcile(ctx)
}

// Hasher makes fingerprints. It is for one goroutine.
type Hasher struct {
	mac    hash.Hash
	buffer []byte
}

// Hasher returns a new Hasher.
func (r *Registry) Hasher() *Hasher { return &Hasher{mac: r.key.MAC("fingerprint")} }

// Of returns a value's fingerprint. Spellings that normalize to the same text get the same fingerprint.
func (p *Hasher) Of(kind string, value []byte) Fingerprint {
	p.buffer = identifier.Append(append(append(p.buffer[:0], kind...), 0), kind, value)
	return p.sum()
}

func (p *Hasher) sum() Fingerprint {
	p.mac.Reset()
	p.mac.Write(p.buffer)
	return Fingerprint(p.mac.Sum(p.buffer[:0]))
}

// OfEntry returns the fingerprint of one vault entry. The same value under another token has a different
// fingerprint.
func (p *Hasher) OfEntry(token, value string) Fingerprint {
	return p.Of("vault entry", fmt.Appendf(nil, "%q%q", token, value))
}

// Current returns every fingerprint in force. The map must not be changed.
func (r *Registry) Current(ctx context.Context) (map[Fingerprint]bool, error) {
	known, err := r.load(ctx)
	return known.fingerprints, err
}

// Matcher returns a new matcher for the fingerprints in force.
func (r *Registry) Matcher(ctx context.Context) (*Matcher, error) {
	known, err := r.load(ctx)
	return known.matcher(r), err
}

// IsCurrent reports whether no fingerprint has been added or lifted since a matcher was made.
func (r *Registry) IsCurrent(ctx context.Context, q metastore.Querier, m *Matcher) (bool, error) {
	latest, err := metastore.Revision(ctx, q, revision)
	return err == nil && latest == m.revision, err
}

func (r *Registry) load(ctx context.Context) (snapshot, error) {
	latest, err := metastore.Revision(ctx, r.db, revision)
	r.mu.Lock()
	defer r.mu.Unlock()
	if err != nil {
		return snapshot{}, err
	} else if latest <= r.known.revision {
		return r.known, nil
	}
	rows, err := metastore.Select(ctx, r.db, func(r *[2]string) []any { return []any{&r[0], &r[1]} },
		"SELECT print, request FROM erasure_fingerprints")
	if err != nil {
		return snapshot{}, err
	}
	known := snapshot{make(map[Fingerprint]bool, len(rows)), make(map[Fingerprint][]string, len(rows)), latest}
	// To save memory, fingerprints that belong to a single request share that request's one-element slice.
	alone := map[string][]string{}
	for _, row := range rows {
		var p Fingerprint
		if _, err := hex.Decode(p[:], []byte(row[0])); err != nil {
			return snapshot{}, err
		}
		request := row[1]
		if alone[request] == nil {
			alone[request] = []string{request}
		}
		if known.fingerprints[p] {
			known.requests[p] = append(known.requests[p], request)
		} else {
			known.fingerprints[p], known.requests[p] = true, alone[request]
		}
	}
	r.known = known
	return known, nil
}

// Add stores fingerprints, by the request that they come from.
func (r *Registry) Add(ctx context.Context, tx *metastore.Tx, fingerprints map[string][]Fingerprint) error {
	var entries []entry
	for request, list := range fingerprints {
		e := entry{Format: format, Request: request}
		for _, p := range list {
			if added, err := insert(ctx, tx, p.String(), request); err != nil {
				return err
			} else if added {
				e.Fingerprints = append(e.Fingerprints, p.String())
			}
		}
		if e.Fingerprints != nil {
			entries = append(entries, e)
		}
	}
	return r.append(ctx, tx, entries)
}

func insert(ctx context.Context, tx *metastore.Tx, print, request string) (bool, error) {
	n, err := tx.Exec(ctx, "INSERT INTO erasure_fingerprints VALUES (?, ?) ON CONFLICT DO NOTHING", print, request)
	return n > 0, err
}

// Lift removes all the fingerprints of some requests.
func (r *Registry) Lift(ctx context.Context, tx *metastore.Tx, requests []string) error {
	entries := make([]entry, len(requests))
	for i, request := range requests {
		if err := remove(ctx, tx, request); err != nil {
			return err
		}
		entries[i] = entry{Format: format, Request: request, Lifted: true}
	}
	return r.append(ctx, tx, entries)
}

func remove(ctx context.Context, tx *metastore.Tx, request string) error {
	_, err := tx.Exec(ctx, "DELETE FROM erasure_fingerprints WHERE request = ?", request)
	return err
}

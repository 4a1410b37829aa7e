// Package governedfiles gives a table or view as Parquet files that hold exactly what `SELECT *` would give one
// caller. Delta Sharing and the S3 endpoint serve them.
//
// A stored file that holds nothing more is passed through. Any other is made once, and kept under everything that
// its rows depend on (see gate.Basis). All replicas share those files, since two makings need not give the same bytes.
// Each read of a file is decided again.
package governedfiles

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"sync"

	lru "github.com/hashicorp/golang-lru/v2"

	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/tables"
)

const (
	defaultCacheBytes = 10 << 30
	maxDecisions      = 4096
	maxPassedNames    = 100_000
)

// Service serves one metastore's tables. Each method that takes a caller passes the gate.
type Service struct {
	gate   *gate.Gate
	tables *tables.Tables
	cache  *cache
	// key seals links and credentials.
	key *keys.Key

	decisions *lru.Cache[decisionKey, *decision]
	// passed has the stored name of files that are passed through, by their served name. Stored names can hold
	// partition values, so they stay out of the metastore.
	passed *lru.Cache[string, string]
	// making keeps requests for one table from making the same files at once.
	making sync.Map
}

// Open creates or upgrades the package's tables. The files that it makes go in store, up to cacheBytes.
func Open(ctx context.Context, g *gate.Gate, ts *tables.Tables, ring *keys.Ring, store storage.Store, cacheBytes int64) (_ *Service, err error) {
	s := &Service{gate: g, tables: ts, cache: &cache{db: g.DB, store: store, limit: cmp.Or(cacheBytes, defaultCacheBytes)}}
	s.decisions, _ = lru.New[decisionKey, *decision](maxDecisions) // these fail only for a size of zero
	s.passed, _ = lru.New[string, string](maxPassedNames)
	if s.key, err = ring.Ensure(ctx, "governed-files"); err != nil {
		return nil, err
	}
	return s, g.DB.Migrate(ctx, "governed-files", `
		CREATE TABLE governed_files (
			name TEXT PRIMARY KEY, cache_key TEXT NOT NULL, object TEXT NOT NULL, rules TEXT NOT NULL,
			source TEXT NOT NULL, stamp TEXT NOT NULL, version BIGINT NOT NULL, kind TEXT NOT NULL,
			size BIGINT NOT NULL, row_count BIGINT NOT NULL, created BIGINT NOT NULL, used BIGINT NOT NULL);
		CREATE INDEX governed_files_by_key ON governed_files (cache_key);
		CREATE TABLE governed_logs (
			principal TEXT NOT NULL, object TEXT NOT NULL, version BIGINT NOT NULL, digest TEXT NOT NULL,
			PRIMARY KEY (principal, object));
		CREATE TABLE server_address (id BIGINT PRIMARY KEY, url TEXT NOT NULL);`)
}

// Target names what a caller reads: a table or view by its full name or, for a recipient, by its schema and name in
// a share.
type Target struct {
	Share string      `json:"share,omitempty"`
	Name  syntax.Name `json:"name"`
	// ID, if set, is the only object that the name may stand for.
	ID string `json:"id,omitempty"`
}

func (t Target) call(action string) gate.Call {
	if t.Share != "" {
		return gate.Call{Service: gate.SharingService, Action: action}
	}
	return gate.Call{Service: "s3", Action: action}
}

// SetAddress records where the server listens, for the profile files that are made with the state folder.
func (s *Service) SetAddress(ctx context.Context, url string) error {
	return s.gate.DB.Update(ctx, func(tx *metastore.Tx) error {
		_, err := tx.Exec(ctx, "INSERT INTO server_address VALUES (1, ?) ON CONFLICT (id) DO UPDATE SET url = excluded.url", url)
		return err
	})
}

// Address is that of the server that started last, or "".
func (s *Service) Address(ctx context.Context) (string, error) {
	urls, err := metastore.Column[string](ctx, s.gate.DB, "SELECT url FROM server_address")
	return append(urls, "")[0], err
}

func digest(parts ...any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", parts))
	return hex.EncodeToString(sum[:16])
}

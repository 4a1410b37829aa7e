package pii

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"slices"
	"sync/atomic"
	"time"
	"unsafe"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/pii/identifier"
)

// Mode says how a version of a secret is combined with a value to hash it.
type Mode string

// The modes.
const (
	// HMAC is HMAC-SHA-256 with the secret as its key.
	HMAC Mode = "hmac"
	// Concat is sha2(concat(value, secret), 256), for joining tables that were hashed that way.
	Concat Mode = "concat"
)

// Import is a secret that was made elsewhere.
type Import struct {
	Mode     Mode
	Material personal.Text
}

// Version describes one version of a secret, without its material.
type Version struct {
	Number   int
	Mode     Mode
	Imported bool
	Created  time.Time

	key *keys.Key
}

const maxSecretLength = 1024

func secretKey(id string) string { return metastore.Secret.Name(id) }

// AddSecretVersion makes a secret, or its next version: a random one if from is
// nil. Versions are kept even when the securable is dropped, since erasure must
// still find the hashes that they made.
func (s *Store) AddSecretVersion(ctx context.Context, tx *metastore.Tx, id string, from *Import) error {
	mode, material, imported := HMAC, keys.Random(), 0
	if from != nil {
		mode, material, imported = from.Mode, []byte(from.Material.Reveal()), 1
	}
	if mode != HMAC && mode != Concat {
		return fault.New(fault.Invalid, "the mode of a secret is %s or %s", HMAC, Concat)
	}
	if len(material) == 0 || len(material) > maxSecretLength {
		return fault.New(fault.Invalid, "a secret has 1 to %d bytes", maxSecretLength)
	}
	tx.Touch(metastore.Secret, id)
	key, err := s.ring.Add(ctx, tx, secretKey(id), material)
	if err == nil {
		_, err = tx.Exec(ctx, "INSERT INTO secret_versions VALUES (?, ?, ?, ?, ?)", id, key.Version, mode, imported, time.Now().UnixMilli())
	}
	return err
}

// SecretVersions lists the versions of a secret, oldest first.
func (s *Store) SecretVersions(ctx context.Context, id string) ([]Version, error) {
	var all []Version
	err := s.db.View(ctx, func(q metastore.Querier) error {
		material, err := s.ring.Versions(ctx, q, secretKey(id))
		if err != nil {
			return err
		}
		for _, key := range material {
			v, created := Version{Number: key.Version, key: key}, int64(0)
			err := q.QueryRowContext(ctx,
				"SELECT mode, imported, created FROM secret_versions WHERE secret = ? AND version = ?", id, v.Number).
				Scan(&v.Mode, &v.Imported, &created)
			if err != nil {
				return err
			}
			v.Created = time.UnixMilli(created).UTC()
			all = append(all, v)
		}
		if len(all) == 0 {
			return fault.New(fault.Corrupt, "the key of the secret %s is missing", id)
		}
		return nil
	})
	return all, err
}

// digester hashes value after value without allocating.
type digester struct {
	state   hash.Hash
	suffix  []byte
	scratch []byte
	sum     [sha256.Size]byte
}

func (v Version) digester() *digester {
	if v.Mode == Concat {
		return &digester{state: sha256.New(), suffix: v.key.Material()}
	}
	return &digester{state: hmac.New(sha256.New, v.key.Material())}
}

const hashLength = 2 * sha256.Size

// hexPairs spells a byte in one step, which encoding/hex does in two.
var hexPairs = func() (pairs [256][2]byte) {
	for i := range pairs {
		hex.Encode(pairs[i][:], []byte{byte(i)})
	}
	return pairs
}()

// hash spells the hash of a value in hex. The value is normalized as kind unless that is empty.
func (d *digester) hash(out *[hashLength]byte, kind, value string) {
	b := unsafe.Slice(unsafe.StringData(value), len(value)) // only read
	if kind != "" {
		d.scratch = identifier.Append(d.scratch[:0], kind, b)
		b = d.scratch
	}
	d.state.Reset()
	if d.state.Write(b); d.suffix != nil {
		d.state.Write(d.suffix)
	}
	d.state.Sum(d.sum[:0])
	for i, c := range &d.sum {
		*(*[2]byte)(out[2*i:]) = hexPairs[c]
	}
}

// HashFunc appends to out the hash of each values[i] where valid[i] is set, as 64
// digits in hex. It is safe for concurrent use.
type HashFunc = func(ctx context.Context, out []byte, values []string, valid []bool) ([]byte, error)

// Hasher returns a function that hashes under one version of a secret; 0 is the newest. If identityType is set,
// values are normalized first. The normalization is recorded before the first hash is returned, so that Hashes can
// repeat it.
func (s *Store) Hasher(ctx context.Context, id, identityType string, version int) (HashFunc, error) {
	all, err := s.SecretVersions(ctx, id)
	if err != nil {
		return nil, err
	}
	if version == 0 {
		version = len(all)
	} else if version < 0 || version > len(all) {
		return nil, fault.New(fault.NotFound, "the secret's versions go from 1 to %d", len(all))
	}
	var recorded atomic.Bool
	return func(ctx context.Context, out []byte, values []string, valid []bool) ([]byte, error) {
		if identityType != "" && !recorded.Load() {
			if err := s.recordNormalization(ctx, id, identifier.Rule(identityType)); err != nil {
				return nil, err
			}
			recorded.Store(true)
		}
		d := all[version-1].digester()
		out = slices.Grow(out, hashLength*len(values))
		for i, value := range values {
			if valid[i] {
				out = out[:len(out)+hashLength]
				d.hash((*[hashLength]byte)(out[len(out)-hashLength:]), identityType, value)
			}
		}
		return out, nil
	}, nil
}

func (s *Store) normalizations(ctx context.Context, id string) ([]string, error) {
	return metastore.Column[string](ctx, s.db, "SELECT kind FROM secret_normalizations WHERE secret = ? ORDER BY kind", id)
}

func (s *Store) recordNormalization(ctx context.Context, id, kind string) error {
	if known, err := s.normalizations(ctx, id); err != nil || slices.Contains(known, kind) {
		return err
	}
	return s.db.Update(ctx, func(tx *metastore.Tx) error {
		tx.Touch(metastore.Secret, id)
		_, err := tx.Exec(ctx, "INSERT INTO secret_normalizations VALUES (?, ?) ON CONFLICT DO NOTHING", id, kind)
		return err
	})
}

// Hashes returns, for each value, every hash that a secret can have made of it: under each version, both unchanged
// and under each normalization that the secret has been used with. Other normalizations are left out because they
// could match someone else: normalized as a phone number, the key "007" becomes the key "7".
func (s *Store) Hashes(ctx context.Context, id string, values []string) (map[string][]string, error) {
	versions, err := s.SecretVersions(ctx, id)
	if err != nil {
		return nil, err
	}
	kinds, err := s.normalizations(ctx, id)
	hashes := map[string][]string{}
	for _, version := range versions {
		d := version.digester()
		for _, value := range values {
			for _, kind := range append([]string{""}, kinds...) {
				if kind != "" && identifier.Normalize(kind, value) == "" {
					continue // the hash of an empty string would match everyone
				}
				var spelled [hashLength]byte
				d.hash(&spelled, kind, value)
				if h := string(spelled[:]); !slices.Contains(hashes[value], h) {
					hashes[value] = append(hashes[value], h)
				}
			}
		}
	}
	return hashes, err
}

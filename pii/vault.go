package pii

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/pii/internal/lookup"
	"github.com/govd/govd/pii/internal/token"
)

// VaultOptions are what a vault is made with.
type VaultOptions struct {
	// Format is "opaque" (the default), "integer", "email", "card" or "shape".
	Format string
	// Quota, unless zero, is how many values one principal may detokenize in a UTC day.
	Quota int64
}

// Vault is an open vault. Its entries are stored in encrypted segments, with no
// index that could be read without the key.
type Vault struct {
	VaultOptions
	// Entries is how many it had when it was opened.
	Entries int64

	db     *metastore.DB
	id     string
	ring   *keys.Ring
	mirror *mirror
}

func vaultKey(id string) string { return "vault/" + id }

// CreateVault makes an empty vault.
func (s *Store) CreateVault(ctx context.Context, tx *metastore.Tx, id string, o VaultOptions) error {
	if o.Format = cmp.Or(o.Format, token.Opaque); !slices.Contains(token.Formats, o.Format) {
		return fault.New(fault.Invalid, "the format of a vault is one of %s", strings.Join(token.Formats, ", "))
	}
	if _, err := tx.Exec(ctx, "INSERT INTO vaults VALUES (?, ?, ?, 0, 0)", id, o.Format, o.Quota); err != nil {
		return err
	}
	_, err := s.ring.Add(ctx, tx, vaultKey(id), keys.Random())
	return err
}

// SetQuota changes a vault's quota for the statements that begin afterwards.
func (s *Store) SetQuota(ctx context.Context, tx *metastore.Tx, id string, quota int64) error {
	_, err := tx.Exec(ctx, "UPDATE vaults SET quota = ? WHERE id = ?", quota, id)
	return err
}

// DestroyVault deletes a vault's key and entries.
func (s *Store) DestroyVault(ctx context.Context, tx *metastore.Tx, id string) error {
	for _, rows := range []string{"vault_segments WHERE vault", "vault_usage WHERE vault", "vaults WHERE id"} {
		if _, err := tx.Exec(ctx, "DELETE FROM "+rows+" = ?", id); err != nil {
			return err
		}
	}
	if m, ok := s.mirrors.LoadAndDelete(id); ok {
		m.(*mirror).release()
	}
	return s.ring.Destroy(ctx, tx, vaultKey(id))
}

// Vault opens a vault.
func (s *Store) Vault(ctx context.Context, id string) (*Vault, error) {
	v := &Vault{db: s.db, ring: s.ring, id: id}
	err := s.db.QueryRowContext(ctx, "SELECT format, quota, entries FROM vaults WHERE id = ?", id).Scan(&v.Format, &v.Quota, &v.Entries)
	if errors.Is(err, sql.ErrNoRows) {
		return nil, errDropped
	} else if err != nil {
		return nil, err
	}
	m, ok := s.mirrors.Load(id)
	if !ok {
		m, _ = s.mirrors.LoadOrStore(id, newMirror(v.Format, s.resources))
	}
	v.mirror = m.(*mirror)
	return v, nil
}

// key returns the vault's current key. Read it in the same transaction as the segments that it encrypts or
// decrypts, since any process may rotate it.
func (v *Vault) key(ctx context.Context, q metastore.Querier) (*keys.Key, error) {
	return v.ring.Current(ctx, q, vaultKey(v.id))
}

// Numeric reports whether the vault's tokens are integers.
func (v *Vault) Numeric() bool { return v.Format == token.Integer }

// Mimics reports whether a real value may well equal one of the vault's tokens.
func (v *Vault) Mimics() bool { return v.Format == token.Shape }

// Detokenize is a Func that gives each token's value, or NULL if there is none.
// It does not count against the quota; see Charge.
func (v *Vault) Detokenize(ctx context.Context, values []string, valid []bool) error {
	index := &v.mirror.ByToken
	return v.read(ctx, entryMemory, func(r *lookup.Reader) {
		for _, i := range r.Resolve(index, values, valid) {
			valid[i] = false
		}
	}, index)
}

// Charge counts n detokenized values against a principal's quota for the UTC day of now. If they would exceed the
// quota, it fails and counts none, and the values must not be shown.
func (v *Vault) Charge(ctx context.Context, principal string, now time.Time, n int64) error {
	if v.Quota == 0 || n == 0 {
		return nil
	}
	return v.db.Update(ctx, func(tx *metastore.Tx) error {
		var used int64
		err := tx.QueryRowContext(ctx, `INSERT INTO vault_usage VALUES (?, ?, ?, ?) ON CONFLICT (vault, principal) DO UPDATE SET
			used = excluded.used + CASE WHEN vault_usage.day >= excluded.day THEN vault_usage.used ELSE 0 END,
			day = CASE WHEN vault_usage.day > excluded.day THEN vault_usage.day ELSE excluded.day END RETURNING used`,
			v.id, principal, now.Unix()/(24*60*60), n).Scan(&used)
		if err == nil && used > v.Quota {
			return fault.New(fault.LimitExceeded, "the vault's quota is %d detokenized values a day for each caller; "+
				"ask for fewer, or ask its owner to raise it", v.Quota)
		}
		return err
	})
}

// advance moves the vault to its next revision, with more or fewer entries.
func (v *Vault) advance(ctx context.Context, tx *metastore.Tx, entries int64) (revision int64, err error) {
	err = tx.QueryRowContext(ctx,
		"UPDATE vaults SET revision = revision + 1, entries = entries + ? WHERE id = ? RETURNING revision", entries,
		v.id).Scan(&revision)
	return revision, err
}

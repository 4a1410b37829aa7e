package keys

import (
	"bytes"
	"context"
	"fmt"
	"sync/atomic"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
)

// Ring stores keys wrapped by the master key. It caches none, so a key that any
// process destroys is gone for all.
type Ring struct {
	db     *metastore.DB
	source Master
	// last is the master key that was last seen to be in force.
	last atomic.Pointer[Key]
}

// check is the name of the first key stored. The master key that unwraps it is the one in force.
const check = "check"

// Open opens the ring, and fails if the master key is not the one that wraps it.
func Open(ctx context.Context, db *metastore.DB, source Master) (*Ring, error) {
	listed, err := source.load()
	if err != nil {
		return nil, err
	}
	err = db.Migrate(ctx, "keys", `CREATE TABLE keys (
		name TEXT NOT NULL, version BIGINT NOT NULL, wrapped BLOB NOT NULL, PRIMARY KEY (name, version))`)
	if err != nil {
		return nil, err
	}
	r := &Ring{db: db, source: source}
	r.last.Store(listed[0])
	if _, err := r.Ensure(ctx, check); err != nil {
		return nil, err
	}
	return r, nil
}

// Ready fails if this process lacks the master key that is in force.
func (r *Ring) Ready(ctx context.Context) error {
	_, err := r.Current(ctx, r.db, check)
	return err
}

// Lifelong derives a key that never changes for this metastore. It is the same in every backup of the
// metastore, and different in any other metastore.
func (r *Ring) Lifelong(ctx context.Context, name string) (*Key, error) {
	first, err := r.Current(ctx, r.db, check)
	if err != nil {
		return nil, err
	}
	return newKey(name, 1, first.Derive("lifelong/"+name)), nil
}

// unwrap decrypts a stored key, and also returns the master key that decrypted it. Another process may have
// rotated the master key, so unwrap reloads the source before giving up.
func (r *Ring) unwrap(wrapped []byte, name string, version int) (material []byte, master *Key, err error) {
	master = r.last.Load()
	if material, err = master.Open(wrapped, label(name, version)); err == nil {
		return material, master, nil
	}
	listed, err := r.source.load()
	if err != nil {
		return nil, nil, err
	}
	for _, master := range listed {
		if material, err := master.Open(wrapped, label(name, version)); err == nil {
			r.last.Store(master)
			return material, master, nil
		}
	}
	if name == check {
		return nil, nil, fault.New(fault.Invalid, "the master key is not the one that this metastore was made with, or last rotated to")
	}
	return nil, nil, fault.New(fault.Corrupt, "the key %s does not open: it is damaged, or the master key was "+
		"rotated to one that this process lacks", name)
}

// master returns the master key in force as of a transaction. New keys must be wrapped with that key only.
func (r *Ring) master(ctx context.Context, tx *metastore.Tx) (*Key, error) {
	wrapped, err := metastore.Column[[]byte](ctx, tx, "SELECT wrapped FROM keys WHERE name = ?", check)
	if err != nil || len(wrapped) == 0 {
		return r.last.Load(), err
	}
	_, master, err := r.unwrap(wrapped[0], check, 1)
	return master, err
}

// Rotate wraps every key under a new master key, and returns the number of keys. If the master key is in a
// file, Rotate generates the new key and durably adds it to the file before anything depends on it. If it is
// given as Text, or the file is Copied, the operator must have listed the new key first.
func (r *Ring) Rotate(ctx context.Context, tx *metastore.Tx) (int, error) {
	old, err := r.master(ctx, tx)
	if err != nil {
		return 0, err
	}
	if r.source.Text == "" && !r.source.Copied {
		if err := r.source.prepend(); err != nil {
			return 0, fault.New(fault.Unavailable, "cannot add a key to the master key's file: %w", err)
		}
	}
	listed, err := r.source.load()
	if err != nil {
		return 0, err
	}
	if bytes.Equal(listed[0].material, old.material) {
		return 0, fault.New(fault.Invalid, "put a key from `govd key generate` in front of the one in "+
			"GOVD_MASTER_KEY or the key's file, for every process and replica, and rotate again")
	}
	type row struct {
		name    string
		version int
		wrapped []byte
	}
	rows, err := metastore.Select(ctx, tx, func(r *row) []any { return []any{&r.name, &r.version, &r.wrapped} },
		"SELECT name, version, wrapped FROM keys")
	for _, row := range rows {
		material, err := old.Open(row.wrapped, label(row.name, row.version))
		if err != nil {
			return 0, err
		}
		_, err = tx.Exec(ctx, "UPDATE keys SET wrapped = ? WHERE name = ? AND version = ?",
			listed[0].Seal(material, label(row.name, row.version)), row.name, row.version)
		if err != nil {
			return 0, err
		}
	}
	return len(rows), err
}

// Add stores material as the next version of a key, the first being 1.
func (r *Ring) Add(ctx context.Context, tx *metastore.Tx, name string, material []byte) (*Key, error) {
	master, err := r.master(ctx, tx)
	if err != nil {
		return nil, err
	}
	var version int
	err = tx.QueryRowContext(ctx, "SELECT coalesce(max(version), 0) + 1 FROM keys WHERE name = ?", name).Scan(&version)
	if err != nil {
		return nil, err
	}
	_, err = tx.Exec(ctx, "INSERT INTO keys VALUES (?, ?, ?)", name, version, master.Seal(material, label(name, version)))
	return newKey(name, version, material), err
}

// Versions returns every version of a key, oldest first. None is no error.
func (r *Ring) Versions(ctx context.Context, q metastore.Querier, name string) ([]*Key, error) {
	type row struct {
		version int
		wrapped []byte
	}
	rows, err := metastore.Select(ctx, q, func(r *row) []any { return []any{&r.version, &r.wrapped} },
		"SELECT version, wrapped FROM keys WHERE name = ? ORDER BY version", name)
	if err != nil {
		return nil, err
	}
	all := make([]*Key, len(rows))
	for i, row := range rows {
		material, _, err := r.unwrap(row.wrapped, name, row.version)
		if err != nil {
			return nil, err
		}
		all[i] = newKey(name, row.version, material)
	}
	return all, nil
}

// Current returns the newest version of a key.
func (r *Ring) Current(ctx context.Context, q metastore.Querier, name string) (*Key, error) {
	all, err := r.Versions(ctx, q, name)
	if err != nil {
		return nil, err
	}
	if len(all) == 0 {
		return nil, fault.New(fault.NotFound, "the key %s does not exist, or was destroyed", name)
	}
	return all[len(all)-1], nil
}

// Ensure returns the newest version of a key, making the first if there is none.
func (r *Ring) Ensure(ctx context.Context, name string) (*Key, error) {
	key, err := r.Current(ctx, r.db, name)
	if !fault.Is(err, fault.NotFound) {
		return key, err
	}
	err = r.db.Update(ctx, func(tx *metastore.Tx) error {
		if key, err = r.Current(ctx, tx, name); fault.Is(err, fault.NotFound) {
			key, err = r.Add(ctx, tx, name, Random())
		}
		return err
	})
	return key, err
}

// Destroy deletes every version of a key. The metastore's Scrub makes it final.
func (r *Ring) Destroy(ctx context.Context, tx *metastore.Tx, name string) error {
	_, err := tx.Exec(ctx, "DELETE FROM keys WHERE name = ?", name)
	return err
}

func label(name string, version int) string { return fmt.Sprintf("%s/%d", name, version) }

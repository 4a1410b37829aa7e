package warehouse

import (
	"cmp"
	"context"
	"path/filepath"
	"time"

	"github.com/govd/govd/internal/catalog/location"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/storage/objectcache"
	"github.com/govd/govd/internal/storage/s3"
)

const (
	// forgetCopies is the broadcast that makes each process empty its local cache of S3 objects.
	forgetCopies  = "storage.forget"
	forgetTimeout = 2 * time.Minute
)

// stores lists the kinds of object store. cache may be nil if no file will be read.
func (o Options) stores(cache *objectcache.Cache) storage.Registry {
	return storage.Registry{s3.Scheme(o.S3, cache)}
}

// openStorage connects to the tables' storage. The configured root must be the one that the metastore has on record.
func (w *Warehouse) openStorage(ctx context.Context) error {
	cache := objectcache.New(filepath.Join(w.DB.Scratch(), "cache"), cmp.Or(w.options.CacheBytes, 10<<30))
	w.options.Erasure.ForgetCopies = func(ctx context.Context, since time.Time) error {
		return cmp.Or(cache.Forget(ctx, since), w.DB.Broadcast(ctx, forgetCopies, forgetTimeout))
	}
	w.layout = location.Layout{StateDir: w.options.Dir, Root: w.options.Root, Stores: w.options.stores(cache)}
	if err := cmp.Or(w.checkRoot(ctx), w.requireMoved()); err != nil {
		return err
	}
	root, err := w.layout.Stores.At(w.layout.Own(""))
	if err == nil {
		err = s3.Check(ctx, root)
	}
	if err != nil {
		return err
	}
	stop, err := w.DB.Listen(ctx, forgetCopies, func(ctx context.Context) error { return cache.Forget(ctx, time.Now()) })
	w.closers = append(w.closers, func() error { stop(); return nil })
	return err
}

func (w *Warehouse) checkRoot(ctx context.Context) error {
	err := w.DB.Migrate(ctx, "warehouse", "CREATE TABLE storage_root (id BIGINT PRIMARY KEY, root TEXT NOT NULL)")
	if err != nil {
		return err
	}
	stored, err := storedRoot(ctx, w.DB)
	if stored == nil && err == nil {
		err = w.DB.Update(ctx, func(tx *metastore.Tx) error {
			if _, err := tx.Exec(ctx, "INSERT INTO storage_root VALUES (1, ?) ON CONFLICT DO NOTHING", w.options.Root); err != nil {
				return err
			}
			stored, err = storedRoot(ctx, tx)
			return err
		})
	}
	if err == nil && stored[0] != w.options.Root {
		return fault.New(fault.Invalid, "this metastore's tables are in %s; "+
			"set storage.root so, or move them with `govd migrate`", cmp.Or(stored[0], "the state folder"))
	}
	return err
}

func storedRoot(ctx context.Context, q metastore.Querier) ([]string, error) {
	return metastore.Column[string](ctx, q, "SELECT root FROM storage_root")
}

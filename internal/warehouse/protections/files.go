package protections

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/storage"
)

const (
	format   = 1
	headFile = "head"
	// atOnce is how many files are read or written together.
	atOnce = 16
)

// file is the content of the head, or of an entity's file.
type file struct {
	Format   int   `json:"format"`
	Revision int64 `json:"revision"`
	// Total, in the head, is the sum of the entities' revisions.
	Total int64 `json:"total,omitempty"`
	// Rows are the entity's metastore rows, by table. A deleted entity has none.
	Rows map[string][]row `json:"rows,omitempty"`
	// Keys are the versions of the key that bears the entity's name, if there is one.
	Keys [][]byte `json:"keys,omitempty"`
}

func (k *Keeper) write(ctx context.Context, name string, f *file) error {
	f.Format = format
	plain, err := json.Marshal(f)
	if err != nil {
		return err
	}
	return k.Store.Replace(ctx, name, bytes.NewReader(k.key.Seal(plain, name)), time.Time{})
}

// read fails with CORRUPT for a file that is missing, damaged or another installation's.
func (k *Keeper) read(ctx context.Context, name string) (*file, error) {
	sealed, _, err := storage.ReadAll(storage.WithoutCaching(storage.SinceNow(ctx)), k.Store, name)
	if errors.Is(err, storage.ErrNotFound) {
		return nil, fault.New(fault.Corrupt, "there is no record of protections at %s", k.Store.Location())
	} else if err != nil {
		return nil, err
	}
	f := &file{}
	if plain, err := k.key.Open(sealed, name); err != nil || json.Unmarshal(plain, f) != nil {
		return nil, fault.New(fault.Corrupt, "the record of protections at %s is damaged, or another installation's", k.Store.Location())
	}
	if f.Format > format {
		return nil, fault.New(fault.Unsupported, "the record of protections was written by a newer govd")
	}
	return f, nil
}

// list names the entities that have a file.
func (k *Keeper) list(ctx context.Context) (entities []string, err error) {
	files, err := k.Store.Walk(ctx, "")
	for _, f := range files {
		if kind, id := split(f.Name); parts[kind] != nil && id != "" && !strings.HasPrefix(id, ".") {
			entities = append(entities, f.Name)
		}
	}
	return entities, err
}

// readAll reads every entity's file. It fails with CORRUPT if their revisions add up to less than the head's Total.
func (k *Keeper) readAll(ctx context.Context, head *file) (map[string]*file, error) {
	entities, err := k.list(ctx)
	if err != nil {
		return nil, err
	}
	files := make([]*file, len(entities))
	var reading errgroup.Group
	reading.SetLimit(atOnce)
	for i, entity := range entities {
		reading.Go(func() (err error) {
			files[i], err = k.read(ctx, entity)
			return err
		})
	}
	if err := reading.Wait(); err != nil {
		return nil, err
	}
	all, total := map[string]*file{}, int64(0)
	for i, f := range files {
		all[entities[i]], total = f, total+f.Revision
	}
	// Files are written before the head, so they may add up to more.
	if total < head.Total {
		return nil, fault.New(fault.Corrupt, "files of the record of protections at %s are missing or outdated", k.Store.Location())
	}
	return all, nil
}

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

func (rec *Recorder) write(ctx context.Context, name string, f *file) error {
	f.Format = format
	plain, err := json.Marshal(f)
	if err != nil {
		return err
	}
	return rec.Store.Replace(ctx, name, bytes.NewReader(rec.key.Seal(plain, name)), time.Time{})
}

// read fails with CORRUPT for a file that is missing, damaged or another installation's.
func (rec *Recorder) read(ctx context.Context, name string) (*file, error) {
	sealed, _, err := storage.ReadAll(storage.WithoutCaching(storage.SinceNow(ctx)), rec.Store, name)
	if errors.Is(err, storage.ErrNotFound) {
		return nil, fault.New(fault.Corrupt, "there is no record of protections at %s", rec.Store.Location())
	} else if err != nil {
		return nil, err
	}
	f := &file{}
	if plain, err := rec.key.Open(sealed, name); err != nil || json.Unmarshal(plain, f) != nil {
		return nil, fault.New(fault.Corrupt, "the record of protections at %s is damaged, or another installation's", rec.Store.Location())
	}
	if f.Format > format {
		return nil, fault.New(fault.Unsupported, "the record of protections was written by a newer govd")
	}
	return f, nil
}

// list names the entities that have a file.
func (rec *Recorder) list(ctx context.Context) (entities []string, err error) {
	files, err := rec.Store.Walk(ctx, "")
	for _, f := range files {
		if kind, id := split(f.Name); parts[kind] != nil && id != "" && !strings.HasPrefix(id, ".") {
			entities = append(entities, f.Name)
		}
	}
	return entities, err
}

// readAll reads every entity's file. It fails with CORRUPT if their revisions add up to less than the head's Total.
func (rec *Recorder) readAll(ctx context.Context, head *file) (map[string]*file, error) {
	entities, err := rec.list(ctx)
	if err != nil {
		return nil, err
	}
	files := make([]*file, len(entities))
	var reading errgroup.Group
	reading.SetLimit(atOnce)
	for i, entity := range entities {
		reading.Go(func() (err error) {
			files[i], err = rec.read(ctx, entity)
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
		return nil, fault.New(fault.Corrupt, "files of the record of protections at %s are missing or outdated", rec.Store.Location())
	}
	return all, nil
}

package suppression

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/govd/govd/internal/storage"
)

// Journal stores the ledger's bytes: in a local file (File) or in an object store (Pieces).
type Journal interface {
	size(ctx context.Context) (int64, error)
	read(ctx context.Context) ([]byte, error)
	// add durably appends content. size is the ledger's length afterwards, as the metastore records it.
	add(ctx context.Context, size int64, content []byte) error
}

// File is a ledger in one local file.
type File string

func (f File) size(context.Context) (int64, error) {
	info, err := os.Stat(string(f))
	if errors.Is(err, os.ErrNotExist) {
		return 0, nil
	} else if err != nil {
		return 0, err
	}
	return info.Size(), nil
}

func (f File) read(context.Context) ([]byte, error) {
	content, err := os.ReadFile(string(f))
	if errors.Is(err, os.ErrNotExist) {
		return nil, nil
	}
	return content, err
}

func (f File) add(_ context.Context, _ int64, content []byte) error {
	file, err := os.OpenFile(string(f), os.O_CREATE|os.O_APPEND|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	folder, err := os.Open(filepath.Dir(string(f)))
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// Pieces is a ledger in a store that cannot append: a file for each addition, in order of name.
type Pieces struct{ storage.Store }

func (p Pieces) size(ctx context.Context) (size int64, err error) {
	files, err := p.Walk(ctx, "")
	for _, f := range files {
		size += f.Size
	}
	return size, err
}

func (p Pieces) read(ctx context.Context) (all []byte, err error) {
	files, err := p.Walk(ctx, "")
	for _, f := range files {
		piece, _, err := storage.ReadAll(ctx, p.Store, f.Name)
		if err != nil {
			return nil, err
		}
		all = append(all, piece...)
	}
	return all, err
}

func (p Pieces) add(ctx context.Context, size int64, content []byte) error {
	return p.Create(ctx, fmt.Sprintf("%020d-%s.jsonl", size, rand.Text()), bytes.NewReader(content))
}

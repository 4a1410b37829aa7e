package audit

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/govd/govd/audit/internal/tree"
	"github.com/govd/govd/internal/storage"
)

const checkpointSuffix = ".checkpoint"

// PublicKey returns the key that verifies the log's checkpoints and proofs, in the signed-note format.
func (l *Log) PublicKey() string { return l.drainer.Signer.Text }

// Checkpoint returns a signed statement that covers every event finished so far.
// Whoever keeps it can later tell whether the log still holds those events.
func (l *Log) Checkpoint(ctx context.Context) (string, error) {
	if err := l.Flush(ctx); err != nil {
		return "", err
	}
	head, err := l.drainer.Head(ctx)
	if err == nil && head.Size == 0 {
		return l.drainer.Signer.Seal(tree.Checkpoint{Root: head.Root(), Kind: tree.Batch, First: 1, RangeRoot: head.Root()})
	}
	return head.Checkpoint, err
}

// Publish copies the newest checkpoint to Options.Checkpoints, if that is set. It only ever adds files there, so
// the location can be write-once.
func (l *Log) Publish(ctx context.Context) error {
	head, err := l.drainer.Head(ctx)
	if err != nil || head.Size == 0 || l.options.Checkpoints == "" {
		return err
	}
	store, err := l.options.Stores(l.options.Checkpoints)
	if err != nil {
		return err
	}
	// The root is in the name, so that after a rollback both histories are on record.
	root := head.Root()
	name := fmt.Sprintf("%020d-%x%s", head.Size, root[:8], checkpointSuffix)
	if _, err := store.Stat(ctx, name); !errors.Is(err, storage.ErrNotFound) {
		return err
	}
	if err := store.Create(ctx, name, strings.NewReader(head.Checkpoint)); !errors.Is(err, storage.ErrExists) {
		return err
	}
	return nil
}

// ReadCheckpoints returns the checkpoints that Publish has written to a location.
func ReadCheckpoints(ctx context.Context, location string) ([]string, error) {
	return readCheckpoints(ctx, storage.At, location)
}

func readCheckpoints(ctx context.Context, stores storage.Opener, location string) ([]string, error) {
	store, err := stores(location)
	if err != nil {
		return nil, err
	}
	files, err := store.Walk(ctx, "")
	var all []string
	for _, f := range files {
		if strings.HasSuffix(f.Name, checkpointSuffix) {
			content, _, err := storage.ReadAll(ctx, store, f.Name)
			if err != nil {
				return nil, err
			}
			all = append(all, string(content))
		}
	}
	return all, err
}

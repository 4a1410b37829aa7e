package tables

import (
	"context"
	"io"
	"os"
	"path/filepath"

	"github.com/govd/govd/lakehouse"
)

// CheckpointOf makes a checkpoint for a table that is stored nowhere, from a commit that has all its actions. It
// returns the checkpoint's path in dir, an empty local folder.
func CheckpointOf(ctx context.Context, dir string, commit io.Reader) (string, error) {
	table := lakehouse.OpenFolder(dir)
	if err := table.Store().Create(ctx, lakehouse.CommitName(0), commit); err != nil {
		return "", err
	}
	s, err := table.Latest(ctx)
	if err == nil {
		err = table.Checkpoint(ctx, s, nil)
	}
	path := filepath.Join(dir, lakehouse.CheckpointName(0))
	if err == nil {
		_, err = os.Stat(path)
	}
	return path, err
}

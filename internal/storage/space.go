package storage

import (
	"context"
	"syscall"

	"github.com/govd/govd/internal/fault"
)

const (
	// maxReserve caps the reserve: the disk space that statements may not use.
	maxReserve = 1 << 30
	// largeWrite is the size from which a statement is blamed for filling the disk.
	largeWrite = 1 << 20
)

// These errors stop a statement at the disk's reserve: ErrFillsDisk if the statement wrote a lot itself, and
// ErrNoRoom if the disk was already nearly full.
var (
	ErrFillsDisk = fault.New(fault.LimitExceeded,
		"the statement was stopped before it filled the server's disk, the rest of which is kept for the audit log; "+
			"write less, or free some space")
	ErrNoRoom = fault.New(fault.Unavailable, "the server's disk is full, but for what is kept for the audit log; free some space")
)

type reserveKey struct{}

// WithReserve marks work that may write into the reserve.
func WithReserve(ctx context.Context) context.Context {
	return context.WithValue(ctx, reserveKey{}, true)
}

// Room is how many more bytes statements may write to a local folder's disk. A
// tenth of the disk, up to 1 GiB, is kept for the audit log and the metastore.
// It is negative once that reserve has been touched.
func Room(dir string) (int64, error) {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(dir, &disk); err != nil {
		return 0, fault.New(fault.Unavailable, "cannot tell how full the disk is: %w", err)
	}
	if disk.Blocks == 0 { // a file system that does not tell its size
		return 1 << 62, nil
	}
	block := int64(disk.Bsize) //nolint:unconvert // its type depends on the system
	return int64(disk.Bavail)*block - min(int64(disk.Blocks)*block/10, maxReserve), nil
}

// HasRoom reports whether work may write some more bytes to a local folder. If the free space cannot be read
// it returns true, and leaves the write to report the problem.
func HasRoom(ctx context.Context, dir string, bytes int64) bool {
	room, err := Room(dir)
	return err != nil || room >= bytes || ctx.Value(reserveKey{}) != nil
}

// NoRoom is the error of a statement that has written some bytes, and has no room for more.
func NoRoom(written int64) error {
	if written >= largeWrite {
		return ErrFillsDisk
	}
	return ErrNoRoom
}

package duckdb

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"time"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"github.com/govd/govd/internal/storage"
)

const (
	// writePoll is short, since the engine can write several megabytes in that time.
	writePoll = 5 * time.Millisecond
	spillPoll = 100 * time.Millisecond
	// spillStep is how much the room for spills must change before DuckDB is told.
	spillStep = 1 << 20
)

// whileThereIsRoom returns a context for writing files into a new folder. The context is cancelled, with a
// disk-full cause, once the disk's free space falls to the reserve.
func whileThereIsRoom(ctx context.Context, dir string) (_ context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	look := func() {
		if !storage.HasRoom(ctx, filepath.Dir(dir), 0) {
			cancel(storage.NoRoom(bytesUnder(dir)))
		}
	}
	look()
	go every(ctx, writePoll, look)
	return ctx, func() { cancel(nil) }
}

// bytesUnder adds up the files under a folder, which need not exist.
func bytesUnder(dir string) (bytes int64) {
	_ = filepath.Walk(dir, func(_ string, info fs.FileInfo, err error) error {
		if err == nil && !info.IsDir() {
			bytes += info.Size()
		}
		return nil
	})
	return bytes
}

func every(ctx context.Context, period time.Duration, do func()) {
	ticker := time.NewTicker(period)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
			do()
		}
	}
}

// spillLimit is how much all statements together may spill. It follows the room
// on the disk, so that DuckDB fails the statement that would spill more.
type spillLimit struct {
	dir       string
	most, now int64
}

func (e *Engine) limitSpills() {
	e.adjustSpillLimit()
	every(e.closing, spillPoll, func() {
		if e.statements.Load() > 0 {
			e.adjustSpillLimit()
		}
	})
}

func (e *Engine) adjustSpillLimit() {
	s := &e.spill
	room, err := storage.Room(filepath.Dir(s.dir))
	limit := min(s.most, bytesUnder(s.dir)+max(room, 0))
	if err != nil || max(limit-s.now, s.now-limit) < spillStep {
		return
	}
	defer exempt()()
	var conn duckdb.Connection
	if duckdb.Connect(e.db, &conn) != duckdb.StateSuccess {
		return
	}
	defer duckdb.Disconnect(&conn)
	// DuckDB refuses a limit below what has been spilled meanwhile. The next turn tries again.
	if execute(conn, fmt.Sprintf("SET GLOBAL max_temp_directory_size = '%dB'", limit)) == nil {
		s.now = limit
	}
}

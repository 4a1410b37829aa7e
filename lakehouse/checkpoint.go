package lakehouse

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/lakehouse/internal/checkpoint"
	"github.com/govd/govd/lakehouse/internal/logfile"
)

const defaultCheckpointInterval = 10

// maintain writes a checkpoint and cleans the log when those are due. A failure is only logged: the commit
// has already succeeded, and the next checkpoint makes up for a failed one.
func (t *Table) maintain(ctx context.Context, s *Snapshot) {
	interval, err := strconv.ParseInt(s.metadata.Configuration[checkpointInterval], 10, 64)
	if err != nil || interval < 1 {
		interval = defaultCheckpointInterval
	}
	if s.version == 0 || s.version%interval != 0 {
		return
	}
	if err = t.checkpointCurrent(ctx, s); err == nil && t.cleanupDue(s) {
		err = t.CleanLog(ctx)
	}
	if err != nil {
		slog.WarnContext(ctx, "could not checkpoint or clean a table's log",
			"table_id", s.metadata.ID, "version", s.version, "error", fault.From(err))
	}
}

// checkpointCurrent checkpoints the version of s, which it reads again if the log may have been rewritten since.
func (t *Table) checkpointCurrent(ctx context.Context, s *Snapshot) (err error) {
	if s.generation != t.currentGeneration() {
		if s, err = t.load(ctx, s.version); err != nil {
			return err
		}
	}
	return t.Checkpoint(ctx, s, nil)
}

// cleanupDue spaces cleanups out, since each lists the whole log.
func (t *Table) cleanupDue(s *Snapshot) bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if strings.EqualFold(s.metadata.Configuration["delta.enableExpiredLogCleanup"], "false") ||
		time.Since(t.cleanedAt) < min(time.Hour, s.logRetention()) {
		return false
	}
	t.cleanedAt = time.Now()
	return true
}

func (s *Snapshot) logRetention() time.Duration { return s.retention(logRetention, 30*24*time.Hour) }

// Checkpoint writes a checkpoint of s. If omit is not nil, the tombstones for which it returns true are left
// out, and the new checkpoint replaces every existing checkpoint of that version.
func (t *Table) Checkpoint(ctx context.Context, s *Snapshot, omit func(*Remove) bool) error {
	if err := s.Writable(); err != nil {
		return err
	}
	actions := s.checkpointActions(omit)
	var content bytes.Buffer
	if err := checkpoint.Write(&content, s.checkpointLayout(), actions); err != nil {
		return err
	}
	hint, err := json.Marshal(lastCheckpoint{Version: s.version, Size: len(actions), SizeInBytes: content.Len(),
		NumOfAddFiles: len(s.Files())})
	if err != nil {
		return err
	}
	name := logfile.CheckpointName(s.version)
	if omit != nil {
		defer t.Forget()
		err = t.store.Replace(ctx, name, &content, time.Time{})
	} else if err = t.store.Create(ctx, name, &content); errors.Is(err, storage.ErrExists) {
		return nil
	}
	if err != nil {
		return err
	}
	if t.checkpointHint(ctx, -1) <= s.version {
		if err := t.replaceLogFile(ctx, logfile.LastCheckpoint, hint); err != nil {
			return err
		}
	}
	if omit == nil {
		return nil
	}
	return t.deleteLogFiles(ctx, func(f LogFile) bool {
		return f.Version == s.version && f.Name != name && strings.Contains(f.Name, ".checkpoint.")
	})
}

// replaceLogFile overwrites a log file. It first deletes the file's Hadoop checksum (.crc), which would no
// longer match.
func (t *Table) replaceLogFile(ctx context.Context, name string, content []byte) error {
	if err := t.store.Delete(ctx, logfile.Folder+"/."+strings.TrimPrefix(name, logfile.Folder+"/")+".crc"); err != nil {
		return err
	}
	return t.store.Replace(ctx, name, bytes.NewReader(content), time.Time{})
}

func (s *Snapshot) checkpointActions(omit func(*Remove) bool) []Action {
	actions := []Action{{Protocol: s.protocol}, {Metadata: s.metadata}}
	for _, id := range slices.Sorted(maps.Keys(s.txns)) {
		actions = append(actions, Action{Txn: s.txns[id]})
	}
	for _, name := range slices.Sorted(maps.Keys(s.domains)) {
		actions = append(actions, Action{Domain: s.domains[name]})
	}
	for _, f := range s.Files() {
		actions = append(actions, Action{Add: f})
	}
	expired := time.Now().Add(-s.FileRetention()).UnixMilli()
	for _, f := range s.Tombstones() {
		if f.DeletionTimestamp > expired && (omit == nil || !omit(f)) {
			actions = append(actions, Action{Remove: f})
		}
	}
	return actions
}

func (s *Snapshot) checkpointLayout() checkpoint.Layout {
	return checkpoint.Layout{
		Version:       s.version,
		V2:            s.Supports("v2Checkpoint"),
		StatsAsJSON:   !strings.EqualFold(s.metadata.Configuration["delta.checkpoint.writeStatsAsJson"], "false"),
		StatsAsStruct: s.metadata.Enabled("delta.checkpoint.writeStatsAsStruct"),
		Partitions:    s.PartitionFields(),
		Data:          slices.DeleteFunc(slices.Clone(s.fields), func(f Field) bool { return s.Partitioned(f.Physical) }),
	}
}

package lakehouse

import (
	"context"
	"path"
	"slices"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/lakehouse/internal/logfile"
)

// LogFile is a file under _delta_log, or a cleaned copy of one.
type LogFile struct {
	storage.Info
	// Version and Through bound the versions that its name says it covers. Both
	// are -1 for any other file, such as a sidecar or a temporary file.
	Version, Through int64
	// HasActions says that ReadLogFile can read it.
	HasActions bool
}

// LogFiles lists every file under _delta_log, hidden and unknown ones too, after
// the cleaned copies that erasures have kept.
func (t *Table) LogFiles(ctx context.Context) ([]LogFile, error) {
	copies, err := t.store.Walk(ctx, logfile.Copies)
	if err != nil {
		return nil, err
	}
	infos, err := t.store.Walk(ctx, logfile.Folder)
	infos = append(byBaseName(copies), infos...)
	files := make([]LogFile, len(infos))
	for i, info := range infos {
		f := logfile.Classify(info)
		files[i] = LogFile{Info: info, Version: f.Version, Through: f.Through, HasActions: f.Kind != logfile.Checksum}
		if f.Kind == logfile.Other {
			files[i] = LogFile{Info: info, Version: -1, Through: -1, HasActions: isSidecar(info.Name) && path.Ext(info.Name) == ".parquet"}
		}
	}
	return files, err
}

func isSidecar(name string) bool { return path.Dir(name) == logfile.Sidecars }

// deleteLogFiles deletes the chosen files, oldest version first.
func (t *Table) deleteLogFiles(ctx context.Context, doomed func(LogFile) bool) error {
	files, err := t.LogFiles(ctx)
	if err != nil {
		return err
	}
	var names []string
	for _, f := range files {
		if doomed(f) {
			names = append(names, f.Name)
		}
	}
	return t.store.Delete(ctx, names...)
}

// KeepLogWhile stops CleanLog from deleting anything while condition returns true. Call it before the table
// is used.
func (t *Table) KeepLogWhile(condition func(context.Context) (bool, error)) { t.keepsLog = &condition }

// CleanLog drops the part of the log that is older than the table's
// delta.logRetentionDuration and that a checkpoint makes unnecessary.
func (t *Table) CleanLog(ctx context.Context) error {
	if t.keepsLog != nil {
		if keep, err := (*t.keepsLog)(ctx); keep || err != nil {
			return err
		}
	}
	s, err := t.Latest(ctx)
	if err != nil {
		return err
	}
	h, err := t.History(ctx)
	if err != nil {
		return err
	}
	young, err := h.FirstSince(ctx, time.Now().Add(-s.logRetention()))
	if err != nil {
		return err
	}
	for _, parts := range slices.Backward(h.listing.Checkpoints) {
		if version := parts[0].Version; version < young && version > h.Oldest() {
			// Keep recent sidecars, which may belong to a checkpoint that is still being written.
			return t.dropLogBefore(ctx, version, time.Now().Add(-48*time.Hour), nil)
		}
	}
	return nil
}

// DropLogBefore deletes everything in the log about the versions before the given version, which must have a
// checkpoint. That covers commits, checkpoints, checksums, compacted files that start at or before the
// version, sidecars that no checkpoint names, and a stale _last_checkpoint. It can be repeated after a
// failure, and the table stays readable throughout.
func (t *Table) DropLogBefore(ctx context.Context, version int64) error {
	defer t.Forget()
	return t.dropLogBefore(ctx, version, time.Now().Add(time.Hour), nil)
}

// dropLogBefore implements DropLogBefore. It keeps the cleaned copies named in kept, and any sidecar that is
// not older than sidecarsBefore.
func (t *Table) dropLogBefore(ctx context.Context, version int64, sidecarsBefore time.Time, kept map[string]int64) error {
	listing, err := t.listWithCopies(ctx)
	if err != nil {
		return err
	}
	listing.Checkpoints = slices.DeleteFunc(listing.Checkpoints, func(parts []logfile.File) bool { return parts[0].Version < version })
	if len(listing.Checkpoints) == 0 || listing.Checkpoints[0][0].Version != version {
		return fault.New(fault.Invalid, "the log before version %d is still needed: that version has no checkpoint", version)
	}
	// Both the checkpoint and the commits after it must be sound without the
	// files that are about to go.
	listing.Compacted = slices.DeleteFunc(listing.Compacted, func(f logfile.File) bool { return f.Version <= version })
	var latest *Snapshot
	for _, v := range slices.Compact([]int64{version, listing.Latest()}) {
		if latest, err = t.loadFrom(ctx, listing, v); err != nil {
			return err
		}
	}
	if err := latest.Writable(); err != nil {
		return err
	}
	staleHint := t.checkpointHint(ctx, -1) < version
	err = t.deleteLogFiles(ctx, func(f LogFile) bool {
		if _, spared := kept[f.Name]; spared {
			return false
		}
		base := path.Base(f.Name)
		hint := base == "_last_checkpoint" || base == "._last_checkpoint.crc"
		return hint && staleHint || f.Version >= 0 && (f.Version < version || f.Version == version && f.Through > version)
	})
	if err != nil {
		return err
	}
	return t.dropSidecars(ctx, version, sidecarsBefore)
}

// dropSidecars deletes the sidecars that were modified before a time and that no checkpoint at or after
// version names.
func (t *Table) dropSidecars(ctx context.Context, version int64, before time.Time) error {
	sidecars, err := t.store.List(ctx, logfile.Sidecars, "")
	if err != nil || len(sidecars) == 0 {
		return err
	}
	listing, err := t.list(ctx, version)
	if err != nil {
		return err
	}
	named := map[string]bool{}
	for _, parts := range listing.Checkpoints {
		actions, err := t.ReadLogFile(ctx, parts[0].Name)
		if err != nil {
			return err
		}
		for _, a := range actions {
			if a.Sidecar != nil {
				base := path.Base(sidecarName(a.Sidecar))
				named[base], named["."+base+".crc"] = true, true
			}
		}
	}
	var names []string
	for _, f := range sidecars {
		if !named[path.Base(f.Name)] && f.Modified.Before(before) {
			names = append(names, f.Name)
		}
	}
	return t.store.Delete(ctx, names...)
}

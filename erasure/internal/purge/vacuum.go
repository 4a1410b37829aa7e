package purge

import (
	"context"
	"errors"
	"path"
	"slices"

	"github.com/google/uuid"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/erasure/internal/deletion"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/subjects"
	"github.com/govd/govd/lakehouse"
)

// ErrCannotKeep says that a file of the log could not be patched in place.
var ErrCannotKeep = errors.New("a checkpoint could not be patched to its own size")

// Purger carries out plans under one permit.
type Purger struct {
	Permit *gate.Permit
	// Scratch is a private folder.
	Scratch string
	// Abandon is told, before the log is cut, the last version that goes.
	Abandon func(ctx context.Context, through int64) error
}

// Run purges a table none of whose Holders is live. Each part can be repeated.
func (u Purger) Run(ctx context.Context, p *Plan) error {
	if p.Snapshot.Snapshot != nil {
		if err := p.Snapshot.Writable(); err != nil {
			return err
		}
		if err := u.checkUnchanged(ctx, p); err != nil {
			return err
		}
	}
	if err := u.remove(ctx, p, p.Strays); err != nil {
		return err
	}
	if p.Mode == "keep" {
		return u.keep(ctx, p)
	}
	if err := u.remove(ctx, p, p.Holders); err != nil || !p.log.any() {
		return err
	}
	return u.cutLog(ctx, p)
}

// checkUnchanged makes sure that no commit since the search, such as a RESTORE,
// has made a doomed file live.
func (u Purger) checkUnchanged(ctx context.Context, p *Plan) error {
	latest, err := p.Snapshot.Table.Latest(ctx)
	if err != nil {
		return err
	}
	doomed := map[string]bool{}
	for _, f := range slices.Concat(p.Holders, p.Strays) {
		doomed[f.Name] = true
	}
	if slices.ContainsFunc(latest.Files(), func(add *lakehouse.Add) bool { return doomed[p.log.name(add.Path)] }) {
		return fault.New(fault.Conflict, "%w", lakehouse.ErrConflict)
	}
	return nil
}

// checksumOf names the hidden file in which Hadoop keeps a file's checksum.
func checksumOf(name string) string { return path.Join(path.Dir(name), "."+path.Base(name)+".crc") }

func (u Purger) remove(ctx context.Context, p *Plan, files []*subjects.File) error {
	var names []string
	for _, f := range files {
		names = append(names, f.Name)
	}
	return u.delete(ctx, p, names)
}

func (u Purger) delete(ctx context.Context, p *Plan, names []string) error {
	if len(names) == 0 {
		return nil
	}
	var all []string
	removed := make([]audit.File, len(names))
	for i, name := range names {
		all, removed[i].Path = append(all, checksumOf(name), name), name
	}
	if err := u.Permit.WillReplace(ctx, p.ID, removed); err != nil {
		return err
	}
	u.Permit.Count("files_removed", int64(len(names)))
	return p.Snapshot.Table.Store().Delete(ctx, all...)
}

// cutLog commits clean statistics for live files that need them, writes a
// checkpoint there without the people's tombstones, and drops all that is older.
func (u Purger) cutLog(ctx context.Context, p *Plan) error {
	table := p.Snapshot.Table
	base, err := table.Latest(ctx)
	if err != nil {
		return err
	}
	commit := lakehouse.Commit{ID: uuid.NewString(), UserName: u.Permit.Actor(), Operation: deletion.Operation, Rearranges: true}
	for _, add := range base.Files() {
		if p.log.stained(add.Path, add.Stats) {
			clean := *add
			clean.Stats = withoutBounds(add.Stats)
			commit.Adds = append(commit.Adds, &clean)
		}
	}
	commit.Before = func(ctx context.Context, version int64) error {
		return u.Permit.WillCommit(ctx, audit.TableCommit{TableID: p.ID, Name: p.FullName(),
			Location: table.Store().Location(), Version: version, CommitID: commit.ID}, nil)
	}
	next, err := table.Commit(ctx, base, commit)
	if err != nil {
		return err
	}
	err = table.Checkpoint(ctx, next, func(r *lakehouse.Remove) bool {
		name := p.log.name(r.Path)
		return p.log.suspects[name] || p.log.placed[name] || p.log.ids.Any([]byte(r.Path))
	})
	if err != nil {
		return err
	}
	if err := u.Abandon(ctx, next.Version()-1); err != nil {
		return err
	}
	if err := u.noteDropped(ctx, p, next.Version()); err != nil {
		return err
	}
	if err := table.DropLogBefore(ctx, next.Version()); err != nil {
		return err
	}
	return u.deleteUnknownLogFiles(ctx, p)
}

func (u Purger) noteDropped(ctx context.Context, p *Plan, before int64) error {
	files, err := p.Snapshot.Table.LogFiles(ctx)
	if err != nil {
		return err
	}
	var dropped []audit.File
	for _, f := range files {
		if f.Version >= 0 && f.Version < before {
			dropped = append(dropped, audit.File{Path: f.Name})
		}
	}
	return u.Permit.WillReplace(ctx, p.ID, dropped)
}

// deleteUnknownLogFiles removes stained files that are no part of any version,
// such as a commit that its writer never finished.
func (u Purger) deleteUnknownLogFiles(ctx context.Context, p *Plan) error {
	var names []string
	for name, f := range p.log.files {
		if f.Version < 0 && !f.HasActions {
			names = append(names, name)
		}
	}
	return u.delete(ctx, p, names)
}

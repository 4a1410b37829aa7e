package purge

import (
	"context"
	"errors"
	"slices"

	"github.com/govd/govd/erasure/internal/deletion"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// ErrCannotKeep says that a purge could not keep history as it had planned, and must be planned again.
var ErrCannotKeep = errors.New("an old file could not be copied, or a checkpoint patched to its own size")

// Purger carries out plans under one permit.
type Purger struct {
	Permit *gate.Permit
	// Scratch is a private folder.
	Scratch string
	// Abandon is called before the log is cut, with the last version that will be dropped.
	Abandon func(ctx context.Context, through int64) error
	// Copies has, by name, the files that the deletion has written by taking rows out of others.
	Copies map[string]tables.Digest
}

// Run purges a table. None of the plan's Holders may still be live. Each step is safe to repeat after a crash.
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
	switch p.Mode {
	case Keep:
		return u.keep(ctx, p)
	case StandIns:
		if err := u.replaceHolders(ctx, p); err != nil || !p.log.any() {
			return err
		}
		return u.moveLog(ctx, p)
	}
	if err := u.remove(ctx, p, p.Holders); err != nil || !p.log.any() {
		return err
	}
	return u.cutLog(ctx, p)
}

// checkUnchanged returns a conflict if a commit since the search, such as a RESTORE, has made a holder or a stray
// live.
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
	if err := p.Snapshot.DeleteFiles(ctx, u.Permit, names); err != nil {
		return err
	}
	u.Permit.Count("files_removed", int64(len(names)))
	return nil
}

// cutLog starts the log anew without the people's tombstones, and drops all that is older.
func (u Purger) cutLog(ctx context.Context, p *Plan) error {
	table := p.Snapshot.Table
	cut, err := u.restartLog(ctx, p, func(r *lakehouse.Remove) bool {
		return p.log.suspect(p.log.name(r.Path)) || p.log.personalPath(r.Path)
	})
	if err != nil {
		return err
	}
	if err := u.Abandon(ctx, cut-1); err != nil {
		return err
	}
	// Earlier erasures' stand-ins serve only versions that now go.
	if _, err = table.Store().Stat(ctx, lakehouse.HistoryRecordFile); err == nil {
		err = u.delete(ctx, p, []string{lakehouse.HistoryRecordFile})
	}
	if err != nil && !errors.Is(err, storage.ErrNotFound) {
		return err
	}
	if err := p.Snapshot.DropLog(ctx, u.Permit, cut, nil); err != nil {
		return err
	}
	return u.deleteUnknownLogFiles(ctx, p)
}

// restartLog commits clean statistics for the live files that need them, and writes a
// checkpoint there that omits some tombstones. It returns that version.
func (u Purger) restartLog(ctx context.Context, p *Plan, omit func(*lakehouse.Remove) bool) (int64, error) {
	table := p.Snapshot.Table
	base, err := table.Latest(ctx)
	if err != nil {
		return 0, err
	}
	var cleaned []*lakehouse.Add
	for _, add := range base.Files() {
		if p.log.holdsValue(add.Path, add.Stats) {
			clean := *add
			clean.Stats = withoutBounds(add.Stats)
			cleaned = append(cleaned, &clean)
		}
	}
	next, err := p.Snapshot.RestateFiles(ctx, u.Permit, base, deletion.Operation, cleaned)
	if err != nil {
		return 0, err
	}
	return next.Version(), table.Checkpoint(ctx, next, omit)
}

// deleteUnknownLogFiles deletes log-folder files that hold a person's value and belong to no version, such as a
// commit that its writer never finished.
func (u Purger) deleteUnknownLogFiles(ctx context.Context, p *Plan) error {
	var names []string
	for name, f := range p.log.files {
		if f.Version < 0 && !f.HasActions {
			names = append(names, name)
		}
	}
	return u.delete(ctx, p, names)
}

package workflow

import (
	"context"
	"slices"

	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/storage"
)

// DerivedFiles are files that were made from the tables' rows, and are kept outside their folders.
type DerivedFiles interface {
	// InUse reports whether any was ever made, or is being made.
	InUse(context.Context) (bool, error)
	// Purge removes all but those made from nothing but one of the files that clean lists for a table's id.
	Purge(ctx context.Context, clean func(table string) []storage.Info) (removed int, err error)
}

// purgeDerived must follow verification. It reports whether it removed anything.
func (p *Pass) purgeDerived(ctx context.Context) (purged bool, err error) {
	used, err := p.Derived.InUse(ctx)
	if err != nil {
		return false, err
	}
	// A request that began before the purge may still be making a file from an old version, or from a vault's entry.
	inVault := slices.ContainsFunc(p.cases, func(c *Case) bool { return c.Record.VaultEntries > 0 })
	if used && (len(p.purges) > 0 || inVault) {
		if err := p.Gate.Drain(ctx, p.StatementWait); err != nil {
			return false, err
		}
	}
	purge := func(ctx context.Context) (int, error) { return p.Derived.Purge(ctx, p.verifiedFiles) }
	if !used { // a restored metastore may not know of the files that are there
		removed, err := purge(ctx)
		return removed > 0, err
	}
	err = p.step(ctx, "purgeGovernedFiles", func(ctx context.Context, permit *gate.Permit) error {
		removed, err := purge(ctx)
		permit.Count("files", int64(removed))
		purged = removed > 0
		return err
	})
	return purged, err
}

func (p *Pass) verifiedFiles(table string) (files []storage.Info) {
	if i := slices.IndexFunc(p.folders, func(f *subjects.Folder) bool { return f.ID == table }); i >= 0 {
		for _, file := range p.folders[i].Files {
			files = append(files, file.Info)
		}
	}
	return files
}

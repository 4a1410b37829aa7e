package workflow

import (
	"context"
	"slices"
	"time"

	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/storage"
)

// abandoned is the age at which an upload to any table is taken to have failed.
const abandoned = 24 * time.Hour

// foundIn reports whether any of the people has been found in a table.
func (p *Pass) foundIn(f *subjects.Folder) bool {
	return slices.ContainsFunc(p.cases, func(c *Case) bool { return c.Record.Tables[f.ID] != nil })
}

// purgeObjectVersions removes the old object versions and unfinished uploads that an object store keeps hidden. In a table that
// held the people, it removes every old version, and every upload that began before the last drain. In other tables
// it removes only versions whose names mention the people, and abandoned uploads.
func (p *Pass) purgeObjectVersions(ctx context.Context, permit *gate.Permit) error {
	finder := p.loose()
	for _, f := range p.versioned() {
		store := f.Snapshot.Table.Store().(storage.Versioned)
		named, begun := func(name string) bool { return finder.Any([]byte(name)) }, time.Now().Add(-abandoned)
		if p.foundIn(f) {
			named, begun = nil, p.drained
		}
		var old []string
		for _, file := range f.Files {
			if _, name, ok := storage.ParseOldVersion(file.Name); ok && (named == nil || named(name)) {
				old = append(old, file.Name)
			}
		}
		last, err := p.holds.Irreplaceable(ctx, f.ID, old)
		for _, h := range last {
			p.held[f.ID] = h
		}
		if err == nil && !p.blocked(f.ID) {
			p.uploads[f.ID] = 0
			err = store.AbortUploads(ctx, func(at time.Time) bool {
				if !at.Before(begun) && at.Before(p.drained) {
					p.uploads[f.ID]++
				}
				return at.Before(begun)
			})
			if err == nil {
				err = f.Snapshot.ExpungeVersions(ctx, permit, named)
			}
		}
		if err := p.markIfStuck(f, err); err != nil {
			return err
		}
	}
	return nil
}

// versioned lists the tables in object stores.
func (p *Pass) versioned() (all []*subjects.Folder) {
	for _, f := range p.folders {
		if f.Snapshot != nil && f.Snapshot.Table != nil {
			if _, ok := f.Snapshot.Table.Store().(storage.Versioned); ok {
				all = append(all, f)
			}
		}
	}
	return all
}

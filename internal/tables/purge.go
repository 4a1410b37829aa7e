package tables

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"io"
	"path"
	"time"

	"github.com/google/uuid"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/lakehouse"
)

// The methods in this file destroy what a table has stored. Each one first checks the permit, and makes the audit
// log's record of the files durable.

// willReplace records files as written with the given content, and others as removed.
func (s *Snapshot) willReplace(ctx context.Context, p *gate.Permit, files []audit.File, removed ...string) error {
	permit, err := p.ForWriting(s.access)
	if err != nil {
		return err
	}
	for _, name := range removed {
		files = append(files, audit.File{Path: name})
	}
	return permit.WillReplace(ctx, files)
}

// Vacuum deletes files that lakehouse.Table.Garbage has listed.
func (s *Snapshot) Vacuum(ctx context.Context, p *gate.Permit, names []string) error {
	if err := s.willReplace(ctx, p, nil, names...); err != nil {
		return err
	}
	return s.Table.Discard(ctx, names)
}

// checksumOf names the hidden file in which Hadoop keeps a file's checksum.
func checksumOf(name string) string { return path.Join(path.Dir(name), "."+path.Base(name)+".crc") }

// DeleteFiles deletes any files of the table's folder, and their checksums.
func (s *Snapshot) DeleteFiles(ctx context.Context, p *gate.Permit, names []string) error {
	if err := s.willReplace(ctx, p, nil, names...); err != nil {
		return err
	}
	var all []string
	for _, name := range names {
		all = append(all, checksumOf(name), name)
	}
	return s.Table.Store().Delete(ctx, all...)
}

// ReplaceFile overwrites a file atomically, and deletes its checksum. Unless modified is zero, the file gets that
// time. added are new files that the content refers to, and are recorded with it.
func (s *Snapshot) ReplaceFile(ctx context.Context, p *gate.Permit, name string, content io.ReadSeeker,
	modified time.Time, added ...audit.File) error {
	entry, err := AuditEntry(name, content)
	if err != nil {
		return err
	}
	if err := s.willReplace(ctx, p, append(added, entry)); err != nil {
		return err
	}
	if err := s.Table.Store().Delete(ctx, checksumOf(name)); err != nil {
		return err
	}
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return err
	}
	return s.Table.Store().Replace(ctx, name, content, modified)
}

// AuditEntry is what the audit log keeps of a file that a purge writes.
func AuditEntry(name string, content io.Reader) (audit.File, error) {
	digest := sha256.New()
	_, err := io.Copy(digest, content)
	return audit.File{Path: name, SHA256: hex.EncodeToString(digest.Sum(nil))}, err
}

// DropLog deletes the log's files before a version. If the history record copied is not nil, its copies of those
// files stay.
func (s *Snapshot) DropLog(ctx context.Context, p *gate.Permit, before int64, copied *lakehouse.HistoryRecord) error {
	files, err := s.Table.LogFiles(ctx)
	if err != nil {
		return err
	}
	var copies map[string]int64
	if copied != nil {
		copies = copied.Log
	}
	var dropped []string
	for _, f := range files {
		if _, kept := copies[f.Name]; !kept && f.Version >= 0 && f.Version < before {
			dropped = append(dropped, f.Name)
		}
	}
	if err := s.willReplace(ctx, p, nil, dropped...); err != nil {
		return err
	}
	if copied != nil {
		return s.Table.DropCopiedLog(ctx, copied)
	}
	return s.Table.DropLogBefore(ctx, before)
}

// ExpungeVersions removes old object versions from a table whose store is storage.Versioned, as its Expunge does. No
// version of the table has those objects, so the permit's own event is their only record.
func (s *Snapshot) ExpungeVersions(ctx context.Context, p *gate.Permit, named func(string) bool) error {
	if _, err := p.ForWriting(s.access); err != nil {
		return err
	}
	return s.Table.Store().(storage.Versioned).Expunge(ctx, named)
}

// RestateFiles commits new log entries for live files of base, whose rows stay as they are. It commits even if adds is
// empty, so that a checkpoint can follow at a new version.
func (s *Snapshot) RestateFiles(ctx context.Context, p *gate.Permit, base *lakehouse.Snapshot, operation string,
	adds []*lakehouse.Add) (*lakehouse.Snapshot, error) {
	permit, err := p.ForWriting(s.access)
	if err != nil {
		return nil, err
	}
	c := lakehouse.Commit{ID: uuid.NewString(), UserName: p.Actor(), Operation: operation, Rearranges: true, Adds: adds}
	c.Before = func(ctx context.Context, version int64) error { return permit.WillCommit(ctx, c.ID, version, nil, nil) }
	return s.Table.Commit(ctx, base, c)
}

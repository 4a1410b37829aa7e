package lakehouse

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/lakehouse/internal/logfile"
	"github.com/govd/govd/lakehouse/internal/standin"
	"github.com/govd/govd/lakehouse/internal/vector"
)

type (
	// HistoryRecord says what stands in for the files and commits that erasures have removed from a table.
	HistoryRecord = standin.Record
	// StandIn is a file with some of the rows of one that an erasure removed.
	StandIn = standin.File
)

// HistoryRecordFile is where a table keeps its HistoryRecord, as JSON.
const HistoryRecordFile = standin.RecordFile

// standInTag marks an Add made by WithStandIns. Such an Add is in no commit, and must never be committed.
const standInTag = "govd.standIn"

// StandInWith describes a stand-in that holds only the rows at the given positions of a removed file.
func StandInWith(name string, size int64, rows []int64) StandIn {
	return StandIn{Name: name, Size: size, Rows: standin.RowsAt(rows)}
}

// StandInWithout describes a stand-in that holds all the rows of a removed file except those at the given
// positions. count is the number of rows in the removed file.
func StandInWithout(name string, size, count int64, rows []int64) StandIn {
	return StandIn{Name: name, Size: size, Rows: standin.RowsExcept(count, rows)}
}

// NewStandInName makes a name for a stand-in.
func NewStandInName() string { return path.Join(standin.Folder, NewFileName(false)) }

// Alias returns the name that a cleaned copy of the log uses for a removed file whose own name held personal
// data.
func Alias(name string) string { return standin.Alias(name) }

// IsStandIn reports whether an Add was made by WithStandIns. It must not be committed.
func IsStandIn(f *Add) bool { return f.Tags[standInTag] != "" }

// CommitName is the name of a version's commit in a table's folder.
func CommitName(version int64) string { return logfile.CommitName(version) }

// CheckpointName is the name of a version's classic checkpoint in a table's folder.
func CheckpointName(version int64) string { return logfile.CheckpointName(version) }

// IsLogFile reports whether a name in a table's folder is that of a file of its log, of a
// cleaned copy of one, or of its HistoryRecord.
func IsLogFile(name string) bool {
	return strings.HasPrefix(name, logfile.Folder+"/") || logfile.IsCopy(name) || name == HistoryRecordFile
}

// HistoryRecord reads the table's record, which is empty if it has none.
func (t *Table) HistoryRecord(ctx context.Context) (*HistoryRecord, error) {
	content, _, err := storage.ReadAll(ctx, t.store, HistoryRecordFile)
	if errors.Is(err, storage.ErrNotFound) {
		return standin.New(), nil
	} else if err != nil {
		return nil, err
	}
	record, err := standin.Decode(content)
	if err != nil {
		return nil, fault.New(fault.Corrupt, "the table's %s cannot be read: %w", HistoryRecordFile, err)
	}
	return record, nil
}

// StandInsFor gives the stand-ins for a path in the log, and whether an erasure has replaced that file.
func (t *Table) StandInsFor(record *HistoryRecord, uri string) (files []StandIn, replaced bool) {
	name, _ := t.FileName(uri) // nothing replaces a file outside the folder
	return record.For(name)
}

// VectorFor turns a vector of a removed file into one that marks the same rows in a stand-in.
func (t *Table) VectorFor(ctx context.Context, s StandIn, d *DeletionVector) (*DeletionVector, error) {
	rows, err := t.DeletedRows(ctx, d)
	if err != nil || d == nil {
		return nil, err
	}
	return vector.Of(s.Rows.Places(rows))
}

// WithStandIns returns the files to read for the adds of an old version: each file that an erasure removed is
// replaced by its stand-ins. Stand-ins have no minimum or maximum statistics, since their values may have
// been edited.
func (t *Table) WithStandIns(ctx context.Context, adds []*Add) ([]*Add, error) {
	record, err := t.HistoryRecord(ctx)
	if err != nil || len(record.Files) == 0 {
		return adds, err
	}
	files := make([]*Add, 0, len(adds))
	for _, add := range adds {
		standIns, replaced := t.StandInsFor(record, add.Path)
		if !replaced {
			files = append(files, add)
		}
		for _, s := range standIns {
			deleted, err := t.VectorFor(ctx, s, add.DeletionVector)
			if err != nil {
				return nil, err
			}
			files = append(files, &Add{
				Path: s.Name, Size: s.Size, PartitionValues: s.PartitionValues(add.PartitionValues), DeletionVector: deleted,
				ModificationTime: add.ModificationTime, DataChange: add.DataChange,
				Stats: Stats{NumRecords: new(s.Rows.Count())}.String(), Tags: map[string]string{standInTag: "true"},
			})
		}
	}
	return files, nil
}

// Readable returns an old snapshot with WithStandIns applied to its Files. Use the result to read rows, never
// as the base of a commit.
func (t *Table) Readable(ctx context.Context, s *Snapshot) (*Snapshot, error) {
	files, err := t.WithStandIns(ctx, s.Files())
	if err != nil || slices.Equal(files, s.Files()) {
		return s, err
	}
	readable := *s
	readable.files = &fileSet{lists: fileLists{adds: files, removes: s.Tombstones()}}
	return &readable, nil
}

// Package lakehouse implements the Delta Lake protocol: snapshots, optimistic
// commits, checkpoints and vacuum. It reads and writes the log, never the rows,
// and knows nothing of users.
//
// Snapshots, and the actions and schemas they hand out, are shared between
// goroutines and must not be changed.
package lakehouse

import (
	"errors"
	"io"
	"net/url"
	"path"
	"strings"

	"github.com/google/uuid"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/lakehouse/internal/action"
	"github.com/govd/govd/lakehouse/internal/schema"
	"github.com/govd/govd/lakehouse/internal/stats"
)

type (
	// Action is one line of the log.
	Action = action.Action
	// Add puts a data file, less its deleted rows, in the table.
	Add = action.Add
	// Remove takes an Add out of the table, and stays as its tombstone.
	Remove = action.Remove
	// ChangeFile names a file of the rows that a commit changed.
	ChangeFile = action.ChangeFile
	// DeletionVector says where to find the positions of a file's deleted rows.
	DeletionVector = action.DeletionVector
	// Metadata is a table's identity, schema and properties.
	Metadata = action.Metadata
	// Protocol says what a client must implement to read and to write.
	Protocol = action.Protocol
	// Txn records how far an application has got.
	Txn = action.Txn
	// Domain is a named piece of configuration.
	Domain = action.Domain
	// CommitInfo is a commit's provenance.
	CommitInfo = action.CommitInfo
	// Field is a column, or a field of a struct.
	Field = schema.Field
	// Type is a Delta data type.
	Type = schema.Type
	// Stats describes the rows of a data file.
	Stats = stats.Stats
	// Condition is something that every wanted row satisfies. Its Op is "in",
	// "<", "<=", ">", ">=", "is null" or "is not null".
	Condition = stats.Condition
)

// Errors that callers tell apart with errors.Is.
var (
	// ErrNoTable says that a location holds no Delta log.
	ErrNoTable = errors.New("there is no Delta table")
	// ErrVersionGone says that the log no longer reaches back to a version.
	ErrVersionGone = errors.New("no longer in the table's log")
	// ErrConflict says that another writer made a conflicting commit first. Nothing was committed, and the
	// work may be redone on a newer snapshot.
	ErrConflict = errors.New("another writer changed the table")
	// ErrAppendOnly refuses a change to the rows of an append-only table.
	ErrAppendOnly error = fault.New(fault.Invalid, "the table is append-only; set delta.appendOnly to false to change or remove its rows")
	// ErrOutcomeUnknown says that a commit may have happened. Its files must
	// stay, and it must not be repeated before the log has been read.
	ErrOutcomeUnknown = errors.New("the commit may or may not have happened")
)

// ParseStats reads an Add's statistics. What it cannot read, it leaves out.
func ParseStats(text string) Stats { return stats.Parse(text) }

// FileStats reads a Parquet file's statistics from its footer. It gives null counts for the fields listed,
// and bounds for the fields for which bounded returns true.
func FileStats(file io.ReaderAt, size int64, fields []Field, bounded func(Field) bool) (Stats, error) {
	return stats.FromFooter(file, size, fields, bounded)
}

const ownSuffix = ".govd.parquet"

// NewFileName makes a name for a data file or a change file. It reveals nothing
// of the rows, needs no escaping in the log, and tells Vacuum to spare the file
// while its commit may still be on the way.
func NewFileName(changeFile bool) string {
	if changeFile {
		return "_change_data/cdc-" + uuid.NewString() + ownSuffix
	}
	return "part-" + uuid.NewString() + ownSuffix
}

// IsNewFileName reports whether a name came from NewFileName.
func IsNewFileName(name string) bool { return strings.HasSuffix(name, ownSuffix) }

// FileName turns a path from the log into a name in the table's store. It
// refuses a path that leaves the table's folder.
func (t *Table) FileName(uri string) (string, error) {
	name := action.Decoded(uri)
	root := t.store.Location() + "/"
	if scheme, rest, ok := strings.Cut(uri, ":/"); ok && !strings.ContainsAny(scheme, "/=%") {
		if u, err := url.Parse("file:/" + rest); scheme == "file" && err == nil && u.Host == "" {
			name = "/" + strings.TrimLeft(action.Decoded(rest), "/")
		}
		if !strings.HasPrefix(name, root) {
			name = "/"
		}
	}
	name = path.Clean(strings.TrimPrefix(name, root))
	if _, _, old := storage.ParseOldVersion(name); old || !storage.ValidName(name) {
		return "", fault.New(fault.Unsupported, "the table's log names %s, which is outside the table's folder; "+
			"govd reads and deletes only inside it", personal.Of(uri))
	}
	return name, nil
}

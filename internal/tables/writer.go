package tables

import (
	"cmp"
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"strings"

	"github.com/google/uuid"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/lakehouse"
)

// Options is what a Writer takes from its caller.
type Options struct {
	// ID is recorded in the commit, and must be unique. Empty picks one.
	ID string
	// Session evaluates columns' defaults.
	Session bind.Session
	// Personal reports whether the column with this Key is personal. Such a column's minimum and maximum are
	// kept out of the log.
	Personal func(key string) bool
	// Suppress, if set, filters the rows of erased people out of inserted and restored rows. An update fails
	// if Suppress would drop one of its rows. The first columns of rows are those of the schema, and the
	// result must keep every column.
	Suppress func(ctx context.Context, rows *plan.Query, schema []lakehouse.Field) (*plan.Query, error)
	// Keyed returns the hash or tokenize function of a sealed column. If it is nil, raw values cannot be
	// written to such a column.
	Keyed func(context.Context, plan.Step) (*bind.Keyed, error)
	// Lineage says where the written values come from. It is recorded before the commit.
	Lineage []catalog.Edge
}

// Digest identifies the content of a data file or change file that a commit adds.
type Digest struct {
	Name   string
	Size   int64
	SHA256 [32]byte
	// Origin is set for a copy of an old file.
	Origin *Origin
}

// Counts are the rows that a write has changed.
type Counts struct {
	Inserted, Updated, Deleted int64
	// Suppressed counts the rows that Options.Suppress dropped.
	Suppressed int64
}

// Writer builds one commit. Nothing reaches the table's folder before Commit.
// After any error, the only call left to make is Close.
type Writer struct {
	Counts
	// Skipped counts the rows of clauses whose verb is Skip.
	Skipped int64

	permit  *gate.WritePermit
	base    *Snapshot
	options Options
	// table is base under its new definition, if it has one.
	table   *lakehouse.Snapshot
	dir     string
	stages  int
	blanked map[string][]int64 // once read
	sealed  []string

	written  []*newFile
	inserted []*newFile // those of written that hold only new rows
	readded  []*lakehouse.Add
	removed  []*lakehouse.Add
	copied   int64
	// changes are the change data feed's rows, other than inserts. They are written to change files only if
	// readers could not derive them from the commit's adds and removes.
	changes          []*plan.Query
	needsChangeFiles bool
	rearranges       bool
	// redefined is set by Define, and restores by Restore.
	redefined, restores bool
}

// Begin starts a write on top of a snapshot, if the permit allows changing that snapshot's table. Close must follow.
func Begin(p *gate.Permit, base *Snapshot, options Options) (*Writer, error) {
	permit, err := p.ForWriting(base.access)
	if err != nil {
		return nil, err
	}
	options.Session.User = p.Actor()
	if options.ID == "" {
		options.ID = uuid.NewString()
	}
	return &Writer{permit: permit, base: base, options: options, table: base.Snapshot}, nil
}

// Commit makes one commit of whatever write does with a new Writer.
func Commit(ctx context.Context, p *gate.Permit, base *Snapshot, options Options, op Operation,
	write func(*Writer) error) error {
	w, err := Begin(p, base, options)
	if err != nil {
		return err
	}
	defer w.Close()
	if err := write(w); err != nil {
		table, _ := base.access.Table() // Begin has checked it
		return fmt.Errorf("%v: %w", table, err)
	}
	_, err = w.Commit(ctx, op)
	return err
}

// Close removes what was staged.
func (w *Writer) Close() {
	if w.dir != "" {
		_ = os.RemoveAll(w.dir)
	}
}

// Schema is the table's columns as the write will leave them.
func (w *Writer) Schema() []lakehouse.Field { return w.table.Schema() }

// Define gives the table a new definition, which the rows written next follow.
func (w *Writer) Define(ctx context.Context, d lakehouse.Definition) (err error) {
	if w.base.Snapshot == nil && w.table == nil {
		if err := w.requireEmptyFolder(ctx); err != nil {
			return err
		}
	}
	if w.table, err = lakehouse.Define(w.table, d); err != nil {
		return err
	}
	w.redefined = true
	return cmp.Or(w.table.Writable(), w.checkExpressions(ctx))
}

// requireEmptyFolder refuses to create a table in a folder that has other files, which VACUUM would later
// delete. It ignores hidden files, and data files left by an interrupted govd write.
func (w *Writer) requireEmptyFolder(ctx context.Context) error {
	store := w.base.Table.Store()
	files, err := store.Walk(ctx, "")
	for _, f := range files {
		if !lakehouse.IsNewFileName(f.Name) && !strings.HasPrefix(path.Base(f.Name), ".") {
			return fault.New(fault.AlreadyExists, "a new table needs an empty folder, and %s is not empty", personal.Of(store.Location()))
		}
	}
	return err
}

// Clear removes every row that the table had.
func (w *Writer) Clear() {
	if w.base.Snapshot != nil {
		w.base.noteScan(everyFile)
		w.removed = w.base.Files()
	}
}

// Operation describes a write in the commit's commitInfo. It must hold no value from a row or a statement.
type Operation struct {
	Name       string
	Parameters map[string]string
	// Txns are Delta transaction identifiers, with which an application that numbers its writes makes each
	// exactly once.
	Txns []lakehouse.Txn
	// Uploaded, if set, is told of the commit's new files once they are in storage. Its error abandons the write.
	Uploaded func(context.Context, []Digest) error
}

// Commit stores the files and commits them, and returns the table's new state. The audit log's record of the commit,
// and the lineage, are durable first. If the write changed nothing, the result is the base, and no commit is made.
// After an error no file is left behind, unless it is lakehouse.ErrOutcomeUnknown.
func (w *Writer) Commit(ctx context.Context, op Operation) (*lakehouse.Snapshot, error) {
	if err := w.table.Writable(); err != nil {
		return nil, err
	}
	c := lakehouse.Commit{
		ID: w.options.ID, UserName: w.options.Session.User, Operation: op.Name, Parameters: op.Parameters, Txns: op.Txns,
		Adds: slices.Clone(w.readded), Removes: w.removed, Rearranges: w.rearranges,
		KeepsRowIDs: w.trackingFields() != nil, Reads: w.base.reads(),
	}
	if w.table != w.base.Snapshot {
		c.Redefined = w.table
	}
	c.Restated = w.correctedFiles()
	if len(w.written)+len(c.Restated)+len(c.Adds)+len(c.Removes)+len(c.Txns) == 0 && c.Redefined == nil && w.Skipped == 0 {
		return w.table, nil
	}
	changeFiles, err := w.changeFiles(ctx)
	if err != nil {
		return nil, err
	}
	files := slices.Concat(w.written, changeFiles)
	for _, f := range files {
		if hasRequiredFields(w.Schema()) && !f.spliced {
			if err := cmp.Or(ctx.Err(), w.markRequired(f)); err != nil {
				return nil, err
			}
		}
	}
	for _, f := range w.written {
		c.Adds = append(c.Adds, w.addOf(f))
	}
	for _, f := range changeFiles {
		f.name = lakehouse.NewFileName(true)
		c.ChangeFiles = append(c.ChangeFiles, &lakehouse.ChangeFile{Path: f.name, PartitionValues: f.values, Size: f.size})
	}
	c.Metrics = w.metrics(op.Name, &c)
	digests, err := w.upload(ctx, files)
	if err == nil && op.Uploaded != nil {
		err = op.Uploaded(ctx, digests)
	}
	var next *lakehouse.Snapshot
	if err == nil {
		c.Before = func(ctx context.Context, version int64) error {
			return w.permit.WillCommit(ctx, c.ID, version, auditEntries(digests), w.Lineage())
		}
		next, err = w.base.Table.Commit(ctx, w.base.Snapshot, c)
	}
	if err != nil && !errors.Is(err, lakehouse.ErrOutcomeUnknown) {
		w.removeUploaded(context.WithoutCancel(ctx), files)
	}
	return next, err
}

func auditEntries(files []Digest) (entries []audit.File) {
	for _, f := range files {
		entries = append(entries, audit.File{Path: f.Name, SHA256: hex.EncodeToString(f.SHA256[:])})
	}
	return entries
}

// metrics returns the commit's operationMetrics, under the names that Spark uses.
func (w *Writer) metrics(operation string, c *lakehouse.Commit) map[string]int64 {
	m := map[string]int64{"numAddedFiles": int64(len(c.Adds)), "numRemovedFiles": int64(len(c.Removes))}
	switch operation {
	case "MERGE":
		m["numTargetRowsInserted"], m["numTargetRowsUpdated"] = w.Inserted, w.Updated
		m["numTargetRowsDeleted"], m["numTargetRowsCopied"] = w.Deleted, w.copied
	case "DELETE":
		m["numDeletedRows"], m["numCopiedRows"] = w.Deleted, w.copied
	case "UPDATE":
		m["numUpdatedRows"], m["numCopiedRows"] = w.Updated, w.copied
	default:
		m["numOutputRows"] = w.Inserted + w.Updated + w.copied
	}
	return m
}

// Files counts the data files that the write adds and removes.
func (w *Writer) Files() (added, removed int) { return len(w.written) + len(w.readded), len(w.removed) }

package warehouse

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/audit"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/catalog/location"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/warehouse/backup"
)

// Backup writes a snapshot of the metastore to a new file. The keys in it stay encrypted under the master key. Other
// processes can keep working meanwhile.
func (w *Warehouse) Backup(ctx context.Context, path string) error {
	return w.Gate.Unattended(ctx, gate.Call{Service: "metastore", Action: "backup"}, nil,
		func(ctx context.Context, _ *gate.Permit) error {
			absolute, err := filepath.Abs(path)
			if err == nil {
				absolute, err = location.Resolve(absolute)
			}
			if err != nil {
				return err
			}
			if location.Inside(absolute, w.options.Dir) {
				return fault.New(fault.Invalid, "a backup belongs outside the state folder, which erasure must be able to leave clean")
			}
			snapshot := filepath.Join(w.DB.Scratch(), "snapshot")
			defer func() { _ = os.Remove(snapshot) }()
			if err := w.DB.Snapshot(ctx, snapshot); err != nil {
				return err
			}
			return backup.Write(path, snapshot)
		})
}

// Restored is the outcome of Restore.
type Restored struct {
	Taken time.Time
	// Warnings say where the folder and the backup differ.
	Warnings []string
	// Closed, if set, is why the restored warehouse refuses to serve requests.
	Closed error
}

// Restore replaces the metastore of a state folder that no process has open. It does not replace the master key, the
// tables, the audit table or the erasure ledger; if the backup does not match those, nothing is changed. It returns
// once the audit log's sequence is resumed, and the protections and erasures made after the backup are replayed.
func Restore(ctx context.Context, options Options, path string) (r Restored, err error) {
	if options, err = options.resolve(); err != nil {
		return r, err
	}
	if options.MetastoreURL != "" {
		return r, fault.New(fault.Unsupported,
			"a backup is restored to SQLite: unset metastore.url, restore, and then `govd migrate` to an empty schema")
	}
	// Write out the audit events and protections still queued in the old metastore, or they would be lost with it.
	if _, err := os.Stat(filepath.Join(options.Dir, metastore.FileName)); err == nil {
		if err := flush(ctx, options); err != nil {
			r.warn("the old metastore could not be read, so its last audit events may be lost: %v", fault.From(err))
		}
	}
	if _, err := os.Stat(options.Erasure.Ledger); err != nil && options.Erasure.Ledger != "" {
		r.warn("there is no erasure ledger at %s. If anyone was erased after the backup, put it back and restart govd.",
			options.Erasure.Ledger)
	}
	err = metastore.Replace(options.Dir, func(scratch string) (err error) {
		if r.Taken, err = backup.Extract(path, filepath.Join(scratch, metastore.FileName)); err != nil {
			return err
		}
		w := &Warehouse{options: options}
		w.options.staged = true
		resume := func(ctx context.Context) error { return w.Audit.Resume(ctx) }
		replay := func(ctx context.Context) error {
			locked, err := w.Protections.Reconcile(ctx, true)
			r.Warnings = append(r.Warnings, locked...)
			return err
		}
		compare := func(ctx context.Context) error { return w.compareWithFolders(ctx, &r) }
		if err := w.open(ctx, scratch, w.migrate, w.expectState(true), w.openRecords,
			resume, w.wire, w.refuseNewer, replay, compare); err != nil {
			return err
		}
		return w.Close()
	})
	if err != nil {
		return r, err
	}
	w, err := Open(ctx, options)
	if err == nil {
		r.Closed = w.Protections.Closed(ctx)
		err = errors.Join(w.Erasure.Work(ctx), w.Audit.Flush(ctx), w.Close())
	}
	if err != nil {
		err = fault.New(fault.Unavailable, "the metastore is restored, "+
			"but the work after that failed, and `govd serve` will try it again: %w", fault.From(err))
	}
	return r, err
}

func (r *Restored) warn(format string, args ...any) {
	r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
}

func flush(ctx context.Context, options Options) error {
	w := &Warehouse{options: options}
	if err := w.open(ctx, options.Dir, w.migrate, w.expectState(true), w.openRecords, w.wire, w.reconcile); err != nil {
		return err
	}
	return errors.Join(w.Protections.Flush(ctx), w.Audit.Flush(ctx), w.Close())
}

// compareWithFolders compares a restored catalog with the tables' folders, and records the restore.
func (w *Warehouse) compareWithFolders(ctx context.Context, r *Restored) error {
	return w.DB.Update(ctx, func(tx *metastore.Tx) error {
		tables, err := catalog.OfKind(ctx, tx, acl.Table)
		if err != nil {
			return err
		}
		known := map[string]bool{}
		for _, t := range tables {
			folder := w.Gate.Layout.Of(t)
			if t.State == catalog.Pending && t.Managed {
				// The table's creation may have finished after the backup, so its files must not be swept away.
				err := catalog.Modify(ctx, tx, t.ID,
					func(o *catalog.Object) { o.State, o.Location, o.Managed = catalog.Dropped, "", false })
				if err != nil {
					return err
				}
			} else if known[folder] = true; t.State == catalog.Live && t.Location != "" && !t.System() {
				if _, err := w.Tables.Outline(ctx, t); err != nil {
					r.warn("%v cannot be read at %s; put its files back, or drop it", t, folder)
				}
			}
		}
		managed, err := w.layout.Stores.At(w.layout.Own(location.ManagedFolder))
		if err != nil {
			return err
		}
		files, err := managed.Walk(ctx, "")
		if err != nil {
			return err
		}
		for _, f := range files {
			id, _, _ := strings.Cut(f.Name, "/")
			if folder := managed.Location() + "/" + id; !known[folder] {
				known[folder] = true
				r.warn("%s is no table that govd knows, so erasure does not reach it; "+
					"move it to an external location and register it, or delete it", folder)
			}
		}
		return w.Audit.RecordIn(ctx, tx, audit.Event{Service: "metastore", Action: "restore", ActorName: "govd",
			Params: map[string]string{"taken": r.Taken.Format(time.RFC3339)}})
	})
}

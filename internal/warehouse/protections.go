package warehouse

import (
	"context"
	"log/slog"
	"path/filepath"

	"github.com/govd/govd/internal/catalog/location"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/warehouse/protections"
)

// localProtections is the folder of the record of protections when there is no Root. It lies beside the erasure
// ledger, because both must survive the loss of the metastore.
func (o Options) localProtections() string {
	if ledger := o.Erasure.Ledger; ledger != "" && ledger != filepath.Join(o.Dir, ledgerFile) {
		return ledger + "." + protectionsFolder
	}
	return filepath.Join(o.Dir, protectionsFolder)
}

func (w *Warehouse) openProtections(ctx context.Context) (err error) {
	folder := w.layout.Own(protectionsFolder)
	if w.options.Root == "" {
		if folder, err = filepath.Abs(w.options.localProtections()); err == nil {
			folder, err = location.Resolve(folder)
		}
		if err != nil {
			return err
		}
		w.layout.Private = append(w.layout.Private, folder)
	}
	store, err := w.layout.Stores.At(folder)
	if err != nil {
		return err
	}
	w.Protections = &protections.Recorder{DB: w.DB, Ring: w.Ring, Audit: w.Audit, Store: store, Layout: w.layout, Staged: w.options.staged}
	return w.Protections.Migrate(ctx)
}

// reconcile detects a metastore that was restored by other means than Restore, and replays later protections into it.
func (w *Warehouse) reconcile(ctx context.Context) error {
	locked, err := w.Protections.Reconcile(ctx, false)
	for _, warning := range locked {
		slog.Warn(warning)
	}
	return err
}

// Reopen lets requests in again after a restore closed the warehouse for lack of a usable record of protections.
func (w *Warehouse) Reopen(ctx context.Context) error {
	return w.Gate.Unattended(ctx, gate.Call{Service: "metastore", Action: "reopen"}, nil,
		func(ctx context.Context, _ *gate.Permit) error { return w.Protections.Reopen(ctx) })
}

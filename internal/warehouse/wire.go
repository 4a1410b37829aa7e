package warehouse

import (
	"context"

	"github.com/govd/govd/internal/pipelines"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/dml"
	"github.com/govd/govd/internal/statements/grants"
	"github.com/govd/govd/internal/statements/load"
	"github.com/govd/govd/internal/statements/maintenance"
	"github.com/govd/govd/internal/statements/masks"
	"github.com/govd/govd/internal/statements/objectddl"
	"github.com/govd/govd/internal/statements/principals"
	"github.com/govd/govd/internal/statements/scan"
	"github.com/govd/govd/internal/statements/secrets"
	"github.com/govd/govd/internal/statements/show"
	"github.com/govd/govd/internal/statements/system"
	"github.com/govd/govd/internal/statements/tableddl"
	"github.com/govd/govd/internal/statements/tablefuncs"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/statements/tags"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/pii"
	"github.com/govd/govd/pii/detect"
)

// wire gives the gate its sources, and the runner its statements.
func (w *Warehouse) wire(ctx context.Context) error {
	engine, err := w.openEngine()
	if err != nil {
		return err
	}
	w.Gate.Engine = engine
	w.Statements = statements.NewRunner(w.Gate)
	w.Statements.Timeout = w.options.StatementTimeout
	w.Tables = tables.New(engine, w.DB.Scratch())
	w.Tables.Admit, w.Tables.Stores = w.Gate.Layout.Unmoved, w.layout.Stores.At
	w.Targets = &tablewrite.Store{Tables: w.Tables}
	tablefuncs.Register(w.Gate, w.Tables)
	w.Gate.Sources.InformationSchema = show.InformationSchema()

	if w.PII, err = pii.Open(ctx, w.DB, w.Ring); err != nil {
		return err
	}
	keyed := secrets.Handlers{Store: w.PII}
	keyed.Register(w.Statements)
	w.Gate.Sources.Keyed = keyed.Keyed
	scan.Register(w.Statements)
	w.Gate.Sources.Patterns = func(ctx context.Context) ([]detect.Pattern, error) { return scan.Patterns(ctx, w.DB) }

	if err := w.wireRights(ctx); err != nil {
		return err
	}
	dropper := objectddl.Dropper{DB: w.DB, Guard: w.Holds.BeforeDropping}
	dropper.Before = append(dropper.Before, keyed.Dropping, maintenance.Dropping, load.Dropping, pipelines.Dropping)
	objectddl.Register(w.Statements, dropper)
	principals.Register(w.Statements)
	grants.Register(w.Statements)
	tags.Register(w.Statements)
	masks.Register(w.Statements)
	show.Register(w.Statements)
	tableddl.Register(w.Statements, w.Targets)
	dml.Register(w.Statements, w.Targets)
	maintenance.Register(w.Statements, w.Targets)
	w.Gate.Sources.Functions["table_history"] = maintenance.History(w.Targets)

	w.Gate.Sources.Functions["readers_at"] = system.ReadersAt(w.Gate)
	if err := w.wirePipelines(ctx); err != nil {
		return err
	}
	w.Gate.Sources.System = system.Sources(w.Gate, w.systemTables())
	return nil
}

func (w *Warehouse) wirePipelines(ctx context.Context) (err error) {
	w.Loader = load.Loader{Gate: w.Gate, Store: w.Targets}
	w.Loader.Register(w.Statements)
	if w.Pipelines, err = pipelines.Open(ctx, w.Gate, w.Statements, w.Targets, w.Notices); err != nil {
		return err
	}
	w.Erasure.SetRefresher(w.Pipelines.Datasets.Propagate)
	w.Privacy.Refresh, w.Targets.Reloading = w.Pipelines.Datasets.Propagate, w.Erasure.Reloading
	return load.Migrate(ctx, w.DB)
}

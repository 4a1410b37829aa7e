package warehouse

import (
	"context"

	"github.com/govd/govd/internal/pipelines"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/discovery"
	"github.com/govd/govd/internal/statements/grants"
	"github.com/govd/govd/internal/statements/labels"
	"github.com/govd/govd/internal/statements/listings"
	"github.com/govd/govd/internal/statements/loading"
	"github.com/govd/govd/internal/statements/objects"
	"github.com/govd/govd/internal/statements/principals"
	"github.com/govd/govd/internal/statements/rules"
	"github.com/govd/govd/internal/statements/schemas"
	"github.com/govd/govd/internal/statements/secrets"
	"github.com/govd/govd/internal/statements/sources"
	"github.com/govd/govd/internal/statements/systemtables"
	"github.com/govd/govd/internal/statements/target"
	"github.com/govd/govd/internal/statements/upkeep"
	"github.com/govd/govd/internal/statements/writes"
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
	w.Tables.Admit, w.Tables.Stores = w.Gate.Layout.Unmoved, w.layout.Stores
	w.Targets = &target.Store{Tables: w.Tables}
	sources.Register(w.Gate, w.Tables)
	w.Gate.Sources.InformationSchema = listings.InformationSchema()

	if w.PII, err = pii.Open(ctx, w.DB, w.Ring); err != nil {
		return err
	}
	keyed := secrets.Handlers{Store: w.PII}
	keyed.Register(w.Statements)
	w.Gate.Sources.Keyed = keyed.Keyed
	discovery.Register(w.Statements)
	w.Gate.Sources.Patterns = func(ctx context.Context) ([]detect.Pattern, error) { return discovery.Patterns(ctx, w.DB) }

	if err := w.wireRights(ctx); err != nil {
		return err
	}
	dropper := objects.Dropper{DB: w.DB, Guard: w.Holds.BeforeDropping}
	dropper.Before = append(dropper.Before, keyed.Dropping, upkeep.Dropping, loading.Dropping, pipelines.Dropping)
	objects.Register(w.Statements, dropper)
	principals.Register(w.Statements)
	grants.Register(w.Statements)
	labels.Register(w.Statements)
	rules.Register(w.Statements)
	listings.Register(w.Statements)
	schemas.Register(w.Statements, w.Targets)
	writes.Register(w.Statements, w.Targets)
	upkeep.Register(w.Statements, w.Targets)
	w.Gate.Sources.Functions["table_history"] = upkeep.History(w.Targets)

	w.Gate.Sources.Functions["readers_at"] = systemtables.ReadersAt(w.Gate)
	if err := w.wirePipelines(ctx); err != nil {
		return err
	}
	w.Gate.Sources.System = systemtables.Sources(w.Gate, w.systemTables())
	return nil
}

func (w *Warehouse) wirePipelines(ctx context.Context) (err error) {
	w.Loader = loading.Loader{Gate: w.Gate, Store: w.Targets}
	w.Loader.Register(w.Statements)
	if w.Pipelines, err = pipelines.Open(ctx, w.Gate, w.Statements, w.Targets, w.Notices); err != nil {
		return err
	}
	w.Erasure.SetRefresher(w.Pipelines.Datasets.Propagate)
	w.Privacy.Refresh, w.Targets.Reloading = w.Pipelines.Datasets.Propagate, w.Erasure.Reloading
	return loading.Migrate(ctx, w.DB)
}

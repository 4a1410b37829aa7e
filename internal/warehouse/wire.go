package warehouse

import (
	"context"

	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/erasure"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/governance/access"
	"github.com/govd/govd/internal/governance/follow"
	"github.com/govd/govd/internal/governance/governedfiles"
	"github.com/govd/govd/internal/pipelines"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/accessrequests"
	"github.com/govd/govd/internal/statements/adopt"
	"github.com/govd/govd/internal/statements/dml"
	"github.com/govd/govd/internal/statements/grants"
	"github.com/govd/govd/internal/statements/load"
	"github.com/govd/govd/internal/statements/maintenance"
	"github.com/govd/govd/internal/statements/masks"
	"github.com/govd/govd/internal/statements/objectddl"
	"github.com/govd/govd/internal/statements/principals"
	"github.com/govd/govd/internal/statements/scan"
	"github.com/govd/govd/internal/statements/secrets"
	"github.com/govd/govd/internal/statements/shares"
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

// wire builds the services, each from those before it, so that none exists without its guards.
func (w *Warehouse) wire(ctx context.Context) (err error) {
	if w.PII, err = pii.Open(ctx, w.DB, w.Ring); err != nil {
		return err
	}
	w.closers = append(w.closers, w.PII.Close)
	erased, err := erasure.OpenGuards(ctx, w.DB, w.Ring, w.layout.Stores.At, w.options.Erasure)
	if err != nil {
		return err
	}
	if err := w.openGate(erased); err != nil {
		return err
	}
	if err := w.openRequests(ctx); err != nil {
		return err
	}
	if w.Access, err = access.Open(ctx, w.Gate, w.Ring, w.Notices); err != nil {
		return err
	}
	store, err := tablewrite.NewStore(w.Tables, tablewrite.Guards{Holds: w.Holds, Configured: erased.Configured,
		Suppression: wrap(erased.Suppression, w.options.Wrap.Suppression), Reloading: erased.Reloading,
		Created: follow.Created})
	if err != nil {
		return err
	}
	w.Statements, w.Loader = statements.NewRunner(w.Gate), load.Loader{Gate: w.Gate, Store: store}
	w.Statements.Timeout = w.options.StatementTimeout
	if w.Pipelines, err = pipelines.Open(ctx, w.Gate, w.Statements, store, w.Notices); err != nil {
		return err
	}
	if w.Follow, err = follow.Open(ctx, w.Gate, w.Tables, w.Statements, w.Notices); err != nil {
		return err
	}
	governed, err := w.layout.Stores.At(w.layout.Own(governedFolder))
	if err != nil {
		return err
	}
	if w.Files, err = governedfiles.Open(ctx, w.Gate, w.Tables, w.Ring, governed, w.options.GovernedBytes); err != nil {
		return err
	}
	w.options.Erasure.Derived = w.Files
	if err := w.openRights(ctx, erased); err != nil {
		return err
	}
	w.register(store)
	return nil
}

// openGate makes the gate and the tables behind it. Holds, restrictions and the scan of new columns read those very
// tables through that gate, so they are reached through w. wire has opened them before any request can come.
func (w *Warehouse) openGate(erased *erasure.Guards) error {
	engine, err := w.openEngine()
	if err != nil {
		return err
	}
	w.Tables, err = tables.New(tables.Config{
		Layout: w.layout, Stores: wrap(w.layout.Stores.At, w.options.Wrap.TableStores), Scratch: w.DB.Scratch(),
		KeepsLog:  func(ctx context.Context, location string) (bool, error) { return w.Holds.KeepsLog(ctx, location) },
		Committed: erased.Committed,
	})
	if err != nil {
		return err
	}
	w.Gate, err = gate.New(gate.Config{
		DB: w.DB, Directory: w.Directory, Policy: w.policy, Audit: w.Audit, Layout: w.layout,
		Engine: wrap(engine, w.options.Wrap.Engine), Table: tablefuncs.Table(w.Tables),
		Keyed:    secrets.Handlers{Store: w.PII}.Keyed,
		Patterns: func(ctx context.Context) ([]detect.Pattern, error) { return scan.Patterns(ctx, w.DB) },
		Closed:   w.Protections.Closed, TokenRevoked: w.Tokens.Revoked, Forget: w.Tables.Forget,
		Restriction: func(ctx context.Context, r *gate.Request, o *catalog.Object, t *dynamicviews.Table) (*bind.Rule, error) {
			return w.Privacy.Filter(ctx, r, o, t)
		},
		ScanNewColumns: func(ctx context.Context, o *catalog.Object, t *dynamicviews.Table) error {
			return w.Follow.ScanNewColumns(ctx, o, t)
		},
	})
	return err
}

// register gives the runner its statements, and the gate its system tables and table functions.
func (w *Warehouse) register(store *tablewrite.Store) {
	runner, keyed := w.Statements, secrets.Handlers{Store: w.PII}
	objectddl.Register(runner, w.DB, w.Holds, keyed.Dropping, maintenance.Dropping, load.Dropping, pipelines.Dropping,
		shares.Dropping(w.Directory))
	shares.Register(runner, store)
	keyed.Register(runner)
	scan.Register(runner)
	principals.Register(runner)
	grants.Register(runner)
	accessrequests.Register(runner, w.Access)
	tags.Register(runner)
	masks.Register(runner)
	show.Register(runner)
	tableddl.Register(runner, store)
	adopt.Register(runner, store)
	dml.Register(runner, store)
	maintenance.Register(runner, store)
	w.Loader.Register(runner)
	w.rights().Register(runner)

	sources := &w.Gate.Sources
	tablefuncs.Register(w.Gate, w.Tables)
	sources.Functions["table_history"] = maintenance.History(store)
	sources.Functions["readers_at"] = system.ReadersAt(w.Gate)
	sources.InformationSchema = show.InformationSchema()
	sources.System = system.Sources(tablefuncs.Table(w.Tables), w.systemTables())
}

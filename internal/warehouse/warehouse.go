// Package warehouse opens a state folder and wires every part of govd to it.
package warehouse

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/audit"
	"github.com/govd/govd/cdf"
	"github.com/govd/govd/erasure"
	"github.com/govd/govd/internal/authn"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/catalog/location"
	"github.com/govd/govd/internal/catalog/securable"
	"github.com/govd/govd/internal/engine/spark"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/governance/access"
	"github.com/govd/govd/internal/governance/follow"
	"github.com/govd/govd/internal/governance/governedfiles"
	"github.com/govd/govd/internal/keys"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/pipelines"
	"github.com/govd/govd/internal/privacy/holds"
	"github.com/govd/govd/internal/privacy/requests"
	"github.com/govd/govd/internal/privacy/rights"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/load"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/storage/s3"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/internal/warehouse/protections"
	"github.com/govd/govd/internal/webhooks"
	"github.com/govd/govd/pii"
	"github.com/govd/govd/policy"
	"github.com/govd/govd/scim"
)

// Names inside the state folder.
const (
	masterKeyFile     = "master.key"
	policyFolder      = "policies"
	ledgerFile        = "erasure-ledger.jsonl"
	ledgerFolder      = "erasure-ledger"
	indexFolder       = "index"
	governedFolder    = "governed-files"
	auditFolder       = "audit"
	protectionsFolder = "protections"
)

// Options say where the state is, and set limits. Only Dir is needed.
type Options struct {
	Dir string
	// MetastoreURL, if set, names a PostgreSQL database in place of SQLite in Dir.
	MetastoreURL string
	// Root, if set, is the folder or s3:// URL of the tables, in place of Dir.
	Root string
	S3   s3.Options
	// CacheBytes bounds the local copies of object stores' files: 10 GiB.
	CacheBytes int64
	// GovernedBytes bounds the files that are made for other engines: 10 GiB.
	GovernedBytes int64
	// Spark's Folder is the one that all processes share.
	Spark spark.Config
	// Master is by default the file master.key in Dir.
	Master keys.Master
	// PolicyDir holds the operator's Rego; by default, policies in Dir.
	PolicyDir string
	Erasure   erasure.Options
	Privacy   rights.Options
	// SmallestIndexed is the size from which a data file gets an entry in the index; see index.Open.
	SmallestIndexed  int64
	SecondApproval   bool
	Notices          []webhooks.Endpoint
	Issuers          []authn.Issuer
	StatementTimeout time.Duration
	// MemoryLimit, in bytes, and Threads bound the engine. Zero is its default.
	MemoryLimit int64
	Threads     int
	// Audit configures the audit log. Its Location is ignored: the audit table is always stored beside the other
	// tables.
	Audit audit.Options
	// Wrap is for tests.
	Wrap Wrappers

	// moving is set for Migrate, which clears away what an earlier run left.
	moving bool
	// staged is set while a backup's metastore is being prepared, before it replaces the old one.
	staged bool
}

// Warehouse is an open state folder. Several processes may have one open.
type Warehouse struct {
	DB          *metastore.DB
	Ring        *keys.Ring
	Directory   *scim.Directory
	Tokens      *authn.Authority
	Audit       *audit.Log
	PII         *pii.Store
	Erasure     *erasure.Service
	Requests    *requests.Service
	Privacy     *rights.Service
	Holds       *holds.Store
	Access      *access.Service
	Notices     *webhooks.Outbox
	Gate        *gate.Gate
	Statements  *statements.Runner
	Tables      *tables.Tables
	Loader      load.Loader
	Pipelines   *pipelines.Service
	Follow      *follow.Service
	Files       *governedfiles.Service
	Protections *protections.Recorder

	options Options
	layout  location.Layout
	policy  *policy.Source
	// spark is nil unless it is configured.
	spark   *spark.Engine
	closers []func() error
}

// Open opens a state folder that Init made.
func Open(ctx context.Context, options Options) (*Warehouse, error) {
	if _, err := os.Stat(filepath.Join(options.Dir, metastore.FileName)); err != nil && options.MetastoreURL == "" {
		return nil, fault.New(fault.NotFound, "%s is not a state folder; make one with `govd init --dir %[1]s`", options.Dir)
	}
	return open(ctx, options, false)
}

func open(ctx context.Context, options Options, create bool) (_ *Warehouse, err error) {
	w := &Warehouse{}
	if w.options, err = options.resolve(); err != nil {
		return nil, err
	}
	if err := w.open(ctx, w.options.Dir, w.migrate, w.expectState(!create), w.openRecords,
		w.wire, w.refuseNewer, w.reconcile, w.bootstrap, w.sweep); err != nil {
		return nil, err
	}
	return w, nil
}

// resolve makes Dir absolute, and fills in the paths that default to it.
func (o Options) resolve() (Options, error) {
	dir, err := filepath.Abs(o.Dir)
	if o.Master.Copied = o.MetastoreURL != ""; o.MetastoreURL != "" && err == nil {
		err = os.MkdirAll(dir, 0o700) // a replica's folder has only scratch files, and may not exist yet
	}
	if err == nil {
		o.Dir, err = filepath.EvalSymlinks(dir)
	}
	if err != nil {
		return o, fault.New(fault.Unavailable, "cannot open the state folder: %w", err)
	}
	o.Master.File = cmp.Or(o.Master.File, filepath.Join(o.Dir, masterKeyFile))
	o.PolicyDir = cmp.Or(o.PolicyDir, filepath.Join(o.Dir, policyFolder))
	if o.Root == "" {
		o.Erasure.Ledger = cmp.Or(o.Erasure.Ledger, filepath.Join(o.Dir, ledgerFile))
		return o, nil
	}
	if o.Root, err = o.stores(nil).Clean(o.Root); err == nil {
		o.Root, err = location.Resolve(o.Root)
	}
	if err == nil && location.Overlap(o.Root, o.Dir) {
		err = fault.New(fault.Invalid, "storage.root must not overlap the state folder")
	}
	o.Erasure.LedgerFolder = o.Root + "/" + ledgerFolder
	return o, err
}

// open opens the metastore in a folder, and runs the steps in order. If one fails, it closes everything.
func (w *Warehouse) open(ctx context.Context, folder string, steps ...func(context.Context) error) (err error) {
	if w.options.MetastoreURL == "" {
		w.DB, err = metastore.Open(ctx, folder)
	} else if _, absent := os.Stat(filepath.Join(folder, metastore.FileName)); absent == nil {
		err = fault.New(fault.Conflict, "metastore.url is set, but %s has a SQLite metastore; move it with `govd migrate`", folder)
	} else {
		w.DB, err = metastore.OpenPostgres(ctx, folder, w.options.MetastoreURL)
	}
	if err != nil {
		return err
	}
	w.closers = append(w.closers, w.DB.Close)
	for _, step := range steps {
		if err := step(ctx); err != nil {
			return errors.Join(err, w.Close())
		}
	}
	return nil
}

func (w *Warehouse) migrate(ctx context.Context) error {
	for _, migrate := range []func(context.Context, *metastore.DB) error{
		acl.Migrate, cdf.Migrate, gate.Migrate, catalog.Migrate, load.Migrate,
	} {
		if err := migrate(ctx, w.DB); err != nil {
			return err
		}
	}
	return nil
}

func (w *Warehouse) refuseNewer(ctx context.Context) error { return w.DB.RefuseUnknown(ctx) }

// openRecords opens what the gate relies on: keys, principals, storage, the audit log and the policy.
func (w *Warehouse) openRecords(ctx context.Context) (err error) {
	if w.Ring, err = keys.Open(ctx, w.DB, w.options.Master); err != nil {
		return err
	}
	if w.Directory, err = scim.Open(ctx, w.DB); err != nil {
		return err
	}
	if w.Tokens, err = authn.Open(ctx, w.DB, w.Ring, w.Directory, w.options.Issuers); err != nil {
		return err
	}
	if err := w.openStorage(ctx); err != nil {
		return err
	}
	w.options.Audit.Location, w.options.Audit.Stores = w.layout.Own(auditFolder), w.layout.Stores.At
	if w.Audit, err = audit.Open(ctx, w.DB, w.Ring, w.options.Audit); err != nil {
		return err
	}
	if err := w.openProtections(ctx); err != nil {
		return err
	}
	var secrets []*string
	for i := range w.options.Notices {
		secrets = append(secrets, &w.options.Notices[i].SecretFile)
	}
	for _, path := range append(secrets, &w.options.Master.File,
		&w.options.PolicyDir, &w.options.Audit.Checkpoints, &w.options.Spark.Folder) {
		if *path == "" {
			continue
		}
		if !storage.IsURL(*path) {
			if *path, err = filepath.Abs(*path); err != nil {
				return err
			}
		}
		if resolved, err := location.Resolve(*path); err == nil {
			w.layout.Private = append(w.layout.Private, resolved)
		}
	}
	w.policy, err = policy.Open(ctx, w.DB, w.options.PolicyDir, w.recordPolicy)
	return err
}

func (w *Warehouse) recordPolicy(ctx context.Context, tx *metastore.Tx, version string, refusal error) error {
	e := audit.Event{Service: "policy", Action: "reloadPolicy", ActorName: "govd", PolicyVersion: version}
	if refusal != nil {
		f := fault.From(refusal)
		e.Status, e.Error = f.Code.HTTPStatus(), f.Error()
		slog.Warn("the last good policy stays in force", "cause", f.Error())
	}
	return w.Audit.RecordIn(ctx, tx, e)
}

// sweep records the changes that crashed processes did not, and clears away what they left.
func (w *Warehouse) sweep(ctx context.Context) error {
	w.Protections.Committed(ctx)
	if err := errors.Join(w.DB.Sweep(), securable.Sweep(ctx, w.DB, w.layout)); err != nil {
		slog.Warn("could not clear away what an earlier process left", "cause", fault.From(err).Error())
	}
	return nil
}

// Close releases everything. The background work and all requests must have ended.
func (w *Warehouse) Close() (err error) {
	for i := len(w.closers) - 1; i >= 0; i-- {
		err = errors.Join(err, w.closers[i]())
	}
	w.closers = nil
	return err
}

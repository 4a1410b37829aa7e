package warehouse

import (
	"context"
	"os"
	"path/filepath"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/audit"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/catalog/securable"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/statements/system"
	"github.com/govd/govd/scim"
)

// Admin is the user whom Init makes the metastore's owner.
const Admin = "admin"

// Init makes a state folder and opens it. It finishes an Init that was cut short,
// and refuses a folder that is complete.
func Init(ctx context.Context, options Options) (*Warehouse, error) {
	if err := os.MkdirAll(filepath.Join(options.Dir, policyFolder), 0o700); err != nil {
		return nil, fault.New(fault.Unavailable, "cannot make the state folder: %w", err)
	}
	return open(ctx, options, true)
}

func (w *Warehouse) owner(ctx context.Context, q metastore.Querier) (string, error) {
	owners, err := acl.Owners(ctx, q, catalog.Root().ID)
	return owners[catalog.Root().ID], err
}

// expectState returns a step that refuses Init on an initialized folder, and everything else on an uninitialized one.
// A master key is generated only for Init on an uninitialized folder.
func (w *Warehouse) expectState(initialized bool) func(context.Context) error {
	return func(ctx context.Context) error {
		switch owner, err := w.owner(ctx, w.DB); {
		case err != nil:
			return err
		case owner != "" && !initialized:
			return fault.New(fault.AlreadyExists, "%s is a state folder already", w.options.Dir)
		case owner == "" && initialized:
			return fault.New(fault.Invalid, "%s is not complete; run `govd init --dir %[1]s` again", w.options.Dir)
		case owner == "":
			return w.options.Master.Generate()
		}
		return nil
	}
}

// bootstrap creates the contents of a new metastore, and keeps the catalog `system` up to date.
func (w *Warehouse) bootstrap(ctx context.Context) error {
	tables := w.systemTables()
	if current, err := system.Installed(ctx, w.DB, tables); current || err != nil {
		return err
	}
	return w.DB.Update(ctx, func(tx *metastore.Tx) error {
		action := "upgrade"
		id, err := w.owner(ctx, tx)
		if err == nil && id == "" {
			action = "init"
			id, err = w.createFirstObjects(ctx, tx)
		}
		if err != nil {
			return err
		}
		owner, err := w.Directory.ByID(ctx, tx, id)
		if err != nil {
			return err
		}
		if err := system.Install(ctx, tx, tables, owner); err != nil {
			return err
		}
		return w.Audit.RecordIn(ctx, tx, audit.Event{Service: "metastore", Action: action, ActorName: "govd"})
	})
}

// createFirstObjects makes the first user and the default catalog, and returns the user's id.
func (w *Warehouse) createFirstObjects(ctx context.Context, tx *metastore.Tx) (string, error) {
	admin, err := w.Directory.Create(ctx, tx, scim.User, Admin)
	if err != nil {
		return "", err
	}
	everyone, err := w.Directory.ByID(ctx, tx, scim.EveryoneID)
	if err != nil {
		return "", err
	}
	root := catalog.Root()
	securable.NoteName(tx, root)
	if err := securable.SetOwner(ctx, tx, root, admin); err != nil {
		return "", err
	}
	main := catalog.New(root, acl.Catalog, catalog.DefaultCatalog)
	for _, o := range []*catalog.Object{main, catalog.New(main, acl.Schema, catalog.DefaultSchema)} {
		if err := securable.Create(ctx, tx, o, admin); err != nil {
			return "", err
		}
	}
	return admin.ID, securable.Grant(ctx, tx, main, everyone, acl.Grant{Privilege: acl.UseCatalog})
}

// Package secrets handles the statements and functions of secrets and vaults.
package secrets

import (
	"context"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/catalog/securable"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/pii"
	"github.com/govd/govd/policy"
)

// Handlers serves one store.
type Handlers struct{ Store *pii.Store }

// Register adds the package's handlers.
func (h Handlers) Register(r *statements.Runner) {
	statements.Handle(r, "createSecret", h.create)
	statements.Handle(r, "rotateSecret", h.rotate)
	statements.Handle(r, "rotateVault", h.rotateVault)
	statements.Handle(r, "setQuota", h.setQuota)
	statements.Handle(r, "describe", h.describe)
}

func imported(s *syntax.SecretImport) *pii.Import {
	if s == nil {
		return nil
	}
	return &pii.Import{Mode: pii.Mode(s.Mode), Material: s.Material}
}

func (h Handlers) create(ctx context.Context, r *statements.Request, s *syntax.CreateKeyed) (gate.Step, error) {
	kind := acl.Kind(s.Kind)
	if kind == acl.Vault {
		r.SetAction("createVault")
	}
	o, exists, err := r.AuthorizeCreate(ctx, kind, s.Name, gate.WhenTaken(false, s.IfNotExists))
	if err != nil || exists {
		return gate.Nothing(), err
	}
	o.Comment = s.Comment
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error {
		if err := securable.Create(ctx, tx, o, r.Who().Principal); err != nil {
			return err
		}
		if kind == acl.Vault {
			return h.Store.CreateVault(ctx, tx, o.ID, pii.VaultOptions{Format: s.Format, Quota: s.Quota})
		}
		return h.Store.AddSecretVersion(ctx, tx, o.ID, imported(s.Import))
	}), nil
}

// rotate adds a version to a secret. Importing one needs EXECUTE too, since whoever supplies the secret can compute
// its hashes.
func (h Handlers) rotate(ctx context.Context, r *statements.Request, s *syntax.RotateSecret) (gate.Step, error) {
	o, err := r.Use(ctx, acl.Manage, acl.Secret, s.Name)
	if err == nil && s.Import != nil {
		err = r.Require(ctx, acl.Execute, o)
	}
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error {
		return h.Store.AddSecretVersion(ctx, tx, o.ID, imported(s.Import))
	}), err
}

func (h Handlers) rotateVault(ctx context.Context, r *statements.Request, s *syntax.RotateVault) (gate.Step, error) {
	o, err := r.Use(ctx, acl.Manage, acl.Vault, s.Name)
	return gate.Run(func(ctx context.Context, p *gate.Permit) error {
		if err := p.Conclude(ctx, func(ctx context.Context, tx *metastore.Tx) error {
			return h.Store.RotateVault(ctx, tx, o.ID)
		}); err != nil {
			return err
		}
		return h.Store.Scrub(ctx)
	}), err
}

func (h Handlers) setQuota(ctx context.Context, r *statements.Request, s *syntax.SetQuota) (gate.Step, error) {
	o, err := r.Use(ctx, acl.Manage, acl.Vault, s.Name)
	r.Count("quota", s.Quota)
	return gate.Change(func(ctx context.Context, tx *metastore.Tx) error { return h.Store.SetQuota(ctx, tx, o.ID, s.Quota) }), err
}

var (
	secretColumns = statements.Columns("version BIGINT, mode STRING, imported BOOLEAN, created TIMESTAMP")
	vaultColumns  = statements.Columns("format STRING, quota BIGINT, entries BIGINT")
)

// describe handles DESCRIBE for a secret or vault. A vault needs MANAGE, because its number of entries reveals
// whether a tokenized value was new.
func (h Handlers) describe(ctx context.Context, r *statements.Request, s *syntax.DescribeKeyed) (gate.Step, error) {
	if acl.Kind(s.Kind) == acl.Vault {
		o, err := r.Use(ctx, acl.Manage, acl.Vault, s.Name)
		if err != nil {
			return gate.Step{}, err
		}
		v, err := h.Store.Vault(ctx, o.ID)
		if err != nil {
			return gate.Step{}, err
		}
		row := []any{v.Format, nil, v.Entries}
		if v.Quota > 0 {
			row[1] = v.Quota
		}
		return r.Reply(vaultColumns, [][]any{row}), nil
	}
	o, err := r.Use(ctx, policy.Describe, acl.Secret, s.Name)
	if err != nil {
		return gate.Step{}, err
	}
	versions, err := h.Store.SecretVersions(ctx, o.ID)
	var rows [][]any
	for _, v := range versions {
		rows = append(rows, []any{int64(v.Number), string(v.Mode), v.Imported, v.Created})
	}
	return r.Reply(secretColumns, rows), err
}

// Dropping destroys a vault that is being dropped.
func (h Handlers) Dropping(ctx context.Context, tx *metastore.Tx, o *catalog.Object) error {
	if o.Kind != acl.Vault {
		return nil
	}
	return h.Store.DestroyVault(ctx, tx, o.ID)
}

package tableddl

import (
	"context"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// sealedField is declaredField for a column that may be hashed or tokenized on write.
func sealedField(ctx context.Context, r *statements.Request, c syntax.ColumnDefinition) (lakehouse.Field, error) {
	f, err := declaredField(c)
	if err != nil || c.Seal == nil {
		return f, err
	}
	if len(c.Parent) > 0 {
		return f, fault.New(fault.Unsupported, "only a whole column can be hashed or tokenized on write")
	}
	privilege, kind, clause := acl.Execute, acl.Secret, "HASHED WITH "
	if c.Seal.Function == "tokenize" {
		privilege, kind, clause = acl.Tokenize, acl.Vault, "TOKENIZED WITH "
	}
	key, err := r.Use(ctx, privilege, kind, c.Seal.Object)
	if err != nil {
		return f, err
	}
	if clause += syntax.Name(key.Path()).String(); c.Seal.IdentityType != "" {
		f, clause = f.With(tables.SealIdentityKey, c.Seal.IdentityType), clause+" AS "+syntax.QuoteString(c.Seal.IdentityType)
	}
	return f.With(tables.SealKey, string(catalog.Step(c.Seal.Function, key.ID))).With(tables.SealClauseKey, clause), nil
}

// keepSeal gives a replacement column the old column's seal (its hashing or tokenizing on write), unless it has its
// own.
func keepSeal(f, old lakehouse.Field) lakehouse.Field {
	if f.Text(tables.SealKey) != "" {
		return f
	}
	for _, key := range []string{tables.SealKey, tables.SealIdentityKey, tables.SealClauseKey} {
		f = f.With(key, statements.OrNull(old.Text(key)))
	}
	return f
}

// checkSeals refuses the ways in which a raw value could get around a seal.
func checkSeals(d lakehouse.Definition) error {
	for _, f := range d.Schema {
		if f.Text(tables.SealKey) != "" && (f.Type.Name != "string" || f.Text(tables.DefaultKey)+f.Text(tables.GeneratedKey) != "" ||
			slices.ContainsFunc(d.Schema, func(other lakehouse.Field) bool { return tables.GeneratedFrom(other, f.Name) })) {
			return fault.New(fault.Invalid, "%s is hashed or tokenized on write, "+
				"so it is a STRING with no default or formula, and no generated column can use it", personal.Of(f.Name))
		}
	}
	return nil
}

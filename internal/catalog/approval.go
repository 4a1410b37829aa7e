package catalog

import (
	"context"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/metastore"
)

// The properties behind a steward's approval.
const (
	// PropertyRequireApproval, on a catalog, switches the requirement on.
	PropertyRequireApproval = "govd.sharing.requireApproval"
	// PropertyApprovedBy, on a table or view, holds the steward's id.
	PropertyApprovedBy = "govd.sharing.approvedBy"
)

// ApprovingCatalogs lists the catalogs whose stewards must approve sharing a table or view that holds `pii` derived from
// another table. These are its own catalog and those upstream, if they require approval. So copying data to another
// catalog does not avoid approval.
func ApprovingCatalogs(ctx context.Context, q metastore.Querier, o *Object, tags []Tag) ([]*Object, error) {
	if !slices.ContainsFunc(tags, func(t Tag) bool { return t.Object == o.ID && t.Name == TagPII }) {
		return nil, nil
	}
	catalogs, err := OfKind(ctx, q, acl.Catalog)
	catalogs = slices.DeleteFunc(catalogs, func(c *Object) bool { return c.Properties[PropertyRequireApproval] == "" })
	if len(catalogs) == 0 {
		return nil, err
	}
	// Lineage is checked too: if the owner set the tag by hand, it is not marked as inherited.
	derived, err := metastore.Column[string](ctx, q, `
		SELECT object FROM tags WHERE object = ? AND name = ? AND inherited = 1
		UNION SELECT l.target FROM lineage l JOIN tags t ON t.object = l.source AND t.column_key = l.source_column
		WHERE l.target = ? AND l.source <> l.target AND t.name = ? AND l.relation <> ?
		AND EXISTS (SELECT 1 FROM tags own WHERE own.object = l.target AND own.column_key = l.target_column AND own.name = t.name)`,
		o.ID, TagPII, o.ID, TagPII, Anonymized)
	if len(derived) == 0 {
		return nil, err
	}
	upstream, err := metastore.Column[string](ctx, q, `
		WITH RECURSIVE upstream(id) AS (
			SELECT id FROM objects WHERE id = ?
			UNION SELECT l.source FROM lineage l JOIN upstream u ON l.target = u.id
			JOIN tags t ON t.object = l.source AND t.column_key = l.source_column AND t.name = ?)
		SELECT s.parent FROM upstream u JOIN objects t ON t.id = u.id JOIN objects s ON s.id = t.parent`, o.ID, TagPII)
	return slices.DeleteFunc(catalogs, func(c *Object) bool { return !slices.Contains(upstream, c.ID) }), err
}

func withdrawApproval(ctx context.Context, tx *metastore.Tx, id string) error {
	o, err := ByID(ctx, tx, id)
	if err != nil || o.State == Dropped || o.Properties[PropertyApprovedBy] == "" {
		return err
	}
	return Modify(ctx, tx, id, func(o *Object) { o.SetProperty(PropertyApprovedBy, "") })
}

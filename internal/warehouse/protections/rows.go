package protections

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/internal/metastore"
)

// part is the rows of one table that belong to an entity.
type part struct {
	table string
	// column holds the entity's id.
	column string
}

// The tables that replay treats in a way of their own.
const (
	objects = "objects"
	grants  = "grants"
)

// parts lists the metastore tables that make up each kind of entity. The entity's main table comes first.
var parts = map[metastore.Entity][]part{
	metastore.Securable: {
		{objects, "id"}, {"owners", "securable"}, {grants, "securable"}, {"tags", "object"}, {"rules", "object"},
		{"constraints", "object"}, {"lineage", "target"}, {"sources", "target"}, {"retention_rules", "object"},
		{"copies", "target"}, {"lifted_rules", "object"},
		{"dataset_sources", "dataset"}, {"pipeline_states", "pipeline"}, {"pipeline_steps", "pipeline"},
	},
	metastore.Principal:     {{"principals", "id"}, {"principal_keys", "id"}, {"memberships", "member_id"}},
	metastore.RevokedTokens: {{"tokens", "revoked"}},
	metastore.Hold:          {{"holds", "id"}},
	metastore.Request:       {{"requests", "id"}},
	metastore.Succession:    {{"successions", "id"}},
	// Access requests are recorded so that a restore brings back neither a refused one nor what erasure took out.
	metastore.AccessRequest: {{"access_requests", "id"}},
	// Secrets are recorded because erasure needs a secret created after the backup to find the hashes made with it.
	metastore.Secret: {{"secret_versions", "secret"}, {"secret_normalizations", "secret"}},
}

func split(entity string) (kind metastore.Entity, id string) {
	name, id, _ := strings.Cut(entity, "/")
	return metastore.Entity(name), id
}

// row has its cells by column. A cell with no field set is NULL.
type row map[string]cell

type cell struct {
	Number *int64  `json:"n,omitempty"`
	Text   *string `json:"t,omitempty"`
	Bytes  []byte  `json:"b,omitempty"`
}

func (c cell) value() any {
	switch {
	case c.Number != nil:
		return *c.Number
	case c.Text != nil:
		return *c.Text
	case c.Bytes != nil:
		return c.Bytes
	}
	return nil
}

func (r row) text(column string) string {
	text, _ := r[column].value().(string)
	return text
}

func (r row) number(column string) int64 {
	number, _ := r[column].value().(int64)
	return number
}

func (p part) read(ctx context.Context, q metastore.Querier, id string) (all []row, err error) {
	err = metastore.EachRow(ctx, q, func(columns []string, values []any) error {
		r := row{}
		for i, column := range columns {
			var c cell
			switch v := values[i].(type) {
			case int64:
				c.Number = &v
			case string:
				c.Text = &v
			case []byte:
				c.Bytes = v
			}
			r[column] = c
		}
		all = append(all, r)
		return nil
	}, "SELECT * FROM "+p.table+" WHERE "+p.column+" = ?", id)
	return all, err
}

// clear deletes the rows that the recorded rows will replace.
func (p part) clear(ctx context.Context, tx *metastore.Tx, id string, recorded []row) error {
	if p.table != "tokens" {
		_, err := tx.Exec(ctx, "DELETE FROM "+p.table+" WHERE "+p.column+" = ?", id)
		return err
	}
	for _, token := range recorded { // by id, since the metastore may have it as not revoked
		if _, err := tx.Exec(ctx, "DELETE FROM tokens WHERE id = ?", token.text("id")); err != nil {
			return err
		}
	}
	return nil
}

// insert adds recorded rows. Their column names go into the SQL unquoted, which is safe since the file is
// authenticated.
func (p part) insert(ctx context.Context, tx *metastore.Tx, rows []row) error {
	for _, r := range rows {
		columns := slices.Sorted(maps.Keys(r))
		values := make([]any, len(columns))
		for i, column := range columns {
			values[i] = r[column].value()
		}
		list, args := metastore.In(values)
		if _, err := tx.Exec(ctx, "INSERT INTO "+p.table+" ("+strings.Join(columns, ", ")+") VALUES "+list, args...); err != nil {
			return err
		}
	}
	return nil
}

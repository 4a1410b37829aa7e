package catalog

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
)

// OnErase is what erasure does along a foreign key. The zero value is nothing.
type OnErase string

// The actions, spelled as in SQL.
const (
	EraseDelete       OnErase = "DELETE"
	EraseRedact       OnErase = "REDACT"
	EraseSetNull      OnErase = "SET NULL"
	EraseKeep         OnErase = "KEEP"
	EraseDeleteParent OnErase = "DELETE PARENT"
)

// AppliedKeys names the primary key that APPLY CHANGES declares for a table that has none.
const AppliedKeys = "applied_keys"

// Key is a primary key, or with a Parent a foreign key. Neither is enforced.
type Key struct {
	Table         string   `json:"table"`
	Name          string   `json:"name"`
	Columns       []string `json:"columns"`
	Parent        string   `json:"parent,omitempty"`
	ParentColumns []string `json:"parent_columns,omitempty"`
	OnErase       OnErase  `json:"on_erase,omitempty"`
}

// KeyName is the name of a key that was declared without one.
func KeyName(table string, columns []string, primary bool) string {
	if primary {
		return table + "_pk"
	}
	return table + "_" + strings.Join(columns, "_") + "_fk"
}

// AddKey stores a key.
func AddKey(ctx context.Context, tx *metastore.Tx, k Key) error {
	definition, _ := json.Marshal(k) // plain strings cannot fail
	err := change(ctx, tx, k.Table, "INSERT INTO constraints VALUES (?, ?, ?)", k.Table, strings.ToLower(k.Name), string(definition))
	if metastore.IsDuplicate(err) {
		return fault.New(fault.AlreadyExists, "the table already has a constraint named %s", k.Name)
	}
	return err
}

// DropKey removes a key.
func DropKey(ctx context.Context, tx *metastore.Tx, table, name string) error {
	return change(ctx, tx, table, "DELETE FROM constraints WHERE object = ? AND name_key = ?", table, strings.ToLower(name))
}

// Keys lists a table's keys, or with "" those of every table.
func Keys(ctx context.Context, q metastore.Querier, table string) ([]Key, error) {
	if table == "" {
		return selectJSON[Key](ctx, q, "SELECT definition FROM constraints ORDER BY object, name_key")
	}
	return selectJSON[Key](ctx, q, "SELECT definition FROM constraints WHERE object = ? ORDER BY name_key", table)
}

func selectJSON[T any](ctx context.Context, q metastore.Querier, query string, args ...any) ([]T, error) {
	texts, err := metastore.Column[string](ctx, q, query, args...)
	all := make([]T, len(texts))
	for i, text := range texts {
		if json.Unmarshal([]byte(text), &all[i]) != nil {
			return nil, fault.New(fault.Corrupt, "a record in the catalog is damaged")
		}
	}
	return all, err
}

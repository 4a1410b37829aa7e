package follow

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/tables"
	"github.com/govd/govd/lakehouse"
)

// field is a column, or a field of a struct in one, that has no fields of its own.
type field struct {
	// column is the index of the column in the schema, and key its key in the catalog.
	column int
	key    string
	// names has the column's name, and then those of the fields on the way.
	names []string
	typ   types.Type
}

// fieldsOf lists the fields of a column. What lies in a map, or in a second array, is a part of one field, since a
// query cannot select it alone.
func fieldsOf(column int, key string, f types.Field) (all []field) {
	var visit func(names []string, t types.Type, inArray bool)
	visit = func(names []string, t types.Type, inArray bool) {
		inner := t
		if t.Kind == types.KindArray && !inArray {
			inner, inArray = *t.Elem, true
		}
		untaggable := func(f types.Field) bool { return strings.Contains(f.Name, ".") }
		if inner.Kind != types.KindStruct || slices.ContainsFunc(inner.Fields, untaggable) {
			all = append(all, field{column, key, names, t})
			return
		}
		for _, f := range inner.Fields {
			visit(append(slices.Clip(names), f.Name), f.Type, inArray)
		}
	}
	visit([]string{f.Name}, f.Type, false)
	return all
}

func fieldsIn(schema []lakehouse.Field) (all []field) {
	for i, f := range tables.SQLFields(schema) {
		if !tables.IsState(schema[i]) {
			all = append(all, fieldsOf(i, tables.Key(schema[i]), f)...)
		}
	}
	return all
}

func (f field) place(table *catalog.Object) catalog.Place {
	return catalog.Place{Object: table.ID, Column: f.key, Path: strings.ToLower(strings.Join(f.names[1:], "."))}
}

// id changes with the field's type too, since a number that becomes text is as good as new.
func (f field) id() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %v", f.key, f.names[1:], f.typ))
	return fmt.Sprintf("%x", sum[:12])
}

// progress says how far a field has been scanned.
type progress struct {
	// Known is set once new values in it need no scan.
	Known bool `json:"known,omitempty"`
	// Until then, it has been scanned through a Version of the Delta table with the id Table.
	Table   string `json:"table,omitempty"`
	Version int64  `json:"version,omitempty"`
	// Filled is when a scan first found a value in it.
	Filled time.Time `json:"filled,omitzero"`
}

// knownFields has a table's fields by id.
type knownFields map[string]progress

func allKnown(schema []lakehouse.Field) knownFields {
	known := knownFields{}
	for _, f := range fieldsIn(schema) {
		known[f.id()] = progress{Known: true}
	}
	return known
}

// unscanned lists the fields that may have values, in a version of a Delta table, which must be scanned first.
func (k knownFields) unscanned(fields []field, table string, version int64) []field {
	return slices.DeleteFunc(slices.Clone(fields), func(f field) bool {
		p, seen := k[f.id()]
		return p.Known || seen && p.Table == table && p.Version >= version
	})
}

// loadFields gives nil for a table that has no record.
func loadFields(ctx context.Context, q metastore.Querier, table *catalog.Object) (known knownFields, err error) {
	rows, err := metastore.Column[string](ctx, q, "SELECT fields FROM known_fields WHERE object = ?", table.ID)
	if len(rows) > 0 && json.Unmarshal([]byte(rows[0]), &known) != nil {
		return nil, fault.New(fault.Corrupt, "the record of a table's scanned columns is damaged")
	}
	return known, err
}

func (k knownFields) save(ctx context.Context, tx *metastore.Tx, table *catalog.Object) error {
	text, err := json.Marshal(k)
	if err == nil {
		_, err = tx.Exec(ctx, "INSERT INTO known_fields VALUES (?, ?) ON CONFLICT (object) DO UPDATE SET fields = excluded.fields",
			table.ID, string(text))
	}
	return err
}

// Created records which fields an external table starts with. They are left to its owner to tag, unless a tag policy
// is already waiting for the tags: then every column is new.
func Created(ctx context.Context, tx *metastore.Tx, table *catalog.Object, schema []lakehouse.Field) error {
	if table.Managed {
		return nil
	}
	rules, err := catalog.Rules(ctx, tx, table.ChainIDs()...)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(rules, func(r catalog.Rule) bool { return r.Tests(catalog.TagPII, false) }) {
		schema = nil
	}
	return allKnown(schema).save(ctx, tx, table)
}

// firstFields stands in for the record of a table that an earlier release registered, or that a restore brought
// back. It has the fields of that time, or of the oldest version that is left.
func firstFields(ctx context.Context, table *catalog.Object, log *lakehouse.Table) (knownFields, error) {
	history, err := log.History(ctx)
	if err != nil {
		return nil, err
	}
	next, err := history.FirstSince(ctx, table.Created)
	if err != nil {
		return nil, err
	}
	then, err := log.At(ctx, min(max(next-1, history.Earliest()), history.Latest()))
	if err != nil {
		return nil, err
	}
	return allKnown(then.Schema()), nil
}

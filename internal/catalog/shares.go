package catalog

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/internal/metastore"
)

// Shared is a table or view in a share.
type Shared struct {
	// Object is its id. Schema and Name are what recipients call it.
	Object  string `json:"object"`
	Schema  string `json:"schema"`
	Name    string `json:"name"`
	Comment string `json:"comment,omitempty"`
	// History shares its earlier versions and its change feed too.
	History bool `json:"history,omitempty"`
	// Partitions, if there are any, limit it to the rows that pass every test of one of them.
	Partitions [][]PartitionTest `json:"partitions,omitempty"`
}

// PartitionTest compares a partition column with a value, or with a property of the recipient.
type PartitionTest struct {
	// Column is the column's key.
	Column   string `json:"column"`
	Like     bool   `json:"like,omitempty"`
	Value    string `json:"value,omitempty"`
	Property string `json:"property,omitempty"`
}

// SharedAs finds the index of the table that a share has under a name, or returns -1.
func (o *Object) SharedAs(schema, name string) int {
	return slices.IndexFunc(o.Shared, func(s Shared) bool {
		return strings.EqualFold(s.Schema, schema) && strings.EqualFold(s.Name, name)
	})
}

// StewardsOfShared lists the catalogs whose stewards must approve before a table or view goes to recipients. Unlike
// ApprovingCatalogs, it counts the object's own `pii` too, since a recipient keeps what they read for good.
func StewardsOfShared(ctx context.Context, q metastore.Querier, o *Object) ([]*Object, error) {
	tags, err := Tags(ctx, q, o.ID)
	if err != nil || !slices.ContainsFunc(tags, func(t Tag) bool { return t.Name == TagPII }) {
		return nil, err
	}
	catalogs, err := ApprovingCatalogs(ctx, q, o, tags)
	if own := o.Chain()[1]; own.Properties[PropertyRequireApproval] != "" &&
		!slices.ContainsFunc(catalogs, func(c *Object) bool { return c.ID == own.ID }) {
		catalogs = append(catalogs, own)
	}
	return catalogs, err
}

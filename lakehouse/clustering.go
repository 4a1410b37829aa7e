package lakehouse

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/lakehouse/internal/schema"
)

const clusteringDomain = "delta.clustering"

type clusteringConfiguration struct {
	Columns [][]string `json:"clusteringColumns"`
}

// ClusteringColumns gives the physical path of each column that the table is clustered by.
func (s *Snapshot) ClusteringColumns() [][]string {
	var c clusteringConfiguration
	if json.Unmarshal([]byte(s.Domain(clusteringDomain)), &c) != nil {
		return nil
	}
	// An earlier release could drop a clustering column from the schema and leave it in this list.
	return slices.DeleteFunc(c.Columns, func(path []string) bool {
		return schema.Resolve(s.fields, path, schema.ByPhysicalName) == nil
	})
}

// ClusteringNames is ClusteringColumns by logical names, for the Definition of a copy of the table.
func (s *Snapshot) ClusteringNames() [][]string {
	paths := s.ClusteringColumns()
	for _, path := range paths {
		for i, f := range schema.Resolve(s.fields, path, schema.ByPhysicalName) {
			path[i] = f.Name
		}
	}
	return paths
}

// defineClustering gives s, a newly defined snapshot, its clustering columns.
func (s *Snapshot) defineClustering(old *Snapshot, columns [][]string) error {
	if !s.Supports("clustering") {
		return nil
	}
	// A table that is already both clustered and partitioned can still be altered, unless that adds
	// clustering columns.
	wasPartitioned := old.metadata != nil && old.Supports("clustering") && len(old.metadata.PartitionColumns) > 0
	if len(s.metadata.PartitionColumns) > 0 && (!wasPartitioned || len(columns) > len(old.ClusteringColumns())) {
		return fault.New(fault.Invalid, "a clustered table cannot be partitioned; create another table instead")
	}
	c := clusteringConfiguration{Columns: [][]string{}}
	for _, path := range columns {
		found := schema.Resolve(s.fields, path, schema.ByPhysicalName)
		was := schema.Resolve(old.fields, path, schema.ByPhysicalName)
		if found == nil && !slices.ContainsFunc(old.ClusteringColumns(), func(p []string) bool { return slices.Equal(p, path) }) {
			found = schema.Resolve(s.fields, path, schema.ByName)
		}
		if found == nil {
			name := strings.Join(path, ".")
			if was != nil {
				name = schema.FormatPath(was)
			}
			return fault.New(fault.Invalid, "the table is clustered by %s, so it cannot be without that column", personal.Of(name))
		}
		c.Columns = append(c.Columns, schema.PhysicalPath(found))
	}
	var stored clusteringConfiguration
	if text := old.Domain(clusteringDomain); text != "" && json.Unmarshal([]byte(text), &stored) != nil {
		return fault.New(fault.Corrupt, "the table's %s domain is damaged", clusteringDomain)
	}
	if slices.EqualFunc(c.Columns, stored.Columns, slices.Equal) {
		return nil
	}
	text, err := json.Marshal(c)
	s.domains = maps.Clone(s.domains)
	s.domains[clusteringDomain] = &Domain{Domain: clusteringDomain, Configuration: string(text)}
	return err
}

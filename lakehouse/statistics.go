package lakehouse

import (
	"slices"
	"strconv"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/lakehouse/internal/schema"
)

const (
	statsColumns     = "delta.dataSkippingStatsColumns"
	statsColumnCount = "delta.dataSkippingNumIndexedCols"

	defaultStatsColumnCount = 32
)

// StatsFields lists the columns that get statistics: those that the table's properties
// choose, and its clustering columns. A struct has only the fields that are chosen.
func (s *Snapshot) StatsFields() []Field {
	fields := slices.DeleteFunc(slices.Clone(s.fields), func(f Field) bool { return s.Partitioned(f.Physical) })
	chosen := s.ClusteringColumns()
	if list, ok := s.metadata.Configuration[statsColumns]; ok {
		names, _ := schema.ParsePaths(list)
		for _, name := range names {
			if found := schema.Resolve(fields, name, schema.ByName); found != nil {
				chosen = append(chosen, schema.PhysicalPath(found))
			}
		}
		return schema.Select(fields, chosen)
	}
	count, err := strconv.Atoi(s.metadata.Configuration[statsColumnCount])
	if err != nil {
		count = defaultStatsColumnCount
	}
	if count < 0 || count >= len(fields) {
		return fields
	}
	for _, f := range fields[:count] {
		chosen = append(chosen, []string{f.Physical})
	}
	return schema.Select(fields, chosen)
}

// defineStatsColumns checks a new list of columns for statistics. In a list that was
// there before, it follows the columns that have been renamed or dropped.
func defineStatsColumns(old *Snapshot, m *Metadata, fields []Field) error {
	list, set := m.Configuration[statsColumns]
	if !set {
		return nil
	}
	names, ok := schema.ParsePaths(list)
	if old.metadata != nil && old.metadata.Configuration[statsColumns] == list {
		var kept []string
		changed := false
		for _, name := range names {
			found := schema.Resolve(fields, name, schema.ByName)
			if was := schema.Resolve(old.fields, name, schema.ByName); found == nil && was != nil {
				found, changed = schema.Resolve(fields, schema.PhysicalPath(was), schema.ByPhysicalName), true
			}
			if found != nil {
				kept = append(kept, schema.FormatPath(found))
			}
		}
		if changed {
			m.Configuration[statsColumns] = strings.Join(kept, ",")
		}
		return nil
	}
	if !ok {
		return badProperty(statsColumns, "a list of columns, such as 'id, address.city'")
	}
	seen := map[string]bool{}
	for _, name := range names {
		found, problem := schema.Resolve(fields, name, schema.ByName), ""
		switch {
		case found == nil:
			problem = "is not a column of the table"
		case seen[schema.FormatPath(found)]:
			problem = "is named twice"
		case slices.Contains(m.PartitionColumns, found[0].Name):
			problem = "is a partition column"
		case slices.Contains([]string{"boolean", "binary", "array", "map", "void"}, found[len(found)-1].Type.Name):
			problem = "has a type with no minimum or maximum"
		}
		if problem != "" {
			return fault.New(fault.Invalid, "the table property %s names %s, which %s",
				statsColumns, personal.Of(strings.Join(name, ".")), problem)
		}
		seen[schema.FormatPath(found)] = true
	}
	return nil
}

package lakehouse

import (
	"maps"
	"slices"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/lakehouse/internal/feature"
	"github.com/govd/govd/lakehouse/internal/schema"
	"github.com/govd/govd/lakehouse/internal/stats"
)

// Snapshot is a table at one version.
type Snapshot struct {
	version  int64
	protocol *Protocol
	metadata *Metadata
	fields   []Field
	txns     map[string]*Txn
	domains  map[string]*Domain
	files    *fileSet
	// anchor is the newest log file that was read. As long as that file is unchanged, the snapshot is taken
	// to be valid.
	anchor storage.Info
	// generation is the value of Table.generation when the log was read.
	generation int
}

func emptySnapshot() *Snapshot {
	return &Snapshot{version: -1, txns: map[string]*Txn{}, domains: map[string]*Domain{}, files: &fileSet{}}
}

// after returns the snapshot that follows s by some commits.
func (s *Snapshot) after(version int64, anchor storage.Info, commits ...[]Action) (*Snapshot, error) {
	next := *s
	next.version, next.anchor = version, anchor
	next.txns, next.domains, next.files = maps.Clone(s.txns), maps.Clone(s.domains), s.files.after(commits)
	for _, commit := range commits {
		for _, a := range commit {
			if a.Protocol != nil {
				next.protocol = a.Protocol
			}
			if a.Metadata != nil {
				next.metadata = a.Metadata
			}
			if a.Txn != nil {
				next.txns[a.Txn.AppID] = a.Txn
			}
			if d := a.Domain; d != nil {
				if next.domains[d.Domain] = d; d.Removed {
					delete(next.domains, d.Domain)
				}
			}
		}
	}
	if next.protocol == nil || next.metadata == nil {
		return nil, fault.New(fault.Corrupt, "the table's log has no protocol or no metadata up to %s", anchor.Name)
	}
	if next.protocol == s.protocol && next.metadata == s.metadata {
		return &next, nil
	}
	return &next, next.interpret()
}

// interpret parses the schema, and refuses a table that govd cannot read.
func (s *Snapshot) interpret() (err error) {
	if err := feature.CheckRead(s.protocol); err != nil {
		return err
	}
	if provider := s.metadata.Format.Provider; provider != "parquet" {
		return fault.New(fault.Unsupported, "govd cannot read this table: its data files are in the format %.40q", provider)
	}
	mode := s.ColumnMapping()
	if mode != "" && mode != "name" && mode != "id" {
		return fault.New(fault.Unsupported, "govd does not support the columnMapping mode %.40q", mode)
	}
	if s.fields, err = schema.Parse(s.metadata.SchemaString, mode != ""); err != nil {
		return err
	}
	if len(s.PartitionFields()) != len(s.metadata.PartitionColumns) {
		return fault.New(fault.Invalid, "a partition column is not in the table's schema")
	}
	return schema.CheckTypeChanges(s.fields)
}

// Version is the snapshot's version.
func (s *Snapshot) Version() int64 { return s.version }

// Protocol is the table's protocol.
func (s *Snapshot) Protocol() *Protocol { return s.protocol }

// Metadata is the table's metadata.
func (s *Snapshot) Metadata() *Metadata { return s.metadata }

// Schema lists the columns, partition columns included.
func (s *Snapshot) Schema() []Field { return s.fields }

// PartitionFields lists the partition columns, in their own order.
func (s *Snapshot) PartitionFields() []Field {
	var fields []Field
	for _, name := range s.metadata.PartitionColumns {
		if i := schema.Index(s.fields, name); i >= 0 {
			fields = append(fields, s.fields[i])
		}
	}
	return fields
}

// Partitioned reports whether a column, by physical name, is a partition column.
func (s *Snapshot) Partitioned(physical string) bool {
	return slices.ContainsFunc(s.PartitionFields(), func(f Field) bool { return f.Physical == physical })
}

// Features lists the table features that the protocol supports.
func (s *Snapshot) Features() []string { return feature.Names(s.protocol) }

// Supports reports whether the protocol supports a table feature.
func (s *Snapshot) Supports(name string) bool { return feature.Supports(s.protocol, name) }

// ColumnMapping is how columns are found in data files: by physical "name", by
// "id", or "" for by their own names.
func (s *Snapshot) ColumnMapping() string {
	if !s.Supports("columnMapping") {
		return ""
	}
	return feature.MappingMode(s.metadata.Configuration)
}

// ChangeDataFeed reports whether writers must record the rows they change.
func (s *Snapshot) ChangeDataFeed() bool { return s.metadata.Enabled("delta.enableChangeDataFeed") }

// Writable fails if the table has a feature that govd does not support as a writer, or an invalid value for a
// property that governs writes. The error names the feature or property.
func (s *Snapshot) Writable() error {
	if err := feature.CheckWrite(s.protocol); err != nil {
		return err
	}
	return checkBindingProperties(s.metadata)
}

// Txn returns the last version that an application recorded.
func (s *Snapshot) Txn(appID string) (version int64, ok bool) {
	if txn := s.txns[appID]; txn != nil {
		return txn.Version, true
	}
	return 0, false
}

// Domain returns a metadata domain's configuration, or "".
func (s *Snapshot) Domain(name string) string {
	if d := s.domains[name]; d != nil {
		return d.Configuration
	}
	return ""
}

// Files lists the table's live files, oldest first.
func (s *Snapshot) Files() []*Add { return s.files.settled().adds }

// Tombstones lists the removed files that the log still remembers.
func (s *Snapshot) Tombstones() []*Remove { return s.files.settled().removes }

// Matcher returns a predicate that is true for every file that may hold a row meeting all the conditions,
// judging by partition values and statistics.
func (s *Snapshot) Matcher(conditions []Condition) func(*Add) bool {
	var byPartition, byStats []stats.Test
	for _, c := range conditions {
		i := slices.IndexFunc(s.fields, func(f Field) bool { return f.Physical == c.Column })
		switch {
		case i < 0:
		case s.Partitioned(c.Column):
			byPartition = append(byPartition, stats.Compile(c, s.fields[i].Type))
		default:
			byStats = append(byStats, stats.Compile(c, s.fields[i].Type))
		}
	}
	return func(f *Add) bool {
		for _, test := range byPartition {
			if value, known := f.PartitionValues[test.Column]; known && !test.Partition(value) {
				return false
			}
		}
		if len(byStats) == 0 {
			return true
		}
		parsed := stats.Parse(f.Stats)
		return !slices.ContainsFunc(byStats, func(test stats.Test) bool { return !test.File(parsed) })
	}
}

package lakehouse

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/lakehouse/internal/action"
	"github.com/govd/govd/lakehouse/internal/feature"
	"github.com/govd/govd/lakehouse/internal/schema"
)

// Definition is the part of a table that its owner chooses.
type Definition struct {
	// Schema lists the columns. A field keeps its data as long as it keeps its Physical name. Leave Physical
	// empty for a new field.
	Schema           []Field
	PartitionColumns []string
	Properties       map[string]string
	Description      string
	// Features are table features to enable in addition to those that the schema and properties imply.
	Features []string
	// ClusteringColumns are paths of physical names, or of logical names for columns that have no physical
	// name yet. govd records them for engines that cluster; it does not order rows by them itself.
	ClusteringColumns [][]string
}

// Definition returns a copy whose lists and properties may be changed.
func (s *Snapshot) Definition() Definition {
	properties := map[string]string{}
	maps.Copy(properties, s.metadata.Configuration)
	return Definition{
		Schema: slices.Clone(s.fields), PartitionColumns: slices.Clone(s.metadata.PartitionColumns),
		Properties: properties, Description: s.metadata.Description, ClusteringColumns: s.ClusteringColumns(),
	}
}

// Define returns s as it would be under a definition: with physical names assigned, and the lowest protocol
// that supports the definition. For a new table, s is nil. Nothing is stored until the result is committed as
// a Commit's Redefined.
func Define(s *Snapshot, d Definition) (*Snapshot, error) {
	if s == nil {
		s = emptySnapshot()
	}
	m := &Metadata{
		ID: uuid.NewString(), CreatedTime: time.Now().UnixMilli(), Description: d.Description,
		Format:           action.Format{Provider: "parquet", Options: map[string]string{}},
		PartitionColumns: []string{}, Configuration: map[string]string{},
	}
	maps.Copy(m.Configuration, d.Properties)
	delete(m.Configuration, timestampsSinceVersion)
	delete(m.Configuration, timestampsSinceTime)
	if old := s.metadata; old != nil {
		m.ID, m.Name, m.CreatedTime = old.ID, old.Name, old.CreatedTime
		for _, property := range ownProperties {
			if value, ok := old.Configuration[property]; ok {
				m.Configuration[property] = value
			}
		}
	}
	if err := checkProperties(s.metadata, m.Configuration); err != nil {
		return nil, err
	}
	fields := d.Schema
	if feature.MappingMode(m.Configuration) != "" {
		maxID, _ := strconv.Atoi(m.Configuration[maxColumnID])
		fields, maxID = schema.Map(fields, maxID)
		m.Configuration[maxColumnID] = strconv.Itoa(maxID)
	}
	for _, property := range []string{RowIDColumn, RowCommitVersionColumn} {
		if m.Enabled(enableRowTracking) && m.Configuration[property] == "" {
			m.Configuration[property] = "_row-tracking-col-" + uuid.NewString()
		}
	}
	if err := partition(m, fields, d.PartitionColumns); err != nil {
		return nil, err
	}
	if err := defineStatsColumns(s, m, fields); err != nil {
		return nil, err
	}
	text, err := json.Marshal(schema.Struct(fields))
	if err != nil {
		return nil, err
	}
	m.SchemaString = string(text)
	next := *s
	next.metadata = m
	features := append(feature.Needed(m, fields), d.Features...)
	if len(d.ClusteringColumns) > 0 {
		features = append(features, "clustering")
	}
	if next.protocol, err = feature.Upgrade(s.protocol, features); err != nil {
		return nil, err
	}
	if err := next.interpret(); err != nil {
		return nil, err
	}
	if err := next.defineClustering(s, d.ClusteringColumns); err != nil {
		return nil, err
	}
	return &next, nil
}

func partition(m *Metadata, fields []Field, columns []string) error {
	for _, name := range columns {
		i := schema.Index(fields, name)
		if i < 0 || slices.Contains(m.PartitionColumns, fields[i].Name) {
			return fault.New(fault.Invalid, "the partition column %s is not a column of the table, or is named twice", personal.Of(name))
		}
		if kind := fields[i].Type.Name; slices.Contains([]string{"struct", "array", "map", "variant", "void"}, kind) {
			return fault.New(fault.Invalid, "a table cannot be partitioned by %s, whose type is %s", personal.Of(name), kind)
		}
		m.PartitionColumns = append(m.PartitionColumns, fields[i].Name)
	}
	if len(fields) == len(columns) {
		return fault.New(fault.Invalid, "a table needs a column that is not a partition column")
	}
	if m.Enabled("delta.enableChangeDataFeed") {
		for _, reserved := range []string{"_change_type", "_commit_version", "_commit_timestamp"} {
			if schema.Index(fields, reserved) >= 0 {
				return fault.New(fault.Invalid, "the column name %s belongs to the change data feed; "+
					"rename the column, or set delta.enableChangeDataFeed to false", reserved)
			}
		}
	}
	return nil
}

// Properties that name the hidden columns in which rewritten rows keep their
// row ids and row commit versions.
const (
	RowIDColumn            = "delta.rowTracking.materializedRowIdColumnName"
	RowCommitVersionColumn = "delta.rowTracking.materializedRowCommitVersionColumnName"
)

const (
	maxColumnID            = "delta.columnMapping.maxColumnId"
	enableRowTracking      = "delta.enableRowTracking"
	timestampsSinceVersion = "delta.inCommitTimestampEnablementVersion"
	timestampsSinceTime    = "delta.inCommitTimestampEnablementTimestamp"
	fileRetention          = "delta.deletedFileRetentionDuration"
	logRetention           = "delta.logRetentionDuration"
	checkpointInterval     = "delta.checkpointInterval"
)

// ownProperties are managed by the Delta protocol. Their existing values override those in a Definition.
var ownProperties = []string{maxColumnID, RowIDColumn, RowCommitVersionColumn, timestampsSinceVersion, timestampsSinceTime}

var intervalUnits = map[string]time.Duration{
	"nanosecond": time.Nanosecond, "microsecond": time.Microsecond, "millisecond": time.Millisecond, "second": time.Second,
	"minute": time.Minute, "hour": time.Hour, "day": 24 * time.Hour, "week": 7 * 24 * time.Hour,
}

const forever = 250 * 365 * 24 * time.Hour

func parseInterval(text string) (time.Duration, bool) {
	words := strings.Fields(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(text)), "interval"))
	var total float64
	for pair := range slices.Chunk(words, 2) {
		count, err := strconv.ParseUint(pair[0], 10, 63)
		unit, ok := intervalUnits[strings.TrimSuffix(pair[len(pair)-1], "s")]
		if err != nil || !ok {
			return 0, false
		}
		total += float64(count) * float64(unit)
	}
	return time.Duration(min(total, float64(forever))), len(words) > 0
}

// retention reads a property that holds an interval. A value that cannot be parsed means for ever, so that
// nothing is deleted by mistake.
func (s *Snapshot) retention(property string, byDefault time.Duration) time.Duration {
	text, set := s.metadata.Configuration[property]
	if !set {
		return byDefault
	}
	if d, ok := parseInterval(text); ok {
		return d
	}
	return forever
}

// FileRetention is how long the table keeps a removed file for older versions.
func (s *Snapshot) FileRetention() time.Duration { return s.retention(fileRetention, 7*24*time.Hour) }

func (s *Snapshot) inCommitTimestamps() bool {
	return s.metadata != nil && s.metadata.Enabled("delta.enableInCommitTimestamps") && s.Supports("inCommitTimestamp")
}

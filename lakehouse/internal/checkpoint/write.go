package checkpoint

import (
	"io"
	"maps"
	"slices"

	"github.com/parquet-go/parquet-go"

	"github.com/govd/govd/lakehouse/internal/action"
	"github.com/govd/govd/lakehouse/internal/schema"
	"github.com/govd/govd/lakehouse/internal/stats"
)

// Layout is what a table's properties ask of its checkpoints.
type Layout struct {
	Version                    int64
	V2                         bool
	StatsAsJSON, StatsAsStruct bool
	Data, Partitions           []schema.Field
}

// A record holds a group's values by field name: records, []record for a
// repeated group, and Go scalars. A missing entry is null.
type record map[string]any

func optional(fields parquet.Group) parquet.Node {
	group := parquet.Group{}
	for name, node := range fields {
		if node != nil {
			group[name] = parquet.Optional(node)
		}
	}
	return group
}

func (l Layout) schema() *parquet.Schema {
	text, long, integer, flag := parquet.String(), parquet.Int(64), parquet.Int(32), parquet.Leaf(parquet.BooleanType)
	pairs, list := parquet.Map(text, parquet.Optional(text)), parquet.List(parquet.Optional(text))
	file := parquet.Group{
		"path": text, "partitionValues": pairs, "size": long, "dataChange": flag, "baseRowId": long, "defaultRowCommitVersion": long,
		"deletionVector": optional(parquet.Group{"storageType": text, "pathOrInlineDv": text, "offset": integer,
			"sizeInBytes": integer, "cardinality": long}),
	}
	add := parquet.Group{"modificationTime": long, "tags": pairs, "clusteringProvider": text}
	remove := parquet.Group{"deletionTimestamp": long, "extendedFileMetadata": flag}
	maps.Copy(add, file)
	maps.Copy(remove, file)
	if l.StatsAsJSON {
		add["stats"] = text
	}
	if l.StatsAsStruct {
		add["partitionValues_parsed"] = mirror(l.Partitions, leafFor)
		add["stats_parsed"] = optional(parquet.Group{
			"numRecords": long, "tightBounds": flag, "minValues": mirror(l.Data, leafFor), "maxValues": mirror(l.Data, leafFor),
			"nullCount": mirror(l.Data, func(schema.Type) parquet.Node { return long }),
		})
	}
	root := parquet.Group{
		"add":    optional(add),
		"remove": optional(remove),
		"metaData": optional(parquet.Group{
			"id": text, "name": text, "description": text, "schemaString": text, "partitionColumns": list, "configuration": pairs,
			"createdTime": long, "format": optional(parquet.Group{"provider": text, "options": pairs}),
		}),
		"protocol": optional(parquet.Group{"minReaderVersion": integer, "minWriterVersion": integer,
			"readerFeatures": list, "writerFeatures": list}),
		"txn":            optional(parquet.Group{"appId": text, "version": long, "lastUpdated": long}),
		"domainMetadata": optional(parquet.Group{"domain": text, "configuration": text, "removed": flag}),
	}
	if l.V2 {
		root["checkpointMetadata"] = optional(parquet.Group{"version": long, "tags": pairs})
		root["sidecar"] = optional(parquet.Group{"path": text, "sizeInBytes": long, "modificationTime": long, "tags": pairs})
	}
	return parquet.NewSchema("checkpoint", optional(root))
}

// Write writes actions as a checkpoint of one file.
func Write(out io.Writer, l Layout, actions []action.Action) error {
	s := l.schema()
	writer := parquet.NewWriter(out, s, parquet.Compression(&parquet.Snappy), parquet.DataPageVersion(1),
		parquet.DefaultEncodingFor(parquet.ByteArray, &parquet.Plain), parquet.MaxRowsPerRowGroup(1<<17))
	rows := newShredder(s)
	write := func(r record) error {
		_, err := writer.WriteRows([]parquet.Row{rows.shred(r)})
		return err
	}
	if l.V2 {
		if err := write(record{"checkpointMetadata": record{"version": l.Version}}); err != nil {
			return err
		}
	}
	for _, a := range actions {
		if err := write(l.record(a)); err != nil {
			return err
		}
	}
	return writer.Close()
}

func (l Layout) record(a action.Action) record {
	switch {
	case a.Add != nil:
		return record{"add": l.add(a.Add)}
	case a.Remove != nil:
		f := a.Remove
		r := record{
			"path": f.Path, "dataChange": false, "deletionTimestamp": f.DeletionTimestamp, "extendedFileMetadata": f.ExtendedFileMetadata,
			"deletionVector": vector(f.DeletionVector), "baseRowId": value(f.BaseRowID),
			"defaultRowCommitVersion": value(f.DefaultRowCommitVersion),
		}
		if f.ExtendedFileMetadata {
			r["partitionValues"], r["size"] = pairs(f.PartitionValues, unlessZero), f.Size
		}
		return record{"remove": r}
	case a.Metadata != nil:
		m := a.Metadata
		return record{"metaData": record{
			"id": m.ID, "name": unlessZero(m.Name), "description": unlessZero(m.Description), "schemaString": m.SchemaString,
			"partitionColumns": list(m.PartitionColumns), "configuration": pairs(m.Configuration, asIs),
			"createdTime": unlessZero(m.CreatedTime),
			"format":      record{"provider": m.Format.Provider, "options": pairs(m.Format.Options, asIs)},
		}}
	case a.Protocol != nil:
		p := a.Protocol
		r := record{"minReaderVersion": int32(p.MinReaderVersion), "minWriterVersion": int32(p.MinWriterVersion)}
		if p.MinReaderVersion >= 3 {
			r["readerFeatures"] = list(p.ReaderFeatures)
		}
		if p.MinWriterVersion >= 7 {
			r["writerFeatures"] = list(p.WriterFeatures)
		}
		return record{"protocol": r}
	case a.Txn != nil:
		return record{"txn": record{"appId": a.Txn.AppID, "version": a.Txn.Version, "lastUpdated": unlessZero(a.Txn.LastUpdated)}}
	}
	return record{"domainMetadata": record{"domain": a.Domain.Domain, "configuration": a.Domain.Configuration, "removed": false}}
}

func (l Layout) add(f *action.Add) record {
	r := record{
		"path": f.Path, "partitionValues": pairs(f.PartitionValues, unlessZero), "size": f.Size, "modificationTime": f.ModificationTime,
		"dataChange": false, "stats": unlessZero(f.Stats), "deletionVector": vector(f.DeletionVector),
		"baseRowId": value(f.BaseRowID), "defaultRowCommitVersion": value(f.DefaultRowCommitVersion),
		"clusteringProvider": unlessZero(f.ClusteringProvider),
	}
	if len(f.Tags) > 0 {
		r["tags"] = pairs(f.Tags, asIs)
	}
	if !l.StatsAsStruct {
		return r
	}
	same := func(t schema.Type) schema.Type { return t }
	partition := map[string]any{}
	for name, text := range f.PartitionValues {
		partition[name] = unlessZero(text)
	}
	r["partitionValues_parsed"] = typed(l.Partitions, partition, same)
	if s := stats.Parse(f.Stats); f.Stats != "" {
		parsed := record{
			"numRecords": value(s.NumRecords), "tightBounds": value(s.TightBounds),
			"nullCount": typed(l.Data, s.NullCount, func(schema.Type) schema.Type { return schema.Type{Name: "long"} }),
		}
		// Omit empty bounds: the deltalake library would conclude from them that no row matches.
		if !s.Private && len(s.MinValues) > 0 {
			parsed["minValues"], parsed["maxValues"] = typed(l.Data, s.MinValues, same), typed(l.Data, s.MaxValues, same)
		}
		r["stats_parsed"] = parsed
	}
	return r
}

func vector(d *action.DeletionVector) any {
	if d == nil {
		return nil
	}
	r := record{"storageType": d.StorageType, "pathOrInlineDv": d.PathOrInlineDV, "sizeInBytes": int32(d.SizeInBytes),
		"cardinality": d.Cardinality}
	if d.Offset != nil {
		r["offset"] = int32(*d.Offset)
	}
	return r
}

func value[T any](p *T) any {
	if p == nil {
		return nil
	}
	return *p
}

func asIs(s string) any { return s }

func unlessZero[T comparable](v T) any {
	if v == *new(T) {
		return nil
	}
	return v
}

func pairs(m map[string]string, convert func(string) any) record {
	var entries []record
	for _, key := range slices.Sorted(maps.Keys(m)) {
		entries = append(entries, record{"key": key, "value": convert(m[key])})
	}
	return record{"key_value": entries}
}

func list(items []string) record {
	var entries []record
	for _, item := range items {
		entries = append(entries, record{"element": item})
	}
	return record{"list": entries}
}

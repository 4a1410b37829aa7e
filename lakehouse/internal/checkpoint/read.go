// Package checkpoint reads and writes the Parquet form of a Delta log's actions.
package checkpoint

import (
	"errors"
	"io"

	"github.com/parquet-go/parquet-go"

	"github.com/govd/govd/internal/formats/parquet/lz4view"
	"github.com/govd/govd/lakehouse/internal/action"
)

// ErrMalformed reports a file that is not a valid checkpoint. Its message quotes nothing from the file.
var ErrMalformed = errors.New("it is cut short or is not a Parquet checkpoint")

// Read returns the actions in a checkpoint, a part of one, or a sidecar. It goes
// column by column, so it accepts any writer's choice and order of fields.
func Read(content io.ReaderAt, size int64) (actions []action.Action, err error) {
	// parquet-go panics on some malformed files.
	defer func() {
		if recover() != nil {
			actions, err = nil, ErrMalformed
		}
	}()
	file, _, err := lz4view.Open(content, size, parquet.ReadBufferSize(1<<16))
	// Each action holds a distinct name, so a valid checkpoint cannot have more than 16 rows for each byte.
	if err != nil || file.NumRows() < 0 || file.NumRows() > size*16 {
		return nil, ErrMalformed
	}
	r := &reader{root: file.Root(), rows: make([]action.Action, file.NumRows())}
	r.adds()
	r.removes()
	r.tableActions()
	if r.failed {
		return nil, ErrMalformed
	}
	for _, a := range r.rows {
		if err := a.Check(); err != nil {
			return nil, err
		}
	}
	return r.rows, nil
}

func (r *reader) adds() {
	s := structAt(r, func(a *action.Action) **action.Add { return &a.Add }, "add")
	s.text("path", func(a *action.Add, v string) { a.Path = v })
	if !s.present() {
		return
	}
	s.pairs("partitionValues", func(a *action.Add) *map[string]string { return (*map[string]string)(&a.PartitionValues) })
	s.number("size", func(a *action.Add, v int64) { a.Size = v })
	s.number("modificationTime", func(a *action.Add, v int64) { a.ModificationTime = v })
	s.text("stats", func(a *action.Add, v string) { a.Stats = v })
	s.pairs("tags", func(a *action.Add) *map[string]string { return &a.Tags })
	s.number("baseRowId", func(a *action.Add, v int64) { a.BaseRowID = &v })
	s.number("defaultRowCommitVersion", func(a *action.Add, v int64) { a.DefaultRowCommitVersion = &v })
	s.text("clusteringProvider", func(a *action.Add, v string) { a.ClusteringProvider = v })
	r.vectors("add", func(a *action.Action) **action.DeletionVector { return &a.Add.DeletionVector })
	r.parsedStats()
}

func (r *reader) removes() {
	s := structAt(r, func(a *action.Action) **action.Remove { return &a.Remove }, "remove")
	s.text("path", func(a *action.Remove, v string) { a.Path = v })
	if !s.present() {
		return
	}
	s.number("deletionTimestamp", func(a *action.Remove, v int64) { a.DeletionTimestamp = v })
	s.number("extendedFileMetadata", func(a *action.Remove, v int64) { a.ExtendedFileMetadata = v != 0 })
	s.pairs("partitionValues", func(a *action.Remove) *map[string]string { return (*map[string]string)(&a.PartitionValues) })
	s.number("size", func(a *action.Remove, v int64) { a.Size = v })
	s.number("baseRowId", func(a *action.Remove, v int64) { a.BaseRowID = &v })
	s.number("defaultRowCommitVersion", func(a *action.Remove, v int64) { a.DefaultRowCommitVersion = &v })
	r.vectors("remove", func(a *action.Action) **action.DeletionVector { return &a.Remove.DeletionVector })
}

func (r *reader) vectors(parent string, slot func(*action.Action) **action.DeletionVector) {
	s := structAt(r, slot, parent, "deletionVector")
	// Some writers spell an absent vector as one whose fields are all empty.
	r.each(child(s.column, "storageType"), func(row int, v parquet.Value) {
		if len(v.ByteArray()) > 0 {
			s.make(row).StorageType = string(v.ByteArray())
		}
	})
	if s.closed = true; !s.present() {
		return
	}
	s.text("pathOrInlineDv", func(d *action.DeletionVector, v string) { d.PathOrInlineDV = v })
	s.number("offset", func(d *action.DeletionVector, v int64) { d.Offset = &v })
	s.number("sizeInBytes", func(d *action.DeletionVector, v int64) { d.SizeInBytes = v })
	s.number("cardinality", func(d *action.DeletionVector, v int64) { d.Cardinality = v })
}

func (r *reader) tableActions() {
	p := structAt(r, func(a *action.Action) **action.Protocol { return &a.Protocol }, "protocol")
	p.number("minReaderVersion", func(a *action.Protocol, v int64) { a.MinReaderVersion = int(v) })
	p.number("minWriterVersion", func(a *action.Protocol, v int64) { a.MinWriterVersion = int(v) })
	p.text("readerFeatures", func(a *action.Protocol, v string) { a.ReaderFeatures = append(a.ReaderFeatures, v) })
	p.text("writerFeatures", func(a *action.Protocol, v string) { a.WriterFeatures = append(a.WriterFeatures, v) })

	m := structAt(r, func(a *action.Action) **action.Metadata { return &a.Metadata }, "metaData")
	m.text("id", func(a *action.Metadata, v string) { a.ID = v })
	m.text("name", func(a *action.Metadata, v string) { a.Name = v })
	m.text("description", func(a *action.Metadata, v string) { a.Description = v })
	m.text("schemaString", func(a *action.Metadata, v string) { a.SchemaString = v })
	m.text("partitionColumns", func(a *action.Metadata, v string) { a.PartitionColumns = append(a.PartitionColumns, v) })
	m.pairs("configuration", func(a *action.Metadata) *map[string]string { return &a.Configuration })
	m.number("createdTime", func(a *action.Metadata, v int64) { a.CreatedTime = v })
	m.column = child(m.column, "format")
	m.text("provider", func(a *action.Metadata, v string) { a.Format.Provider = v })
	m.pairs("options", func(a *action.Metadata) *map[string]string { return &a.Format.Options })

	t := structAt(r, func(a *action.Action) **action.Txn { return &a.Txn }, "txn")
	if t.text("appId", func(a *action.Txn, v string) { a.AppID = v }); t.present() {
		t.number("version", func(a *action.Txn, v int64) { a.Version = v })
		t.number("lastUpdated", func(a *action.Txn, v int64) { a.LastUpdated = v })
	}
	d := structAt(r, func(a *action.Action) **action.Domain { return &a.Domain }, "domainMetadata")
	if d.text("domain", func(a *action.Domain, v string) { a.Domain = v }); d.present() {
		d.text("configuration", func(a *action.Domain, v string) { a.Configuration = v })
		d.number("removed", func(a *action.Domain, v int64) { a.Removed = v != 0 })
	}
	s := structAt(r, func(a *action.Action) **action.Sidecar { return &a.Sidecar }, "sidecar")
	s.text("path", func(a *action.Sidecar, v string) { a.Path = v })
}

// Package action defines the lines of a Delta commit and their JSON form.
package action

import (
	"encoding/json"
	"net/url"
	"strconv"
	"strings"
)

// Action is one line of the log. One field is set, or none if the line is of a
// kind that the protocol tells readers to ignore.
type Action struct {
	CommitInfo *CommitInfo `json:"commitInfo,omitempty"`
	Protocol   *Protocol   `json:"protocol,omitempty"`
	Metadata   *Metadata   `json:"metaData,omitempty"`
	Txn        *Txn        `json:"txn,omitempty"`
	Domain     *Domain     `json:"domainMetadata,omitempty"`
	Add        *Add        `json:"add,omitempty"`
	Remove     *Remove     `json:"remove,omitempty"`
	ChangeFile *ChangeFile `json:"cdc,omitempty"`
	Sidecar    *Sidecar    `json:"sidecar,omitempty"`
}

// Protocol says what a client must implement to read and to write.
type Protocol struct {
	MinReaderVersion int      `json:"minReaderVersion"`
	MinWriterVersion int      `json:"minWriterVersion"`
	ReaderFeatures   []string `json:"readerFeatures,omitzero"`
	WriterFeatures   []string `json:"writerFeatures,omitzero"`
}

// Metadata is a table's identity, schema and properties.
type Metadata struct {
	ID               string            `json:"id"`
	Name             string            `json:"name,omitempty"`
	Description      string            `json:"description,omitempty"`
	Format           Format            `json:"format"`
	SchemaString     string            `json:"schemaString"`
	PartitionColumns []string          `json:"partitionColumns"`
	Configuration    map[string]string `json:"configuration"`
	CreatedTime      int64             `json:"createdTime,omitempty"`
}

// Enabled reports whether a property is set to true.
func (m *Metadata) Enabled(property string) bool {
	return strings.EqualFold(m.Configuration[property], "true")
}

// Format names the encoding of data files.
type Format struct {
	Provider string            `json:"provider"`
	Options  map[string]string `json:"options"`
}

// Txn records how far an application has got, so that it can write exactly once.
type Txn struct {
	AppID       string `json:"appId"`
	Version     int64  `json:"version"`
	LastUpdated int64  `json:"lastUpdated,omitempty"`
}

// Domain is a named piece of configuration.
type Domain struct {
	Domain        string `json:"domain"`
	Configuration string `json:"configuration"`
	Removed       bool   `json:"removed"`
}

// Values maps physical partition column names to values. Empty means null.
type Values map[string]string

// MarshalJSON writes an empty or nil map as {}, and an empty value as null.
func (v Values) MarshalJSON() ([]byte, error) {
	nullable := make(map[string]*string, len(v))
	for name, value := range v {
		nullable[name] = nil
		if value != "" {
			nullable[name] = &value
		}
	}
	return json.Marshal(nullable)
}

// Add puts a logical file, a data file less its deleted rows, in the table.
type Add struct {
	Path                    string            `json:"path"` // a URI, spelled as in the log
	PartitionValues         Values            `json:"partitionValues"`
	Size                    int64             `json:"size"`
	ModificationTime        int64             `json:"modificationTime"`
	DataChange              bool              `json:"dataChange"`
	Stats                   string            `json:"stats,omitempty"`
	Tags                    map[string]string `json:"tags,omitempty"`
	DeletionVector          *DeletionVector   `json:"deletionVector,omitempty"`
	BaseRowID               *int64            `json:"baseRowId,omitempty"`
	DefaultRowCommitVersion *int64            `json:"defaultRowCommitVersion,omitempty"`
	ClusteringProvider      string            `json:"clusteringProvider,omitempty"`
}

// Remove takes a logical file out of the table, and stays as its tombstone.
type Remove struct {
	Path                    string          `json:"path"`
	DeletionTimestamp       int64           `json:"deletionTimestamp,omitempty"`
	DataChange              bool            `json:"dataChange"`
	ExtendedFileMetadata    bool            `json:"extendedFileMetadata,omitempty"`
	PartitionValues         Values          `json:"partitionValues"`
	Size                    int64           `json:"size"`
	DeletionVector          *DeletionVector `json:"deletionVector,omitempty"`
	BaseRowID               *int64          `json:"baseRowId,omitempty"`
	DefaultRowCommitVersion *int64          `json:"defaultRowCommitVersion,omitempty"`
}

// ChangeFile names a file of the rows that a commit changed.
type ChangeFile struct {
	Path            string `json:"path"`
	PartitionValues Values `json:"partitionValues"`
	Size            int64  `json:"size"`
	DataChange      bool   `json:"dataChange"`
}

// Sidecar names a file that holds part of a checkpoint.
type Sidecar struct {
	Path string `json:"path"`
}

// DeletionVector says where to find the positions of a file's deleted rows.
type DeletionVector struct {
	StorageType    string `json:"storageType"`
	PathOrInlineDV string `json:"pathOrInlineDv"`
	Offset         *int64 `json:"offset,omitempty"`
	SizeInBytes    int64  `json:"sizeInBytes"`
	Cardinality    int64  `json:"cardinality"`
}

// ID distinguishes the deletion vectors of one data file. It is empty for a nil vector.
func (d *DeletionVector) ID() string {
	switch {
	case d == nil:
		return ""
	case d.Offset == nil:
		return d.StorageType + d.PathOrInlineDV
	}
	return d.StorageType + d.PathOrInlineDV + "@" + strconv.FormatInt(*d.Offset, 10)
}

// Decoded undoes a path's URI escapes, so that two spellings of one file compare
// equal. A path that is not a valid URI stands for itself.
func Decoded(path string) string {
	if strings.IndexByte(path, '%') >= 0 {
		if decoded, err := url.PathUnescape(path); err == nil {
			return decoded
		}
	}
	return path
}

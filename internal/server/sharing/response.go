package sharing

import (
	"encoding/json"
	"maps"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/govd/govd/internal/governance/governedfiles"
	"github.com/govd/govd/lakehouse"
)

const (
	capabilitiesHeader = "Delta-Sharing-Capabilities"
	fileIDHeader       = "Fileidhash"
)

type object = map[string]any

// response writes a table's actions, one a line, in the format that the client asked for.
type response struct {
	w http.ResponseWriter
	// formats are those that the client reads. ends is set if it expects an endStreamAction.
	formats []string
	ends    bool
	delta   bool
	table   governedfiles.Table
	span    governedfiles.Span
}

func newResponse(r request) (*response, error) {
	out := &response{w: r.w, formats: []string{"parquet"}}
	for capability := range strings.SplitSeq(strings.ToLower(strings.ReplaceAll(r.Header.Get(capabilitiesHeader), " ", "")), ";") {
		switch key, value, _ := strings.Cut(capability, "="); key {
		case "responseformat":
			out.formats = strings.Split(value, ",")
		case "includeendstreamaction":
			out.ends = value == "true"
		}
	}
	if !slices.Contains(out.formats, "parquet") && !slices.Contains(out.formats, "delta") {
		return nil, invalidf("the response formats are parquet and delta")
	}
	// A file has the same id under either scheme.
	if scheme := strings.ToLower(r.Header.Get(fileIDHeader)); scheme == "parquet" || scheme == "delta" {
		r.w.Header().Set(fileIDHeader, scheme)
	} else if scheme != "" {
		return nil, invalidf("fileidhash is parquet or delta")
	}
	return out, nil
}

func (o *response) line(name string, action any) {
	_ = json.NewEncoder(o.w).Encode(object{name: action}) // the client has gone
}

func (o *response) begin(t governedfiles.Table, span governedfiles.Span) {
	o.table, o.span = t, span
	o.delta = slices.Contains(o.formats, "delta") && (!slices.Contains(o.formats, "parquet") || t.Protocol.MinReaderVersion > 1)
	capabilities := "responseformat=parquet"
	if o.delta {
		capabilities = "responseformat=delta"
	}
	if o.ends {
		capabilities += ";includeendstreamaction=true"
	}
	h := o.w.Header()
	h.Set("Content-Type", "application/x-ndjson; charset=utf-8")
	h.Set(capabilitiesHeader, capabilities)
	h.Set(versionHeader, strconv.FormatInt(t.First, 10))
	m := *t.Metadata
	metadata := object{"accessModes": []string{"url"}}
	if span != (governedfiles.Span{}) {
		metadata["version"] = t.First
	}
	if m.Configuration = map[string]string{}; o.delta {
		protocol := *t.Protocol
		if t.ChangeFeed {
			m.Configuration["delta.enableChangeDataFeed"] = "true"
			protocol = withChangeFeed(protocol)
		}
		o.line("protocol", object{"deltaProtocol": protocol})
		metadata["deltaMetadata"] = m
	} else {
		if t.ChangeFeed {
			m.Configuration["enableChangeDataFeed"] = "true"
		}
		o.line("protocol", object{"minReaderVersion": 1})
		maps.Copy(metadata, object{"id": m.ID, "name": m.Name, "description": m.Description, "format": object{"provider": "parquet"},
			"schemaString": m.SchemaString, "partitionColumns": m.PartitionColumns, "configuration": m.Configuration})
	}
	o.line("metaData", metadata)
}

func withChangeFeed(p lakehouse.Protocol) lakehouse.Protocol {
	if p.MinWriterVersion = max(p.MinWriterVersion, 4); p.WriterFeatures != nil {
		p.WriterFeatures = append(slices.Clip(p.WriterFeatures), "changeDataFeed")
	}
	return p
}

func (o *response) file(f governedfiles.File, url string, expires time.Time) {
	action := object{"id": strings.TrimSuffix(f.Name, ".parquet"), "expirationTimestamp": expires.UnixMilli()}
	name, single := "file", lakehouse.Action{Add: f.Add(url)}
	switch {
	case o.span.Changes != nil:
		name, single = "cdf", lakehouse.Action{ChangeFile: &lakehouse.ChangeFile{Path: url, PartitionValues: f.Partition, Size: f.Size}}
	case f.Removed:
		name, single = "remove", lakehouse.Action{Remove: &lakehouse.Remove{Path: url, PartitionValues: f.Partition, Size: f.Size,
			DeletionTimestamp: f.Time.UnixMilli(), DataChange: true, ExtendedFileMetadata: true}}
	case o.span.From != nil:
		name = "add"
	case o.span.AsOf != nil:
		action["version"] = o.table.Version
	}
	if name != "file" {
		action["version"], action["timestamp"] = f.Version, f.Time.UnixMilli()
	}
	if o.delta {
		name, action["deltaSingleAction"] = "file", single
	} else if maps.Copy(action, object{"url": url, "partitionValues": f.Partition, "size": f.Size}); single.Add != nil {
		action["stats"] = f.Stats
	}
	o.line(name, action)
}

type endOfStream struct {
	RefreshToken     string `json:"refreshToken,omitempty"`
	NextPageToken    string `json:"nextPageToken,omitempty"`
	MinURLExpiration int64  `json:"minUrlExpirationTimestamp,omitempty"`
}

func (o *response) end(e endOfStream) {
	if o.ends {
		o.line("endStreamAction", e)
	}
}

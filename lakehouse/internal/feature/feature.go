// Package feature knows which Delta table features govd supports, and the lowest protocol that a table's
// metadata needs.
package feature

import (
	"slices"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/lakehouse/internal/action"
	"github.com/govd/govd/lakehouse/internal/schema"
)

// A feature holds the lowest reader and writer protocol versions that support a table feature. Reader version
// 3 and writer version 7 list their features by name.
type feature struct{ reader, writer int }

const listedReader, listedWriter = 3, 7

var honoured = map[string]feature{
	"appendOnly":          {1, 2},
	"invariants":          {1, 2},
	"checkConstraints":    {1, 3},
	"changeDataFeed":      {1, 4},
	"generatedColumns":    {1, 4},
	"columnMapping":       {2, 5},
	"identityColumns":     {1, 6},
	"allowColumnDefaults": {1, 7},
	"clustering":          {1, 7},
	"domainMetadata":      {1, 7},
	"inCommitTimestamp":   {1, 7},
	"rowTracking":         {1, 7},
	"deletionVectors":     {3, 7},
	"timestampNtz":        {3, 7},
	"typeWidening":        {3, 7},
	"v2Checkpoint":        {3, 7},
	"vacuumProtocolCheck": {3, 7},
	"variantType":         {3, 7},
	"variantShredding":    {3, 7},
}

// previews are the preview names of features that were later released unchanged, without the suffix.
var previews = []string{"typeWidening-preview", "variantType-preview", "variantShredding-preview", "inCommitTimestamp-preview"}

func final(name string) string {
	if slices.Contains(previews, name) {
		return strings.TrimSuffix(name, "-preview")
	}
	return name
}

// CheckRead fails if reading needs a protocol version or table feature that govd does not support. The error
// names it.
func CheckRead(p *action.Protocol) error {
	return check("read", "reader", p.MinReaderVersion, listedReader, p.ReaderFeatures)
}

// CheckWrite fails if writing needs a protocol version or table feature that govd does not support. The error
// names it.
func CheckWrite(p *action.Protocol) error {
	return check("write to", "writer", p.MinWriterVersion, listedWriter, slices.Concat(p.WriterFeatures, p.ReaderFeatures))
}

func check(verb, role string, version, highest int, names []string) error {
	if version > highest {
		return fault.New(fault.Unsupported, "govd cannot %s this table: it needs Delta %s version %d", verb, role, version)
	}
	for _, name := range names {
		if _, ok := honoured[final(name)]; !ok {
			return fault.New(fault.Unsupported, "govd cannot %s this table: it does not support the table feature %.80q", verb, name)
		}
	}
	return nil
}

// Names lists the features that p supports, whether by name or by version.
func Names(p *action.Protocol) []string {
	names := slices.Concat(p.ReaderFeatures, p.WriterFeatures)
	for name, f := range honoured {
		byWriter := p.MinWriterVersion < listedWriter && f.writer <= p.MinWriterVersion && f.reader <= p.MinReaderVersion
		if byWriter || f.reader == 2 && p.MinReaderVersion == 2 {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Supports reports whether p supports a feature.
func Supports(p *action.Protocol, name string) bool {
	return slices.ContainsFunc(Names(p), func(listed string) bool { return final(listed) == name })
}

var byProperty = map[string][]string{
	"delta.appendOnly":               {"appendOnly"},
	"delta.enableChangeDataFeed":     {"changeDataFeed"},
	"delta.enableDeletionVectors":    {"deletionVectors"},
	"delta.enableInCommitTimestamps": {"inCommitTimestamp"},
	"delta.enableRowTracking":        {"rowTracking", "domainMetadata"},
	"delta.enableTypeWidening":       {"typeWidening"},
	"delta.enableVariantShredding":   {"variantShredding", "variantType"},
}

var byFieldMetadata = map[string]string{
	"delta.invariants":           "invariants",
	"delta.generationExpression": "generatedColumns",
	"delta.identity.start":       "identityColumns",
	"CURRENT_DEFAULT":            "allowColumnDefaults",
	schema.TypeChangesKey:        "typeWidening",
}

var byType = map[string]string{"timestamp_ntz": "timestampNtz", "variant": "variantType"}

// MappingMode is "name", "id", or "" if the properties ask for no column mapping.
func MappingMode(properties map[string]string) string {
	if mode := strings.ToLower(properties["delta.columnMapping.mode"]); mode != "none" {
		return mode
	}
	return ""
}

// Needed lists the features that a table's properties and schema use.
func Needed(m *action.Metadata, fields []schema.Field) []string {
	var names []string
	for property, value := range m.Configuration {
		switch {
		case m.Enabled(property):
			names = append(names, byProperty[property]...)
		case property == "delta.checkpointPolicy" && value == "v2":
			names = append(names, "v2Checkpoint")
		}
		if strings.HasPrefix(property, "delta.constraints.") {
			names = append(names, "checkConstraints")
		}
	}
	if MappingMode(m.Configuration) != "" {
		names = append(names, "columnMapping")
	}
	schema.Struct(fields).Walk(func(t schema.Type) {
		names = append(names, byType[t.Name])
		for _, f := range t.Fields {
			if !f.Nullable {
				names = append(names, "invariants")
			}
			for key := range f.Metadata {
				names = append(names, byFieldMetadata[key])
			}
		}
	})
	return slices.DeleteFunc(names, func(name string) bool { return name == "" })
}

// Upgrade returns the lowest protocol that supports all that current does, and
// the features needed. It returns current itself if that is enough. For a new
// table, current is nil.
func Upgrade(current *action.Protocol, needed []string) (*action.Protocol, error) {
	next := action.Protocol{MinReaderVersion: 1, MinWriterVersion: 2}
	names := slices.Clone(needed)
	if current != nil {
		names = slices.DeleteFunc(names, func(name string) bool { return Supports(current, name) })
		if len(names) == 0 {
			return current, nil
		}
		names = append(names, Names(current)...)
		next.MinReaderVersion, next.MinWriterVersion = current.MinReaderVersion, current.MinWriterVersion
	}
	if slices.Contains(names, "rowTracking") || slices.Contains(names, "clustering") {
		names = append(names, "domainMetadata")
	}
	slices.Sort(names)
	names = slices.Compact(names)
	forReaders := []string{}
	for _, name := range names {
		f, ok := honoured[final(name)]
		if !ok {
			return nil, fault.New(fault.Unsupported, "govd does not support the table feature %.80q", personal.Of(name))
		}
		if f.reader > 1 {
			forReaders = append(forReaders, name)
		}
		next.MinReaderVersion, next.MinWriterVersion = max(next.MinReaderVersion, f.reader), max(next.MinWriterVersion, f.writer)
	}
	// Version 6 would promise column mapping to writers but not to readers.
	if next.MinWriterVersion == 6 && next.MinReaderVersion == 1 {
		next.MinWriterVersion = listedWriter
	}
	if next.MinWriterVersion == listedWriter {
		next.WriterFeatures = names
	}
	if next.MinReaderVersion == listedReader {
		next.ReaderFeatures = forReaders
	}
	return &next, nil
}

package governedfiles

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/govd/govd/internal/catalog"
)

// Bucket is the one bucket of the S3 endpoint.
const Bucket = "govd"

// nullFolder is Hive's name for a partition whose value is NULL.
const nullFolder = "__HIVE_DEFAULT_PARTITION__"

// Location is the address of a table or view on the S3 endpoint. Engines disagree on how often a URL is to be escaped,
// and deltalake reads no folder whose name needs it. So each such byte is written as a dot, which no name holds, and
// two hexadecimal digits.
func Location(o *catalog.Object) string {
	location := []byte("s3://" + Bucket)
	for _, name := range o.Path() {
		location = append(location, '/')
		for _, b := range []byte(name) {
			if b == '_' || b == '-' || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z' {
				location = append(location, b)
			} else {
				location = fmt.Appendf(location, ".%02X", b)
			}
		}
	}
	return string(location)
}

// NameIn gives the name that a table's three folders spell, either plainly or as Location does.
func NameIn(folders []string) []string {
	name := slices.Clone(folders)
	for i, folder := range folders {
		if plain, err := url.PathUnescape(dotsAsEscapes.Replace(folder)); err == nil {
			name[i] = plain
		}
	}
	return name
}

var dotsAsEscapes = strings.NewReplacer("%", "%25", ".", "%")

// asURI spells the result of pathOf as a Delta log does.
func asURI(path string) string { return (&url.URL{Path: path}).EscapedPath() }

// namesFolders reports whether a column can stay a partition column on the S3 endpoint. Polars reads no table that is
// partitioned by a name that a URL must escape.
func namesFolders(column string) bool { return url.QueryEscape(column) == column }

// pathOf is where a file is in its table's folder on the S3 endpoint. It has Hive's folders, since Polars takes
// partition values from them and not from the log, and would read NULL without them.
func (t Table) pathOf(f File) string {
	var folders string
	for _, column := range t.Metadata.PartitionColumns {
		value := strings.ReplaceAll(url.QueryEscape(f.Partition[column]), "+", "%20")
		switch value {
		case "":
			value = nullFolder
		case nullFolder:
			value = "%5F" + nullFolder[1:]
		}
		folders += column + "=" + value + "/"
	}
	return folders + f.Name
}

package governedfiles

import (
	"net/url"
	"strings"

	"github.com/govd/govd/internal/catalog"
)

// Bucket is the one bucket of the S3 endpoint.
const Bucket = "govd"

// nullFolder is Hive's name for a partition whose value is NULL.
const nullFolder = "__HIVE_DEFAULT_PARTITION__"

// Location is the address of a table or view on the S3 endpoint. Engines take it for a URL, so the characters that
// have a meaning there are escaped.
func Location(o *catalog.Object) string {
	return "s3://" + Bucket + "/" + asURI(strings.Join(o.Path(), "/"))
}

var asURI = strings.NewReplacer("%", "%25", "#", "%23", "?", "%3F").Replace

// pathOf is where a file is in its table's folder on the S3 endpoint. It has Hive's folders, since Polars takes
// partition values from them and not from the log, and would read NULL without them.
func (t Table) pathOf(f File) string {
	escape := func(text string) string { return strings.ReplaceAll(url.QueryEscape(text), "+", "%20") }
	var folders string
	for _, column := range t.Metadata.PartitionColumns {
		value := escape(f.Partition[column])
		switch value {
		case "":
			value = nullFolder
		case nullFolder:
			value = "%5F" + nullFolder[1:]
		}
		folders += escape(column) + "=" + value + "/"
	}
	return folders + f.Name
}

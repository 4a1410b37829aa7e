package catalog

import (
	"strings"
	"time"
)

// uploaded starts the path of a Source that was sent from someone's machine.
const uploaded = "upload "

// UploadSource is the Source for a file that was uploaded into a table.
func UploadSource(table, file string, at time.Time) Source {
	return Source{Table: table, Path: uploaded + at.UTC().Format(time.RFC3339) + " " + file}
}

// Upload returns the name and upload time of an uploaded file. ok is false if the source is not an upload.
func (s Source) Upload() (file, when string, ok bool) {
	rest, ok := strings.CutPrefix(s.Path, uploaded)
	when, file, _ = strings.Cut(rest, " ")
	return file, when, ok
}

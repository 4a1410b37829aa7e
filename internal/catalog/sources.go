package catalog

import (
	"context"
	"strings"
	"time"

	"github.com/govd/govd/internal/metastore"
)

// Source is a path outside every table that some of a table's rows were read from.
type Source struct{ Table, Path string }

// AddSource records a source, so that an erasure can report the files that it cannot reach.
func AddSource(ctx context.Context, tx *metastore.Tx, s Source) error {
	_, err := insertOnce(ctx, tx, s.Table, "sources", s.Table, s.Path)
	return err
}

// ForgetSource removes the record of a source.
func ForgetSource(ctx context.Context, tx *metastore.Tx, s Source) error {
	return change(ctx, tx, s.Table, "DELETE FROM sources WHERE target = ? AND path = ?", s.Table, s.Path)
}

// Sources lists every source.
func Sources(ctx context.Context, q metastore.Querier) ([]Source, error) {
	return metastore.Select(ctx, q, func(s *Source) []any { return []any{&s.Table, &s.Path} },
		"SELECT target, path FROM sources ORDER BY path")
}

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

package spark

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"github.com/govd/govd/internal/storage"
)

// TextJob is a query over the text of one Parquet file.
type TextJob struct {
	// Location is the folder of the file, on this machine or in a bucket.
	Location string
	File     storage.Info
	Rows     int64
	// Columns has the stored names that lead to each string or binary column.
	Columns [][]string
	// Query wraps a query that gives those columns' values as strings, in the one column "value".
	Query func(values string) string
	// Check is a query of one row. The job fails unless its column "ok" is true.
	Check string
}

// Threshold is Config.Above.
func (e *Engine) Threshold() int64 { return e.config.Above }

// Reaches reports whether the workers can read the files in a folder without govd copying them.
func (e *Engine) Reaches(location string) bool {
	return !storage.IsURL(location) || e.config.Scheme != ""
}

// RunText runs a job, and returns the Parquet files that hold its rows. remove deletes them.
func (e *Engine) RunText(ctx context.Context, t TextJob) (paths []string, remove func(), err error) {
	j, err := e.newJob(ctx)
	if err != nil {
		return nil, nil, err
	}
	if paths, err = j.runText(t); err != nil {
		j.remove()
		return nil, nil, err
	}
	e.Jobs.Add(1)
	return paths, j.remove, nil
}

// inPattern matches what Hadoop would take for part of a glob pattern.
var inPattern = regexp.MustCompile(`[\\*?\[\]{}]`)

func (j *job) runText(t TextJob) ([]string, error) {
	session, err := j.client.begin(j.ctx)
	if err != nil {
		return nil, err
	}
	path, folder := t.Location+"/"+t.File.Name, j.newFolder()
	from := files(folder)
	if storage.IsURL(path) {
		_, object, _ := strings.Cut(path, "://")
		from = "parquet." + identifier(j.config.Scheme+"://"+inPattern.ReplaceAllString(object, `\$0`))
	} else if err := j.share(path, folder, 0); err != nil {
		return nil, err
	}
	j.expected = []string{t.Check,
		fmt.Sprintf("SELECT count(*) = %d AND count_if(_metadata.file_size <> %d) = 0 AS ok FROM %s", t.Rows, t.File.Size, from)}
	columns := make([]string, len(t.Columns))
	for i, names := range t.Columns {
		column := "stored"
		for _, name := range names {
			column += "." + identifier(name)
		}
		// By way of BINARY, no length or collation that the writer declared has any effect.
		columns[i] = "CAST(CAST(" + column + " AS BINARY) AS STRING)"
	}
	return j.write(session, t.Query("SELECT explode(array("+strings.Join(columns, ", ")+")) AS value FROM "+from+" AS stored"))
}

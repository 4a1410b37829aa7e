package spark

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/parquet-go/parquet-go"

	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/testenv"
)

// The test cluster has no S3 connector, so Hadoop's mount table gives it a local folder under a bucket's name.
func TestWorkersReadABucketThemselvesAndOnlyTheFileThatWasListed(t *testing.T) {
	ctx, dir, shared := t.Context(), t.TempDir(), t.TempDir()
	must := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	e, err := Open(Config{URL: testenv.Spark(t), Folder: shared, Scheme: "s3a"}, nil)
	must(err)
	defer e.Close()
	session, err := e.client.begin(ctx)
	must(err)
	must(e.client.execute(ctx, session, "SET fs.s3a.impl=org.apache.hadoop.fs.viewfs.ViewFileSystemOverloadScheme"))
	must(e.client.execute(ctx, session, "SET fs.s3a.impl.disable.cache=true"))
	must(e.client.execute(ctx, session, "SET `fs.viewfs.mounttable.lake.link./t`=file://"+dir))

	type row struct {
		Value string `parquet:"value"`
	}
	const name = "day=[1] {a,b}*/part-0.parquet"
	must(os.Mkdir(filepath.Join(dir, filepath.Dir(name)), 0o750))
	must(parquet.WriteFile(filepath.Join(dir, name), []row{{"kept"}}))
	file, err := storage.Folder(dir).Stat(ctx, name)
	must(err)
	job := TextJob{Location: "s3://lake/t", File: file, Rows: 1, Columns: [][]string{{"value"}},
		Query: func(values string) string { return values }, Check: "SELECT true AS ok"}
	paths, remove, err := e.RunText(ctx, job)
	must(err)
	if rows, err := parquet.ReadFile[row](paths[0]); err != nil || len(rows) != 1 || rows[0].Value != "kept" {
		t.Errorf("got %v, %v", rows, err)
	}
	remove()

	for what, change := range map[string]func(*TextJob){
		"size": func(j *TextJob) { j.File.Size++ }, "rows": func(j *TextJob) { j.Rows++ },
		"check": func(j *TextJob) { j.Check = "SELECT false AS ok" }, "column": func(j *TextJob) { j.Columns = [][]string{{"VALUE"}} },
	} {
		other := job
		change(&other)
		if _, _, err := e.RunText(ctx, other); err == nil {
			t.Errorf("a job with the wrong %s ran", what)
		}
	}
	if left, _ := os.ReadDir(shared); len(left) > 0 {
		t.Errorf("%d jobs left their folders", len(left))
	}
}

package spark

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"

	"github.com/govd/govd/internal/engine"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/plan"
)

// job is one run of a plan on Spark, with its own subfolder of the shared folder.
type job struct {
	*Engine
	ctx      context.Context
	dir      string
	serial   int
	releases []func()
	// expected has a query for each folder of inputs, which is true if Spark sees all its rows.
	expected []string
}

func (e *Engine) newJob(ctx context.Context) (*job, error) {
	j := &job{Engine: e, ctx: ctx, dir: filepath.Join(e.config.Folder, "job-"+rand.Text())}
	// Workers run as other users of the folder's group.
	return j, unwritable(errors.Join(os.MkdirAll(j.dir, 0o750), os.Chmod(j.dir, 0o770|os.ModeSetgid)))
}

func unwritable(err error) error {
	if err == nil {
		return nil
	}
	return fault.New(fault.Unavailable, "cannot write to the folder shared with Spark: %s", personal.Of(err.Error()))
}

func (j *job) remove() { _ = os.RemoveAll(j.dir) }

func (j *job) newFolder() string {
	j.serial++
	return filepath.Join(j.dir, fmt.Sprint("in", j.serial))
}

// run has Spark compute a query, and returns a scan of its rows.
func (j *job) run(shared []*plan.Shared, q *plan.Query) (plan.Node, error) {
	defer func() {
		for _, release := range j.releases {
			release()
		}
	}()
	session, err := j.client.begin(j.ctx)
	if err != nil {
		return nil, err
	}
	r := newRenderer(j)
	sql := r.statement(shared, q)
	if r.err != nil {
		return nil, r.err
	} else if r.refusal != "" {
		return nil, &objection{r.refusal}
	}
	paths, err := j.write(session, sql)
	if err != nil {
		return nil, err
	}
	scan := &plan.Scan{Source: paths, Columns: q.Columns}
	for i := range q.Columns {
		scan.Ordinals = append(scan.Ordinals, i)
	}
	return scan, nil
}

// write checks what is expected of the inputs, and has Spark leave a query's rows in the job's folder.
func (j *job) write(session, sql string) (paths output, err error) {
	if len(j.expected) > 0 {
		if err := j.client.execute(j.ctx, session,
			"SELECT assert_true(bool_and(ok)) FROM ("+strings.Join(j.expected, " UNION ALL ")+")"); err != nil {
			return nil, err
		}
	}
	out := filepath.Join(j.dir, "out")
	if err := j.client.execute(j.ctx, session, "INSERT OVERWRITE DIRECTORY "+quote("file:"+out)+" USING parquet "+sql); err != nil {
		return nil, err
	}
	entries, err := os.ReadDir(out)
	if _, unfinished := os.Stat(filepath.Join(out, "_SUCCESS")); err != nil || unfinished != nil {
		return nil, fault.New(fault.Unavailable, "Spark's rows are not in engine.spark_folder, "+
			"which must be one folder for govd and every worker")
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), "part-") {
			paths = append(paths, filepath.Join(out, entry.Name()))
		}
	}
	return paths, nil
}

// output is a plan.Source of files whose columns are named by outputName.
type output []string

func outputName(i int) string { return fmt.Sprint("o", i) }

func (o output) Files(_ context.Context, request plan.Request) (*plan.FileSet, error) {
	set := &plan.FileSet{}
	for _, path := range o {
		set.Files = append(set.Files, plan.File{Path: path})
	}
	for _, i := range request.Columns {
		set.Columns = append(set.Columns, plan.FileColumn{Stored: &plan.Stored{Name: outputName(i)}})
	}
	return set, nil
}

// share links or copies a file into one of the job's folders, named by its number. Under their own names,
// Spark would silently skip some files and treat others as glob patterns.
func (j *job) share(path, folder string, number int) error {
	to := filepath.Join(folder, fmt.Sprint(number, ".parquet"))
	err := os.MkdirAll(folder, 0o750)
	switch {
	case err != nil:
	case !strings.HasPrefix(path, j.config.Private+"/"):
		err = os.Symlink(path, to)
	default:
		err = copyFile(path, to)
	}
	return unwritable(err)
}

func copyFile(from, to string) error {
	source, err := os.Open(from)
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o640)
	if err != nil {
		return err
	}
	_, err = io.Copy(target, source)
	return errors.Join(err, target.Close())
}

// store writes rows that were made in Go to Parquet, and returns their folder. As literals in the SQL, they
// would reach Spark's logs.
func (j *job) store(n *plan.Rows) (string, error) {
	out := engine.Output{Dir: j.newFolder(), FileSize: 1 << 30, Codec: "snappy"}
	for i := range n.Columns {
		out.Columns = append(out.Columns, plan.Stored{Name: outputName(i)})
	}
	_, err := j.embedded.Write(j.ctx, &plan.Query{Root: n, Columns: n.Columns}, out)
	j.expect(out.Dir, int64(len(n.Values)))
	return out.Dir, err
}

func (j *job) expect(folder string, rows int64) {
	j.expected = append(j.expected, fmt.Sprintf("SELECT count(*) = %d AS ok FROM %s", rows, files(folder)))
}

func files(folder string) string { return "parquet." + identifier("file:"+folder) }

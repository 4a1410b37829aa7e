// Package spark hands the heavy part of a plan to Spark, through Spark Connect.
//
// Spark gets SQL that govd rendered, over links to the files that govd picked,
// and leaves its rows as Parquet in a folder that both can reach. The embedded
// engine does the rest: the last ordering, the results' types, and tables' files.
// A plan that Spark cannot be trusted with, or that is small, stays embedded.
package spark

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"slices"
	"sync/atomic"

	"github.com/govd/govd/internal/engine"
	"github.com/govd/govd/internal/sql/plan"
)

// Config says where Spark is, and when to use it.
type Config struct {
	// URL is sc://HOST:PORT, and may go on with /;use_ssl=true;token=…
	URL string
	// Folder is this process's own, and has the same path on every worker.
	Folder string
	// Private is the local folder whose files workers cannot be expected to reach.
	Private string
	// Above is the number of bytes that a plan must scan to be sent to Spark.
	Above int64
	// Scheme, if set, is the one under which the workers read govd's buckets themselves, such as s3a.
	Scheme string
}

// Engine is an engine.Writer.
type Engine struct {
	// Jobs counts the plans and text jobs that Spark has run, and Redone the plans that it failed
	// on and the embedded engine then ran.
	Jobs, Redone atomic.Int64

	config   Config
	embedded engine.Writer
	client   *client
}

// Open returns an Engine. It does not connect to Spark until a plan needs it.
func Open(config Config, embedded engine.Writer) (*Engine, error) {
	c, err := dial(config.URL)
	return &Engine{config: config, embedded: embedded, client: c}, err
}

// Close ends the session, and removes the folder.
func (e *Engine) Close() error { return errors.Join(e.client.close(), os.RemoveAll(e.config.Folder)) }

// Choice implements engine.Chooser.
func (e *Engine) Choice(q *plan.Query) string {
	if _, why := e.choose(q); why != "" {
		return "embedded, since " + why
	}
	return "Spark"
}

// choose gives the prepared plan, or why it stays embedded.
func (e *Engine) choose(q *plan.Query) (*plan.Prepared, string) {
	p := plan.Prepare(q)
	if p.Fenced {
		// Spark's optimizer has no barrier that keeps a reader's expressions off hidden rows.
		return nil, "it reads through a row filter, a mask or a view that withholds something"
	}
	r := newRenderer(nil)
	heavy, _ := split(p.Query)
	switch r.statement(p.Shared, heavy); {
	case r.refusal != "":
		return nil, "it uses " + r.refusal
	case r.bytes == 0 || r.bytes < e.config.Above:
		return nil, "it scans too little"
	}
	return p, ""
}

// split divides a query into the part that Spark computes, and a function that applies the rest of the query
// to Spark's rows.
func split(q *plan.Query) (heavy *plan.Query, rest func(plan.Node) *plan.Query) {
	var peel func(n plan.Node) (plan.Node, func(plan.Node) plan.Node)
	peel = func(n plan.Node) (plan.Node, func(plan.Node) plan.Node) {
		switch n := n.(type) {
		case *plan.Project:
			if below, wrap := peel(n.Input); wrap != nil &&
				!slices.ContainsFunc(n.Items, func(i plan.Item) bool { return plan.Has[*plan.Subquery](i.Expr) }) {
				return below, func(rows plan.Node) plan.Node { return &plan.Project{Input: wrap(rows), Items: n.Items} }
			}
		case *plan.Sort:
			return n.Input, func(rows plan.Node) plan.Node { return &plan.Sort{Input: rows, Keys: n.Keys} }
		case *plan.Limit:
			if sorted, ok := n.Input.(*plan.Sort); ok {
				return n, func(rows plan.Node) plan.Node { return &plan.Sort{Input: rows, Keys: sorted.Keys} }
			}
		}
		return n, nil
	}
	below, wrap := peel(q.Root)
	if wrap == nil {
		return q, func(rows plan.Node) *plan.Query { return &plan.Query{Root: rows, Columns: q.Columns} }
	}
	return &plan.Query{Root: below, Columns: below.Outputs()}, func(rows plan.Node) *plan.Query {
		return &plan.Query{Root: wrap(rows), Columns: q.Columns}
	}
}

// offload gives the plan that is left for the embedded engine. done removes Spark's rows.
func (e *Engine) offload(ctx context.Context, q *plan.Query) (left *plan.Query, done func(), err error) {
	p, why := e.choose(q)
	if why != "" {
		return q, func() {}, nil
	}
	j, err := e.newJob(ctx)
	if err != nil {
		return nil, nil, err
	}
	heavy, rest := split(p.Query)
	rows, err := j.run(p.Shared, heavy)
	if err == nil {
		e.Jobs.Add(1)
		return rest(rows), j.remove, nil
	}
	j.remove()
	// If Spark rejects a value or the plan, rerun on the embedded engine, so that users get the same errors
	// from both.
	if verdict := (*objection)(nil); errors.As(err, &verdict) {
		e.Redone.Add(1)
		slog.InfoContext(ctx, "the embedded engine takes over a plan from Spark", "cause", verdict.class)
		return q, func() {}, nil
	}
	return nil, nil, err
}

// Query implements engine.Engine.
func (e *Engine) Query(ctx context.Context, q *plan.Query) (engine.Rows, error) {
	q, done, err := e.offload(ctx, q)
	if err != nil {
		return nil, err
	}
	result, err := e.embedded.Query(ctx, q)
	if err != nil {
		done()
		return nil, err
	}
	return rows{result, done}, nil
}

type rows struct {
	engine.Rows
	done func()
}

func (r rows) Close() error {
	defer r.done()
	return r.Rows.Close()
}

// Write implements engine.Writer.
func (e *Engine) Write(ctx context.Context, q *plan.Query, out engine.Output) ([]engine.Written, error) {
	q, done, err := e.offload(ctx, q)
	if err != nil {
		return nil, err
	}
	defer done()
	return e.embedded.Write(ctx, q, out)
}

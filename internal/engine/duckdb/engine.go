// Package duckdb runs plans on DuckDB, in this process. It uses DuckDB's C API
// directly, since database/sql would hold each whole result in memory.
package duckdb

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"sync"
	"sync/atomic"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"github.com/govd/govd/internal/engine"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/plan"
	"github.com/govd/govd/internal/sql/types"
)

// Config sets an Engine's limits.
type Config struct {
	// MemoryLimit is in bytes, for all statements together. Zero is 2 GiB. The values
	// that they are working on may take half as much again, and at least 256 MiB.
	MemoryLimit int64
	// Threads is zero for one on each core.
	Threads int
	// SpillDir takes what does not fit in memory, unencrypted, so it must be
	// private to this process. If empty, such a statement fails instead.
	SpillDir string
	// SpillLimit is in bytes. Zero is 32 times MemoryLimit. Nothing spills into the disk's reserve.
	SpillLimit int64
	// Directories, if any, are the only ones besides SpillDir that DuckDB may
	// touch. They cannot be changed once the engine is open.
	Directories []string
}

// Engine is an engine.Engine.
type Engine struct {
	db           duckdb.Database
	removeBudget func()
	spill        spillLimit
	// statements counts the statements that have started and are not yet freed.
	statements atomic.Int64

	mu      sync.Mutex
	closing context.Context
	close   context.CancelFunc
	running sync.WaitGroup
}

var _ engine.Engine = (*Engine)(nil)

// Open starts an engine that loads no extension, keeps nothing of a file
// between statements, and whose settings are locked, but for the size of its spills.
func Open(config Config) (*Engine, error) {
	memory := cmp.Or(config.MemoryLimit, 2<<30)
	mostSpill := cmp.Or(config.SpillLimit, 32*memory)
	settings := map[string]string{
		"autoinstall_known_extensions": "false", "autoload_known_extensions": "false",
		"allow_community_extensions": "false", "allow_persistent_secrets": "false",
		"enable_external_file_cache": "false",
		// Keeping the order of unsorted rows would make every fence single-threaded.
		"preserve_insertion_order": "false",
		"memory_limit":             fmt.Sprintf("%dB", memory),
		"max_temp_directory_size":  fmt.Sprintf("%dB", mostSpill),
		"temp_directory":           config.SpillDir,
	}
	if config.Threads > 0 {
		settings["threads"] = strconv.Itoa(config.Threads)
	}
	var options duckdb.Config
	if duckdb.CreateConfig(&options) != duckdb.StateSuccess {
		return nil, fault.New(fault.Internal, "the engine cannot be configured")
	}
	defer duckdb.DestroyConfig(&options)
	for name, value := range settings {
		if duckdb.SetConfig(options, name, value) != duckdb.StateSuccess {
			return nil, fault.New(fault.Invalid, "the engine refused %q for %s", value, name)
		}
	}
	defer exempt()()
	e := &Engine{spill: spillLimit{dir: config.SpillDir, most: mostSpill, now: mostSpill}}
	var message string
	if duckdb.OpenExt(":memory:", &e.db, options, &message) != duckdb.StateSuccess {
		return nil, fault.New(fault.Internal, "the engine did not start: %s", message)
	}
	if err := e.setUp(config.Directories); err != nil {
		duckdb.Close(&e.db)
		return nil, err
	}
	var err error
	if e.removeBudget, err = addBudget(e.db, memory); err != nil {
		duckdb.Close(&e.db)
		return nil, err
	}
	if e.closing, e.close = context.WithCancel(context.Background()); config.SpillDir != "" {
		e.running.Go(e.limitSpills)
	}
	return e, nil
}

func (e *Engine) setUp(directories []string) error {
	var conn duckdb.Connection
	if duckdb.Connect(e.db, &conn) != duckdb.StateSuccess {
		return fault.New(fault.Internal, "the engine refused a connection")
	}
	defer duckdb.Disconnect(&conn)
	if err := registerCallbacks(conn); err != nil {
		return err
	}
	if err := registerQuotient(conn); err != nil {
		return err
	}
	sql := "SET GLOBAL TimeZone = 'UTC'; SET GLOBAL Calendar = 'gregorian'; " +
		"SET GLOBAL parquet_metadata_cache = false; SET GLOBAL max_expression_depth = 4000;"
	if len(directories) > 0 {
		list := make([]any, len(directories))
		for i, dir := range directories {
			list[i] = dir
		}
		sql += "SET allowed_directories = " + literal(list, types.ArrayOf(types.String)) + "; SET enable_external_access = false;"
	}
	return execute(conn, sql+"SET allowed_configs = ['max_temp_directory_size']; SET lock_configuration = true")
}

// execute changes settings.
func execute(conn duckdb.Connection, sql string) error {
	var result duckdb.Result
	defer duckdb.DestroyResult(&result)
	if duckdb.Query(conn, sql, &result) != duckdb.StateSuccess {
		return fault.New(fault.Internal, "the engine refused its settings: %s", personal.Of(duckdb.ResultError(&result)))
	}
	return nil
}

// Close cancels the statements that are running, and waits for them to stop.
func (e *Engine) Close() error {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.closing.Err() == nil {
		e.close()
		e.running.Wait()
		defer exempt()()
		e.removeBudget()
		duckdb.Close(&e.db)
	}
	return nil
}

// Query implements engine.Engine.
func (e *Engine) Query(ctx context.Context, q *plan.Query) (rows engine.Rows, err error) {
	err = e.retryCrowdedOut(ctx, func() error {
		rows, err = e.run(ctx, q, nil, q.Fields())
		return err
	})
	return rows, err
}

// run renders q, lets wrap (if set) build a statement around its SELECT, and
// starts that. The statement's columns must have the types typeSQL gives for fields.
func (e *Engine) run(ctx context.Context, q *plan.Query, wrap func(r *renderer, sql string) (string, error),
	fields []types.Field) (engine.Rows, error) {
	prepared := plan.Prepare(q)
	r := newRenderer(ctx)
	sql := r.statement(prepared)
	if wrap != nil && r.err == nil {
		var err error
		sql, err = wrap(r, sql)
		r.fail(err)
	}
	e.mu.Lock()
	if e.closing.Err() != nil {
		r.fail(fault.New(fault.Unavailable, "the engine is shutting down"))
	}
	if r.fail(interruption(ctx)); r.err == nil {
		e.running.Add(1)
	}
	e.mu.Unlock()
	if r.err != nil {
		r.release()
		return nil, fault.From(r.err)
	}
	return e.start(&rows{renderer: r, fields: fields, fenced: prepared.Fenced, few: wrap != nil || fewRows(prepared.Root)}, sql)
}

// fewRows reports whether a result is sure to fit in one of DuckDB's chunks.
func fewRows(n plan.Node) bool {
	switch n := n.(type) {
	case *plan.Project:
		return fewRows(n.Input)
	case *plan.Sort:
		return fewRows(n.Input)
	case *plan.Limit:
		return n.Count >= 0 && n.Count <= int64(duckdb.VectorSize()) || fewRows(n.Input)
	case *plan.Aggregate:
		return len(n.Keys) == 0
	}
	return false
}

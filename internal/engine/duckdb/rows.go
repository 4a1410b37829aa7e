package duckdb

import (
	"context"
	"errors"
	"strings"
	"sync"
	"time"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"github.com/govd/govd/internal/engine"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/types"
)

const (
	// portionBytes is about how much of a chunk is copied into Go at a time.
	portionBytes = 512 << 10
	// resultCopies counts a row itself, its encoding, and the buffer that sends that.
	resultCopies = 4
	// heavySQL is the length of a statement that takes DuckDB some hundred megabytes to plan.
	heavySQL = 512 << 10
)

// rows is a running statement with a connection of its own. The rows at hand are
// already copied into Go, so DuckDB's side can be freed at any moment.
type rows struct {
	renderer *renderer
	fields   []types.Field
	fenced   bool
	// few says that the result need not stream.
	few bool

	ctx    context.Context
	cancel context.CancelCauseFunc
	freed  chan struct{}

	mu        sync.Mutex // held during each call that uses what follows
	conn      duckdb.Connection
	statement duckdb.PreparedStatement
	result    duckdb.Result
	// chunks have been fetched from DuckDB. copied counts the rows of the first chunk that are already copied
	// into Go.
	chunks []duckdb.DataChunk
	copied int
	// ended says that DuckDB has no more chunks. failure is the error, if the result is incomplete.
	ended   bool
	failure error
	meter   meter
	// heavy is set for a statement that is known to have taken much memory.
	heavy bool

	cells []any // row after row
	left  int
	row   []any
	done  bool
	err   error
}

func (e *Engine) start(r *rows, sql string) (engine.Rows, error) {
	r.meter.copies, r.heavy = resultCopies, len(sql) > heavySQL && !engine.IsOwnWork(r.renderer.ctx)
	endExemption := exempt()
	state := duckdb.Connect(e.db, &r.conn)
	if endExemption(); state != duckdb.StateSuccess {
		r.renderer.release()
		e.running.Done()
		return nil, fault.New(fault.Unavailable, "the engine refused a connection")
	}
	r.ctx, r.cancel = context.WithCancelCause(r.renderer.ctx)
	r.freed = make(chan struct{})
	e.statements.Add(1)
	detach := context.AfterFunc(e.closing, func() { r.cancel(nil) })
	r.mu.Lock()
	context.AfterFunc(r.ctx, func() {
		detach()
		r.free()
		e.statements.Add(-1)
		e.running.Done()
	})
	done := budgetHolders.compute(r)
	// A prepared statement is planned twice, but only it streams, and only it refuses a second statement.
	if r.few && !strings.Contains(sql, ";") {
		if duckdb.Query(r.conn, sql, &r.result) != duckdb.StateSuccess {
			r.err = r.explain(duckdb.ResultError(&r.result))
		}
	} else if duckdb.Prepare(r.conn, sql, &r.statement) != duckdb.StateSuccess {
		r.err = r.explain(duckdb.PrepareError(r.statement))
	} else if duckdb.ExecutePreparedStreaming(r.statement, &r.result) != duckdb.StateSuccess { //nolint:staticcheck // the only call that streams
		r.err = r.explain(duckdb.ResultError(&r.result))
	}
	done()
	r.mu.Unlock()
	// Fetch the first chunk now, so that most failures come before any row. Fetch the second too, so that a
	// short result is complete and need not wait for the Pacer.
	if r.err == nil {
		r.fetch()
		r.fetch()
		r.advance()
	}
	if r.err != nil {
		_ = r.Close()
		return nil, r.err
	}
	return r, nil
}

// free stops the statement and gives up its memory and files. It runs once ctx ends.
func (r *rows) free() {
	// DuckDB forgets an interrupt that comes between two calls, so it is repeated.
	for duckdb.Interrupt(r.conn); !r.mu.TryLock(); duckdb.Interrupt(r.conn) {
		time.Sleep(2 * time.Millisecond)
	}
	defer r.mu.Unlock()
	defer exempt()()
	for i := range r.chunks {
		duckdb.DestroyDataChunk(&r.chunks[i])
	}
	r.chunks = nil
	r.meter.release()
	duckdb.DestroyResult(&r.result)
	duckdb.DestroyPrepare(&r.statement)
	duckdb.Disconnect(&r.conn)
	budgetHolders.forget(r)
	if r.renderer.release(); r.heavy {
		returnMemory()
	}
	close(r.freed)
}

// fetch has DuckDB compute one more chunk.
func (r *rows) fetch() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.ended || r.ctx.Err() != nil {
		return
	}
	defer budgetHolders.compute(r)()
	if chunk := duckdb.FetchChunk(r.result); chunk.Ptr != nil {
		r.chunks = append(r.chunks, chunk)
		return
	}
	defer exempt()()
	if message := duckdb.ResultError(&r.result); message != "" {
		r.failure = r.explain(message)
	}
	r.ended = true
}

// advance copies some more rows into Go, or finds the end of the result.
func (r *rows) advance() {
	r.mu.Lock()
	needsWork := len(r.chunks) == 0 && !r.ended
	r.mu.Unlock()
	if needsWork {
		engine.Paced(r.ctx, r.fetch)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	switch {
	case r.ctx.Err() != nil:
		r.done, r.err = true, interruption(r.ctx)
	case len(r.chunks) == 0:
		r.done, r.err = true, r.failure
	default:
		r.copyPortion()
	}
}

func (r *rows) copyPortion() {
	defer exempt()()
	defer func() {
		if cause := recover(); cause == any(errOutOfMemory) {
			r.left, r.cells, r.done, r.err, r.heavy = 0, nil, true, errOutOfMemory, true
		} else if cause != nil {
			panic(cause)
		}
	}()
	r.meter.release()
	chunk := r.chunks[0]
	size, readers := int(duckdb.DataChunkGetSize(chunk)), make([]func(int) any, len(r.fields))
	for n, f := range r.fields {
		read := r.meter.reader(duckdb.DataChunkGetVector(chunk, duckdb.IdxT(n)), f.Type)
		if readers[n] = read; f.Type.Contains(types.KindVariant) {
			readers[n] = func(i int) any { return types.Untagged(read(i), f.Type) }
		}
	}
	rowBytes := max(len(readers), 1) * types.ElementBytes
	r.cells = make([]any, 0, len(readers)*min(size-r.copied, portionBytes/rowBytes+1))
	for ; r.copied < size && r.meter.bytes < portionBytes; r.copied, r.left = r.copied+1, r.left+1 {
		r.meter.add(rowBytes)
		for _, read := range readers {
			r.cells = append(r.cells, read(r.copied))
		}
	}
	if r.copied == size {
		duckdb.DestroyDataChunk(&chunk)
		r.chunks, r.copied = r.chunks[1:], 0
	}
}

func (r *rows) Columns() []types.Field { return r.fields }

func (r *rows) Next() bool {
	for r.left == 0 && !r.done {
		if r.advance(); errors.Is(r.err, errOutOfMemory) {
			// Rows have already been returned, so the statement cannot be retried here. Make room so that the
			// caller's own retry can succeed.
			_ = r.Close()
			budgetHolders.makeRoom(r.renderer.ctx)
		}
	}
	if r.left == 0 {
		return false
	}
	width := len(r.fields)
	r.row, r.cells, r.left = r.cells[:width:width], r.cells[width:], r.left-1
	return true
}

func (r *rows) Row() []any { return r.row }

func (r *rows) Err() error { return r.err }

func (r *rows) Close() error {
	r.cancel(nil)
	<-r.freed
	r.left, r.done = 0, true
	return nil
}

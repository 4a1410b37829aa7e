package duck

import (
	"context"
	"strings"
	"sync"
	"time"

	duckdb "github.com/duckdb/duckdb-go-bindings"

	"github.com/govd/govd/internal/engine"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/types"
)

// rows is a running statement with a connection of its own. It holds one chunk
// at a time, already copied into Go, so DuckDB's side can be freed at any moment.
type rows struct {
	renderer *renderer
	fields   []types.Field
	fenced   bool
	// few says that the result need not stream.
	few bool

	ctx    context.Context
	cancel context.CancelFunc
	freed  chan struct{}

	mu        sync.Mutex // held during each call that uses what follows
	conn      duckdb.Connection
	statement duckdb.PreparedStatement
	result    duckdb.Result

	chunk []any // row after row
	left  int
	row   []any
	done  bool
	err   error
}

func (e *Engine) start(r *rows, sql string) (engine.Rows, error) {
	if duckdb.Connect(e.db, &r.conn) != duckdb.StateSuccess {
		r.renderer.release()
		e.running.Done()
		return nil, fault.New(fault.Unavailable, "the engine refused a connection")
	}
	r.ctx, r.cancel = context.WithCancel(r.renderer.ctx)
	r.freed = make(chan struct{})
	detach := context.AfterFunc(e.closing, r.cancel)
	r.mu.Lock()
	context.AfterFunc(r.ctx, func() {
		detach()
		r.free()
		e.running.Done()
	})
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
	r.mu.Unlock()
	// The first chunk is fetched now, so that most failures come before any row.
	if r.err == nil {
		r.fetch()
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
	duckdb.DestroyResult(&r.result)
	duckdb.DestroyPrepare(&r.statement)
	duckdb.Disconnect(&r.conn)
	r.renderer.release()
	close(r.freed)
}

func (r *rows) fetch() {
	r.mu.Lock()
	defer r.mu.Unlock()
	if err := r.ctx.Err(); err != nil {
		r.done, r.err = true, fault.From(err)
		return
	}
	chunk := duckdb.FetchChunk(r.result)
	if chunk.Ptr == nil {
		if message := duckdb.ResultError(&r.result); message != "" {
			r.err = r.explain(message)
		} else if err := r.ctx.Err(); err != nil {
			r.err = fault.From(err)
		}
		r.done = true
		return
	}
	defer duckdb.DestroyDataChunk(&chunk)
	r.left = int(duckdb.DataChunkGetSize(chunk))
	width := len(r.fields)
	r.chunk = make([]any, r.left*width)
	for n, f := range r.fields {
		read := reader(duckdb.DataChunkGetVector(chunk, duckdb.IdxT(n)), f.Type)
		hasVariant := f.Type.Contains(types.KindVariant)
		for i := range r.left {
			if r.chunk[i*width+n] = read(i); hasVariant {
				r.chunk[i*width+n] = types.Untagged(r.chunk[i*width+n], f.Type)
			}
		}
	}
}

func (r *rows) Columns() []types.Field { return r.fields }

func (r *rows) Next() bool {
	for r.left == 0 && !r.done {
		engine.Paced(r.ctx, r.fetch)
	}
	if r.left == 0 {
		return false
	}
	width := len(r.fields)
	r.row, r.chunk, r.left = r.chunk[:width:width], r.chunk[width:], r.left-1
	return true
}

func (r *rows) Row() []any { return r.row }

func (r *rows) Err() error { return r.err }

func (r *rows) Close() error {
	r.cancel()
	<-r.freed
	r.left, r.done = 0, true
	return nil
}

package server

import (
	"context"
	"runtime/debug"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
)

// Cursor is a statement whose result is fetched in parts. Between parts the statement is paused. It fails if it stays
// paused for the transfer timeout, because an erasure waits for every older statement to end. Each part is sent only
// if the statement is still allowed. Fetch is not safe for concurrent use.
type Cursor struct {
	door   *Door
	visit  Visit
	ctx    context.Context
	cancel context.CancelFunc

	started bool
	demands chan demand
	paused  chan struct{}
	ended   chan struct{}
	err     error

	// The statement's goroutine owns these.
	demand
	columns []types.Field
	permit  *gate.Permit
	// allowed ends when the gate stops the statement.
	allowed context.Context
}

type demand struct {
	out statements.Output
	// left is how many rows are still wanted. A negative number means all of them.
	left int64
}

// Open makes a cursor that lasts until ctx ends or it is closed. The statement starts with the first Fetch.
func (d *Door) Open(ctx context.Context, v Visit) *Cursor {
	c := &Cursor{door: d, visit: v, demands: make(chan demand), paused: make(chan struct{}), ended: make(chan struct{})}
	c.ctx, c.cancel = context.WithCancel(ctx)
	c.visit.Started = func(ctx context.Context, p *gate.Permit) { c.allowed, c.permit = ctx, p }
	return c
}

// Fetch writes to out the columns, if there is a result, and up to limit rows (all rows if limit is zero). It reports
// whether more rows follow. If ctx ends, the statement ends too.
func (c *Cursor) Fetch(ctx context.Context, out statements.Output, limit int64) (more bool, err error) {
	defer context.AfterFunc(ctx, c.cancel)()
	wanted := demand{out, limit}
	if limit == 0 {
		wanted.left = -1
	}
	if !c.started {
		c.started, c.demand = true, wanted
		go c.run()
	} else {
		select {
		case c.demands <- wanted:
		case <-c.ended:
		}
	}
	select {
	case <-c.paused:
		return true, nil
	case <-c.ended:
		return false, c.err
	}
}

// Ended is closed once a statement that has started is over and its audit event is recorded.
func (c *Cursor) Ended() <-chan struct{} { return c.ended }

// Err is the outcome of a statement that has ended.
func (c *Cursor) Err() error { return c.err }

// Close ends the statement, and returns once its audit event is recorded.
func (c *Cursor) Close() {
	if c.cancel(); c.started {
		<-c.ended
	}
}

func (c *Cursor) run() {
	defer close(c.ended)
	defer c.cancel()
	defer func() {
		// The panic's value could contain personal data, so it is not logged.
		if recover() != nil {
			c.door.Log.Error("a request panicked", "request_id", c.visit.Caller.RequestID, "stack", string(debug.Stack()))
			c.err = fault.New(fault.Internal, "internal error; the server's log has the details under request %s", c.visit.Caller.RequestID)
			c.door.Refuse(c.ctx, c.visit.Front, "panic", fault.Internal.HTTPStatus(), c.visit.Caller)
		}
	}()
	c.err = c.door.Execute(c.ctx, c.visit, (*feed)(c))
}

// feed is the statements.Output side of a Cursor: the statement writes its rows to it.
type feed Cursor

func (f *feed) Columns(columns []types.Field) error {
	f.columns = columns
	return f.out.Columns(columns)
}

func (f *feed) Row(values []any) error {
	if f.left == 0 {
		f.paused <- struct{}{}
		select {
		case f.demand = <-f.demands:
		case <-f.allowed.Done():
			return fault.New(fault.Cancelled, "the result was closed before its last row")
		case <-time.After(f.door.limits.TransferTimeout):
			return fault.New(fault.Cancelled, "nobody asked for more of the result within %v", f.door.limits.TransferTimeout)
		}
		if err := f.permit.CheckAfterPause(f.allowed); err != nil {
			return err
		}
		if err := f.out.Columns(f.columns); err != nil {
			return err
		}
	}
	f.left--
	return f.out.Row(values)
}

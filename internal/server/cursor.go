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
	core      *Core
	statement Statement
	ctx       context.Context
	cancel    context.CancelFunc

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
func (c *Core) Open(ctx context.Context, s Statement) *Cursor {
	cursor := &Cursor{core: c, statement: s, demands: make(chan demand), paused: make(chan struct{}), ended: make(chan struct{})}
	cursor.ctx, cursor.cancel = context.WithCancel(ctx)
	cursor.statement.Started = func(ctx context.Context, p *gate.Permit) { cursor.allowed, cursor.permit = ctx, p }
	return cursor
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
			c.core.Log.Error("a request panicked", "request_id", c.statement.Caller.RequestID, "stack", string(debug.Stack()))
			c.err = fault.New(fault.Internal, "internal error; the server's log has the details under request %s",
				c.statement.Caller.RequestID)
			c.core.Refuse(c.ctx, c.statement.Front, "panic", fault.Internal.HTTPStatus(), c.statement.Caller)
		}
	}()
	c.err = c.core.Execute(c.ctx, c.statement, (*cursorOutput)(c))
}

// cursorOutput is the statements.Output side of a Cursor: the statement writes its rows to it.
type cursorOutput Cursor

func (o *cursorOutput) Columns(columns []types.Field) error {
	o.columns = columns
	return o.out.Columns(columns)
}

func (o *cursorOutput) Row(values []any) error {
	if o.left == 0 {
		o.paused <- struct{}{}
		select {
		case o.demand = <-o.demands:
		case <-o.allowed.Done():
			return fault.New(fault.Cancelled, "the result was closed before its last row")
		case <-time.After(o.core.limits.TransferTimeout):
			return fault.New(fault.Cancelled, "nobody asked for more of the result within %v", o.core.limits.TransferTimeout)
		}
		if err := o.permit.CheckAfterPause(o.allowed); err != nil {
			return err
		}
		if err := o.out.Columns(o.columns); err != nil {
			return err
		}
	}
	o.left--
	return o.out.Row(values)
}

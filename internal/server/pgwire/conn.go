package pgwire

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"runtime/debug"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/statements"
)

const (
	// flushBytes is how much output is buffered before it is sent without waiting for Sync or Flush.
	flushBytes = 64 << 10
	// readAhead is how many incoming messages may be queued. Reading ahead notices a client that disconnects while
	// its statement runs.
	readAhead = 4
)

// The states of a transaction, as ReadyForQuery spells them.
const idle, inTransaction, aborted = 'I', 'T', 'E'

// conn is one client. Only interrupt is used by other goroutines.
type conn struct {
	server    *Server
	socket    net.Conn
	key       pgproto3.BackendKeyData
	interrupt atomic.Pointer[context.CancelFunc]
	// life ends with the connection.
	life context.Context

	incoming chan pgproto3.FrontendMessage
	peeked   pgproto3.FrontendMessage
	out      []byte
	broken   bool
	codecs   *pgtype.Map

	token    personal.Text
	caller   gate.Caller
	session  statements.Session
	settings settings
	// chosenSchema is set once the client has chosen a schema.
	chosenSchema bool
	state        byte
	prepared     map[string]*prepared
	portals      map[string]*portal
}

func newConn(s *Server, socket net.Conn) *conn {
	return &conn{server: s, socket: socket, state: idle, incoming: make(chan pgproto3.FrontendMessage, readAhead),
		prepared: map[string]*prepared{}, portals: map[string]*portal{}}
}

func (c *conn) serve(ctx context.Context) {
	ctx, leave := context.WithCancel(ctx)
	defer leave()
	c.life = ctx
	raw := c.socket
	context.AfterFunc(ctx, func() { _ = raw.Close() })
	defer c.server.unregister(c)
	defer c.closePortals()
	defer func() {
		// The panic's value could contain personal data, so it is not logged.
		if recover() != nil {
			c.server.core.Log.Error("a connection panicked", "request_id", c.caller.RequestID, "stack", string(debug.Stack()))
			c.hangUp(fault.New(fault.Internal, "internal error; the server's log has the details"))
		}
	}()
	if err := c.start(ctx); err != nil {
		c.hangUp(err)
		return
	}
	go c.listen(ctx, leave)
	// After an error in the extended protocol, everything is skipped until Sync.
	for skipping, betweenQueries := false, true; !c.broken; {
		message := c.receive(betweenQueries)
		_, isSync := message.(*pgproto3.Sync)
		_, isQuery := message.(*pgproto3.Query)
		switch m := message.(type) {
		case nil, *pgproto3.Terminate:
			return
		case malformed:
			c.hangUp(m.error)
			return
		}
		if skipping && !isSync {
			continue
		}
		err := c.handle(ctx, message)
		if fault.Is(err, fault.Unauthenticated) {
			c.hangUp(err)
			return
		} else if err != nil {
			if c.send(c.report("ERROR", err)); c.state == inTransaction {
				c.state = aborted
			}
			c.flush()
		}
		betweenQueries = isSync || isQuery
		if skipping = err != nil && !betweenQueries; betweenQueries {
			c.ready()
		}
	}
}

// handle answers one message, which a cancel request may interrupt.
func (c *conn) handle(ctx context.Context, message pgproto3.FrontendMessage) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	c.interrupt.Store(&cancel)
	switch m := message.(type) {
	case *pgproto3.Query:
		return c.query(ctx, m.String)
	case *pgproto3.Parse:
		return c.parse(ctx, m)
	case *pgproto3.Bind:
		return c.bind(m)
	case *pgproto3.Describe:
		return c.describe(ctx, m)
	case *pgproto3.Execute:
		return c.execute(ctx, m)
	case *pgproto3.Close:
		c.close(m)
	case *pgproto3.Flush:
		c.flush()
	}
	return nil
}

func (c *conn) ready() {
	if c.state == idle {
		c.closePortals()
	}
	c.send(&pgproto3.ReadyForQuery{TxStatus: c.state})
	c.flush()
}

// malformed stands for a message after which the stream cannot be trusted.
type malformed struct {
	pgproto3.FrontendMessage
	error
}

// listen reads messages until the client leaves.
func (c *conn) listen(ctx context.Context, leave func()) {
	for in := bufio.NewReader(c.socket); ; {
		message := readMessage(in, int64(c.server.config.Limits.BodyBytes))
		if message == nil {
			leave()
			return
		}
		select {
		case c.incoming <- message:
		case <-ctx.Done():
			return
		}
		if _, last := message.(malformed); last {
			return
		}
	}
}

// receive gives the next message, or nil if the connection is over.
func (c *conn) receive(betweenQueries bool) pgproto3.FrontendMessage {
	if message := c.peeked; message != nil {
		c.peeked = nil
		return message
	}
	var stopping <-chan struct{}
	if betweenQueries {
		stopping = c.server.stopping
	}
	select {
	case message := <-c.incoming:
		return message
	case <-stopping:
		c.hangUp(refusal("57P01", fault.Unavailable, "the server is stopping"))
	case <-c.life.Done():
	}
	return nil
}

func (c *conn) peek() pgproto3.FrontendMessage {
	c.peeked = c.receive(false)
	return c.peeked
}

// readMessage gives nil once the stream has ended.
func readMessage(in io.Reader, limit int64) pgproto3.FrontendMessage {
	var kind [1]byte
	if _, err := io.ReadFull(in, kind[:]); err != nil {
		return nil
	}
	size, err := readSize(in)
	if err == nil && size > limit {
		// Drain the message: a client that is cut off while writing would never read the error.
		_, _ = io.CopyN(io.Discard, in, min(size, 8*limit))
		return malformed{error: fault.New(fault.LimitExceeded, "a message is longer than %d bytes", limit)}
	}
	body, unread := readBody(in, size)
	if err != nil || unread != nil {
		return nil
	}
	message := emptyMessage(kind[0])
	if message == nil || !decodes(message, body) {
		return malformed{error: violation("a message is malformed, or of a kind that govd does not take")}
	}
	return message
}

func decodes(message pgproto3.Message, body []byte) bool {
	defer func() { _ = recover() }() // a decoder may index past a short body
	return message.Decode(body) == nil
}

func readSize(in io.Reader) (int64, error) {
	var length uint32
	if err := binary.Read(in, binary.BigEndian, &length); err != nil {
		return 0, err
	}
	return int64(length - 4), nil
}

// readBody allocates memory only as bytes arrive, so a false length costs nothing.
func readBody(in io.Reader, size int64) ([]byte, error) {
	var body bytes.Buffer
	_, err := io.CopyN(&body, in, size)
	return body.Bytes(), err
}

func emptyMessage(kind byte) pgproto3.FrontendMessage {
	switch kind {
	case 'p':
		return &pgproto3.PasswordMessage{}
	case 'Q':
		return &pgproto3.Query{}
	case 'P':
		return &pgproto3.Parse{}
	case 'B':
		return &pgproto3.Bind{}
	case 'D':
		return &pgproto3.Describe{}
	case 'E':
		return &pgproto3.Execute{}
	case 'C':
		return &pgproto3.Close{}
	case 'H':
		return &pgproto3.Flush{}
	case 'S':
		return &pgproto3.Sync{}
	case 'X':
		return &pgproto3.Terminate{}
	}
	return nil
}

func (c *conn) send(message pgproto3.BackendMessage) {
	out, err := message.Encode(c.out)
	if c.out, c.broken = out, c.broken || err != nil; len(out) >= flushBytes {
		c.flush()
	}
}

// flush sends the buffered output. A client that does not read it within the transfer timeout is dropped.
func (c *conn) flush() {
	if !c.broken && len(c.out) > 0 {
		_ = c.socket.SetWriteDeadline(time.Now().Add(c.server.config.Limits.TransferTimeout))
		_, err := c.socket.Write(c.out)
		c.broken = err != nil
	}
	if c.out = c.out[:0]; cap(c.out) > 4*flushBytes {
		c.out = nil
	}
}

// hangUp tells the client why the connection ends.
func (c *conn) hangUp(cause error) {
	c.send(c.report("FATAL", cause))
	c.flush()
	c.broken = true
}

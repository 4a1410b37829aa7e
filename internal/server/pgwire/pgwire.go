// Package pgwire is the front end that speaks version 3.0 of PostgreSQL's protocol.
// The password is a token, which is checked again for every statement, and each
// statement passes the gate as it would over HTTP.
package pgwire

import (
	"context"
	"crypto/rand"
	"crypto/subtle"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/govd/govd/internal/config"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/server"
	"github.com/govd/govd/internal/server/listen"
)

// front is this front end's name in logs, metrics and the audit log.
const front = "postgres"

// Server answers PostgreSQL's clients.
type Server struct {
	core   *server.Core
	config config.Config
	tls    *tls.Config
	// stopping is closed when connections should end as soon as they are idle.
	stopping <-chan struct{}

	mu          sync.Mutex
	connections map[uint32]*conn
	// owners has the principal of each connection.
	owners map[uint32]string
	lastID uint32
}

// New makes a server.
func New(core *server.Core, c config.Config) *Server {
	s := &Server{core: core, config: c, connections: map[uint32]*conn{}, owners: map[uint32]string{}}
	core.Gauge("govd_postgres_connections", "Connections that have signed in.", func() float64 {
		s.mu.Lock()
		defer s.mu.Unlock()
		return float64(len(s.connections))
	})
	return s
}

// Serve answers until ctx ends. It then lets running statements finish, cancels
// those that outlast the stop timeout, and returns once all have been recorded.
func (s *Server) Serve(ctx context.Context, port listen.Port) {
	s.tls, s.stopping = port.TLS, ctx.Done()
	work, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	context.AfterFunc(ctx, func() { _ = port.Close() })
	var running sync.WaitGroup
	for {
		socket, err := port.Accept()
		if errors.Is(err, net.ErrClosed) {
			break
		} else if err != nil {
			s.core.Log.Warn("cannot accept a connection", "error", err)
			time.Sleep(100 * time.Millisecond)
			continue
		}
		running.Go(func() { newConn(s, socket).serve(work) })
	}
	defer time.AfterFunc(s.config.Server.StopTimeout, cancel).Stop()
	running.Wait()
}

// register gives a connection its cancel key. It refuses if the server is at its connection limit, or if the
// principal already holds half of that limit.
func (s *Server) register(c *conn) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	own, limit := 0, s.config.Limits.PGConnections
	for _, owner := range s.owners {
		if owner == c.caller.ID {
			own++
		}
	}
	if len(s.connections) >= limit {
		return refusal("53300", fault.Unavailable, "the server is busy: it has %d connections; try again", limit)
	} else if 2*own >= limit {
		return refusal("53300", fault.Unavailable, "the server is busy: you have %d connections; close some and try again", own)
	}
	for s.lastID++; s.lastID == 0 || s.connections[s.lastID] != nil; {
		s.lastID++
	}
	c.key = pgproto3.BackendKeyData{ProcessID: s.lastID, SecretKey: make([]byte, 4)}
	_, _ = rand.Read(c.key.SecretKey) // it never fails
	s.connections[s.lastID], s.owners[s.lastID] = c, c.caller.ID
	return nil
}

func (s *Server) unregister(c *conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.connections, c.key.ProcessID)
	delete(s.owners, c.key.ProcessID)
}

// cancel interrupts the running statement of the connection whose key matches the CancelRequest.
func (s *Server) cancel(request pgproto3.CancelRequest) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if c := s.connections[request.ProcessID]; c != nil && subtle.ConstantTimeCompare(c.key.SecretKey, request.SecretKey) == 1 {
		if interrupt := c.interrupt.Load(); interrupt != nil {
			(*interrupt)()
		}
	}
}

package pgwire

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"io"
	"net/netip"
	"strings"
	"time"

	"github.com/google/uuid"
	"github.com/jackc/pgx/v5/pgproto3"
	"github.com/jackc/pgx/v5/pgtype"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/sql/types"
)

// The requests that may come before a startup message.
const cancelCode, tlsCode, gssCode = 80877102, 80877103, 80877104

// maxStartupBytes bounds a message from a client that is not known yet.
const maxStartupBytes = 20 << 10

// start takes a connection as far as its first ReadyForQuery.
func (c *conn) start(ctx context.Context) error {
	_ = c.socket.SetDeadline(time.Now().Add(c.server.config.Limits.HeaderTimeout))
	parameters, err := c.negotiate(ctx)
	if err != nil {
		return err
	}
	c.send(&pgproto3.AuthenticationCleartextPassword{})
	c.flush()
	password, ok := readMessage(c.socket, maxStartupBytes).(*pgproto3.PasswordMessage)
	if !ok {
		return violation("send a govd token as the password")
	}
	_ = c.socket.SetDeadline(time.Time{})
	if peer, err := netip.ParseAddrPort(c.socket.RemoteAddr().String()); err == nil {
		c.caller.Address = peer.Addr().Unmap().WithZone("").String()
	}
	c.token = personal.Of(strings.TrimSpace(password.Password))
	c.caller.UserAgent = strings.ToValidUTF8(parameters["application_name"], "")
	if err := c.authenticate(ctx); err != nil {
		return err
	}
	if err := c.server.register(c); err != nil {
		c.server.core.Refuse(ctx, front, "busy", fault.Unavailable.HTTPStatus(), c.caller)
		return err
	}
	if err := c.connect(ctx, parameters); err != nil {
		return err
	}
	c.send(&pgproto3.AuthenticationOk{})
	for _, name := range reported {
		c.send(&pgproto3.ParameterStatus{Name: name, Value: c.settings.now[strings.ToLower(name)]})
	}
	c.send(&c.key)
	c.ready()
	return nil
}

// negotiate handles TLS and cancel requests, up to the startup message. It never reads ahead, so no byte that arrived
// in plain text is taken as part of the TLS session.
func (c *conn) negotiate(ctx context.Context) (map[string]string, error) {
	for secure := false; ; {
		var body []byte
		size, err := readSize(c.socket)
		if err == nil && size <= maxStartupBytes {
			body, err = readBody(c.socket, size)
		}
		if err != nil || len(body) < 4 {
			return nil, violation("this port speaks PostgreSQL's protocol")
		}
		switch code := binary.BigEndian.Uint32(body); {
		case code == cancelCode:
			if request := (pgproto3.CancelRequest{}); decodes(&request, body) {
				c.server.cancel(request)
			}
			c.broken = true
			return nil, fault.From(context.Canceled)
		case code == tlsCode && c.server.tls != nil && !secure:
			_, _ = io.WriteString(c.socket, "S")
			socket := tls.Server(c.socket, c.server.tls)
			if c.socket, secure = socket, true; socket.HandshakeContext(ctx) != nil {
				return nil, violation("the TLS handshake failed")
			}
		case code == tlsCode || code == gssCode:
			_, _ = io.WriteString(c.socket, "N")
		case c.server.tls != nil && !secure:
			return nil, refusal("28000", fault.Invalid, "this server takes only TLS; connect with sslmode=verify-full")
		default:
			return c.readStartup(body)
		}
	}
}

func (c *conn) readStartup(body []byte) (map[string]string, error) {
	var startup pgproto3.StartupMessage
	if !decodes(&startup, body) {
		return nil, violation("govd speaks version 3.0 of the protocol")
	}
	var unknown []string
	for name := range startup.Parameters {
		if strings.HasPrefix(name, "_pq_.") {
			unknown = append(unknown, name)
		}
	}
	if startup.ProtocolVersion != pgproto3.ProtocolVersion30 || unknown != nil {
		c.send(&pgproto3.NegotiateProtocolVersion{NewestMinorProtocol: pgproto3.ProtocolVersion30, UnrecognizedOptions: unknown})
	}
	return startup.Parameters, nil
}

// authenticate begins a request: it gets an id, and the token must still be good.
func (c *conn) authenticate(ctx context.Context) error {
	c.caller.RequestID = uuid.NewString()
	return c.server.core.Authenticate(ctx, front, c.token.Reveal(), &c.caller)
}

// connect records the connection, and takes the client's catalog and settings.
func (c *conn) connect(ctx context.Context, parameters map[string]string) error {
	var user string
	err := c.server.core.Gate.Do(ctx, c.caller, gate.Call{Service: front, Action: "connect"},
		func(_ context.Context, r *gate.Request) (gate.Step, error) {
			r.OpenToAll() // connecting is signing in
			user = r.Who().Name
			return gate.Nothing(), nil
		})
	if err != nil {
		return err
	}
	c.codecs, c.settings = pgtype.NewMap(), newSettings(user)
	// Clients that are given no database ask for their user's name, or for "postgres".
	switch name := parameters["database"]; name {
	case "", "postgres", parameters["user"], catalog.DefaultCatalog:
	default:
		if err := c.use(ctx, "CATALOG "+types.QuoteName(name)); fault.Is(err, fault.NotFound) {
			return withState{"3D000", err}
		} else if err != nil {
			return err
		}
	}
	return c.takeSettings(ctx, parameters)
}

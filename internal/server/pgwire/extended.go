package pgwire

import (
	"context"
	"slices"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/server"
	"github.com/govd/govd/internal/server/pgwire/dialect"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/types"
)

// Limits on what one connection keeps.
const (
	maxPrepared      = 2000
	maxPreparedBytes = 32 << 20
	maxPortals       = 16
)

// prepared is a statement's text. It holds no plan and no decision: each execution passes the gate anew.
type prepared struct {
	statement
	// oids are the parameters' types. Zero leaves the client to send text.
	oids []uint32
	// columns is what the client has been told to expect, if it has asked.
	columns []types.Field
}

// portal is a prepared statement with its parameter values bound.
type portal struct {
	*prepared
	parameters map[string]bind.Constant
	formats    []int16
	simple     bool
	// owesDescription is set while the client awaits a RowDescription, which is then sent with the result.
	owesDescription bool
	// described holds the columns that the client was told of earlier.
	described []types.Field
	cursor    *server.Cursor
	done      bool
}

func (c *conn) parse(ctx context.Context, m *pgproto3.Parse) error {
	if m.Name != "" && c.prepared[m.Name] != nil {
		return refusal("42P05", fault.AlreadyExists, "the prepared statement %s already exists", personal.Of(m.Name))
	}
	delete(c.prepared, m.Name)
	size := len(m.Query) + len(m.Name)
	for name, p := range c.prepared {
		size += len(p.SQL) + len(name) + 4*len(p.oids)
	}
	if len(c.prepared) >= maxPrepared || size > maxPreparedBytes {
		return fault.New(fault.LimitExceeded, "a connection keeps at most %d prepared statements, of %d MiB in all; close some",
			maxPrepared, maxPreparedBytes>>20)
	}
	all, err := c.read(ctx, m.Query)
	if err != nil {
		return err
	}
	if len(all) > 1 {
		return c.reject(ctx, "", fault.New(fault.Syntax, "a prepared statement is one statement"))
	}
	p := &prepared{statement: append(all, statement{})[0]}
	if p.oids, err = parameterOIDs(m.ParameterOIDs, p.Parameters); err != nil {
		return err
	}
	c.prepared[m.Name] = p
	c.send(&pgproto3.ParseComplete{})
	return nil
}

func (c *conn) statementNamed(name string) (*prepared, error) {
	if p := c.prepared[name]; p != nil {
		return p, nil
	}
	return nil, refusal("26000", fault.NotFound, "the prepared statement %s does not exist", personal.Of(name))
}

func (c *conn) portalNamed(name string) (*portal, error) {
	if p := c.portals[name]; p != nil {
		return p, nil
	}
	return nil, refusal("34000", fault.NotFound, "the portal %s does not exist", personal.Of(name))
}

func (c *conn) bind(m *pgproto3.Bind) error {
	s, err := c.statementNamed(m.PreparedStatement)
	if err != nil {
		return err
	}
	if m.DestinationPortal != "" && c.portals[m.DestinationPortal] != nil {
		return refusal("42P03", fault.AlreadyExists, "the portal %s already exists", personal.Of(m.DestinationPortal))
	}
	if c.closePortal(m.DestinationPortal); len(c.portals) >= maxPortals {
		return fault.New(fault.LimitExceeded, "a connection keeps at most %d portals; close some", maxPortals)
	}
	if len(m.Parameters) != len(s.oids) || len(m.ParameterFormatCodes) > 1 && len(m.ParameterFormatCodes) != len(s.oids) {
		return violation("the statement takes %d parameters", len(s.oids))
	}
	p := &portal{prepared: s, formats: m.ResultFormatCodes, parameters: map[string]bind.Constant{}, described: s.columns}
	for i, raw := range m.Parameters {
		if p.parameters[dialect.ParameterName(i)], err = c.decode(raw, s.oids[i],
			formatAt(m.ParameterFormatCodes, i), s.hint(i)); err != nil {
			return refusal("22P02", fault.Data, "the parameter $%d: %w", i+1, fault.From(err))
		}
	}
	c.portals[m.DestinationPortal] = p
	c.send(&pgproto3.BindComplete{})
	return nil
}

func (p *prepared) hint(i int) dialect.Hint {
	if i < len(p.Parameters) {
		return p.Parameters[i]
	}
	return dialect.Unknown
}

func (c *conn) describe(ctx context.Context, m *pgproto3.Describe) error {
	if m.ObjectType == 'S' {
		return c.describeStatement(ctx, m.Name)
	}
	p, err := c.portalNamed(m.Name)
	if err != nil {
		return err
	}
	// Clients nearly always execute next, and then one pass through the gate serves both.
	if next, ok := c.peek().(*pgproto3.Execute); ok && next.Portal == m.Name && p.cursor == nil && !p.done {
		p.owesDescription, p.described = true, nil
		return nil
	}
	if p.described == nil {
		if p.described, err = c.columnsOf(ctx, p.statement, p.parameters); err != nil {
			return err
		}
	}
	c.send(description(p.described, p.formats))
	return nil
}

func (c *conn) describeStatement(ctx context.Context, name string) error {
	s, err := c.statementNamed(name)
	if err != nil {
		return err
	}
	placeholders := map[string]bind.Constant{}
	for i, oid := range s.oids {
		placeholders[dialect.ParameterName(i)] = placeholder(oid, s.hint(i))
	}
	if s.columns, err = c.columnsOf(ctx, s.statement, placeholders); err != nil {
		return err
	}
	c.send(&pgproto3.ParameterDescription{ParameterOIDs: s.oids})
	c.send(description(s.columns, nil))
	return nil
}

// columnsOf describes a statement, and changes nothing.
func (c *conn) columnsOf(ctx context.Context, s statement, parameters map[string]bind.Constant) ([]types.Field, error) {
	if s.class != query && s.class != listing && (s.class != own || s.Words[0] != "show") {
		return nil, nil
	}
	out := &columnsOnly{}
	err := c.admit(ctx, s)
	if err == nil && s.class == own {
		_, err = c.command(ctx, s.Words, out)
	} else if err == nil {
		v := c.toRun(s.SQL, parameters)
		v.Describe = true
		err = c.server.core.Execute(ctx, v, out)
	}
	return out.columns, err
}

func (c *conn) describeNothing(p *portal) {
	if p.owesDescription && !p.simple {
		c.send(&pgproto3.NoData{})
	}
	p.owesDescription = false
}

func (c *conn) execute(ctx context.Context, m *pgproto3.Execute) error {
	p, err := c.portalNamed(m.Portal)
	if err != nil {
		return err
	}
	return c.run(ctx, p, int64(m.MaxRows))
}

// moreFollows reports whether the client has put another statement before its next
// Sync. PostgreSQL would make one transaction of them.
func (c *conn) moreFollows() bool {
	switch c.peek().(type) {
	case *pgproto3.Sync, *pgproto3.Flush, *pgproto3.Close:
		return false
	}
	return true
}

func (c *conn) close(m *pgproto3.Close) {
	if m.ObjectType == 'S' {
		delete(c.prepared, m.Name)
	} else {
		c.closePortal(m.Name)
	}
	c.send(&pgproto3.CloseComplete{})
}

func (c *conn) closePortal(name string) {
	if p := c.portals[name]; p != nil && p.cursor != nil {
		p.cursor.Close()
	}
	delete(c.portals, name)
}

func (c *conn) closePortals() {
	for name := range c.portals {
		c.closePortal(name)
	}
}

// formatAt returns the format code for position i. By the protocol, no codes means text, and a single code applies to
// all positions.
func formatAt(codes []int16, i int) int16 {
	if len(codes) == 0 {
		return pgproto3.TextFormat
	}
	return codes[min(i, len(codes)-1)]
}

// checkDescribed fails as PostgreSQL does if a result is not what was described, so that drivers prepare again.
func (p *portal) checkDescribed(columns []types.Field) error {
	if slices.EqualFunc(p.described, columns, func(a, b types.Field) bool { return a.Name == b.Name && oidOf(a.Type) == oidOf(b.Type) }) {
		return nil
	}
	return fault.New(fault.Unsupported, "cached plan must not change result type")
}

package pgwire

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/server"
	"github.com/govd/govd/internal/server/pgwire/dialect"
	"github.com/govd/govd/internal/server/pgwire/pgcatalog"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
)

// class is what a statement may do.
type class uint8

const (
	empty      class = iota
	own              // handled by the connection itself, such as BEGIN or SET
	query            // has rows that can be described without running it
	listing          // has rows, and changes nothing
	navigation       // USE
	changeRows       // changes rows; the count goes in the command tag
	change           // anything else
)

// statement is one that a client has sent.
type statement struct {
	dialect.Statement
	class class
	// tag is the start of the command tag in CommandComplete.
	tag string
}

// classify finds a statement's class. An unknown statement counts as a change, so that it never runs in a
// transaction.
func classify(s dialect.Statement) (statement, error) {
	if isOwn(s.Words) {
		return statement{s, own, ""}, nil
	}
	// The parameters have no values yet, and any name gives the same class.
	parsed, err := syntax.ParseWith(s.SQL, func(string) (string, bool) { return "name", true })
	verb := s.Words[0]
	if _, isQuery := parsed.(*syntax.Query); isQuery {
		return statement{s, query, "SELECT"}, err
	}
	if i := slices.IndexFunc(s.Words, func(w string) bool { return rowVerbs[w] != "" }); i == 0 || i > 0 && verb == "with" {
		return statement{s, changeRows, rowVerbs[s.Words[i]]}, err
	}
	switch verb {
	case "show", "describe", "desc", "explain":
		return statement{s, listing, "SELECT"}, err
	case "use":
		return statement{s, navigation, "USE"}, err
	}
	if i := slices.IndexFunc(s.Words, func(w string) bool { return w == "table" || w == "view" || w == "schema" }); i > 0 &&
		i < 4 && verb != "grant" && verb != "revoke" {
		verb += " " + s.Words[i]
	}
	return statement{s, change, strings.ToUpper(verb)}, err
}

var rowVerbs = map[string]string{"insert": "INSERT 0", "update": "UPDATE", "delete": "DELETE", "merge": "MERGE"}

// read translates and parses a script. A syntax error is audited as it would be over HTTP.
func (c *conn) read(ctx context.Context, script string) (all []statement, err error) {
	// A syntax error is audited while the admission slots are still held, since auditing parses the text again.
	busy := c.server.core.Parse(ctx, front, c.caller, script, func() { all, err = c.split(ctx, script) })
	return all, cmp.Or(busy, err)
}

func (c *conn) split(ctx context.Context, script string) ([]statement, error) {
	pieces, err := dialect.Split(script)
	if err != nil {
		return nil, c.reject(ctx, "", err)
	}
	all := make([]statement, len(pieces))
	for i, piece := range pieces {
		if all[i], err = classify(piece); err != nil {
			return nil, c.reject(ctx, piece.SQL, err)
		}
	}
	return all, nil
}

func (c *conn) reject(ctx context.Context, sql string, cause error) error {
	if err := c.authenticate(ctx); err != nil {
		return err
	}
	return c.server.core.Reject(ctx, c.caller, gate.Call{Service: "sql", Action: "parse", SQL: sql}, cause)
}

// refuseWrite refuses a write that the client expects to be part of a transaction, which govd could not roll back.
func (c *conn) refuseWrite(ctx context.Context, s statement) error {
	return c.reject(ctx, s.SQL, refusal("25006", fault.Unsupported, "govd commits each write by itself and cannot roll one back, "+
		"so it refuses one in a transaction or with more statements after it; turn autocommit on, and send it alone"))
}

// query answers a simple query. PostgreSQL would run all its statements as one transaction.
func (c *conn) query(ctx context.Context, script string) error {
	all, err := c.read(ctx, script)
	if err != nil {
		return err
	}
	if len(all) == 0 {
		c.send(&pgproto3.EmptyQueryResponse{})
	}
	if i := slices.IndexFunc(all, func(s statement) bool { return s.class >= changeRows }); i >= 0 && i < len(all)-1 {
		return c.refuseWrite(ctx, all[i])
	}
	for _, s := range all {
		if err := c.run(ctx, &portal{prepared: &prepared{statement: s}, owesDescription: true, simple: true}, 0); err != nil {
			return err
		}
	}
	return nil
}

// admit checks that a statement may start, or go on.
func (c *conn) admit(ctx context.Context, s statement) error {
	if err := c.authenticate(ctx); err != nil {
		return err
	}
	if c.state == aborted && (s.class != own || !endsTransaction(s.Words[0])) {
		return refusal("25P02", fault.Invalid, "the transaction is aborted, so statements are ignored until ROLLBACK")
	}
	return nil
}

// run sends up to limit rows of a portal, or with zero, all.
func (c *conn) run(ctx context.Context, p *portal, limit int64) error {
	if p.class == empty {
		c.describeNothing(p)
		c.send(&pgproto3.EmptyQueryResponse{})
		return nil
	}
	if err := c.admit(ctx, p.statement); err != nil {
		return err
	}
	if p.class >= changeRows && c.settings.now["default_transaction_read_only"] == "on" {
		return c.reject(ctx, p.SQL, refusal("25006", fault.Unsupported, "default_transaction_read_only is on, so writes are refused"))
	}
	if p.class >= changeRows && (c.state != idle || !p.simple && c.moreFollows()) {
		return c.refuseWrite(ctx, p.statement)
	}
	out, tag := &rowWriter{conn: c, portal: p}, p.tag
	var err error
	switch {
	case p.done:
	case p.class == own:
		tag, err = c.command(ctx, p.Words, out)
	default:
		var more bool
		if more, err = c.fetch(ctx, p, out, limit); more {
			c.send(&pgproto3.PortalSuspended{})
			return nil
		}
	}
	if p.done = true; err != nil {
		return err
	}
	if p.class == query || p.class == listing || p.class == changeRows {
		tag += " " + strconv.FormatInt(out.count, 10)
	}
	c.describeNothing(p)
	c.send(&pgproto3.CommandComplete{CommandTag: []byte(tag)})
	return nil
}

func (c *conn) fetch(ctx context.Context, p *portal, out statements.Output, limit int64) (more bool, err error) {
	if timeout := c.settings.timeout(); timeout > 0 {
		var cancel func()
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	if p.cursor == nil {
		p.cursor = c.server.core.Open(c.life, c.toRun(p.SQL, p.parameters))
	}
	if p.class >= changeRows {
		limit = 0
	}
	if more, err = p.cursor.Fetch(ctx, out, limit); err == nil && p.class == navigation {
		c.noteSchema(p.Words[1] != "catalog")
	} else if fault.Is(err, fault.Cancelled) && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fault.New(fault.Cancelled, "the statement ran past the connection's statement_timeout")
	}
	return more, err
}

// toRun adds the connection's caller, session and pg_catalog to a statement.
func (c *conn) toRun(sql string, parameters map[string]bind.Constant) server.Statement {
	about := pgcatalog.Connection{Settings: c.settings.now, ProcessID: c.key.ProcessID}
	if c.chosenSchema {
		about.Schema = c.session.Schema
	}
	return server.Statement{Front: front, Caller: c.caller, Session: &c.session,
		Call: statements.Call{SQL: sql, Parameters: parameters, Names: about.Names}}
}

// use runs USE for the client.
func (c *conn) use(ctx context.Context, what string) error {
	return c.server.core.Execute(ctx, c.toRun("USE "+what, nil), &columnsOnly{})
}

// columnsOnly keeps a result's columns.
type columnsOnly struct{ columns []types.Field }

func (o *columnsOnly) Columns(columns []types.Field) error {
	o.columns = columns
	return nil
}

func (*columnsOnly) Row([]any) error { return nil }

// Package demo runs a tour of govd on made-up data, through the HTTP API, and checks each claim that it prints.
package demo

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/govd/govd/cmd/govd/internal/client"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/server/api"
	"github.com/govd/govd/internal/sql/syntax"
)

// users are those whom the story makes.
var users = []string{ana, ben, officer, auditor}

const (
	ana     = "ana@example.com"
	ben     = "ben@example.com"
	officer = "olga@example.com"
	auditor = "ali@example.com"
)

// Stage is a new warehouse whose background jobs are running.
type Stage struct {
	// Admin is a client that may create tokens, and API is the handler that accepts them.
	Admin *client.Client
	API   http.Handler
	// Landing is a folder for the source files.
	Landing string
	Out     io.Writer
}

// play is one run of the demo. After the first failure, its methods do nothing.
type play struct {
	Stage
	ctx     context.Context
	err     error
	clients map[string]*client.Client
}

// Run tells the story, and fails if anything is not as it says. With carryOn,
// it then sets things up for a visitor, and returns the roles that they may take.
func Run(ctx context.Context, s Stage, carryOn bool) (roles []Role, err error) {
	p := &play{Stage: s, ctx: ctx, clients: map[string]*client.Client{"admin": s.Admin}}
	total, err := writeData(s.Landing)
	if p.err = err; err == nil {
		group := p.provision()
		p.grant(group)
		token := p.pseudonymize()
		p.erase(token, total)
		p.audit()
	}
	if carryOn {
		roles = p.furnish()
	}
	return roles, p.err
}

func (p *play) say(format string, args ...any) {
	if p.err == nil {
		fmt.Fprintf(p.Out, format+"\n", args...)
	}
}

func (p *play) check(claim string, got, want any) {
	if p.err == nil && fmt.Sprint(got) != fmt.Sprint(want) {
		p.err = fmt.Errorf("the demo's check failed: %s is %v, not %v", claim, got, want)
	}
}

// as returns a client signed in with a user's own token or, for "scim", with a SCIM token.
func (p *play) as(user string) *client.Client {
	if p.clients[user] == nil {
		asked, made := api.TokenRequest{User: user}, api.Token{}
		if user == "scim" {
			asked = api.TokenRequest{SCIM: true}
		}
		p.call("admin", http.MethodPost, "/api/v1/tokens", asked, &made)
		p.clients[user] = client.InProcess(p.API)
		p.clients[user].Token = made.Token
	}
	return p.clients[user]
}

func (p *play) call(user, method, path string, in, out any) {
	if c := p.as(user); p.err == nil {
		p.err = c.Call(p.ctx, method, path, in, out)
	}
}

// sql runs statements, and returns the first row of the last one.
func (p *play) sql(user, script string) (row []string) {
	for _, piece := range syntax.Split(script) {
		var reply struct{ Rows [][]json.RawMessage }
		p.call(user, http.MethodPost, "/api/v1/sql", map[string]string{"statement": piece.Text}, &reply)
		if row = nil; len(reply.Rows) > 0 {
			for _, cell := range reply.Rows[0] {
				row = append(row, strings.Trim(string(cell), `"`))
			}
		}
	}
	return row
}

func (p *play) value(user, query string) string { return strings.Join(p.sql(user, query), ", ") }

// refused runs a statement that must be denied.
func (p *play) refused(user, statement string) {
	if p.err != nil {
		return
	}
	p.sql(user, statement)
	if problem := (*api.Problem)(nil); errors.As(p.err, &problem) && problem.Code == fault.PermissionDenied {
		p.err = nil
	} else if p.err == nil {
		p.err = fmt.Errorf("the demo's check failed: %s was allowed %s", user, statement)
	}
}

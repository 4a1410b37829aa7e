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

// users are those whom the tour makes.
var users = []string{ana, ben, officer, auditor}

const (
	ana     = "ana@example.com"
	ben     = "ben@example.com"
	officer = "olga@example.com"
	auditor = "ali@example.com"
)

// Setup is a new warehouse whose background jobs are running.
type Setup struct {
	// Admin is a client that may create tokens, and API is the handler that accepts them.
	Admin *client.Client
	API   http.Handler
	// Landing is a folder for the source files.
	Landing string
	Out     io.Writer
}

// tour is one run of the demo. After the first failure, its methods do nothing.
type tour struct {
	Setup
	ctx     context.Context
	err     error
	clients map[string]*client.Client
}

// Run gives the tour, and fails if anything is not as it says. With forVisitors,
// it then sets things up for a visitor, and returns the roles that they may take.
func Run(ctx context.Context, s Setup, forVisitors bool) (roles []Role, err error) {
	t := &tour{Setup: s, ctx: ctx, clients: map[string]*client.Client{"admin": s.Admin}}
	total, err := writeData(s.Landing)
	if t.err = err; err == nil {
		group := t.provision()
		t.grant(group)
		token := t.pseudonymize()
		t.erase(token, total)
		t.audit()
	}
	if forVisitors {
		roles = t.prepareForVisitors()
	}
	return roles, t.err
}

func (t *tour) say(format string, args ...any) {
	if t.err == nil {
		fmt.Fprintf(t.Out, format+"\n", args...)
	}
}

func (t *tour) check(claim string, got, want any) {
	if t.err == nil && fmt.Sprint(got) != fmt.Sprint(want) {
		t.err = fmt.Errorf("the demo's check failed: %s is %v, not %v", claim, got, want)
	}
}

// as returns a client signed in with a user's own token or, for "scim", with a SCIM token.
func (t *tour) as(user string) *client.Client {
	if t.clients[user] == nil {
		asked, made := api.TokenRequest{User: user}, api.Token{}
		if user == "scim" {
			asked = api.TokenRequest{SCIM: true}
		}
		t.call("admin", http.MethodPost, "/api/v1/tokens", asked, &made)
		t.clients[user] = client.InProcess(t.API)
		t.clients[user].Token = made.Token
	}
	return t.clients[user]
}

func (t *tour) call(user, method, path string, in, out any) {
	if c := t.as(user); t.err == nil {
		t.err = c.Call(t.ctx, method, path, in, out)
	}
}

// sql runs statements, and returns the first row of the last one.
func (t *tour) sql(user, script string) (row []string) {
	for _, piece := range syntax.Split(script) {
		var reply struct{ Rows [][]json.RawMessage }
		t.call(user, http.MethodPost, "/api/v1/sql", map[string]string{"statement": piece.Text}, &reply)
		if row = nil; len(reply.Rows) > 0 {
			for _, cell := range reply.Rows[0] {
				row = append(row, strings.Trim(string(cell), `"`))
			}
		}
	}
	return row
}

func (t *tour) value(user, query string) string { return strings.Join(t.sql(user, query), ", ") }

// refused runs a statement that must be denied.
func (t *tour) refused(user, statement string) {
	if t.err != nil {
		return
	}
	t.sql(user, statement)
	if problem := (*api.Problem)(nil); errors.As(t.err, &problem) && problem.Code == fault.PermissionDenied {
		t.err = nil
	} else if t.err == nil {
		t.err = fmt.Errorf("the demo's check failed: %s was allowed %s", user, statement)
	}
}

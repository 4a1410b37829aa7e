// Package api holds the bodies of the HTTP API, which the server and its clients share.
package api

import (
	"encoding/json"
	"fmt"
	"net/http"
	"time"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/internal/fault"
)

// PurposeHeader declares what a request is for.
const PurposeHeader = "Govd-Purpose"

// Problem is an error, as RFC 9457 describes.
type Problem struct {
	Title     string     `json:"title"`
	Status    int        `json:"status"`
	Detail    string     `json:"detail"`
	Code      fault.Code `json:"code" doc:"Stable; match on this"`
	Line      int        `json:"line,omitempty" doc:"Of the cause in a statement, from 1"`
	Column    int        `json:"column,omitempty"`
	RequestID string     `json:"request_id,omitempty"`
}

// ProblemOf is what a caller is told of an error in their own request.
func ProblemOf(err error) *Problem {
	f := fault.From(err)
	p := &Problem{Status: f.Code.HTTPStatus(), Code: f.Code, Detail: f.ForCaller(), Line: f.Line, Column: f.Column}
	p.Title = http.StatusText(p.Status)
	return p
}

func (p *Problem) Error() string { return fmt.Sprintf("%s: %s", p.Code, p.Detail) }

// GetStatus is the HTTP status.
func (p *Problem) GetStatus() int { return p.Status }

// ContentType is a problem's media type.
func (*Problem) ContentType(string) string { return "application/problem+json" }

// Send answers a request with the problem.
func (p *Problem) Send(w http.ResponseWriter) {
	w.Header().Set("Content-Type", p.ContentType(""))
	w.WriteHeader(p.Status)
	_ = json.NewEncoder(w).Encode(p) // fails only if the client has gone
}

// Statement is one SQL statement to run.
type Statement struct {
	Statement  string                     `json:"statement"`
	Parameters map[string]json.RawMessage `json:"parameters,omitempty" doc:"Values for each :name in the statement"`
	Catalog    string                     `json:"catalog,omitempty"`
	Schema     string                     `json:"schema,omitempty"`
	Purpose    string                     `json:"purpose,omitempty"`
	PageSize   int64                      `json:"page_size,omitempty" minimum:"0" doc:"Send at most this many rows, and a next_page if there are more. For JSON only."`
}

// Result is a statement's rows. Its fields are sent in this order.
type Result struct {
	Columns  []Column `json:"columns"`
	Rows     [][]any  `json:"rows"`
	Catalog  string   `json:"catalog,omitempty" doc:"Set by USE; send it with later statements"`
	Schema   string   `json:"schema,omitempty"`
	NextPage string   `json:"next_page,omitempty" doc:"Names the next page, once; absent on the last"`
	Error    *Problem `json:"error,omitempty" doc:"A failure after rows were sent. The reply then breaks off, so it never parses as a whole result."`
}

// Column describes one column of a result.
type Column struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// TokenRequest asks for a token: for a principal, or for SCIM.
type TokenRequest struct {
	User         string `json:"user,omitempty"`
	SCIM         bool   `json:"scim,omitempty"`
	Recipient    string `json:"recipient,omitempty"`
	RevokeOthers bool   `json:"revoke_others,omitempty" doc:"For a recipient: end its other tokens"`
	TTLSeconds   int64  `json:"ttl_seconds,omitempty" minimum:"0" maximum:"63072000" doc:"By default an hour; for a recipient 90 days, and for SCIM a year"`
	Comment      string `json:"comment,omitempty"`
}

// Token describes one of govd's own tokens.
type Token struct {
	ID       string    `json:"id"`
	User     string    `json:"user,omitempty"`
	SCIM     bool      `json:"scim"`
	State    string    `json:"state" enum:"active,suspended,revoked"`
	Comment  string    `json:"comment,omitempty"`
	Created  time.Time `json:"created"`
	Expires  time.Time `json:"expires"`
	Token    string    `json:"token,omitempty" doc:"Shown only once, on creation"`
	Endpoint string    `json:"endpoint,omitempty" doc:"For a recipient's profile file, if the server knows its own address"`
}

// KeyRotation asks for a new token-signing key, and reports it.
type KeyRotation struct {
	RevokeEarlier bool `json:"revoke_earlier,omitempty"`
	Version       int  `json:"version,omitempty" readOnly:"true"`
}

// Checkpoint is a signed checkpoint of the audit log.
type Checkpoint struct {
	Checkpoint string `json:"checkpoint"`
	PublicKey  string `json:"public_key,omitempty" readOnly:"true"`
}

// VerifyRequest asks for the audit log to be checked.
type VerifyRequest struct {
	Checkpoints []string `json:"checkpoints,omitempty" doc:"Earlier ones that the log must extend"`
	Tables      bool     `json:"tables,omitempty" doc:"Also check every table's commits and files against the log"`
}

// Verification is the outcome of a VerifyRequest.
type Verification struct {
	Log           audit.Report         `json:"log"`
	Tables        int                  `json:"tables"`
	TableProblems []audit.TableProblem `json:"table_problems"`
}

// Events is a page of the audit log.
type Events struct {
	Events []audit.Record `json:"events"`
}

// SharingPath is where Delta Sharing is served.
const SharingPath = "/delta-sharing"

package requests

import (
	"context"
	"slices"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/privacy/requests/store"
)

// Request is the state of a request, with OpenDSR's names where it has them.
type Request struct {
	ID     string `json:"subject_request_id"`
	Type   string `json:"subject_request_type"`
	Status string `json:"request_status" enum:"pending,in_progress,completed,cancelled"`
	// Case is the reference that the request was filed with.
	Case string `json:"case_reference,omitempty"`
	// Step is what is being done or waited for.
	Step       string    `json:"step,omitempty"`
	Outcome    string    `json:"outcome,omitempty"`
	Regulation string    `json:"regulation"`
	Received   time.Time `json:"received_time"`
	Due        time.Time `json:"expected_completion_time"`
	Completed  time.Time `json:"completed_time,omitzero"`
	FiledBy    string    `json:"filed_by"`
	ApprovedBy string    `json:"approved_by,omitempty"`

	IdentityCheck *store.Note `json:"identity_check,omitempty"`
	Extension     *store.Note `json:"extension,omitempty"`
	Refusal       *store.Note `json:"refusal,omitempty"`

	// Purpose and InForce are those of a restriction or an objection.
	Purpose string `json:"purpose,omitempty"`
	InForce bool   `json:"in_force,omitempty"`
	// ExportExpires is set while there is an archive to download.
	ExportExpires time.Time `json:"export_expires,omitzero"`
	// HoldsIdentities is set while govd still stores the person's identities, encrypted.
	HoldsIdentities bool `json:"holds_identities"`
	// IgnoredCallbacks counts the status_callback_urls that are no configured endpoint's, and so are never called.
	IgnoredCallbacks int `json:"ignored_callbacks,omitempty"`
	// Failures counts the attempts in a row that failed. The request is tried again.
	Failures  int    `json:"failures,omitempty"`
	LastError string `json:"last_error,omitempty"`
	// Report is the plan while the request awaits approval, and says what was done once it is completed.
	Report *report.Report `json:"report,omitempty"`
}

// AwaitsApproval reports whether nothing will happen until someone approves.
func (r Request) AwaitsApproval() bool {
	return r.Status == store.Pending && r.Step == store.AwaitingApproval
}

// Settled reports whether the request has ended, or waits for a person.
func (r Request) Settled() bool {
	return r.Status == store.Completed || r.Status == store.Cancelled || r.AwaitsApproval()
}

// Describe is what callers see of a stored request.
func Describe(r *store.Request) Request {
	described := Request{ID: r.ID, Type: r.Type, Status: r.Status, Step: r.Step, Regulation: r.Regulation, Received: r.Received, Due: r.Due,
		FiledBy: r.FiledBy, ApprovedBy: r.ApprovedBy, IdentityCheck: r.IdentityCheck, Extension: r.Extension, Refusal: r.Refusal,
		Case: r.Case, Purpose: r.Purpose, InForce: r.InForce(), HoldsIdentities: r.Open, IgnoredCallbacks: r.IgnoredCallbacks,
		Failures: r.Failures, LastError: r.LastError, Report: r.Report}
	if r.Status == store.Completed {
		described.Outcome, described.Completed = r.Outcome, r.Completed
	}
	if r.Status == store.Completed && r.Open {
		described.ExportExpires = r.Expires
	}
	return described
}

// Get returns some requests, or with no ids all that the caller may follow.
func (s *Service) Get(ctx context.Context, caller gate.Caller, ids ...string) (found []Request, err error) {
	err = s.Gate.Do(ctx, caller, gate.Call{Service: "privacy", Action: "getRequest"},
		func(ctx context.Context, r *gate.Request) (gate.Step, error) {
			stored, err := visible(ctx, r, ids)
			found = make([]Request, len(stored))
			for i, request := range stored {
				found[i] = Describe(request)
			}
			return gate.Nothing(), err
		})
	if err != nil {
		return nil, err
	}
	return found, nil
}

func visible(ctx context.Context, r *gate.Request, ids []string) (stored []*store.Request, err error) {
	if err := authorize(ctx, r, store.Erasure); err != nil {
		return nil, err
	}
	for _, id := range ids {
		request, err := store.Get(ctx, r.DB(), id)
		if err == nil {
			err = authorize(ctx, r, request.Type)
		}
		if err != nil {
			return nil, err
		}
		stored = append(stored, request)
	}
	if len(ids) > 0 {
		return stored, nil
	}
	officer, err := r.May(ctx, acl.ManagePrivacy, catalog.Root())
	if err != nil {
		return nil, err
	}
	stored, err = store.All(ctx, r.DB())
	return slices.DeleteFunc(stored, func(request *store.Request) bool { return !officer && request.Type != store.Erasure }), err
}

// Await is like Get for one request, but waits up to limit for the request to be Settled.
func (s *Service) Await(ctx context.Context, caller gate.Caller, id string, limit time.Duration) (Request, error) {
	found, err := s.Get(ctx, caller, id)
	if err == nil && !found[0].Settled() && limit > 0 {
		for until := time.Now().Add(limit); time.Now().Before(until); time.Sleep(20 * time.Millisecond) {
			if stored, err := store.Get(ctx, s.Gate.DB, id); err != nil || Describe(stored).Settled() {
				break
			}
		}
		found, err = s.Get(ctx, caller, id)
	}
	if err != nil {
		return Request{}, err
	}
	return found[0], nil
}

// Columns declares the columns of Rows.
const Columns = "subject_request_id STRING, subject_request_type STRING, regulation STRING, request_status STRING, " +
	"step STRING, outcome STRING, " +
	"received_time TIMESTAMP, due_date DATE, days_left BIGINT, overdue BOOLEAN, completed_time TIMESTAMP, filed_by " +
	"STRING, approved_by STRING, " +
	"identity_check STRING, extension_reason STRING, refusal_reason STRING, purpose STRING, in_force BOOLEAN, export_expires TIMESTAMP, " +
	"case_reference STRING, obstacles ARRAY<STRUCT<place: STRING, cause: STRING, remedy: STRING>>, rows_found BIGINT"

// Rows lists every request. Days are left only for those whose clock still runs.
func Rows(ctx context.Context, r *gate.Request) (rows [][]any, err error) {
	all, err := store.All(ctx, r.DB())
	for _, stored := range all {
		q, due := Describe(stored), Day(stored.Due)
		var left any
		if outstanding(stored) {
			left = daysLeft(stored.Due, r.Now())
		}
		rows = append(rows, []any{q.ID, q.Type, q.Regulation, q.Status, orNull(q.Step), orNull(q.Outcome), q.Received.UTC(), due, left,
			outstanding(stored) && lapsed(q.Due, r.Now()), orNull(q.Completed), q.FiledBy, orNull(q.ApprovedBy),
			textOf(q.IdentityCheck), textOf(q.Extension), textOf(q.Refusal), orNull(q.Purpose), q.InForce, orNull(q.ExportExpires),
			orNull(q.Case), obstacles(q.Report), rowsFound(stored)})
	}
	return rows, err
}

// obstacles is NULL for a request that has neither a plan nor an outcome.
func obstacles(r *report.Report) any {
	if r == nil {
		return nil
	}
	all := []any{}
	for _, o := range r.Obstacles {
		all = append(all, []any{o.Place, o.Cause, orNull(o.Remedy)})
	}
	return all
}

// rowsFound counts the person's rows that a request found in the latest versions. It is NULL for an erasure or a
// retention.
func rowsFound(r *store.Request) any {
	if r.Report == nil || r.Purges() {
		return nil
	}
	var n int64
	for _, t := range r.Report.Tables {
		n += t.Found
	}
	return n
}

func orNull[T comparable](v T) any {
	if v == *new(T) {
		return nil
	}
	return v
}

func textOf(n *store.Note) any {
	if n == nil {
		return nil
	}
	return n.Text
}

// Package gdpr handles a privacy officer's statements: requests, legal holds
// and retention.
package gdpr

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/privacy/holds"
	"github.com/govd/govd/internal/privacy/requests"
	"github.com/govd/govd/internal/privacy/rights"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
)

// Handlers has what the statements act on.
type Handlers struct {
	Requests *requests.Service
	Holds    *holds.Store
	Privacy  *rights.Service
}

// Register adds the package's handlers.
func (h Handlers) Register(r *statements.Runner) {
	statements.Handle(r, "fileRequest", h.createRequest)
	statements.Handle(r, "alterRequest", h.alterRequest)
	statements.Handle(r, "redactMentions", h.redactMentions)
	statements.Handle(r, "createHold", h.createHold)
	statements.Handle(r, "dropHold", h.dropHold)
	statements.Handle(r, "setRetention", setRetention)
	statements.Handle(r, "applyRetention", h.applyRetention)
}

// text is a constant's value as a string, or nil for NULL.
func text(ctx context.Context, r *statements.Request, e syntax.Expr) (*personal.Text, error) {
	c, err := r.Binder().Constant(ctx, e)
	if err != nil || c.Value == nil {
		return nil, err
	}
	return new(personal.Of(types.Text(c.Value, c.Type))), nil
}

func identities(ctx context.Context, r *statements.Request, given []syntax.Assignment) (all []requests.Identity, err error) {
	for _, a := range given {
		value, err := text(ctx, r, a.Value)
		if err != nil {
			return nil, err
		}
		all = append(all, requests.Identity{Type: strings.Join(a.Column, "."), Value: *cmp.Or(value, &personal.Text{})})
	}
	return all, nil
}

func correction(ctx context.Context, r *statements.Request, given syntax.Correction) (c requests.Correction, err error) {
	c.Column = given.Column
	if c.Value, err = text(ctx, r, given.Value); err != nil || given.Old == nil {
		return c, err
	}
	if c.Old, err = text(ctx, r, given.Old); err == nil && c.Old == nil {
		err = fault.New(fault.Invalid, "REPLACING takes the old value, which cannot be NULL")
	}
	return c, err
}

func (h Handlers) createRequest(ctx context.Context, r *statements.Request, s *syntax.CreateRequest) (_ gate.Step, err error) {
	f := requests.Filing{Type: s.Type}
	if f.Identities, err = identities(ctx, r, s.Identities); err != nil {
		return gate.Step{}, err
	}
	for _, a := range s.Corrections {
		c, err := correction(ctx, r, a)
		if err != nil {
			return gate.Step{}, err
		}
		f.Corrections = append(f.Corrections, c)
	}
	var received, await, readAll string
	options := map[string]*string{"id": &f.ID, "regulation": &f.Regulation, "purpose": &f.Purpose, "identity_check": &f.IdentityCheck,
		"received": &received, "await_approval": &await, "read_all": &readAll, "case_reference": &f.Case, "case": &f.Case}
	for _, p := range s.Options {
		option := options[strings.ToLower(p.Key)]
		if option == nil {
			return gate.Step{}, fault.New(fault.Invalid,
				"a request's options are id, case_reference, regulation, received, purpose, identity_check, await_approval and read_all")
		}
		*option = p.Value
	}
	for _, flag := range []string{await, readAll} {
		if !slices.Contains([]string{"", "true", "false"}, strings.ToLower(flag)) {
			return gate.Step{}, fault.New(fault.Invalid, "await_approval and read_all are true or false")
		}
	}
	f.AwaitApproval, f.ReadAll = strings.EqualFold(await, "true"), strings.EqualFold(readAll, "true")
	if received != "" {
		if f.Received, err = requests.ParseReceived(received); err != nil {
			return gate.Step{}, fault.New(fault.Invalid,
				"received is a date such as '2026-01-31', or a time such as '2026-01-31T17:00:00-08:00'")
		}
	}
	change, err := h.Requests.PrepareFiling(ctx, r.Request, f)
	return h.step(r, change), err
}

func (h Handlers) alterRequest(ctx context.Context, r *statements.Request, s *syntax.AlterRequest) (gate.Step, error) {
	id, err := text(ctx, r, s.ID)
	if err != nil {
		return gate.Step{}, err
	}
	change, err := h.Requests.PrepareAction(ctx, r.Request, cmp.Or(id, &personal.Text{}).Reveal(), s.Verb, s.Text)
	return h.step(r, change), err
}

func (h Handlers) redactMentions(ctx context.Context, r *statements.Request, s *syntax.RedactMentions) (gate.Step, error) {
	change, err := h.Requests.PrepareRedaction(ctx, r.Request, s.Column)
	return h.step(r, change), err
}

func (h Handlers) step(r *statements.Request, change requests.Change) gate.Step {
	return gate.Run(func(ctx context.Context, p *gate.Permit) error {
		var changed []requests.Request
		err := p.Conclude(ctx, func(ctx context.Context, tx *metastore.Tx) (err error) {
			changed, err = change(ctx, tx)
			return err
		})
		if err == nil {
			err = h.Requests.Settle(ctx, changed)
		}
		if err != nil {
			return err
		}
		return reply(r, changed)
	})
}

func reply(r *statements.Request, changed []requests.Request) error {
	rows := make([][]any, len(changed))
	for i, c := range changed {
		rows[i] = []any{c.ID, c.Status, requests.Day(c.Due)}
	}
	return r.Send(statements.Columns("subject_request_id STRING, request_status STRING, due_date DATE"), rows...)
}

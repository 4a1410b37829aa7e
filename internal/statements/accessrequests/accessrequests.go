// Package accessrequests handles the statements that ask for privileges, answer such requests, and review grants.
package accessrequests

import (
	"context"
	"strconv"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/governance/access"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
)

type handlers struct{ service *access.Service }

// Register adds the package's handlers.
func Register(r *statements.Runner, service *access.Service) {
	h := handlers{service}
	statements.Handle(r, "requestAccess", h.ask)
	statements.Handle(r, "alterAccessRequest", h.answer)
	statements.Handle(r, "listAccessRequests", h.showRequests)
	statements.Handle(r, "openAccessReview", h.openReview)
	statements.Handle(r, "alterAccessReview", h.alterReview)
	statements.Handle(r, "listAccessReviews", h.showReviews)
	statements.Handle(r, "getAccessReview", h.describeReview)
}

// idOf works out the id of a request or review. It goes by way of text, so that a fraction is refused and not rounded.
func idOf(ctx context.Context, r *statements.Request, e syntax.Expr) (int64, error) {
	text, err := textOf(ctx, r, e)
	if err != nil {
		return 0, err
	}
	id, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, fault.New(fault.Invalid, "an id is a whole number")
	}
	return id, nil
}

// textOf works out a constant as text. An absent one, or NULL, is empty.
func textOf(ctx context.Context, r *statements.Request, e syntax.Expr) (string, error) {
	if e == nil {
		return "", nil
	}
	c, err := r.Binder().Constant(ctx, &syntax.Cast{Pos: e.Position(), Value: e, Type: types.String})
	text, _ := c.Value.(string)
	return text, err
}

// sendAll returns a reply that sends a row for each of a list.
func sendAll[T any](r *statements.Request, columns string, row func(T) []any) func([]T) error {
	return func(all []T) error {
		rows := make([][]any, len(all))
		for i, each := range all {
			rows[i] = row(each)
		}
		return r.Send(statements.Columns(columns), rows...)
	}
}

// sendOne returns a reply that sends one row.
func sendOne[T any](r *statements.Request, columns string, row func(T) []any) func(T) error {
	return func(one T) error { return r.Send(statements.Columns(columns), row(one)) }
}

func timeOrNull(t time.Time) any {
	if t.IsZero() {
		return nil
	}
	return t
}

package httpapi

import (
	"context"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/governance/access"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/server/api"
	"github.com/govd/govd/internal/sql/syntax"
)

type (
	// byNumber is an input that has only a numeric id, in its path.
	byNumber struct {
		ID int64 `path:"id"`
	}
	// numbered is byNumber with a JSON body, which is optional if T is a pointer.
	numbered[T any] struct {
		ID   int64 `path:"id"`
		Body T
	}
	byStatus struct {
		Status string `query:"status" enum:"pending,approved,refused,withdrawn,expired,lapsed,revoked"`
	}
)

// accessRoute adds an operation whose step replies with the body. Its audit event is named after the operation.
func accessRoute[In, Out any](s *Server, op huma.Operation, prepare func(context.Context, *gate.Request, *In, func(Out) error) (gate.Step, error)) {
	route(s, op, gate.Call{Service: "access", Action: op.OperationID},
		func(ctx context.Context, r *gate.Request, in *In, out *body[Out]) (gate.Step, error) {
			return prepare(ctx, r, in, func(result Out) error { out.Body = result; return nil })
		})
}

// withID adapts a method that takes only an id.
func withID[Out any](prepare func(context.Context, *gate.Request, int64, func(Out) error) (gate.Step, error),
) func(context.Context, *gate.Request, *byNumber, func(Out) error) (gate.Step, error) {
	return func(ctx context.Context, r *gate.Request, in *byNumber, reply func(Out) error) (gate.Step, error) {
		return prepare(ctx, r, in.ID, reply)
	}
}

func securableOf(given api.Securable) (on syntax.Securable, err error) {
	switch on.Kind = given.Type; {
	case (on.Kind == string(acl.Metastore)) != (given.Name == ""):
		err = fault.New(fault.Invalid, "object_name is needed for everything but the metastore, which has none")
	case given.Name != "":
		on.Name, err = syntax.ParseName(given.Name)
	}
	return on, err
}

func (s *Server) accessRequestRoutes() {
	const all, one = "/access-requests", "/access-requests/{id}"
	accessRoute(s, created(post("requestAccess", all, "Ask for privileges, with a reason and an end")), s.requestAccess)
	accessRoute(s, get("listAccessRequests", all, "List your requests for privileges, and those that you may answer"), s.listAccessRequests)
	accessRoute(s, get("getAccessRequest", one, "Get a request for privileges"), withID(s.Access.Request))
	accessRoute(s, post("approveAccessRequest", one+"/approve", "Grant what a request asks for"), s.approveAccess)
	accessRoute(s, post("refuseAccessRequest", one+"/refuse", "Refuse a request for privileges"), s.refuseAccess)
	accessRoute(s, post("withdrawAccessRequest", one+"/withdraw", "Take back your pending request"), withID(s.Access.Withdraw))
}

func (s *Server) requestAccess(ctx context.Context, r *gate.Request, in *body[api.NewAccessRequest],
	reply func(access.Request) error) (gate.Step, error) {
	on, err := securableOf(in.Body.Securable)
	if err != nil {
		return gate.Step{}, err
	}
	asking := access.Asking{Privileges: in.Body.Privileges, On: on, Until: in.Body.Until, Reason: personal.Of(in.Body.Reason)}
	return s.Access.Ask(ctx, r, asking, reply)
}

func (s *Server) listAccessRequests(ctx context.Context, r *gate.Request, in *byStatus, reply func([]access.Request) error) (gate.Step, error) {
	return s.Access.Requests(ctx, r, in.Status, reply)
}

func (s *Server) approveAccess(ctx context.Context, r *gate.Request, in *numbered[*api.AccessApproval],
	reply func(access.Request) error) (gate.Step, error) {
	var until time.Time
	if in.Body != nil {
		until = in.Body.Until
	}
	return s.Access.Approve(ctx, r, in.ID, until, reply)
}

func (s *Server) refuseAccess(ctx context.Context, r *gate.Request, in *numbered[*api.AccessRefusal],
	reply func(access.Request) error) (gate.Step, error) {
	var reason personal.Text
	if in.Body != nil {
		reason = personal.Of(in.Body.Reason)
	}
	return s.Access.Refuse(ctx, r, in.ID, reason, reply)
}

func (s *Server) accessReviewRoutes() {
	const all, one = "/access-reviews", "/access-reviews/{id}"
	accessRoute(s, created(post("openAccessReview", all, "Begin a review of the grants on an object and inside it")), s.openReview)
	accessRoute(s, get("listAccessReviews", all, "List the reviews of which you manage some part"), s.listReviews)
	accessRoute(s, get("getAccessReview", one, "Get a review, with each grant's last use"), withID(s.Access.Review))
	accessRoute(s, post("decideAccessReview", one+"/decisions", "Keep or revoke grants under review"), s.decideReview)
	accessRoute(s, post("closeAccessReview", one+"/close", "End a review in a signed record"), withID(s.Access.CloseReview))
	accessRoute(s, post("cancelAccessReview", one+"/cancel", "End a review without a record"), withID(s.Access.CancelReview))
	route(s, get("getAccessReviewRecord", one+"/record", "Get a closed review's signed record"),
		gate.Call{Service: "access", Action: "getAccessReviewRecord"}, s.reviewRecord)
}

func (s *Server) openReview(ctx context.Context, r *gate.Request, in *body[api.Securable], reply func(access.Review) error) (gate.Step, error) {
	on, err := securableOf(in.Body)
	if err != nil {
		return gate.Step{}, err
	}
	return s.Access.OpenReview(ctx, r, on, reply)
}

func (s *Server) listReviews(ctx context.Context, r *gate.Request, _ *none, reply func([]access.Review) error) (gate.Step, error) {
	return s.Access.Reviews(ctx, r, reply)
}

func (s *Server) decideReview(ctx context.Context, r *gate.Request, in *numbered[api.AccessDecision],
	reply func(access.Review) error) (gate.Step, error) {
	d := access.Decision{Revoke: in.Body.Decision == "revoke", Items: in.Body.Items, Rest: in.Body.Rest}
	return s.Access.Decide(ctx, r, in.ID, d, reply)
}

func (s *Server) reviewRecord(ctx context.Context, r *gate.Request, in *byNumber, out *document) (gate.Step, error) {
	return s.Access.Record(ctx, r, in.ID, func(signed []byte) error {
		*out = document{"application/json", "default-src 'none'", append(signed, '\n')}
		return nil
	})
}

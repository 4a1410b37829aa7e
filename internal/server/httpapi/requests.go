package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"time"

	"github.com/govd/govd/erasure"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/privacy/requests"
	"github.com/govd/govd/internal/server/api"
	"github.com/govd/govd/internal/sql/syntax"
)

func (s *Server) requestRoutes() {
	serviceRoute(s, created(post("fileRequest", "/requests", "File a request")), s.fileRequest)
	serviceRoute(s, created(post("fileRequests", "/requests/batch", "File many requests, all or none")), s.fileRequests)
	serviceRoute(s, post("planRequest", "/requests/plan", "Say what a request would do, changing nothing"), s.planRequest)
	serviceRoute(s, post("redactMentions", "/requests/redact",
		"Replace the mentions in a column, and retry the erasures that they held up"), s.redactMentions)
	serviceRoute(s, get("listRequests", "/requests", "List the requests, without their reports"), s.listRequests)
	serviceRoute(s, get("getRequest", "/requests/{id}", "Get a request's status and report"), s.getRequest)
	serviceRoute(s, get("getCertificate", "/requests/{id}/certificate", "Get a completed request's signed certificate"), s.certificate)
	serviceRoute(s, get("getExport", "/requests/{id}/export", "Get an access request's archive, as a zip file"), s.export)
	for _, verb := range requests.Verbs {
		s.verbRoute(verb)
	}
	serviceRoute(s, get("listIdentityTypes", "/subjects/types", "List the types of identity that a request can give"), s.identityTypes)
	serviceRoute(s, post("findSubject", "/subjects/find", "Read every file for mentions of a person"), s.findSubject)
	serviceRoute(s, post("liftSuppression", "/subjects/readmit", "Let an erased person be written again"), s.liftSuppression)
	serviceRoute(s, post("recheckSubjects", "/subjects/recheck", "Erase again whoever is back in the tables"), s.recheck)
	serviceRoute(s, get("getCertificateKey", "/certificate-key", "Get the key that certificates verify with"), s.certificateKey)
}

func identities(given []api.Identity) []erasure.Identity {
	all := make([]erasure.Identity, len(given))
	for i, id := range given {
		all[i] = erasure.Identity{Type: id.Type, Value: personal.Of(id.Value)}
	}
	return all
}

func filing(r api.SubjectRequest) requests.Filing {
	f := requests.Filing{ID: r.ID, Type: r.Type, Regulation: r.Regulation, Received: r.Submitted, Identities: identities(r.Identities),
		Case: r.Case, Purpose: r.Purpose, IdentityCheck: r.IdentityCheck, AwaitApproval: r.AwaitApproval,
		ReadAll: r.ReadAll, Callbacks: r.Callbacks}
	text := func(value *string) *personal.Text {
		if value == nil {
			return nil
		}
		return new(personal.Of(*value))
	}
	for _, c := range r.Corrections {
		name, _ := syntax.ParseName(c.Column) // a bad name is refused, and audited, in the gate
		f.Corrections = append(f.Corrections, requests.Correction{Column: name, Value: text(c.Value), Old: text(c.Old)})
	}
	return f
}

func (s *Server) fileRequest(ctx context.Context, caller gate.Caller, in *body[api.SubjectRequest]) (*body[requests.Request], error) {
	filed, err := s.Requests.File(ctx, caller, filing(in.Body))
	if err != nil {
		return nil, err
	}
	return asBody(filed[0], nil)
}

func (s *Server) fileRequests(ctx context.Context, caller gate.Caller,
	in *body[api.SubjectRequests]) (*body[[]requests.Request], error) {
	filings := make([]erasure.Filing, len(in.Body.Requests))
	for i, r := range in.Body.Requests {
		filings[i] = filing(r)
	}
	return asBody(s.Requests.File(ctx, caller, filings...))
}

func (s *Server) planRequest(ctx context.Context, caller gate.Caller, in *body[api.SubjectRequest]) (*body[*erasure.Report], error) {
	return asBody(s.Erasure.Plan(ctx, caller, filing(in.Body)))
}

func (s *Server) redactMentions(ctx context.Context, caller gate.Caller, in *body[api.Redaction]) (*body[[]requests.Request], error) {
	column, _ := syntax.ParseName(in.Body.Column) // a bad name is refused, and audited, in the gate
	return asBody(s.Requests.Redact(ctx, caller, column))
}

func (s *Server) identityTypes(ctx context.Context, caller gate.Caller, _ *none) (*body[api.IdentityTypes], error) {
	types, err := s.Requests.IdentityTypes(ctx, caller)
	return asBody(api.IdentityTypes{Types: types}, err)
}

func (s *Server) listRequests(ctx context.Context, caller gate.Caller, in *struct {
	IDs []string `query:"id" maxItems:"500" doc:"Only these, with their reports"`
}) (*body[[]requests.Request], error) {
	all, err := s.Requests.Get(ctx, caller, in.IDs...)
	for i := range all {
		if len(in.IDs) == 0 {
			all[i].Report = nil
		}
	}
	return asBody(all, err)
}

func (s *Server) getRequest(ctx context.Context, caller gate.Caller, in *struct {
	ID   string `path:"id"`
	Wait int    `query:"wait" minimum:"0" maximum:"10" doc:"Seconds to wait for the request to end"`
}) (*body[requests.Request], error) {
	return asBody(s.Requests.Await(ctx, caller, in.ID, time.Duration(in.Wait)*time.Second))
}

// verbRoute adds the operation for one of the things that can be done to a filed request.
func (s *Server) verbRoute(verb requests.Verb) {
	op := post(verb.Name+"Request", "/requests/{id}/"+verb.Name, verb.Summary)
	if verb.Name == "cancel" {
		op = del(op.OperationID, "/requests/{id}", verb.Summary)
	}
	if verb.Takes == "" {
		serviceRoute(s, op, func(ctx context.Context, caller gate.Caller, in *byID) (*body[requests.Request], error) {
			return asBody(s.Requests.Act(ctx, caller, in.ID, verb.Name, ""))
		})
		return
	}
	serviceRoute(s, op, func(ctx context.Context, caller gate.Caller, in *struct {
		ID   string `path:"id"`
		Body api.Steering
	}) (*body[requests.Request], error) {
		return asBody(s.Requests.Act(ctx, caller, in.ID, verb.Name, cmp.Or(in.Body.Reason, in.Body.Method, in.Body.Table)))
	})
}

// document is a reply that is sent byte for byte.
type document struct {
	ContentType string `header:"Content-Type"`
	Policy      string `header:"Content-Security-Policy"`
	Body        []byte
}

func (s *Server) certificate(ctx context.Context, caller gate.Caller, in *struct {
	ID     string `path:"id"`
	Format string `query:"format" enum:"json,html" default:"json"`
}) (*document, error) {
	signed, err := s.Erasure.Certificate(ctx, caller, in.ID)
	out := &document{"application/json", "default-src 'none'; style-src 'unsafe-inline'", append(signed, '\n')}
	if err == nil && in.Format == "html" {
		var page bytes.Buffer
		err = erasure.WriteCertificatePage(&page, signed)
		out.ContentType, out.Body = "text/html; charset=utf-8", page.Bytes()
	}
	return out, err
}

func (s *Server) certificateKey(ctx context.Context, caller gate.Caller, _ *none) (*body[api.PublicKey], error) {
	key, err := s.Erasure.PublicKey(ctx, caller)
	return asBody(api.PublicKey{PEM: key}, err)
}

func (s *Server) findSubject(ctx context.Context, caller gate.Caller, in *body[api.Subject]) (*body[[]erasure.Mention], error) {
	return asBody(s.Erasure.Find(ctx, caller, identities(in.Body.Identities)))
}

func (s *Server) liftSuppression(ctx context.Context, caller gate.Caller, in *body[api.Subject]) (*body[api.Lifted], error) {
	requests, err := s.Erasure.Lift(ctx, caller, identities(in.Body.Identities))
	return asBody(api.Lifted{Requests: append([]string{}, requests...)}, err)
}

func (s *Server) recheck(ctx context.Context, caller gate.Caller, _ *none) (*body[api.Rechecked], error) {
	filed, err := s.Erasure.Recheck(ctx, caller)
	return asBody(api.Rechecked{Filed: filed}, err)
}

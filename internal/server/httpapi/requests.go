package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"net/http"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/govd/govd/erasure"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/privacy/requests"
	"github.com/govd/govd/internal/server/api"
	"github.com/govd/govd/internal/sql/syntax"
)

type requestPath struct {
	ID string `path:"id"`
}

func (s *Server) requestRoutes() {
	const path = "/api/v1/requests"
	post := func(id, path, summary string, status int) huma.Operation {
		return huma.Operation{OperationID: id, Method: http.MethodPost, Path: path, Summary: summary, DefaultStatus: status}
	}
	get := func(id, path, summary string) huma.Operation {
		return huma.Operation{OperationID: id, Method: http.MethodGet, Path: path, Summary: summary}
	}
	route(s, post("fileRequest", path, "File a request", http.StatusCreated), s.fileRequest)
	route(s, post("fileRequests", path+"/batch", "File many requests, all or none", http.StatusCreated), s.fileRequests)
	route(s, post("planRequest", path+"/plan", "Say what a request would do, changing nothing", http.StatusOK), s.planRequest)
	route(s, post("redactMentions", path+"/redact",
		"Replace the mentions in a column, and retry the erasures that they held up", http.StatusOK), s.redactMentions)
	route(s, get("listRequests", path, "List the requests, without their reports"), s.listRequests)
	route(s, get("getRequest", path+"/{id}", "Get a request's status and report"), s.getRequest)
	route(s, get("getCertificate", path+"/{id}/certificate", "Get a completed request's signed certificate"), s.certificate)
	route(s, get("getExport", path+"/{id}/export", "Get an access request's archive, as a zip file"), s.export)
	for _, verb := range requests.Verbs {
		operation := post(verb.Name+"Request", path+"/{id}/"+verb.Name, verb.Summary, http.StatusOK)
		if verb.Name == "cancel" {
			operation.Method, operation.Path = http.MethodDelete, path+"/{id}"
		}
		s.steeringRoute(operation, verb)
	}
	route(s, get("listIdentityTypes", "/api/v1/subjects/types", "List the types of identity that a request can give"), s.identityTypes)
	route(s, post("findSubject", "/api/v1/subjects/find", "Read every file for mentions of a person", http.StatusOK), s.findSubject)
	route(s, post("liftSuppression", "/api/v1/subjects/readmit", "Let an erased person be written again", http.StatusOK), s.liftSuppression)
	route(s, post("recheckSubjects", "/api/v1/subjects/recheck", "Erase again whoever is back in the tables", http.StatusOK), s.recheck)
	route(s, get("getCertificateKey", "/api/v1/certificate-key", "Get the key that certificates verify with"), s.certificateKey)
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
		Case: r.Case, Purpose: r.Purpose, IdentityCheck: r.IdentityCheck, AwaitApproval: r.AwaitApproval, Callbacks: r.Callbacks}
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
	filed, err := s.w.Requests.File(ctx, caller, filing(in.Body))
	if err != nil {
		return nil, err
	}
	return &body[requests.Request]{filed[0]}, nil
}

func (s *Server) fileRequests(ctx context.Context, caller gate.Caller, in *body[api.SubjectRequests]) (*body[[]requests.Request], error) {
	filings := make([]erasure.Filing, len(in.Body.Requests))
	for i, r := range in.Body.Requests {
		filings[i] = filing(r)
	}
	filed, err := s.w.Requests.File(ctx, caller, filings...)
	return &body[[]requests.Request]{filed}, err
}

func (s *Server) planRequest(ctx context.Context, caller gate.Caller, in *body[api.SubjectRequest]) (*body[*erasure.Report], error) {
	plan, err := s.w.Erasure.Plan(ctx, caller, filing(in.Body))
	return &body[*erasure.Report]{plan}, err
}

func (s *Server) redactMentions(ctx context.Context, caller gate.Caller, in *body[api.Redaction]) (*body[[]requests.Request], error) {
	column, _ := syntax.ParseName(in.Body.Column) // a bad name is refused, and audited, in the gate
	reopened, err := s.w.Requests.Redact(ctx, caller, column)
	return &body[[]requests.Request]{reopened}, err
}

func (s *Server) identityTypes(ctx context.Context, caller gate.Caller, _ *struct{}) (*body[api.IdentityTypes], error) {
	types, err := s.w.Requests.IdentityTypes(ctx, caller)
	return &body[api.IdentityTypes]{api.IdentityTypes{Types: types}}, err
}

func (s *Server) listRequests(ctx context.Context, caller gate.Caller, in *struct {
	IDs []string `query:"id" maxItems:"500" doc:"Only these, with their reports"`
}) (*body[[]requests.Request], error) {
	all, err := s.w.Requests.Get(ctx, caller, in.IDs...)
	for i := range all {
		if len(in.IDs) == 0 {
			all[i].Report = nil
		}
	}
	return &body[[]requests.Request]{all}, err
}

func (s *Server) getRequest(ctx context.Context, caller gate.Caller, in *struct {
	ID   string `path:"id"`
	Wait int    `query:"wait" minimum:"0" maximum:"10" doc:"Seconds to wait for the request to end"`
}) (*body[requests.Request], error) {
	r, err := s.w.Requests.Await(ctx, caller, in.ID, time.Duration(in.Wait)*time.Second)
	return &body[requests.Request]{r}, err
}

func (s *Server) steeringRoute(operation huma.Operation, verb requests.Verb) {
	steer := func(ctx context.Context, caller gate.Caller, id, text string) (*body[requests.Request], error) {
		r, err := s.w.Requests.Steer(ctx, caller, id, verb.Name, text)
		return &body[requests.Request]{r}, err
	}
	if verb.Takes == "" {
		route(s, operation, func(ctx context.Context, caller gate.Caller, in *requestPath) (*body[requests.Request], error) {
			return steer(ctx, caller, in.ID, "")
		})
		return
	}
	route(s, operation, func(ctx context.Context, caller gate.Caller, in *struct {
		ID   string `path:"id"`
		Body api.Steering
	}) (*body[requests.Request], error) {
		return steer(ctx, caller, in.ID, cmp.Or(in.Body.Reason, in.Body.Method, in.Body.Table))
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
	signed, err := s.w.Erasure.Certificate(ctx, caller, in.ID)
	out := &document{"application/json", "default-src 'none'; style-src 'unsafe-inline'", append(signed, '\n')}
	if err == nil && in.Format == "html" {
		var page bytes.Buffer
		err = erasure.WriteCertificatePage(&page, signed)
		out.ContentType, out.Body = "text/html; charset=utf-8", page.Bytes()
	}
	return out, err
}

func (s *Server) certificateKey(ctx context.Context, caller gate.Caller, _ *struct{}) (*body[api.PublicKey], error) {
	key, err := s.w.Erasure.PublicKey(ctx, caller)
	return &body[api.PublicKey]{api.PublicKey{PEM: key}}, err
}

func (s *Server) findSubject(ctx context.Context, caller gate.Caller, in *body[api.Subject]) (*body[[]erasure.Mention], error) {
	found, err := s.w.Erasure.Find(ctx, caller, identities(in.Body.Identities))
	return &body[[]erasure.Mention]{found}, err
}

func (s *Server) liftSuppression(ctx context.Context, caller gate.Caller, in *body[api.Subject]) (*body[api.Lifted], error) {
	requests, err := s.w.Erasure.Lift(ctx, caller, identities(in.Body.Identities))
	return &body[api.Lifted]{api.Lifted{Requests: append([]string{}, requests...)}}, err
}

func (s *Server) recheck(ctx context.Context, caller gate.Caller, _ *struct{}) (*body[api.Rechecked], error) {
	filed, err := s.w.Erasure.Recheck(ctx, caller)
	return &body[api.Rechecked]{api.Rechecked{Filed: filed}}, err
}

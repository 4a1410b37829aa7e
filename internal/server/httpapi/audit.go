package httpapi

import (
	"context"
	"slices"
	"strconv"
	"time"

	"github.com/danielgtaylor/huma/v2"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/audit"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/server/api"
	"github.com/govd/govd/internal/sql/syntax"
)

const (
	lastVerificationAction = "getVerification"

	tailAction = "tail"
	tailPoll   = 250 * time.Millisecond
)

type lastVerification struct {
	Last *audit.PastVerification `json:"last,omitempty" doc:"Absent if this server has not checked the log since it started"`
}

func (s *Server) auditRoutes() {
	auditRoute(s, get("getCheckpoint", "/audit/checkpoint", "Get a signed checkpoint of the audit log, and its public key"),
		"checkpoint", func(ctx context.Context, _ *gate.Request, _ *none, out *body[api.Checkpoint]) (err error) {
			out.Body.PublicKey = s.Audit.PublicKey()
			out.Body.Checkpoint, err = s.Audit.Checkpoint(ctx)
			return err
		})
	auditRoute(s, post("verifyAudit", "/audit/verify", "Check the audit log"), "verify", s.verify)
	auditRoute(s, get("getLastVerification", "/audit/verification", "Get the outcome of this server's last check of the audit log"),
		lastVerificationAction, func(ctx context.Context, _ *gate.Request, _ *none, out *body[lastVerification]) (err error) {
			out.Body.Last, err = s.Audit.LastVerification(ctx)
			return err
		})
	auditRoute(s, get("listEvents", "/audit/events", "Read audit events in order"), tailAction, s.events)
	auditRoute(s, get("proveEvent", "/audit/events/{id}/proof", "Prove that an event is in the log"),
		"prove", func(ctx context.Context, _ *gate.Request, in *byID, out *body[audit.Proof]) (err error) {
			out.Body, err = s.Audit.Prove(ctx, in.ID)
			return err
		})
	auditRoute(s, post("proveExtension", "/audit/extension", "Prove that the log extends an earlier checkpoint"),
		"prove", func(ctx context.Context, _ *gate.Request, in *body[api.Checkpoint], out *body[audit.Extension]) (err error) {
			out.Body, err = s.Audit.ProveExtension(ctx, in.Body.Checkpoint)
			return err
		})
}

// auditRoute adds an operation that runs read if the caller may read the whole audit table, with no filter or mask.
func auditRoute[In, Out any](s *Server, op huma.Operation, action string,
	read func(context.Context, *gate.Request, *In, *Out) error) {
	call := gate.Call{Service: audit.Service, Action: action}
	route(s, op, call, func(ctx context.Context, r *gate.Request, in *In, out *Out) (gate.Step, error) {
		table, err := r.Use(ctx, acl.Select, acl.Table, syntax.Name{catalog.SystemCatalog, "access", "audit"})
		if err != nil {
			return gate.Step{}, err
		}
		preview, err := r.PreviewAs(ctx, new(r.Who()), table)
		// Verification goes on even if the audit table cannot be opened, so that its report can explain why.
		if err != nil && (action != "verify" && action != lastVerificationAction || fault.Is(err, fault.PermissionDenied)) {
			return gate.Step{}, err
		}
		if slices.ContainsFunc(preview.Tables, gate.Protected.Any) {
			return gate.Step{}, fault.New(fault.PermissionDenied,
				"a filter or mask binds you on the audit table, so you can read it only by SQL")
		}
		return gate.Nothing(), read(ctx, r, in, out)
	})
}

func (s *Server) verify(ctx context.Context, r *gate.Request, in *body[api.VerifyRequest], out *body[api.Verification]) (err error) {
	v := &out.Body
	v.Log, err = s.Audit.Verify(ctx, in.Body.Checkpoints...)
	if err == nil && in.Body.Tables && len(v.Log.Problems) == 0 {
		v.Tables, v.TableProblems, err = s.verifyTables(ctx, r)
	}
	r.Count("problems", int64(len(v.Log.Problems)+len(v.TableProblems)))
	return err
}

func (s *Server) verifyTables(ctx context.Context, r *gate.Request) (int, []audit.TableProblem, error) {
	objects, err := catalog.OfKind(ctx, r.DB(), acl.Table)
	if err != nil {
		return 0, nil, err
	}
	var tables []audit.Table
	for _, o := range objects {
		if o.State == catalog.Live && !o.System() {
			tables = append(tables, audit.Table{ID: o.ID, Name: o.FullName(), Location: r.Layout().Of(o), Since: o.Created})
		}
	}
	problems, err := s.Audit.VerifyTables(ctx, tables)
	return len(tables), problems, err
}

type eventsInput struct {
	After int64 `query:"after" minimum:"0" maximum:"1000000000000000" doc:"The seq of the last event already seen"`
	Limit int   `query:"limit" default:"1000" minimum:"1" maximum:"10000"`
	Wait  int   `query:"wait" minimum:"0" maximum:"60" doc:"With nothing new, hold the reply for up to this many seconds, until there is; then ask again"`
}

func (s *Server) events(ctx context.Context, r *gate.Request, in *eventsInput, out *body[api.Events]) error {
	events, err := s.Audit.After(ctx, in.After, in.Limit)
	r.Note("after", strconv.FormatInt(in.After, 10))
	r.Count("rows", int64(len(events)))
	out.Body.Events = append([]audit.Record{}, events...)
	out.afterAudit = func() { s.awaitNews(ctx, in, events) }
	return err
}

// awaitNews holds a reply back until there is something new. Events that arrive meanwhile are left for the next
// request, which is authorized afresh.
func (s *Server) awaitNews(ctx context.Context, in *eventsInput, latest []audit.Record) {
	ctx, cancel := context.WithTimeout(ctx, time.Duration(in.Wait)*time.Second)
	defer cancel()
	for err := error(nil); err == nil && len(latest) < in.Limit && !slices.ContainsFunc(latest, isNews); {
		select {
		case <-time.After(tailPoll):
			latest, err = s.Audit.After(ctx, in.After, in.Limit)
		case <-s.stopping:
			return
		case <-ctx.Done():
			return
		}
	}
}

// isNews is false for the events of other tail requests, or followers would keep waking each other.
func isNews(e audit.Record) bool {
	return e.Service != audit.Service || e.Action != tailAction || e.Decision != audit.Allow
}

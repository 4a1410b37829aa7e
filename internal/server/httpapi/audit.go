package httpapi

import (
	"context"
	"net/http"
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
	tailAction = "tail"
	tailPoll   = 250 * time.Millisecond
)

func (s *Server) auditRoutes() {
	route(s, huma.Operation{OperationID: "getCheckpoint", Method: http.MethodGet, Path: "/api/v1/audit/checkpoint",
		Summary: "Get a signed checkpoint of the audit log, and its public key"}, s.checkpoint)
	route(s, huma.Operation{OperationID: "verifyAudit", Method: http.MethodPost, Path: "/api/v1/audit/verify",
		Summary: "Check the audit log"}, s.verify)
	route(s, huma.Operation{OperationID: "listEvents", Method: http.MethodGet, Path: "/api/v1/audit/events",
		Summary: "Read audit events in order"}, s.events)
	route(s, huma.Operation{OperationID: "proveEvent", Method: http.MethodGet, Path: "/api/v1/audit/events/{id}/proof",
		Summary: "Prove that an event is in the log"}, s.proveEvent)
	route(s, huma.Operation{OperationID: "proveExtension", Method: http.MethodPost, Path: "/api/v1/audit/extension",
		Summary: "Prove that the log extends an earlier checkpoint"}, s.proveExtension)
}

// readAudit runs read if the caller may read the whole audit table, with no filter or mask. It returns nil only once
// the request is audited.
func (s *Server) readAudit(ctx context.Context, caller gate.Caller, action string, read func(*gate.Request) error) error {
	return s.w.Gate.Do(ctx, caller, gate.Call{Service: audit.Service, Action: action},
		func(ctx context.Context, r *gate.Request) (gate.Step, error) {
			table, err := r.Use(ctx, acl.Select, acl.Table, syntax.Name{catalog.SystemCatalog, "access", "audit"})
			if err != nil {
				return gate.Step{}, err
			}
			who := r.Who()
			rehearsal, err := r.Rehearse(ctx, &who, table)
			// verify goes on even if the audit table cannot be opened, so that its report can explain why.
			if err != nil && (action != "verify" || fault.Is(err, fault.PermissionDenied)) {
				return gate.Step{}, err
			}
			if slices.ContainsFunc(rehearsal.Tables, func(p gate.Protected) bool { return p.Any() }) {
				return gate.Step{}, fault.New(fault.PermissionDenied,
					"a filter or mask binds you on the audit table, so you can read it only by SQL")
			}
			return gate.Nothing(), read(r)
		})
}

func (s *Server) checkpoint(ctx context.Context, caller gate.Caller, _ *struct{}) (*body[api.Checkpoint], error) {
	out := &body[api.Checkpoint]{api.Checkpoint{PublicKey: s.w.Audit.PublicKey()}}
	return out, s.readAudit(ctx, caller, "checkpoint", func(*gate.Request) (err error) {
		out.Body.Checkpoint, err = s.w.Audit.Checkpoint(ctx)
		return err
	})
}

func (s *Server) verify(ctx context.Context, caller gate.Caller, in *body[api.VerifyRequest]) (*body[api.Verification], error) {
	out := &body[api.Verification]{}
	return out, s.readAudit(ctx, caller, "verify", func(r *gate.Request) (err error) {
		v := &out.Body
		if v.Log, err = s.w.Audit.Verify(ctx, in.Body.Checkpoints...); err == nil && in.Body.Tables && len(v.Log.Problems) == 0 {
			v.Tables, v.TableProblems, err = s.verifyTables(ctx, r)
		}
		r.Count("problems", int64(len(v.Log.Problems)+len(v.TableProblems)))
		return err
	})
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
	problems, err := s.w.Audit.VerifyTables(ctx, tables)
	return len(tables), problems, err
}

func (s *Server) events(ctx context.Context, caller gate.Caller, in *struct {
	After int64 `query:"after" minimum:"0" maximum:"1000000000000000" doc:"The seq of the last event already seen"`
	Limit int   `query:"limit" default:"1000" minimum:"1" maximum:"10000"`
	Wait  int   `query:"wait" minimum:"0" maximum:"60" doc:"With nothing new, hold the reply for up to this many seconds, until there is; then ask again"`
}) (*body[api.Events], error) {
	var events []audit.Record
	err := s.readAudit(ctx, caller, tailAction, func(r *gate.Request) (err error) {
		events, err = s.w.Audit.After(ctx, in.After, in.Limit)
		r.Note("after", strconv.FormatInt(in.After, 10))
		r.Count("rows", int64(len(events)))
		return err
	})
	if err != nil {
		return nil, err
	}
	// Events that arrive during the wait are left for the next request, which is authorized afresh. The events of
	// other tail requests do not end the wait, or followers would keep waking each other.
	deadline := time.After(time.Duration(in.Wait) * time.Second)
	for latest := events; err == nil && len(latest) < in.Limit && !slices.ContainsFunc(latest, isNews); {
		select {
		case <-time.After(tailPoll):
			latest, err = s.w.Audit.After(ctx, in.After, in.Limit)
			continue
		case <-deadline:
		case <-s.stopping:
		case <-ctx.Done():
		}
		break
	}
	return &body[api.Events]{api.Events{Events: append([]audit.Record{}, events...)}}, nil
}

func isNews(e audit.Record) bool {
	return e.Service != audit.Service || e.Action != tailAction || e.Decision != audit.Allow
}

func (s *Server) proveEvent(ctx context.Context, caller gate.Caller, in *struct {
	ID string `path:"id"`
}) (*body[audit.Proof], error) {
	out := &body[audit.Proof]{}
	return out, s.readAudit(ctx, caller, "prove", func(*gate.Request) (err error) {
		out.Body, err = s.w.Audit.Prove(ctx, in.ID)
		return err
	})
}

func (s *Server) proveExtension(ctx context.Context, caller gate.Caller, in *body[api.Checkpoint]) (*body[audit.Extension], error) {
	out := &body[audit.Extension]{}
	return out, s.readAudit(ctx, caller, "prove", func(*gate.Request) (err error) {
		out.Body, err = s.w.Audit.ProveExtension(ctx, in.Body.Checkpoint)
		return err
	})
}

package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"reflect"

	"github.com/danielgtaylor/huma/v2"
	"github.com/danielgtaylor/huma/v2/adapters/humago"
	"github.com/danielgtaylor/huma/v2/negotiation"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/formats/results"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/personal"
	"github.com/govd/govd/internal/server"
	"github.com/govd/govd/internal/server/api"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
)

// chunkBytes is how much of a result is buffered before it is sent. A statement that fails within the first chunk
// gets a plain error reply, with no rows.
const chunkBytes = 256 << 10

func (s *Server) sqlRoutes() {
	result := &huma.MediaType{Schema: s.api.OpenAPI().Components.Schemas.Schema(reflect.TypeFor[api.Result](), true, "")}
	run := post("runStatement", "/sql", "Run one SQL statement")
	run.Responses = map[string]*huma.Response{"200": {Description: "The result, streamed in the form that Accept asks for",
		Content: map[string]*huma.MediaType{results.JSON: result, results.CSV: {}, results.Arrow: {}}}}
	serviceRoute(s, run, s.runStatement)
	next := get("getPage", "/sql/pages/{page}", "Get the next page of a result")
	next.Responses = map[string]*huma.Response{"200": {Description: "The page",
		Content: map[string]*huma.MediaType{results.JSON: result}}}
	serviceRoute(s, next, s.nextPage)
	serviceRoute(s, del("closeResult", "/sql/pages/{page}", "Give up the rest of a result"), s.closeResult)
}

func (s *Server) runStatement(ctx context.Context, caller gate.Caller, in *struct {
	Accept   string `header:"Accept"`
	Verbatim bool   `query:"verbatim" doc:"In CSV, do not guard text that a spreadsheet would run as a formula"`
	Body     api.Statement
}) (*huma.StreamResponse, error) {
	caller.Purpose = cmp.Or(in.Body.Purpose, caller.Purpose)
	media := cmp.Or(negotiation.SelectQValueFast(in.Accept, []string{results.JSON, results.CSV, results.Arrow}), results.JSON)
	parameters, err := constants(in.Body.Parameters)
	if in.Body.PageSize > 0 && media != results.JSON {
		err = fault.New(fault.Invalid, "page_size is for JSON; CSV and Arrow are streamed whole")
	}
	if err != nil {
		return nil, s.Reject(ctx, caller, gate.Call{Service: "sql", Action: "parse", SQL: in.Body.Statement}, err)
	}
	before := statements.Session{Catalog: in.Body.Catalog, Schema: in.Body.Schema}
	session := before
	statement := server.Statement{Front: front, Caller: caller, Session: &session,
		Call: statements.Call{SQL: in.Body.Statement, Parameters: parameters}}
	return stream(ctx, media, in.Verbatim, func(out statements.Output) (notes []string, err error) {
		if in.Body.PageSize == 0 {
			err = s.Execute(ctx, statement, out)
		} else {
			notes, err = s.pages.send(ctx, &paged{s.Open(context.WithoutCancel(ctx), statement), caller.ID, in.Body.PageSize}, out)
		}
		if len(notes) == 0 && session != before {
			notes = []string{"catalog", session.Catalog, "schema", session.Schema}
		}
		return notes, err
	}), nil
}

func constants(parameters map[string]json.RawMessage) (map[string]bind.Constant, error) {
	all := make(map[string]bind.Constant, len(parameters))
	for name, raw := range parameters {
		decoder := json.NewDecoder(bytes.NewReader(raw))
		decoder.UseNumber()
		var value any
		err := decoder.Decode(&value)
		if err == nil {
			all[name], err = bind.ConstantOf(value)
		}
		if err != nil {
			return nil, fault.New(fault.Invalid, "the parameter %s: %w", personal.Of(name), fault.From(err))
		}
	}
	return all, nil
}

// stream replies with the rows that produce writes. The notes that it returns are name and value pairs, which end the
// reply.
func stream(ctx context.Context, media string, verbatim bool, produce func(statements.Output) ([]string, error)) *huma.StreamResponse {
	return &huma.StreamResponse{Body: func(c huma.Context) {
		_, w := humago.Unwrap(c)
		out := &resultWriter{w: w, media: media}
		switch media {
		case results.CSV:
			out.Encoder, out.media = results.NewCSV(out, verbatim), media+"; charset=utf-8"
		case results.Arrow:
			out.Encoder = results.NewArrow(out)
		default:
			out.Encoder = results.NewJSON(out)
		}
		notes, err := produce(out)
		if err == nil && !out.opened {
			err = out.Columns(nil)
		}
		if err == nil {
			err = out.End(notes...)
		}
		if err != nil {
			out.fail(problem(ctx, err))
		} else {
			_ = out.send() // the statement is over, even if the client has gone
		}
	}}
}

// resultWriter sends a result a chunk at a time.
type resultWriter struct {
	results.Encoder
	w            http.ResponseWriter
	media        string
	held         []byte
	opened, sent bool
}

func (r *resultWriter) Columns(columns []types.Field) error {
	r.opened = true
	return r.Encoder.Columns(columns)
}

func (r *resultWriter) Write(content []byte) (int, error) {
	if r.held = append(r.held, content...); len(r.held) < chunkBytes {
		return len(content), nil
	}
	return len(content), r.send()
}

func (r *resultWriter) send() error {
	r.w.Header().Set("Content-Type", r.media)
	_, err := r.w.Write(r.held)
	if r.held, r.sent = r.held[:0], true; err != nil {
		return fault.New(fault.Cancelled, "the client stopped reading the result")
	}
	return nil
}

// fail reports an error. If part of the result was already sent, it aborts the connection, so that no client mistakes
// that part for the whole. A JSON reply gets the problem appended first.
func (r *resultWriter) fail(p *api.Problem) {
	if !r.sent {
		p.Send(r.w)
		return
	}
	if r.media == results.JSON {
		text, _ := json.Marshal(p) // strings and numbers always encode
		r.held = append([]byte(`],"error":`), text...)
		if r.send() == nil {
			_ = http.NewResponseController(r.w).Flush()
		}
	}
	panic(http.ErrAbortHandler)
}

package httpapi

import (
	"cmp"
	"context"
	"net/http"

	"github.com/danielgtaylor/huma/v2"

	"github.com/govd/govd/internal/gate"
)

func operation(method, id, path, summary string) huma.Operation {
	return huma.Operation{OperationID: id, Method: method, Path: "/api/v1" + path, Summary: summary}
}

func get(id, path, summary string) huma.Operation {
	return operation(http.MethodGet, id, path, summary)
}

func post(id, path, summary string) huma.Operation {
	return operation(http.MethodPost, id, path, summary)
}

func del(id, path, summary string) huma.Operation {
	return operation(http.MethodDelete, id, path, summary)
}

// created makes an operation answer with 201.
func created(op huma.Operation) huma.Operation {
	op.DefaultStatus = http.StatusCreated
	return op
}

// route adds an operation that is one request to the gate. prepare is a gate.Prepare that also gets the input, and an
// output to fill in. The output is sent only if the gate allowed and audited the request.
func route[In, Out any](s *Server, op huma.Operation, call gate.Call,
	prepare func(context.Context, *gate.Request, *In, *Out) (gate.Step, error)) {
	serviceRoute(s, op, func(ctx context.Context, caller gate.Caller, in *In) (out *Out, err error) {
		err = s.Gate.Do(ctx, caller, call, func(ctx context.Context, r *gate.Request) (gate.Step, error) {
			out = new(Out)
			return prepare(ctx, r, in, out)
		})
		if b, ok := any(out).(interface{ finish() }); ok && err == nil {
			b.finish()
		}
		return out, err
	})
}

// serviceRoute adds an operation that hands its caller to a method of a service, which passes the gate itself.
func serviceRoute[In, Out any](s *Server, op huma.Operation, call func(context.Context, gate.Caller, *In) (*Out, error)) {
	op.BodyReadTimeout = s.config.Limits.TransferTimeout
	op.MaxBodyBytes = cmp.Or(op.MaxBodyBytes, int64(s.config.Limits.BodyBytes))
	huma.Register(s.api, op, func(ctx context.Context, in *In) (*Out, error) {
		out, err := call(ctx, callerOf(ctx), in)
		if err != nil {
			return nil, problem(ctx, err)
		}
		return out, nil
	})
}

type (
	// none is an input or output that has nothing.
	none = struct{}
	// byID is an input that has only an id, in its path.
	byID struct {
		ID string `path:"id"`
	}
	// body is an input or output that has only a JSON body.
	body[T any] struct {
		Body T
		// afterAudit, if a route sets it in its output, runs between the gate and the reply.
		afterAudit func()
	}
)

func (b *body[T]) finish() {
	if b.afterAudit != nil {
		b.afterAudit()
	}
}

// asBody turns what a service returns into an output.
func asBody[T any](value T, err error) (*body[T], error) { return &body[T]{Body: value}, err }

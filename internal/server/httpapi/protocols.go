package httpapi

import (
	"net/http"
	"strings"
	"time"

	"github.com/govd/govd/internal/gate"
)

// Protocol is a front end over HTTP that authenticates its callers itself, and has its own form of errors. It fills
// in the caller, and must have each request audited: by the gate, or as a refusal.
type Protocol interface {
	Serve(w http.ResponseWriter, r *http.Request, caller *gate.Caller)
}

// Mount serves a protocol under a path on the main port.
func (s *Server) Mount(path string, p Protocol) { s.mounted[path] = s.Handler(p) }

func (s *Server) mountedAt(path string) http.Handler {
	for prefix, handler := range s.mounted {
		if path == prefix || strings.HasPrefix(path, prefix+"/") {
			return handler
		}
	}
	return nil
}

// Handler gives a protocol's requests an id, a line in the log, metrics and the transfer timeout.
func (s *Server) Handler(p Protocol) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		reply, r, v := s.begin(w, r)
		defer s.logRequest(r, v, reply, time.Now())
		defer s.recoverPanic(reply, r, v)
		p.Serve(reply, r, &v.caller)
	})
}

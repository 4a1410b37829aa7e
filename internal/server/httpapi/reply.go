package httpapi

import (
	"net/http"
	"time"
)

// reply adds the headers that a status calls for, and drops a client that stops reading.
type reply struct {
	http.ResponseWriter
	timeout time.Duration
	before  func(status int)
	started bool
	status  int
	// broken is set once the client has stopped taking the reply.
	broken bool
}

func (r *reply) WriteHeader(status int) {
	if r.started {
		return
	}
	if r.started, r.status = true, status; r.before != nil {
		r.before(status)
	}
	switch status {
	case http.StatusUnauthorized:
		r.Header().Set("WWW-Authenticate", `Bearer realm="govd"`)
	case http.StatusTooManyRequests, http.StatusServiceUnavailable:
		r.Header().Set("Retry-After", "1")
	}
	r.extend()
	r.ResponseWriter.WriteHeader(status)
}

func (r *reply) Write(content []byte) (int, error) {
	r.WriteHeader(http.StatusOK)
	r.extend()
	n, err := r.ResponseWriter.Write(content)
	r.broken = r.broken || err != nil
	return n, err
}

func (r *reply) extend() {
	// An in-process writer does not support deadlines, so the error is ignored.
	_ = http.NewResponseController(r.ResponseWriter).SetWriteDeadline(time.Now().Add(r.timeout))
}

func (r *reply) Unwrap() http.ResponseWriter { return r.ResponseWriter }

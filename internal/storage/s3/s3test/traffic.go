package s3test

import (
	"net/http"
	"sync/atomic"
)

// Traffic counts the requests that pass through a Proxy, and the bytes in the bodies of their replies.
type Traffic struct{ requests, bytes atomic.Int64 }

// Forward is a handler for Proxy that counts a request and passes it on.
func (t *Traffic) Forward(w http.ResponseWriter, r *http.Request, store http.Handler) {
	t.requests.Add(1)
	store.ServeHTTP(countingWriter{w, &t.bytes}, r)
}

// Take returns the counts since it was last called.
func (t *Traffic) Take() (requests, bytes int64) { return t.requests.Swap(0), t.bytes.Swap(0) }

type countingWriter struct {
	http.ResponseWriter
	bytes *atomic.Int64
}

// Write counts first, so that the count is complete by the time the client has the reply.
func (w countingWriter) Write(body []byte) (int, error) {
	w.bytes.Add(int64(len(body)))
	return w.ResponseWriter.Write(body)
}

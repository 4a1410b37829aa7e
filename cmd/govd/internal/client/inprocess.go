package client

import (
	"io"
	"net/http"
)

// InProcess is a client of a handler, with no socket between them.
func InProcess(handler http.Handler) *Client {
	return &Client{Transport: direct{handler}, URL: "http://govd"}
}

type direct struct{ handler http.Handler }

func (d direct) RoundTrip(r *http.Request) (*http.Response, error) {
	if r = r.Clone(r.Context()); r.Body == nil {
		r.Body = http.NoBody
	}
	reader, writer := io.Pipe()
	p := &pipe{PipeWriter: writer, header: http.Header{}, status: make(chan int, 1)}
	done := make(chan struct{})
	go func() {
		defer close(done)
		defer func() {
			p.WriteHeader(http.StatusOK)
			if recover() != nil {
				_ = writer.CloseWithError(io.ErrUnexpectedEOF)
			}
			_ = writer.Close()
		}()
		d.handler.ServeHTTP(p, r)
	}()
	status := <-p.status
	return &http.Response{StatusCode: status, Header: p.sent, Body: waiting{reader, done}}, nil
}

// pipe is the handler's end.
type pipe struct {
	*io.PipeWriter
	header, sent http.Header
	status       chan int
}

func (p *pipe) Header() http.Header { return p.header }

func (p *pipe) WriteHeader(status int) {
	if p.sent == nil {
		p.sent = p.header.Clone()
		p.status <- status
	}
}

func (p *pipe) Write(content []byte) (int, error) {
	p.WriteHeader(http.StatusOK)
	return p.PipeWriter.Write(content)
}

// waiting is the client's end of the pipe. Close waits for the handler, so that the request is audited before the
// process moves on.
type waiting struct {
	*io.PipeReader
	done chan struct{}
}

func (w waiting) Close() error {
	err := w.PipeReader.Close()
	<-w.done
	return err
}

package client

import (
	"fmt"
	"io"
	"net/http"
	"time"
)

// Progress is a transport that shows on a terminal how long it has been waiting for a reply, and clears that line
// before returning the reply.
type Progress struct {
	http.RoundTripper
	Terminal io.Writer
	// After is how long to wait before showing anything.
	After time.Duration
}

// RoundTrip implements http.RoundTripper.
func (p Progress) RoundTrip(r *http.Request) (*http.Response, error) {
	const clearLine = "\r\x1b[K"
	began, answered, cleared := time.Now(), make(chan struct{}), make(chan struct{})
	go func() {
		defer close(cleared)
		for wait, shown := p.After, ""; ; wait, shown = time.Second, clearLine {
			select {
			case <-answered:
				fmt.Fprint(p.Terminal, shown)
				return
			case <-time.After(wait):
				fmt.Fprintf(p.Terminal, "%sWorking for %v; Ctrl-C cancels", clearLine, time.Since(began).Round(time.Second))
			}
		}
	}()
	defer func() { close(answered); <-cleared }()
	return p.RoundTripper.RoundTrip(r)
}

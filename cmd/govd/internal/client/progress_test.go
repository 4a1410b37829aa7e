package client

import (
	"net/http"
	"testing"
	"time"
)

type screen chan string

func (s screen) Write(text []byte) (int, error) {
	s <- string(text)
	return len(text), nil
}

func TestALongWaitIsShownAndRubbedOut(t *testing.T) {
	shown, first := make(screen, 100), ""
	c := InProcess(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { first = <-shown }))
	c.Transport = Progress{c.Transport, shown, time.Millisecond}
	if err := c.Call(t.Context(), http.MethodGet, "/", nil, nil); err != nil {
		t.Fatal(err)
	}
	close(shown)
	last := ""
	for last = range shown {
	}
	if first[:15] != "\r\x1b[KWorking for" || last != "\r\x1b[K" {
		t.Errorf("first %q, last %q", first, last)
	}
}

package e2e

import (
	"io"
	"net/http"
	"strings"
	"testing"
)

// Each change is made by a command, which is another process.
func TestPagesPortalsAndStreamsEndWithTheirAccess(t *testing.T) {
	s := shop(t)
	s.serveWire()
	ana := s.token("ana")
	const query = "SELECT r.id FROM shop.items i, range(1000000000000) r"
	page := s.expect(s.call(ana, "POST", "/api/v1/sql", `{"statement": "`+query+`", "page_size": 1}`), 200)
	next := s.portal(ana, query)
	request := must(http.NewRequest("POST", s.url+"/api/v1/sql", strings.NewReader(`{"statement": "`+query+`"}`)))
	request.Header.Set("Authorization", "Bearer "+ana)
	request.Header.Set("Accept", "text/csv")
	stream := must(http.DefaultTransport.RoundTrip(request)) //nolint:bodyclose // the next line closes it
	defer stream.Body.Close()
	next()

	s.admin("REVOKE SELECT ON VIEW shop.cheap FROM ana")
	page = s.expect(s.call(ana, "GET", "/api/v1/sql/pages/"+page.field("next_page"), ""), 200)
	if got := next(); got == "42501" || got == "closed" {
		t.Errorf("after another revoke, the portal gave %s", got)
	}

	s.admin("REVOKE SELECT ON TABLE shop.items FROM ana")
	s.expect(s.call(ana, "GET", "/api/v1/sql/pages/"+page.field("next_page"), ""), 403, "taken away")
	if got := next(); got != "42501" {
		t.Errorf("the portal gave %s", got)
	}
	// Only what the sockets' buffers hold can still arrive.
	if n, err := io.Copy(io.Discard, io.LimitReader(stream.Body, 64<<20)); err == nil {
		t.Errorf("the stream went on for %d bytes, or ended as if it were whole", n)
	}
}

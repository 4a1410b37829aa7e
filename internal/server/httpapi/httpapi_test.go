package httpapi_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/govd/govd/internal/config"
	"github.com/govd/govd/internal/server"
	"github.com/govd/govd/internal/server/httpapi"
	"github.com/govd/govd/internal/warehouse/warehousetest"
)

func newServer(w *warehousetest.Warehouse) *httpapi.Server {
	c := config.Default()
	return httpapi.New(server.New(w.Warehouse, c.Limits), c)
}

// gone is a client that has stopped reading.
type gone struct{ http.ResponseWriter }

func (gone) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestAClientThatLeavesCausesNoSecondEvent(t *testing.T) {
	w := warehousetest.New(t)
	defer func() {
		if cause := recover(); cause != any(http.ErrAbortHandler) {
			t.Errorf("the request ended with %v", cause)
		}
		w.Expect("admin", "SELECT action_name FROM system.access.audit WHERE service_name IN ('http', 'tokens')", "listTokens")
	}()
	handler := newServer(w).As(w.Caller("admin").ID)
	handler.ServeHTTP(gone{httptest.NewRecorder()}, httptest.NewRequest(http.MethodGet, "/api/v1/tokens", nil))
}

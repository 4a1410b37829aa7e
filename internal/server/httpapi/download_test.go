package httpapi_test

import (
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/warehouse/warehousetest"
)

// afterWrite is a client that has something done after each part of a reply.
type afterWrite struct {
	*httptest.ResponseRecorder
	do func()
}

func (a afterWrite) Write(part []byte) (int, error) {
	defer a.do()
	return a.ResponseRecorder.Write(part)
}

func TestADownloadEndsWithItsAccess(t *testing.T) {
	w := warehousetest.New(t)
	defer w.Start(t.Context())()
	w.Run("admin", `CREATE USER ana; GRANT MANAGE PRIVACY ON METASTORE TO ana;
		CREATE TABLE t AS SELECT 'p@example.org' AS email, sha2(cast(id AS STRING), 512) AS note FROM range(6000);
		ALTER TABLE t ALTER COLUMN email SET TAGS ('pii' = 'email', 'subject' = 'email')`)
	filed, err := w.Try("admin", "CREATE REQUEST ACCESS FOR (email = 'p@example.org')")
	if err != nil {
		t.Fatal(err)
	}
	id := filed.Rows[0][0].(string)
	whole, err := w.Privacy.Export(t.Context(), w.Caller("ana"), id)
	for deadline := time.Now().Add(time.Minute); fault.Is(err, fault.Conflict) && time.Now().Before(deadline); {
		time.Sleep(20 * time.Millisecond)
		whole, err = w.Privacy.Export(t.Context(), w.Caller("ana"), id)
	}
	if err != nil {
		t.Fatal(err)
	}
	client := afterWrite{httptest.NewRecorder(), func() { w.Run("admin", "REVOKE MANAGE PRIVACY ON METASTORE FROM ana") }}
	defer func() {
		if cause := recover(); cause != any(http.ErrAbortHandler) || !strings.HasPrefix(client.Body.String(), "PK") ||
			client.Body.Len() != 256<<10 {
			t.Errorf("%d of %d bytes were sent, and the request ended with %v", client.Body.Len(), len(whole), cause)
		}
	}()
	handler := newServer(w).As(w.Caller("ana").ID)
	handler.ServeHTTP(client, httptest.NewRequest(http.MethodGet, "/api/v1/requests/"+id+"/export", nil))
}

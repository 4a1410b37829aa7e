package e2e

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestAccessIsRequestedAndReviewedOverHTTP(t *testing.T) {
	t.Parallel()
	notices := make(chan string, 100)
	desk := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { notices <- string(must(io.ReadAll(r.Body))) }))
	defer desk.Close()
	s := newSite(t)
	s.admin("CREATE USER ana; CREATE TABLE pay AS SELECT 1 AS id; GRANT USE SCHEMA, BROWSE ON SCHEMA default TO users")
	admin, ana := s.token("admin"), s.token("ana")
	s.serve("--config", s.file(fmt.Sprintf("notices:\n  - {name: desk, url: %q, secret_file: %q, identities: true}",
		desk.URL, s.file("whsec_"+base64.StdEncoding.EncodeToString(make([]byte, 32))))))

	const requests, reviews = "/api/v1/access-requests", "/api/v1/access-reviews"
	ask := func(privilege string) answer {
		return s.call(ana, "POST", requests, fmt.Sprintf(`{"privileges": [%q], "object_type": "TABLE", "object_name": "pay",
			"until": %q, "reason": "Cy's complaint"}`, privilege, time.Now().Add(time.Hour).Format(time.RFC3339)))
	}
	s.expect(ask("SELECT"), 201, `"id":1`, `"pending"`)
	s.expect(ask("MODIFY"), 201, `"id":2`)
	s.expect(ask("MANAGE"), 201, `"id":3`)
	s.expect(s.call(ana, "POST", requests+"/1/approve", ""), 403, "their own")
	s.expect(s.call(admin, "POST", requests+"/1/approve", `{"until": "2001-01-01T00:00:00Z"}`), 400, "future")
	s.expect(s.call(admin, "POST", requests+"/1/approve", ""), 200, `"answered_by":"admin"`)
	s.expect(s.call(admin, "POST", requests+"/2/refuse", `{"reason": "Cy withdrew"}`), 200, `"refusal_reason":"Cy withdrew"`)
	s.expect(s.call(ana, "POST", requests+"/3/withdraw", ""), 200, `"withdrawn"`)
	s.expect(s.call(admin, "GET", requests+"?status=pending", ""), 200, `[]`)
	s.rows(ana, "SELECT * FROM pay", "[[1]]")

	s.expect(s.call(admin, "POST", reviews, `{"object_type": "SCHEMA", "object_name": "default"}`), 201, `"undecided":3`)
	s.expect(s.call(admin, "GET", reviews+"/1", ""), 200, `"principal":"ana"`, `"last_used"`)
	s.expect(s.call(admin, "POST", reviews+"/1/decisions", `{"decision": "keep"}`), 400, "items or the rest")
	s.expect(s.call(admin, "POST", reviews+"/1/decisions", `{"decision": "revoke", "items": [3]}`), 200, `"revoked":1`)
	s.expect(s.sql(ana, "SELECT * FROM pay"), 403)
	s.expect(s.call(ana, "GET", requests+"/1", ""), 200, `"revoked"`)
	s.expect(s.call(admin, "POST", reviews+"/1/decisions", `{"decision": "keep", "rest": true}`), 200, `"kept":2`)
	s.expect(s.call(admin, "POST", reviews+"/1/close", ""), 200, `"closed"`)
	s.expect(s.call(admin, "GET", reviews, ""), 200, `"ended_by":"admin"`)

	record, key := s.govd("certificate", "review", "--dir", s.dir, "1"), s.file(s.govd("certificate", "key", "--dir", s.dir))
	if said := s.govd("certificate", "verify", s.file(record), "--key", key); !strings.Contains(said, "2 kept and 1 revoked") {
		t.Error(said)
	}
	s.fails(1, "signature is wrong", "certificate", "verify", s.file(strings.Replace(record, `"ana"`, `"bo"`, 1)), "--key", key)

	var received string
	await(t, "the review's last notice", func() bool {
		for len(notices) > 0 {
			received += <-notices
		}
		return strings.Contains(received, `"status":"closed"`)
	})
	if !strings.Contains(received, `"requester":"ana"`) || strings.Contains(received, "Cy") {
		t.Error(received)
	}
}

package pipelines_test

import (
	"context"
	"encoding/base64"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/jobs"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/warehouse"
	"github.com/govd/govd/internal/warehouse/warehousetest"
	"github.com/govd/govd/internal/webhooks"
)

func TestAScheduledPipelineRetriesNotifiesAndIsMaintained(t *testing.T) {
	t.Parallel()
	received := make(chan string, 10)
	receiver := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) { received <- string(sure(io.ReadAll(r.Body))) }))
	defer receiver.Close()
	secret := filepath.Join(t.TempDir(), "secret")
	sure(0, os.WriteFile(secret, []byte("whsec_"+base64.StdEncoding.EncodeToString(make([]byte, 32))), 0o600))
	l := newLake(t, func(o *warehouse.Options) {
		o.Notices = []webhooks.Endpoint{{Name: "ops", URL: receiver.URL, SecretFile: secret, Events: []string{webhooks.PipelineFailed}}}
	})
	l.run(`CREATE TABLE t AS SELECT '1' AS n;
		CREATE PIPELINE p SCHEDULE EVERY 1 HOUR RETRIES 1 MAINTAIN EVERY 1 DAY AS '
			CREATE STREAMING TABLE numbers AS SELECT CAST(n AS INT) AS n FROM STREAM t WITH (ignoreDeletes);
			CREATE MATERIALIZED VIEW total AS SELECT sum(n) AS n FROM numbers;
			CREATE STREAMING TABLE texts AS SELECT * FROM STREAM t'`)
	after := func(d time.Duration) { sure(0, l.Pipelines.Work(t.Context(), time.Now().Add(d))) }
	after(0)
	l.run("INSERT INTO t VALUES ('2')")
	after(50 * time.Minute)
	l.expect("SELECT * FROM total", "1")
	after(time.Hour)
	l.expect("SELECT * FROM total", "3")

	l.run("INSERT INTO t VALUES ('a secret')")
	after(time.Hour)
	l.expect("SELECT count(*) FROM system.privacy.notices", "0")
	l.expect("SELECT count(*) FROM texts", "3")
	after(time.Minute)
	after(time.Minute)
	sure(0, l.Notices.Work(t.Context()))
	if len(received) != 1 {
		t.Fatalf("%d notices", len(received))
	}
	if body := <-received; !strings.Contains(body, `"pipeline":"main.default.p"`) || !strings.Contains(body, "pipeline.failed") || strings.Contains(body, "a secret") {
		t.Error(body)
	}
	after(25 * time.Hour)
	l.expect("SELECT event_type FROM event_log('p') WHERE table_name IS NULL ORDER BY seq",
		"update_completed", "update_completed", "update_retrying", "update_failed", "update_retrying", "maintenance_completed")
	l.expect("SELECT count(*) FROM event_log('p') WHERE message LIKE '%a secret%'", "0")
	l.expect("SELECT operation FROM (DESCRIBE HISTORY texts) ORDER BY version DESC LIMIT 1", "OPTIMIZE")
	l.expect("SELECT count(*) FROM system.access.audit WHERE action_name = 'vacuum'", "3")
}

func TestAContinuousPipelineTakesFilesAsTheyCome(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.WriteFile("in/1.csv", "id\n1\n")
	l.run(`CREATE PIPELINE p CONTINUOUS AS "CREATE STREAMING TABLE t AS SELECT * FROM STREAM read_files('$LANDING/in')"`)
	defer l.StartServerJobs(t.Context())()
	await := func(want string) {
		for deadline := time.Now().Add(2 * time.Minute); time.Now().Before(deadline); time.Sleep(200 * time.Millisecond) {
			if result, err := l.Try("admin", "SELECT sum(id) FROM t"); err == nil && result.Lines()[0] == want {
				return
			}
		}
		t.Fatalf("the sum never became %s: %q", want, l.run("SHOW PIPELINES"))
	}
	await("1")
	sure(0, os.Rename(l.WriteFile("in/_2.csv", "id\n10\n"), l.Landing+"/in/2.csv"))
	await("11")
}

func TestAJobThatHasLostItsLeaseCommitsNothing(t *testing.T) {
	t.Parallel()
	l := newLake(t)
	l.run("CREATE TABLE t (id INT)")
	err := jobs.IfFree(t.Context(), l.DB, "job", func(ctx context.Context) error {
		sure(0, l.DB.Update(ctx, func(tx *metastore.Tx) error {
			_, err := tx.Exec(ctx, "UPDATE leases SET fence = fence + 1 WHERE name = 'job'")
			return err
		}))
		return l.Statements.Execute(ctx, l.Caller("admin"), &statements.Session{}, "INSERT INTO t VALUES (1)", nil,
			&warehousetest.Result{})
	})
	if !fault.Is(err, fault.Conflict) {
		t.Errorf("the write gave %v", err)
	}
	l.expect("SELECT count(*) FROM t", "0")
}

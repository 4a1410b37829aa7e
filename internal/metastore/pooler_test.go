package metastore_test

import (
	"crypto/rand"
	"fmt"
	"net"
	"net/url"
	"os"
	osexec "os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/metastore/metastoretest"
	"github.com/govd/govd/internal/testenv"
)

// behindPgBouncer starts one in session mode, and gives the URL that leads through it.
func behindPgBouncer(t *testing.T, direct string) string {
	program, err := osexec.LookPath("pgbouncer")
	if err != nil {
		testenv.Missing(t, "pgbouncer")
	}
	free, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	_ = free.Close()
	server, _ := url.Parse(direct)
	users, settings := filepath.Join(t.TempDir(), "users"), filepath.Join(t.TempDir(), "pgbouncer.ini")
	for path, content := range map[string]string{
		users: fmt.Sprintf("%q \"\"\n", server.User.Username()),
		settings: fmt.Sprintf("[databases]\n* = host=%s port=%s\n[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = %d\n"+
			"unix_socket_dir =\nauth_type = trust\nauth_file = %s\npool_mode = session\n",
			server.Hostname(), server.Port(), free.Addr().(*net.TCPAddr).Port, users),
	} {
		if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	args := []string{settings}
	if os.Geteuid() == 0 { // it refuses to run as root
		args = append(args, "--user", "nobody")
	}
	pooler := osexec.Command(program, args...)
	if err := pooler.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = pooler.Process.Kill(); _ = pooler.Wait() })
	server.Host = free.Addr().String()
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(10 * time.Millisecond) {
		if conn, err := net.Dial("tcp", server.Host); err == nil {
			_ = conn.Close()
			break
		}
	}
	return server.String()
}

func TestBehindPgBouncerInSessionMode(t *testing.T) {
	pooled := behindPgBouncer(t, metastoretest.PostgresURL(t))
	var both [2]*metastore.DB
	for i := range both {
		db, err := metastore.OpenPostgres(t.Context(), t.TempDir(), pooled)
		if both[i] = db; err != nil {
			t.Fatal(err)
		}
	}
	a, b := both[0], both[1]
	defer b.Close()
	exec(t, a, "CREATE TABLE t (n BIGINT); INSERT INTO t VALUES (1)")
	got, err := metastore.Column[string](t.Context(), b, "SELECT current_setting('idle_in_transaction_session_timeout') FROM t")
	if fmt.Sprint(got) != "[2min]" || !b.Alive(a.Process()) {
		t.Error(got, err)
	}
	if err := a.Close(); err != nil || b.Alive(a.Process()) {
		t.Errorf("after it closed: %v", err)
	}
}

func TestAKeyTooLongToIndexIsTheCallersError(t *testing.T) {
	db, _ := replicas(t)
	exec(t, db, "CREATE TABLE t (name TEXT PRIMARY KEY)")
	name := ""
	for len(name) < 10000 {
		name += rand.Text() // which does not compress
	}
	err := db.Update(t.Context(), func(tx *metastore.Tx) error {
		_, err := tx.Exec(t.Context(), "INSERT INTO t VALUES (?)", name)
		return err
	})
	if !fault.Is(err, fault.Invalid) {
		t.Error(err)
	}
}

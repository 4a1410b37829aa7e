package e2e

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

func TestApplicationsTokenizeOverHTTP(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.admin("CREATE USER app; CREATE SCHEMA s; CREATE VAULT s.v QUOTA 2; GRANT USE SCHEMA ON SCHEMA s TO app; GRANT TOKENIZE ON VAULT s.v TO app")
	app := s.token("app")
	s.serve()
	const path = "/api/v1/vaults/s.v/"
	tokens := s.expect(s.call(app, "POST", path+"tokenize", `{"values": ["quokka@example.org", null, "b"]}`), 200).field("tokens")
	if want := s.admin("SELECT tokenize('quokka@example.org', 's.v') AS t")[len("t\n"):]; !strings.HasPrefix(tokens, `["`+want+`",null,"tok_`) {
		t.Errorf("got %s, and from SQL %s", tokens, want)
	}
	back := `{"tokens": ` + tokens + `}`
	s.expect(s.call("", "POST", path+"detokenize", back), 401)
	s.expect(s.call(app, "POST", path+"detokenize", back), 403)
	s.admin("GRANT DETOKENIZE ON VAULT s.v TO app")
	s.expect(s.call(app, "POST", path+"detokenize", back), 200, `["quokka@example.org",null,"b"]`)
	s.expect(s.call(app, "POST", path+"detokenize", back), 413, "quota")
	s.expect(s.call(app, "POST", path+"tokenize", `{"values": [`+strings.Repeat(`"a",`, 10_000)+`"a"]}`), 413, "at most")
	s.expect(s.call(app, "POST", path+"tokenize", `{"values": [1]}`), 400)
	s.rows(s.token("admin"), "SELECT request_params['detokenized'] FROM system.access.audit WHERE action_name = 'detokenize' AND response.status_code = 200", `[["2"]]`)
	s.expectNoResidue(s.dir, "quokka@example.org")
}

func TestAfterAKillNoTableHoldsATokenThatTheVaultLacks(t *testing.T) {
	t.Parallel()
	s := newSite(t)
	s.admin("CREATE VAULT v; CREATE TABLE t (id BIGINT, token STRING)")
	admin := s.token("admin")
	var next, committed atomic.Int64
	for round := range int64(5) {
		s.serve()
		var writers sync.WaitGroup
		goal := committed.Load() + 2
		for range 8 {
			writers.Go(func() {
				for status := 200; status != 0; {
					from := next.Add(3000)
					if status = s.sql(admin, fmt.Sprintf("INSERT INTO t SELECT id, tokenize(id, 'v') FROM range(%d, %d)", from, from+6000)).status; status == 200 {
						committed.Add(1)
					}
				}
			})
		}
		for until := time.Now().Add(time.Minute); committed.Load() < goal && time.Now().Before(until); {
			time.Sleep(time.Millisecond)
		}
		time.Sleep(time.Duration(round) * 13 * time.Millisecond)
		s.signal(syscall.SIGKILL)
		writers.Wait()
	}
	s.serve()
	s.rows(admin, `SELECT count(*) >= 60000, count_if(NOT detokenize(token, 'v') <=> string(id)), count(DISTINCT token) = count(DISTINCT id) FROM t`, "[[true,0,true]]")
}

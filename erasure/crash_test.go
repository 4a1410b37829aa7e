package erasure_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/governance/governedfiles"
	"github.com/govd/govd/internal/storage"
	"github.com/govd/govd/internal/storage/storagetest"
	"github.com/govd/govd/internal/testenv"
	"github.com/govd/govd/internal/warehouse"
)

// stage has Zoë in the log's statistics, in a vault, and in a copy.
func stage(t *testing.T, mode string) (s site, token string) {
	s = newSite(t)
	s.SQL(`CREATE TABLE s.people (id INT PRIMARY KEY, email STRING, street STRING) TBLPROPERTIES ('delta.appendOnly' = 'true', ` + history(mode) + `);
		INSERT INTO s.people VALUES (1, '` + zoe + `', '` + zoeStreet + `'), (2, 'bo@example.org', 'Birch Lane 2')`)
	s.tag("people.email=!email people.street=address")
	return s, s.SQL("CREATE VAULT s.v; CREATE TABLE s.mailing AS SELECT id, tokenize(email, 's.v') AS t FROM s.people; SELECT t FROM s.mailing WHERE id = 1")[0]
}

// resumes checks a request whose pass was cut short, and finishes it.
func (s site) resumes(id, token string) {
	s.T.Helper()
	if s.requests(id)[0].Status == "completed" {
		s.clean(zoe, zoeStreet, token)
	}
	r := s.ends(id, "erased")
	s.clean(zoe, zoeStreet, token)
	s.ExpectRows("SELECT id, email, street, detokenize(t, 's.v') FROM s.people FULL JOIN s.mailing USING (id)", "2 | bo@example.org | Birch Lane 2 | bo@example.org")
	if mode := r.Report.Tables[0].Mode; mode == standIns && r.Report.Tables[1].Mode == standIns {
		s.ExpectRows("SELECT id FROM s.people VERSION AS OF 1", "2")
		s.ExpectRows("SELECT id, _change_type, _commit_version FROM table_changes('s.people', 0)", "2 | insert | 1")
	}
	s.ExpectRows("SHOW TBLPROPERTIES s.people ('delta.appendOnly')", "delta.appendOnly | true")
	if len(r.Report.Tables) != 2 || r.Report.Tables[0].Deleted != 1 || r.Report.Tables[1].Deleted != 1 || r.Report.VaultEntries != 1 || r.HoldsIdentities {
		s.T.Error(show(r))
	}
}

func TestARequestResumesFromEachStep(t *testing.T) {
	everyMode(t, func(t *testing.T, mode string) {
		base, token := stage(t, mode)
		id := base.file(zoe)
		var seen []string
		for n := 1; len(seen) == n-1; n++ {
			t.Run(fmt.Sprint(n), func(t *testing.T) {
				s, steps := base.copy(t), 0
				s.Erasure.BeforeEachStep(func(step string) error {
					if steps++; steps != n {
						return nil
					}
					seen = append(seen, step)
					return errors.New("killed")
				})
				if err := s.Erasure.Work(t.Context()); (err != nil) != (len(seen) == n) {
					t.Fatalf("after %q: %v", seen, err)
				}
				s.resumes(id, token)
			})
		}
		for _, step := range strings.Fields("search delete drain purge purgeVaults verify certify") {
			if !slices.Contains(seen, step) {
				t.Errorf("it was never cut at %s, only at %q", step, seen)
			}
		}
	})
}

// faulty makes the calls to one table's storage fail on cue.
func (s site) faulty(table string) *storagetest.Faulty {
	s.T.Helper()
	store, err := storage.At(table)
	s.Must(err)
	f, open := &storagetest.Faulty{Store: store}, s.TableStores
	s.TableStores = func(location string) (storage.Store, error) {
		if location == table {
			return f, nil
		}
		return open(location)
	}
	return f
}

func TestARequestResumesFromEachStorageCall(t *testing.T) {
	everyMode(t, func(t *testing.T, mode string) {
		base, token := stage(t, mode)
		id := base.file(zoe)
		base.atEachStorageCall(t, "s.people", func(s site) { s.resumes(id, token) })
	})
}

// The table has been through one erasure, so this one replaces stand-ins and cleaned commits too.
// Her street is a partition of its own, and a predicate in the log quotes it.
func TestStandInsOutlastACrashAtEachStorageCall(t *testing.T) {
	loadShapes(t)
	base := newSite(t)
	base.SQL("CREATE TABLE s.t (id BIGINT, email STRING, street STRING, region STRING) PARTITIONED BY (street)")
	testenv.Peer(t, `write_deltalake(args[0], pa.concat_tables([rows(1, 2), rows(3, 4, 5).set_column(2, "street", pa.array(["Shared Street"] * 3))]), mode="append")
DeltaTable(args[0]).update(predicate=f"street = '{STREET}' OR id = 4", new_values={"region": "'r9'"})`, base.location("s.t"))
	base.SQL(tagEmailAndStreet)
	base.erase("p3@example.org")
	past := base.past("s.t", "id NOT IN (1, 5)")
	ids := []string{base.file(zoe), base.file("p5@example.org")}
	base.atEachStorageCall(t, "s.t", func(s site) {
		s.still(past)
		for _, id := range ids {
			if done := s.ends(id, "erased").Report.Tables[0]; done.Mode != standIns || len(done.VersionsLost) > 0 {
				s.T.Error(show(done))
			}
		}
		s.clean(zoe, zoeStreet, "p5@example.org")
		s.still(past)
	})
}

// atEachStorageCall works on a copy of the site for each call to a table's storage, fails that call, and checks
// what is left. Every write is tried, and a sample of the reads unless GOVD_TEST_EXHAUSTIVE is set.
func (s site) atEachStorageCall(t *testing.T, table string, check func(site)) {
	folder := strings.TrimPrefix(s.location(table), s.Dir)
	var mu sync.Mutex
	var calls []string
	trial := s.copy(t)
	trial.faulty(trial.Dir + folder).Before = func(method, _ string) { mu.Lock(); calls = append(calls, method); mu.Unlock() }
	trial.work()
	if len(calls) < 50 {
		t.Fatalf("only %d calls were seen", len(calls))
	}
	for i, method := range calls {
		ways := []storagetest.Mode{storagetest.Crash, storagetest.CrashAfterward}
		if !slices.Contains([]string{"Create", "Replace", "Adopt", "Delete"}, method) {
			if ways = []storagetest.Mode{storagetest.Refuse}; i%25 != 0 && os.Getenv("GOVD_TEST_EXHAUSTIVE") == "" {
				continue
			}
		}
		for _, way := range ways {
			t.Run(fmt.Sprint(i+1, method, way), func(t *testing.T) {
				s := s.copy(t)
				f := s.faulty(s.Dir + folder)
				f.FailAt(i+1, way)
				_ = s.Erasure.Work(t.Context())
				f.FailAt(0, way)
				s.Tables.Forget()
				check(s)
			})
		}
	}
}

// slowCopy starts a CREATE TABLE AS that has read Zoë, and commits only once released.
func (s site) slowCopy() (release func(), done chan error) {
	read, released, open := make(chan struct{}), make(chan struct{}), s.TableStores
	var once sync.Once
	s.TableStores = func(location string) (storage.Store, error) {
		store, err := open(location)
		return &storagetest.Faulty{Store: store, Before: func(method, _ string) {
			if method == "Adopt" {
				first := false
				if once.Do(func() { first = true }); first {
					close(read)
					<-released
				}
			}
		}}, err
	}
	done = make(chan error, 1)
	go func() { done <- second(s.Try("admin", "CREATE TABLE s.slow AS SELECT * FROM s.people")) }()
	<-read
	return func() { close(released) }, done
}

func TestASlowCopyIsWaitedForAndErased(t *testing.T) {
	s := newSite(t).people()
	release, done := s.slowCopy()
	id, worked := s.file(zoe), make(chan error, 1)
	go func() { worked <- s.Erasure.Work(t.Context()) }()
	select {
	case err := <-worked:
		t.Errorf("the erasure ended while the copy still ran: %v, %s", err, show(s.requests(id)))
		worked <- nil
	case <-time.After(time.Second):
	}
	release()
	s.Must(errors.Join(<-done, <-worked))
	s.ends(id, "erased")
	s.ExpectRows("SELECT id FROM s.slow ORDER BY 1", "2", "3")
	s.clean(zoe, zoeStreet)
}

func TestACopyThatIsTooSlowIsAborted(t *testing.T) {
	s := newSite(t, func(o *warehouse.Options) { o.Erasure.StatementWait = time.Millisecond }).people()
	release, done := s.slowCopy()
	time.AfterFunc(2*time.Second, release)
	s.erase(zoe)
	if err := <-done; err == nil {
		s.ExpectRows("SELECT id FROM s.slow ORDER BY 1", "2", "3")
	}
	s.clean(zoe, zoeStreet)
}

// A request that began before a vault's entry was deleted may be making a governed file with the entry's value.
func TestAPassThatPurgesOnlyAVaultWaitsForThoseWhoMakeFiles(t *testing.T) {
	base, _ := stage(t, standIns)
	s := base.copy(t, func(o *warehouse.Options) { o.Erasure.StatementWait = time.Millisecond })
	_, err := s.Files.Folder(t.Context(), s.Caller("admin"), governedfiles.Target{Name: []string{"main", "s", "people"}})
	s.Must(err)
	id := s.file(zoe)
	s.Erasure.BeforeEachStep(func(step string) error { return map[string]error{"purgeVaults": errors.New("killed")}[step] })
	if s.Erasure.Work(t.Context()) == nil {
		t.Fatal("the pass was not cut short")
	}
	ctx, stop := context.WithCancel(t.Context())
	var maker sync.WaitGroup
	defer maker.Wait()
	defer stop()
	var making context.Context
	running := make(chan context.Context)
	run := func(_ context.Context, r *gate.Request) (gate.Step, error) {
		r.OpenToAll()
		return gate.Run(func(ctx context.Context, _ *gate.Permit) error { running <- ctx; <-ctx.Done(); return ctx.Err() }), nil
	}
	s.Erasure.BeforeEachStep(func(step string) error {
		if step == "purgeVaults" && making == nil {
			maker.Go(func() { _ = s.Gate.Do(ctx, s.Caller("admin"), gate.Call{Service: "s3", Action: "queryTable"}, run) })
			making = <-running
		}
		return nil
	})
	if s.ends(id, "erased"); making.Err() == nil {
		t.Error("the erasure was certified while an older request still ran")
	}
}

func TestWhatArrivesDuringTheRunIsCaught(t *testing.T) {
	loadShapes(t)
	for name, intrusion := range map[string]string{
		"a planted copy":          "pq.write_table(rows(1), args[0] + '/copy.parquet')",
		"another engine's commit": "write_deltalake(args[0], rows(1, 8), mode='append')",
	} {
		for _, at := range []string{"delete", "drain", "purge", "purgeVaults", "verify"} {
			t.Run(name+" before "+at, func(t *testing.T) {
				s, intruded := newSite(t), false
				path := filepath.Join(s.Landing, "t")
				testenv.Peer(t, "plain(args[0])", path)
				s.SQL("CREATE TABLE s.t LOCATION '" + path + "'")
				s.tag("t.email=!email")
				s.Erasure.BeforeEachStep(func(step string) error {
					if step == at && !intruded {
						intruded = true
						testenv.Peer(t, intrusion, path)
					}
					return nil
				})
				s.erase(zoe)
				s.clean(zoe, zoeStreet)
				s.ExpectRows("SELECT count(*) FROM s.t", map[bool]string{true: "7", false: "6"}[strings.Contains(intrusion, "append")])
			})
		}
	}
}

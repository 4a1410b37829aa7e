package server

import (
	"context"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/govd/govd/internal/config"
	"github.com/govd/govd/internal/fault"
)

func TestEachPrincipalGetsHalfOfWhatIsLeft(t *testing.T) {
	p := newPool(16)
	var got []int
	for _, principal := range []string{"a", "b", "c", "d", "e", "f"} {
		n := 0
		for p.tryTake(principal) {
			n++
		}
		got = append(got, n)
	}
	if want := []int{8, 4, 2, 1, 1, 0}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAFreedSlotGoesToWhoeverHoldsTheFewest(t *testing.T) {
	p := newPool(3)
	if !p.tryTake("a") || !p.tryTake("b") || !p.tryTake("c") {
		t.Fatal("a slot is missing")
	}
	ctx, cancel := context.WithCancel(t.Context())
	admitted := make(chan string)
	for i, principal := range []string{"a", "d"} {
		go func() {
			if !p.take(ctx, principal) {
				principal = "nobody"
			}
			admitted <- principal
		}()
		for queued := 0; queued <= i; time.Sleep(time.Millisecond) {
			p.mu.Lock()
			queued = p.waiting.Len()
			p.mu.Unlock()
		}
	}
	p.release("c")
	first := <-admitted
	cancel()
	if second := <-admitted; first != "d" || second != "nobody" || p.waiting.Len() != 0 || p.taken != 3 {
		t.Errorf("admitted %s and then %s, with %d slots taken", first, second, p.taken)
	}
}

func TestFewLongStatementsRunAtOnce(t *testing.T) {
	a, long := newAdmission(config.Limits{RunningStatements: 16, OpenStatements: 64}), strings.Repeat(" ", longStatementBytes+1)
	var got []bool
	for _, sql := range []string{long, long, long, "SELECT 1"} {
		ticket, err := a.admit(t.Context(), "ana", sql)
		if got = append(got, err == nil); err == nil {
			defer ticket.release()
		}
	}
	if !slices.Equal(got, []bool{true, true, false, true}) || a.open.gauge() != 3 {
		t.Errorf("admitted: %v, with %v open", got, a.open.gauge())
	}
}

func TestControlStatementsPassAFullServer(t *testing.T) {
	a := newAdmission(config.Limits{RunningStatements: 1, OpenStatements: 2})
	first, err := a.admit(t.Context(), "ana", "SELECT 1")
	if err != nil {
		t.Fatal(err)
	}
	for _, principal := range []string{"ana", "admin"} { // the one has no open slot, and the other no running one
		if _, err := a.admit(t.Context(), principal, "SELECT 1"); !fault.Is(err, fault.Unavailable) {
			t.Errorf("a query of %s: %v", principal, err)
		}
		for _, sql := range []string{"SHOW STATEMENTS", "CANCEL STATEMENT 'x'", "ALTER USER ana DEACTIVATE", "DROP USER ana",
			"REVOKE SELECT ON TABLE t FROM ana", "DENY SELECT ON TABLE t TO ana", "ALTER GROUP g DROP USER ana"} {
			ticket, err := a.admit(t.Context(), principal, sql)
			if err != nil {
				t.Fatalf("%s: %v", sql, err)
			}
			ticket.release()
		}
	}
	// Once its result has begun, a statement is running only while it works.
	first.releaseRunning()
	first.work(t.Context(), func() {
		if a.running.gauge() != 1 {
			t.Error("work took no running slot")
		}
	})
	if first.release(); a.open.gauge()+a.running.gauge()+a.control.gauge() != 0 {
		t.Error("a slot was not given up")
	}
}

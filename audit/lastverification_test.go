package audit

import (
	"context"
	"os"
	"testing"
	"time"
)

func TestTheLastVerificationIsOnlyWhatWasChecked(t *testing.T) {
	f, ctx := threeBatches(t), t.Context()
	if last := must(f.LastVerification(ctx)); last != nil {
		t.Fatalf("before any verification: %+v", last)
	}
	must(f.Verify(ctx))
	f.batch(4)
	check(f.Record(ctx, sample(0)))
	passed := must(f.LastVerification(ctx))
	if passed.Log.Size != 15 || passed.EventsSince != 5 || len(passed.Log.Problems) > 0 {
		t.Errorf("after five more events: %+v", passed)
	}

	// None of these says anything about the log as it is now. Nor does asking read it, since it is gone.
	check(os.RemoveAll(f.options.Location))
	cancelled, cancel := context.WithCancel(ctx)
	cancel()
	_, _ = f.Verify(cancelled)
	_, _ = f.Verify(ctx, "no checkpoint")
	if last := must(f.LastVerification(ctx)); !last.Time.Equal(passed.Time) {
		t.Errorf("after a cancelled and a mistaken verification: %+v", last)
	}

	_, _ = f.Verify(ctx)
	f.remember(&PastVerification{Time: time.Now().Add(-time.Hour)}) // a slow one, which began before the damage
	if last := must(f.LastVerification(ctx)); len(last.Log.Problems) == 0 {
		t.Errorf("a log that cannot be read counts as verified: %+v", last)
	}
}

package jobs_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/govd/govd/internal/jobs"
)

func TestAJobRunsEachPeriodAfterFailuresAndWhenWoken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var wake jobs.Signal
		runs := 0
		stop := jobs.Start(t.Context(), jobs.Job{Name: "count", Every: time.Minute, Wake: &wake,
			Do: func(context.Context) error {
				if runs++; runs == 4 {
					wake.Send() // while it runs
				}
				return errors.New("no luck")
			}})
		expect := func(want int) {
			t.Helper()
			if synctest.Wait(); runs != want {
				t.Fatalf("%d runs, want %d", runs, want)
			}
		}
		expect(1)
		time.Sleep(2 * time.Minute)
		expect(3)
		wake.Send()
		expect(5)
		stop()
		time.Sleep(time.Hour)
		expect(5)
	})
}

package jobs_test

import (
	"context"
	"errors"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/govd/govd/internal/jobs"
)

func TestAJobRunsEachPeriodAfterFailuresAndWhenWoken(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var wake jobs.Signal
		var runs atomic.Int64
		stop := jobs.Start(t.Context(), jobs.Job{Name: "count", Every: time.Minute, Wake: &wake,
			Do: func(context.Context) error {
				if runs.Add(1) == 4 {
					wake.Send() // while it runs
				}
				return errors.New("no luck")
			}})
		expect := func(want int64) {
			t.Helper()
			if synctest.Wait(); runs.Load() != want {
				t.Fatalf("%d runs, want %d", runs.Load(), want)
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

func TestAnItemThatKeepsFailingIsTriedOnceAMinute(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var retries jobs.Retries
		broken := errors.New("no luck")
		attemptsInAnHour := func(item string, result error) (attempts int) {
			for range 3600 {
				if err := retries.Try(item, func() error { attempts++; return result }); result != nil && err == nil {
					t.Fatal("waiting hid the failure")
				}
				time.Sleep(time.Second)
			}
			return attempts
		}
		if n := attemptsInAnHour("a", broken); n < 60 || n > 70 {
			t.Errorf("%d attempts at a broken item", n)
		}
		if n := attemptsInAnHour("a", nil); n < 3540 {
			t.Errorf("%d attempts once it was repaired", n)
		}
	})
}

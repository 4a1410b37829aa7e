package erasure_test

import (
	"syscall"
	"testing"
	"time"

	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/warehouse/warehousetest"
)

// processorTime is the seconds that this process has used.
func processorTime(b *testing.B) float64 {
	var usage syscall.Rusage
	if err := syscall.Getrusage(syscall.RUSAGE_SELF, &usage); err != nil {
		b.Fatal(err)
	}
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano()).Seconds()
}

// BenchmarkBulkErasure compares the processor time of 10,000 erasures with that of 1,000, from their filing until the
// background jobs have signed every certificate and stored every audit event.
func BenchmarkBulkErasure(b *testing.B) {
	cost := func(n int) float64 {
		s := site{warehousetest.New(b)}
		s.Crowd(100_000)
		defer s.Start(b.Context())()
		before := processorTime(b)
		s.FileForCrowd(store.Erasure, n)
		for busy := true; busy; time.Sleep(250 * time.Millisecond) {
			outstanding, err := store.Outstanding(b.Context(), s.DB, store.Erasure)
			s.Must(err)
			backlog, err := s.Audit.Backlog(b.Context())
			s.Must(err)
			busy = outstanding || backlog > 0
		}
		seconds := processorTime(b) - before
		s.ExpectRows("SELECT DISTINCT outcome FROM system.privacy.requests", "erased")
		return seconds
	}
	for b.Loop() {
		few, many := cost(1000), cost(10_000)
		b.ReportMetric(many, "cpu-s")
		b.ReportMetric(many/few, "10000/1000")
	}
}

package erasure_test

import (
	"testing"

	"github.com/govd/govd/erasure"
	"github.com/govd/govd/internal/privacy/requests/store"
	"github.com/govd/govd/internal/testenv"
)

func TestBulkErasuresCostNoMoreEachUntilAllAreCertified(t *testing.T) {
	work := func(n int) uint64 {
		s := newSite(t)
		s.Crowd(1000)
		filed := s.FileForCrowd(store.Erasure, n)
		if idle := testenv.Allocations(func() { s.Must(s.Privacy.Work(t.Context())) }); idle > 500 {
			t.Errorf("with %d erasures waiting, the worker for other requests made %d allocations", n, idle)
		}
		allocations := testenv.Allocations(s.work)
		if left, err := store.Uncertified(t.Context(), s.DB); len(left) > 0 || err != nil {
			t.Fatalf("%d of %d requests have no certificate: %v", len(left), n, err)
		}
		key, err := s.Erasure.PublicKey(t.Context(), s.Caller("admin"))
		s.Must(err)
		for _, r := range filed {
			document, err := store.Certificate(t.Context(), s.DB, r.ID)
			s.Must(err)
			if c, err := erasure.VerifyCertificate(document, []byte(key)); err != nil || c.Request != r.ID || c.Outcome != "erased" {
				t.Fatalf("request %s has the certificate %+v: %v", r.ID, c, err)
			}
		}
		return allocations
	}
	if few, many := work(30), work(300); many > 10*few {
		t.Errorf("30 erasures took %d allocations, and 300 took %d", few, many)
	}
}

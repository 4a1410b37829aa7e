package audit

import (
	"testing"

	"github.com/govd/govd/internal/testenv"
)

func TestManyProofsShareTheirReading(t *testing.T) {
	f := open(t, t.TempDir())
	for _, n := range []int{300, maxRun, 700} {
		f.batch(n)
	}
	ids := []string{"absent"}
	for i, e := range must(f.After(f.ctx, 0, 2*maxRun)) {
		if i%7 == 0 {
			ids = append(ids, e.ID)
		}
	}
	var proofs map[string]Proof
	one := testenv.Allocations(func() { must(f.Prove(f.ctx, ids[len(ids)/2])) })
	all := testenv.Allocations(func() { proofs = must(f.ProveAll(f.ctx, ids)) })
	if all > 5*one || len(proofs) != len(ids)-1 {
		t.Errorf("%d proofs for %d events took %d allocations, and one takes %d", len(proofs), len(ids)-1, all, one)
	}
	for id, p := range proofs {
		if err := p.Verify(f.PublicKey()); err != nil || p.Event.ID != id {
			t.Fatalf("the proof for %s is of %s: %v", id, p.Event.ID, err)
		}
	}
}

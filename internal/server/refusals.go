package server

import (
	"context"
	"strconv"
	"sync"
	"time"

	"golang.org/x/time/rate"

	"github.com/govd/govd/audit"
	"github.com/govd/govd/internal/authn"
	"github.com/govd/govd/internal/gate"
)

const (
	// singleRefusals is the burst of refusals that each get their own audit event; after it, one per second does. The
	// others are counted, and written together every foldEvery.
	singleRefusals = 50
	foldEvery      = 5 * time.Second
	// maxFolds bounds the distinct counted refusals in one period. Any beyond it are counted without their address
	// and actor.
	maxFolds = 20
)

// refusal is why a request never reached the gate. Equal refusals can be folded into one event with a count.
type refusal struct {
	front, action, message  string
	status                  int
	address, actorID, actor string
	unknown                 authn.UnknownUser
}

// refusals writes refusals to the audit log. Anyone can cause one, so under a flood they are counted and written
// together, and cannot fill the log.
type refusals struct {
	log    *audit.Log
	single *rate.Limiter

	mu     sync.Mutex
	folded map[refusal]int
}

func newRefusals(log *audit.Log) *refusals {
	return &refusals{log: log, single: rate.NewLimiter(1, singleRefusals), folded: map[refusal]int{}}
}

func (r refusal) event(count int) audit.Event {
	e := audit.Event{Service: r.front, Action: r.action, ActorID: r.actorID, ActorName: r.actor, SourceIP: r.address,
		Decision: audit.Deny, Status: r.status, Error: r.message, Params: map[string]string{"count": strconv.Itoa(count)}}
	if r.unknown.Issuer != "" {
		e.Params["issuer"], e.Params["subject"] = r.unknown.Issuer, r.unknown.Subject
	}
	return e
}

func (rs *refusals) record(ctx context.Context, r refusal, actor string, caller gate.Caller) {
	r.address, r.actorID, r.actor = caller.Address, caller.ID, actor
	if rs.single.Allow() {
		e := r.event(1)
		if e.RequestID, e.UserAgent = caller.RequestID, caller.UserAgent; caller.TokenID != "" {
			e.Params["token_id"] = caller.TokenID
		}
		if rs.log.Record(ctx, e) == nil {
			return
		}
	}
	rs.fold(r, 1)
}

func (rs *refusals) fold(r refusal, count int) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if rs.folded[r] == 0 && len(rs.folded) >= maxFolds {
		r = refusal{front: r.front, action: r.action, status: r.status}
	}
	rs.folded[r] += count
}

// flush writes the folded refusals. Those that it cannot write are kept for the next flush.
func (rs *refusals) flush(ctx context.Context) {
	rs.mu.Lock()
	folded := rs.folded
	rs.folded = map[refusal]int{}
	rs.mu.Unlock()
	for r, count := range folded {
		if rs.log.Record(ctx, r.event(count)) != nil {
			rs.fold(r, count)
		}
	}
}

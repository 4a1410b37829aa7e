package server

import (
	"cmp"
	"context"
	"runtime"
	"time"

	"github.com/govd/govd/internal/config"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/syntax"
)

const (
	// controlSlots is the number of slots reserved for control statements (see isControl) when the others are full.
	controlSlots = 32
	// maxControlBytes is the longest statement that is parsed before admission, to see if it is a control statement.
	maxControlBytes = 16 << 10
	// A statement longer than longStatementBytes can take hundreds of megabytes to parse and bind, so only longSlots
	// of them do that at once.
	longStatementBytes = 512 << 10
	longSlots          = 4
)

// admission bounds the statements in progress. A statement is open from its
// arrival to its end. It is running until its result begins, and after that only
// while the engine computes more of it, so a slow reader keeps nobody waiting.
type admission struct {
	open, running, long, control *pool
	wait                         time.Duration
}

func newAdmission(limits config.Limits) *admission {
	running := cmp.Or(limits.RunningStatements, max(16, 4*runtime.GOMAXPROCS(0)))
	return &admission{open: newPool(limits.OpenStatements), running: newPool(running),
		long: newPool(longSlots), control: newPool(controlSlots), wait: limits.QueueTimeout}
}

// ticket records the slots that one statement holds. It is not safe for concurrent use.
type ticket struct {
	principal string
	// open is the pool in which the statement holds a slot until it ends. running is nil for a control statement.
	open, running *pool
	isRunning     bool
	// long is set while the statement also holds a slot for long statements.
	long *pool
}

func busy(format string, args ...any) error {
	return fault.New(fault.Unavailable, "the server is busy: "+format+"; nothing was run, so try again", args...)
}

func (a *admission) admit(ctx context.Context, principal, sql string) (*ticket, error) {
	t := &ticket{principal: principal, open: a.open, running: a.running, isRunning: true}
	opened := a.open.tryTake(principal)
	isLong := len(sql) > longStatementBytes
	if opened && !isLong && a.running.tryTake(principal) {
		return t, nil
	}
	if isControl(sql) && a.control.tryTake(principal) {
		if opened {
			a.open.release(principal)
		}
		return &ticket{principal: principal, open: a.control}, nil
	}
	if !opened {
		all, own := a.open.count(principal)
		return nil, busy("%d statements are open, %d of them yours", all, own)
	}
	waiting, stop := context.WithTimeout(ctx, a.wait)
	defer stop()
	if isLong && a.long.take(waiting, principal) {
		t.long = a.long
	}
	if t.isRunning = isLong == (t.long != nil) && a.running.take(waiting, principal); t.isRunning {
		return t, nil
	}
	if t.release(); ctx.Err() != nil {
		return nil, fault.From(ctx.Err())
	}
	all, own := a.running.count(principal)
	return nil, busy("%d statements are running, %d of them yours, and this one waited %v", all, own, a.wait)
}

// isControl reports whether a statement is one with which people see and stop
// what is running, or take access away. Those must work on a server that is full.
func isControl(sql string) bool {
	if len(sql) > maxControlBytes {
		return false
	}
	parsed, _ := syntax.Parse(sql) // the gate reports a mistake
	switch parsed.(type) {
	case *syntax.ShowStatements, *syntax.CancelStatement, *syntax.Grant, *syntax.ShowGrants,
		*syntax.AlterPrincipal, *syntax.ShowPrincipals, *syntax.Use:
		return true
	}
	return false
}

// releaseRunning frees the statement's slot among those running. It stays open until release is called.
func (t *ticket) releaseRunning() {
	if t.long != nil {
		t.long.release(t.principal)
		t.long = nil
	}
	if t.isRunning {
		t.isRunning = false
		t.running.release(t.principal)
	}
}

func (t *ticket) release() {
	t.releaseRunning()
	t.open.release(t.principal)
}

// work runs a part of the statement that keeps the engine busy. It waits for a running slot if the statement has
// none, and frees that slot afterwards.
func (t *ticket) work(ctx context.Context, part func()) {
	if !t.isRunning && t.running != nil && t.running.take(ctx, t.principal) {
		defer t.running.release(t.principal)
	}
	part()
}

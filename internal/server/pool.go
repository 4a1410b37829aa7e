package server

import (
	"container/list"
	"context"
	"sync"
)

// pool holds slots that principals share fairly. A principal gets another slot only while they hold fewer
// than are free. So one principal takes at most half, and a second at most half of the rest. A principal who holds
// none can take the last slot, and is first in line when one is released.
type pool struct {
	size int

	mu      sync.Mutex
	taken   int
	takenBy map[string]int
	waiting list.List // of waiter, in order of arrival
}

type waiter struct {
	principal string
	// admitted is closed once a slot has been taken for the waiter.
	admitted chan struct{}
}

func newPool(size int) *pool { return &pool{size: size, takenBy: map[string]int{}} }

// tryTake takes a slot if the principal may have one now.
func (p *pool) tryTake(principal string) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.takeLocked(principal)
}

func (p *pool) takeLocked(principal string) bool {
	if p.takenBy[principal] >= p.size-p.taken {
		return false
	}
	p.taken++
	p.takenBy[principal]++
	return true
}

// take waits for a slot. It reports false if ctx ends first.
func (p *pool) take(ctx context.Context, principal string) bool {
	p.mu.Lock()
	if p.takeLocked(principal) {
		p.mu.Unlock()
		return true
	}
	w := waiter{principal, make(chan struct{})}
	queued := p.waiting.PushBack(w)
	p.mu.Unlock()
	select {
	case <-w.admitted:
	case <-ctx.Done():
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	select {
	case <-w.admitted:
		return true
	default:
		p.waiting.Remove(queued)
		return false
	}
}

// release frees a slot, and admits the waiters who hold the fewest slots.
func (p *pool) release(principal string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.taken--
	if p.takenBy[principal]--; p.takenBy[principal] == 0 {
		delete(p.takenBy, principal)
	}
	for next := p.nextInLine(); next != nil && p.takeLocked(next.Value.(waiter).principal); next = p.nextInLine() {
		close(p.waiting.Remove(next).(waiter).admitted)
	}
}

func (p *pool) nextInLine() (first *list.Element) {
	for e := p.waiting.Front(); e != nil; e = e.Next() {
		if first == nil || p.takenBy[e.Value.(waiter).principal] < p.takenBy[first.Value.(waiter).principal] {
			first = e
		}
	}
	return first
}

// count gives the slots that are taken, and how many of them by a principal.
func (p *pool) count(principal string) (all, own int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.taken, p.takenBy[principal]
}

func (p *pool) gauge() float64 {
	all, _ := p.count("")
	return float64(all)
}

package e2e

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// model is what the soak's clients know. A write that was acknowledged has
// happened, one that was refused has not, and any other may have.
type model struct {
	t testing.TB

	sync.Mutex
	// rows are by source, and then by id.
	rows map[string][]*modelRow
	// people are erased in order, but for the first few, who never are.
	people []*modelPerson
	// objector is never erased. Their processing is restricted now and then, and they have only orders.
	objector *modelPerson
	// requests are the ids of those that must have an audit event.
	requests []string
	users    []string
	counts   map[string]int
}

const (
	bystanders = 4
	// doomed is how many people have rows while they wait for their erasure.
	doomed = 4
)

type modelPerson struct {
	email string
	// filed is when their erasure was first sent.
	filed, erased    time.Time
	held, restricted fact
}

type modelRow struct {
	id      int
	person  *modelPerson
	region  string
	written time.Time
	refused bool
	// updated has the time of each acknowledged update, of those tried.
	updated []time.Time
	tried   int
}

func newModel(t testing.TB) *model {
	m := &model{t: t, rows: map[string][]*modelRow{}, counts: map[string]int{}}
	for range bystanders + doomed {
		m.addPerson()
	}
	m.objector = &modelPerson{email: "objector@soak.example.org", restricted: fact{since: time.Now()}}
	return m
}

func (m *model) addPerson() {
	m.people = append(m.people, &modelPerson{email: fmt.Sprintf("person%d@soak.example.org", len(m.people)), restricted: fact{since: time.Now()}})
}

func (m *model) change(f func()) {
	m.Lock()
	defer m.Unlock()
	f()
}

func (m *model) count(what string) { m.change(func() { m.counts[what]++ }) }

func (m *model) String() string {
	var lines []string
	for _, what := range slices.Sorted(maps.Keys(m.counts)) {
		lines = append(lines, fmt.Sprintf("%8d %s", m.counts[what], what))
	}
	return strings.Join(lines, "\n")
}

// newRows are about bystanders, those who are next to be erased, and those who have been.
func (m *model) newRows(source string, n int) []*modelRow {
	m.Lock()
	defer m.Unlock()
	for range n {
		who := m.people[[]int{rand.N(bystanders), len(m.people) - 1 - rand.N(doomed+1), rand.N(len(m.people))}[rand.N(3)]]
		if source == "orders" && rand.N(6) == 0 {
			who = m.objector
		}
		m.addRow(source, who)
	}
	return slices.Clone(m.rows[source][len(m.rows[source])-n:])
}

func (m *model) addRow(source string, who *modelPerson) *modelRow {
	row := &modelRow{id: len(m.rows[source]), person: who, region: []string{"eu", "us"}[rand.N(2)]}
	m.rows[source] = append(m.rows[source], row)
	return row
}

func (m *model) acknowledge(rows []*modelRow) {
	m.change(func() {
		for _, r := range rows {
			r.written = time.Now()
		}
	})
}

// seenRow is a row of a result.
type seenRow struct {
	ID, Updates  int
	Region, Note string
}

// reading is a query's result, and what the query should have covered.
type reading struct {
	query, source string
	began         time.Time
	rows          []seenRow
	// covers is nil for a query of history, which may have a row often or never.
	covers func(*modelRow) bool
}

func before(event, moment time.Time) bool { return !event.IsZero() && event.Before(moment) }

func (m *model) check(r reading) {
	m.Lock()
	defer m.Unlock()
	fail := func(format string, args ...any) { m.t.Errorf("%s: %s", r.query, fmt.Sprintf(format, args...)) }
	known, seen := m.rows[r.source], map[int]bool{}
	m.counts["results checked"]++
	m.counts["rows checked"] += len(r.rows)
	for _, got := range r.rows {
		if got.ID >= len(known) || known[got.ID].refused {
			fail("invented: row %d was refused or never sent", got.ID)
			continue
		}
		row := known[got.ID]
		least, _ := slices.BinarySearchFunc(row.updated, r.began, time.Time.Compare)
		switch {
		case before(row.person.erased, r.began):
			fail("revived: row %d is of %s", row.id, row.person.email)
		case row.person.restricted.was(true, r.began):
			fail("forbidden: row %d is restricted", row.id)
		case got.Updates > row.tried:
			fail("doubled: row %d has %d updates of %d", row.id, got.Updates, row.tried)
		case r.covers == nil:
		case seen[row.id]:
			fail("doubled: row %d", row.id)
		case got.Updates < least:
			fail("lost: row %d has %d updates of %d", row.id, got.Updates, least)
		}
		seen[row.id] = true
	}
	for _, row := range known {
		switch person := row.person; {
		case r.covers == nil || !r.covers(row) || !before(row.written, r.began) || seen[row.id]:
		case person.held.was(true, r.began) && before(row.written, person.filed):
			fail("lost: row %d is held", row.id)
		case person.filed.IsZero() && person.restricted.was(false, r.began):
			fail("lost: row %d", row.id)
		}
	}
}

// checkEvents holds the whole audit log against the requests that were answered.
func (m *model) checkEvents(events []event) {
	times := map[string]int{}
	for i, e := range events {
		if times[e.RequestID]++; e.Seq != int64(i+1) {
			m.t.Errorf("event %d has seq %d", i+1, e.Seq)
			return
		}
	}
	for _, id := range m.requests {
		if times[id] != 1 {
			m.t.Errorf("the request %s has %d events", id, times[id])
		}
	}
	m.counts["audit events"], m.counts["answers matched to one event"] = len(events), len(m.requests)
}

// fact is something that is switched on and off, such as a grant. It is not
// known from when a change is sent until that is acknowledged.
type fact struct {
	sync.Mutex
	on bool
	// since is zero while it is not known.
	since time.Time
}

func (f *fact) set(on bool, change func() bool) {
	f.Lock()
	f.since = time.Time{}
	f.Unlock()
	if change() {
		f.Lock()
		defer f.Unlock()
		f.on, f.since = on, time.Now()
	}
}

// was reports whether the fact has surely had this value from a moment until now.
func (f *fact) was(on bool, from time.Time) bool {
	f.Lock()
	defer f.Unlock()
	return f.on == on && before(f.since, from)
}

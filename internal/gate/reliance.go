package gate

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/catalog"
)

// reliances are the access decisions that a request depends on. A watch repeats them while the request runs. They are
// safe for concurrent use, because a write that hits a commit conflict is prepared again during its step.
type reliances struct {
	mu sync.Mutex
	decisions
	// lapses are the times, in Unix milliseconds, at which a grant that a decision was given expires.
	lapses map[int64]bool
}

type decisions struct {
	// privileges are keyed by Via, object and action; see keyOf.
	privileges map[string]privilegeUsed
	// named are the tables, views, functions, secrets and vaults that queries name, by id.
	named map[string]*catalog.Object
	// reads are keyed by Via, table and version; see keyOf.
	reads map[string]tableRead
	// latest has, by id, the Delta tables that were opened at their latest version.
	latest map[string]*dynamicviews.Table
}

// privilegeUsed is a privilege that the request needed: the caller's or, if via is set, that of the owner of the
// innermost view or function.
type privilegeUsed struct {
	via    dynamicviews.Via
	action acl.Privilege
	object *catalog.Object
}

// tableRead is one read of a table: its raw rows, and the rules that hid some of them from the caller.
type tableRead struct {
	via   dynamicviews.Via
	table *catalog.Object
	rows  *dynamicviews.Table
	// rules has a fingerprint of each filter, mask and restriction.
	rules []string
}

func newDecisions() decisions {
	return decisions{map[string]privilegeUsed{}, map[string]*catalog.Object{}, map[string]tableRead{},
		map[string]*dynamicviews.Table{}}
}

func keyOf(via dynamicviews.Via, o *catalog.Object, what any) string {
	var key strings.Builder
	for _, outer := range via {
		key.WriteString(outer.ID + "/")
	}
	fmt.Fprint(&key, o.ID, "/", what)
	return key.String()
}

func (r *reliances) change(change func(*decisions)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.decisions)
}

func (r *reliances) snapshot() (copied decisions) {
	r.change(func(d *decisions) {
		copied = decisions{maps.Clone(d.privileges), maps.Clone(d.named), maps.Clone(d.reads), maps.Clone(d.latest)}
	})
	return copied
}

func (r *reliances) noteLapses(at ...int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for _, each := range at {
		r.lapses[each] = true
	}
}

// lapsesAfter lists the lapses that come after a time.
func (r *reliances) lapsesAfter(t time.Time) (later []int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	for at := range r.lapses {
		if at > t.UnixMilli() {
			later = append(later, at)
		}
	}
	return later
}

// relyOn notes that an action was allowed.
func (r *Request) relyOn(via dynamicviews.Via, action acl.Privilege, o *catalog.Object) {
	r.relies.change(func(d *decisions) { d.privileges[keyOf(via, o, action)] = privilegeUsed{via, action, o} })
}

// NoteRestriction lets Config.Restriction record that its filter hides someone. The fingerprint must change whenever the
// filter hides more, and must not contain a personal value.
func (r *Request) NoteRestriction(fingerprints ...string) {
	if n := len(r.protecting); n > 0 {
		r.protecting[n-1].rules = append(r.protecting[n-1].rules, fingerprints...)
	}
}

// noteRead ends the innermost read of a table, and records it among the request's reliances.
func (r *Request) noteRead(table *catalog.Object, version int64, p dynamicviews.Protection) {
	last := len(r.protecting) - 1
	for r.protecting[last].table != table { // skip the reads whose binding failed
		last--
	}
	read := r.protecting[last]
	r.protecting = r.protecting[:last]
	read.rules = slices.Concat(read.rules, p.Fingerprints)
	key := keyOf(read.via, table, []any{version, len(read.rows.Keys)}) // a change feed has more columns
	r.relies.change(func(d *decisions) {
		if _, known := d.reads[key]; !known {
			d.reads[key] = read
		}
	})
}

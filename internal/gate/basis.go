package gate

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/bind"
)

// variation records what, besides tables and rules, the queries of a request depend on.
type variation struct {
	mu          sync.Mutex
	daily, each bool
	hashes      []*bind.Keyed
	facts       []string
}

// DependsOn makes some facts, which hold no personal value, a part of the Rules of the request's Basis.
func (r *Request) DependsOn(facts ...string) {
	r.varies.mu.Lock()
	defer r.varies.mu.Unlock()
	r.varies.facts = append(r.varies.facts, facts...)
}

func (v *variation) always() { v.readClock(false) }

func (v *variation) readClock(dayOnly bool) {
	v.mu.Lock()
	defer v.mu.Unlock()
	v.daily, v.each = v.daily || dayOnly, v.each || !dayOnly
}

func (v *variation) useKey(call bind.KeyedCall, keyed *bind.Keyed) {
	if call.Function == "detokenize" {
		v.always()
	} else if keyed.Digest != nil {
		v.mu.Lock()
		defer v.mu.Unlock()
		v.hashes = append(v.hashes, keyed)
	}
}

// Basis identifies all that a plan's result depends on, so that the result can be kept and used for another request.
// Its digests hold no personal value.
type Basis struct {
	// Rules changes with whatever decides what the caller sees of given rows: filters, masks, restrictions, views and
	// functions, what those ask about the caller, and the tables in which they look things up.
	Rules string
	// Tables changes with the version of any table that was read.
	Tables string
	// Alone is set if only one table was read, and only once.
	Alone bool
	// Volatile is set if the result may differ all the same, as when it reads the clock.
	Volatile bool
}

// Basis describes the one plan that a request has bound. sql is any other SQL that the plan has in it.
func (r *Request) Basis(ctx context.Context, q Plan, sql string) (Basis, error) {
	relied := r.relies.snapshot()
	var rules, versions []string
	for _, read := range relied.reads {
		for _, rule := range append(slices.Clip(read.rules), "") {
			rules = append(rules, keyOf(read.via, read.table, rule))
		}
		versions = append(versions, keyOf(read.via, read.table, []any{read.rows.ID, read.rows.Version}))
	}
	for _, read := range relied.mappingReads() {
		rules = append(rules, keyOf(read.via, read.table, []any{read.rows.ID, read.rows.Version}))
	}
	for _, id := range slices.Sorted(maps.Keys(relied.named)) {
		// Names count too: two tables or functions that a view reads may have swapped theirs.
		o := relied.named[id]
		if rules = append(rules, id+" "+o.FullName()); o.Kind != acl.Table {
			rules = append(rules, fmt.Sprint(id, " ", o.Definition, "\x00", o.Columns, o.Returns))
		}
	}
	slices.Sort(rules)
	slices.Sort(versions)
	patterns, err := catalog.Patterns(ctx, r.DB())
	if err != nil {
		return Basis{}, err
	}
	r.varies.mu.Lock()
	defer r.varies.mu.Unlock()
	text := strings.Join(append(slices.Compact(rules), sql), "\n")
	parts := []any{text, answers(text, r.who), patterns, slices.Compact(slices.Sorted(slices.Values(r.varies.facts)))}
	for _, keyed := range r.varies.hashes { // a hash of a constant changes when its secret is rotated
		probe, err := keyed.Digest(ctx, nil, []string{"1"}, []bool{true})
		if err != nil {
			return Basis{}, err
		}
		parts = append(parts, probe)
	}
	if r.varies.daily {
		parts = append(parts, r.now.Format(time.DateOnly))
	}
	b := Basis{Tables: digest(versions), Alone: len(relied.reads) == 1 && len(relied.latest) == 0,
		Volatile: r.varies.each || q.query.IsRandom()}
	if b.Volatile {
		parts = append(parts, r.who.ID)
	}
	b.Rules = digest(parts)
	return b, nil
}

func digest(v any) string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%#v", v))
	return hex.EncodeToString(sum[:16])
}

// Standing lets the decisions of a request serve later requests of the same caller, for as long as a running request
// could go on without making them again. The zero value never stands.
type Standing struct {
	changes, barrier int64
	policy           string
	decided          time.Time
}

// Standing describes the decisions made so far.
func (r *Request) Standing() Standing {
	if r.relies.hasMappings() { // no counter changes when a mapping table gets a commit
		return Standing{}
	}
	return Standing{r.changes, r.barrier, r.rules.Version(), r.now}
}

// Stands reports whether the decisions are at most a second old, and nothing that decides access has changed since.
func (g *Gate) Stands(ctx context.Context, s Standing) bool {
	if time.Since(s.decided) >= freshForEffects {
		return false
	}
	changes, unread := metastore.Revision(ctx, g.DB, metastore.Changes)
	raised, err := metastore.Revision(ctx, g.DB, barrier)
	if unread != nil || err != nil || changes != s.changes || raised != s.barrier {
		return false
	}
	rules, err := g.Policy.Current(ctx)
	return err == nil && rules.Version() == s.policy
}

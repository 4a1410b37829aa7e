package duckdb

import (
	"github.com/govd/govd/internal/engine"
	"github.com/govd/govd/internal/fault"
)

// DuckDB's time to plan a statement grows faster than the statement, and it
// cannot always be interrupted meanwhile. These limits hold with views expanded.
const (
	maxCalls    = 50_000
	maxBranches = 1000
	maxWindows  = 200
	maxDistinct = 250 // aggregates
	// maxJoins limits the joins of one SELECT, including the SELECTs that it reads from. Ordering joins takes
	// cubic time, so the cubes of the counts of all SELECTs may add up to at most maxJoins cubed.
	maxJoins = 128
	// maxConstantBytes counts a constant each time that it is used.
	maxConstantBytes = 64 << 20
)

// planSize is what a renderer has written so far.
type planSize struct {
	calls, branches, windows, distinct, constantBytes int
	// joins counts the joins and subqueries of the SELECT at hand, and joinWork the cubes of all such counts.
	joins, joinWork int
}

// count adds to one of the plan's sizes, and fails the statement if that passes its limit.
func (r *renderer) count(size *int, more, limit int, what string) {
	if *size += more; *size > limit {
		r.tooLarge(limit, what)
	}
}

func (r *renderer) tooLarge(limit int, what string) {
	if r.err == nil && !engine.IsOwnWork(r.ctx) {
		r.fail(fault.New(fault.LimitExceeded, "the statement has more than %d %s once its views and functions are expanded; "+
			"split it, or put its values in a table", limit, what))
	}
}

func (r *renderer) countJoin() {
	n := r.size.joins
	if r.size.joins, r.size.joinWork = n+1, r.size.joinWork+3*n*n+3*n+1; r.size.joinWork > maxJoins*maxJoins*maxJoins {
		r.tooLarge(maxJoins, "joins and subqueries")
	}
}

// apart renders a query whose joins DuckDB orders separately from the enclosing query's, and so counts them
// separately.
func (r *renderer) apart(render func() string) string {
	outer := r.size.joins
	defer func() { r.size.joins = outer }()
	r.size.joins = 0
	return render()
}

package workflow

import (
	"context"
	"maps"
	"slices"

	"github.com/govd/govd/internal/fault"
)

// Refresher brings up to date all that is computed from some tables, so that no
// aggregate counts a row that is gone and no stream misses one that a purge is
// about to take. stale says, by id, why a table could not be.
type Refresher func(ctx context.Context, tables []string) (changed bool, stale map[string]error, err error)

// refreshAttempts is how often a request is tried while a refresh fails for a
// cause that may pass, such as a full disk. Then it goes on, and ends partial:
// somebody's view must not hold up the purge for good.
const refreshAttempts = 8

// refresh is no step of its own: each table's refresh passes the gate as its owner.
func (p *Pass) refresh(ctx context.Context) (changed bool, err error) {
	touched := map[string]bool{}
	for _, c := range p.cases {
		for id := range c.Trail.Tables {
			touched[id] = true
		}
	}
	if p.refreshed = true; p.Refresh == nil || len(touched) == 0 {
		return false, nil
	}
	changed, p.stale, err = p.Refresh(ctx, slices.Sorted(maps.Keys(touched)))
	patient := slices.ContainsFunc(p.cases, func(c *Case) bool { return c.Failures < refreshAttempts })
	for _, cause := range p.stale {
		if err == nil && patient && (fault.Is(cause, fault.Unavailable) || fault.Is(cause, fault.Conflict)) {
			err = cause
		}
	}
	return changed, err
}

func (a account) staleTables() {
	for _, f := range a.folders {
		if cause := a.stale[f.ID]; cause != nil && len(a.trail.Trail.Tables) > 0 {
			a.obstacle(f.Label(), "it may still count the person, and could not be refreshed: "+fault.From(cause).Error(), "remove the cause, or drop it")
		}
	}
}

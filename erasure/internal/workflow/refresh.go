package workflow

import (
	"context"
	"maps"
	"slices"

	"github.com/govd/govd/internal/fault"
)

// Refresher refreshes everything that is computed from the given tables, so that no aggregate counts an erased row
// and no streaming table misses a row that a purge is about to remove. stale says, by table id, why a table could
// not be refreshed.
type Refresher func(ctx context.Context, tables []string) (changed bool, stale map[string]error, err error)

// refreshAttempts is how many times a request is tried while a refresh fails for a temporary cause, such as a full
// disk. After that the request goes on and ends as partial: somebody's view must not block the purge for ever.
const refreshAttempts = 8

// refresh refreshes the tables derived from those that held the people. It does not run as a step, because each
// table's refresh passes the gate separately, as that table's owner.
func (p *Pass) refresh(ctx context.Context) (changed bool, err error) {
	touched := map[string]bool{}
	for _, c := range p.cases {
		for id := range c.Record.Tables {
			touched[id] = true
		}
	}
	if p.refreshed = true; len(touched) == 0 {
		return false, nil
	}
	changed, p.stale, err = p.Refresh(ctx, slices.Sorted(maps.Keys(touched)))
	mayRetry := slices.ContainsFunc(p.cases, func(c *Case) bool { return c.Failures < refreshAttempts })
	for _, cause := range p.stale {
		if err == nil && mayRetry && (fault.Is(cause, fault.Unavailable) || fault.Is(cause, fault.Conflict)) {
			err = cause
		}
	}
	return changed, err
}

func (a reportBuilder) staleTables() {
	for _, f := range a.folders {
		if cause := a.stale[f.ID]; cause != nil && len(a.request.Record.Tables) > 0 {
			a.obstacle(f.Label(), "it may still count the person, and could not be refreshed: "+fault.From(cause).Error(),
				"remove the cause, or drop it")
		}
	}
}

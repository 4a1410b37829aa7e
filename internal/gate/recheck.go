package gate

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/sql/bind"
)

// The reasons for stopping a running statement. None names an object, because the object may be hidden behind a view.
var (
	errSignedOut = fault.New(fault.Unauthenticated,
		"the statement was stopped: its caller was deactivated or dropped, or their token was revoked")
	errAccessLost = fault.New(fault.PermissionDenied,
		"the statement was stopped: access to something that it uses has been taken away")
	errRulesChanged = fault.New(fault.Conflict,
		"the statement was stopped: what it reads was dropped or redefined, "+
			"or a filter, mask or restriction now hides more of it; run it again")
)

// undecided reports whether an error says only that no decision could be made.
func undecided(err error) bool {
	return slices.Contains([]fault.Code{fault.Unavailable, fault.Cancelled, fault.Internal}, fault.From(err).Code)
}

// verdictOr replaces a refusal with stop. It returns err unchanged if err is nil or only says that no decision could
// be made.
func verdictOr(stop, err error) error {
	if err == nil || undecided(err) {
		return err
	}
	return stop
}

// signInAgain identifies the caller afresh and returns a new Request. It fails if they may no longer sign in.
func (g *Gate) signInAgain(ctx context.Context, caller Caller, call Call) (*Request, error) {
	r := g.request(caller, call)
	if err := r.identify(ctx); fault.Is(err, fault.Unauthenticated) {
		return nil, errSignedOut
	} else if err != nil {
		return nil, verdictOr(errAccessLost, err)
	}
	return r, nil
}

// StillHolds fails unless the caller still has a privilege on the metastore. It audits nothing: use it while sending
// the output of a request that is already audited.
func (g *Gate) StillHolds(ctx context.Context, caller Caller, p acl.Privilege) error {
	r, err := g.signInAgain(ctx, caller, Call{})
	if err != nil {
		return err
	}
	return r.Require(ctx, p, catalog.Root())
}

// recheck repeats a running request's access decisions against the current state of the metastore.
type recheck struct {
	*Request
	objects map[string]*catalog.Object // current state by id; nil for an object that is gone
}

// current gives an object as it is now, or nil. It may have been renamed or moved.
func (c recheck) current(ctx context.Context, o *catalog.Object) (*catalog.Object, error) {
	if now, known := c.objects[o.ID]; known {
		return now, nil
	}
	now, err := catalog.ByID(ctx, c.gate.DB, o.ID)
	if fault.Is(err, fault.NotFound) || err == nil && now.Parent != nil && now.State != catalog.Live {
		now, err = nil, nil
	}
	if err == nil {
		c.objects[o.ID] = now
	}
	return now, err
}

func (c recheck) currentVia(ctx context.Context, via dynamicviews.Via) (dynamicviews.Via, error) {
	via = slices.Clone(via)
	for i, o := range via {
		if now, err := c.current(ctx, o); err != nil {
			return nil, err
		} else if now != nil {
			via[i] = now
		}
	}
	return via, nil
}

func (c recheck) stillDefined(ctx context.Context, o *catalog.Object) error {
	now, err := c.current(ctx, o)
	// A table's definition is how it is refreshed, which does not concern its readers.
	if err == nil && (now == nil || o.Kind != acl.Table && now.Definition != o.Definition) {
		return errRulesChanged
	}
	return err
}

func (c recheck) stillAllowed(ctx context.Context, used privilegeUsed) error {
	o, err := c.current(ctx, used.object)
	if o == nil { // not created yet, or dropped; stillDefined catches a dropped object that was read
		return err
	}
	if len(used.via) == 0 {
		return verdictOr(errAccessLost, c.Require(ctx, used.action, o))
	}
	via, err := c.currentVia(ctx, used.via)
	if err != nil {
		return err
	}
	return verdictOr(errAccessLost, c.requireBehind(ctx, via, used.action, o))
}

// protect applies the current filters and masks to the rows of an earlier read. It returns nil if the table is gone.
func (c recheck) protect(ctx context.Context, resolver *dynamicviews.Resolver, read tableRead) (*bind.Relation, error) {
	table, err := c.current(ctx, read.table)
	if table == nil {
		return nil, err
	}
	via, err := c.currentVia(ctx, read.via)
	for _, o := range via {
		if err == nil {
			resolver, err = resolver.Inside(o)
		}
	}
	if err != nil {
		return nil, err
	}
	relation, _, err := resolver.Protect(ctx, table, read.rows)
	return relation, err
}

// rulesNow returns the fingerprints of the rules that would apply if the same read were made now.
func (c recheck) rulesNow(ctx context.Context, key string, read tableRead) ([]string, error) {
	_, err := c.protect(ctx, c.Resolver(), read)
	return c.relies.reads[key].rules, verdictOr(errRulesChanged, err)
}

// decideAgain fails unless the request would still be allowed, and would see no less than before. ownChanges says
// that the request itself made all the changes since the last check; these do not stop it.
func (w *watch) decideAgain(ctx context.Context, ownChanges bool) error {
	r := w.request
	fresh, err := r.gate.signInAgain(ctx, w.caller, w.call)
	if err != nil {
		return err
	}
	defer fresh.finish()
	defer func() { r.relies.noteLapses(fresh.relies.lapsesAfter(w.decided)...) }()
	c, relied := recheck{fresh, map[string]*catalog.Object{}}, r.relies.snapshot()
	fresh.reached = slices.Collect(maps.Keys(relied.named))
	// unlessOwn ignores a refusal that the request's own changes caused, and forgets the decision behind it.
	unlessOwn := func(err error, forget func(*decisions)) error {
		if err != nil && ownChanges && !undecided(err) {
			r.relies.change(forget)
			return nil
		}
		return err
	}
	for key, used := range relied.privileges {
		if err := unlessOwn(c.stillAllowed(ctx, used), func(d *decisions) { delete(d.privileges, key) }); err != nil {
			return err
		}
	}
	var definitions []string
	for id, o := range relied.named {
		if err := unlessOwn(c.stillDefined(ctx, o), func(d *decisions) { delete(d.named, id) }); err != nil {
			return err
		}
		if o.Kind != acl.Table {
			definitions = append(definitions, o.Definition)
		}
	}
	for key, read := range relied.reads {
		definitions = append(definitions, read.rules...)
		rules, err := c.rulesNow(ctx, key, read)
		if err == nil && !containsAll(read.rules, rules) {
			err = errRulesChanged
		}
		read.rules = slices.Concat(read.rules, rules)
		if err := unlessOwn(err, func(d *decisions) { d.reads[key] = read }); err != nil {
			return err
		}
	}
	if sql := strings.Join(definitions, "\n"); answers(sql, r.who) != answers(sql, fresh.who) {
		return errRulesChanged
	}
	return w.mappings.check(ctx, c, relied)
}

func containsAll(all, some []string) bool {
	sorted := slices.Sorted(slices.Values(all))
	return !slices.ContainsFunc(some, func(s string) bool {
		_, found := slices.BinarySearch(sorted, s)
		return !found
	})
}

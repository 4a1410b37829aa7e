package gate

import (
	"context"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/engine"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/sql/types"
)

// A mapping table is a table that a filter or mask reads, for example to look up the caller's regions. A running
// statement keeps the version that it began with. So after a commit to a mapping table, the rule is run against both
// versions, and the statement is stopped if the rule now hides more.

// quickComparison is how long a comparison of two versions may take without delaying the next comparison.
const quickComparison = 250 * time.Millisecond

// mappingWatch is what a watch remembers of its request's mapping tables.
type mappingWatch struct {
	// compared maps a table's id to its latest version that was found to hide nothing more from the caller.
	compared map[string]int64
	// notBefore is the earliest time for the next comparison. It keeps slow ones to a fifth of the request's time.
	notBefore time.Time
	// committed is set once the request may itself have changed a table.
	committed bool
}

// mappingReads lists the reads that a filter or mask may have made: reads of a Delta table's latest version from
// inside a function or the operator's policy.
func (d *decisions) mappingReads() (reads []tableRead) {
	isRule := func(o *catalog.Object) bool { return o.Kind == acl.Function || o.Parent == nil }
	for _, read := range d.reads {
		if d.latest[read.table.ID] != nil && slices.ContainsFunc(read.via, isRule) {
			reads = append(reads, read)
		}
	}
	return reads
}

func (r *reliances) hasMappings() (has bool) {
	r.change(func(d *decisions) { has = len(d.mappingReads()) > 0 })
	return has
}

// check fails if a commit to a mapping table now hides rows or values that the caller could see before.
func (m *mappingWatch) check(ctx context.Context, c recheck, relied decisions) error {
	began := time.Now()
	if m.committed || began.Before(m.notBefore) {
		return nil
	}
	versions := map[string]int64{}
	var changed []tableRead
	for _, read := range relied.mappingReads() {
		id := read.table.ID
		table, err := c.current(ctx, read.table)
		if err != nil {
			return err
		} else if table == nil { // the table is gone, which stillDefined has handled
			continue
		}
		now, err := c.gate.config.Table(ctx, Access{table}, nil)
		if err != nil {
			return verdictOr(errRulesChanged, err)
		}
		if versions[id] = now.Version; now.Version > max(relied.latest[id].Version, m.compared[id]) {
			changed = append(changed, read)
		}
	}
	for _, read := range relied.reads {
		if len(read.rules) > 0 && slices.ContainsFunc(changed, read.encloses) {
			if err := c.showsNoLess(ctx, read, relied.latest); err != nil {
				return verdictOr(errRulesChanged, err)
			}
		}
	}
	maps.Copy(m.compared, versions)
	m.notBefore = time.Now().Add(4 * (time.Since(began) - quickComparison))
	return nil
}

// encloses reports whether inner could have been made by one of the filters or masks on read.
func (read tableRead) encloses(inner tableRead) bool {
	return len(inner.via) > len(read.via) &&
		slices.EqualFunc(read.via, inner.via[:len(read.via)], func(a, b *catalog.Object) bool { return a.ID == b.ID })
}

// showsNoLess fails unless every row that was visible with the earlier versions of the mapping tables is still
// visible, and masked in the same way.
func (c recheck) showsNoLess(ctx context.Context, read tableRead, earlier map[string]*dynamicviews.Table) error {
	then, err := c.protect(ctx, dynamicviews.New(earlierHost{host{c.Request}, earlier}, c.gate.DB), read)
	if then == nil {
		return err
	}
	both, err := c.protect(ctx, c.Resolver(), read)
	if both == nil {
		return err
	}
	both.Filters = slices.Concat(both.Filters, then.Filters)
	shown, err := c.summarize(ctx, then)
	if err != nil {
		return err
	}
	stillShown, err := c.summarize(ctx, both)
	if err == nil && !reflect.DeepEqual(shown, stillShown) {
		return errRulesChanged
	}
	return err
}

// summarize counts a relation's rows, and gives a checksum of each masked column.
func (c recheck) summarize(ctx context.Context, relation *bind.Relation) ([][]any, error) {
	sql := "SELECT count(*)"
	for _, column := range relation.Columns {
		if !column.Hidden && column.Masked() {
			sql += ", sum(hash(CAST(" + types.QuoteName(column.Name) + " AS STRING)))"
		}
	}
	bound, err := bind.OwnSQL(ctx, c.Session(), bind.Inputs{"protected": relation}, sql+" FROM protected")
	if err != nil {
		return nil, err
	}
	return engine.Collect(ctx, c.gate.engine, bound)
}

// earlierHost opens each table at the version that the running request opened.
type earlierHost struct {
	host
	tables map[string]*dynamicviews.Table
}

func (h earlierHost) Open(ctx context.Context, table *catalog.Object, asOf *bind.AsOf) (*dynamicviews.Table, error) {
	if rows := h.tables[table.ID]; rows != nil && asOf == nil {
		return rows, nil
	}
	return h.host.Open(ctx, table, asOf)
}

package scan

import (
	"cmp"
	"context"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/governance/discover"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/pii/detect"
)

// comparison scans tables for personal data, and has package discover compare them.
type comparison struct {
	request  *statements.Request
	tables   []*scanned
	ids      *identities
	patterns []detect.Pattern
	// identityTypes are the values of all subject tags.
	identityTypes []string
	// unread is set by run.
	unread []unread
}

func prepareComparison(ctx context.Context, r *statements.Request, in *catalog.Object, objects []*catalog.Object,
	sample int64) (*comparison, error) {
	c := &comparison{request: r}
	known, err := c.readCatalog(ctx)
	if err != nil {
		return nil, err
	}
	for _, o := range objects {
		t := &scanned{Shape: statements.Shape{Object: o}}
		if t.failure = t.prepare(ctx, r, sample); t.failure == nil {
			t.compared = discover.NewTable(o, t.sample.Fields(), t.Keys, known[o.ID])
		}
		c.tables = append(c.tables, t)
	}
	if c.ids, err = findIdentities(ctx, r, in, c.tables); err != nil {
		return nil, err
	}
	c.patterns, err = Patterns(ctx, r.DB())
	return c, err
}

// readCatalog returns what is known of each table, by its id.
func (c *comparison) readCatalog(ctx context.Context) (map[string]discover.Known, error) {
	db, known := c.request.DB(), map[string]discover.Known{}
	tags, tagsErr := catalog.AllTags(ctx, db)
	for _, tag := range tags {
		k := known[tag.Object]
		if k.Tags = append(k.Tags, tag); tag.Name == catalog.TagSubject {
			c.identityTypes = append(c.identityTypes, tag.Value)
		}
		known[tag.Object] = k
	}
	keys, keysErr := catalog.Keys(ctx, db, "")
	for _, key := range keys {
		k := known[key.Table]
		k.Declared = append(k.Declared, key)
		known[key.Table] = k
	}
	edges, err := catalog.AllLineage(ctx, db)
	for _, e := range edges {
		k := known[e.Target.Object]
		k.Lineage = append(k.Lineage, e)
		known[e.Target.Object] = k
	}
	return known, cmp.Or(tagsErr, keysErr, err)
}

// run leaves out the tables that cannot be read, and notes why in each one's failure.
func (c *comparison) run(ctx context.Context, p *gate.Permit, wanted func(*discover.Table) bool) (*discover.Discovery, error) {
	for _, t := range c.tables {
		if t.failure == nil {
			t.failure = t.examine(ctx, p, c.patterns, 0)
			t.compared.Close()
		}
		if err := ctx.Err(); err != nil {
			return nil, err
		}
	}
	var err error
	if c.unread, err = findHashes(ctx, p, c.tables, c.ids, 0); err != nil {
		return nil, err
	}
	var tables []*discover.Table
	for _, t := range c.tables {
		if t.failure != nil {
			continue
		}
		for _, f := range t.findings {
			t.compared.Note(f.place.Column, f.Finding)
		}
		tables = append(tables, t.compared)
	}
	// These queries read no column that the samples, which the audit event lists, have not read.
	return discover.Examine(ctx, tables, wanted, c.identityTypes, func(ctx context.Context, sql string, visit func([]any) error) error {
		plan, err := c.request.PlanSQL(ctx, c.request.Resolver(), sql)
		if err != nil {
			return err
		}
		return p.EachRow(ctx, plan, visit)
	})
}

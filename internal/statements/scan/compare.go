package scan

import (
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
	sources  []*source
	patterns []detect.Pattern
	// identityTypes are the values of all subject tags.
	identityTypes []string
}

func prepareComparison(ctx context.Context, r *statements.Request, in *catalog.Object, objects []*catalog.Object,
	sample int64) (*comparison, error) {
	c := &comparison{request: r}
	allTags, err := catalog.AllTags(ctx, r.DB())
	if err != nil {
		return nil, err
	}
	allKeys, err := catalog.Keys(ctx, r.DB(), "")
	if err != nil {
		return nil, err
	}
	tags, keys := map[string][]catalog.Tag{}, map[string][]catalog.Key{}
	for _, tag := range allTags {
		if tags[tag.Object] = append(tags[tag.Object], tag); tag.Name == catalog.TagSubject {
			c.identityTypes = append(c.identityTypes, tag.Value)
		}
	}
	for _, k := range allKeys {
		keys[k.Table] = append(keys[k.Table], k)
	}
	for _, o := range objects {
		t := &scanned{Shape: statements.Shape{Object: o}}
		if t.failure = t.prepare(ctx, r, sample); t.failure == nil {
			t.compared = discover.NewTable(o, t.sample.Fields(), t.Keys, tags[o.ID], keys[o.ID])
		}
		c.tables = append(c.tables, t)
	}
	if c.sources, err = identitySources(ctx, r, in, c.tables); err != nil {
		return nil, err
	}
	c.patterns, err = Patterns(ctx, r.DB())
	return c, err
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
	if err := findHashes(ctx, p, c.tables, c.sources, 0); err != nil {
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

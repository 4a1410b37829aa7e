package governedfiles

import (
	"context"
	"maps"
	"slices"
	"strings"

	"github.com/RoaringBitmap/roaring/v2/roaring64"

	"github.com/govd/govd/dynamicviews"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/recipients"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements/tablewrite"
	"github.com/govd/govd/internal/tables"
)

// A listing for a recipient records which stored rows each of its files holds. Opening a file then records that the
// recipient has those rows, so that a person's request can name who got their data.

// tracer works out what the files of one reading hold.
type tracer struct {
	// positions gives those of the chosen part's rows that the caller sees.
	positions gate.Plan
	// clear has the keys of the table's columns that have no mask.
	clear []string
	// others are the tables whose values reach the files through a view or a mask.
	others []string
}

// trace binds the reading's tracer. It comes after the reading's basis, on which it must have no effect.
func (d *reading) trace(ctx context.Context) (err error) {
	resolver := &tablewrite.ExtraRelations{Resolver: d.resolver}
	selection := &syntax.Select{Items: []syntax.Item{{Expr: &syntax.Star{}}}, From: resolver.Add(syntax.Pos{}, d.relation)}
	all, err := d.request.BindUnread(ctx, resolver, &syntax.Query{Body: selection})
	if err != nil {
		return err
	}
	d.tracer = &tracer{}
	for _, c := range all.Columns {
		for _, from := range c.Lineage {
			if origin, ok := from.ID.(dynamicviews.Origin); ok && origin.Place.Object != d.object.ID &&
				!slices.Contains(d.tracer.others, origin.Place.Object) {
				d.tracer.others = append(d.tracer.others, origin.Place.Object)
			}
		}
	}
	if d.snapshot == nil {
		return nil
	}
	masked := slices.Collect(maps.Keys(d.protection.Masks))
	for _, f := range d.snapshot.Schema() {
		if !tables.IsState(f) && !slices.ContainsFunc(masked, func(name string) bool { return strings.HasPrefix(name+".", f.Name+".") }) {
			d.tracer.clear = append(d.tracer.clear, tables.Key(f))
		}
	}
	selection.Items = []syntax.Item{{Expr: &syntax.Hidden{Name: syntax.Name{tables.RowColumn}}}}
	d.tracer.positions, err = d.request.Plan(ctx, resolver, &syntax.Query{Body: selection})
	return err
}

// describe records the contents of the files of some parts, if they are for a recipient.
func (m *maker) describe(ctx context.Context, parts []tables.Part, entries [][]entry) error {
	if m.tracer == nil {
		return nil
	}
	var names []string
	for _, e := range slices.Concat(entries...) {
		names = append(names, e.name)
	}
	described, err := recipients.Described(ctx, m.gate.DB, names)
	contents := map[string][]recipients.Content{}
	for i, part := range parts {
		for _, e := range entries[i] {
			if err == nil && e.rows > 0 && !described[e.name] {
				contents[e.name], err = m.contentsOf(ctx, part)
			}
		}
	}
	if err != nil || len(contents) == 0 {
		return err
	}
	return m.gate.DB.UpdateUnsynced(ctx, func(tx *metastore.Tx) error {
		for name, held := range contents {
			if err := recipients.Describe(ctx, tx, name, held); err != nil {
				return err
			}
		}
		return nil
	})
}

func (m *maker) contentsOf(ctx context.Context, part tables.Part) (all []recipients.Content, err error) {
	own, filtered := recipients.Content{Table: m.object.ID, Feed: m.span.Changes != nil}, len(m.protection.Filters) > 0
	// A filter that reads the clock may pass other rows now than when the file was made.
	if m.snapshot != nil && (!filtered || !m.basis.Volatile) {
		own.Source, own.Clear = recipients.SourceOf(m.object.ID, part.Name), m.tracer.clear
	}
	if own.Source != "" && (filtered || part.Add == nil) { // a share's partitions take a file whole or not at all
		own.Rows = roaring64.New()
		err = m.permit.EachRow(part.Choose(ctx), m.tracer.positions, func(row []any) error {
			own.Rows.Add(uint64(row[0].(int64)))
			return nil
		})
	}
	for _, table := range m.tracer.others {
		all = append(all, recipients.Content{Table: table})
	}
	return append(all, own), err
}

// noteFetch must come before a file is opened. An erasure that has purged the file then knows all who got it.
func (s *Service) noteFetch(ctx context.Context, caller gate.Caller, l Link) error {
	if l.Target.Share == "" {
		return nil
	}
	described, err := recipients.NoteFetch(ctx, s.gate.DB, caller.ID, l.File)
	if err == nil && !described {
		return errGone
	}
	return err
}

// pruneContents forgets the contents of the files that have left the cache.
func (s *Service) pruneContents(ctx context.Context) error {
	return recipients.Prune(ctx, s.gate.DB, func() ([]string, error) {
		return metastore.Column[string](ctx, s.gate.DB, "SELECT name FROM governed_files")
	})
}

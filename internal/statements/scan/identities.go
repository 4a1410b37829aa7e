package scan

import (
	"cmp"
	"context"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/pii/detect"
)

// maxOtherSources is how many tables outside a scan give identities whose hashes are looked for.
const maxOtherSources = 20

// identities says where the values are whose hashes a scan looks for.
type identities struct {
	// bound are read under the scan's own audit event.
	bound []*source
	// others are tables outside the scan. Most scans never read them, so each reading has its own audit event.
	others []*catalog.Object
	// tagged has the places of identities, by table.
	tagged map[string][]catalog.Tag
}

// unread is a table whose identities could not all be read, so that their hashes may have been missed.
type unread struct {
	table string
	cause error
}

func (u unread) String() string {
	return "not compared, so hashes of its values may have been missed: " + fault.From(u.cause).Error()
}

// isIdentity reports whether values of a type may stand for one person, so that someone would hash them.
func isIdentity(kind string) bool { return kind != detect.BirthDate && kind != detect.PostalCode }

// findIdentities picks the tables whose identities may be hashed in the scanned ones: those themselves, and the
// nearest tables of the catalog that have tags and that the caller may read.
func findIdentities(ctx context.Context, r *statements.Request, named *catalog.Object, tables []*scanned) (*identities, error) {
	tags, err := catalog.AllTags(ctx, r.DB())
	if err != nil {
		return nil, err
	}
	ids := &identities{tagged: map[string][]catalog.Tag{}}
	for _, tag := range personalPlaces(tags) {
		if isIdentity(tag.Value) {
			ids.tagged[tag.Object] = append(ids.tagged[tag.Object], tag)
		}
	}
	for _, t := range tables {
		if t.failure == nil {
			// Any text may turn out to be an identity once the table is examined.
			t.source, t.failure = newSource(ctx, r.Request, t.Shape, "SELECT",
				func(i int) bool { return mayHoldText(t.Fields[i].Type) || ids.isTagged(t.Shape, i) })
			t.source.places = ids.tagged[t.ID]
		}
		if delete(ids.tagged, t.ID); t.failure == nil {
			ids.bound = append(ids.bound, t.source)
		}
	}
	ids.others, err = nearestTagged(ctx, r, named, ids.tagged)
	return ids, err
}

func (ids *identities) isTagged(table statements.Shape, column int) bool {
	return slices.ContainsFunc(ids.tagged[table.ID], func(tag catalog.Tag) bool { return tag.Column == table.Keys[column] })
}

// each visits the identities. A table that cannot be read does not stop the scan of the others, and is returned.
func (ids *identities) each(ctx context.Context, p *gate.Permit, visit func(kind, value string)) (failed []unread, err error) {
	for _, s := range ids.bound {
		if _, err := s.each(ctx, p, visit); err != nil {
			failed = append(failed, unread{s.table, err})
		}
	}
	for _, o := range ids.others {
		if ctx.Err() != nil {
			break
		}
		if err := ids.eachInOther(ctx, p, o, visit); err != nil {
			failed = append(failed, unread{o.FullName(), err})
		}
	}
	return failed, ctx.Err()
}

func (ids *identities) eachInOther(ctx context.Context, p *gate.Permit, o *catalog.Object, visit func(kind, value string)) error {
	return p.Part(ctx, "scanForHashes", func(ctx context.Context, r *gate.Request) (gate.Step, error) {
		if err := r.Require(ctx, acl.Select, o); err != nil {
			return gate.Step{}, err
		}
		table, err := statements.ShapeOf(ctx, r, o)
		if err != nil {
			return gate.Step{}, err
		}
		s, err := newSource(ctx, r, table, "SELECT", func(i int) bool { return ids.isTagged(table, i) })
		s.places = ids.tagged[o.ID]
		return gate.Run(func(ctx context.Context, p *gate.Permit) error {
			_, err := s.each(ctx, p, visit)
			return err
		}), err
	})
}

// nearestTagged picks tables that the caller may read: first those with a tag of their own rather than an inherited
// one, and among them first those of the scanned schema.
func nearestTagged(ctx context.Context, r *statements.Request, named *catalog.Object,
	tagged map[string][]catalog.Tag) ([]*catalog.Object, error) {
	chain := named.Chain()
	in := slices.IndexFunc(chain, func(o *catalog.Object) bool { return o.Kind == acl.Catalog })
	if len(tagged) == 0 || in < 0 {
		return nil, nil
	}
	all, err := catalog.Descendants(ctx, r.DB(), chain[in])
	if err != nil {
		return nil, err
	}
	all, err = r.Visible(ctx, acl.Select,
		slices.DeleteFunc(all, func(o *catalog.Object) bool { return o.Kind != acl.Table || o.System() || tagged[o.ID] == nil }))
	distance := func(o *catalog.Object) (d int) {
		if !slices.ContainsFunc(tagged[o.ID], func(tag catalog.Tag) bool { return !tag.Inherited }) {
			d += 2
		}
		if !slices.Contains(named.ChainIDs(), o.Parent.ID) {
			d++
		}
		return d
	}
	slices.SortStableFunc(all, func(a, b *catalog.Object) int { return cmp.Compare(distance(a), distance(b)) })
	return all[:min(len(all), maxOtherSources)], err
}

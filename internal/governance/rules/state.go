package rules

import (
	"context"
	"maps"
	"slices"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/privacy/rights"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/policy"
	"github.com/govd/govd/scim"
)

// idsAtOnce is how many objects one query asks about.
const idsAtOnce = 500

// state is what decides access in one state of the metastore. Loading it authorizes nothing.
type state struct {
	request *gate.Request
	// objects are the live ones, each container before its contents.
	objects []*catalog.Object
	// byName is keyed by nameKey, and the other maps by the id of an object.
	byName, byID map[string]*catalog.Object
	owners       map[string]string
	grants       map[string][]acl.Grant
	tags         map[string][]catalog.Tag
	keys         map[string][]catalog.Key
	masks        map[string][]catalog.Rule // with row filters and policies
	lifts        map[string][]catalog.Place
	retention    map[string][]rights.Rule
	// lineage has the edges into the tables and views that got values from another.
	lineage map[string][]catalog.Edge
	// byFirstWord has the objects that stored SQL can name.
	byFirstWord map[string][]*catalog.Object
	// exporting is set if the stored rules must be spelled so that they can be applied elsewhere.
	exporting bool

	inherited  map[string]inheritance
	shapes     map[string]statements.Shape
	principals map[string]scim.Principal // by id
}

func load(ctx context.Context, r *gate.Request) (*state, error) {
	db := r.DB()
	s := &state{request: r, byName: map[string]*catalog.Object{}, byID: map[string]*catalog.Object{}, owners: map[string]string{},
		inherited: map[string]inheritance{}, shapes: map[string]statements.Shape{}, principals: map[string]scim.Principal{}}
	inside, err := catalog.Descendants(ctx, db, catalog.Root())
	if err != nil {
		return nil, err
	}
	s.objects = append([]*catalog.Object{catalog.Root()}, inside...)
	for _, o := range s.objects {
		s.byName[nameKey(o.Kind, o.Path())], s.byID[o.ID] = o, o
	}
	nameable := slices.DeleteFunc(inside, func(o *catalog.Object) bool { return len(o.Path()) < 3 })
	s.byFirstWord = grouped(nameable, func(o *catalog.Object) string { return firstWord(o.Name) })
	var grants []acl.Grant
	for ids := range slices.Chunk(slices.Collect(maps.Keys(s.byID)), idsAtOnce) {
		owners, err := acl.Owners(ctx, db, ids...)
		if err != nil {
			return nil, err
		}
		more, err := acl.Grants(ctx, db, ids, nil)
		if err != nil {
			return nil, err
		}
		maps.Copy(s.owners, owners)
		grants = append(grants, more...)
	}
	s.grants = grouped(grants, func(g acl.Grant) string { return g.Securable })

	tags, err := catalog.AllTags(ctx, db)
	if s.tags = grouped(tags, func(t catalog.Tag) string { return t.Object }); err != nil {
		return nil, err
	}
	keys, err := catalog.Keys(ctx, db, "")
	if s.keys = grouped(keys, func(k catalog.Key) string { return k.Table }); err != nil {
		return nil, err
	}
	masks, err := catalog.AllRules(ctx, db)
	if s.masks = grouped(masks, func(m catalog.Rule) string { return m.Object }); err != nil {
		return nil, err
	}
	lifts, err := catalog.LiftedPlaces(ctx, db)
	if s.lifts = grouped(lifts, func(p catalog.Place) string { return p.Object }); err != nil {
		return nil, err
	}
	retention, err := rights.StoredRules(ctx, db)
	if s.retention = grouped(retention, func(r rights.Rule) string { return r.Object }); err != nil {
		return nil, err
	}
	edges, err := catalog.AllLineage(ctx, db)
	edges = slices.DeleteFunc(edges, func(e catalog.Edge) bool { return e.Source.Object == "" })
	s.lineage = grouped(edges, func(e catalog.Edge) string { return e.Target.Object })
	return s, err
}

func grouped[T any](all []T, key func(T) string) map[string][]T {
	groups := map[string][]T{}
	for _, item := range all {
		groups[key(item)] = append(groups[key(item)], item)
	}
	return groups
}

// isDerived reports whether a table or view got values from another.
func (s *state) isDerived(o *catalog.Object) bool { return len(s.lineage[o.ID]) > 0 }

// rulesOn lists the rules in force on some objects.
func (s *state) rulesOn(ctx context.Context, objects []*catalog.Object) (all []*rule, err error) {
	for _, o := range objects {
		for order, k := range kinds {
			found, err := k.stored(ctx, s, o)
			if err != nil {
				return nil, err
			}
			for _, r := range found {
				r.order = order
			}
			all = append(all, found...)
		}
	}
	return all, nil
}

// within lists the objects that a scope covers.
func (s *state) within(covered scope) []*catalog.Object {
	return slices.DeleteFunc(slices.Clone(s.objects), func(o *catalog.Object) bool { return !covered.covers(o) })
}

// requireAll refuses unless the caller may see every rule on the objects. Its error names none, since the caller may
// not know of it.
func (s *state) requireAll(ctx context.Context, objects []*catalog.Object) error {
	r := s.request
	if seen, err := r.Visible(ctx, policy.Share, objects); err != nil {
		return err
	} else if len(seen) < len(objects) {
		return errPartial
	}
	if slices.ContainsFunc(objects, func(o *catalog.Object) bool { return o.Kind == acl.Metastore }) {
		return r.Require(ctx, acl.ManagePrivacy, catalog.Root()) // for the PII patterns
	}
	return nil
}

var errPartial = fault.New(fault.PermissionDenied,
	"you may not see all the rules in that scope: it takes MANAGE on each object in it, and sight of the tables that their keys refer to")

// shape describes a table or view.
func (s *state) shape(ctx context.Context, o *catalog.Object) (statements.Shape, error) {
	shape, known := s.shapes[o.ID]
	if known {
		return shape, nil
	}
	shape, err := statements.ShapeOf(ctx, s.request, o)
	if err != nil {
		return shape, fault.New(fault.From(err).Code, "the columns of %v cannot be read: %w", o, fault.From(err))
	}
	s.shapes[o.ID] = shape
	return shape, nil
}

// columnNames gives the names of the columns with some keys. It returns nil if one of them was dropped: what is known
// about such a column protects old versions, and no statement can name it.
func (s *state) columnNames(ctx context.Context, o *catalog.Object, keys ...string) ([]string, error) {
	shape, err := s.shape(ctx, o)
	names := make([]string, len(keys))
	for i, key := range keys {
		if err != nil || !slices.Contains(shape.Keys, key) {
			return nil, err
		}
		names[i] = shape.NameOf(key)
	}
	return names, err
}

// principalNames gives the names of those principals that still exist.
func (s *state) principalNames(ctx context.Context, ids ...string) (names []string, err error) {
	for _, id := range ids {
		p, known := s.principals[id]
		if !known {
			if p, err = s.request.Directory().ByID(ctx, s.request.DB(), id); err != nil {
				return nil, err
			}
			s.principals[id] = p
		}
		if p.Deleted.IsZero() {
			names = append(names, p.Name)
		}
	}
	return names, nil
}

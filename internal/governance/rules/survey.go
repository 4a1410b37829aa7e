package rules

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/scim"
)

// people are the active users and service principals, by name, and then the recipients.
type people struct {
	all []*scim.Identity
	// classes has the positions in all of those whom no grant, owner or policy tells apart.
	classes [][]int
	// recipients has their positions in all, by id.
	recipients map[string]int
}

func listPeople(ctx context.Context, states ...*state) (*people, error) {
	named := map[string]bool{}
	for _, s := range states {
		for id := range s.byID {
			named[s.owners[id]] = true
			for _, g := range s.grants[id] {
				named[g.Principal] = true
			}
			for _, p := range s.masks[id] {
				for _, principal := range slices.Concat(p.To, p.Except) {
					named[principal] = true
				}
			}
		}
	}
	r, list := states[0].request, &people{}
	for _, kind := range []scim.Kind{scim.User, scim.ServicePrincipal} {
		principals, err := r.Directory().List(ctx, r.DB(), kind)
		if err != nil {
			return nil, err
		}
		for _, p := range principals {
			if who, err := r.IdentityOf(ctx, p.ID); err != nil {
				return nil, err
			} else if who.Active {
				list.all = append(list.all, who)
			}
		}
	}
	places := map[string]int{}
	for i, who := range list.all {
		var traits []string
		for _, g := range who.Groups {
			traits = append(traits, g.ID)
		}
		if slices.Sort(traits); named[who.ID] || r.HasOperatorRules() {
			traits = []string{who.ID}
		}
		key := strings.Join(traits, " ")
		if _, known := places[key]; !known {
			places[key], list.classes = len(list.classes), append(list.classes, nil)
		}
		list.classes[places[key]] = append(list.classes[places[key]], i)
	}
	list.addRecipients(states)
	return list, nil
}

// column is a personal column: its full name, and the id of its table.
type column struct{ name, table string }

// reading says that some people have a way to read a column.
type reading struct {
	people []int
	way    way
}

// surveyor finds who can read which personal columns in one state, by binding their reads as
// system.access.column_readers does.
type surveyor struct {
	*state
	previews *gate.Previews
	people   *people
	personal map[catalog.Place]bool
	implicit map[string]string
	found    map[column][]reading
}

func survey(ctx context.Context, s *state, list *people, personal map[catalog.Place]bool,
	affected func(*state, *catalog.Object) bool) (map[column][]reading, error) {
	implicit, err := s.implicitInputs(ctx)
	if err != nil {
		return nil, err
	}
	v := &surveyor{s, s.request.Previews(), list, personal, implicit, map[column][]reading{}}
	holdsPersonal := map[string]bool{}
	for at := range personal {
		holdsPersonal[at.Object] = true
	}
	for _, o := range s.objects {
		if o.Kind == acl.Share {
			if err := v.readShare(ctx, o, affected); err != nil {
				return nil, err
			}
		}
		if o.Kind != acl.Table && o.Kind != acl.View || o.System() || !affected(s, o) {
			continue
		}
		// A mask can show a column of another table.
		masked := s.isDerived(o) || s.request.HasOperatorRules() ||
			slices.ContainsFunc(o.ChainIDs(), func(id string) bool { return len(s.masks[id]) > 0 })
		if o.Kind == acl.Table && !holdsPersonal[o.ID] && !masked {
			continue
		}
		for _, class := range list.classes {
			if err := v.readAs(ctx, class, o); err != nil {
				return nil, err
			}
		}
	}
	return v.found, nil
}

// mayRead reports whether the policy could let someone read an object: they own it, or are granted SELECT.
func (v *surveyor) mayRead(who *scim.Identity, o *catalog.Object) bool {
	is := func(id string) bool {
		return id == who.ID || slices.ContainsFunc(who.Groups, func(g scim.Membership) bool { return g.ID == id })
	}
	return is(v.owners[o.ID]) || slices.ContainsFunc(o.ChainIDs(), func(id string) bool {
		return slices.ContainsFunc(v.grants[id], func(g acl.Grant) bool {
			return (g.Privilege == acl.Select || g.Privilege == acl.All) && is(g.Principal)
		})
	})
}

// readAs notes what a class of people gets from a table or view. One of them stands for all, unless the read may
// depend on more than their groups.
func (v *surveyor) readAs(ctx context.Context, class []int, o *catalog.Object) error {
	who := v.people.all[class[0]]
	if !v.mayRead(who, o) {
		return nil
	}
	preview, err := v.previews.PreviewAs(ctx, who, o)
	if err != nil && !isRefusal(ctx, err) || ctx.Err() != nil {
		return err
	}
	if len(class) > 1 && v.isIndividual(o, preview) {
		for i := range class {
			if err := v.readAs(ctx, class[i:i+1], o); err != nil {
				return err
			}
		}
		return nil
	}
	if err != nil {
		return nil //nolint:nilerr // they would be refused
	}
	return v.note(ctx, class, o, preview, nil)
}

// isRefusal reports whether a preview's error is one that the reader would get too.
func isRefusal(ctx context.Context, err error) bool {
	return ctx.Err() == nil && (fault.From(err).Code.HTTPStatus() < 500 || fault.Is(err, fault.Corrupt))
}

// isIndividual reports whether people with the same groups could get different columns from a read. Row filters do not
// count, since a plan says only which of them apply.
func (v *surveyor) isIndividual(o *catalog.Object, preview gate.Preview) bool {
	sql := []string{preview.Definitions}
	for _, t := range preview.Tables {
		if v.isDerived(t.Table) {
			return true
		}
		sql = append(sql, slices.DeleteFunc(slices.Clone(t.Fingerprints), isFilter)...)
	}
	return v.isDerived(o) && o.Kind == acl.Table ||
		syntax.HasWord(strings.Join(sql, "\n"), "current_user", "session_user", "user", "user_attribute")
}

// note records the ways to personal columns that reading o gives a class of people. narrow, if set, changes each.
func (v *surveyor) note(ctx context.Context, class []int, o *catalog.Object, preview gate.Preview, narrow func(way) (way, error)) error {
	// unchanged has the personal columns that the read gives, and whether it gives their stored values.
	unchanged := map[column]bool{}
	for _, c := range preview.Columns {
		if at := (column{c.Name, c.Place.Object}); v.personal[c.Place] && c.Relation != catalog.Anonymized {
			unchanged[at] = unchanged[at] || c.Relation == catalog.Copied || c.Relation == catalog.Normalized
		}
	}
	if o.Kind == acl.Table { // a mask that gives a constant leaves no trace of its column
		shape, err := v.shape(ctx, o)
		if err != nil {
			return err
		}
		for i, key := range shape.Keys {
			at := column{o.FullName() + "." + shape.Fields[i].Name, o.ID}
			if _, given := unchanged[at]; !given && v.personal[catalog.Place{Object: o.ID, Column: key}] {
				unchanged[at] = false
			}
		}
	}
	for c, inClear := range unchanged {
		w, err := v.wayTo(ctx, c, inClear, o, preview)
		if err == nil && narrow != nil {
			w, err = narrow(w)
		}
		if err != nil {
			return err
		}
		v.found[c] = append(v.found[c], reading{class, w})
	}
	return nil
}

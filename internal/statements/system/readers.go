package system

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/bind"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/statements/shares"
	"github.com/govd/govd/scim"
)

const maxReaderRows = 1_000_000

// Readers gives the table that says who can read each column now.
func Readers() Table {
	return Table{
		Schema: "access", Name: "column_readers", Comment: "Who can read each column of a table now, directly or through a view or a share",
		Columns: "table_name STRING, column_name STRING, principal STRING, " +
			"through_view STRING, relation STRING, mask STRING, row_filters STRING, through_share STRING",
		List: columnReaders,
	}
}

func columnReaders(ctx context.Context, r *gate.Request, wanted bind.Wanted) (rows [][]any, err error) {
	people, err := listPeople(ctx, r, wanted)
	if err != nil {
		return nil, err
	}
	objects, err := catalog.Descendants(ctx, r.DB(), catalog.Root())
	if err != nil {
		return nil, err
	}
	previews := r.Previews()
	add := func(who *scim.Identity, share, o *catalog.Object) error {
		more, err := readable(ctx, previews, who, share, o, wanted)
		if rows = append(rows, more...); len(rows) > maxReaderRows {
			return fault.New(fault.LimitExceeded, "column_readers has more than %d rows; "+
				"ask for some with WHERE table_name = '…' or principal = '…'", maxReaderRows)
		}
		return err
	}
	for _, o := range objects {
		if o.Kind == acl.Share {
			if err := eachSharedRead(ctx, r, o, wanted, add); err != nil {
				return nil, err
			}
		}
		if relevant, err := mayGiveWanted(ctx, r, o, wanted); err != nil {
			return nil, err
		} else if !relevant {
			continue
		}
		named, err := namedOn(ctx, r, o)
		if err != nil {
			return nil, err
		}
		for _, who := range people.among(named) {
			if err := add(who, nil, o); err != nil {
				return nil, err
			}
		}
	}
	return rows, nil
}

// eachSharedRead visits the reads of a share's tables by its recipients that could give a wanted row.
func eachSharedRead(ctx context.Context, r *gate.Request, share *catalog.Object, wanted bind.Wanted,
	visit func(who *scim.Identity, share, o *catalog.Object) error) error {
	recipients, err := shares.Recipients(ctx, r, share)
	if err != nil {
		return err
	}
	entries, err := shares.LiveEntries(ctx, r.DB(), share)
	for _, e := range entries {
		relevant, err := mayGiveWanted(ctx, r, e.Table, wanted)
		for _, who := range recipients {
			if err == nil && relevant && wanted.Allows("principal", who.Name) {
				err = visit(who, share, e.Table)
			}
		}
		if err != nil {
			return err
		}
	}
	return err
}

// mayGiveWanted reports whether reading an object could give anyone a row of column_readers that is wanted.
func mayGiveWanted(ctx context.Context, r *gate.Request, o *catalog.Object, wanted bind.Wanted) (bool, error) {
	switch {
	case o.Kind != acl.Table && o.Kind != acl.View || o.System() || !wanted.Allows("through_view", viewName(o)):
		return false, nil
	case o.Kind == acl.View || wanted.Allows("table_name", o.FullName()):
		return true, nil
	}
	return r.MayHaveRules(ctx, o) // a mask can show a column of another table
}

// viewName is an object's name if it is a view, and otherwise NULL.
func viewName(o *catalog.Object) any {
	if o.Kind == acl.View {
		return o.FullName()
	}
	return nil
}

// people are users and service principals.
type people struct {
	all []*scim.Identity
	// actingAs has, by a principal's id, the positions in all of that principal or of its members.
	actingAs map[string][]int
}

func listPeople(ctx context.Context, r *gate.Request, wanted bind.Wanted) (people, error) {
	list := people{actingAs: map[string][]int{}}
	for _, kind := range []scim.Kind{scim.User, scim.ServicePrincipal} {
		principals, err := r.Directory().List(ctx, r.DB(), kind)
		if err != nil {
			return list, err
		}
		for _, p := range principals {
			if !wanted.Allows("principal", p.Name) {
				continue
			}
			who, err := r.IdentityOf(ctx, p.ID)
			if err != nil {
				return list, err
			}
			list.actingAs[who.ID] = []int{len(list.all)}
			for _, g := range who.Groups {
				list.actingAs[g.ID] = append(list.actingAs[g.ID], len(list.all))
			}
			list.all = append(list.all, who)
		}
	}
	return list, nil
}

// among returns those who are, or are members of, one of some principals.
func (p people) among(principals map[string]bool) (found []*scim.Identity) {
	var positions []int
	for id := range principals {
		positions = append(positions, p.actingAs[id]...)
	}
	slices.Sort(positions)
	for _, i := range slices.Compact(positions) {
		found = append(found, p.all[i])
	}
	return found
}

// namedOn returns the principals for whom the policy could allow a read: the owner, and those granted SELECT or ALL
// PRIVILEGES.
func namedOn(ctx context.Context, r *gate.Request, o *catalog.Object) (map[string]bool, error) {
	owner, err := statements.OwnerOf(ctx, r, o)
	if err != nil {
		return nil, err
	}
	named := map[string]bool{owner.ID: true}
	grants, err := acl.Grants(ctx, r.DB(), o.ChainIDs(), nil)
	for _, g := range grants {
		if g.Privilege == acl.Select || g.Privilege == acl.All {
			named[g.Principal] = true
		}
	}
	return named, err
}

// readable lists the wanted stored columns that someone gets by reading a table or view, in a share unless that is nil.
func readable(ctx context.Context, previews *gate.Previews, who *scim.Identity, share, o *catalog.Object,
	wanted bind.Wanted) (rows [][]any, err error) {
	var through any
	if share != nil {
		through = share.Name
	}
	preview, err := previews.PreviewShared(ctx, who, share, o)
	if err != nil {
		if fault.From(err).Code.HTTPStatus() < 500 || fault.Is(err, fault.Corrupt) {
			return nil, ctx.Err() // they would be refused
		}
		return nil, err
	}
	for _, c := range preview.Columns {
		i := slices.IndexFunc(preview.Tables, func(t gate.Protected) bool { return t.Table.ID == c.Place.Object })
		if i < 0 {
			continue
		}
		t := preview.Tables[i]
		column := strings.TrimPrefix(c.Name, t.Table.FullName()+".")
		if !wanted.Allows("table_name", t.Table.FullName()) || !wanted.Allows("column_name", column) {
			continue
		}
		rows = append(rows, []any{t.Table.FullName(), column, who.Name, viewName(o), string(c.Relation),
			statements.OrNull(t.Masks[column]), statements.OrNull(strings.Join(t.Filters, ", ")), through})
	}
	return rows, nil
}

package system

import (
	"context"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/scim"
)

const maxReaderRows = 1_000_000

// Readers gives the table that says who can read each column now.
func Readers() Table {
	return Table{
		Schema: "access", Name: "column_readers", Comment: "Who can read each column of a table now, directly or through a view",
		Columns: "table_name STRING, column_name STRING, principal STRING, " +
			"through_view STRING, relation STRING, mask STRING, row_filters STRING",
		Rows: columnReaders,
	}
}

func columnReaders(ctx context.Context, r *gate.Request) (rows [][]any, err error) {
	people, err := usersAndServices(ctx, r)
	if err != nil {
		return nil, err
	}
	objects, err := catalog.Descendants(ctx, r.DB(), catalog.Root())
	if err != nil {
		return nil, err
	}
	for _, o := range objects {
		if o.Kind != acl.Table && o.Kind != acl.View || o.System() {
			continue
		}
		named, err := namedOn(ctx, r, o)
		if err != nil {
			return nil, err
		}
		for _, who := range people {
			if !named[who.ID] && !slices.ContainsFunc(who.Groups, func(g scim.Membership) bool { return named[g.ID] }) {
				continue
			}
			more, err := readable(ctx, r, who, o)
			if err != nil {
				return nil, err
			}
			if rows = append(rows, more...); len(rows) > maxReaderRows {
				return nil, fault.New(fault.LimitExceeded,
					"column_readers has more than %d rows; use EXPLAIN ACCESS or SHOW GRANTS", maxReaderRows)
			}
		}
	}
	return rows, nil
}

func usersAndServices(ctx context.Context, r *gate.Request) (all []*scim.Identity, err error) {
	for _, kind := range []scim.Kind{scim.User, scim.ServicePrincipal} {
		principals, err := r.Directory().List(ctx, r.DB(), kind)
		if err != nil {
			return nil, err
		}
		for _, p := range principals {
			who, err := r.IdentityOf(ctx, p.ID)
			if err != nil {
				return nil, err
			}
			all = append(all, who)
		}
	}
	return all, nil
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
		named[g.Principal] = named[g.Principal] || g.Privilege == acl.Select || g.Privilege == acl.All
	}
	return named, err
}

// readable lists the stored columns that someone gets by reading a table or view.
func readable(ctx context.Context, r *gate.Request, who *scim.Identity, o *catalog.Object) (rows [][]any, err error) {
	preview, err := r.PreviewAs(ctx, who, o)
	if err != nil {
		if fault.From(err).Code.HTTPStatus() < 500 || fault.Is(err, fault.Corrupt) {
			return nil, ctx.Err() // they would be refused
		}
		return nil, err
	}
	var view any
	if o.Kind == acl.View {
		view = o.FullName()
	}
	for _, c := range preview.Columns {
		i := slices.IndexFunc(preview.Tables, func(t gate.Protected) bool { return t.Table.ID == c.Place.Object })
		if i < 0 {
			continue
		}
		t := preview.Tables[i]
		column := strings.TrimPrefix(c.Name, t.Table.FullName()+".")
		rows = append(rows, []any{t.Table.FullName(), column, who.Name, view, string(c.Relation),
			statements.OrNull(t.Masks[column]), statements.OrNull(strings.Join(t.Filters, ", "))})
	}
	return rows, nil
}

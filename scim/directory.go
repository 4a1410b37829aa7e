// Package scim holds users, groups and service principals, and the SCIM 2.0
// endpoint through which an identity provider keeps them in step.
//
// A principal is either local, and changed only by SQL, or provisioned, and
// changed only by SCIM. All share one name space without regard to case, so a
// name in a GRANT means one thing: a second claim to a name is refused. Ids are
// never reused, so a new principal with an old name inherits nothing.
package scim

import (
	"context"
	"time"

	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/scim/internal/service"
	"github.com/govd/govd/scim/internal/store"
)

// Kind says what a principal is.
type Kind string

// The kinds.
const (
	User             Kind = store.User
	Group            Kind = store.Group
	ServicePrincipal Kind = store.ServicePrincipal
	// Recipient is an outsider who reads shares. It is in no group, not even `users`.
	Recipient Kind = store.Recipient
)

const (
	// EveryoneID is the id of the built-in group `users`, also spelled `account
	// users`, which holds every active user and service principal.
	EveryoneID = store.EveryoneID
	// Revision names the metastore counter that every change to the directory bumps.
	Revision = store.Revision
)

// Principal is a user, a group or a service principal.
type Principal struct {
	ID     string
	Name   string
	Kind   Kind
	Local  bool
	Active bool
	// Deleted is zero while the principal exists. Afterwards Name is its last name.
	Deleted time.Time
}

// Directory reads and changes principals. It checks no privileges.
type Directory struct{ db *metastore.DB }

// Open creates or upgrades the directory's tables.
func Open(ctx context.Context, db *metastore.DB) (*Directory, error) {
	if err := store.Migrate(ctx, db); err != nil {
		return nil, err
	}
	return &Directory{db}, nil
}

// Lookup finds the principal that bears a name now, or fails with NOT_FOUND.
func (*Directory) Lookup(ctx context.Context, q metastore.Querier, name string) (Principal, error) {
	row, err := store.ByName(ctx, q, name)
	return principal(row), err
}

// ByID finds a principal, even a deleted one.
func (*Directory) ByID(ctx context.Context, q metastore.Querier, id string) (Principal, error) {
	row, err := store.ByID(ctx, q, id)
	return principal(row), err
}

// Match finds the one provisioned user whose "userName", "externalId",
// "emails.value" or "id" is value. None, or several, is NOT_FOUND.
func (*Directory) Match(ctx context.Context, q metastore.Querier, attribute, value string) (Principal, error) {
	rows, err := service.Match(ctx, q, attribute, value)
	if err != nil {
		return Principal{}, err
	}
	if len(rows) != 1 {
		return Principal{}, fault.New(fault.NotFound, "%d provisioned users have that %s", len(rows), attribute)
	}
	return principal(rows[0]), nil
}

// List returns the principals of one kind, by name.
func (*Directory) List(ctx context.Context, q metastore.Querier, kind Kind) ([]Principal, error) {
	return principals(store.Select(ctx, q, "WHERE p.kind = ? AND p.deleted = 0 ORDER BY p.folded", string(kind)))
}

// Members returns a group's direct members.
func (*Directory) Members(ctx context.Context, q metastore.Querier, groupID string) ([]Principal, error) {
	return principals(store.Members(ctx, q, groupID))
}

func principal(r store.Row) Principal {
	p := Principal{ID: r.ID, Name: r.Name, Kind: Kind(r.Kind), Local: r.Local, Active: r.Active}
	if r.Deleted != 0 {
		p.Deleted = time.UnixMilli(r.Deleted).UTC()
	}
	return p
}

func principals(rows []store.Row, err error) ([]Principal, error) {
	all := make([]Principal, len(rows))
	for i, row := range rows {
		all[i] = principal(row)
	}
	return all, err
}

package governedfiles

import (
	"context"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/sql/syntax"
	"github.com/govd/govd/internal/statements/shares"
	"github.com/govd/govd/scim"
)

var errNoRecipient = fault.New(fault.PermissionDenied, "Delta Sharing takes a recipient's token")

// useShare finds a share that a recipient may read. Its error names nobody in the provider's organization.
func useShare(ctx context.Context, r *gate.Request, name string) (*catalog.Object, error) {
	if r.Who().Kind != scim.Recipient {
		return nil, errNoRecipient
	}
	share, err := r.Use(ctx, acl.Select, acl.Share, syntax.Name{name})
	if fault.Is(err, fault.PermissionDenied) {
		err = fault.New(fault.PermissionDenied, "there is no such share, or it is not granted to this recipient")
	}
	return share, err
}

// Shares lists those that a recipient may read.
func (s *Service) Shares(ctx context.Context, caller gate.Caller) (all []*catalog.Object, err error) {
	err = s.gate.Do(ctx, caller, gate.Call{Service: gate.SharingService, Action: "listShares"},
		func(ctx context.Context, r *gate.Request) (_ gate.Step, err error) {
			if r.Who().Kind != scim.Recipient {
				return gate.Step{}, errNoRecipient
			}
			r.OpenToAll() // every recipient may ask, and may get an empty list
			all, err = shares.Live(ctx, r, acl.Select)
			return gate.Nothing(), err
		})
	return all, err
}

// Share gives a share that a recipient may read, and its tables.
func (s *Service) Share(ctx context.Context, caller gate.Caller, name string) (share *catalog.Object, tables []shares.Entry, err error) {
	err = s.gate.Do(ctx, caller, gate.Call{Service: gate.SharingService, Action: "listShared"},
		func(ctx context.Context, r *gate.Request) (_ gate.Step, err error) {
			if share, err = useShare(ctx, r, name); err == nil {
				tables, err = shares.LiveEntries(ctx, r.DB(), share)
			}
			return gate.Nothing(), err
		})
	return share, tables, err
}

package gate

import (
	"context"
	"maps"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
)

// SharingService is the Service of the only calls that a recipient may make.
const SharingService = "sharing"

// identifyRecipient makes a recipient's properties its attributes.
func (r *Request) identifyRecipient(ctx context.Context) (err error) {
	if r.call.Service != SharingService {
		return r.refuse("a recipient's token works only with Delta Sharing")
	}
	r.who.Attributes, err = r.attributesOfRecipient(ctx, r.who.ID)
	return err
}

func (r *Request) attributesOfRecipient(ctx context.Context, id string) (map[string]string, error) {
	o, err := catalog.ByID(ctx, r.DB(), id)
	if err != nil {
		return nil, err
	}
	attributes := map[string]string{}
	maps.Copy(attributes, o.Properties)
	attributes[""], attributes["databricks.name"] = o.Name, o.Name
	return attributes, nil
}

// RequireApprovedForRecipients refuses a table or view whose personal columns a steward has yet to approve.
func (r *Request) RequireApprovedForRecipients(ctx context.Context, o *catalog.Object) error {
	// It is read again, since the scan of a new column may just have withdrawn the approval.
	o, err := catalog.ByID(ctx, r.DB(), o.ID)
	if err != nil || o.Properties[catalog.PropertyApprovedBy] != "" {
		return err
	}
	if stewards, err := catalog.StewardsOfShared(ctx, r.DB(), o); len(stewards) == 0 {
		return err
	}
	if r.call.Service == SharingService {
		return r.refuse("the table awaits approval by its provider")
	}
	return fault.New(fault.PermissionDenied,
		"%v holds personal data; before it goes to recipients, a steward must run ALTER %[1]v APPROVE SHARING", o)
}

// RequireRuledTablesManaged refuses unless a share's owner manages each table, among those bound so far, that has a
// filter or mask. Otherwise a reader could share a view of it, and read that as a recipient of their own making, whom
// a rule against the reader's group does not bind.
func (r *Request) RequireRuledTablesManaged(ctx context.Context, share *catalog.Object) error {
	f, err := r.factsOf(ctx, share)
	if err != nil {
		return err
	}
	for _, t := range r.tables {
		if !t.HasRules() {
			continue
		}
		if manages, err := r.Manages(ctx, f.link.Owner, t.Table); err != nil {
			return err
		} else if !manages {
			return r.refuse("the share's owner does not manage a table that this reads, and that has a filter or mask")
		}
	}
	return nil
}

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
func (r *Request) identifyRecipient(ctx context.Context) error {
	if r.call.Service != SharingService {
		return r.refuse("a recipient's token works only with Delta Sharing")
	}
	o, err := catalog.ByID(ctx, r.DB(), r.who.ID)
	if err != nil {
		return err
	}
	r.who.Attributes = map[string]string{}
	maps.Copy(r.who.Attributes, o.Properties)
	r.who.Attributes[""], r.who.Attributes["databricks.name"] = o.Name, o.Name
	return nil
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

package outside

import (
	"context"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/catalog/location"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/privacy/subjects"
)

// Unregistered names the Delta tables in external locations, other than those that were searched.
// The caller must withhold the places that name the person.
func Unregistered(ctx context.Context, q metastore.Querier, layout location.Layout, searched []*subjects.Folder) ([]report.Finding, error) {
	areas, err := catalog.OfKind(ctx, q, acl.ExternalLocation)
	if err != nil {
		return nil, err
	}
	var findings []report.Finding
	for _, area := range areas {
		if area.State != catalog.Live {
			continue
		}
		var found []location.Folder
		e, err := explore(layout, area.Location, searched)
		if err == nil {
			found = e.Survey(ctx)
		}
		for _, f := range found {
			switch f.Content {
			case location.Unlisted:
				err = f.Err
			case location.DeltaTable:
				findings = append(findings, report.Finding{Place: e.Path(f.Name), Code: report.NotRegistered,
					Cause:  "this Delta table is not registered, so it was not searched",
					Remedy: "register it with CREATE TABLE … LOCATION, tag it, and file the request again; or delete it"})
			}
		}
		if err != nil {
			findings = append(findings, report.Finding{Place: area.String(), Code: report.NotListed,
				Cause:  "it could not be listed in full, so it may hold Delta tables that were not searched: " + fault.From(err).Error(),
				Remedy: "look for folders named _delta_log in it"})
		}
	}
	return findings, ctx.Err()
}

package outside

import (
	"context"
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/catalog/location"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/privacy/report"
	"github.com/govd/govd/internal/privacy/subjects"
	"github.com/govd/govd/internal/storage"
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
		var found []string
		e, err := explore(layout, area.Location, searched)
		if err == nil {
			found, err = e.deltaTables(ctx)
		}
		for _, table := range found {
			findings = append(findings, report.Finding{Place: table, Code: report.NotRegistered,
				Cause:  "this Delta table is not registered, so it was not searched",
				Remedy: "register it with CREATE TABLE … LOCATION, tag it, and file the request again; or delete it"})
		}
		if err != nil {
			findings = append(findings, report.Finding{Place: area.String(), Code: report.NotListed,
				Cause:  "it could not be listed in full, so it may hold Delta tables that were not searched: " + fault.From(err).Error(),
				Remedy: "look for folders named _delta_log in it"})
		}
	}
	return findings, ctx.Err()
}

// deltaTables finds the folders that have a log, the shallowest first. It goes on past a folder that it cannot list.
func (e *explorer) deltaTables(ctx context.Context) (found []string, failed error) {
	for queue := []string{""}; len(queue) > 0 && ctx.Err() == nil; queue = queue[1:] {
		entries, err := e.list(ctx, queue[0])
		if errors.Is(err, storage.ErrTooMany) {
			return found, err
		} else if err != nil {
			failed = err
		}
		if slices.ContainsFunc(entries, func(entry storage.Entry) bool { return path.Base(entry.Name) == "_delta_log" }) {
			found = append(found, e.path(queue[0]))
			// The folders of its partitions hold no other table, and may be very many.
			entries = slices.DeleteFunc(entries, func(entry storage.Entry) bool {
				base := path.Base(entry.Name)
				return base[0] == '_' || strings.Contains(base, "=")
			})
		}
		for _, entry := range entries {
			if entry.Folder {
				queue = append(queue, entry.Name)
			}
		}
	}
	return found, failed
}

package warehouse

import (
	"slices"

	"github.com/govd/govd/internal/pipelines"
	"github.com/govd/govd/internal/statements/system"
)

// systemTables lists what the catalog `system` holds.
func (w *Warehouse) systemTables() []system.Table {
	return slices.Concat(
		[]system.Table{
			{Schema: "access", Name: "audit", Comment: "Every request, allowed or denied", Location: auditFolder, Refresh: w.Audit.Flush},
			{Schema: "pipelines", Name: "events", Comment: "What each pipeline and refresh has done",
				Columns: pipelines.EventColumns, Rows: pipelines.Events},
			system.Readers(),
			system.PastReaders(w.Gate),
		},
		system.AuditViews(),
		w.privacyTables(),
		system.Holdings(),
		system.Lineage(),
	)
}

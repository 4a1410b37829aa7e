package follow

import (
	"context"
	"time"

	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/webhooks"
)

// The sources of findings.
const (
	newColumn     = "new column"
	scheduledScan = "scheduled scan"
	newTables     = "new tables"
)

// finding is a column, or a path in one, that seems to hold personal data.
type finding struct {
	table                   *catalog.Object
	column, piiType, status string
}

// report stores findings, and sends one notice of those that were not stored before.
func (s *Service) report(ctx context.Context, tx *metastore.Tx, source string, findings []finding) error {
	var fresh []map[string]any
	for _, f := range findings {
		n, err := tx.Exec(ctx, `INSERT INTO findings VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (object, place, pii_type)
			DO UPDATE SET source = excluded.source, status = excluded.status, found = excluded.found
			WHERE findings.status <> excluded.status`, f.table.ID, f.column, f.piiType, source, f.status, time.Now().UnixMilli())
		if err != nil {
			return err
		}
		if n > 0 {
			fresh = append(fresh, map[string]any{"table": f.table.FullName(), "column": f.column, "pii_type": f.piiType, "status": f.status})
		}
	}
	if fresh == nil {
		return nil
	}
	return s.notices.Add(ctx, tx, webhooks.Notice{Event: webhooks.ScanFindings, Data: map[string]any{"source": source, "findings": fresh}})
}

// FindingColumns declares the columns of Findings.
const FindingColumns = "found TIMESTAMP, source STRING, object_name STRING, column_name STRING, pii_type STRING, status STRING"

// Findings lists what has been found in the objects that still exist, oldest first.
func Findings(ctx context.Context, r *gate.Request) (rows [][]any, err error) {
	type row struct {
		found                                   int64
		source, object, column, piiType, status string
	}
	all, err := metastore.Select(ctx, r.DB(), func(f *row) []any {
		return []any{&f.found, &f.source, &f.object, &f.column, &f.piiType, &f.status}
	}, `SELECT found, source, object, place, pii_type, status FROM findings
		UNION ALL SELECT found, '`+newTables+`', object, '', '', CAST(tables AS TEXT) || ' not registered in ' || path FROM unsynced_tables
		ORDER BY 1, 3, 4, 5`)
	objects := map[string]*catalog.Object{}
	for _, f := range all {
		if objects[f.object] == nil {
			if objects[f.object], err = catalog.ByID(ctx, r.DB(), f.object); err != nil {
				return nil, err
			}
		}
		if o := objects[f.object]; o.State == catalog.Live {
			rows = append(rows, []any{time.UnixMilli(f.found).UTC(), f.source, o.FullName(), statements.OrNull(f.column),
				statements.OrNull(f.piiType), f.status})
		}
	}
	return rows, err
}

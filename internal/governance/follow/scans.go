package follow

import (
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/govd/govd/acl"
	"github.com/govd/govd/internal/catalog"
	"github.com/govd/govd/internal/fault"
	"github.com/govd/govd/internal/gate"
	"github.com/govd/govd/internal/jobs"
	"github.com/govd/govd/internal/metastore"
	"github.com/govd/govd/internal/sql/types"
	"github.com/govd/govd/internal/statements"
	"github.com/govd/govd/internal/webhooks"
)

const isDue = "next_run BETWEEN 1 AND ?"

// RunScans runs the scheduled scans that are due at a time, one after another.
func (s *Service) RunScans(ctx context.Context, now time.Time) error {
	if due, err := schedules(ctx, s.gate.DB, isDue, now.UnixMilli()); len(due) == 0 {
		return err
	}
	return jobs.IfFree(ctx, s.gate.DB, "scheduled scans", func(ctx context.Context) error {
		due, failures := schedules(ctx, s.gate.DB, isDue, now.UnixMilli()) // another process may have been first
		for _, d := range due {
			failures = errors.Join(failures, s.runScan(ctx, d))
		}
		return failures
	})
}

func (s *Service) runScan(ctx context.Context, d schedule) error {
	o, err := catalog.ByID(ctx, s.gate.DB, d.object)
	if err != nil {
		return err
	}
	if o.State != catalog.Live {
		return s.gate.DB.Update(ctx, func(tx *metastore.Tx) error {
			_, err := tx.Exec(ctx, "DELETE FROM scan_schedules WHERE object = ?", o.ID)
			return err
		})
	}
	result := &scanResult{}
	caller := gate.Caller{ID: d.runAs, UserAgent: "govd scheduled scans"}
	failure := ""
	if err := s.runner.Execute(ctx, caller, &statements.Session{}, d.statement(o), nil, result); ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		failure = fault.From(err).Error()
	} else if result.unread != nil {
		failure = "it could not read " + strings.Join(result.unread, ", ")
	}
	findings, err := result.findings(ctx, s.gate.DB, o)
	if err != nil {
		return err
	}
	return s.gate.DB.Update(ctx, func(tx *metastore.Tx) error {
		// A schedule that was replaced meanwhile keeps its own next run.
		now := time.Now()
		_, err := tx.Exec(ctx, "UPDATE scan_schedules SET next_run = ?, last_run = ?, last_error = ? WHERE object = ? AND next_run = ?",
			d.when.Next(now), now.UnixMilli(), failure, o.ID, d.nextRun)
		if err == nil && failure != "" && failure != d.lastError {
			err = s.notices.Add(ctx, tx, webhooks.Notice{Event: webhooks.ScanFailed,
				Data: map[string]any{"object": o.FullName(), "error": failure}})
		}
		if err != nil {
			return err
		}
		return s.report(ctx, tx, scheduledScan, findings)
	})
}

// scanResult collects what a SCAN statement has found that was neither tagged nor rejected.
type scanResult struct {
	columns []types.Field
	// found has a table's full name, a column, a type and a status.
	found  [][4]string
	unread []string
}

func (r *scanResult) Columns(columns []types.Field) error {
	r.columns = columns
	return nil
}

func (r *scanResult) Row(row []any) error {
	var f [4]string
	for i, name := range []string{"table_name", "column_name", "pii_type", "status"} {
		f[i], _ = row[slices.IndexFunc(r.columns, func(c types.Field) bool { return c.Name == name })].(string)
	}
	if status := f[3]; status == "suggested" || status == "applied" {
		r.found = append(r.found, f)
	} else if strings.HasPrefix(status, "not scanned") {
		r.unread = append(r.unread, f[0])
	}
	return nil
}

func (r *scanResult) findings(ctx context.Context, q metastore.Querier, scanned *catalog.Object) (all []finding, err error) {
	inside, err := catalog.Descendants(ctx, q, scanned)
	byName := map[string]*catalog.Object{}
	for _, o := range append(inside, scanned) {
		if o.Kind == acl.Table || o.Kind == acl.View {
			byName[o.FullName()] = o
		}
	}
	for _, f := range r.found {
		if table := byName[f[0]]; table != nil {
			all = append(all, finding{table, f[1], f[2], f[3]})
		}
	}
	return all, err
}
